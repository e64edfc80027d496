//! Runs commands where ROCm is found, and never waits for ever.

use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Once, mpsc};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// Long enough for a loaded machine: it catches hangs and measures nothing.
pub const DEADLINE: Duration = Duration::from_secs(240);

pub const WITH_ROCM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/amd/with-rocm");
/// Runs its arguments where `mpirun` finds nodes.
pub const CLUSTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cluster");

/// A command that runs `program` where ROCm is found.
pub fn with_rocm(program: impl AsRef<OsStr>) -> Command {
    // The first call may download for minutes, which must not count against a test's deadline.
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| {
        let status = Command::new(WITH_ROCM).arg("true").status().expect("amd/with-rocm starts");
        assert!(status.success(), "amd/with-rocm could not set ROCm up");
    });
    let mut command = Command::new(WITH_ROCM);
    command.arg(program);
    command
}

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    /// Standard output and standard error, in the order that they were written.
    pub output: String,
}

impl Finished {
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.status.success(), "{}; the output was:\n{}", self.status, self.output);
        self.output
    }
}

/// Runs `command` to its end with no input. Panics, with the output so far, at the deadline.
#[track_caller]
pub fn run(command: &mut Command) -> Finished {
    let mut log = tempfile::tempfile().unwrap();
    let mut child = command
        .stdin(Stdio::null())
        .stdout(log.try_clone().unwrap())
        .stderr(log.try_clone().unwrap())
        .process_group(0)
        .spawn()
        .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let group = Pid::from_raw(child.id() as i32);
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait().unwrap()));
    let status = receiver.recv_timeout(DEADLINE);
    if status.is_err() {
        killpg(group, Signal::SIGKILL).unwrap();
    }

    let mut bytes = Vec::new();
    log.rewind().unwrap();
    log.read_to_end(&mut bytes).unwrap();
    let output = String::from_utf8_lossy(&bytes).into_owned();
    match status {
        Ok(status) => Finished { status, output },
        Err(_) => panic!("{command:?} did not end; its output was:\n{output}"),
    }
}
