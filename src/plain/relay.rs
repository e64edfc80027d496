//! Joins the user's terminal to the program's own while the program runs.

use std::fs::File;
use std::io::{PipeReader, PipeWriter, Read, pipe, stdin, stdout};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread::{self, JoinHandle};

use anyhow::Result;
use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{
    InputFlags, LocalFlags, SetArg, SpecialCharacterIndices, Termios, tcgetattr, tcsetattr,
};

use super::streams;
use crate::program_terminal::ProgramTerminal;

pub struct Relay {
    terminal: ProgramTerminal,
    keyboard: Option<Keyboard>,
}

/// The thread that passes keys on. Closing `stop` ends it.
struct Keyboard {
    thread: JoinHandle<()>,
    stop: PipeWriter,
    usual_modes: Termios,
}

impl Relay {
    pub fn open() -> Result<Relay> {
        let terminal = ProgramTerminal::open(|bytes| streams::write(stdout(), bytes))?;
        Ok(Relay { terminal, keyboard: None })
    }

    /// The program's terminal, made the size of the user's.
    pub fn terminal(&self) -> &Path {
        if let Ok((columns, rows)) = crossterm::terminal::size() {
            self.terminal.resize(columns, rows);
        }
        self.terminal.path()
    }

    /// Gives the program the keyboard. Its terminal echoes and edits; ours only turns Ctrl-C into SIGINT.
    pub fn connect(&mut self) -> Result<()> {
        let usual_modes = tcgetattr(stdin())?;
        let mut modes = usual_modes.clone();
        modes.local_flags -= LocalFlags::ECHO | LocalFlags::ICANON | LocalFlags::IEXTEN;
        modes.input_flags -= InputFlags::ICRNL;
        modes.control_chars[SpecialCharacterIndices::VMIN as usize] = 1;
        let ((stopped, stop), terminal) = (pipe()?, self.terminal.clone());
        tcsetattr(stdin(), SetArg::TCSANOW, &modes)?;
        let thread =
            thread::Builder::new().name("keyboard".into()).spawn(move || pass_keys(&terminal, &stopped))?;
        self.keyboard = Some(Keyboard { thread, stop, usual_modes });
        Ok(())
    }

    /// Takes the keyboard back. What the program left unread was typed ahead for the debugger.
    pub fn disconnect(&mut self) -> String {
        if let Some(Keyboard { thread, stop, usual_modes }) = self.keyboard.take() {
            drop(stop);
            let _ = thread.join();
            let _ = tcsetattr(stdin(), SetArg::TCSANOW, &usual_modes);
        }
        let unread = take_unread(self.terminal.path()).unwrap_or_default();
        self.terminal.drain();
        String::from_utf8_lossy(&unread).into()
    }
}

fn pass_keys(terminal: &ProgramTerminal, stopped: &PipeReader) {
    let (keyboard, mut keys) = (stdin(), [0; 1024]);
    loop {
        let mut waits =
            [stopped.as_fd(), keyboard.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
        match poll(&mut waits, PollTimeout::NONE) {
            Err(Errno::EINTR) => continue,
            Ok(_) if waits[0].any() == Some(false) => {}
            _ => return,
        }
        match nix::unistd::read(&keyboard, &mut keys) {
            Ok(length @ 1..) => terminal.send(&keys[..length]),
            _ => return,
        }
    }
}

fn take_unread(path: &Path) -> Result<Vec<u8>> {
    let mut terminal =
        File::options().read(true).custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK).open(path)?;
    let programs_modes = tcgetattr(&terminal)?;
    // A terminal that edits lines keeps back an unfinished one.
    let mut modes = programs_modes.clone();
    modes.local_flags -= LocalFlags::ICANON;
    tcsetattr(&terminal, SetArg::TCSANOW, &modes)?;
    let mut unread = Vec::new();
    // It ends with "would block", having kept what it read.
    let _ = terminal.read_to_end(&mut unread);
    tcsetattr(&terminal, SetArg::TCSANOW, &programs_modes)?;
    // That is how an unread Ctrl-D comes out.
    unread.retain(|&byte| byte != 0);
    Ok(unread)
}
