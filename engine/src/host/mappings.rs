//! The kernel's list of what a process has mapped.

use nix::unistd::Pid;
use wavebreak_api::Mapping;

pub fn all(pid: Pid) -> Vec<Mapping> {
    let maps = std::fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    String::from_utf8_lossy(&maps).lines().filter_map(parse).collect()
}

pub fn containing(pid: Pid, address: u64) -> Option<Mapping> {
    all(pid).into_iter().find(|mapping| mapping.range.contains(&address))
}

fn parse(line: &str) -> Option<Mapping> {
    let fields: Vec<_> = line.splitn(6, ' ').collect();
    let [range, permissions, offset, _device, _inode, file] = fields[..] else { return None };
    let (start, end) = range.split_once('-')?;
    let number = |digits| u64::from_str_radix(digits, 16).ok();
    Some(Mapping {
        range: number(start)?..number(end)?,
        permissions: permissions.into(),
        offset: number(offset)?,
        file: file.trim_start().into(),
    })
}
