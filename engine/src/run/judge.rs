//! Decides what it means that a thread or wave has halted: nothing, the plan's turn, or a reason to stop.

use anyhow::Result;
use nix::unistd::Pid;
use wavebreak_api::{Caught, CodeAddress, Signal, Task, TaskNumber};
use wavebreak_dbgapi::StopReasons;

use super::stepper::Awaiting;
use super::{Cause, Runner};
use crate::gpu::signal_for;
use crate::host::thread::{Fork, Halt};
use crate::memory::{Owner, Trap};

impl Runner<'_> {
    pub(super) fn judge_threads(&mut self) -> Result<()> {
        self.process.settle_halts_in_counters(self.shared)?;
        let halted: Vec<Pid> = self
            .process
            .threads
            .iter()
            .filter(|thread| thread.halt.is_some() && self.run.scope.includes(Task::Thread(thread.number)))
            .map(|thread| thread.tid)
            .collect();
        halted.into_iter().try_for_each(|tid| self.judge_thread(tid))
    }

    /// Once there is a reason to stop, what other threads have halted for waits for the next run.
    fn judge_thread(&mut self, tid: Pid) -> Result<()> {
        let stopping = self.run.interrupted || !self.run.findings.is_empty();
        let Ok(thread) = self.process.threads.get(tid) else { return Ok(()) };
        let task = Task::Thread(thread.number);
        let can_wait =
            |halt| matches!(halt, Halt::Forked(_) | Halt::Syscall { .. }) || !thread.watch_hits.is_empty();
        if self.run.findings.contains_key(&task) || (stopping && thread.halt.is_some_and(can_wait)) {
            return Ok(());
        }
        let Some(halt) = thread.halt.take() else { return Ok(()) };
        match halt {
            Halt::Trap => {
                let site = thread.trap_address()?;
                if self.process.memory.is_programs_own_trap(site, &Trap::Host) {
                    return self.judge_signal(tid, Signal(libc::SIGTRAP));
                }
                // Put back, it hits the site again in the next run.
                thread.set_pc(site)?;
                if !stopping {
                    self.judge_arrival(task, site, false)?;
                }
            }
            Halt::Stepped | Halt::Watch => {
                let (pc, slots) = (thread.pc()?, std::mem::take(&mut thread.watch_hits));
                if !slots.is_empty() {
                    let hits =
                        self.test_watchpoints(task, |range| slots.iter().any(|slot| slot.overlaps(range)))?;
                    self.record_hits(task, hits);
                }
                // Otherwise it is the late end of a step that was given up.
                if halt == Halt::Stepped && !stopping && self.awaits_step_of(task) {
                    self.judge_arrival(task, pc, true)?;
                }
            }
            // The front end got it too, and asks for an interrupt.
            Halt::Keyboard if self.process.shares_terminal => {}
            Halt::Keyboard if self.shared.settings.follow_children => self.run.interrupt(),
            Halt::Keyboard => self.judge_signal(tid, Signal(libc::SIGINT))?,
            Halt::Signal(signal) => self.judge_signal(tid, signal)?,
            Halt::Syscall { number, returned } => {
                self.test_catchpoints(task, &Caught::Syscall { number, returned })?;
            }
            Halt::Forked(fork) => self.judge_fork(tid, task, fork)?,
            Halt::VforkDone => self.end_vfork(tid),
            Halt::Executed => {
                let program = self.follow_exec()?;
                self.test_catchpoints(task, &Caught::Exec { program })?;
            }
        }
        Ok(())
    }

    fn judge_signal(&mut self, tid: Pid, signal: Signal) -> Result<()> {
        let handling = self.shared.settings.handling(signal);
        let task = Task::Thread(self.process.threads.get(tid)?.number);
        if self.run.findings.is_empty() && self.test_catchpoints(task, &Caught::Signal(signal))? {
            self.process.state(task)?.signal = Some(signal);
            return Ok(());
        }
        let thread = self.process.threads.get(tid)?;
        if handling.stop {
            // It keeps its halt until it is the one that is reported.
            thread.halt = Some(Halt::Signal(signal));
            self.run.findings.insert(task, Cause::Signal(signal));
            return Ok(());
        }
        thread.state.signal = handling.pass.then_some(signal);
        if handling.print {
            let who = match self.process.numbers.issued() {
                1 => "Program".into(),
                _ => format!("Thread {} \"{}\"", thread.number, thread.name()),
            };
            self.notice(format!("{who} received signal {}, {}.", signal.name(), signal.description()));
        }
        Ok(())
    }

    /// A fork that is caught is followed only when the program goes on, by the settings of that time.
    fn judge_fork(&mut self, tid: Pid, task: Task, fork: Fork) -> Result<()> {
        let child = fork.child.as_raw() as u32;
        let caught = if fork.shares_memory { Caught::Vfork { child } } else { Caught::Fork { child } };
        if fork.is_announced || !self.test_catchpoints(task, &caught)? {
            return self.follow_fork(tid, fork);
        }
        self.process.threads.get(tid)?.halt = Some(Halt::Forked(Fork { is_announced: true, ..fork }));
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
            let reasons = self.judge_nan(number, reasons)?;
            if let Some(signal) = signal_for(reasons) {
                self.run.findings.insert(task, Cause::Signal(signal));
                continue;
            }
            let gpu = self.process.gpu()?;
            gpu.wave_mut(number)?.halt = None;
            let pc = gpu.pc(number)?;
            if reasons.contains(StopReasons::WATCHPOINT) {
                let hits = self.test_watchpoints(task, |_| true)?;
                self.record_hits(task, hits);
            }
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
        if self.note_handlers_return(task, pc)? || !self.meet_api_call(task, pc, stepped)? {
            return Ok(());
        }
        let is_stepped = self.run.stepper.as_ref().is_some_and(|stepper| stepper.focus.task == task);
        let owners = self.process.memory.owners(pc);
        let mut hits = Vec::new();
        for &owner in &owners {
            match owner {
                Owner::User(id) => hits.extend(self.test_breakpoint(id, task, pc)?),
                Owner::Loader | Owner::DebugLibrary(_) => self.follow_loading(task, owner)?,
                Owner::LaunchRecord => self.process.record_launch(self.shared, task)?,
                Owner::ApiGoal => self.meet_call_step(task)?,
                Owner::Errand => self.meet_errand(task, pc)?,
                Owner::Escape if is_stepped => self.await_landing(task, pc)?,
                Owner::Landing if is_stepped => self.note_landing()?,
                _ => {}
            }
        }

        if self.record_hits(task, hits) {
            return Ok(());
        }
        if let Some(stepper) = self.run.stepper.as_mut().filter(|_| is_stepped) {
            if stepped || owners.contains(&Owner::Plan) {
                stepper.awaiting = Awaiting::Decision;
            }
        } else if owners.contains(&Owner::Hold)
            || (owners.contains(&Owner::Plan) && task.is_wave() && self.run.waves_run_ahead)
        {
            self.run.scope.hold(task);
        }
        Ok(())
    }
}
