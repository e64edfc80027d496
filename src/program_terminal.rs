//! The pseudo-terminal that the debugged program runs on. One serves every run.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use anyhow::Context;
use nix::fcntl::OFlag;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::{Winsize, grantpt, posix_openpt, ptsname_r, unlockpt};

/// More than the kernel holds for a terminal, so one drain takes all that a stopped program wrote,
/// yet ends while a running one floods.
const DRAIN_LIMIT: usize = 128 * 1024;

type Sink = Box<dyn FnMut(&[u8]) + Send>;

#[derive(Clone)]
pub struct ProgramTerminal {
    path: PathBuf,
    output: Arc<Output>,
    input: Sender<Vec<u8>>,
    /// Held open so that the terminal outlives each run. The reader ends when it closes.
    _program_side: Arc<File>,
}

struct Output {
    master: File,
    sink: Mutex<Sink>,
}

impl ProgramTerminal {
    /// `sink` gets all that the program writes, in order, on any thread.
    pub fn open(sink: impl FnMut(&[u8]) + Send + 'static) -> anyhow::Result<ProgramTerminal> {
        let (master, program_side, path) = open_pair().context("Cannot open a terminal for the program")?;
        let output = Arc::new(Output { master, sink: Mutex::new(Box::new(sink)) });
        let (input, typed) = mpsc::channel::<Vec<u8>>();

        let reader = output.clone();
        thread::Builder::new().name("program output".into()).spawn(move || {
            while wait_until(&reader.master, PollFlags::POLLIN) && reader.drain().is_ok() {}
        })?;
        let writer = output.clone();
        thread::Builder::new()
            .name("program input".into())
            .spawn(move || typed.iter().try_for_each(|bytes| write_all(&writer.master, &bytes)))?;

        Ok(ProgramTerminal { path, output, input, _program_side: Arc::new(program_side) })
    }

    /// For `LaunchSpec::terminal`.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns once the sink has what the program wrote so far. Call it before reporting a stop.
    pub fn drain(&self) {
        self.output.drain().ok();
    }

    /// Types at the program. Never waits, even if the program does not read.
    pub fn send(&self, bytes: &[u8]) {
        self.input.send(bytes.to_vec()).ok();
    }

    #[allow(unsafe_code)]
    pub fn resize(&self, columns: u16, rows: u16) {
        let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: TIOCSWINSZ only reads a `winsize`, which outlives the call.
        unsafe { libc::ioctl(self.output.master.as_raw_fd(), libc::TIOCSWINSZ, &size) };
    }
}

impl Output {
    fn drain(&self) -> io::Result<()> {
        let mut sink = self.sink.lock().unwrap_or_else(PoisonError::into_inner);
        let mut buffer = [0; 4096];
        let mut total = 0;
        while total < DRAIN_LIMIT {
            match (&self.master).read(&mut buffer) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(length) => {
                    sink(&buffer[..length]);
                    total += length;
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

fn open_pair() -> anyhow::Result<(File, File, PathBuf)> {
    let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK)?;
    grantpt(&master)?;
    unlockpt(&master)?;
    let path = PathBuf::from(ptsname_r(&master)?);
    let program_side = File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(&path)?;
    Ok((OwnedFd::from(master).into(), program_side, path))
}

fn write_all(mut master: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match master.write(bytes) {
            Ok(length) => bytes = &bytes[length..],
            Err(error) if error.kind() == ErrorKind::WouldBlock && wait_until(master, PollFlags::POLLOUT) => {
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// False once the terminal has closed.
fn wait_until(master: &File, ready: PollFlags) -> bool {
    let mut waits = [PollFd::new(master.as_fd(), ready)];
    while poll(&mut waits, PollTimeout::NONE) == Err(nix::errno::Errno::EINTR) {}
    waits[0].revents().is_some_and(|events| events.contains(ready))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drain_delivers_all_that_was_written() {
        let (sender, received) = mpsc::channel();
        let terminal = ProgramTerminal::open(move |bytes| sender.send(bytes.to_vec()).unwrap()).unwrap();
        (&*terminal._program_side).write_all(b"one\ntwo\n").unwrap();
        terminal.drain();
        assert_eq!(received.try_iter().flatten().collect::<Vec<u8>>(), b"one\r\ntwo\r\n");
    }
}
