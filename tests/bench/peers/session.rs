//! One run of one debugger on the host.

use std::fs::{self};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::gates::{self, GATES};
use crate::processes::{cpu_seconds, descendants, peak_megabytes};
use crate::rows::{Row, Script, Subject};

pub struct Debugger {
    pub name: String,
    pub path: PathBuf,
    pub is_lldb: bool,
}

impl Debugger {
    pub fn at(path: &Path) -> Result<Debugger> {
        let version = Command::new(path).arg("--version").output();
        let version =
            String::from_utf8(version.with_context(|| format!("cannot run {}", path.display()))?.stdout)?;
        let number =
            version.split([' ', '\n']).find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let name = format!("{file} {}", number.unwrap_or_default().split('.').next().unwrap_or_default());
        Ok(Debugger { name, path: path.into(), is_lldb: file.contains("lldb") })
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub seconds: f64,
    /// Of the debugger, its helpers and the program.
    pub cpu_seconds: f64,
    /// Of the debugger's largest process.
    pub peak_megabytes: f64,
}

impl Cost {
    pub fn times(self, scale: f64) -> Cost {
        Cost { seconds: self.seconds * scale, cpu_seconds: self.cpu_seconds * scale, ..self }
    }
}

pub struct Stage<'a> {
    pub own: Debugger,
    pub peers: Vec<Debugger>,
    /// Holds the programs, and what a run writes.
    pub directory: &'a Path,
    /// Where Ceph's packages are unpacked.
    pub ceph: PathBuf,
    pub runs: usize,
}

impl Stage<'_> {
    pub fn measure(&self, debugger: &Debugger, row: &Row, size: u64) -> Result<Cost> {
        let gates = if let Subject::Work(_) = row.subject { &GATES[..] } else { &GATES[2..] };
        let text = |script: Script| if debugger.is_lldb { (script.lldb)(size) } else { (script.gdb)(size) };
        let mut parts = Vec::from_iter(
            gates.iter().map(|gate| format!("shell cat {}", self.directory.join(gate).display())),
        );
        parts.insert(parts.len() - 1, text(row.timed));
        let lines = [text(row.before), parts.join("\n"), row.after.into()].join("\n");
        // To lldb, an empty line repeats the last.
        let lines: String =
            lines.lines().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect();
        fs::write(self.directory.join("commands"), lines)?;

        let flags = ["--batch", if debugger.is_lldb { "--source" } else { "-x" }, "commands"];
        let run = gates::run(
            self.command(debugger, &flags, row.subject, size),
            self.directory,
            gates,
            cost_so_far,
        )?;
        let is_right = run.readings.len() == gates.len() && (row.is_right)(&run.output, size);
        ensure!(is_right, "{} got {:?} wrong:\n{}", debugger.name, row.title, run.ending());

        let [first, second, third] = run.readings[..] else { return Ok(run.readings[0]) };
        let timed = |of: fn(Cost) -> f64| gates::timed([first, second, third].map(of));
        Ok(Cost { seconds: timed(|cost| cost.seconds), cpu_seconds: timed(|cost| cost.cpu_seconds), ..third })
    }

    pub fn command(&self, debugger: &Debugger, flags: &[&str], subject: Subject, size: u64) -> Command {
        let mut command = Command::new(&debugger.path);
        command.arg(if debugger.is_lldb { "--no-lldbinit" } else { "-nx" }).args(flags);
        if let Subject::Ceph = subject {
            command.args(self.finding_ceph(debugger));
        }
        command.arg(if debugger.is_lldb { "--" } else { "--args" });
        match subject {
            Subject::Work(mode) => command.args(["./work", mode, &size.to_string()]),
            Subject::Python => command.args(["/usr/bin/python3.11-dbg", "-S", "-c", "divmod(7, 2)"]),
            Subject::Ceph => command.arg(self.ceph.join("usr/bin/ceph-osd")).args(["--id", "0"]),
        };
        command.current_dir(self.directory).env("SHELL", "/bin/sh").env("XDG_STATE_HOME", self.directory);
        command.env_remove("DEBUGINFOD_URLS").env_remove("RUST_BACKTRACE");
        command
    }

    fn finding_ceph(&self, debugger: &Debugger) -> [String; 4] {
        let root = self.ceph.display();
        let libraries = ["lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu/ceph"];
        let libraries = libraries.map(|directory| format!("{root}/{directory}")).join(":");
        let (flag, debug_files, environment) = match debugger.is_lldb {
            true => ("-O", "settings set target.debug-file-search-paths", "settings set target.env-vars"),
            false => ("-iex", "set debug-file-directory", "set environment"),
        };
        [
            flag.into(),
            format!("{debug_files} {root}/usr/lib/debug"),
            flag.into(),
            format!("{environment} LD_LIBRARY_PATH={libraries}"),
        ]
    }
}

fn cost_so_far(debugger: u32, seconds: f64) -> Cost {
    let all = [vec![debugger], descendants(debugger)].concat();
    Cost { seconds, cpu_seconds: cpu_seconds(&all), peak_megabytes: peak_megabytes(&all) }
}
