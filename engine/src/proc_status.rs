//! What `/proc/PID/status` says of a process or a thread.

use std::fs;

use nix::unistd::Pid;
use wavebreak_api::Signal;

/// It has no fields if the process has gone, or is hidden from this user.
pub struct ProcStatus(String);

impl ProcStatus {
    pub fn of(pid: Pid) -> ProcStatus {
        // A thread's name can be any bytes.
        ProcStatus(
            String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/status")).unwrap_or_default()).into(),
        )
    }

    /// `name` comes without its colon.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
    }

    pub fn is_alive(&self) -> bool {
        self.field("State").is_some_and(|state| !state.starts_with(['Z', 'X']))
    }

    /// The process that the thread belongs to.
    pub fn process(&self) -> Option<Pid> {
        self.pid("Tgid")
    }

    pub fn parent(&self) -> Option<Pid> {
        self.pid("PPid")
    }

    /// The tracing thread.
    pub fn tracer(&self) -> Option<Pid> {
        self.pid("TracerPid")
    }

    /// Whether the signal waits for the thread, or for its whole process.
    pub fn has_queued(&self, signal: Signal) -> bool {
        ["SigPnd", "ShdPnd"].into_iter().any(|set| self.has_bit(set, signal.0 - 1))
    }

    pub fn has_handler(&self, signal: Signal) -> bool {
        self.has_bit("SigCgt", signal.0 - 1)
    }

    pub fn has_capability(&self, capability: i32) -> bool {
        self.has_bit("CapEff", capability)
    }

    fn pid(&self, name: &str) -> Option<Pid> {
        self.field(name)?.parse().ok().filter(|&pid| pid != 0).map(Pid::from_raw)
    }

    fn has_bit(&self, name: &str, bit: i32) -> bool {
        let mask = self.field(name).and_then(|mask| u64::from_str_radix(mask, 16).ok());
        mask.and_then(|mask| mask.checked_shr(bit as u32)).is_some_and(|rest| rest & 1 == 1)
    }
}

#[cfg(test)]
mod tests {
    use nix::unistd::{getppid, gettid};

    use super::*;

    #[test]
    fn a_thread_whose_name_is_not_text_is_read_all_the_same() {
        let read = || {
            fs::write("/proc/thread-self/comm", b"\xff\xfe").unwrap();
            ProcStatus::of(gettid())
        };
        let status = std::thread::spawn(read).join().unwrap();
        assert_eq!((status.process(), status.parent()), (Some(Pid::this()), Some(getppid())));
        assert!(status.is_alive() && !status.has_queued(Signal(libc::SIGTRAP)));
    }
}
