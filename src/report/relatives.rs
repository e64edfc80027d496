//! What `/proc` tells of the processes of a job.

use std::fs;

use nix::unistd::Pid;
use wavebreak_engine::ProcStatus;

/// `first` and all that descends from it.
pub fn family_of(first: Pid) -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid::from_raw));
    let mut others: Vec<_> = pids.filter_map(|pid| Some((pid, ProcStatus::of(pid).parent()?))).collect();
    let (mut family, mut next) = (vec![first], 0);
    while let Some(&member) = family.get(next) {
        family.extend(others.extract_if(.., |(_, parent)| *parent == member).map(|(child, _)| child));
        next += 1;
    }
    family
}

pub fn is_alive(pid: Pid) -> bool {
    ProcStatus::of(pid).is_alive()
}
