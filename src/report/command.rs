//! Runs a command as a shell would, and watches it until there is something to report.
//!
//! After the report the job is let go, so that it dies as it would have, with its core files.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use nix::libc;
use nix::sys::signal::Signal::{
    SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
};
use nix::sys::signal::{self, SigSet, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{AccessFlags, Pid, access};
use wavebreak_api::request::{Interrupt, Launch, ListProcesses, LoadProgram, Resume};
use wavebreak_api::{
    Event, Exit, Handling, KernelBuilds, LaunchSpec, Motion, ProcessId, Signal, Stop, StopReason,
};
use wavebreak_engine::{Engine, ProcStatus};

use super::findings::{Occasion, Report};
use super::{Args, change_settings, complain, relatives};
use crate::{guardian, shutdown};

const PASSED_ON: [signal::Signal; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
/// Between SIGTERM and SIGKILL, for a job that has timed out.
const GRACE: Duration = Duration::from_secs(10);
const GLANCE: Duration = Duration::from_millis(20);
/// Some language runtimes fault all the time, on purpose.
const MOST_HANDLED_FAULTS: usize = 4;
/// As a shell has them.
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub fn run(args: &Args) -> Result<ExitCode> {
    let refuse = |error, status| {
        complain(&error);
        Ok(ExitCode::from(status))
    };
    let Some(path) = find(&args.command[0]) else {
        return refuse(anyhow!("{}: command not found", args.command[0].display()), NOT_FOUND);
    };
    let passed_on = SigSet::from_iter(PASSED_ON);
    passed_on.thread_block()?;
    let engine = Engine::start(args.config())?;
    shutdown::guard_against_panics(&engine);
    shutdown::expect_release();
    let mut watch = match Watch::begin(&engine, args, path) {
        Ok(watch) => watch,
        Err(error) => return refuse(error, CANNOT_RUN),
    };
    let (first, signals) = (watch.first, SignalFd::with_flags(&passed_on, SfdFlags::SFD_CLOEXEC)?);
    thread::Builder::new().name("signals".into()).spawn(move || pass_signals(&signals, first))?;

    // Whatever goes wrong for us, the job runs on and its result is the result.
    watch.until_report().unwrap_or_else(|error| complain(&error));
    match watch.conclude()? {
        Exit::Code(code) => Ok(ExitCode::from(code as u8)),
        Exit::Signal(signal) => guardian::die_of(signal.0),
        Exit::Killed | Exit::Detached => guardian::die_of(libc::SIGKILL),
    }
}

struct Watch<'a> {
    engine: &'a Engine,
    args: &'a Args,
    events: Receiver<Event>,
    id: ProcessId,
    /// The command itself, whose result is ours.
    first: Pid,
    exit: Option<Exit>,
    deadline: Option<Instant>,
    warnings: Vec<Event>,
    /// With when the job was stopped for it, and how long it was let run since.
    report: Option<(Report, Instant, Duration)>,
    /// On a fault that the job had a handler for. It counts only if the job then fails.
    provisional: Option<Report>,
    handled_faults: usize,
}

impl<'a> Watch<'a> {
    fn begin(engine: &'a Engine, args: &'a Args, path: PathBuf) -> Result<Watch<'a>> {
        change_settings(engine, |settings| {
            (settings.follow_children, settings.kernel_builds) = (true, KernelBuilds::Untouched);
            settings.signals.insert(Signal(libc::SIGTRAP), Handling { stop: true, print: true, pass: true });
        })?;
        engine.call(LoadProgram { path })?;
        let events = engine.subscribe();
        let id = engine
            .call(Launch { spec: LaunchSpec { job: Some(args.command.clone()), ..Default::default() } })?;
        let mut warnings = Vec::new();
        let first = events.try_iter().find_map(|event| match event {
            Event::Started { pid, .. } => Some(Pid::from_raw(pid as i32)),
            other => {
                warnings.extend(matches!(other, Event::Warning(_)).then_some(other));
                None
            }
        });
        let (first, deadline) =
            (first.context("the command did not start")?, args.timeout.map(|it| Instant::now() + it));
        Ok(Watch {
            engine,
            args,
            events,
            id,
            first,
            exit: None,
            deadline,
            warnings,
            report: None,
            provisional: None,
            handled_faults: 0,
        })
    }

    /// Returns when there is a report, or the command has ended.
    fn until_report(&mut self) -> Result<()> {
        let mut interrupted_at = None;
        while self.exit.is_none() && self.report.is_none() {
            let patience = self.deadline.filter(|_| interrupted_at.is_none());
            let patience =
                patience.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
            // A busy job has an event ready at every moment.
            let event = if patience.is_zero() {
                Err(RecvTimeoutError::Timeout)
            } else {
                self.events.recv_timeout(patience)
            };
            match event {
                Ok(Event::Stopped(stop)) => self.look_into(&stop, interrupted_at.take())?,
                Ok(event) => self.note(event),
                Err(RecvTimeoutError::Timeout) => {
                    interrupted_at = Some(Instant::now());
                    self.engine.call(Interrupt {})?;
                }
                Err(RecvTimeoutError::Disconnected) => {
                    bail!("the debugger has failed; the job runs on unwatched")
                }
            }
        }
        Ok(())
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Exited { process, exit, .. } | Event::ProcessEnded { process, exit, .. }
                if process == self.id && exit != Exit::Detached =>
            {
                self.exit = Some(exit);
            }
            Event::Warning(_) if !self.warnings.contains(&event) => self.warnings.push(event),
            _ => {}
        }
    }

    fn look_into(&mut self, stop: &Stop, interrupted_at: Option<Instant>) -> Result<()> {
        let since = interrupted_at.unwrap_or_else(Instant::now);
        match (Report::of_fault(stop), self.args.timeout.filter(|_| interrupted_at.is_some())) {
            (Some(report), _) if self.is_handled(stop)? => self.note_handled_fault(report, stop, since)?,
            (Some(mut report), _) => {
                report.examine_fault(self.engine, stop)?;
                self.report = Some((report, since, Duration::ZERO));
            }
            (None, Some(time)) => {
                let mut report = Report::new(Occasion::Timeout { seconds: time.as_secs_f64() });
                let ran = report.examine_progress(self.engine, stop, None)?;
                self.report = Some((report, since, ran));
            }
            (None, None) => self.resume(stop)?,
        }
        Ok(())
    }

    fn note_handled_fault(&mut self, mut report: Report, stop: &Stop, since: Instant) -> Result<()> {
        self.handled_faults += 1;
        self.provisional = None;
        if self.handled_faults <= MOST_HANDLED_FAULTS {
            report.examine_fault(self.engine, stop)?;
            report.count_pause(since.elapsed(), Duration::ZERO);
            report.note(Event::Notice("The job had a handler for this signal, and failed later.".into()));
            self.provisional = Some(report);
        }
        self.resume(stop)
    }

    fn is_handled(&self, stop: &Stop) -> Result<bool> {
        let (StopReason::Signal(signal), false) = (&stop.reason, stop.focus.task.is_wave()) else {
            return Ok(false);
        };
        let process = self.engine.call(ListProcesses {})?.into_iter().find(|it| it.id == stop.focus.process);
        Ok(process
            .is_some_and(|process| ProcStatus::of(Pid::from_raw(process.pid as i32)).has_handler(*signal)))
    }

    fn resume(&self, stop: &Stop) -> Result<()> {
        Ok(self.engine.call(Resume { focus: stop.focus, motion: Motion::Continue })?)
    }

    /// Lets the job go, writes what there is to write, and waits for the command's end.
    fn conclude(mut self) -> Result<Exit> {
        shutdown::stand_back_if_ending();
        self.engine.shut_down();
        while let Ok(event) = self.events.try_recv() {
            self.note(event);
        }
        if let Some((mut report, since, ran)) = self.report.take() {
            report.count_pause(since.elapsed(), ran);
            self.provisional = None;
            self.write(report);
        }
        let exit = match self.exit {
            Some(exit) => exit,
            None => await_end(self.first, self.deadline.filter(|_| !self.args.keep_running))?,
        };
        if let Some(report) = self.provisional.take().filter(|_| exit != Exit::Code(0)) {
            self.write(report);
        }
        Ok(exit)
    }

    fn write(&mut self, mut report: Report) {
        self.warnings.drain(..).for_each(|warning| report.note(warning));
        self.args.write(&report).unwrap_or_else(|error| complain(&error));
    }
}

/// At the deadline, asks the command and all that it has started to end, and a while later makes them.
fn await_end(first: Pid, deadline: Option<Instant>) -> Result<Exit> {
    // These fail only for a process that has ended.
    let send = |family: &[Pid], signal| {
        for &pid in family {
            let _ = kill(pid, signal);
        }
    };
    if deadline.is_some_and(|deadline| outlasts(&[first], deadline)) {
        let family = relatives::family_of(first);
        send(&family, SIGTERM);
        send(&family, SIGCONT);
        if outlasts(&family, Instant::now() + GRACE) {
            family
                .iter()
                .filter(|&&pid| relatives::is_alive(pid))
                .for_each(|&pid| send(&relatives::family_of(pid), SIGKILL));
        }
    }
    guardian::await_child(first).context("cannot learn how the command ended")
}

fn outlasts(processes: &[Pid], deadline: Instant) -> bool {
    while processes.iter().any(|&pid| relatives::is_alive(pid)) {
        if Instant::now() >= deadline {
            return true;
        }
        thread::sleep(GLANCE);
    }
    false
}

fn pass_signals(signals: &SignalFd, command: Pid) {
    while let Ok(Some(received)) = signals.read_signal() {
        if guardian::was_ours_alone(&received, command)
            && let Ok(signal) = signal::Signal::try_from(received.ssi_signo as i32)
        {
            // It may have ended.
            let _ = kill(command, signal);
        }
    }
}

/// As a shell finds it, which unlike gdb does not look here first.
fn find(name: &OsStr) -> Option<PathBuf> {
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(name.into()).filter(|path: &PathBuf| path.exists());
    }
    let can_run = |path: &Path| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    let search = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&search).map(|directory| directory.join(name)).find(|path| can_run(path))
}
