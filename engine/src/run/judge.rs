//! Decides what it means that a thread or wave has halted: nothing, the plan's turn, or a reason to stop.

use anyhow::{Result, anyhow};
use nix::unistd::Pid;
use wavebreak_api::{BreakpointId, CodeAddress, Event, LaneMask, Signal, Task, TaskNumber};
use wavebreak_dbgapi::StopReasons;

use super::stepper::Awaiting;
use super::{Cause, Hit, Runner, Scope};
use crate::gpu::signal_for;
use crate::host::threads::Halt;
use crate::memory::{Owner, Trap};

/// Part of a program's ordinary work, so passed on without a stop. 32 and 33 are the C library's own.
const QUIET_SIGNALS: [i32; 9] = [
    libc::SIGALRM,
    libc::SIGURG,
    libc::SIGIO,
    libc::SIGVTALRM,
    libc::SIGPROF,
    libc::SIGCHLD,
    libc::SIGWINCH,
    32,
    33,
];

impl Runner<'_> {
    pub(super) fn judge_threads(&mut self) -> Result<()> {
        if !matches!(self.run.scope, Scope::Everything) {
            return Ok(());
        }
        let halted: Vec<Pid> = self
            .process
            .threads
            .iter()
            .filter(|thread| thread.halt.is_some())
            .map(|thread| thread.tid)
            .collect();
        halted.into_iter().try_for_each(|tid| self.judge_thread(tid))
    }

    /// Once there is a reason to stop, other threads at breakpoints are only put back, to hit them again.
    fn judge_thread(&mut self, tid: Pid) -> Result<()> {
        let stopping = self.run.interrupted || !self.run.findings.is_empty();
        let Ok(thread) = self.process.threads.get(tid) else { return Ok(()) };
        let task = Task::Thread(thread.number);
        match thread.halt.take() {
            None => {}
            Some(Halt::Trap) => {
                let site = thread.pc()?.minus(Trap::Host.bytes().len() as u64);
                if self.process.memory.is_programs_own_trap(site, &Trap::Host) {
                    return self.judge_signal(tid, Signal(libc::SIGTRAP));
                }
                thread.set_pc(site)?;
                if !stopping {
                    self.judge_arrival(task, site, false)?;
                }
            }
            Some(Halt::Stepped) => {
                let pc = thread.pc()?;
                // Otherwise it is the late end of a step that was given up.
                if !stopping && self.awaits_step_of(task) {
                    self.judge_arrival(task, pc, true)?;
                }
            }
            // The front end got it too, and asks for an interrupt.
            Some(Halt::Keyboard) if self.process.shares_terminal => {}
            Some(Halt::Keyboard) => self.judge_signal(tid, Signal(libc::SIGINT))?,
            Some(Halt::Signal(signal)) => self.judge_signal(tid, signal)?,
            Some(Halt::Forked(child)) => self.process.release_forked(child, self.shared),
            Some(Halt::Vforked(child)) => {
                self.run.vforking = Some(tid);
                self.process.release_vforked(child, self.shared)?;
            }
            Some(Halt::VforkDone) => {
                self.run.vforking = None;
                self.process.end_vfork();
            }
            Some(Halt::Executed) => self.follow_exec()?,
        }
        Ok(())
    }

    fn judge_signal(&mut self, tid: Pid, signal: Signal) -> Result<()> {
        let thread = self.process.threads.get(tid)?;
        if QUIET_SIGNALS.contains(&signal.0) {
            thread.state.signal = Some(signal);
        } else {
            // It keeps its halt until it is the one that is reported.
            thread.halt = Some(Halt::Signal(signal));
            self.run.findings.insert(Task::Thread(thread.number), Cause::Signal(signal));
        }
        Ok(())
    }

    fn follow_exec(&mut self) -> Result<()> {
        self.run.stepper = None;
        self.process.load_image(self.shared)?;
        let program =
            self.process.modules.iter().next().map(|loaded| loaded.name.as_str()).unwrap_or_default();
        self.shared.emit(Event::Notice(format!(
            "process {} is executing new program: {program}",
            self.process.pid()
        )));
        Ok(())
    }

    pub(super) fn judge_waves(&mut self) -> Result<()> {
        let waves = self.process.gpu.iter().flat_map(|gpu| gpu.waves());
        let halted: Vec<(TaskNumber, StopReasons)> =
            waves.filter_map(|wave| Some((wave.number, wave.halt?))).collect();
        for (number, reasons) in halted {
            let task = Task::Wave(number);
            if !self.run.scope.includes(task) {
                continue;
            }
            if let Some(signal) = signal_for(reasons) {
                self.run.findings.insert(task, Cause::Signal(signal));
                continue;
            }
            let gpu = self.process.gpu()?;
            gpu.wave_mut(number)?.halt = None;
            let pc = gpu.pc(number)?;
            let stepped = reasons.contains(StopReasons::SINGLE_STEP) && self.awaits_step_of(task);
            if stepped || reasons.contains(StopReasons::BREAKPOINT) {
                self.judge_arrival(task, pc, stepped)?;
            }
        }
        Ok(())
    }

    fn awaits_step_of(&self, task: Task) -> bool {
        let stepper = self.run.stepper.as_ref();
        stepper.is_some_and(|stepper| {
            stepper.focus.task == task && matches!(stepper.awaiting, Awaiting::Step { .. })
        })
    }

    /// The task is at `pc`, by a single step or because a site is there.
    fn judge_arrival(&mut self, task: Task, pc: CodeAddress, stepped: bool) -> Result<()> {
        self.process.state(task)?.seen_at = Some(pc);
        let is_stepped = self.run.stepper.as_ref().is_some_and(|stepper| stepper.focus.task == task);
        // Waves that only run to meet the stepped one must not take the focus from it.
        let is_escort = !is_stepped && matches!(self.run.scope, Scope::Waves(_));
        let owners = self.process.memory.owners(pc);
        let mut hits = Vec::new();
        for &owner in &owners {
            match owner {
                Owner::User(id) if !is_escort => hits.extend(self.test_breakpoint(id, task, pc)?),
                Owner::Loader => self.process.update_libraries(self.shared)?,
                Owner::DebugLibrary(breakpoint) => {
                    let tid = self.process.threads.numbered(task.number())?.tid;
                    self.process.gpu()?.report_hit(breakpoint, tid)?;
                    self.process.collect_gpu_news(self.shared)?;
                }
                Owner::User(_) | Owner::Plan | Owner::Barrier => {}
            }
        }

        if !hits.is_empty() {
            self.run.findings.insert(task, Cause::Breakpoints(hits));
        } else if let Some(stepper) = self.run.stepper.as_mut().filter(|_| is_stepped) {
            if stepped || owners.contains(&Owner::Plan) {
                stepper.awaiting = Awaiting::Decision;
            }
        } else if let Scope::Waves(moving) = &mut self.run.scope
            && owners.contains(&Owner::Barrier)
        {
            moving.retain(|&number| number != task.number());
        }
        Ok(())
    }

    fn test_breakpoint(&mut self, id: BreakpointId, task: Task, pc: CodeAddress) -> Result<Option<Hit>> {
        let entry = self.shared.breakpoints.get(id)?;
        let Some(location) = entry.locations.iter().position(|location| location.spot.address == pc) else {
            return Ok(None);
        };
        if entry.spec.task.is_some_and(|only| only != task.number()) {
            return Ok(None);
        }
        let (hidden_calls, condition) =
            (entry.locations[location].spot.hidden_calls, entry.locations[location].condition.clone());
        self.process.state(task)?.hidden_calls = Some((pc, hidden_calls));

        // A thread is a wave of one lane here.
        let mut lanes =
            if task.is_wave() { self.process.gpu()?.active_lanes(task.number())? } else { LaneMask(1) };
        if let Some(condition) = condition {
            let mut passing = Vec::new();
            let tested = lanes.lanes().try_for_each(|lane| {
                let condition = condition.as_ref().map_err(|error| anyhow!("{error}"))?;
                let focus = self.process.focus_on(task, lanes, Some(lane));
                if self
                    .process
                    .inspect(focus, &mut self.shared.session, |context| condition.holds(context))?
                {
                    passing.push(lane);
                }
                anyhow::Ok(())
            });
            match tested {
                Ok(()) => lanes = passing.into_iter().collect(),
                // As in gdb, a condition that cannot be tested stops the program.
                Err(error) if self.run.findings.is_empty() => {
                    self.shared.warn(format!("Error in testing the condition of breakpoint {id}: {error:#}"))
                }
                Err(_) => {}
            }
        }
        let entry = self.shared.breakpoints.get(id)?;
        if lanes.is_empty() {
            return Ok(None);
        }
        if entry.spec.ignore_count > 0 {
            entry.spec.ignore_count -= 1;
            entry.hits += 1;
            return Ok(None);
        }
        Ok(Some(Hit { id, location, lanes: task.is_wave().then_some(lanes) }))
    }
}
