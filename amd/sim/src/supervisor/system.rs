//! What the supervisor does to processes, where `nix` offers no safe or complete way.
#![allow(unsafe_code)]

use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::{ForkResult, Pid};

use crate::procfs::children;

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
