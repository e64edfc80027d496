//! A machine on which several commands share one GPU, as a job and the debugger that attaches to it must.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;

use super::gpu::Gpu;
use super::process::DEADLINE;

pub struct Node {
    shell: Child,
    directory: TempDir,
    started: Vec<Started>,
}

/// A command that leads a process group of its own.
#[derive(Clone)]
pub struct Started {
    pub pid: Pid,
    files: PathBuf,
}

impl Node {
    pub fn with(gpu: &Gpu) -> Node {
        let directory = tempfile::tempdir().unwrap();
        let mut command = gpu.command("sh");
        command.current_dir(directory.path()).stdin(Stdio::piped()).env_remove("DEBUGINFOD_URLS");
        command.env("XDG_CONFIG_HOME", directory.path()).env("XDG_STATE_HOME", directory.path());
        Node { shell: command.spawn().unwrap(), directory, started: Vec::new() }
    }

    /// Where the commands run.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn start(&mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Started {
        let (name, words) = (self.started.len(), shell_words::join(words));
        let line = format!(
            "(setsid {words} >{name}.output 2>&1 & echo $! >{name}.pid; wait $!; echo $? >{name}.status) 2>&- &"
        );
        writeln!(self.shell.stdin.as_ref().unwrap(), "{line}").unwrap();
        let mut started = Started { pid: Pid::from_raw(0), files: self.directory().join(name.to_string()) };
        started.pid = Pid::from_raw(started.await_number("pid"));
        self.started.push(started.clone());
        started
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        for unfinished in self.started.iter().filter(|started| started.read("status").is_empty()) {
            let _ = killpg(unfinished.pid, Signal::SIGKILL);
        }
        self.shell.wait().unwrap();
    }
}

impl Started {
    pub fn output(&self) -> String {
        self.read("output")
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let has_ended = || !self.read("status").is_empty();
        eventually(|| has_ended() || self.output().contains(text));
        assert!(self.output().contains(text), "no {text:?} in\n{}", self.output());
    }

    /// Waits for its end, and gives its status as a shell does.
    #[track_caller]
    pub fn status(&self) -> i32 {
        self.await_number("status")
    }

    /// Waits for it to end well, and gives its output.
    #[track_caller]
    pub fn success(&self) -> String {
        assert_eq!(self.status(), 0, "the output was:\n{}", self.output());
        self.output()
    }

    #[track_caller]
    fn await_number(&self, kind: &str) -> i32 {
        assert!(
            eventually(|| self.read(kind).ends_with('\n')),
            "no {kind}; the output was:\n{}",
            self.output()
        );
        self.read(kind).trim().parse().unwrap()
    }

    fn read(&self, kind: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.files.with_extension(kind)).unwrap_or_default()).into()
    }
}

/// Whether the condition came to hold before the deadline.
pub fn eventually(holds: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + DEADLINE;
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}
