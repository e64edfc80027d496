//! Builds the code that one entry jumps to. It has the call recorded, executes the instructions that the
//! jump has displaced, and goes back to the function.

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::CodeAddress;
use wavebreak_calls::{Batching, Function};

use super::NO_ROOM;
use super::log::{DRAWS_LEFT, NEXT_DRAW, RECORDER, tag_of};
use crate::host::disassemble::{Syntax, decode, moved};
use crate::instruction::{Decoded, Flow};

/// Of `jmp` with 32 bits of distance.
pub const JUMP_SIZE: u64 = 5;
/// How much of a function is searched for branches back to its start.
pub const SEARCHED_CODE: usize = 2048;
pub const LARGEST_THUNK: u64 = 128;

const JUMP: [u8; 1] = [0xe9];
const JUMP_THROUGH: [u8; 2] = [0xff, 0x25];
const PUSH_FROM: [u8; 2] = [0xff, 0x35];
const LOAD_ADDRESS_IN_R10: [u8; 3] = [0x4c, 0x8d, 0x15];
/// `mov %REGISTER, OFFSET(%rsp)` for each integer argument register, without the offset.
const STORE_ON_STACK: [[u8; 4]; 6] = [
    [0x48, 0x89, 0x7c, 0x24],
    [0x48, 0x89, 0x74, 0x24],
    [0x48, 0x89, 0x54, 0x24],
    [0x48, 0x89, 0x4c, 0x24],
    [0x4c, 0x89, 0x44, 0x24],
    [0x4c, 0x89, 0x4c, 0x24],
];

pub struct Thunk {
    pub address: CodeAddress,
    pub code: Vec<u8>,
    /// The function's first instructions.
    pub displaced: Vec<u8>,
    /// Where parts of the thunk begin, each with the place in the function that it stands for.
    origins: Vec<(CodeAddress, CodeAddress)>,
}

impl Thunk {
    /// `body` is the code from `entry` on. Fails, saying why, if its start cannot be moved.
    pub fn build(
        function: &Function,
        (entry, body): (CodeAddress, &[u8]),
        address: CodeAddress,
        recorder: CodeAddress,
    ) -> Result<Thunk> {
        let mut thunk =
            Thunk { address, code: Vec::new(), displaced: Vec::new(), origins: vec![(address, entry)] };
        thunk.call_recorder(function, recorder)?;
        for (origin, instruction) in movable_start(entry, body)? {
            thunk.origins.push((thunk.end(), origin));
            thunk.relocate(origin, &instruction)?;
            thunk.displaced.extend(instruction.bytes);
        }
        thunk.put_relative(&JUMP, entry.plus(thunk.displaced.len() as u64))?;
        Ok(thunk)
    }

    /// What takes the place of the displaced instructions.
    pub fn jump_from(&self, entry: CodeAddress) -> Result<Vec<u8>> {
        let distance = distance(entry.plus(JUMP_SIZE), self.address)?;
        Ok([&JUMP[..], &distance, &self.displaced[JUMP_SIZE as usize..]].concat())
    }

    /// The place in the function that the instruction at `pc` stands for.
    pub fn origin_of(&self, pc: CodeAddress) -> Option<CodeAddress> {
        let (_, origin) = self.origins.iter().rfind(|(start, _)| *start <= pc && pc < self.end())?;
        Some(*origin)
    }

    pub fn end(&self) -> CodeAddress {
        self.address.plus(self.code.len() as u64)
    }

    fn call_recorder(&mut self, function: &Function, recorder: CodeAddress) -> Result<()> {
        let mut target = recorder.plus(RECORDER.record_call);
        if let Some(Batching::MultiDraw { counts, draws }) = function.role.batching {
            for (register, depth) in [(counts, NEXT_DRAW), (draws, DRAWS_LEFT)] {
                self.code.extend(STORE_ON_STACK[register].into_iter().chain([depth.wrapping_neg()]));
            }
            target = recorder;
        }
        // The tag lies past this instruction, the jump, and the jump's target.
        let before_tag =
            LOAD_ADDRESS_IN_R10.len() + JUMP_THROUGH.len() + 2 * size_of::<i32>() + size_of::<u64>();
        self.put_relative(&LOAD_ADDRESS_IN_R10, self.end().plus(before_tag as u64))?;
        self.code.extend(JUMP_THROUGH.into_iter().chain(0i32.to_le_bytes()).chain(target.0.to_le_bytes()));
        self.code.extend(tag_of(function.id).to_le_bytes());
        Ok(())
    }

    fn relocate(&mut self, origin: CodeAddress, instruction: &Decoded) -> Result<()> {
        let next = origin.plus(instruction.bytes.len() as u64);
        match (instruction.flow, &instruction.bytes[..]) {
            (Flow::Jump(target), _) => self.put_relative(&JUMP, target),
            (Flow::Branch(target), [short @ 0x70..=0x7f, _]) => {
                self.put_relative(&[0x0f, short + 0x10], target)
            }
            (Flow::Branch(target), [0x0f, long, ..]) => self.put_relative(&[0x0f, *long], target),
            (Flow::Call(Some(target)), _) => {
                // It returns to the function itself, so that no unwinder ever meets an address of ours.
                self.code.extend(PUSH_FROM.into_iter().chain((JUMP_SIZE as i32).to_le_bytes()));
                self.put_relative(&JUMP, target)?;
                self.code.extend(next.0.to_le_bytes());
                Ok(())
            }
            (Flow::Branch(_) | Flow::Call(None), _) => bail!("it begins with \"{}\"", instruction.text),
            (Flow::Next | Flow::Unknown, bytes) => {
                let moved = moved(bytes, origin, self.end()).context(NO_ROOM)?;
                self.code.extend(moved);
                Ok(())
            }
        }
    }

    /// An instruction that ends in the distance to `target`.
    fn put_relative(&mut self, opcode: &[u8], target: CodeAddress) -> Result<()> {
        self.code.extend(opcode);
        self.code.extend(distance(self.end().plus(size_of::<i32>() as u64), target)?);
        Ok(())
    }
}

fn distance(from: CodeAddress, to: CodeAddress) -> Result<[u8; 4]> {
    let distance = i32::try_from(to.0.wrapping_sub(from.0) as i64);
    Ok(distance.ok().context(NO_ROOM)?.to_le_bytes())
}

/// The instructions that a jump at `entry` would overwrite, if nothing else leads into them.
fn movable_start(entry: CodeAddress, body: &[u8]) -> Result<Vec<(CodeAddress, Decoded)>> {
    let jump_end = entry.plus(JUMP_SIZE);
    let (mut start, mut pc, mut furthest_target) = (Vec::new(), entry, entry);
    while let Some(rest @ [_, ..]) = body.get((pc.0 - entry.0) as usize..) {
        let instruction = decode(rest, pc, Syntax::Att);
        let (origin, flow) = (pc, instruction.flow);
        pc = pc.plus(instruction.bytes.len() as u64);
        if origin < jump_end {
            start.push((origin, instruction));
        }
        if let Flow::Jump(target) | Flow::Branch(target) = flow {
            ensure!(!(entry..jump_end).contains(&target), "a loop leads back to its start");
            if target < entry.plus(body.len() as u64) {
                furthest_target = furthest_target.max(target);
            }
        }
        if matches!(flow, Flow::Jump(_) | Flow::Unknown) && furthest_target < pc {
            break;
        }
    }
    ensure!(pc >= jump_end, "it is shorter than a jump");
    Ok(start)
}

#[cfg(test)]
mod tests {
    use wavebreak_calls::FunctionId;

    use super::*;

    /// The instructions after the tag, for a function at 0x1000 and a thunk at 0x9000.
    fn moved(body: &[u8]) -> Result<Vec<String>> {
        let function = FunctionId::named("glFlush").unwrap().function();
        let thunk = Thunk::build(function, (CodeAddress(0x1000), body), CodeAddress(0x9000), CodeAddress(0))?;
        let text = |&(start, _): &(CodeAddress, _)| {
            let decoded = decode(&thunk.code[(start.0 - 0x9000) as usize..], start, Syntax::Att);
            decoded.text.split_whitespace().collect::<Vec<_>>().join(" ")
        };
        Ok(thunk.origins[1..].iter().map(text).collect())
    }

    #[test]
    fn moved_instructions_reach_what_they_did() {
        assert_eq!(moved(&[0x48, 0x8b, 0x05, 0, 0, 1, 0, 0xc3]).unwrap(), ["movq 0x7fe3(%rip), %rax"]);
        assert_eq!(moved(&[0x48, 0x85, 0xff, 0x74, 0x10, 0xc3]).unwrap(), ["testq %rdi, %rdi", "je 0x1015"]);
        assert_eq!(moved(&[0x50, 0xe8, 0, 1, 0, 0, 0xc3]).unwrap(), ["pushq %rax", "pushq 5(%rip)"]);
    }

    #[test]
    fn a_start_that_cannot_be_moved_is_refused() {
        let why = |body| moved(body).unwrap_err().to_string();
        assert_eq!(why(&[0x31, 0xc0, 0xc3, 0x90, 0x90, 0x90]), "it is shorter than a jump");
        assert_eq!(why(&[0x53, 0xff, 0xcf, 0x90, 0x90, 0x75, 0xfa, 0xc3]), "a loop leads back to its start");
        assert_eq!(why(&[0x50, 0xff, 0xd7, 0x58, 0x90, 0xc3]), "it begins with \"callq  *%rdi\"");
    }
}
