//! x86-64's registers: their names, DWARF numbers (System V ABI, figure 3.36) and where ptrace keeps them.

use std::ops::Range;
use std::sync::LazyLock;

use wavebreak_api::{FlagField, RegisterGroup, RegisterShape};
use wavebreak_inspect::RegisterDescription;

/// Where a register's bytes are, lowest part first.
pub enum Home {
    /// A word of `user_regs_struct`, by its offset.
    General(usize),
    /// Ranges of the `xsave` area.
    Extended(Vec<Range<usize>>),
}

pub struct Registers {
    pub descriptions: Vec<RegisterDescription>,
    pub homes: Vec<Home>,
}

pub static REGISTERS: LazyLock<Registers> = LazyLock::new(Registers::of_this_machine);

/// In the `xsave` area: the bits that say which of its parts hold a state.
pub const XSAVE_PARTS_IN_USE: usize = 512;
pub const XSAVE_X87: usize = 32;
pub const XSAVE_XMM: usize = 160;
const XSAVE_YMM_HIGH: usize = 576;

const EFLAGS: &[(&str, u8)] = &[
    ("CF", 0),
    ("PF", 2),
    ("AF", 4),
    ("ZF", 6),
    ("SF", 7),
    ("TF", 8),
    ("IF", 9),
    ("DF", 10),
    ("OF", 11),
    ("NT", 14),
    ("RF", 16),
    ("VM", 17),
    ("AC", 18),
    ("VIF", 19),
    ("VIP", 20),
    ("ID", 21),
];
const MXCSR: &[(&str, u8)] = &[
    ("IE", 0),
    ("DE", 1),
    ("ZE", 2),
    ("OE", 3),
    ("UE", 4),
    ("PE", 5),
    ("DAZ", 6),
    ("IM", 7),
    ("DM", 8),
    ("ZM", 9),
    ("OM", 10),
    ("UM", 11),
    ("PM", 12),
    ("FZ", 15),
];

impl Registers {
    fn of_this_machine() -> Registers {
        let mut registers = Registers { descriptions: Vec::new(), homes: Vec::new() };
        registers.add_general();
        registers.add_extended();
        registers
    }

    fn add_general(&mut self) {
        use RegisterShape::{CodePointer, DataPointer, Signed};
        macro_rules! general {
            ($($name:ident $size:literal $dwarf:literal $shape:expr;)*) => {$(
                let home = Home::General(std::mem::offset_of!(libc::user_regs_struct, $name));
                self.add(stringify!($name), $size, Some($dwarf), RegisterGroup::General, $shape, home);
            )*};
        }
        general! {
            rax 8 0 Signed; rbx 8 3 Signed; rcx 8 2 Signed; rdx 8 1 Signed; rsi 8 4 Signed; rdi 8 5 Signed;
            rbp 8 6 DataPointer; rsp 8 7 DataPointer;
            r8 8 8 Signed; r9 8 9 Signed; r10 8 10 Signed; r11 8 11 Signed;
            r12 8 12 Signed; r13 8 13 Signed; r14 8 14 Signed; r15 8 15 Signed;
            rip 8 16 CodePointer; eflags 4 49 flags(EFLAGS);
            cs 4 51 Signed; ss 4 52 Signed; ds 4 53 Signed; es 4 50 Signed; fs 4 54 Signed; gs 4 55 Signed;
            fs_base 8 58 Signed; gs_base 8 59 Signed;
        }
    }

    fn add_extended(&mut self) {
        use RegisterGroup::{Float, Vector};
        for index in 0..8 {
            let parts = [(XSAVE_X87 + 16 * index, 10)];
            self.add_parts(&format!("st{index}"), Some(33 + index), Float, RegisterShape::Float, &parts);
        }
        self.add_parts("fctrl", Some(65), Float, RegisterShape::Unsigned, &[(0, 2)]);
        self.add_parts("fstat", Some(66), Float, RegisterShape::Unsigned, &[(2, 2)]);
        self.add_parts("mxcsr", Some(64), Vector, flags(MXCSR), &[(24, 4)]);
        for index in 0..16 {
            let parts = [(XSAVE_XMM + 16 * index, 16)];
            self.add_parts(&format!("xmm{index}"), Some(17 + index), Vector, RegisterShape::Packed, &parts);
        }
        for index in (0..16).filter(|_| is_x86_feature_detected!("avx")) {
            let parts = [(XSAVE_XMM + 16 * index, 16), (XSAVE_YMM_HIGH + 16 * index, 16)];
            self.add_parts(&format!("ymm{index}"), None, Vector, RegisterShape::Packed, &parts);
        }
    }

    /// Each part is an offset in the `xsave` area and a size.
    fn add_parts(
        &mut self,
        name: &str,
        dwarf: Option<usize>,
        group: RegisterGroup,
        shape: RegisterShape,
        parts: &[(usize, usize)],
    ) {
        let home = Home::Extended(parts.iter().map(|&(start, size)| start..start + size).collect());
        self.add(name, parts.iter().map(|(_, size)| size).sum(), dwarf, group, shape, home);
    }

    fn add(
        &mut self,
        name: &str,
        size: usize,
        dwarf: Option<usize>,
        group: RegisterGroup,
        shape: RegisterShape,
        home: Home,
    ) {
        let dwarf_number = dwarf.map(|number| number as u64);
        self.descriptions.push(RegisterDescription { name: name.into(), size, dwarf_number, group, shape });
        self.homes.push(home);
    }
}

fn flags(bits: &[(&str, u8)]) -> RegisterShape {
    let field = |&(name, first_bit): &(&str, u8)| FlagField { name: name.into(), first_bit, width: 1 };
    RegisterShape::Flags(bits.iter().map(field).collect())
}
