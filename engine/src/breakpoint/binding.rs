//! A breakpoint applies to every process that is followed, and has other locations in each.

use std::collections::BTreeMap;
use std::mem::swap;

use wavebreak_api::BreakpointId;

use super::{Breakpoints, Entry};

/// The breakpoints as they were bound when a process last had its turn.
#[derive(Default)]
pub struct Bindings(BTreeMap<BreakpointId, Entry>);

/// What has happened to the breakpoints since.
#[derive(Default)]
pub struct Drift {
    pub deleted: Vec<BreakpointId>,
    pub has_changes: bool,
}

impl Breakpoints {
    /// Takes on another process's bindings, and leaves the present ones in their place. A watchpoint,
    /// or a breakpoint for one thread, is in force only in the process that it was set in.
    pub fn exchange(&mut self, bindings: &mut Bindings) -> Drift {
        let deleted = bindings.0.extract_if(.., |id, _| !self.entries.contains_key(id));
        let mut drift = Drift { deleted: deleted.map(|(id, _)| id).collect(), has_changes: false };
        for (&id, entry) in &mut self.entries {
            let other = bindings.0.entry(id).or_insert_with(|| {
                drift.has_changes = true;
                let fresh = Entry::new(entry.spec.clone());
                Entry { locator: fresh.locator.filter(|_| entry.spec.task.is_none()), ..fresh }
            });
            if other.spec != entry.spec {
                other.spec.clone_from(&entry.spec);
                drift.has_changes = true;
            }
            swap(&mut entry.locator, &mut other.locator);
            swap(&mut entry.watch, &mut other.watch);
            swap(&mut entry.capture, &mut other.capture);
            swap(&mut entry.locations, &mut other.locations);
            swap(&mut entry.awaited, &mut other.awaited);
        }
        drift
    }
}
