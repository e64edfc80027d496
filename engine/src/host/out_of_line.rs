//! Takes a thread past a breakpoint with no second stop, and without stopping any other thread.
//!
//! The thread runs a copy of the instruction, followed by a jump back. Copies lie in the unused end of
//! the page that ends their module's code. A thread that stops in one is put back where it would have
//! been, so nothing else ever sees it there.

use std::ops::Range;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::CodeAddress;

use super::disassemble::{self, Syntax};
use super::ptrace::{self, Pace};
use super::single_step::{ASYNCHRONOUS_SIGNALS, is_asynchronous};
use super::threads::{Halt, Thread};
use crate::instruction::Flow;
use crate::memory::Memory;

const LONGEST_HOST_INSTRUCTION: usize = 15;
const JUMP: u8 = 0xe9;
const JUMP_SIZE: u64 = 5;
/// These enter the kernel, which would remember or report the copy's address.
const KERNEL_ENTRIES: [&str; 4] = ["syscall", "sysenter", "int", "ud"];

#[derive(Default)]
pub struct Copies {
    /// With the program's bytes at that site. `None` for an instruction that has to run in place.
    made: FxHashMap<CodeAddress, ([u8; LONGEST_HOST_INSTRUCTION], Option<Detour>)>,
    /// What each spare stretch held, as far as it has been used.
    overwritten: FxHashMap<CodeAddress, Vec<u8>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Detour {
    site: CodeAddress,
    copy: CodeAddress,
    size: u64,
    /// The thread's own mask, while signals are held back for this one instruction.
    own_mask: Option<u64>,
}

impl Copies {
    /// `spare` gives executable memory near the site that the program does not use.
    pub fn detour(
        &mut self,
        site: CodeAddress,
        memory: &Memory,
        spare: impl FnOnce() -> Option<Range<CodeAddress>>,
    ) -> Option<Detour> {
        let mut bytes = [0; LONGEST_HOST_INSTRUCTION];
        memory.read_fresh(site.0, &mut bytes);
        if self.made.get(&site).is_none_or(|(known, _)| *known != bytes) {
            let detour = spare().and_then(|spare| self.make(site, &bytes, spare, memory));
            self.made.insert(site, (bytes, detour));
        }
        self.made[&site].1
    }

    fn make(
        &mut self,
        site: CodeAddress,
        bytes: &[u8],
        spare: Range<CodeAddress>,
        memory: &Memory,
    ) -> Option<Detour> {
        let instruction = disassemble::decode(bytes, site, Syntax::Att);
        if instruction.flow != Flow::Next
            || KERNEL_ENTRIES.iter().any(|name| instruction.text.starts_with(name))
        {
            return None;
        }
        let overwritten = self.overwritten.entry(spare.start).or_default();
        let (copy, size) = (spare.start.plus(overwritten.len() as u64), instruction.size());
        let mut code = disassemble::moved(&instruction.bytes, site, copy)?;
        let back = i32::try_from(site.0.wrapping_sub(copy.0 + JUMP_SIZE) as i64).ok()?;
        code.extend([JUMP].into_iter().chain(back.to_le_bytes()));

        let mut original = vec![0; code.len()];
        let fits = copy.plus(code.len() as u64) <= spare.end
            && memory.read_fresh(copy.0, &mut original) == code.len();
        (fits && memory.write_unnoticed(copy.0, &code).is_ok()).then(|| {
            overwritten.extend(original);
            Detour { site, copy, size, own_mask: None }
        })
    }

    /// For when a module has gone, and its copies with it.
    pub fn abandon(&mut self, is_gone: impl Fn(CodeAddress) -> bool) {
        self.made.retain(|&site, _| !is_gone(site));
        self.overwritten.retain(|start, _| !is_gone(start.minus(1)));
    }

    /// Every thread must be stopped.
    pub fn erase(&mut self, memory: &Memory) {
        for (start, original) in std::mem::take(self).overwritten {
            // If this fails, the code has gone, and the copies with it.
            let _ = memory.write_unnoticed(start.0, &original);
        }
    }
}

impl Thread {
    /// Call just before it is resumed.
    pub fn take_detour(&mut self, detour: Detour) -> Result<()> {
        (self.detour, self.state.seen_at) = (Some(detour), None);
        self.set_pc(detour.copy)
    }

    /// At the first stop after a detour, which may be long over.
    pub(super) fn end_detour(&mut self) -> Result<()> {
        let Some(Detour { site, copy, size, own_mask }) = self.detour.take() else { return Ok(()) };
        let pc = self.pc()?;
        if let Some(mask) = own_mask {
            ptrace::set_signal_mask(self.tid, mask)?;
            self.halt.take_if(|halt| *halt == Halt::Stepped && self.watch_hits.is_empty());
        }
        if let (Some(Halt::Signal(signal)), None) = (self.halt, own_mask)
            && pc == copy
            && is_asynchronous(signal)
        {
            // Its handler would return to the site, and so hit it twice. Delivering a blocked signal queues it again.
            self.detour = Some(Detour { site, copy, size, own_mask: Some(ptrace::signal_mask(self.tid)?) });
            ptrace::set_signal_mask(self.tid, ASYNCHRONOUS_SIGNALS)?;
            (self.halt, self.state.signal) = (None, Some(signal));
            return self.resume(Pace::SingleStep);
        }
        if pc == copy {
            self.state.seen_at = Some(site);
        }
        if pc == copy || pc == copy.plus(size) { self.set_pc(site.plus(pc.0 - copy.0)) } else { Ok(()) }
    }
}
