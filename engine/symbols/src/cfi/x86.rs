//! Rules for x86-64 code that has no call frame information, from the instructions that move its stack.

use wavebreak_api::Space;

use super::row::{CfaRule, Row, Rule};

pub const FRAME_POINTER: u64 = 6;
pub const STACK_POINTER: u64 = 7;
pub const RETURN_ADDRESS: u64 = 16;
/// rbx, rbp, rsp and r12 to r15.
pub const PRESERVED: [u64; 7] = [3, FRAME_POINTER, STACK_POINTER, 12, 13, 14, 15];

/// DWARF's numbers of the registers, in the order of their encoding in instructions.
const BY_ENCODING: [u64; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
const WORD: i64 = 8;

const PUSH_RBP: &[u8] = &[0x55];
const MOV_RSP_TO_RBP: &[u8] = &[0x48, 0x89, 0xe5];
const MOV_RSP_TO_RBP_OTHER_ENCODING: &[u8] = &[0x48, 0x8b, 0xec];
const END_BRANCH: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
const RETURN: &[u8] = &[0xc3];

/// A frame as a function's instructions build it.
#[derive(Clone, Debug)]
pub struct Layout {
    /// From the stack pointer up to the CFA.
    depth: i64,
    /// The same for rbp, once it points into the frame.
    frame_pointer_depth: Option<i64>,
    /// Registers, each with its depth.
    saved: Vec<(u64, i64)>,
}

impl Layout {
    pub fn on_entry() -> Layout {
        Layout { depth: WORD, frame_pointer_depth: None, saved: Vec::new() }
    }

    /// For code with no symbol: what its next bytes show, or else the usual chain of frame pointers.
    pub fn assumed_before(code: &[u8]) -> Layout {
        let done: &[&[u8]] = match code {
            _ if [END_BRANCH, PUSH_RBP, RETURN].iter().any(|first| code.starts_with(first)) => &[],
            _ if code.starts_with(MOV_RSP_TO_RBP) => &[PUSH_RBP],
            _ => &[PUSH_RBP, MOV_RSP_TO_RBP],
        };
        Layout::after(done.iter().copied())
    }

    /// Follows a function from its entry in a straight line.
    pub fn after<'a>(instructions: impl Iterator<Item = &'a [u8]>) -> Layout {
        let (mut layout, mut body) = (Layout::on_entry(), Layout::on_entry());
        for instruction in instructions {
            match *instruction {
                // What follows a return or a jump is reached from the body, not from an epilogue.
                [0xc3] | [0xf3, 0xc3] | [0xe9 | 0xeb, ..] => layout = body.clone(),
                _ if layout.grow(instruction) => body = layout.clone(),
                _ => layout.shrink(instruction),
            }
        }
        layout
    }

    fn grow(&mut self, instruction: &[u8]) -> bool {
        match *instruction {
            [opcode @ 0x50..=0x57] => self.push(opcode - 0x50),
            [0x41, opcode @ 0x50..=0x57] => self.push(opcode - 0x50 + 8),
            [0x48, 0x89, 0xe5] | [0x48, 0x8b, 0xec] => self.frame_pointer_depth = Some(self.depth),
            [0x48, 0x83, 0xec, size] => self.depth += i64::from(size as i8),
            [0x48, 0x81, 0xec, a, b, c, d] => self.depth += i64::from(i32::from_le_bytes([a, b, c, d])),
            _ => return false,
        }
        true
    }

    fn shrink(&mut self, instruction: &[u8]) {
        match *instruction {
            [opcode @ 0x58..=0x5f] => self.pop(opcode - 0x58),
            [0x41, opcode @ 0x58..=0x5f] => self.pop(opcode - 0x58 + 8),
            [0x48, 0x83, 0xc4, size] => self.depth -= i64::from(size as i8),
            [0x48, 0x81, 0xc4, a, b, c, d] => self.depth -= i64::from(i32::from_le_bytes([a, b, c, d])),
            [0xc9] => *self = Layout::on_entry(),
            _ => {}
        }
    }

    fn push(&mut self, encoding: u8) {
        let register = BY_ENCODING[usize::from(encoding)];
        self.depth += WORD;
        if PRESERVED.contains(&register) && self.saved.iter().all(|(saved, _)| *saved != register) {
            self.saved.push((register, self.depth));
        }
    }

    fn pop(&mut self, encoding: u8) {
        let register = BY_ENCODING[usize::from(encoding)];
        if let Some(depth) = self.frame_pointer_depth.take_if(|_| register == FRAME_POINTER) {
            self.depth = depth;
        }
        self.saved.retain(|saved| *saved != (register, self.depth));
        self.depth -= WORD;
    }

    pub(super) fn row(&self) -> Row {
        let (register, offset) =
            self.frame_pointer_depth.map_or((STACK_POINTER, self.depth), |depth| (FRAME_POINTER, depth));
        let cfa = CfaRule::Register { register, offset, space: Space::Global };
        let mut row = Row { cfa, return_column: RETURN_ADDRESS, ..Row::default() };
        for (register, depth) in self.saved.iter().copied().chain([(RETURN_ADDRESS, WORD)]) {
            row.set(register, Some(Rule::Offset(-depth)));
        }
        row
    }
}

/// The length of the `push %rbp; mov %rsp,%rbp` that `code` begins with.
pub(crate) fn frame_setup_length(code: &[u8]) -> Option<usize> {
    let rest = code.strip_prefix(END_BRANCH).unwrap_or(code).strip_prefix(PUSH_RBP)?;
    let rest = rest.strip_prefix(MOV_RSP_TO_RBP).or(rest.strip_prefix(MOV_RSP_TO_RBP_OTHER_ENCODING))?;
    Some(code.len() - rest.len())
}

/// Whether these bytes, which end at a supposed return address, end in a call.
pub fn ends_in_call(code: &[u8]) -> bool {
    let from_end = |length: usize| code.get(code.len().wrapping_sub(length)..).unwrap_or_default();
    let is_indirect = |length| match *from_end(length) {
        [0xff, operand, ref rest @ ..] if operand >> 3 & 7 == 2 => {
            operand_length(operand, rest) == rest.len()
        }
        _ => false,
    };
    from_end(5).first() == Some(&0xe8) || (2..=7).any(is_indirect)
}

/// The bytes that follow a ModRM byte (Intel's manual, volume 2, section 2.1.5).
fn operand_length(operand: u8, rest: &[u8]) -> usize {
    let (mode, has_index) = (operand >> 6, operand >> 6 != 3 && operand & 7 == 4);
    let base = if has_index { rest.first().map_or(0, |index| index & 7) } else { operand & 7 };
    let displacement = match (mode, base) {
        (1, _) => 1,
        (2, _) | (0, 5) => 4,
        _ => 0,
    };
    usize::from(has_index) + displacement
}
