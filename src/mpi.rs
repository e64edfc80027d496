//! `--mpi`, and `wavebreak rank`, which the launcher starts in the place of each rank.

use std::net::IpAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use wavebreak_engine::{Config, Engine};
use wavebreak_ranks::{Launcher, deputy};

use crate::{rocm, shutdown};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Debug every rank of the MPI job that follows `--`, such as: --mpi -- mpirun -n 8 ./app
    #[arg(long, conflicts_with_all = ["program", "args", "pid", "core"], requires = "launcher")]
    pub mpi: bool,

    /// With --mpi, the one address of this machine that the nodes are to connect to
    #[arg(long, value_name = "ADDRESS", requires = "mpi")]
    pub mpi_address: Option<IpAddr>,

    /// The launcher's command line. If wavebreak mistakes which word is the program, put a % before that
    #[arg(long, hide = true, num_args = 1.., allow_hyphen_values = true, requires = "mpi")]
    launcher: Vec<String>,
}

#[derive(Debug, clap::Args)]
pub struct RankArgs {
    #[arg(long)]
    dbgapi: Option<PathBuf>,

    program: PathBuf,

    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Options {
    /// `None` without `--mpi`. With `--sim`, each rank gets a simulated GPU of its own.
    pub fn launcher(&self, sim: Option<Option<&str>>, dbgapi: Option<&PathBuf>) -> Result<Option<Launcher>> {
        if !self.mpi {
            return Ok(None);
        }
        let own = rocm::own_path()?;
        let own = own.to_str().context("wavebreak's own path is not UTF-8")?;
        let mut words = Vec::new();
        if let Some(architecture) = sim {
            words.extend(
                [own, "sim"].into_iter().chain(architecture.into_iter().flat_map(|name| ["--arch", name])),
            );
        }
        words.extend([own, "rank"]);
        words.extend(dbgapi.and_then(|path| path.to_str()).into_iter().flat_map(|path| ["--dbgapi", path]));
        let deputy: Vec<String> = words.into_iter().map(Into::into).collect();
        Launcher::new(&self.launcher, &deputy).map(Some)
    }
}

pub fn run_rank(args: RankArgs) -> Result<ExitCode> {
    let engine = Engine::start(Config { dbgapi: args.dbgapi })?;
    shutdown::guard(&engine)?;
    let exit = deputy::serve(&engine, args.program, &args.arguments);
    engine.shut_down();
    Ok(exit?.shell_status().into())
}
