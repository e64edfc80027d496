//! One run of one debugger. It waits at a named pipe before and after the timed commands, while the clocks are read.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::stat::Mode;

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
        let gates = ["first", "second", "third"].map(|name| self.directory.join(name));
        let gates = if let Subject::Work(_) = row.subject { &gates[..] } else { &gates[2..] };
        for gate in gates.iter().filter(|gate| !gate.exists()) {
            nix::unistd::mkfifo(gate, Mode::S_IRWXU)?;
        }
        let text = |script: Script| if debugger.is_lldb { (script.lldb)(size) } else { (script.gdb)(size) };
        let mut parts = Vec::from_iter(gates.iter().map(|gate| format!("shell cat {}", gate.display())));
        parts.insert(parts.len() - 1, text(row.timed));
        let lines = [text(row.before), parts.join("\n"), row.after.into()].join("\n");
        // To lldb, an empty line repeats the last.
        let lines: String =
            lines.lines().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect();
        fs::write(self.directory.join("commands"), lines)?;

        let flags = ["--batch", if debugger.is_lldb { "--source" } else { "-x" }, "commands"];
        let mut command = self.command(debugger, &flags, row.subject, size);
        let output = File::create(self.directory.join("output"))?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let start = Instant::now();
        let costs = costs_at(gates, command.spawn()?, start)?;
        let output = String::from_utf8_lossy(&fs::read(self.directory.join("output"))?).into_owned();
        let ending = &output[output.floor_char_boundary(output.len().saturating_sub(2000))..];
        ensure!(
            costs.len() == gates.len() && (row.is_right)(&output, size),
            "{} got {:?} wrong:\n{ending}",
            debugger.name,
            row.title
        );

        let [first, second, third] = costs[..] else { return Ok(costs[0]) };
        // From the first gate to the second is what a gate costs.
        let timed = |of: fn(Cost) -> f64| (of(third) - of(second)) - (of(second) - of(first));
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

/// What has been spent by the time that the debugger comes to each gate. To poll for that would take a core from it.
fn costs_at(gates: &[PathBuf], mut debugger: Child, start: Instant) -> Result<Vec<Cost>> {
    let (pid, has_ended) = (debugger.id(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        // The gates that it never came to are opened in its stead.
        let ending = scope.spawn(|| {
            let _ = debugger.wait();
            has_ended.store(true, Ordering::SeqCst);
            let open = |gate| File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(gate);
            Vec::from_iter(gates.iter().map(open))
        });
        let mut costs = Vec::new();
        for gate in gates {
            let _held = File::options().write(true).open(gate)?;
            let mut cost = Cost { seconds: start.elapsed().as_secs_f64(), ..Cost::default() };
            add_process(pid, &mut cost);
            costs.extend((!has_ended.load(Ordering::SeqCst)).then_some(cost));
        }
        drop(ending.join());
        Ok(costs)
    })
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
