//! `wavebreak sim` and `--sim`: run a command, or this debugger, on a simulated GPU.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use wavebreak_sim::{Architecture, Options};

use crate::rocm;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// gfx90a (MI200), gfx942 (MI300) or gfx1100 (Radeon RX 7900)
    #[arg(long, default_value_t = Options::default().architecture)]
    arch: Architecture,

    /// How many GPUs there are, up to 8
    #[arg(long, value_name = "N", default_value_t = Options::default().gpus)]
    gpus: u32,

    /// Compute units in each GPU, up to 320; each holds 32 waves
    #[arg(long, value_name = "N", default_value_t = Options::default().compute_units)]
    cus: u32,

    /// Be as awkward as hardware: late faults, late wake-ups, shuffled waves, no coordinates after an attach
    #[arg(long)]
    unkind: bool,

    /// Run waves in an order drawn from this number
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Call it before starting any thread.
pub fn run(args: Args) -> Result<ExitCode> {
    let Args { arch: architecture, gpus, cus: compute_units, unkind, seed, command } = args;
    rocm::enter_if_ready()?;
    wavebreak_sim::run(Options { architecture, gpus, compute_units, unkind, seed }, &command)
}

/// Starts this process again on a simulated GPU, without its `--sim`. Call it before starting any thread.
pub fn rerun(architecture: Option<&str>) -> Result<ExitCode> {
    let mut options = Options::default();
    if let Some(name) = architecture {
        options.architecture = name.parse().map_err(|reason: String| anyhow!(reason))?;
    }
    rocm::enter_if_ready()?;
    let mut command: Vec<OsString> =
        [rocm::own_path()?.into()].into_iter().chain(env::args_os().skip(1)).collect();
    if let Some(flag) = command.iter().position(is_sim_flag) {
        command.remove(flag);
    }
    wavebreak_sim::run(options, &command)
}

pub fn is_sim_flag(word: &OsString) -> bool {
    matches!(word.to_str().and_then(|word| word.split('=').next()), Some("--sim" | "-sim"))
}
