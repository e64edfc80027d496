//! What `/proc` tells of the processes of a job.

use std::fs;

use nix::unistd::Pid;
use wavebreak_api::Signal;

/// `first` and all that descends from it.
pub fn family_of(first: Pid) -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid::from_raw));
    let parent = |pid| Some(Pid::from_raw(status_field(pid, "PPid:")?.parse().ok()?));
    let mut others: Vec<_> = pids.filter_map(|pid| Some((pid, parent(pid)?))).collect();
    let (mut family, mut next) = (vec![first], 0);
    while let Some(&member) = family.get(next) {
        family.extend(others.extract_if(.., |(_, parent)| *parent == member).map(|(child, _)| child));
        next += 1;
    }
    family
}

pub fn has_handler(pid: Pid, signal: Signal) -> bool {
    let caught = status_field(pid, "SigCgt:").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    caught.is_some_and(|mask| mask >> (signal.0 - 1) & 1 == 1)
}

pub fn is_alive(pid: Pid) -> bool {
    status_field(pid, "State:").is_some_and(|state| !state.starts_with('Z'))
}

fn status_field(pid: Pid, name: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| Some(line.strip_prefix(name)?.trim().into()))
}
