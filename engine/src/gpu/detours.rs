//! Takes a wave past a breakpoint with no second stop, which would cost another suspension of its queue.
//!
//! The wave runs a copy of the instruction, followed by a branch back. Copies lie in the padding that LLVM
//! leaves in their code object's text. A wave that stops in one is put back where it would have been.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavebreak_api::CodeAddress;
use wavebreak_symbols::LoadedModule;

use super::Architecture;
use crate::instruction::{Flow, LONGEST_INSTRUCTION};
use crate::memory::Memory;

const WORD: usize = 4;
/// `s_nop 0` and `s_code_end`, with which LLVM gives instruction prefetch something to run into.
const PADDINGS: [u32; 2] = [0xbf80_0000, 0xbf9f_0000];
/// More than aligns a kernel, or precedes one whose arguments are preloaded.
const SHORTEST_PADDING: usize = 384;
/// `s_branch` before gfx11, and since. The lower half counts words.
const BRANCHES: [u32; 2] = [0xbf82_0000, 0xbfa0_0000];

#[derive(Default)]
pub struct Detours {
    /// With the program's bytes at that site. `None` for an instruction that needs a displaced step.
    made: FxHashMap<CodeAddress, ([u8; LONGEST_INSTRUCTION], Option<Detour>)>,
    /// What each stretch of padding held, as far as it has been used.
    overwritten: FxHashMap<CodeAddress, Vec<u8>>,
}

#[derive(Clone, Copy)]
pub struct Detour {
    pub site: CodeAddress,
    pub copy: CodeAddress,
    size: u64,
}

impl Detour {
    /// Where a wave at `pc` would be without the detour, if it is still on it.
    pub fn origin_of(self, pc: CodeAddress) -> Option<CodeAddress> {
        (pc == self.copy || pc == self.copy.plus(self.size)).then(|| self.site.plus(pc.0 - self.copy.0))
    }
}

impl Detours {
    pub fn around(
        &mut self,
        site: CodeAddress,
        loaded: impl FnOnce() -> Option<LoadedModule>,
        architecture: &Architecture,
        memory: &Memory,
    ) -> Option<Detour> {
        let mut bytes = [0; LONGEST_INSTRUCTION];
        memory.read_some(site.0, &mut bytes);
        if self.made.get(&site).is_none_or(|(known, _)| *known != bytes) {
            let spare = loaded().and_then(|loaded| spare_code(&loaded));
            let detour = spare.and_then(|spare| self.make(site, &bytes, spare, architecture, memory));
            self.made.insert(site, (bytes, detour));
        }
        self.made[&site].1
    }

    fn make(
        &mut self,
        site: CodeAddress,
        bytes: &[u8],
        spare: Range<CodeAddress>,
        architecture: &Architecture,
        memory: &Memory,
    ) -> Option<Detour> {
        let mut code = architecture.movable(bytes, site)?;
        let overwritten = self.overwritten.entry(spare.start).or_default();
        let (copy, size) = (spare.start.plus(overwritten.len() as u64), code.len() as u64);
        code.extend(branch(copy.plus(size), site.plus(size), architecture)?);

        let mut original = vec![0; code.len()];
        let fits = copy.plus(code.len() as u64) <= spare.end
            && memory.read_fresh(copy.0, &mut original) == code.len();
        (fits && memory.write_unnoticed(copy.0, &code).is_ok()).then(|| {
            overwritten.extend(original);
            Detour { site, copy, size }
        })
    }

    /// For when a code object has gone, and its copies with it.
    pub fn abandon(&mut self, is_gone: impl Fn(CodeAddress) -> bool) {
        self.made.retain(|&site, _| !is_gone(site));
        self.overwritten.retain(|&start, _| !is_gone(start));
    }

    /// Every wave must be stopped.
    pub fn erase(&mut self, memory: &Memory) {
        for (start, original) in std::mem::take(self).overwritten {
            // If this fails, the code has gone, and the copies with it.
            let _ = memory.write_unnoticed(start.0, &original);
        }
    }
}

/// The first half of the padding, so that the rest still serves the prefetch.
fn spare_code(loaded: &LoadedModule) -> Option<Range<CodeAddress>> {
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
