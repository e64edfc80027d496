//! Jobs that were started elsewhere: attaching, core files and unattended reports.

mod attach;
mod cores;
mod report;

use std::fs;

use nix::unistd::Pid;

use crate::support::debugger::WAVEBREAK;
use crate::support::gpu::Gpu;
use crate::support::node::{Node, Started};
use crate::support::program::Program;

/// `job.hip`, running on a node of its own.
struct Job {
    node: Node,
    program: Program,
    process: Started,
}

impl Job {
    fn start(gpu: &Gpu, mode: &str) -> Job {
        Job::start_with(gpu, &[], mode)
    }

    /// Runs a copy of the program, `./job`, with these variables.
    fn start_with(gpu: &Gpu, variables: &[&str], mode: &str) -> Job {
        let (program, mut node) = (program(gpu), Node::with(gpu));
        fs::copy(&program.path, node.directory().join("job")).unwrap();
        let process = node.start([&["env"], variables, &["./job", mode]].concat());
        process.wait_for("ready");
        Job { node, program, process }
    }

    fn pid(&self) -> String {
        self.process.pid.to_string()
    }

    fn place(&self, mark: &str) -> String {
        format!("job.hip:{}", self.program.line(mark))
    }

    fn wavebreak(&mut self, words: &[&str]) -> Started {
        self.node.start([&[WAVEBREAK], words].concat())
    }

    /// Starts a batch session with `-p`. `; ` separates the commands.
    fn attach(&mut self, commands: &str) -> Started {
        let pid = self.pid();
        let commands = commands.split("; ").flat_map(|command| ["-ex", command]);
        self.wavebreak(&["--batch", "-p", &pid].into_iter().chain(commands).collect::<Vec<_>>())
    }

    /// Lets it end, which it must do with the right result.
    #[track_caller]
    fn finish(&self) {
        fs::write(self.node.directory().join("go"), "").unwrap();
        assert_eq!(self.process.success(), "ready\n0 wrong\n");
    }
}

fn program(gpu: &Gpu) -> Program {
    gpu.build("job.hip", "-O0")
}

/// A debugger lets the threads go one by one.
fn is_traced(pid: Pid) -> bool {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let mut ids = threads.map(|thread| Pid::from_raw(thread.file_name().to_str().unwrap().parse().unwrap()));
    ids.any(|thread| tracer_of(thread).is_some())
}

/// The process, not its thread.
fn tracer_of(pid: Pid) -> Option<String> {
    let field = |id: &str, name| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        status.lines().find_map(|line| Some(line.strip_prefix(name)?.trim().to_string()))
    };
    field(&field(&pid.to_string(), "TracerPid:")?, "Tgid:")
}
