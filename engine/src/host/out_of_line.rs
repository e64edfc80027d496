//! A thread's detour past a breakpoint, which stops no other thread.

use anyhow::Result;
use wavebreak_api::CodeAddress;

use super::disassemble::{self, Syntax};
use super::ptrace::{self, Pace};
use super::single_step::{ASYNCHRONOUS_SIGNALS, is_asynchronous};
use super::thread::{Halt, Thread};
use crate::detours::{Detour, Moved};
use crate::instruction::Flow;

const JUMP: u8 = 0xe9;
const JUMP_SIZE: u64 = 5;
/// These enter the kernel, which would remember or report the copy's address.
const KERNEL_ENTRIES: [&str; 4] = ["syscall", "sysenter", "int", "ud"];

#[derive(Clone, Copy)]
pub(super) struct OnDetour {
    detour: Detour,
    /// The thread's own mask, while signals are held back for this one instruction.
    own_mask: Option<u64>,
}

/// `None` for an instruction that has to run in place.
pub fn move_instruction(bytes: &[u8], site: CodeAddress, copy: CodeAddress) -> Option<Moved> {
    let decoded = disassemble::decode(bytes, site, Syntax::Att);
    if decoded.flow != Flow::Next || KERNEL_ENTRIES.iter().any(|name| decoded.text.starts_with(name)) {
        return None;
    }
    let back = i32::try_from(site.0.wrapping_sub(copy.0 + JUMP_SIZE) as i64).ok()?;
    Some(Moved {
        instruction: disassemble::moved(&decoded.bytes, site, copy)?,
        jump_back: [JUMP].into_iter().chain(back.to_le_bytes()).collect(),
    })
}

impl Thread {
    /// Call just before it is resumed.
    pub fn take_detour(&mut self, detour: Detour) -> Result<()> {
        (self.detour, self.state.seen_at) = (Some(OnDetour { detour, own_mask: None }), None);
        self.set_pc(detour.copy)
    }

    /// At the first stop after a detour, which may be long over.
    pub(super) fn end_detour(&mut self) -> Result<()> {
        let Some(OnDetour { detour, own_mask }) = self.detour.take() else { return Ok(()) };
        let pc = self.pc()?;
        if let Some(mask) = own_mask {
            ptrace::set_signal_mask(self.tid, mask)?;
            self.halt.take_if(|halt| *halt == Halt::Stepped && self.watch_hits.is_empty());
        }
        if let (Some(Halt::Signal(signal)), None) = (self.halt, own_mask)
            && pc == detour.copy
            && is_asynchronous(signal)
        {
            // Its handler would return to the site, and so hit it twice. Delivering a blocked signal queues it again.
            self.detour = Some(OnDetour { detour, own_mask: Some(ptrace::signal_mask(self.tid)?) });
            ptrace::set_signal_mask(self.tid, ASYNCHRONOUS_SIGNALS)?;
            (self.halt, self.state.signal) = (None, Some(signal));
            return self.resume(Pace::SingleStep);
        }
        if pc == detour.copy {
            self.state.seen_at = Some(detour.site);
        }
        detour.origin_of(pc).map_or(Ok(()), |origin| self.set_pc(origin))
    }
}
