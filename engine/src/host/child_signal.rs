//! Turns SIGCHLD into a readable descriptor.
//!
//! A pidfd stays silent on ptrace stops, and a signalfd loses wake-ups to any thread that has not
//! blocked the signal, so this is a handler and a socket.
#![allow(unsafe_code)]

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::sys::signal::{SigSet, Signal};
use signal_hook::SigId;
use signal_hook::consts::SIGCHLD;
use signal_hook::low_level::{pipe, unregister};

use super::mailbox;

/// How many there are in this process. They share the signal, so only a sole one may hush it.
static INSTALLED: Mutex<usize> = Mutex::new(0);

pub struct ChildSignal {
    reader: UnixStream,
    handlers: [SigId; 2],
}

impl ChildSignal {
    /// Call it on the thread that traces.
    pub fn install() -> io::Result<ChildSignal> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        // A mask is inherited from whatever started us.
        SigSet::from(Signal::SIGCHLD).thread_unblock()?;
        // Handlers run in this order, so the flag is up by the time that the socket wakes anyone.
        let raise_flag = signal_hook::flag::register(SIGCHLD, mailbox::flag())?;
        let handlers = [raise_flag, pipe::register(SIGCHLD, writer)?];
        let mut installed = installed();
        *installed += 1;
        signal_stops(true);
        Ok(ChildSignal { reader, handlers })
    }

    /// Call this before collecting the children's states, so that none is missed.
    pub fn clear(&mut self) {
        // Whatever is left makes one more, harmless, wake-up.
        let _ = self.reader.read(&mut [0; 512]);
    }

    /// While stops come thick and fast, to ask for each is cheaper than to be sent a signal.
    pub fn hush(&mut self) {
        if !mailbox::is_polled() {
            let installed = installed();
            mailbox::set_polled(*installed == 1 && signal_stops(false));
        }
    }

    /// Call before sleeping. Returns whether it was hushed, and so a stop may have gone untold.
    pub fn unhush(&mut self) -> bool {
        let was_hushed = mailbox::is_polled();
        if was_hushed {
            signal_stops(true);
            mailbox::set_polled(false);
        }
        was_hushed
    }
}

fn installed() -> MutexGuard<'static, usize> {
    INSTALLED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sets whether a child's stop sends the signal, as its end always does. Returns whether that worked.
fn signal_stops(signals: bool) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and the handler that is put back is the one that was there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGCHLD, std::ptr::null(), &mut action) == 0 && {
            action.sa_flags =
                action.sa_flags & !libc::SA_NOCLDSTOP | if signals { 0 } else { libc::SA_NOCLDSTOP };
            libc::sigaction(SIGCHLD, &action, std::ptr::null_mut()) == 0
        }
    }
}

impl AsFd for ChildSignal {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }
}

impl Drop for ChildSignal {
    fn drop(&mut self) {
        self.unhush();
        *installed() -= 1;
        for handler in self.handlers {
            unregister(handler);
        }
    }
}
