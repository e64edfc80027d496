//! Judges an access to watched memory, and the end of a watchpoint's scope.

use std::ops::Range;

use anyhow::Result;
use wavebreak_api::{Access, BreakpointId, Focus, HitDetail, Task, Trigger};

use super::{Hit, Runner};
use crate::breakpoint::WatchScope;

impl Runner<'_> {
    /// `task` has touched watched memory; `touched` tells whether that may have been within a range.
    pub(super) fn test_watchpoints(
        &mut self,
        task: Task,
        touched: impl Fn(&Range<u64>) -> bool,
    ) -> Result<Vec<Hit>> {
        let concerned = self.shared.breakpoints.enabled().filter(|(_, entry)| {
            entry.watch.as_ref().is_some_and(|watch| {
                (watch.is_on_gpu() || !task.is_wave()) && watch.ranges().any(|range| touched(&range))
            })
        });
        let mut hits = Vec::new();
        for id in concerned.map(|(id, _)| id).collect::<Vec<_>>() {
            hits.extend(self.test_watchpoint(id, task)?);
        }
        // A pointer on the way to a value may have changed.
        if let Err(error) = self.process.arm_hardware(self.shared) {
            self.shared.warn(format!("Not every watchpoint is in force: {error:#}"));
        }
        Ok(hits)
    }

    fn test_watchpoint(&mut self, id: BreakpointId, task: Task) -> Result<Option<Hit>> {
        let scope = self.shared.breakpoints.get(id)?.watch.as_ref().and_then(|watch| watch.scope);
        let focus = match scope {
            Some(scope) => self.find_scope(scope, task)?,
            None => Some(self.process.describe_task(task, false)?.focus),
        };
        let Some(focus) = focus else { return Ok(Some(Hit::scope_end(id))) };

        let entry = self.shared.breakpoints.get(id)?;
        let (Trigger::Watch(spec), Some(watch)) = (&entry.spec.trigger, &mut entry.watch) else {
            return Ok(None);
        };
        let new = self
            .process
            .inspect(focus, &mut self.shared.session, |context| watch.expression.sample(context))?;
        let old = std::mem::replace(&mut watch.last, new);
        let has_changed = old.bytes != watch.last.bytes;
        // The processor reports reads and writes alike; only a write can have changed the value.
        if has_changed == (watch.access == Access::Read) && watch.access != Access::Any {
            return Ok(None);
        }
        let detail = HitDetail::Watch {
            spec: spec.clone(),
            old: has_changed.then_some(old.text),
            new: watch.last.text.clone(),
        };
        self.test_event(id, task, focus, detail)
    }

    /// Stops the task that the scope belongs to, if it is not the one that has halted.
    fn find_scope(&mut self, scope: WatchScope, toucher: Task) -> Result<Option<Focus>> {
        let owner = scope.focus.task;
        if owner != toucher {
            self.process.threads.stop_all()?;
            if let Some(gpu) = self.process.gpu.as_mut().filter(|_| owner.is_wave()) {
                gpu.request_stop(|wave| wave.number == owner.number())?;
                self.process.collect_gpu_news(self.shared)?;
            }
        }
        Ok(self.process.find_scope(scope))
    }

    /// `task` is where the frame of watchpoint `id` returns to.
    pub(super) fn test_scope_end(
        &mut self,
        id: BreakpointId,
        scope: WatchScope,
        task: Task,
    ) -> Result<Option<Hit>> {
        let has_ended = task == scope.focus.task && self.find_scope(scope, task)?.is_none();
        Ok(has_ended.then(|| Hit::scope_end(id)))
    }
}

impl Hit {
    fn scope_end(id: BreakpointId) -> Hit {
        Hit { id, location: 0, lanes: None, detail: Some(HitDetail::ScopeEnded) }
    }
}
