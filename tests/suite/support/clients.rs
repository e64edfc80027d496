//! Runs the scripts in `tests/clients`, which debug saxpy's kernel through real front ends.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use super::debugger::WAVEBREAK;
use super::process::run;
use super::program::Program;

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients");

pub struct Clients {
    /// For the GPU that the documented settings simulate.
    pub saxpy: Program,
    directory: TempDir,
}

impl Clients {
    pub fn new() -> Clients {
        Clients { saxpy: Program::hip("saxpy.hip", "gfx90a", "-O0"), directory: tempfile::tempdir().unwrap() }
    }

    /// Runs a Python or JavaScript script. Its last argument is the line to stop at.
    pub fn run_script(&self, interpreter: &str, script: &str, arguments: &[&str]) -> String {
        let installation =
            Command::new(Path::new(SCRIPTS).join("install")).stderr(Stdio::inherit()).output().unwrap();
        assert!(installation.status.success(), "the clients could not be installed");
        let installed = PathBuf::from(String::from_utf8(installation.stdout).unwrap().trim());
        let mut command = self.command(interpreter);
        command.env("PYTHONPATH", installed.join("python")).env("NODE_PATH", installed.join("node_modules"));
        command.arg(Path::new(SCRIPTS).join(script)).args(arguments);
        run(command.arg(self.saxpy.line("sum").to_string())).success()
    }

    /// Calls a function of `emacs-sessions.el`, with the documented settings. Gives what it prints.
    pub fn run_emacs(&self, function: &str) -> String {
        let directory = self.directory.path();
        fs::write(directory.join("init.el"), documented_settings("elisp")).unwrap();
        // Emacs's own messages go to standard error, which is shown only after a failure.
        let mut command = self.command("sh");
        command.args(["-c", r#"emacs --batch "$@" >printed"#, "emacs", "--eval"]);
        command.arg(format!("(setq user-emacs-directory {directory:?})"));
        command.args(["--funcall", "package-initialize", "--load", "init.el", "--load"]);
        command.arg(Path::new(SCRIPTS).join("emacs-sessions.el")).arg("--eval");
        run(command.arg(format!("({function} {:?} {})", self.saxpy.source, self.saxpy.line("sum"))))
            .success();
        fs::read_to_string(directory.join("printed")).unwrap()
    }

    /// It finds `wavebreak` on the `PATH`, as a user's editor does.
    fn command(&self, program: &str) -> Command {
        let path =
            format!("{}:{}", Path::new(WAVEBREAK).parent().unwrap().display(), env::var("PATH").unwrap());
        let (mut command, directory) = (Command::new(program), self.directory.path());
        command.current_dir(directory).env("PATH", path).env_remove("DEBUGINFOD_URLS");
        command.env("XDG_CONFIG_HOME", directory).env("XDG_STATE_HOME", directory);
        command
    }
}

/// The block in this language that the manual has for pasting.
pub fn documented_settings(language: &str) -> &'static str {
    let (_, block) =
        include_str!("../../../docs/reference/editors.md").split_once(&format!("```{language}\n")).unwrap();
    block.split_once("```").unwrap().0
}
