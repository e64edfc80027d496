//! The kernel's list of what a process has mapped.

use nix::unistd::Pid;
use wavebreak_api::Mapping;

pub fn all(pid: Pid) -> Vec<Mapping> {
    let maps = std::fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    String::from_utf8_lossy(&maps).lines().filter_map(parse).collect()
}

pub struct Usage {
    pub mapping: Mapping,
    /// It has pages of its own, which no file holds.
    pub is_changed: bool,
    /// It is a device's registers, or the program wants it kept out of core files.
    pub is_excluded: bool,
}

impl Usage {
    /// Its pages are zeros until they are touched.
    pub fn is_anonymous(&self) -> bool {
        matches!(self.mapping.file.as_str(), "" | "[heap]" | "[stack]")
    }
}

pub fn usages(pid: Pid) -> Vec<Usage> {
    let details = std::fs::read(format!("/proc/{pid}/smaps")).unwrap_or_default();
    let mut usages: Vec<Usage> = Vec::new();
    for line in String::from_utf8_lossy(&details).lines() {
        let mut words = line.split_whitespace();
        match (words.next(), usages.last_mut()) {
            (Some("Anonymous:" | "Swap:"), Some(usage)) => usage.is_changed |= words.next() != Some("0"),
            (Some("VmFlags:"), Some(usage)) => {
                usage.is_excluded = words.any(|flag| matches!(flag, "io" | "dd"))
            }
            _ => usages.extend(parse(line).map(|mapping| Usage {
                mapping,
                is_changed: false,
                is_excluded: false,
            })),
        }
    }
    usages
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
