//! The kernel's list of what a process has mapped.

use std::ops::Range;

use nix::unistd::Pid;

pub struct Mapping {
    pub range: Range<u64>,
    pub executable: bool,
}

pub fn containing(pid: Pid, address: u64) -> Option<Mapping> {
    let maps = std::fs::read(format!("/proc/{pid}/maps")).ok()?;
    String::from_utf8_lossy(&maps).lines().filter_map(parse).find(|mapping| mapping.range.contains(&address))
}

fn parse(line: &str) -> Option<Mapping> {
    let mut fields = line.split(' ');
    let (start, end) = fields.next()?.split_once('-')?;
    let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
    Some(Mapping { range, executable: fields.next()?.contains('x') })
}
