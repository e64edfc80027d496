//! What the kernel tells of running processes.

use std::fs;
use std::time::Duration;

use nix::time::{clock_getcpuclockid, clock_gettime};
use nix::unistd::Pid;

pub fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// Down to those that are being debugged.
pub fn descendants(pid: u32) -> Vec<u32> {
    let with_its_own =
        |child| [vec![child], if is_debugged(child) { Vec::new() } else { descendants(child) }].concat();
    children(pid).into_iter().flat_map(with_its_own).collect()
}

pub fn is_debugged(pid: u32) -> bool {
    status(pid, "TracerPid:") != 0.0
}

pub fn cpu_seconds(pids: &[u32]) -> f64 {
    let time = |&pid: &u32| clock_getcpuclockid(Pid::from_raw(pid as i32)).and_then(clock_gettime).ok();
    pids.iter().filter_map(time).map(|time| Duration::from(time).as_secs_f64()).sum()
}

/// Of the largest that is not being debugged.
pub fn peak_megabytes(pids: &[u32]) -> f64 {
    pids.iter()
        .filter(|&&pid| !is_debugged(pid))
        .map(|&pid| status(pid, "VmHWM:") / 1024.0)
        .fold(0.0, f64::max)
}

fn status(pid: u32, name: &str) -> f64 {
    field(&fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default(), name)
}

/// The number on the line that begins with `name`, or 0.
pub fn field(text: &str, name: &str) -> f64 {
    let value =
        text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
    value.unwrap_or(0.0)
}
