//! Lets a process run in short stretches within one request, and leaves it running or stopped as it was.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use wavebreak_api::{Event, Failure, LaneMask, Motion, Origin, Stop, StopReason, Task};

use crate::debugger::Debugger;
use crate::process::Process;
use crate::run::{Run, Runner};
use crate::shared::Shared;

const GLANCE: Duration = Duration::from_millis(1);

pub struct Sampling<'a> {
    debugger: &'a mut Debugger,
    /// The tasks that there were, if the process was stopped: the front ends' focus is on one of them.
    stopped_tasks: Option<Vec<Task>>,
    stop: Option<Stop>,
}

/// Why the process must not run.
pub fn obstacle(debugger: &Debugger) -> Result<Option<String>> {
    let process = debugger.process.as_ref().ok_or(Failure::NoProcess)?;
    if let Some(run) = &debugger.run {
        ensure!(!run.steps_a_wave(), "A wave is being stepped; stop it with Ctrl-C first.");
        return Ok(None);
    }
    let of_waves = process.gpu.iter().flat_map(|gpu| gpu.waves()).filter_map(|wave| wave.signal());
    let of_threads = process.threads.iter().filter_map(|thread| thread.state.signal);
    let of_threads = of_threads.filter(|&signal| debugger.shared.settings.handling(signal).pass);
    let signal = of_waves.filter(|signal| !signal.is_for_debugger()).chain(of_threads).next();
    Ok(match process.origin {
        Origin::Launched | Origin::Attached => {
            signal.map(|signal| format!("running the program would deliver its {}", signal.name()))
        }
        Origin::Core => Some("a core file cannot run".into()),
    })
}

impl<'a> Sampling<'a> {
    pub fn begin(debugger: &'a mut Debugger) -> Result<Sampling<'a>> {
        let mut stopped_tasks = None;
        if let Ok((process, shared)) = debugger.stopped() {
            let tasks = stopped_tasks.insert(process.tasks());
            let focus =
                process.focus_on(*tasks.first().ok_or(Failure::NoProcess)?, LaneMask::default(), None);
            debugger.run = Some(Run::begin(process, shared, focus, Motion::Continue)?);
        }
        Ok(Sampling { debugger, stopped_tasks, stop: None })
    }

    /// Returns whether the process is still under way.
    pub fn run_for(&mut self, duration: Duration) -> Result<bool> {
        // Resuming a full GPU takes time of its own.
        let mut end = None;
        while self.advance()? {
            self.debugger.shared.check_cancelled()?;
            if *end.get_or_insert(Instant::now() + duration) <= Instant::now() {
                return Ok(true);
            }
            std::thread::sleep(GLANCE);
        }
        Ok(false)
    }

    fn advance(&mut self) -> Result<bool> {
        let Debugger { process: Some(process), run: Some(run), shared, .. } = self.debugger else {
            return Ok(false);
        };
        if self.stop.is_none() {
            self.stop = Runner { process, shared, run }.advance()?;
        }
        Ok(self.stop.is_none() && process.threads.exit.is_none())
    }

    /// Holds everything still, unknown to the run, which resumes it all when it is next advanced.
    pub fn pause(&mut self) -> Result<(&mut Process, &mut Shared)> {
        let (process, shared) =
            (self.debugger.process.as_mut().ok_or(Failure::NoProcess)?, &mut self.debugger.shared);
        process.threads.stop_all()?;
        process.stop_waves(shared)?;
        Ok((process, shared))
    }

    /// Returns whether a `Stopped` or an `Exited` is now due.
    pub fn end(mut self) -> Result<bool> {
        let stopped_tasks = self.stopped_tasks.take();
        let mut outcome = Ok(());
        if stopped_tasks.is_some() && self.stop.is_none() {
            self.debugger.run.iter_mut().for_each(Run::interrupt);
            outcome = self.await_stop();
        }
        let Debugger { process: Some(process), run, shared, family, .. } = self.debugger else {
            return Ok(false);
        };
        let is_as_it_was = |stop: &Stop| {
            stop.reason == StopReason::Interrupted
                && stopped_tasks
                    .as_ref()
                    .is_some_and(|tasks| tasks.iter().all(|&task| process.has_task(task)))
        };
        run.take_if(|_| self.stop.is_some());
        if let Some(stop) = self.stop.as_ref().filter(|stop| is_as_it_was(stop)) {
            shared.emit(Event::Modified { epoch: stop.epoch });
            return Ok(false);
        }
        if stopped_tasks.is_some() {
            shared.emit(Event::Running { process: process.id });
        }
        let is_due = stopped_tasks.is_some() || self.stop.is_some() || process.threads.exit.is_some();
        self.stop.into_iter().for_each(|stop| family.report_later(stop));
        outcome.map(|()| is_due)
    }

    fn await_stop(&mut self) -> Result<()> {
        while self.advance()? {
            std::thread::sleep(GLANCE);
        }
        Ok(())
    }
}
