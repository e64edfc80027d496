//! One run on the simulator. It waits at named pipes around the timed part, while clocks and counts are read.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::stat::Mode;
use nix::time::{clock_getcpuclockid, clock_gettime};
use nix::unistd::{Pid, mkfifo};

use crate::gpu_rows::{Row, Speaker};

pub const WITH_ROCM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/amd/with-rocm");
const GATES: [&str; 3] = ["first", "second", "third"];
const WAVES_PER_COMPUTE_UNIT: u64 = 32;
const MOST_COMPUTE_UNITS: u64 = 320;

/// Times are in seconds.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub wall: f64,
    /// The CPU time of the debugger alone, with the debug library.
    pub debugger: f64,
    pub simulator: f64,
    pub driver_calls: f64,
    pub suspensions: f64,
    pub peak_megabytes: f64,
}

impl Cost {
    /// Works out each field from that field of `costs`.
    pub fn combine(costs: &[Cost], how: fn(Vec<f64>) -> f64) -> Cost {
        let field = |of: fn(&Cost) -> f64| how(costs.iter().map(of).collect());
        Cost {
            wall: field(|cost| cost.wall),
            debugger: field(|cost| cost.debugger),
            simulator: field(|cost| cost.simulator),
            driver_calls: field(|cost| cost.driver_calls),
            suspensions: field(|cost| cost.suspensions),
            peak_megabytes: field(|cost| cost.peak_megabytes),
        }
    }
}

/// Where the program has been built, and the binaries that take part.
pub struct Stage<'a> {
    pub directory: &'a Path,
    pub wavebreak: &'a Path,
    pub gdb: &'a Path,
}

impl Stage<'_> {
    /// With no `speaker`, the program runs with no debugger.
    pub fn measure(&self, row: &Row, size: u64, speaker: Option<Speaker>) -> Result<Cost> {
        let gates = GATES.map(|name| self.directory.join(format!("gpu-{name}")));
        for gate in gates.iter().filter(|gate| !gate.exists()) {
            mkfifo(gate, Mode::S_IRWXU)?;
        }
        let mut child = self.command(row, size, speaker)?.spawn()?;
        let (start, mut costs) = (Instant::now(), Vec::new());
        for gate in &gates {
            let Some(_held) = await_gate(gate, &mut child)? else { break };
            costs.push(self.cost_so_far(child.id(), start));
        }
        child.wait()?;
        let output = String::from_utf8_lossy(&fs::read(self.directory.join("output"))?).into_owned();
        let ending = &output[output.floor_char_boundary(output.len().saturating_sub(2000))..];
        ensure!(costs.len() == 3 && (row.is_right)(&output, size), "{:?} went wrong:\n{ending}", row.title);

        // From the first gate to the second is what a gate costs.
        let timed = Cost::combine(&costs, |at| (at[2] - at[1]) - (at[1] - at[0]));
        Ok(Cost { peak_megabytes: costs[2].peak_megabytes, ..timed })
    }

    fn command(&self, row: &Row, size: u64, speaker: Option<Speaker>) -> Result<Command> {
        let mut command = Command::new(WITH_ROCM);
        command.arg("--hip").arg(self.wavebreak).arg("sim");
        if row.mode == "waves" {
            let units = size.div_ceil(WAVES_PER_COMPUTE_UNIT);
            let gpus = units.div_ceil(MOST_COMPUTE_UNITS);
            command.args(["--gpus", &gpus.to_string(), "--cus", &(units / gpus).to_string()]);
        }
        command.args(["--", "sh", "-c", &self.write_script(row, speaker)?, "sh"]);
        if let Some(speaker) = speaker {
            command.arg(if speaker == Speaker::Gdb { self.gdb } else { self.wavebreak });
            command.args(["--batch", "-nx", "-x", "commands", "--args"]);
        }
        command.args(["./gpu_work", row.mode, &size.to_string(), "kernel.co"]);

        let output = File::create(self.directory.join("output"))?;
        command.current_dir(self.directory).env_remove("DEBUGINFOD_URLS").env("SHELL", "/bin/sh");
        command.env_remove("RUST_BACKTRACE");
        command.env("WAVEBREAK_SIMULATOR_COUNTS", "counts");
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        Ok(command)
    }

    /// Writes the debugger's commands, and returns those of the shell that starts it.
    fn write_script(&self, row: &Row, speaker: Option<Speaker>) -> Result<String> {
        let [first, second, third] = GATES.map(|name| format!("read _ <gpu-{name} || true"));
        let Some(script) = speaker.map(row.script) else {
            return Ok(format!("{first}; {second}; \"$@\"; {third}"));
        };
        let (shell, before) = match script.before.as_str() {
            "" => (format!("{first}; {second}; "), String::new()),
            before => (String::new(), format!("{before}shell {first}\nshell {second}\n")),
        };
        let commands = format!("{before}{}\nshell {third}\n{}\n", script.timed, script.after);
        fs::write(self.directory.join("commands"), commands)?;
        Ok(shell + "exec \"$@\"")
    }

    /// The child of the simulator's front simulates, and the debugger's processes are below that.
    fn cost_so_far(&self, front: u32, start: Instant) -> Cost {
        let wall = start.elapsed().as_secs_f64();
        let simulator = children(front);
        let debugger: Vec<_> = simulator.iter().flat_map(|&pid| untraced_descendants(pid)).collect();
        let counts = fs::read_to_string(self.directory.join("counts")).unwrap_or_default();
        Cost {
            wall,
            debugger: cpu_seconds(&debugger),
            simulator: cpu_seconds(&simulator),
            driver_calls: field(&counts, "calls"),
            suspensions: field(&counts, "suspensions"),
            peak_megabytes: debugger.iter().map(|&pid| status(pid, "VmHWM:") / 1024.0).fold(0.0, f64::max),
        }
    }
}

/// The shell goes on when the result is dropped. `None` if the run ends first.
fn await_gate(gate: &Path, child: &mut Child) -> Result<Option<File>> {
    let start = Instant::now();
    while child.try_wait()?.is_none() {
        if let Ok(held) = File::options().write(true).custom_flags(nix::libc::O_NONBLOCK).open(gate) {
            return Ok(Some(held));
        }
        // Looking often would take a core from a long run.
        std::thread::sleep(Duration::from_micros(50).max(start.elapsed() / 1000));
    }
    Ok(None)
}

fn children(pid: u32) -> Vec<u32> {
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    children.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

fn untraced_descendants(pid: u32) -> Vec<u32> {
    let untraced = children(pid).into_iter().filter(|&child| status(child, "TracerPid:") == 0.0);
    untraced.flat_map(|child| [vec![child], untraced_descendants(child)].concat()).collect()
}

fn cpu_seconds(pids: &[u32]) -> f64 {
    let time = |&pid: &u32| clock_getcpuclockid(Pid::from_raw(pid as i32)).and_then(clock_gettime).ok();
    pids.iter().filter_map(time).map(|time| Duration::from(time).as_secs_f64()).sum()
}

fn status(pid: u32, name: &str) -> f64 {
    field(&fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default(), name)
}

fn field(text: &str, name: &str) -> f64 {
    let value =
        text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
    value.unwrap_or(0.0)
}
