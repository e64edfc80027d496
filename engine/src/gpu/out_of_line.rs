//! A wave's detour past a breakpoint, which saves a suspension of its queue.
//!
//! Its copy lies in the padding that LLVM leaves in a code object's text.

use std::ops::Range;

use wavebreak_api::CodeAddress;
use wavebreak_symbols::LoadedModule;

use super::Architecture;
use crate::detours::Moved;
use crate::instruction::Flow;

const WORD: usize = 4;
/// `s_nop 0` and `s_code_end`, with which LLVM gives instruction prefetch something to run into.
const PADDINGS: [u32; 2] = [0xbf80_0000, 0xbf9f_0000];
/// More than aligns a kernel, or precedes one whose arguments are preloaded.
const SHORTEST_PADDING: usize = 384;
/// `s_branch` before gfx11, and since. The lower half counts words.
const BRANCHES: [u32; 2] = [0xbf82_0000, 0xbfa0_0000];

impl Architecture {
    /// `None` for an instruction that needs a displaced step.
    pub(super) fn move_instruction(
        &self,
        bytes: &[u8],
        site: CodeAddress,
        copy: CodeAddress,
    ) -> Option<Moved> {
        let instruction = self.movable(bytes, site)?;
        let size = instruction.len() as u64;
        Some(Moved { instruction, jump_back: branch(copy.plus(size), site.plus(size), self)?.into() })
    }
}

/// The first half of the padding, so that the rest still serves the prefetch.
pub fn spare_code(loaded: &LoadedModule) -> Option<Range<CodeAddress>> {
    let (start, text) = loaded.module.section(".text")?;
    let is_padding = |word: &[u8; WORD]| PADDINGS.contains(&u32::from_le_bytes(*word));
    // The linker puts templates and inline functions behind it.
    let mut end = text.len() / WORD * WORD;
    for run in text.as_chunks().0.chunk_by(|one, next| is_padding(one) == is_padding(next)).rev() {
        let length = WORD * run.len();
        end -= length;
        let (first, middle) = (start.plus(end as u64), start.plus((end + length / 2) as u64));
        if is_padding(&run[0]) && length >= SHORTEST_PADDING && loaded.module.symbol_at(middle).is_none() {
            // The first word may be the last instruction's literal.
            return Some(loaded.to_run_time(first.plus(WORD as u64))..loaded.to_run_time(middle));
        }
    }
    None
}

/// `None` beyond a branch's reach of 128 KiB. The debug library vouches for the encoding.
fn branch(from: CodeAddress, to: CodeAddress, architecture: &Architecture) -> Option<[u8; WORD]> {
    let words = i16::try_from(to.0.wrapping_sub(from.0) as i64 / WORD as i64 - 1).ok()?;
    let mut candidates = BRANCHES.into_iter().map(|opcode| (opcode | u32::from(words as u16)).to_le_bytes());
    candidates.find(|bytes| architecture.flow(bytes, from).is_some_and(|(_, flow)| flow == Flow::Jump(to)))
}
