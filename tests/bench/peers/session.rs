//! One run of one debugger. It waits at a named pipe before and after the timed commands, while the clocks are read.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::stat::Mode;

use crate::rows::{Row, Script};

pub struct Debugger {
    pub name: String,
    pub path: PathBuf,
    pub is_lldb: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub seconds: f64,
    /// Of the debugger, its helpers and the program.
    pub cpu_seconds: f64,
    /// Of the debugger's largest process.
    pub peak_megabytes: f64,
}

impl Debugger {
    pub fn measure(&self, row: &Row, size: u64, directory: &Path) -> Result<Cost> {
        let gates = ["first", "second", "third"].map(|name| directory.join(name));
        for gate in gates.iter().filter(|gate| !gate.exists()) {
            nix::unistd::mkfifo(gate, Mode::S_IRWXU)?;
        }
        let [first, second, third] = gates.each_ref().map(|gate| format!("shell cat {}", gate.display()));
        let text = |script: Script| if self.is_lldb { (script.lldb)(size) } else { (script.gdb)(size) };
        let lines = [text(row.before), first, second, text(row.timed), third, row.after.into()].join("\n");
        // To lldb, an empty line repeats the last.
        let lines: String =
            lines.lines().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect();
        fs::write(directory.join("commands"), lines)?;

        let start = Instant::now();
        let mut child = self.command(row, size, directory)?.spawn()?;
        let mut costs = Vec::new();
        for gate in &gates {
            costs.extend(cost_at(gate, &mut child, start)?);
        }
        child.wait()?;
        let output = String::from_utf8_lossy(&fs::read(directory.join("output"))?).into_owned();
        let ending = &output[output.floor_char_boundary(output.len().saturating_sub(2000))..];
        ensure!(
            costs.len() == 3 && (row.is_right)(&output, size),
            "{} got {:?} wrong:\n{ending}",
            self.name,
            row.title
        );

        // From the first gate to the second is what a gate costs. At the start, it is work in the background too.
        let timed = |of: fn(&Cost) -> f64| match (row.mode, [0, 1, 2].map(|index| of(&costs[index]))) {
            (Some(_), [first, second, third]) => (third - second) - (second - first),
            (None, [.., third]) => third,
        };
        Ok(Cost {
            seconds: timed(|cost| cost.seconds),
            cpu_seconds: timed(|cost| cost.cpu_seconds),
            ..costs[2]
        })
    }

    fn command(&self, row: &Row, size: u64, directory: &Path) -> Result<Command> {
        let mut command = Command::new(&self.path);
        command.args(match self.is_lldb {
            true => ["--batch", "--no-lldbinit", "--source", "commands", "--"],
            false => ["--batch", "-nx", "-x", "commands", "--args"],
        });
        match row.mode {
            Some(mode) => command.args(["./work", mode, &size.to_string()]),
            None => command.args(["/usr/bin/python3.11-dbg", "-S", "-c", "divmod(7, 2)"]),
        };
        let output = File::create(directory.join("output"))?;
        command.current_dir(directory).env_remove("DEBUGINFOD_URLS").env("SHELL", "/bin/sh");
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        Ok(command)
    }
}

/// What has been spent by the time that the debugger comes to a gate. `None` if it ends first.
fn cost_at(gate: &Path, child: &mut Child, start: Instant) -> Result<Option<Cost>> {
    let open = || File::options().write(true).custom_flags(nix::libc::O_NONBLOCK).open(gate);
    while child.try_wait()?.is_none() {
        let Ok(held) = open() else {
            std::thread::sleep(Duration::from_micros(100));
            continue;
        };
        let mut cost = Cost { seconds: start.elapsed().as_secs_f64(), ..Cost::default() };
        add_process(child.id(), &mut cost);
        drop(held);
        return Ok(Some(cost));
    }
    Ok(None)
}

fn add_process(pid: u32, cost: &mut Cost) {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let field = |name| {
        status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
    };
    let is_debugged = field("TracerPid:") != Some(0.0);
    if !is_debugged {
        cost.peak_megabytes = cost.peak_megabytes.max(field("VmHWM:").unwrap_or(0.0) / 1024.0);
    }
    let clock = nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(pid as i32));
    cost.cpu_seconds +=
        clock.and_then(nix::time::clock_gettime).map_or(0.0, |time| Duration::from(time).as_secs_f64());

    let threads =
        fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().filter(|_| !is_debugged);
    for thread in threads {
        let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        children
            .split_whitespace()
            .filter_map(|child| child.parse().ok())
            .for_each(|child| add_process(child, cost));
    }
}
