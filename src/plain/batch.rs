//! Batch mode: run the start-up commands and leave.

use std::fs::File;
use std::io::{self, stderr, stdout};
use std::os::fd::AsFd;
use std::process::{Command, Output};

use anyhow::Result;
use wavebreak_api::Exit;
use wavebreak_engine::Engine;

use super::streams;
use crate::command::{Console, Interpreter, Outcome, Selection, Startup};
use crate::text::Text;

#[derive(Clone, Copy)]
pub struct Report {
    pub as_json: bool,
    /// Our exit status is the program's, and a failure if it has not ended.
    pub programs_status: bool,
}

/// Returns the exit status.
pub fn run(engine: Engine, startup: &Startup, report: Report) -> Result<u8> {
    let selection = Selection::default();
    let mut interpreter = Interpreter::new(engine, selection.clone(), Box::new(Unattended(report)));
    interpreter.interrupter().heed_sigint()?;
    if report.as_json {
        interpreter.report_as_json(streams::Results(reserve_standard_output()?));
    }
    let status = match interpreter.start(startup) {
        Outcome::Quit(status) => status,
        _ if report.programs_status => selection.get().exit.map_or(u8::MAX, Exit::shell_status),
        Outcome::Done => 0,
        Outcome::Failed => 1,
    };
    let Some(reason) = streams::loss() else { return Ok(status) };
    streams::write(stderr(), format!("wavebreak: some of the output is lost: {reason}\n").as_bytes());
    Ok(status.max(1))
}

/// Takes standard output for ourselves. What the program or a library prints goes to standard error.
fn reserve_standard_output() -> Result<File> {
    let reserved = stdout().as_fd().try_clone_to_owned()?;
    nix::unistd::dup2_stdout(stderr())?;
    Ok(reserved.into())
}

struct Unattended(Report);

impl Console for Unattended {
    fn print(&mut self, text: &Text) {
        streams::print(text, Text::to_string);
    }

    fn confirm(&mut self, _question: &str) -> Option<bool> {
        None
    }

    fn read_line(&mut self, _prompt: &str) -> Option<String> {
        None
    }

    fn run_shell(&mut self, command: &mut Command) -> io::Result<Output> {
        if self.0.as_json { command.output() } else { streams::run_sharing(command) }
    }
}
