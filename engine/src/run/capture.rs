//! `capture`: records a value for each lane in place of stopping.

use anyhow::Result;
use wavebreak_api::{BreakpointId, Event, LaneMask, Task};

use super::Runner;
use crate::memory::Owner;

impl Runner<'_> {
    /// Returns whether the breakpoint is a capture. One that fails is disabled, and the program runs on.
    pub(super) fn capture(&mut self, id: BreakpointId, task: Task, lanes: LaneMask) -> Result<bool> {
        let entry = self.shared.breakpoints.get(id)?;
        let Some(text) = entry.spec.capture.as_ref().filter(|_| task.is_wave()) else {
            return Ok(entry.spec.capture.is_some());
        };
        entry.hits += 1;
        if let Err(error) = entry.capture.record(text, self.process, &mut self.shared.session, (task, lanes))
        {
            (entry.spec.enabled, entry.capture.failure) = (false, Some(format!("{error:#}")));
            self.process.memory.lift(Owner::User(id));
            let disabled = entry.describe(id, &self.process.modules);
            self.shared.warn(format!("Capture {id} is disabled: {error:#}"));
            self.shared.emit(Event::BreakpointChanged(Box::new(disabled)));
        }
        Ok(true)
    }
}
