//! `wavebreak demo`: builds one of the small HIP programs that the manual debugs, and opens it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow, ensure};
use wavebreak_engine::diagnosis;

use crate::{args, rocm};

const SMOOTH: Program = Program { name: "smooth", source: include_str!("smooth.hip") };
const BUGS: Program = Program { name: "bugs", source: include_str!("bugs.hip") };
const STOP_MARK: &str = "// You are here.";

#[derive(Debug, clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    disable_help_subcommand = true,
    subcommand_value_name = "BUG"
)]
pub struct Args {
    #[command(subcommand)]
    bug: Option<Bug>,

    #[command(flatten)]
    choices: Choices,
}

#[derive(Debug, clap::Subcommand)]
enum Bug {
    /// Open a program whose kernel reads from a bad address
    Fault(Choices),
    /// Open a program whose kernel never ends
    Hang(Choices),
    /// Open a program whose kernel makes a NaN
    Numbers(Choices),
}

#[derive(Debug, clap::Args)]
struct Choices {
    /// Only print the program's source
    #[arg(long, conflicts_with = "options")]
    source: bool,

    /// The debugger's own options, such as --no-tui, --sim=gfx1100 or -ex COMMAND
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "OPTION")]
    options: Vec<OsString>,
}

struct Program {
    name: &'static str,
    source: &'static str,
}

impl Program {
    fn source_name(&self) -> String {
        format!("{}.hip", self.name)
    }

    /// The commands that run it to its marked line, if it has one.
    fn opening_commands(&self) -> Vec<String> {
        let Some(index) = self.source.lines().position(|line| line.contains(STOP_MARK)) else {
            return vec![];
        };
        vec![format!("tbreak {}:{}", self.source_name(), index + 1), "run".into()]
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (program, argument, choices) = match args.bug {
        None => (SMOOTH, None, args.choices),
        Some(Bug::Fault(choices)) => (BUGS, Some("fault"), choices),
        Some(Bug::Hang(choices)) => (BUGS, Some("hang"), choices),
        Some(Bug::Numbers(choices)) => (BUGS, Some("numbers"), choices),
    };
    if choices.source {
        io::stdout().write_all(program.source.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    debug(&program, argument, choices.options)
}

/// Becomes the debugger, and so returns only errors.
fn debug(program: &Program, argument: Option<&str>, options: Vec<OsString>) -> Result<ExitCode> {
    let chosen = args::Args::from_words(["wavebreak".into()].into_iter().chain(options.clone()));
    let names_a_program = chosen.startup.program.is_some() || chosen.subcommand.is_some();
    ensure!(
        !names_a_program,
        "demo brings its own program, and takes only options; see wavebreak demo --help"
    );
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
    debugger.arg(built_for(program, &architectures)?);
    for command in
        argument.map(|word| format!("set args {word}")).into_iter().chain(program.opening_commands())
    {
        debugger.args(["-ex", &command]);
    }
    debugger.args(options);
    Err(debugger.exec()).context("cannot start the debugger")
}

/// The program is kept for as long as its source, the GPUs and the ROCm stay the same.
fn built_for(program: &Program, architectures: &BTreeSet<String>) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    let rocm = rocm::current().and_then(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
    (program.source, architectures, rocm).hash(&mut hasher);
    let directory = cache()?.join(format!("demo/{:08x}", hasher.finish() as u32));

    let built = directory.join(program.name);
    let _lock = lock(&directory).with_context(|| {
        format!("cannot write in {}; set XDG_CACHE_HOME to another directory", directory.display())
    })?;
    if !built.exists() {
        compile(program, &directory, architectures)?;
    }
    Ok(built)
}

fn cache() -> Result<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    Ok(cache
        .context("there is no home directory to build the demo in; set XDG_CACHE_HOME")?
        .join("wavebreak"))
}

fn lock(directory: &Path) -> io::Result<File> {
    fs::create_dir_all(directory)?;
    let file = File::create(directory.join("lock"))?;
    file.lock()?;
    Ok(file)
}

/// The program appears by a rename, so an interrupted build leaves none.
fn compile(program: &Program, directory: &Path, architectures: &BTreeSet<String>) -> Result<()> {
    let source = directory.join(program.source_name());
    fs::write(&source, program.source).with_context(|| format!("cannot write {}", source.display()))?;
    let targets: Vec<_> = architectures.iter().map(|name| format!("--offload-arch={name}")).collect();
    eprintln!("Building the demo: hipcc -g -O0 {} {}", targets.join(" "), source.display());

    let mut hipcc = Command::new("hipcc");
    hipcc.args(["-g", "-O0", &program.source_name(), "-o", "partial"]).args(targets).current_dir(directory);
    ensure!(hipcc.status().context("cannot start hipcc")?.success(), "hipcc could not build the demo");
    Ok(fs::rename(directory.join("partial"), directory.join(program.name))?)
}
