//! The GPUs' watchpoints.

use std::ops::Range;

use anyhow::Result;
use wavebreak_dbgapi::WatchpointKind;

use super::Gpu;

impl Gpu {
    /// Watches writes to these ranges, and to no others but what rounding adds.
    pub fn watch(&mut self, ranges: &[Range<u64>]) -> Result<()> {
        if self.watched == ranges {
            return Ok(());
        }
        self.watched = ranges.into();
        self.set_watchpoints()
    }

    /// The driver sets and removes watchpoints only while the runtime is up, and the library takes a
    /// refusal as fatal.
    pub fn set_watchpoints(&mut self) -> Result<()> {
        if !self.has_runtime {
            return Ok(());
        }
        std::mem::take(&mut self.watchpoints)
            .into_iter()
            .try_for_each(|set| self.process.remove_watchpoint(set.id))?;
        for &Range { mut start, end } in &self.watched {
            while start < end {
                let covers = |set: &&wavebreak_dbgapi::Watchpoint| {
                    (set.address..set.address + set.size).contains(&start)
                };
                match self.watchpoints.iter().find(covers) {
                    Some(set) => start = set.address + set.size,
                    None => self.watchpoints.push(self.process.set_watchpoint(
                        start,
                        end - start,
                        WatchpointKind::StoreAndRmw,
                    )?),
                }
            }
        }
        Ok(())
    }
}
