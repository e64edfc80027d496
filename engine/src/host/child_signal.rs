//! Turns SIGCHLD into a readable descriptor.
//!
//! A pidfd stays silent on ptrace stops, and a signalfd loses wake-ups to any thread that has not
//! blocked the signal, so this is a handler and a socket.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use nix::sys::signal::{SigSet, Signal};
use signal_hook::SigId;
use signal_hook::consts::SIGCHLD;
use signal_hook::low_level::{pipe, unregister};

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
        let raise_flag = signal_hook::flag::register(SIGCHLD, super::mailbox::flag())?;
        Ok(ChildSignal { reader, handlers: [raise_flag, pipe::register(SIGCHLD, writer)?] })
    }

    /// Call this before collecting the children's states, so that none is missed.
    pub fn clear(&mut self) {
        // Whatever is left makes one more, harmless, wake-up.
        let _ = self.reader.read(&mut [0; 512]);
    }
}

impl AsFd for ChildSignal {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }
}

impl Drop for ChildSignal {
    fn drop(&mut self) {
        for handler in self.handlers {
            unregister(handler);
        }
    }
}
