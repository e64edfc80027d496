//! One run on the simulator.

use std::fs::{self};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::gates::{self, GATES};
use crate::gpu_rows::{Row, Speaker};
use crate::processes::{children, cpu_seconds, descendants, field, is_debugged, peak_megabytes};

pub const WITH_ROCM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/amd/with-rocm");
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
        let read = |front, wall| self.cost_so_far(front, wall);
        let run = gates::run(self.command(row, size, speaker)?, self.directory, &GATES, read)?;
        let is_right = run.readings.len() == GATES.len() && (row.is_right)(&run.output, size);
        ensure!(is_right, "{:?} went wrong:\n{}", row.title, run.ending());

        let timed = Cost::combine(&run.readings, |at| gates::timed([at[0], at[1], at[2]]));
        Ok(Cost { peak_megabytes: run.readings[2].peak_megabytes, ..timed })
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

        command.env_remove("DEBUGINFOD_URLS").env_remove("RUST_BACKTRACE");
        command.env("SHELL", "/bin/sh").env("WAVEBREAK_SIMULATOR_COUNTS", "counts");
        Ok(command)
    }

    /// Writes the debugger's commands, and returns those of the shell that starts it.
    fn write_script(&self, row: &Row, speaker: Option<Speaker>) -> Result<String> {
        let [first, second, third] = GATES.map(|name| format!("read _ <{name} || true"));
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
    fn cost_so_far(&self, front: u32, wall: f64) -> Cost {
        let simulator = children(front);
        let debugger: Vec<_> =
            simulator.iter().flat_map(|&pid| descendants(pid)).filter(|&pid| !is_debugged(pid)).collect();
        let counts = fs::read_to_string(self.directory.join("counts")).unwrap_or_default();
        Cost {
            wall,
            debugger: cpu_seconds(&debugger),
            simulator: cpu_seconds(&simulator),
            driver_calls: field(&counts, "calls"),
            suspensions: field(&counts, "suspensions"),
            peak_megabytes: peak_megabytes(&debugger),
        }
    }
}
