//! Debugs a small process of our own that starts ROCm's runtime.
//!
//! Only a trial shows for certain that tracing is allowed, and that the debug library accepts this runtime.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::{Signal, raise};
use wavebreak_api::request::{Launch, ListAgents, ListModules, LoadProgram};
use wavebreak_api::{Check, Event, Exit, Finding, LaunchSpec, Severity, StopReason};
use wavebreak_engine::diagnosis::{self, RUNTIME_FILE};
use wavebreak_engine::{Config, Engine};

use crate::rocm;

/// The patient's exit codes. When the runtime has started, it stops with a signal instead.
const NO_RUNTIME: u8 = 3;
const RUNTIME_FAILED: u8 = 4;
const STARTED: Signal = Signal::SIGUSR1;
/// A runtime takes a second or two for each GPU.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn be_patient(runtime: &Path) -> Result<ExitCode> {
    Ok(match diagnosis::start_runtime(runtime) {
        None => NO_RUNTIME.into(),
        Some(0) => raise(STARTED).map(|()| ExitCode::SUCCESS)?,
        Some(_) => RUNTIME_FAILED.into(),
    })
}

/// `library_path` is where the program would find its runtime.
pub fn add_findings(
    machine: &mut Vec<Finding>,
    dbgapi: Option<PathBuf>,
    library_path: &[String],
) -> Result<()> {
    let can_use_gpus =
        machine.iter().all(|it| it.severity != Severity::Blocker || !it.check.concerns_only_gpus());
    let engine = Engine::start(Config { dbgapi })?;
    let (events, runtime) = (engine.subscribe(), can_use_gpus.then(|| runtime_file(library_path)));
    engine.call(LoadProgram { path: rocm::own_path()? })?;
    match engine.call(Launch { spec: patient(runtime.as_deref().unwrap_or(Path::new("/"))) }) {
        Ok(_) => {
            let after_library = machine.iter().position(|it| it.check == Check::Gpu).unwrap_or(machine.len());
            machine.splice(
                after_library..after_library,
                runtime.map(|file| of_runtime(&engine, &events, &file)),
            );
        }
        Err(failure) => {
            let line = failure.to_string();
            let (cause, fix) =
                line.trim_end_matches('.').split_once("; ").unwrap_or((&line, "see `sudo dmesg`"));
            let refusal = Check::Ptrace.blocker(cause.trim_start_matches("Cannot trace a program: "), fix);
            machine.iter_mut().filter(|it| it.check == Check::Ptrace).for_each(|it| *it = refusal.clone());
        }
    }
    engine.shut_down();
    Ok(())
}

fn patient(runtime: &Path) -> LaunchSpec {
    let words = shell_words::join(["doctor", "--be-patient", &runtime.to_string_lossy()]);
    LaunchSpec { arguments: format!("{words} >/dev/null 2>&1"), ..LaunchSpec::default() }
}

/// A directory that depends on the working directory is passed over.
fn runtime_file(library_path: &[String]) -> PathBuf {
    let chosen = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let installed = std::env::var_os("ROCM_PATH").map_or("/opt/rocm".into(), PathBuf::from);
    let installed = Some(installed.join("lib"));
    let directories =
        std::env::split_paths(&chosen).chain(library_path.iter().map(PathBuf::from)).chain(installed);
    let mut files = directories.filter(|directory| directory.is_absolute()).map(|it| it.join(RUNTIME_FILE));
    files.find(|file| file.exists()).unwrap_or_else(|| RUNTIME_FILE.into())
}

fn of_runtime(engine: &Engine, events: &Receiver<Event>, file: &Path) -> Finding {
    const SEE_ROCMINFO: &str = "run `rocminfo`, which meets the same and says more";
    let (name, mut complaints) = (file.display(), Vec::new());
    loop {
        match events.recv_timeout(PATIENCE) {
            Ok(Event::Warning(complaint)) => complaints.push(complaint),
            Ok(Event::Stopped(stop)) if matches!(stop.reason, StopReason::Signal(it) if it.name() == STARTED.as_str()) =>
            {
                return of_started_runtime(engine, &complaints);
            }
            Ok(Event::Exited { exit: Exit::Code(code), .. }) if code == i32::from(NO_RUNTIME) => {
                let fix = "set ROCM_PATH to your ROCm, or run under `wavebreak with-rocm`";
                return Check::Runtime.blocker(format!("ROCm's runtime, {name}, cannot be loaded"), fix);
            }
            Ok(Event::Stopped(_) | Event::Exited { .. }) | Err(_) => {
                return Check::Runtime
                    .blocker(format!("{name} does not start under a debugger"), SEE_ROCMINFO);
            }
            Ok(_) => {}
        }
    }
}

fn of_started_runtime(engine: &Engine, complaints: &[String]) -> Finding {
    let modules = engine.call(ListModules {}).unwrap_or_default();
    let path = modules.iter().map(|module| Path::new(&module.name)).find(|path| path.ends_with(RUNTIME_FILE));
    let path = path.and_then(|path| path.canonicalize().ok()).unwrap_or_else(|| RUNTIME_FILE.into());
    let sees_gpus = engine.call(ListAgents {}).is_ok_and(|agents| agents.iter().any(|agent| agent.supported));
    if sees_gpus && !complaints.iter().any(|line| line.starts_with("No GPU debugging")) {
        return Check::Runtime.ok(format!("the debug library works with {}", path.display()));
    }
    let own_words = complaints.iter().find_map(|line| line.strip_prefix("amd-dbgapi: "));
    let text = format!("the debug library does not work with {}", path.display());
    let beside = path.with_file_name("librocm-dbgapi.so.0");
    let fix = match beside.exists() {
        true => format!("use the one that came with it: `--dbgapi {}`", beside.display()),
        false => "install the package rocm-dbgapi of the same ROCm release".to_owned(),
    };
    Check::Runtime.blocker(text + &own_words.map(|words| format!(" ({words})")).unwrap_or_default(), fix)
}
