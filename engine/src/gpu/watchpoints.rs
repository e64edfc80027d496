//! The GPUs' watchpoints.

use std::ops::Range;

use anyhow::Result;
use wavebreak_dbgapi::{Watchpoint, WatchpointKind};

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

    /// Call when the runtime has started.
    pub fn restore_watchpoints(&mut self) -> Result<()> {
        // The driver dropped those of an earlier runtime, unknown to the library, and would refuse to remove
        // them. Once new ones have taken their places, the library no longer asks it to.
        for dropped in self.watchpoints.clone() {
            self.add_watchpoint(extent(&dropped))?;
        }
        self.set_watchpoints()
    }

    /// The driver sets and removes watchpoints only while the runtime is up, and the library takes a
    /// refusal as fatal.
    fn set_watchpoints(&mut self) -> Result<()> {
        if !self.has_runtime() {
            return Ok(());
        }
        std::mem::take(&mut self.watchpoints)
            .into_iter()
            .try_for_each(|set| self.process.remove_watchpoint(set.id))?;
        for Range { mut start, end } in self.watched.clone() {
            while start < end {
                match self.watchpoints.iter().map(extent).find(|extent| extent.contains(&start)) {
                    Some(covered) => start = covered.end,
                    None => self.add_watchpoint(start..end)?,
                }
            }
        }
        Ok(())
    }

    /// It may cover only the start of `range`.
    fn add_watchpoint(&mut self, Range { start, end }: Range<u64>) -> Result<()> {
        self.watchpoints.push(self.process.set_watchpoint(
            start,
            end - start,
            WatchpointKind::StoreAndRmw,
        )?);
        Ok(())
    }
}

fn extent(watchpoint: &Watchpoint) -> Range<u64> {
    watchpoint.address..watchpoint.address + watchpoint.size
}
