//! A terminal debugger for programs that run on AMD GPUs and their host.
//!
//! The library serves the binary and the fuzzer, and promises nothing to other callers.

mod api_statistics;
mod args;
mod command;
mod counting;
mod dap;
mod demo;
mod doctor;
#[doc(hidden)]
pub mod front_ends;
mod generate;
mod grid;
mod guardian;
mod history;
mod mi;
mod mpi;
mod plain;
mod program_terminal;
mod protocol;
mod registers;
mod report;
mod rocm;
mod shutdown;
mod sim;
mod terminal_modes;
mod text;
mod tui;
mod user_files;

use std::io::{Write, stderr};
use std::process::ExitCode;

use anyhow::Result;
use wavebreak_engine::Config;

use crate::args::{Args, Protocol, Subcommand};
use crate::plain::Report;

#[doc(hidden)]
pub fn main() -> ExitCode {
    run(Args::from_words(std::env::args_os())).unwrap_or_else(|error| {
        let _ = writeln!(stderr(), "wavebreak: {}", text::clean(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

fn run(args: Args) -> Result<ExitCode> {
    if let Some(document) = args.generate {
        return generate::print(document);
    }
    if let Some(architecture) = args.sim.as_ref().filter(|_| !args.mpi.mpi) {
        return sim::rerun(architecture.as_deref());
    }
    match args.subcommand {
        None => debug(args),
        Some(Subcommand::Demo(args)) => demo::run(args),
        Some(Subcommand::Rank(args)) => mpi::run_rank(args),
        Some(Subcommand::Doctor(args)) => doctor::run(args),
        Some(Subcommand::Report(args)) => Ok(report::run(args)),
        Some(Subcommand::Sim(args)) => sim::run(args),
        Some(Subcommand::WithRocm(args)) => rocm::run(args),
    }
}

fn debug(mut args: Args) -> Result<ExitCode> {
    let launcher = args.mpi.launcher(args.sim.as_ref().map(Option::as_deref), args.dbgapi.as_ref())?;
    let config = Config { dbgapi: args.dbgapi };
    let engine = match launcher {
        Some(launcher) => {
            args.startup.program = Some(launcher.program.clone());
            shutdown::start_engine_behind(config, |home| {
                wavebreak_ranks::start(home, launcher, args.mpi.mpi_address)
            })?
        }
        None => shutdown::start_engine(config)?,
    };
    let has_prompt = args.interpreter == Protocol::Console && !args.batch;
    let new_ui = has_prompt.then(|| mi::NewUi::take_from(&mut args.startup)).flatten();
    let status = match args.interpreter {
        _ if let Some(new_ui) = new_ui => mi::run_beside_prompt(engine.clone(), &args.startup, &new_ui),
        Protocol::Dap => dap::run(engine.clone(), &args.startup),
        Protocol::Mi => mi::run(engine.clone(), &args.startup, mi::Version::Four),
        Protocol::Mi2 => mi::run(engine.clone(), &args.startup, mi::Version::Two),
        Protocol::Mi3 => mi::run(engine.clone(), &args.startup, mi::Version::Three),
        _ if args.batch => plain::run_batch(
            engine.clone(),
            &args.startup,
            Report { as_json: args.json, programs_status: args.return_child_result },
        ),
        _ if !args.no_tui && tui::is_possible() => tui::run(engine.clone(), &args.startup),
        _ => plain::run_prompt(engine.clone(), &args.startup),
    };
    shutdown::stand_back_if_ending();
    engine.shut_down();
    status.map(ExitCode::from)
}
