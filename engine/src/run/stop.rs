//! Stops the whole process and makes one report of it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wavebreak_api::{Event, Focus, HitDetail, Lane, Origin, Stop, StopReason, Task};
use wavebreak_dbgapi::StopReasons;

use super::stepper::Ending;
use super::{Cause, Hit, Runner};
use crate::memory::Owner;

/// The waves of a dispatch reach a breakpoint close together. The stop waits for them, until none
/// has come for this long,
const QUIET: Duration = Duration::from_millis(100);
/// and no longer than this in all.
const LONGEST_GATHERING: Duration = Duration::from_secs(1);
/// Between looks at whether any wave still runs: their ends make no event.
const GLANCE: Duration = Duration::from_millis(5);

pub struct Gathering {
    began: Instant,
    last_arrival: Instant,
    stopped_waves: usize,
    next_glance: Instant,
}

impl Gathering {
    pub fn deadline(&self) -> Instant {
        self.next_glance
    }
}

impl Cause {
    /// Whether other waves are waited for. At a watchpoint, they would go on changing the value.
    fn gathers(&self) -> bool {
        matches!(self, Cause::Signal(_) | Cause::Breakpoints(_) | Cause::Began(_)) && !self.is_watch()
    }

    fn is_watch(&self) -> bool {
        matches!(self, Cause::Breakpoints(hits) if matches!(hits[0].detail, Some(HitDetail::Watch { .. })))
    }

    /// Whether two tasks stopped for the same thing.
    fn is_like(&self, other: &Cause) -> bool {
        match (self, other) {
            (Cause::Signal(ours), Cause::Signal(theirs)) => ours == theirs,
            (Cause::Breakpoints(ours), Cause::Breakpoints(theirs)) => ours[0].id == theirs[0].id,
            (Cause::Began(_), Cause::Began(_)) => true,
            _ => false,
        }
    }
}

impl Runner<'_> {
    pub(super) fn gather_and_stop(&mut self) -> Result<Option<Stop>> {
        self.resume_vforking_threads()?;
        self.process.threads.stop_all()?;
        self.process.leave_counters(self.shared)?;
        self.judge_threads()?;
        self.process.report_thread_changes(self.shared);
        // A process that is on its way out has no thread left to show.
        if self.process.threads.iter().next().is_none() && self.process.origin != Origin::Core {
            return Ok(None);
        }
        if self.is_gathering()? {
            self.process.gpu()?.let_go()?;
            return Ok(None);
        }
        self.stop_waves()?;
        self.process
            .memory
            .lift_owners(|owner| matches!(owner, Owner::Plan | Owner::Hold | Owner::Errand | Owner::Landing));
        self.report().map(Some)
    }

    fn is_gathering(&mut self) -> Result<bool> {
        let by_waves = self.run.findings.iter().all(|(task, cause)| task.is_wave() && cause.gathers());
        if self.run.interrupted || !by_waves || !self.run.scope.waves.admits_newcomers() {
            return Ok(false);
        }
        let now = Instant::now();
        let gpu = self.process.gpu()?;
        gpu.refresh_waves()?;
        let stopped_waves = gpu.waves().filter(|wave| !wave.is_running()).count();
        let gathering = self.run.gathering.get_or_insert(Gathering {
            began: now,
            last_arrival: now,
            stopped_waves,
            next_glance: now,
        });
        if std::mem::replace(&mut gathering.stopped_waves, stopped_waves) != stopped_waves {
            gathering.last_arrival = now;
        }
        gathering.next_glance = Instant::now() + GLANCE;
        let is_patient = now < gathering.last_arrival + QUIET && now < gathering.began + LONGEST_GATHERING;
        Ok(is_patient && gpu.waves().any(|wave| wave.is_running()))
    }

    fn stop_waves(&mut self) -> Result<()> {
        if self.process.gpu.is_none() {
            return Ok(());
        }
        self.process.stop_waves(self.shared)?;
        self.judge_waves()
    }

    fn report(&mut self) -> Result<Stop> {
        let findings = std::mem::take(&mut self.run.findings);
        let origin = self.run.origin;
        let rank = |&(&task, cause): &(&Task, &Cause)| {
            (!matches!(cause, Cause::Signal(_)), task != origin.task, task)
        };
        let (task, cause) = match findings.iter().min_by_key(rank) {
            Some((&task, cause)) => (task, cause.clone()),
            None if self.run.failures > 0 => (origin.task, Cause::Abandoned),
            None => (origin.task, Cause::Interrupted),
        };

        self.warn_of_imprecision(task, &cause);
        let mut alike = 0;
        let mut also: Vec<(&Cause, usize)> = Vec::new();
        for (&other, its_cause) in &findings {
            if other == task || (task.is_wave() && other.is_wave() && its_cause.is_like(&cause)) {
                alike += 1;
                self.settle(other, its_cause)?;
                continue;
            }
            // It has its turn in the next run.
            if let Ok(state) = self.process.state(other) {
                state.seen_at = None;
            }
            match also.iter_mut().find(|(known, _)| known.is_like(its_cause)) {
                Some((_, count)) => *count += 1,
                None if other.is_wave() => also.push((its_cause, 1)),
                None => {}
            }
        }

        self.process.forget();
        self.process.memory.take_changed();
        let focus = self.focus_for(task, &cause)?;
        let focus = self.blame(focus, &cause);
        self.process.count_standing_call(self.shared, focus.task)?;
        let also = also
            .into_iter()
            .map(|(cause, count)| Ok((self.reason(cause, focus)?, count)))
            .collect::<Result<_>>()?;
        let reason = self.reason(&cause, focus)?;
        self.tell_of_fallback(focus, &cause);
        let is_own =
            !matches!(reason, StopReason::Interrupted | StopReason::Abandoned | StopReason::Attached);
        self.process.own_stop = is_own.then(|| (focus, reason.clone()));
        if let Cause::Breakpoints(hits) = &cause {
            self.retire(hits)?;
        }
        Ok(Stop {
            epoch: self.shared.next_epoch(),
            focus,
            task: self.process.describe_task(focus.task, false)?,
            frame: self.process.describe_frame(focus, &mut self.shared.session)?,
            reason,
            waves: match cause {
                _ if !focus.task.is_wave() => 0,
                Cause::Began(_) => 1,
                _ => alike,
            },
            also,
            several_tasks: self.process.numbers.issued() > 1,
        })
    }

    fn warn_of_imprecision(&self, task: Task, cause: &Cause) {
        let Some(gpu) = self.process.gpu.as_ref().filter(|_| task.is_wave()) else { return };
        let reasons = match cause {
            _ if cause.is_watch() => Some(StopReasons::WATCHPOINT),
            _ => gpu.wave(task.number()).ok().and_then(|wave| wave.halt),
        };
        if let Some(warning) = reasons.and_then(|reasons| gpu.imprecision(reasons)) {
            self.shared.warn(warning);
        }
    }

    /// The task's cause is being reported, and will not be again.
    fn settle(&mut self, task: Task, cause: &Cause) -> Result<()> {
        match cause {
            &Cause::Signal(signal) => {
                match task {
                    Task::Thread(number) => self.process.threads.numbered(number)?.halt = None,
                    Task::Wave(number) => {
                        // An inlined call that begins with the fault has been entered.
                        let pc = self.process.pc(task)?;
                        let wave = self.process.gpu()?.wave_mut(number)?;
                        (wave.halt, wave.state.hidden_calls) = (None, Some((pc, 0)));
                    }
                }
                self.process.state(task)?.signal = Some(signal);
            }
            Cause::Breakpoints(hits) => {
                for hit in hits {
                    self.shared.breakpoints.get(hit.id)?.hits += 1;
                }
            }
            Cause::Arrived(arrival) => {
                self.process.state(task)?.hidden_calls = Some((self.process.pc(task)?, arrival.hidden_calls));
            }
            _ => {}
        }
        Ok(())
    }

    fn focus_for(&mut self, task: Task, cause: &Cause) -> Result<Focus> {
        let origin = self.run.origin;
        let lanes = match cause {
            Cause::DispatchEnded => return self.focus_on_host(),
            _ if !self.process.has_task(task) => return self.focus_on_host(),
            Cause::Arrived(_) | Cause::Interrupted | Cause::Abandoned => {
                return Ok(Focus { frame: Default::default(), ..origin });
            }
            &Cause::Began(lane) => Some([lane].into_iter().collect()),
            Cause::Breakpoints(hits) if hits[0].lanes.is_some() => hits[0].lanes,
            _ => task.is_wave().then(|| self.process.gpu()?.active_lanes(task.number())).transpose()?,
        };
        let own_lane: Option<Lane> = origin.lane.filter(|_| task == origin.task);
        Ok(self.process.focus_on(task, lanes.unwrap_or_default(), own_lane))
    }

    /// After a memory fault, the focus goes to a work-item that is guilty of it.
    fn blame(&mut self, focus: Focus, cause: &Cause) -> Focus {
        let is_fault =
            focus.task.is_wave() && matches!(cause, Cause::Signal(signal) if signal.is_memory_fault());
        let explanation =
            is_fault.then(|| crate::explain::explain_fault(self.process, self.shared, Some(focus)));
        explanation.and_then(Result::ok).flatten().map_or(focus, |explanation| explanation.focus)
    }

    /// For when the focused task is gone.
    fn focus_on_host(&mut self) -> Result<Focus> {
        let first = *self.process.tasks().first().context("The program has no thread left.")?;
        let own = self.run.origin.task.is_wave().then(|| self.process.host_frame()).flatten();
        Ok(own.map_or_else(|| self.process.focus_on(first, Default::default(), None), |own| own.focus))
    }

    fn reason(&mut self, cause: &Cause, focus: Focus) -> Result<StopReason> {
        Ok(match cause {
            &Cause::Signal(signal) => StopReason::Signal(signal),
            Cause::Breakpoints(hits) => {
                let mut commands = Vec::new();
                for hit in hits {
                    commands.extend_from_slice(&self.shared.breakpoints.get(hit.id)?.spec.commands);
                }
                let Hit { id, location, lanes, detail } = hits[0].clone();
                let entry = self.shared.breakpoints.get(id)?;
                let location = (entry.locations.len() > 1).then_some(location);
                StopReason::Breakpoint {
                    id,
                    location,
                    temporary: entry.spec.temporary,
                    lanes,
                    commands,
                    detail,
                }
            }
            Cause::Arrived(_) => self.arrival_reason(focus)?,
            Cause::WaveEnded(task) => StopReason::WaveEnded { task: task.clone() },
            Cause::Began(_) | Cause::DispatchEnded | Cause::ApiCall => {
                StopReason::Stepped { frame_changed: true }
            }
            Cause::ModulesChanged { loaded, unloaded } => {
                StopReason::ModulesChanged { loaded: loaded.clone(), unloaded: unloaded.clone() }
            }
            Cause::Interrupted => StopReason::Interrupted,
            Cause::Abandoned => StopReason::Abandoned,
            Cause::Entry => StopReason::Entry,
            Cause::Attached => StopReason::Attached,
        })
    }

    fn arrival_reason(&mut self, focus: Focus) -> Result<StopReason> {
        let stepper = self.run.stepper.as_ref().context("Nothing was being stepped.")?;
        Ok(match &stepper.ending {
            Ending::Stepped => {
                StopReason::Stepped { frame_changed: self.process.frame(focus)?.id != stepper.first_frame }
            }
            Ending::Returned(None) => StopReason::Returned { value: None },
            Ending::Returned(Some((module, function))) => {
                let value = self.process.inspect(focus, &mut self.shared.session, |context| {
                    context.returned_value(module, function)
                });
                let warn = |error| self.shared.warn(format!("Cannot show the returned value: {error:#}"));
                StopReason::Returned { value: value.map_err(warn).ok().flatten() }
            }
        })
    }

    /// Tells of the new hit counts, and deletes or disables the breakpoints whose time has come.
    pub(super) fn retire(&mut self, hits: &[Hit]) -> Result<()> {
        for Hit { id, detail, .. } in hits {
            let entry = self.shared.breakpoints.get(*id)?;
            entry.spec.stops_left = entry.spec.stops_left.map(|left| left.saturating_sub(1));
            if entry.spec.stops_left.take_if(|left| *left == 0).is_some() {
                entry.spec.enabled = false;
                self.process.arm(*id, entry, &self.shared.library)?;
            }
            let breakpoint = entry.describe(*id, &self.process.modules);
            let has_ended = breakpoint.spec.temporary || *detail == Some(HitDetail::ScopeEnded);
            self.shared.emit(Event::BreakpointChanged(Box::new(breakpoint)));
            if has_ended {
                self.shared.breakpoints.remove(*id)?;
                self.process.memory.lift(Owner::User(*id));
                self.shared.emit(Event::BreakpointDeleted(*id));
            }
        }
        self.process.arm_hardware(self.shared)
    }
}
