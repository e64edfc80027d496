//! The processes of a session, which are known by their working directory.

use std::fs;
use std::path::Path;

use nix::unistd::Pid;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Program,
    /// The debugger that the user started,
    StandIn,
    /// and its child, which does the work.
    Tracer,
    SimulatorFront,
    SimulatorServer,
    /// Such as the shell around the debugger.
    Other,
}

pub fn working_in(directory: &Path) -> Vec<(Role, Pid)> {
    let pids =
        fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let is_ours = |pid: &i32| fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|path| path == directory);
    pids.filter(is_ours).filter_map(|pid| Some((role(pid)?, Pid::from_raw(pid)))).collect()
}

fn role(pid: i32) -> Option<Role> {
    let words = |pid: &str| fs::read_to_string(format!("/proc/{pid}/cmdline")).ok();
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let field = |name| status.lines().find_map(|line| Some(line.strip_prefix(name)?.trim()));
    let own_words = words(&pid.to_string())?;
    let is_fork = words(field("PPid:")?).as_ref() == Some(&own_words);
    Some(match (field("Name:")?, own_words.split('\0').nth(1), is_fork) {
        ("churn", ..) => Role::Program,
        ("wavebreak", Some("sim"), false) => Role::SimulatorFront,
        ("wavebreak", Some("sim"), true) => Role::SimulatorServer,
        ("wavebreak", _, false) => Role::StandIn,
        ("wavebreak", _, true) => Role::Tracer,
        _ => Role::Other,
    })
}
