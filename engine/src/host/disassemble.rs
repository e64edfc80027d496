//! x86-64 instructions, through capstone.

use capstone::InsnGroupType::{CS_GRP_BRANCH_RELATIVE, CS_GRP_CALL, CS_GRP_IRET, CS_GRP_JUMP, CS_GRP_RET};
use capstone::arch::x86::X86Reg::X86_REG_RIP;
use capstone::arch::x86::{ArchMode, ArchSyntax, X86Insn, X86OperandType};
use capstone::arch::{BuildsCapstone, BuildsCapstoneSyntax, DetailsArchInsn};
use capstone::{Capstone, Insn};
use wavebreak_api::CodeAddress;

use crate::instruction::{Decoded, Flow};

thread_local! {
    static ATT: Capstone = disassembler(ArchSyntax::Att);
    static INTEL: Capstone = disassembler(ArchSyntax::Intel);
}

#[derive(Clone, Copy, Default)]
pub enum Syntax {
    #[default]
    Att,
    Intel,
}

fn disassembler(syntax: ArchSyntax) -> Capstone {
    Capstone::new()
        .x86()
        .mode(ArchMode::Mode64)
        .syntax(syntax)
        .detail(true)
        .build()
        .expect("x86 is compiled in")
}

/// `bytes` is not empty. What is no instruction decodes, as in gdb, to one `(bad)` byte.
pub fn decode(bytes: &[u8], address: CodeAddress, syntax: Syntax) -> Decoded {
    let disassembler = if let Syntax::Intel = syntax { &INTEL } else { &ATT };
    let decoded = disassembler.with(|capstone| {
        let instructions = capstone.disasm_count(bytes, address.0, 1).ok()?;
        let instruction = instructions.first()?;
        let text = format!("{:6} {}", instruction.mnemonic()?, instruction.op_str()?).trim_end().into();
        Some(Decoded { bytes: instruction.bytes().into(), text, flow: flow(capstone, instruction)? })
    });
    decoded.unwrap_or_else(|| Decoded { bytes: bytes[..1].into(), text: "(bad)".into(), flow: Flow::Unknown })
}

/// An instruction that does not jump, as it must be at another address. `None` if that is too far from its operand.
pub fn moved(bytes: &[u8], from: CodeAddress, to: CodeAddress) -> Option<Vec<u8>> {
    let mut moved = bytes.to_vec();
    if let Some((offset, displacement)) = relative_displacement(bytes) {
        let distance = i32::try_from(i64::from(displacement) + from.0.wrapping_sub(to.0) as i64).ok()?;
        moved[offset..][..size_of::<i32>()].copy_from_slice(&distance.to_le_bytes());
    }
    Some(moved)
}

/// For an instruction with an operand such as `8(%rip)`: where in its bytes that distance is, and its value.
fn relative_displacement(bytes: &[u8]) -> Option<(usize, i32)> {
    let displacement = ATT.with(|capstone| {
        let instructions = capstone.disasm_count(bytes, 0, 1).ok()?;
        let detail = capstone.insn_detail(instructions.first()?).ok()?;
        detail.arch_detail().x86()?.operands().find_map(|operand| match operand.op_type {
            X86OperandType::Mem(memory) if u32::from(memory.base().0) == X86_REG_RIP => {
                Some(memory.disp() as i32)
            }
            _ => None,
        })
    })?;
    // It follows the ModR/M byte that selects it.
    let is_there = |part: &[u8]| part[0] & 0b1100_0111 == 0b101 && part[1..] == displacement.to_le_bytes();
    Some((1 + bytes.windows(1 + size_of::<i32>()).position(is_there)?, displacement))
}

fn flow(capstone: &Capstone, instruction: &Insn) -> Option<Flow> {
    let detail = capstone.insn_detail(instruction).ok()?;
    let is = |group| detail.groups().iter().any(|id| u32::from(id.0) == group);
    let target = match detail.arch_detail().x86()?.operands().next().map(|operand| operand.op_type) {
        Some(X86OperandType::Imm(target)) => Some(CodeAddress(target as u64)),
        _ => None,
    };
    let jumps = is(CS_GRP_JUMP) || is(CS_GRP_BRANCH_RELATIVE);
    Some(match target {
        _ if is(CS_GRP_CALL) => Flow::Call(target),
        Some(target) if instruction.id().0 == X86Insn::X86_INS_JMP as u32 => Flow::Jump(target),
        Some(target) if jumps => Flow::Branch(target),
        _ if jumps || is(CS_GRP_RET) || is(CS_GRP_IRET) => Flow::Unknown,
        _ => Flow::Next,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_flow_is_classified() {
        let cases: [(&[u8], Flow); 8] = [
            (&[0x48, 0x89, 0xe5], Flow::Next),
            (&[0xeb, 0x10], Flow::Jump(CodeAddress(0x1012))),
            (&[0x74, 0xfe], Flow::Branch(CodeAddress(0x1000))),
            (&[0xe2, 0xfe], Flow::Branch(CodeAddress(0x1000))),
            (&[0xe8, 1, 0, 0, 0], Flow::Call(Some(CodeAddress(0x1006)))),
            (&[0xff, 0xd0], Flow::Call(None)),
            (&[0xff, 0xe0], Flow::Unknown),
            (&[0xc2, 8, 0], Flow::Unknown),
        ];
        for (bytes, expected) in cases {
            assert_eq!(decode(bytes, CodeAddress(0x1000), Syntax::Att).flow, expected, "{bytes:x?}");
        }
    }
}
