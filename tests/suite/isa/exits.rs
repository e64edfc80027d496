//! How a wave stops: steps, traps, watchpoints, exceptions and faults, on code that LLVM assembles.

use std::cell::RefCell;
use std::ops::Range;

use wavebreak_isa::wave::{mode, sgpr, status, trapsts};
use wavebreak_isa::{
    Access, Architecture, CodeCache, Device, Environment, Exit, Fault, FaultKind, Interpreter, Region,
    WatchMode, Watchpoint, Wave, WaveSize,
};

use super::llvm::assemble;

const CODE: Range<u64> = 0x1000..0x2000;
/// Two writable regions that touch.
const DATA: [Range<u64>; 2] = [0x2000..0x3000, 0x3000..0x4000];
const KEEP_DENORMALS: u32 = 0xf0;

struct Bytes(RefCell<Vec<u8>>);

impl Device for Bytes {
    fn region(&self, address: u64) -> Option<Region<'_>> {
        let range = DATA.into_iter().chain([CODE]).find(|range| range.contains(&address))?;
        Some(Region::copied(range.start, range.end - range.start, range != CODE))
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        bytes.copy_from_slice(&self.0.borrow()[address as usize..][..bytes.len()]);
        true
    }

    fn write(&self, address: u64, bytes: &[u8]) -> bool {
        self.0.borrow_mut()[address as usize..][..bytes.len()].copy_from_slice(bytes);
        true
    }

    fn clock(&self) -> u64 {
        0
    }
}

/// A gfx90a wave with four active lanes, whose v0 holds the lane's number.
struct Bench {
    memory: Bytes,
    environment: Environment,
    wave: Wave,
}

impl Bench {
    fn new(instructions: &[&str]) -> Bench {
        let lines = assemble(&(instructions.join("\n") + "\ns_endpgm"), Architecture::Gfx90a);
        assert_eq!(lines.len(), instructions.len() + 1, "LLVM rejects one of {instructions:?}");
        let code: Vec<_> =
            lines.iter().flat_map(|line| &line.dwords).flat_map(|dword| dword.to_le_bytes()).collect();
        let memory = Bytes(RefCell::new(vec![0; DATA[1].end as usize]));
        memory.write(CODE.start, &code);

        let mut wave = Wave::new(Architecture::Gfx90a, WaveSize::Wave64, 8);
        (wave.pc, wave.mode, wave.sgprs[sgpr::EXEC]) = (CODE.start, KEEP_DENORMALS, 0b1111);
        wave.vgprs[0].0 = std::array::from_fn(|lane| lane as u32);
        let environment =
            Environment { shared_aperture: 1 << 48, private_aperture: 2 << 48, ..Default::default() };
        Bench { memory, environment, wave }
    }

    /// The exit, and how far into the code the pc is.
    fn run(&mut self) -> (Exit, u64) {
        let mut code = CodeCache::default();
        let exit = Interpreter::new(&self.memory, &mut code, self.environment).run(
            &mut self.wave,
            &mut [0; 16],
            &mut 100,
        );
        (exit, self.wave.pc.wrapping_sub(CODE.start))
    }
}

#[test]
fn a_step_over_a_barrier_ends_once_the_wave_is_released() {
    let mut bench = Bench::new(&["s_mov_b32 s0, 0x1234", "s_barrier", "s_trap 1"]);
    bench.wave.mode |= mode::SINGLE_STEP;
    let exits = [(); 4].map(|()| bench.run());
    assert_eq!(
        exits,
        [(Exit::Stepped, 8), (Exit::Barrier, 12), (Exit::Stepped, 12), (Exit::Trap { id: 1 }, 12)]
    );
}

#[test]
fn the_trap_handler_is_neither_stepped_nor_halted() {
    let mut bench = Bench::new(&["s_sethalt 1", "s_movk_i32 s0, 0x1040", "s_rfe_b64 s[0:1]"]);
    bench.wave.mode |= mode::SINGLE_STEP;
    bench.wave.status |= status::PRIV;
    assert_eq!(bench.run(), (Exit::Halted, 0x40));
}

#[test]
fn an_endless_loop_spends_the_budget() {
    assert_eq!(Bench::new(&["s_branch -1"]).run(), (Exit::BudgetSpent, 0));
}

#[test]
fn a_watchpoint_sees_only_its_kind_of_access_by_active_lanes() {
    for (address, expected) in [(0x2003, (Exit::Watch, 20)), (0x2004, (Exit::End, 20))] {
        let mut bench = Bench::new(&[
            "s_movk_i32 s0, 0x2000",
            "global_load_ubyte v1, v0, s[0:1]",
            "global_store_byte v0, v0, s[0:1]",
        ]);
        bench.environment.watchpoints[2] =
            Some(Watchpoint { address, mask: u64::MAX, mode: WatchMode::NonRead });
        bench.wave.mode |= trapsts::WATCH[0] << mode::EXCEPTIONS_SHIFT;
        assert_eq!(bench.run(), expected);
        assert_eq!(bench.wave.trapsts, if expected.0 == Exit::Watch { trapsts::WATCH[2] } else { 0 });
    }
}

#[test]
fn arithmetic_exceptions_trap_when_enabled() {
    let [invalid, denormal, by_zero, overflow, underflow, inexact, integer] =
        [0, 1, 2, 3, 4, 5, 6].map(|bit| 1 << bit);
    let cases = [
        ("v_sqrt_f32 v2, v1", -1.0, invalid),
        ("v_mul_f32 v2, 0, v1", f32::INFINITY, invalid),
        ("v_add_f32 v2, v1, v1", 1e-40, denormal),
        ("v_rcp_f32 v2, v1", 0.0, by_zero),
        ("v_div_fixup_f32 v2, 0, v1, 1.0", 0.0, by_zero),
        ("v_mul_f32 v2, v1, v1", 1e30, overflow | inexact),
        ("v_cvt_f16_f32 v2, v1", 65536.0, overflow | inexact),
        ("v_mul_f32 v2, v1, v1", 1e-30, underflow | inexact),
        ("v_add_f32 v2, 1.0, v1", 1e-10, inexact),
        ("v_rcp_iflag_f32 v2, v1", 0.0, integer),
        ("v_add_f32 v2, v1, v1", f32::NAN, 0),
        ("v_rcp_f32 v2, v1", 4.0, 0),
    ];
    for (instruction, operand, raised) in cases {
        let mut bench = Bench::new(&[instruction]);
        let start = bench.wave.clone();
        for enabled in [trapsts::ARITHMETIC, trapsts::ARITHMETIC & !raised] {
            bench.wave = start.clone();
            bench.wave.vgprs[1][..4].fill(f32::to_bits(operand));
            bench.wave.mode |= enabled << mode::EXCEPTIONS_SHIFT;
            let exit = if raised & enabled == 0 { Exit::End } else { Exit::Arithmetic };
            assert_eq!((bench.run().0, bench.wave.trapsts), (exit, raised), "{instruction} of {operand}");
        }
    }
}

#[test]
fn faults_name_the_first_bad_address_and_leave_the_registers_alone() {
    let cases = [
        ("global_load_ubyte v0, v0, s[0:1]", 0x3ffe, 0x4000, Access::Read, FaultKind::Unmapped),
        ("global_load_dword v0, v1, s[0:1]", 0x3ffe, 0x4000, Access::Read, FaultKind::Unmapped),
        ("global_store_dword v1, v0, s[0:1]", 0x1800, 0x1800, Access::Write, FaultKind::ReadOnly),
        ("global_atomic_add v1, v0, s[0:1]", 0x2002, 0x2002, Access::Atomic, FaultKind::Address),
        ("global_load_dword v0, v1, s[0:1]", 7 << 56, 7 << 56, Access::Read, FaultKind::Address),
        ("flat_load_dword v0, v[2:3]", 1 << 48 | 16, 1 << 48 | 16, Access::Read, FaultKind::Address),
        ("s_load_dword s2, s[0:1], 8", 0, 8, Access::Read, FaultKind::Unmapped),
    ];
    for (instruction, base, address, access, kind) in cases {
        let mut bench = Bench::new(&["v_pk_mov_b32 v[2:3], s[0:1], s[0:1] op_sel:[0,1]", instruction]);
        bench.wave.set_sgpr_pair(0, base);
        let exit = Exit::Fault { fault: Fault { address, access, kind }, next_pc: CODE.start + 16 };
        assert_eq!(bench.run(), (exit, 8), "{instruction}");
        assert_eq!(bench.wave.vgprs[0][..4], [0, 1, 2, 3]);
    }
}

#[test]
fn a_jump_into_nothing_faults() {
    let (exit, _) = Bench::new(&["s_setpc_b64 s[0:1]"]).run();
    let fault = Fault { address: 0, access: Access::Execute, kind: FaultKind::Unmapped };
    assert_eq!(exit, Exit::Fault { fault, next_pc: 0 });
}

#[test]
fn an_access_may_straddle_two_regions() {
    let mut bench = Bench::new(&[
        "s_movk_i32 s0, 0x2ffa",
        "v_lshlrev_b32 v1, 2, v0",
        "v_add_u32 v2, 0x0a0b0c00, v0",
        "global_store_dword v1, v2, s[0:1]",
        "global_load_dword v3, v1, s[0:1]",
    ]);
    assert_eq!(bench.run().0, Exit::End);
    assert_eq!(bench.memory.0.borrow()[0x2ffe..0x3002], [1, 0xc, 0xb, 0xa]);
    assert_eq!(bench.wave.vgprs[3], bench.wave.vgprs[2]);
}

#[test]
fn what_is_not_simulated_is_named() {
    for instruction in
        ["v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]", "v_cubeid_f32 v0, v0, v0, v0", "ds_append v0"]
    {
        let (Exit::Illegal { instruction: named }, 0) = Bench::new(&[instruction]).run() else {
            panic!("{instruction} ran");
        };
        assert_eq!(named.split(' ').next(), instruction.split(' ').next());
    }
}
