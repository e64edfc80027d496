//! Whether a breakpoint, watchpoint or catchpoint that has been reached stops the program.

use anyhow::{Result, anyhow};
use wavebreak_api::{
    BreakpointId, Catch, Caught, CodeAddress, Event, Focus, HitDetail, LaneMask, Task, Trigger,
};
use wavebreak_inspect::Condition;

use super::{Cause, Hit, Runner};

impl Runner<'_> {
    /// Returns whether there were any.
    pub(super) fn record_hits(&mut self, task: Task, hits: Vec<Hit>) -> bool {
        let any = !hits.is_empty();
        match self.run.findings.get_mut(&task) {
            Some(Cause::Breakpoints(earlier)) => earlier.extend(hits),
            _ if any => drop(self.run.findings.insert(task, Cause::Breakpoints(hits))),
            _ => {}
        }
        any
    }

    pub(super) fn test_breakpoint(
        &mut self,
        id: BreakpointId,
        task: Task,
        pc: CodeAddress,
    ) -> Result<Option<Hit>> {
        let entry = self.shared.breakpoints.get(id)?;
        if let Some(scope) = entry.watch.as_ref().and_then(|watch| watch.scope) {
            return self.test_scope_end(id, scope, task);
        }
        if let Trigger::Catch(Catch::Nan(_)) = entry.spec.trigger {
            return self.meet_nan_catchpoint(id, task).map(|()| None);
        }
        let mut lanes = self.candidate_lanes(id, task)?;
        let entry = self.shared.breakpoints.get(id)?;
        let Some(location) = entry.locations.iter().position(|location| location.spot.address == pc) else {
            return Ok(None);
        };
        if lanes.is_empty() || entry.spec.task.is_some_and(|only| only != task.number()) {
            return Ok(None);
        }
        if entry.is_on_api() && !task.is_wave() && !self.process.is_programs_call(task)? {
            return Ok(None);
        }
        let detail = match entry.spec.trigger {
            Trigger::Catch(Catch::Exception(event)) => Some(HitDetail::Caught(Caught::Exception(event))),
            Trigger::Catch(Catch::Launch(_)) => Some(HitDetail::Caught(Caught::Launch)),
            _ => None,
        };
        let condition = entry.locations[location].condition.clone();
        self.process.state(task)?.hidden_calls = Some((pc, entry.locations[location].spot.hidden_calls));

        if let Some(condition) = condition {
            let passing = condition
                .map_err(|error| anyhow!(error))
                .and_then(|condition| self.lanes_where(&condition, task, lanes));
            lanes = passing.unwrap_or_else(|error| self.untestable(id, &error, lanes));
        }
        if !self.heeds(id, task, lanes)?
            || self.is_ignored(id)?
            || self.print_message(id, task, lanes)?
            || self.capture(id, task, lanes)?
        {
            return Ok(None);
        }
        Ok(Some(Hit { id, location, lanes: task.is_wave().then_some(lanes), detail }))
    }

    fn lanes_where(&mut self, condition: &Condition, task: Task, lanes: LaneMask) -> Result<LaneMask> {
        let focus = self.process.focus_on(task, lanes, None);
        self.process.inspect(focus, &mut self.shared.session, |context| match lanes.count() {
            1 => Ok(if condition.holds(context)? { lanes } else { LaneMask::default() }),
            _ => condition.lanes_where(context, lanes),
        })
    }

    /// As in gdb, a condition that cannot be tested stops the program. Of many waves, the first says why.
    fn untestable<T>(&self, id: BreakpointId, error: &anyhow::Error, passing: T) -> T {
        if self.run.findings.is_empty() {
            self.shared.warn(format!("Error in testing the condition of breakpoint {id}: {error:#}"));
        }
        passing
    }

    fn is_ignored(&mut self, id: BreakpointId) -> Result<bool> {
        let entry = self.shared.breakpoints.get(id)?;
        let Some(left) = entry.spec.ignore_count.checked_sub(1) else { return Ok(false) };
        entry.spec.ignore_count = left;
        entry.hits += 1;
        Ok(true)
    }

    /// `dprintf`: prints for each lane in place of stopping. Returns whether it did.
    fn print_message(&mut self, id: BreakpointId, task: Task, lanes: LaneMask) -> Result<bool> {
        let Some(message) = self.shared.breakpoints.get(id)?.spec.message.clone() else { return Ok(false) };
        for lane in lanes.lanes() {
            let focus = self.process.focus_on(task, lanes, Some(lane));
            match self.process.inspect(focus, &mut self.shared.session, |context| context.printf(&message)) {
                Ok(text) => self.shared.emit(Event::Printed(text)),
                Err(error) => {
                    self.shared.warn(format!("Cannot print the message of breakpoint {id}: {error:#}"));
                    return Ok(false);
                }
            }
        }
        let entry = self.shared.breakpoints.get(id)?;
        entry.hits += 1;
        if entry.spec.stops_left.is_some() && !entry.spec.temporary {
            self.retire(&[Hit { id, location: 0, lanes: None, detail: None }])?;
        }
        Ok(true)
    }

    /// Returns whether a catchpoint stops the program for this.
    pub(super) fn test_catchpoints(&mut self, task: Task, caught: &Caught) -> Result<bool> {
        let catching = self.shared.breakpoints.enabled().filter(
            |(_, entry)| matches!(&entry.spec.trigger, Trigger::Catch(catch) if catch.covers(caught)),
        );
        let mut hits = Vec::new();
        for id in catching.map(|(id, _)| id).collect::<Vec<_>>() {
            let focus = self.process.focus_on(task, LaneMask::default(), None);
            hits.extend(self.test_event(id, task, focus, HitDetail::Caught(caught.clone()))?);
        }
        Ok(self.record_hits(task, hits))
    }

    /// For what has no location: its condition is tried in the frame of `focus`.
    pub(super) fn test_event(
        &mut self,
        id: BreakpointId,
        task: Task,
        focus: Focus,
        detail: HitDetail,
    ) -> Result<Option<Hit>> {
        let spec = &self.shared.breakpoints.get(id)?.spec;
        if spec.task.is_some_and(|only| only != task.number()) {
            return Ok(None);
        }
        if let Some(text) = spec.condition.clone() {
            let pc = self.process.frame(focus)?.lookup_pc();
            let holds = self.process.inspect(focus, &mut self.shared.session, |context| {
                Condition::compile(&text, context.modules, pc)?.holds(context)
            });
            if !holds.unwrap_or_else(|error| self.untestable(id, &error, true)) {
                return Ok(None);
            }
        }
        Ok((!self.is_ignored(id)?).then_some(Hit { id, location: 0, lanes: None, detail: Some(detail) }))
    }
}
