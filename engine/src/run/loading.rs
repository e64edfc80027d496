//! Takes in the libraries and code objects that a thread announces, and stops there if the user wants.

use anyhow::Result;
use regex::Regex;
use rustc_hash::FxHashSet;
use wavebreak_api::{BreakpointId, Catch, Caught, HitDetail, LaneMask, ModuleEvent, Task, Trigger};
use wavebreak_symbols::ModuleMap;

use super::{Cause, Runner};
use crate::memory::Owner;

impl Runner<'_> {
    /// The thread is at the hook of the dynamic loader, or at that of the debug library.
    pub(super) fn follow_loading(&mut self, thread: Task, hook: Owner) -> Result<()> {
        let (catchpoints, always_stops) =
            (self.module_catchpoints(), self.shared.settings.stop_at_module_changes);
        let before = (always_stops || !catchpoints.is_empty()).then(|| self.process.modules.clone());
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
        let mut hits = Vec::new();
        for (id, event, pattern) in catchpoints {
            let (names, pattern) =
                (if event == ModuleEvent::Load { &loaded } else { &unloaded }, Regex::new(&pattern)?);
            let matching: Vec<_> = names.iter().filter(|name| pattern.is_match(name)).cloned().collect();
            if !matching.is_empty() {
                let focus = self.process.focus_on(thread, LaneMask::default(), None);
                hits.extend(self.test_event(
                    id,
                    thread,
                    focus,
                    HitDetail::Caught(Caught::Modules(event, matching)),
                )?);
            }
        }
        if !self.record_hits(thread, hits) && always_stops && !(loaded.is_empty() && unloaded.is_empty()) {
            self.run.findings.insert(thread, Cause::ModulesChanged { loaded, unloaded });
        }
        Ok(())
    }

    fn module_catchpoints(&self) -> Vec<(BreakpointId, ModuleEvent, String)> {
        let catchpoints = self.shared.breakpoints.enabled().filter_map(|(id, entry)| {
            let Trigger::Catch(Catch::Module(event, pattern)) = &entry.spec.trigger else { return None };
            Some((id, *event, pattern.clone().unwrap_or_default()))
        });
        catchpoints.collect()
    }
}

fn names_only_in(modules: &ModuleMap, others: &ModuleMap) -> Vec<String> {
    let known: FxHashSet<_> = others.iter().map(|other| (&other.name, other.bias)).collect();
    let own = modules.iter().filter(|loaded| !known.contains(&(&loaded.name, loaded.bias)));
    own.map(|loaded| loaded.name.clone()).collect()
}
