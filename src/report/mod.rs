//! `wavebreak report`: says why a batch job has faulted or hangs, with nobody at a prompt.

mod command;
mod findings;
mod relatives;
mod text;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use wavebreak_api::request::{Attach, Detach, GetSettings, SetSettings};
use wavebreak_api::{Event, Handling, Settings, Signal};
use wavebreak_engine::{Config, Engine, private_file};

use self::findings::{Occasion, Report};
use crate::shutdown;
use crate::text::{clean, json_line};

/// As with `env` and `timeout`, it tells our own failure from the command's.
const OWN_FAILURE: u8 = 125;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("job").required(true))]
pub struct Args {
    /// Report on a running process at once, and let it run on; may be given several times
    #[arg(short, long, group = "job")]
    pid: Vec<u32>,

    /// Report on the command and end it if it takes this long, such as 90, 45s, 30m or 1.5h
    #[arg(long, value_name = "T", value_parser = parse_duration)]
    timeout: Option<Duration>,

    /// Let the command run on after the timeout's report
    #[arg(long, requires = "timeout")]
    keep_running: bool,

    /// Where to write, in place of standard error, or standard output with -p; %p is the pid, %h the host
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Write JSON, as a FILE that ends in .json also gets
    #[arg(long)]
    json: bool,

    /// Run the command on a simulated GPU
    #[arg(long, value_name = "ARCH", num_args = 0..=1, require_equals = true, conflicts_with = "pid")]
    sim: Option<Option<String>>,

    /// Where AMD's debug library is, in place of the usual search
    #[arg(long, value_name = "PATH")]
    dbgapi: Option<PathBuf>,

    /// The command to run, with all that it starts, and to report on at its first fault
    #[arg(trailing_var_arg = true, group = "job")]
    command: Vec<OsString>,
}

/// Call it before starting any thread.
pub fn run(args: Args) -> ExitCode {
    let run = || {
        if let Some(architecture) = &args.sim {
            return crate::sim::rerun(architecture.as_deref());
        }
        args.check_output()?;
        if args.command.is_empty() { report_on_running(&args) } else { command::run(&args) }
    };
    run().unwrap_or_else(|error| {
        complain(&error);
        ExitCode::from(OWN_FAILURE)
    })
}

/// One process after another, so that each is paused only for its own part.
fn report_on_running(args: &Args) -> Result<ExitCode> {
    let engine = shutdown::start_engine(args.config())?;
    shutdown::end_on_sigint(&engine)?;
    change_settings(&engine, |settings| {
        let unnoticed = Handling { stop: false, print: false, pass: true };
        settings.signals = Signal::all().map(|signal| (signal, unnoticed)).collect();
    })?;
    let (mut report, mut status) = (Report::new(Occasion::Request), ExitCode::SUCCESS);
    for &pid in &args.pid {
        if let Err(error) = examine_running(&engine, pid, args, &mut report) {
            shutdown::stand_back_if_ending();
            complain(&error);
            report.warnings.push(format!("{error:#}"));
            status = ExitCode::from(OWN_FAILURE);
        }
    }
    engine.shut_down();
    if !report.processes.is_empty() {
        args.write(&report)?;
    }
    Ok(status)
}

fn examine_running(engine: &Engine, pid: u32, args: &Args, report: &mut Report) -> Result<()> {
    let events = engine.subscribe();
    let opened = engine.call(Attach { pid })?;
    let since = Instant::now() - opened.paused_for;
    let mut examine = || {
        loop {
            match events.recv()? {
                Event::Stopped(stop) => return report.examine_progress(engine, &stop, args.timeout),
                Event::Exited { .. } => bail!("Process {pid} has just ended."),
                event => report.note(event),
            }
        }
    };
    let examined = examine();
    // This fails only if it has ended meanwhile.
    let _ = engine.call(Detach { process: opened.process });
    report.count_pause(since.elapsed(), examined?);
    Ok(())
}

impl Args {
    fn config(&self) -> Config {
        Config { dbgapi: self.dbgapi.clone() }
    }

    /// Before the job, not hours later; but the file is made only if there is something to report.
    fn check_output(&self) -> Result<()> {
        let Some(path) = &self.output else { return Ok(()) };
        let path = std::path::absolute(path)?;
        let existing = if path.exists() { &path } else { path.parent().unwrap_or(&path) };
        let allowed = match path.is_dir() {
            true => Err(nix::Error::EISDIR),
            false => nix::unistd::access(existing, nix::unistd::AccessFlags::W_OK),
        };
        allowed.or_else(|cause| bail!("cannot write {}: {}", path.display(), cause.desc()))
    }

    fn write(&self, report: &Report) -> Result<()> {
        let is_json =
            self.json || self.output.as_ref().is_some_and(|path| path.extension() == Some("json".as_ref()));
        let contents =
            if is_json { json_line(&serde_json::to_string_pretty(report)?) } else { text::render(report) };
        let Some(pattern) = &self.output else {
            let write = |stream: &mut dyn Write| stream.write_all(contents.as_bytes());
            return Ok(if self.command.is_empty() {
                write(&mut io::stdout())
            } else {
                write(&mut io::stderr())
            }?);
        };
        let pid = report.processes.first().map_or(0, |process| process.pid).to_string();
        let expand = |name: &str| name.replace("%p", &pid).replace("%h", &report.host).into();
        let path: PathBuf = pattern.to_str().map_or_else(|| pattern.clone(), expand);
        private_file::write(&path, &contents).with_context(|| {
            // It may be the only chance to see it.
            let _ = io::stderr().write_all(contents.as_bytes());
            format!("cannot write {}", path.display())
        })
    }
}

fn change_settings(engine: &Engine, change: impl FnOnce(&mut Settings)) -> Result<()> {
    let mut settings = engine.call(GetSettings {})?;
    // A paused job must not wait for a server.
    settings.debug_files.debuginfod = false;
    change(&mut settings);
    Ok(engine.call(SetSettings { settings })?)
}

fn complain(error: &anyhow::Error) {
    let _ = writeln!(io::stderr(), "wavebreak: {}", clean(&format!("{error:#}")));
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    const UNITS: [(&str, f64); 6] =
        [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86400.0), ("", 1.0)];
    const CENTURY: f64 = 100.0 * 365.0 * 86400.0;
    let seconds =
        UNITS.iter().find_map(|(unit, size)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * size));
    let seconds =
        seconds.filter(|seconds| *seconds > 0.0).ok_or("write a time such as 90, 45s, 30m or 1.5h")?;
    Ok(Duration::from_secs_f64(seconds.min(CENTURY)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_timeout_reads_them() {
        let seconds = ["90", "250ms", "1.5h", "2d", "0", "-1", "nan", "soon", ""]
            .map(|text| parse_duration(text).ok().map(|time| time.as_secs_f64()));
        assert_eq!(
            seconds,
            [Some(90.0), Some(0.25), Some(5400.0), Some(172800.0), None, None, None, None, None]
        );
    }
}
