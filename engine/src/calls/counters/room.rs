//! Has the process map the memory that counters need. It stays mapped, and idle, when counting ends.

use std::fs::File;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use libc::{
    MAP_ANONYMOUS, MAP_FIXED, MAP_FIXED_NOREPLACE, MAP_PRIVATE, MAP_SHARED, PROT_EXEC, PROT_READ, PROT_WRITE,
};
use nix::unistd::Pid;
use wavebreak_api::{CodeAddress, Mapping};

use super::NO_ROOM;
use super::log::{Log, RECORDER, RECORDER_PAGE, SHARED_SIZE};
use crate::ProcStatus;
use crate::host::mappings;
use crate::process::Process;

/// Room for the thunks of some thousand functions.
const ARENA_SIZE: u64 = 128 << 10;
/// Half of a jump's reach, which leaves the other half for the size of the library.
pub const NEAR: u64 = 1 << 30;
/// Linux lets no stack come closer than this to another mapping.
const STACK_GUARD: u64 = 1 << 20;
/// For a stack that has no limit.
const DEEPEST_STACK: u64 = 1 << 40;
const SYSTEM_CALL: [u8; 2] = [0x0f, 0x05];
const NO_FILE: u64 = u64::MAX;
const LOG_NAME: &std::ffi::CStr = c"wavebreak-calls";

impl Process {
    /// Returns the recorder's page and its log. `tid` and all other threads are stopped.
    pub(super) fn install_recorder(&mut self, tid: Pid) -> Result<(Range<u64>, Log)> {
        // A filter of the program's own may kill it for a system call that it never makes itself.
        ensure!(
            seccomp_filters(tid) <= seccomp_filters(Pid::this()),
            "the program restricts its system calls"
        );
        // It would refuse the return from a call that a thunk has made by pushing and jumping.
        let has_shadow_stack = ProcStatus::of(tid)
            .field("x86_Thread_features")
            .is_some_and(|features| features.contains("shstk"));
        ensure!(!has_shadow_stack, "the program has a shadow stack");
        let page = self.map_code(tid, 0, RECORDER_PAGE + SHARED_SIZE)?;
        self.memory.write(page, &[&RECORDER.code, LOG_NAME.to_bytes_with_nul()].concat())?;

        let name = page + RECORDER.code.len() as u64;
        let descriptor = self.system_call(tid, libc::SYS_memfd_create, &[name, libc::MFD_CLOEXEC.into()])?;
        let mut share = || {
            let log = Log::new(
                &File::options().read(true).write(true).open(format!("/proc/{tid}/fd/{descriptor}"))?,
            )?;
            let (access, kind) = ((PROT_READ | PROT_WRITE) as u64, (MAP_SHARED | MAP_FIXED) as u64);
            self.system_call(
                tid,
                libc::SYS_mmap,
                &[page + RECORDER_PAGE, SHARED_SIZE, access, kind, descriptor],
            )?;
            anyhow::Ok(log)
        };
        let log = share();
        self.system_call(tid, libc::SYS_close, &[descriptor])?;
        Ok((page..page + RECORDER_PAGE, log?))
    }

    pub(super) fn map_arena(&mut self, tid: Pid, near: CodeAddress) -> Result<Range<u64>> {
        let mappings = mappings::all(self.threads.pid);
        let starts = free_places(&mappings, stack_limit(self.threads.pid));
        let nearest =
            starts.min_by_key(|start| start.abs_diff(near.0)).filter(|start| start.abs_diff(near.0) < NEAR);
        let start = self.map_code(tid, nearest.context(NO_ROOM)?, ARENA_SIZE)?;
        Ok(start..start + ARENA_SIZE)
    }

    /// Anywhere, if `address` is 0.
    fn map_code(&mut self, tid: Pid, address: u64, size: u64) -> Result<u64> {
        let kind = MAP_PRIVATE | MAP_ANONYMOUS | if address == 0 { 0 } else { MAP_FIXED_NOREPLACE };
        self.system_call(
            tid,
            libc::SYS_mmap,
            &[address, size, (PROT_READ | PROT_EXEC) as u64, kind as u64, NO_FILE],
        )
    }

    fn system_call(&mut self, tid: Pid, number: i64, arguments: &[u64]) -> Result<u64> {
        let loader = self.modules.iter().filter(|loaded| loaded.name.contains("/ld-"));
        let mut instructions = loader.flat_map(|loaded| {
            let (start, text) = loaded.module.section(".text").unwrap_or_default();
            let offsets = text.windows(2).zip(0..).filter(|(bytes, _)| *bytes == SYSTEM_CALL);
            offsets.map(move |(_, offset)| loaded.to_run_time(start.plus(offset)))
        });
        let instruction =
            instructions.find(|&at| !self.memory.has_site(at) && !self.memory.has_site(at.plus(1)));
        drop(instructions);
        let instruction = instruction.context("the program has no dynamic loader")?;
        self.threads
            .system_call(tid, instruction, number, arguments)
            .context("the program may not map memory")
    }
}

/// Where an arena could start: at either end of a gap, but never where the heap or the stack may grow.
fn free_places(mappings: &[Mapping], stack_limit: u64) -> impl Iterator<Item = u64> {
    mappings.array_windows().flat_map(move |[below, above]| {
        let end = match above.file.as_str() {
            "[stack]" => above.range.start.saturating_sub(stack_limit + STACK_GUARD),
            _ => above.range.start,
        };
        let fits = end >= below.range.end + ARENA_SIZE;
        let bottom = (fits && below.file != "[heap]").then_some(below.range.end);
        bottom.into_iter().chain((fits && above.file != "[stack]").then(|| end - ARENA_SIZE))
    })
}

fn stack_limit(pid: Pid) -> u64 {
    let limits = std::fs::read_to_string(format!("/proc/{pid}/limits")).unwrap_or_default();
    let soft = limits.lines().find_map(|line| line.strip_prefix("Max stack size")?.split_whitespace().next());
    soft.and_then(|bytes| bytes.parse().ok()).unwrap_or(DEEPEST_STACK).min(DEEPEST_STACK)
}

fn seccomp_filters(tid: Pid) -> u32 {
    ProcStatus::of(tid).field("Seccomp_filters").and_then(|count| count.parse().ok()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn packed_libraries_have_room_only_beyond_the_reach_of_the_heap_and_the_stack() {
        let mappings =
            [(1, 2, "[heap]"), (100, 200, "libamdhip64.so"), (200, 300, "ld.so"), (428, 429, "[stack]")].map(
                |(start, end, file)| Mapping {
                    range: start * MIB..end * MIB,
                    permissions: "rw-p".into(),
                    offset: 0,
                    file: file.into(),
                },
            );
        let places = |stack_limit| free_places(&mappings, stack_limit).collect::<Vec<_>>();
        assert_eq!(places(8 * MIB), [100 * MIB - ARENA_SIZE, 300 * MIB]);
        assert_eq!(places(127 * MIB), [100 * MIB - ARENA_SIZE]);
    }
}
