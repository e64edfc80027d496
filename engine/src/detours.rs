//! The copies of instructions that take threads and waves past breakpoints with no second stop.
//!
//! A copy lies in code that its module does not use, and ends in a jump back. A task that stops in one is put
//! back where it would have been, so nothing else ever sees it there.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavebreak_api::CodeAddress;

use crate::instruction::LONGEST_INSTRUCTION;
use crate::memory::Memory;

#[derive(Default)]
pub struct Detours {
    /// With the program's bytes at that site. `None` for an instruction that cannot be copied.
    made: FxHashMap<CodeAddress, ([u8; LONGEST_INSTRUCTION], Option<Detour>)>,
    /// What each spare stretch held, as far as it has been used.
    overwritten: FxHashMap<CodeAddress, Vec<u8>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Detour {
    pub site: CodeAddress,
    pub copy: CodeAddress,
    size: u64,
}

/// An instruction as it must be at another address, and the jump from its end to the original's.
pub struct Moved {
    pub instruction: Vec<u8>,
    pub jump_back: Vec<u8>,
}

impl Detour {
    /// Where a task at `pc` would be without the detour, if it is still on it.
    pub fn origin_of(self, pc: CodeAddress) -> Option<CodeAddress> {
        (pc == self.copy || pc == self.copy.plus(self.size)).then(|| self.site.plus(pc.0 - self.copy.0))
    }
}

impl Detours {
    /// `spare` finds room near the site. `move_to` is given the bytes at the site, and the copy's address.
    pub fn around(
        &mut self,
        site: CodeAddress,
        memory: &Memory,
        spare: impl FnOnce() -> Option<Range<CodeAddress>>,
        move_to: impl FnOnce(&[u8], CodeAddress) -> Option<Moved>,
    ) -> Option<Detour> {
        let mut bytes = [0; LONGEST_INSTRUCTION];
        memory.read_some(site.0, &mut bytes);
        if self.made.get(&site).is_none_or(|(known, _)| *known != bytes) {
            let detour =
                spare().and_then(|spare| self.make(site, spare, memory, |copy| move_to(&bytes, copy)));
            self.made.insert(site, (bytes, detour));
        }
        self.made[&site].1
    }

    fn make(
        &mut self,
        site: CodeAddress,
        spare: Range<CodeAddress>,
        memory: &Memory,
        move_to: impl FnOnce(CodeAddress) -> Option<Moved>,
    ) -> Option<Detour> {
        let overwritten = self.overwritten.entry(spare.start).or_default();
        let copy = spare.start.plus(overwritten.len() as u64);
        let Moved { instruction, jump_back } = move_to(copy)?;
        let size = instruction.len() as u64;
        let code = [instruction, jump_back].concat();

        let mut original = vec![0; code.len()];
        let fits = copy.plus(code.len() as u64) <= spare.end
            && memory.read_fresh(copy.0, &mut original) == code.len();
        (fits && memory.write_unnoticed(copy.0, &code).is_ok()).then(|| {
            overwritten.extend(original);
            Detour { site, copy, size }
        })
    }

    /// For when a module has gone, and its copies with it.
    pub fn abandon(&mut self, is_gone: impl Fn(CodeAddress) -> bool) {
        self.made.retain(|&site, _| !is_gone(site));
        // A stretch may begin where its module's code ends.
        self.overwritten.retain(|start, _| !is_gone(start.minus(1)));
    }

    /// Every task that could be in one must be stopped.
    pub fn erase(&mut self, memory: &Memory) {
        for (start, original) in std::mem::take(self).overwritten {
            // If this fails, the code has gone, and the copies with it.
            let _ = memory.write_unnoticed(start.0, &original);
        }
    }
}
