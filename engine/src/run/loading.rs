//! Takes in the libraries and code objects that a thread announces, and stops there if the user wants.

use anyhow::Result;
use rustc_hash::FxHashSet;
use wavebreak_api::Task;
use wavebreak_symbols::ModuleMap;

use super::{Cause, Runner};
use crate::memory::Owner;

impl Runner<'_> {
    /// The thread is at the hook of the dynamic loader, or at that of the debug library.
    pub(super) fn follow_loading(&mut self, thread: Task, hook: Owner) -> Result<()> {
        let before = self.shared.settings.stop_at_module_changes.then(|| self.process.modules.clone());
        if let Owner::DebugLibrary(breakpoint) = hook {
            let tid = self.process.threads.numbered(thread.number())?.tid;
            self.process.follow_code_objects(self.shared, breakpoint, tid)?;
        } else {
            self.process.update_libraries(self.shared)?;
            self.process.track_new_libraries(self.shared);
        }
        let Some(before) = before else { return Ok(()) };
        let after = &self.process.modules;
        let (loaded, unloaded) = (names_only_in(after, &before), names_only_in(&before, after));
        if !(loaded.is_empty() && unloaded.is_empty()) {
            self.run.findings.insert(thread, Cause::ModulesChanged { loaded, unloaded });
        }
        Ok(())
    }
}

fn names_only_in(modules: &ModuleMap, others: &ModuleMap) -> Vec<String> {
    let known: FxHashSet<_> = others.iter().map(|other| (&other.name, other.bias)).collect();
    let own = modules.iter().filter(|loaded| !known.contains(&(&loaded.name, loaded.bias)));
    own.map(|loaded| loaded.name.clone()).collect()
}
