//! The beginning and the end of a session.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use wavebreak_api::request::{Detach, Kill};
use wavebreak_api::{Origin, StopReason};

use super::adapter::{Adapter, Answer, Errand};
use super::breakpoints::EVENT_FILTERS;
use super::client::Client;
use super::running;
use crate::command::Interpreter;

const CAPABILITIES: &[&str] = &[
    "supportTerminateDebuggee",
    "supportsCancelRequest",
    "supportsCompletionsRequest",
    "supportsConditionalBreakpoints",
    "supportsConfigurationDoneRequest",
    "supportsDataBreakpoints",
    "supportsDelayedStackTraceLoading",
    "supportsDisassembleRequest",
    "supportsEvaluateForHovers",
    "supportsExceptionInfoRequest",
    "supportsFunctionBreakpoints",
    "supportsHitConditionalBreakpoints",
    "supportsInstructionBreakpoints",
    "supportsLogPoints",
    "supportsModulesRequest",
    "supportsReadMemoryRequest",
    "supportsSetExpression",
    "supportsSetVariable",
    "supportsSteppingGranularity",
    "supportsTerminateRequest",
    "supportsValueFormattingOptions",
    "supportsWriteMemoryRequest",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Created,
    Initialized,
    /// The program has been opened, and the editor sets its breakpoints.
    Configuring(Start),
    Debugging,
}

/// What happens once the editor is ready.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Run,
    Stop,
}

impl Stage {
    /// Fails for a request that is out of order.
    pub fn admit(self, command: &str) -> Result<()> {
        match (command, self) {
            ("disconnect" | "cancel", _)
            | ("initialize", Stage::Created)
            | ("launch" | "attach" | "terminate" | "threads", Stage::Initialized)
            | ("configurationDone", Stage::Configuring(_)) => Ok(()),
            (_, Stage::Created) => bail!("\"initialize\" must come before \"{command}\"."),
            ("initialize", _) => bail!("The session has been initialized already."),
            (_, Stage::Initialized) => bail!("\"launch\" or \"attach\" must come before \"{command}\"."),
            ("launch" | "attach", _) => bail!("A program is being debugged already; start another session."),
            ("configurationDone", _) => bail!("The configuration is done already."),
            ("continue" | "next" | "stepIn" | "stepOut" | "pause", Stage::Configuring(_)) => {
                bail!("\"configurationDone\" must come before \"{command}\".")
            }
            _ => Ok(()),
        }
    }
}

pub fn initialize(adapter: &mut Adapter, arguments: &Json) -> Result<Json> {
    let client = Client::deserialize(arguments).context("The request's arguments are wrong")?;
    if client.supports_progress_reporting {
        adapter.cancellation.report_engine_progress(adapter.writer.clone())?;
    }
    (adapter.client, adapter.stage) = (client, Stage::Initialized);
    adapter.client.introduction = arguments.clone();

    let mut capabilities: Json = CAPABILITIES.iter().map(|&name| (name, true)).collect();
    let filters = EVENT_FILTERS.iter().map(|(filter, label, _)| json!({ "filter": filter, "label": label }));
    capabilities["exceptionBreakpointFilters"] = filters.collect();
    Ok(capabilities)
}

/// The settings that `launch` and `attach` share.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opening {
    program: Option<PathBuf>,
    sim: Option<Simulation>,
    stop_on_entry: Option<bool>,
    /// Run once the program has been opened.
    commands: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "\"sim\" must be true, false or the name of an architecture")]
enum Simulation {
    Wanted(bool),
    Of(String),
}

impl Opening {
    /// `open` has its turn between the loading of the program and the commands.
    fn answer(self, open: impl FnOnce(&mut Interpreter) -> Result<()> + Send + 'static) -> Answer {
        match self.sim {
            _ if env::var_os(wavebreak_sim::LABEL_VARIABLE).is_some() => {}
            Some(Simulation::Wanted(true)) => return Answer::Simulated(None),
            Some(Simulation::Of(architecture)) => return Answer::Simulated(Some(architecture)),
            Some(Simulation::Wanted(false)) | None => {}
        }
        let start = if self.stop_on_entry == Some(true) { Start::Stop } else { Start::Run };
        let work = move |interpreter: &mut Interpreter| {
            self.program.map_or(Ok(()), |program| interpreter.load_program(&program))?;
            open(interpreter)?;
            interpreter.run_untyped(&self.commands.unwrap_or_default().join("\n"))
        };
        Answer::Later(Errand::Open(start), Box::new(work))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    #[serde(flatten)]
    opening: Opening,
    args: Option<Arguments>,
    cwd: Option<PathBuf>,
    /// `null` unsets.
    env: Option<BTreeMap<String, Option<String>>>,
    tty: Option<PathBuf>,
    no_debug: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "\"args\" must be a list of strings, or one string for a shell to read")]
enum Arguments {
    Words(Vec<String>),
    ForShell(String),
}

pub fn launch(adapter: &mut Adapter, request: Launch) -> Result<Answer> {
    let Launch { opening, args, cwd, env, tty, no_debug } = request;
    adapter.only_runs = no_debug == Some(true);
    let is_on_command_line = adapter.startup.as_ref().is_some_and(|startup| startup.program.is_some());
    let has_one = is_on_command_line || adapter.session.selection.get().program.is_some();
    ensure!(opening.program.is_some() || has_one, "The configuration needs a \"program\".");
    if let Some(directory) = cwd.as_ref().filter(|directory| !directory.is_dir()) {
        bail!("The \"cwd\" {} is not a directory.", directory.display());
    }
    Ok(opening.answer(move |interpreter| {
        let spec = interpreter.launch_spec();
        match args {
            Some(Arguments::Words(words)) => spec.arguments = shell_words::join(words),
            Some(Arguments::ForShell(line)) => spec.arguments = line,
            None => {}
        }
        spec.environment.extend(env.unwrap_or_default());
        (spec.directory, spec.terminal) = (cwd.or(spec.directory.take()), tty.or(spec.terminal.take()));
        Ok(())
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attach {
    #[serde(flatten)]
    opening: Opening,
    /// VS Code's process picker gives a string.
    #[serde(alias = "processId")]
    pid: Option<Json>,
    core_file: Option<CoreFiles>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "\"coreFile\" must be a path, or a list of the host's and the GPU's")]
enum CoreFiles {
    One(String),
    Several(Vec<String>),
}

pub fn attach(adapter: &mut Adapter, Attach { mut opening, pid, core_file }: Attach) -> Result<Answer> {
    adapter.only_runs = false;
    let command = match (pid, core_file) {
        (Some(pid), None) => {
            let number = pid.as_u64().or_else(|| pid.as_str()?.parse().ok());
            format!("attach {}", number.with_context(|| format!("The \"pid\" {pid} is not a number."))?)
        }
        (None, Some(files)) => {
            opening.stop_on_entry = Some(true);
            let files = match files {
                CoreFiles::One(file) => vec![file],
                CoreFiles::Several(files) => files,
            };
            format!("core-file {}", shell_words::join(files))
        }
        _ => bail!("The configuration needs either a \"pid\" or a \"coreFile\"."),
    };
    Ok(opening.answer(move |interpreter| interpreter.run_untyped(&command)))
}

pub fn start(adapter: &mut Adapter) -> Result<Answer> {
    let stops = std::mem::replace(&mut adapter.stage, Stage::Debugging) == Stage::Configuring(Start::Stop);
    let command = match (adapter.session.selection.get().stop, stops) {
        _ if adapter.only_runs => return Ok(run_undisturbed(adapter)),
        (Some(stop), true) => {
            let body = adapter.describe_stop(&stop);
            adapter.afterwards.push(("stopped", body));
            return Ok(().into());
        }
        (Some(_), false) => return running::resume(adapter),
        (None, true) => "start",
        (None, false) => "run",
    };
    Ok(Answer::Later(Errand::Move, Box::new(move |interpreter| interpreter.run_untyped(command))))
}

/// The program gets its signals as it would with no debugger. The console still explains a fault.
fn run_undisturbed(adapter: &Adapter) -> Answer {
    let selection = adapter.session.selection.clone();
    let work = move |interpreter: &mut Interpreter| {
        interpreter.run_untyped("run")?;
        while let Some(StopReason::Signal(signal)) = selection.get().stop.map(|stop| stop.reason.clone()) {
            interpreter.run_untyped(&format!("signal {}", signal.name()))?;
        }
        Ok(())
    };
    Answer::Later(Errand::Move, Box::new(work))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disconnect {
    terminate_debuggee: Option<bool>,
}

/// Unless the editor says otherwise, a program that was launched ends, and one that was attached to runs on.
pub fn disconnect(adapter: &mut Adapter, Disconnect { terminate_debuggee }: Disconnect) -> Result<()> {
    adapter.exit_status = Some(0);
    let was_launched = adapter.session.selection.get().origin == Origin::Launched;
    part_from_program(adapter, terminate_debuggee.unwrap_or(was_launched))
}

pub fn terminate(adapter: &mut Adapter) -> Result<()> {
    part_from_program(adapter, true)
}

fn part_from_program(adapter: &mut Adapter, ends_it: bool) -> Result<()> {
    // The editor need not hear of the stop that this takes.
    adapter.stage = Stage::Configuring(Start::Stop);
    adapter.session.interrupt_and_wait();
    adapter.report_consequences();
    adapter.stage = Stage::Debugging;
    let selected = adapter.session.selection.get();
    match selected.process {
        Some((process, _)) if ends_it && selected.origin != Origin::Core => {
            adapter.session.engine.call(Kill { process })?
        }
        Some((process, _)) => adapter.session.engine.call(Detach { process })?,
        None => adapter.afterwards.push(("terminated", json!({}))),
    }
    adapter.report_consequences();
    Ok(())
}
