//! Runs commands, this one included, through `amd/with-rocm`. The binary carries that script, so
//! that it works far from the checkout.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};

const SCRIPT: &str = include_str!("../amd/with-rocm");
const ONLY_HIP: &str = "--hip";

#[derive(Debug, clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// The command and its arguments. Before it, --hip fetches only HIP and OpenCL; in its place, --versions
    /// prints which ROCm is used, and --ready succeeds if nothing has to be fetched
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

/// Returns only if the script cannot be started.
pub fn run(args: Args) -> Result<ExitCode> {
    Err(script().args(args.command).exec()).context("cannot start bash, which sets ROCm up")
}

/// Where the ROCm lies that this process was started in, if the script started it.
pub fn current() -> Option<PathBuf> {
    env::var_os("WAVEBREAK_ROCM_TREE").map(PathBuf::from)
}

/// Starts this process again where ROCm is found, downloading no more than HIP needs. It returns at
/// once if that has already happened. Call it before starting any thread.
pub fn enter() -> Result<()> {
    if current().is_some() {
        return Ok(());
    }
    let command = [ONLY_HIP.into(), own_path()?.into()].into_iter().chain(env::args_os().skip(1)).collect();
    run(Args { command }).map(drop)
}

/// As [`enter`], but it downloads nothing: the program may have been built against its own ROCm.
pub fn enter_if_ready() -> Result<()> {
    let is_ready = || {
        script()
            .args([ONLY_HIP, "--ready"])
            .stderr(Stdio::null())
            .status()
            .is_ok_and(|status| status.success())
    };
    if current().is_none() && is_ready() { enter() } else { Ok(()) }
}

pub fn own_path() -> Result<PathBuf> {
    env::current_exe().context("cannot find wavebreak's own file")
}

fn script() -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", SCRIPT, "with-rocm"]);
    command
}
