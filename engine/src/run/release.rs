//! Resumes everything that is stopped and may run.

use anyhow::Result;
use nix::unistd::Pid;
use wavebreak_api::Task;
use wavebreak_dbgapi::ResumeMode;

use super::Runner;
use super::in_place::Waiting;
use super::stepper::Awaiting;
use crate::host::ptrace::{Pace, keep_suspended};
use crate::host::thread::Thread;

impl Runner<'_> {
    /// Returns whether something halted on the way, and has to be judged first.
    pub(super) fn release(&mut self) -> Result<bool> {
        if self.release_threads()? {
            return Ok(true);
        }
        let stepped = self.single_stepped_task();
        let Some(gpu) = &mut self.process.gpu else { return Ok(false) };
        if self.run.scope.waves.admits_newcomers() {
            gpu.allow_new_waves()?;
        }
        let ready = gpu.waves().filter(|wave| !wave.is_running() && wave.halt.is_none());
        let ready: Vec<Task> =
            ready.map(|wave| Task::Wave(wave.number)).filter(|&task| self.run.scope.includes(task)).collect();
        let mut waiting = Waiting::new();
        for &task in &ready {
            let mode = if Some(task) == stepped { ResumeMode::SingleStep } else { ResumeMode::Normal };
            let may_displace = !self.shared.settings.step_in_place;
            if may_displace && mode == ResumeMode::Normal {
                gpu.take_detour(task.number(), &self.process.modules)?;
            }
            if let Some(site) = gpu.resume(task.number(), mode, may_displace)? {
                waiting.entry(site).or_default().push((task.number(), mode));
            }
        }
        if !waiting.is_empty() {
            return self.step_in_place(waiting).map(|()| true);
        }
        let has_touched_waves = gpu.is_held();
        gpu.let_go()?;
        gpu.take_stirred();
        if !has_touched_waves {
            return Ok(false);
        }

        // The library carries out some steps by itself, and has their events ready at once.
        self.process.collect_gpu_news(self.shared)?;
        Ok(self.process.gpu()?.take_stirred())
    }

    fn release_threads(&mut self) -> Result<bool> {
        let stepped = self.single_stepped_task();
        let may_run = |thread: &Thread| {
            self.run.scope.includes(Task::Thread(thread.number))
                && (self.run.vforking.is_empty() || self.run.vforking.contains(&thread.tid))
        };
        let at_sites = self
            .process
            .threads
            .iter()
            .filter(|thread| !thread.is_running() && thread.state.seen_at.is_some());
        let mut detours = Vec::new();
        for tid in at_sites.filter(|thread| may_run(thread)).map(|thread| thread.tid).collect::<Vec<Pid>>() {
            if self.process.threads.get(tid).is_ok_and(|thread| stepped != Some(Task::Thread(thread.number)))
            {
                match self.process.detour(tid)? {
                    Some(detour) => detours.push((tid, detour)),
                    None => self.process.pass_site(self.shared, tid)?,
                }
            }
        }
        let threads = &mut self.process.threads;
        if threads
            .iter()
            .any(|thread| thread.halt.is_some() && self.run.scope.includes(Task::Thread(thread.number)))
        {
            return Ok(true);
        }
        for (tid, detour) in detours {
            threads.get(tid).map_or(Ok(()), |thread| thread.take_detour(detour))?;
        }
        let usual_pace = threads.usual_pace;
        for thread in threads.iter_mut().filter(|thread| !thread.is_running() && may_run(thread)) {
            // A launcher or a scheduler that suspends a worker means it.
            if self.shared.settings.follow_children && stepped.is_none() && keep_suspended(thread.tid) {
                thread.pace = Some(usual_pace);
                continue;
            }
            thread.resume(if stepped == Some(Task::Thread(thread.number)) {
                Pace::SingleStep
            } else {
                usual_pace
            })?;
        }
        self.process.report_thread_changes(self.shared);
        Ok(false)
    }

    fn single_stepped_task(&self) -> Option<Task> {
        let stepper = self.run.stepper.as_ref()?;
        matches!(stepper.awaiting, Awaiting::Step { .. }).then_some(stepper.focus.task)
    }
}
