//! The simulated GPU, as AMD's runtimes, AMD's debug library and a shell see it.

mod debug;
mod runtime;
mod supervisor;

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::gpu::Gpu;
use crate::support::process::DEADLINE;
use crate::support::program::Program;

/// Builds an optimised HIP program of `tests/programs/sim`.
fn build(name: &str, gpu: &Gpu) -> Program {
    let target = format!("--offload-arch={}", gpu.architecture);
    Program::build("hipcc", &format!("sim/{name}"), &[&target, "-O2", "-lhiprtc", "-lhsa-runtime64"])
}

/// Starts `command` in a process group of its own with its input held open, and reads its first line.
fn start(command: &mut Command) -> (Child, String) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (child, line)
}

#[track_caller]
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < DEADLINE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
