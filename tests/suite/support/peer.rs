//! A process that is talked to, message by message, and never waited for beyond the deadline.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write, pipe};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::process::DEADLINE;

/// Takes one message off a stream.
type ReadMessage = fn(&mut dyn BufRead) -> Option<String>;

pub struct Peer {
    /// Absent if it was started elsewhere.
    child: Option<Child>,
    input: Option<Box<dyn Write>>,
    messages: Receiver<String>,
    /// Both sides so far, for the report of a failure.
    pub history: String,
}

impl Peer {
    /// Standard error is mixed in, as an editor may have it.
    pub fn start(command: &mut Command, read: ReadMessage) -> Peer {
        let (output, writer) = pipe().unwrap();
        command.stdin(Stdio::piped()).stdout(writer.try_clone().unwrap()).stderr(writer).process_group(0);
        let mut child = command.spawn().unwrap();
        // The command holds our copies of the pipe, which would keep it from ending.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let input = child.stdin.take().unwrap();
        Peer::new(Some(child), input, output, read)
    }

    /// Whoever is at the other side of a pseudo-terminal.
    pub fn on(master: File, read: ReadMessage) -> Peer {
        Peer::new(None, master.try_clone().unwrap(), master, read)
    }

    fn new(
        child: Option<Child>,
        input: impl Write + 'static,
        output: impl Read + Send + 'static,
        read: ReadMessage,
    ) -> Peer {
        let (mut output, (sender, messages)) = (BufReader::new(output), mpsc::channel());
        thread::spawn(move || {
            std::iter::from_fn(|| read(&mut output)).try_for_each(|message| sender.send(message))
        });
        Peer { input: Some(Box::new(input)), child, messages, history: String::new() }
    }

    pub fn pid(&self) -> u32 {
        self.child.as_ref().unwrap().id()
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.history +=
            &format!("> {}\n", String::from_utf8_lossy(&bytes[..bytes.len().min(500)]).trim_end());
        self.input.as_mut().unwrap().write_all(bytes).unwrap();
    }

    #[track_caller]
    pub fn receive(&mut self) -> String {
        let message = self.messages.recv_timeout(DEADLINE);
        let message = message.unwrap_or_else(|error| panic!("{error} after\n{}", self.history));
        self.history += &format!("{message}\n");
        message
    }

    /// Closes its input, and waits for its end.
    #[track_caller]
    pub fn hang_up(&mut self) -> ExitStatus {
        self.input = None;
        let end = std::iter::repeat_with(|| self.messages.recv_timeout(DEADLINE)).find_map(Result::err);
        assert_eq!(end, Some(RecvTimeoutError::Disconnected), "it goes on after\n{}", self.history);
        self.child.as_mut().unwrap().wait().unwrap()
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child
            && child.try_wait().unwrap().is_none()
        {
            let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
            let _ = child.wait();
        }
    }
}
