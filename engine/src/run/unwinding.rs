//! Keeps a step from being lost when `longjmp` or an exception skips the return that it waits for.

use anyhow::Result;
use wavebreak_api::{CodeAddress, Task};
use wavebreak_inspect::{Machine, named_register};

use super::Runner;
use crate::memory::{Owner, Trap};
use crate::process::{Escape, find_escapes};

/// In glibc's `jmp_buf`, and in its thread control block the guard that the pc is hidden with.
const JUMP_BUFFER_PC: u64 = 56;
const POINTER_GUARD: u64 = 0x30;
const POINTER_ROTATION: u32 = 17;

impl Runner<'_> {
    pub(super) fn watch_for_escapes(&mut self) -> Result<()> {
        let escapes = self.process.escapes.get_or_insert_with(|| find_escapes(&self.process.modules));
        escapes
            .iter()
            .try_for_each(|&(address, _)| self.process.memory.plant(address, &Trap::Host, Owner::Escape))
    }

    /// The stepped thread is entering the function at `pc`; it is to stop where that leads.
    pub(super) fn await_landing(&mut self, task: Task, pc: CodeAddress) -> Result<()> {
        let mut escapes = self.process.escapes.iter().flatten();
        let Some(&(_, escape)) = escapes.find(|(address, _)| *address == pc) else { return Ok(()) };
        let machine = self.process.machine(task)?;
        let landing = CodeAddress(match escape {
            Escape::Exception => register(&*machine, "rsi")?,
            Escape::LongJump => {
                let read = |base, offset: u64| {
                    self.process.memory.read_u64(register(&*machine, base)?.wrapping_add(offset))
                };
                read("rdi", JUMP_BUFFER_PC)?.rotate_right(POINTER_ROTATION) ^ read("fs_base", POINTER_GUARD)?
            }
        });
        // Another C library may keep the address in another way.
        if self.process.trap_at(landing, &self.shared.library).is_ok_and(|trap| trap == Trap::Host) {
            self.process.memory.plant(landing, &Trap::Host, Owner::Landing)?;
        }
        Ok(())
    }
}

fn register(machine: &dyn Machine, name: &str) -> Result<u64> {
    named_register(machine, name).map(u64::from_le_bytes)
}
