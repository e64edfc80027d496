//! `wavebreak demo`: builds a small HIP program with a bug, and opens it stopped in its kernel.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow, ensure};
use wavebreak_engine::diagnosis;

use crate::{args, rocm};

const SOURCE: &str = include_str!("smooth.hip");
const SOURCE_NAME: &str = "smooth.hip";
const PROGRAM_NAME: &str = "smooth";
const STOP_MARK: &str = "// You are here.";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The debugger's own options, such as --no-tui, --sim=gfx1100 or -ex COMMAND
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "OPTION")]
    options: Vec<OsString>,
}

/// Becomes the debugger, and so returns only errors.
pub fn run(Args { options }: Args) -> Result<ExitCode> {
    let chosen = args::Args::from_words(["wavebreak".into()].into_iter().chain(options.clone()));
    let names_a_program = chosen.startup.program.is_some() || chosen.subcommand.is_some();
    ensure!(!names_a_program, "demo brings its own program, and takes only options; see wavebreak --help");
    let simulated = match &chosen.sim {
        Some(Some(name)) => name.parse().map_err(|reason: String| anyhow!(reason))?,
        _ => wavebreak_sim::Options::default().architecture,
    };
    rocm::enter()?;

    let mut debugger = Command::new(rocm::own_path()?);
    let mut architectures =
        if chosen.sim.is_some() { BTreeSet::new() } else { diagnosis::debuggable_architectures() };
    if architectures.is_empty() {
        architectures.insert(simulated.to_string());
        debugger.args(chosen.sim.is_none().then_some("--sim"));
    }
    debugger.arg(built_for(&architectures)?);
    debugger.args(["-ex", &format!("tbreak {SOURCE_NAME}:{}", stop_line()), "-ex", "run"]).args(options);
    Err(debugger.exec()).context("cannot start the debugger")
}

fn stop_line() -> usize {
    1 + SOURCE.lines().take_while(|line| !line.contains(STOP_MARK)).count()
}

/// The program is kept for as long as its source, the GPUs and the ROCm stay the same.
fn built_for(architectures: &BTreeSet<String>) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    let rocm = rocm::current().and_then(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
    (SOURCE, architectures, rocm).hash(&mut hasher);
    let directory = cache()?.join(format!("demo/{:08x}", hasher.finish() as u32));

    let program = directory.join(PROGRAM_NAME);
    let _lock = lock(&directory).with_context(|| {
        format!("cannot write in {}; set XDG_CACHE_HOME to another directory", directory.display())
    })?;
    if !program.exists() {
        compile(&directory, architectures)?;
    }
    Ok(program)
}

fn cache() -> Result<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    Ok(cache
        .context("there is no home directory to build the demo in; set XDG_CACHE_HOME")?
        .join("wavebreak"))
}

fn lock(directory: &Path) -> std::io::Result<File> {
    fs::create_dir_all(directory)?;
    let file = File::create(directory.join("lock"))?;
    file.lock()?;
    Ok(file)
}

/// The program appears by a rename, so an interrupted build leaves none.
fn compile(directory: &Path, architectures: &BTreeSet<String>) -> Result<()> {
    let source = directory.join(SOURCE_NAME);
    fs::write(&source, SOURCE).with_context(|| format!("cannot write {}", source.display()))?;
    let targets: Vec<_> = architectures.iter().map(|name| format!("--offload-arch={name}")).collect();
    eprintln!("Building the demo: hipcc -g -O0 {} {}", targets.join(" "), source.display());

    let mut hipcc = Command::new("hipcc");
    hipcc.args(["-g", "-O0", SOURCE_NAME, "-o", "partial"]).args(targets).current_dir(directory);
    ensure!(hipcc.status().context("cannot start hipcc")?.success(), "hipcc could not build the demo");
    Ok(fs::rename(directory.join("partial"), directory.join(PROGRAM_NAME))?)
}
