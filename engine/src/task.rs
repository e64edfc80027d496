//! What threads and waves have in common.

use std::cell::Cell;
use std::rc::Rc;

use wavebreak_api::{CodeAddress, Signal, TaskNumber};

/// Hands out a process's thread numbers, from 1. Clones share the sequence.
#[derive(Clone, Default)]
pub struct TaskNumbers(Rc<Cell<u32>>);

impl TaskNumbers {
    pub fn next(&self) -> TaskNumber {
        self.0.update(|last| last + 1);
        TaskNumber(self.0.get())
    }

    pub fn issued(&self) -> u32 {
        self.0.get()
    }
}

/// What is remembered of a stopped task until it moves.
#[derive(Clone, Copy, Debug, Default)]
pub struct TaskState {
    /// Its arrival here has been dealt with, so a site at this address must not stop it again.
    pub seen_at: Option<CodeAddress>,
    /// Delivered when it resumes.
    pub signal: Option<Signal>,
    /// At this address, so many inlined calls count as not yet entered.
    pub hidden_calls: Option<(CodeAddress, usize)>,
}
