//! Runs a batch session of the debugger, and gives its transcript with what varies taken out.
//!
//! For example: `Debugger::on(&program).check("break @sum; run; print total", expect![[""]])`.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use expect_test::Expect;
use regex::{Captures, Regex};
use tempfile::TempDir;

use super::gpu::Gpu;
use super::process::{Finished, run, with_rocm};
use super::program::Program;

pub const WAVEBREAK: &str = env!("CARGO_BIN_EXE_wavebreak");

pub struct Debugger<'a> {
    program: Option<&'a Program>,
    command: Command,
    directory: TempDir,
}

impl<'a> Debugger<'a> {
    pub fn without_program() -> Debugger<'a> {
        Debugger::new(None, Command::new(WAVEBREAK))
    }

    /// With no GPU.
    pub fn on(program: &'a Program) -> Debugger<'a> {
        Debugger::new(Some(program), with_rocm(WAVEBREAK))
    }

    /// The runtime's own threads come and go unannounced.
    pub fn on_gpu(gpu: &Gpu, program: &'a Program) -> Debugger<'a> {
        Debugger::new(Some(program), gpu.command(WAVEBREAK)).flags(["-iex", "set print thread-events off"])
    }

    /// Through `launcher`, a command that runs its further arguments.
    pub fn under(mut launcher: Command) -> Debugger<'a> {
        launcher.arg(WAVEBREAK);
        Debugger::new(None, launcher)
    }

    fn new(program: Option<&'a Program>, mut command: Command) -> Debugger<'a> {
        let directory = tempfile::tempdir().unwrap();
        command.current_dir(directory.path()).env("SHELL", "/bin/sh").env_remove("DEBUGINFOD_URLS");
        command.env("XDG_CONFIG_HOME", directory.path()).env("XDG_STATE_HOME", directory.path());
        command.args(program.map(|program| &program.path));
        Debugger { program, command, directory }
    }

    pub fn flags(mut self, flags: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Debugger<'a> {
        self.command.args(flags);
        self
    }

    /// An empty directory to work in, which also stands for the user's config and state directories.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// The command line so far, such as for a terminal.
    pub fn command(&mut self) -> &mut Command {
        &mut self.command
    }

    /// Runs the commands, which newlines or `; ` separate, and gives the output as it is. A word
    /// `@mark` stands for the `file:line` of that mark. One that fails does not stop the rest.
    #[track_caller]
    pub fn run(&mut self, commands: &str) -> Finished {
        for line in commands.lines().flat_map(|line| line.split("; ")) {
            let line = self.with_places(line.trim());
            self.command.arg("-ex").arg(line);
        }
        run(self.command.arg("--batch"))
    }

    /// Like `run`, but each command is shown after a `+`, and addresses, pids and directories are named.
    #[track_caller]
    pub fn transcript(&mut self, commands: &str) -> String {
        self.command.args(["-iex", "set trace-commands on"]);
        let Finished { status, mut output } = self.run(commands);
        assert!(matches!(status.code(), Some(0 | 1)), "{status}; the output was:\n{output}");
        if let Some(directory) = self.program.and_then(|program| program.path.parent()) {
            output = output.replace(&*directory.to_string_lossy(), "BUILD");
        }
        normalise(&output.replace(&*self.directory().to_string_lossy(), "HERE"))
    }

    #[track_caller]
    pub fn check(&mut self, commands: &str, expected: Expect) {
        expected.assert_eq(&self.transcript(commands));
    }

    /// Replaces each word `@mark` by its `file:line`.
    pub fn with_places(&self, line: &str) -> String {
        static MARK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([ ,])@([a-z]\w*)").unwrap());
        let place = |found: &Captures| {
            let program = self.program.expect("a mark needs a program");
            format!(
                "{}{}:{}",
                &found[1],
                program.source.file_name().unwrap().display(),
                program.line(&found[2])
            )
        };
        MARK.replace_all(line, place).into()
    }
}

/// Asserts that each text follows the one before it.
#[track_caller]
pub fn assert_in_order(output: &str, texts: &[&str]) {
    let mut rest = output;
    for text in texts {
        let Some((_, after)) = rest.split_once(text) else { panic!("no {text:?} in its turn in\n{output}") };
        rest = after;
    }
}

pub fn normalise(output: &str) -> String {
    static RULES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let rules = [
            (r"\b0x(0000)?[5-7][0-9a-f]{11}\b", "0xADDRESS"),
            (r"(?m)((?:reakpoint|Dprintf) \d+ at) 0x[0-9a-f]+", "$1 0xADDRESS"),
            (r"\b0x0{10}[0-9a-f]{6}( in | <)", "0xADDRESS$1"),
            (r"\b(LWP |process |memory://)\d+", "${1}PID"),
            (r"\bPKID \d+", "PKID N"),
            (r"(?m)[ \t]+$", ""),
        ];
        rules.map(|(pattern, name)| (Regex::new(pattern).unwrap(), name)).into()
    });
    static PADDING: LazyLock<Regex> = LazyLock::new(|| Regex::new(" {2,}").unwrap());

    let named =
        RULES.iter().fold(output.to_string(), |text, (rule, name)| rule.replace_all(&text, *name).into());
    // The columns of a list of threads are as wide as a pid is long.
    let unpadded = |line: &str| match ["Target Id", "PID", "AMDGPU "].iter().any(|sign| line.contains(sign)) {
        true => PADDING.replace_all(line, "  ").into_owned(),
        false => line.to_string(),
    };
    named.split_inclusive('\n').map(unpadded).collect()
}
