//! Other processes as Linux shows them: their kin, their tracer and their standard error.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use nix::unistd::{Pid, getpid};

/// Those of this process.
pub fn children() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw);
    processes.filter(|&process| parent_of(process) == Some(getpid()))
}

pub fn parent_of(process: Pid) -> Option<Pid> {
    status_field(process, "PPid:")
}

pub fn process_of(thread: Pid) -> Option<Pid> {
    status_field(thread, "Tgid:")
}

/// The thread that traces `process`, or pid 0.
pub fn tracer_of(process: Pid) -> Option<Pid> {
    status_field(process, "TracerPid:")
}

fn status_field(thread: Pid, name: &str) -> Option<Pid> {
    let status = fs::read(format!("/proc/{thread}/status")).ok()?;
    let value = status.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(name.as_bytes()))?;
    Some(Pid::from_raw(str::from_utf8(value).ok()?.trim().parse().ok()?))
}

pub fn is_thread_of(thread: Pid, process: Pid) -> bool {
    // SAFETY: takes no pointers, and signal 0 is never sent.
    unsafe { libc::syscall(libc::SYS_tgkill, process.as_raw(), thread.as_raw(), 0) == 0 }
}

/// Writes a line where `process` writes its own errors, which under a debugger may be another terminal.
pub fn tell(process: Pid, message: &str) {
    let line = format!("wavebreak sim: {message}\n");
    // There is nobody to tell that this failed.
    let _ = match standard_error_of(process) {
        Some(mut file) => file.write_all(line.as_bytes()),
        None => std::io::stderr().write_all(line.as_bytes()),
    };
}

fn standard_error_of(process: Pid) -> Option<File> {
    // SAFETY: neither call takes a pointer, and each returns a new descriptor or -1.
    unsafe {
        let own = |descriptor: i64| (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as i32));
        let handle = own(libc::syscall(libc::SYS_pidfd_open, process.as_raw(), 0))?;
        own(libc::syscall(libc::SYS_pidfd_getfd, handle.as_raw_fd(), libc::STDERR_FILENO, 0)).map(File::from)
    }
}
