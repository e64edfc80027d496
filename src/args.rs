//! The command line: gdb's flags, and our sub-commands.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, ValueHint};

use crate::command::Startup;
use crate::text::clean;

/// The sub-commands that have a `--sim` of their own, which may also come before them.
const TAKE_SIM: [&str; 3] = ["demo", "doctor", "report"];

#[derive(Debug, Parser)]
#[command(version, about, args_conflicts_with_subcommands = true, args_override_self = true)]
#[command(after_help = "As in gdb, a long option may be written with one dash: -ex, -nx, -batch.")]
pub struct Args {
    /// The program to debug
    pub program: Option<PathBuf>,

    /// The id of a process to attach to, or core files: the host's, the GPU's, or both
    #[arg(value_name = "PID|CORE")]
    job: Vec<PathBuf>,

    /// Look at a core file; give it twice for the host's and the GPU's
    #[arg(short, long, value_name = "CORE", conflicts_with_all = ["job", "pid"])]
    core: Vec<PathBuf>,

    /// Attach to a running process
    #[arg(short, long, conflicts_with = "job")]
    pid: Option<u32>,

    /// The program and its arguments; must come last
    #[arg(long, value_name = "PROGRAM ARGUMENT", num_args = 1.., allow_hyphen_values = true)]
    #[arg(conflicts_with = "program")]
    args: Vec<String>,

    /// Run a command once the program is loaded
    #[arg(long, alias = "eval-command", value_name = "COMMAND", allow_hyphen_values = true)]
    ex: Vec<String>,

    /// Run the commands in a file once the program is loaded
    #[arg(short = 'x', long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    command: Vec<String>,

    /// Run a command before the program is loaded
    #[arg(long, alias = "init-eval-command", value_name = "COMMAND")]
    iex: Vec<String>,

    /// Run the commands in a file before the program is loaded
    #[arg(long, alias = "init-command", value_name = "FILE", value_hint = ValueHint::FilePath)]
    ix: Vec<String>,

    /// Look for source files in a directory
    #[arg(short, long, value_name = "DIRECTORY", value_hint = ValueHint::DirPath)]
    directory: Vec<String>,

    /// Work in another directory
    #[arg(long, value_name = "DIRECTORY", value_hint = ValueHint::DirPath)]
    cd: Option<String>,

    /// Print no banner
    #[arg(short, long, alias = "silent")]
    quiet: bool,

    /// Read no init file
    #[arg(short, long, alias = "nh")]
    nx: bool,

    /// Run the commands and leave, with status 1 if the last one failed
    #[arg(long)]
    pub batch: bool,

    /// With --batch, print one JSON object for each command
    #[arg(long, requires = "batch")]
    pub json: bool,

    /// With --batch, leave with the program's exit status, or 128 plus the signal that ended it
    #[arg(long, requires = "batch")]
    pub return_child_result: bool,

    /// Use a plain prompt in place of the full-screen interface
    #[arg(long, alias = "nw")]
    pub no_tui: bool,

    /// Use the full-screen interface, which is the default on a terminal
    #[arg(long, overrides_with = "no_tui")]
    tui: bool,

    /// Debug every process that the program starts, as for torchrun or a shell script
    #[arg(long)]
    follow_children: bool,

    /// Speak a protocol on standard input and output, for an editor or a script
    #[arg(short, long, alias = "interp", value_name = "PROTOCOL", default_value = "console")]
    pub interpreter: Protocol,

    /// Give the program another terminal
    #[arg(long, value_name = "TERMINAL")]
    tty: Option<String>,

    /// Count the program's calls of OpenCL, OpenGL and HIP, for `info api calls`
    #[arg(long)]
    api_stats: bool,

    /// Debug on a simulated GPU
    #[arg(long, value_name = "ARCH", num_args = 0..=1, require_equals = true)]
    pub sim: Option<Option<String>>,

    /// Where AMD's debug library is, in place of the usual search
    #[arg(long, value_name = "PATH")]
    pub dbgapi: Option<PathBuf>,

    /// Print the man page, or the completions for a shell
    #[arg(long, value_name = "WHAT", exclusive = true)]
    pub generate: Option<crate::generate::Document>,

    #[command(flatten)]
    pub mpi: crate::mpi::Options,

    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,

    #[arg(skip)]
    pub startup: Startup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Protocol {
    Console,
    #[value(alias = "mi4")]
    Mi,
    Mi2,
    Mi3,
    Dap,
}

#[derive(Debug, clap::Subcommand)]
pub enum Subcommand {
    /// Debug a small HIP program that has a bug, on a simulated GPU if there is no real one
    Demo(crate::demo::Args),
    /// Run one rank of an MPI job for --mpi
    #[command(hide = true)]
    Rank(crate::mpi::RankArgs),
    /// Check this machine, and a program, for what stands in the way of debugging
    Doctor(crate::doctor::Args),
    /// Say why a batch job has faulted or hangs, and pass on its exit status
    Report(crate::report::Args),
    /// Run a command on a simulated GPU
    Sim(crate::sim::Args),
    /// Run a command where hipcc and AMD's libraries are found, fetching them if need be
    WithRocm(crate::rocm::Args),
}

impl Args {
    /// Prints the error and exits if they are wrong.
    pub fn from_words(words: impl IntoIterator<Item = OsString>) -> Args {
        let mut command = Args::command();
        command.build();
        let mut words = with_double_dashes(&command, words);
        if let [_, flag, next, ..] = &words[..]
            && crate::sim::is_sim_flag(flag)
            && TAKE_SIM.iter().any(|name| next == name)
        {
            words.swap(1, 2);
        }
        let matches =
            command.try_get_matches_from(words).unwrap_or_else(|error| with_clean_words(error).exit());
        let args = Args::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        if let Some(name) = args.stray_architecture() {
            let message = format!("'{name}' is not a program; to simulate that GPU, write --sim={name}");
            Args::command().error(ErrorKind::NoEquals, message).exit();
        }
        if let Some(word) = args.stray() {
            let message = format!(
                "unexpected '{}'; to give the program arguments, put --args before it",
                clean(&word.to_string_lossy())
            );
            Args::command().error(ErrorKind::UnknownArgument, message).exit();
        }
        Args { startup: args.startup(&matches), ..args }
    }

    fn pid(&self) -> Option<u32> {
        let [word] = &self.job[..] else { return self.pid };
        word.to_str()?.parse().ok().filter(|_| !is_core_file(word))
    }

    /// In `--sim gfx942 ./app`, it stands where the program should.
    fn stray_architecture(&self) -> Option<Cow<'_, str>> {
        let word = self.program.as_ref().filter(|path| self.sim == Some(None) && !path.exists())?;
        word.to_str().filter(|name| name.starts_with("gfx")).map(clean)
    }

    /// A word after the program that is neither a process nor meant as a core file.
    fn stray(&self) -> Option<&PathBuf> {
        let is_core = |word: &Path| is_core_file(word) || word.to_string_lossy().contains("core");
        self.job.iter().find(|word| self.pid().is_none() && !is_core(word))
    }

    /// The command that takes up the process.
    fn opening_command(&self) -> Option<String> {
        if let Some(pid) = self.pid() {
            return Some(format!("attach {pid}"));
        }
        let cores = self.program.iter().filter(|path| is_core_file(path)).chain(&self.job).chain(&self.core);
        let cores = shell_words::join(cores.map(|path| path.to_string_lossy()));
        (!cores.is_empty()).then(|| format!("core-file {cores}"))
    }

    fn startup(&self, matches: &ArgMatches) -> Startup {
        let sources = self.directory.iter().map(|directory| format!("directory {directory}"));
        let directories = self.cd.iter().map(|directory| format!("cd {directory}")).chain(sources);
        let following = self.follow_children.then(|| "set follow-children on".into());
        let terminal = self.tty.iter().map(|terminal| format!("tty {terminal}"));
        Startup {
            batch: self.batch,
            banner: !self.quiet && !self.batch,
            read_init_files: !self.nx,
            early_commands: directories
                .chain(following)
                .chain(terminal)
                .chain(self.api_stats.then(|| "set api-stats on".into()))
                .chain(in_given_order(matches, "iex", "ix"))
                .collect(),
            program: self
                .program
                .clone()
                .filter(|path| !is_core_file(path))
                .or(self.args.first().map(PathBuf::from)),
            arguments: self.args.iter().skip(1).cloned().collect(),
            commands: self
                .opening_command()
                .into_iter()
                .chain(in_given_order(matches, "ex", "command"))
                .collect(),
        }
    }
}

fn is_core_file(path: &Path) -> bool {
    const ET_CORE: u8 = 4;
    let mut start = [0; 18];
    let is_read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    is_read && matches!(start, [0x7f, b'E', b'L', b'F', .., ET_CORE, 0])
}

/// The commands of one option and the files of another, interleaved as they were given.
fn in_given_order(matches: &ArgMatches, commands: &str, files: &str) -> Vec<String> {
    let lines = |option: &str, prefix: &'static str| {
        let values = matches.get_many::<String>(option).into_iter().flatten();
        matches
            .indices_of(option)
            .into_iter()
            .flatten()
            .zip(values.map(move |value| format!("{prefix}{value}")))
    };
    let mut lines: Vec<_> = lines(commands, "").chain(lines(files, "source ")).collect();
    lines.sort();
    lines.into_iter().map(|(_, line)| line).collect()
}

/// Rewrites gdb's `-ex` as `--ex`, but not in an option's value or in another program's arguments.
fn with_double_dashes(command: &clap::Command, words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut words = words.into_iter();
    let mut rewritten: Vec<_> = words.next().into_iter().collect();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let name = text.trim_start_matches('-').split('=').next().unwrap_or_default();
        let option = command.get_arguments().filter(|_| text.starts_with('-')).find(|option| {
            let is_short = option.get_short().is_some_and(|short| name == short.to_string());
            let mut longs = option.get_long().into_iter().chain(option.get_all_aliases().unwrap_or_default());
            is_short || longs.any(|long| long == name)
        });
        // An unknown one too, so that the error names all of it; but `-xFILE` is a short one with its value.
        let is_pid = name.strip_prefix('p').is_some_and(|digits| digits.parse::<u32>().is_ok());
        let is_long = name.len() > 1 && !is_pid && (option.is_some() || !name.starts_with(['x', 'd']));
        let lacks_a_dash = is_long && text.starts_with('-') && !text.starts_with("--");
        rewritten.push(if lacks_a_dash { format!("-{text}").into() } else { word });

        if text == "--" && rewritten.iter().any(|word| word == "--mpi") {
            // The words after it are the launcher's, and not a program with its core files.
            rewritten.splice(rewritten.len() - 1.., ["--launcher".into()]);
        }
        let is_subcommand = rewritten.len() == 2 && command.find_subcommand(&text).is_some();
        if text == "--" || is_subcommand || option.is_some_and(|option| option.get_id() == "args") {
            break;
        }
        let takes_next =
            |option: &clap::Arg| option.get_action().takes_values() && !option.is_require_equals_set();
        if option.is_some_and(takes_next) && !text.contains('=') {
            rewritten.extend(words.next());
        }
    }
    rewritten.into_iter().chain(words).collect()
}

/// clap quotes the words that it refuses.
fn with_clean_words(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand] {
        if let Some(ContextValue::String(word)) = error.get(kind)
            && let Cow::Owned(cleaned) = clean(word)
        {
            error.insert(kind, ContextValue::String(cleaned));
            error.remove(ContextKind::Suggested);
        }
    }
    error
}
