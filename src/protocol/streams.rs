//! Keeps the standard streams for the protocol alone. Whatever else is written becomes its messages.

use std::fs::File;
use std::io::{Read, Write, pipe, stderr, stdin, stdout};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use anyhow::Result;
use nix::unistd::{dup2_stderr, dup2_stdin, dup2_stdout};

use crate::shutdown;

/// Who has written some text.
#[derive(Clone, Copy)]
pub enum Source {
    Program,
    /// One that runs in the debugger's own process, such as AMD's debug library.
    Library,
}

/// Wraps text in a message. It is called on any thread, and holds up a writer that floods the editor.
pub type Sink = Arc<dyn Fn(Source, &str) + Send + Sync>;

/// The protocol's output. Clones write to the same stream, a whole message at a time.
#[derive(Clone)]
pub struct Outlet(Arc<Mutex<dyn Write + Send>>);

impl Outlet {
    pub fn new(stream: impl Write + Send + 'static) -> Outlet {
        Outlet(Arc::new(Mutex::new(stream)))
    }

    /// `message` is made once it is its turn, so it can number itself.
    pub fn write(&self, message: impl FnOnce() -> String) {
        let mut stream = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // An editor that has gone is noticed at the end of its input.
        let _ = stream.write_all(message().as_bytes());
    }
}

/// Takes standard input and output out of the reach of libraries and child processes.
pub fn reserve_standard_streams() -> Result<(File, Outlet)> {
    let (input, output) = (stdin().as_fd().try_clone_to_owned()?, stdout().as_fd().try_clone_to_owned()?);
    dup2_stdin(File::open("/dev/null")?)?;
    dup2_stdout(stderr())?;
    Ok((input.into(), Outlet::new(File::from(output))))
}

/// While it lasts, what this process prints goes to a sink. An editor may well read standard error
/// together with the protocol, as Emacs does.
pub struct Diversion {
    standard_error: Arc<OwnedFd>,
}

impl Diversion {
    pub fn to(sink: Sink) -> Result<Diversion> {
        let standard_error = Arc::new(stderr().as_fd().try_clone_to_owned()?);
        let for_last_words = standard_error.clone();
        shutdown::on_abrupt_exit(move || _ = dup2_stderr(for_last_words));

        let (mut reader, writer) = pipe()?;
        let mut pass_on = as_text(sink, Source::Library);
        thread::Builder::new().name("library output".into()).spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                pass_on(&buffer[..length]);
            }
        })?;
        dup2_stdout(&writer)?;
        dup2_stderr(&writer)?;
        Ok(Diversion { standard_error })
    }
}

impl Drop for Diversion {
    fn drop(&mut self) {
        let _ = dup2_stderr(&self.standard_error);
    }
}

/// Passes bytes on as text with plain line ends, wherever they happen to be cut.
pub fn as_text(sink: Sink, source: Source) -> impl FnMut(&[u8]) + Send {
    let mut pending = Vec::new();
    move |bytes| {
        pending.extend_from_slice(bytes);
        let complete: Vec<_> = pending.drain(..complete_length(&pending)).collect();
        if !complete.is_empty() {
            sink(source, &String::from_utf8_lossy(&complete).replace("\r\n", "\n").replace('\r', "\n"));
        }
    }
}

/// Without a last character or line end that the next bytes may finish.
fn complete_length(bytes: &[u8]) -> usize {
    let last_invalid = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    bytes.len() - if bytes.ends_with(b"\r") { 1 } else { last_invalid }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn characters_and_line_ends_survive_being_cut() {
        let (sender, received) = mpsc::channel();
        let mut pass_on =
            as_text(Arc::new(move |_, text| sender.send(text.to_string()).unwrap()), Source::Program);
        b"\xe2\x82\xac1\r\n\xff2\r3".chunks(1).for_each(&mut pass_on);
        assert_eq!(received.try_iter().collect::<String>(), "€1\n\u{fffd}2\n3");
    }
}
