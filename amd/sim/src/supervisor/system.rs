//! What the supervisor does to processes, where `nix` offers no safe or complete way.
#![allow(unsafe_code)]

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::{ForkResult, Pid, getpid};

const GRACE: Duration = Duration::from_secs(5);

/// Returns the child's pid in the parent.
pub fn fork() -> nix::Result<Option<Pid>> {
    // SAFETY: `run` asks for a process with one thread, so the child inherits no lock that is held.
    Ok(match unsafe { nix::unistd::fork() }? {
        ForkResult::Parent { child } => Some(child),
        ForkResult::Child => None,
    })
}

/// A child that has ended, stopped or continued. The status is raw because `nix` knows no real-time signals.
pub fn changed_child() -> nix::Result<Option<(Pid, ExitStatus)>> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::WUNTRACED | libc::WCONTINUED) };
    Ok((Errno::result(pid)? != 0).then(|| (Pid::from_raw(pid), ExitStatus::from_raw(status))))
}

/// For when the simulator has failed, or its command was killed: a debugger needs a moment to restore its terminal.
pub fn ask_descendants_to_end() {
    let (deadline, mut asked) = (Instant::now() + GRACE, HashSet::new());
    while Instant::now() < deadline && changed_child().is_ok() {
        for child in children().filter(|&child| asked.insert(child)) {
            let _ = kill(child, Signal::SIGTERM).and_then(|()| kill(child, Signal::SIGCONT));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Kills and reaps everything below this process, which must be a subreaper.
pub fn end_descendants() {
    while let Ok(changed) = changed_child() {
        if changed.is_none() {
            // The children of those that die become ours, and are found next time.
            for child in children() {
                let _ = kill(child, Signal::SIGKILL);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn children() -> impl Iterator<Item = Pid> {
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

/// Ends this process by `signal`, without a core file that would replace the command's.
pub fn die_of(signal: i32) {
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    // SAFETY: the default disposition runs none of our code.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    if let Ok(blocked) = Signal::try_from(signal) {
        let _ = SigSet::from(blocked).thread_unblock();
    }
}
