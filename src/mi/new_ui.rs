//! `new-ui`: the front end speaks MI on a terminal of its own, and the user keeps a prompt on ours.
//!
//! Both drive one interpreter, so each hears of what the other has done.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::{Context, Result};

use super::Version;
use super::server::Input;
use crate::command::Startup;
use crate::protocol::{Mailbox, Outlet};
use crate::text::clean;

pub struct NewUi {
    pub version: Version,
    terminal: PathBuf,
}

impl NewUi {
    /// Takes the first such command out of those on our command line.
    pub fn take_from(startup: &mut Startup) -> Option<NewUi> {
        [&mut startup.early_commands, &mut startup.commands].into_iter().find_map(|commands| {
            let index = commands.iter().position(|command| NewUi::parse(command).is_some())?;
            NewUi::parse(&commands.remove(index))
        })
    }

    pub fn open(&self) -> Result<File> {
        let file =
            File::options().read(true).write(true).custom_flags(nix::libc::O_NOCTTY).open(&self.terminal);
        file.with_context(|| format!("Cannot open {} for new-ui", self.terminal.display()))
    }

    fn parse(command: &str) -> Option<NewUi> {
        let ["new-ui", name, terminal] = command.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let version = match name {
            "mi2" => Version::Two,
            "mi3" => Version::Three,
            "mi4" | "mi" => Version::Four,
            _ => return None,
        };
        Some(NewUi { version, terminal: terminal.into() })
    }
}

/// Who gets the user's next line. None is read unasked, so those of a block are never taken for commands.
enum Turn {
    Command,
    Block(Sender<String>),
}

pub struct UserPrompt {
    /// The job under way is the user's, as that of the start is.
    pub owns_job: bool,
    pub text: String,
    is_shown: bool,
    screen: Outlet,
    turns: Sender<Turn>,
}

impl UserPrompt {
    pub fn open(keyboard: File, screen: Outlet, mailbox: Mailbox<Input>) -> Result<UserPrompt> {
        let (turns, given) = mpsc::channel();
        thread::Builder::new().name("prompt".into()).spawn(move || read_typed(keyboard, &given, &mailbox))?;
        Ok(UserPrompt { owns_job: true, text: String::new(), is_shown: false, screen, turns })
    }

    pub fn print(&mut self, text: &str) {
        let line_end = if std::mem::take(&mut self.is_shown) { "\n" } else { "" };
        self.screen.write(|| format!("{line_end}{}", clean(text)));
    }

    /// Again, if something has been printed after it.
    pub fn show(&mut self) {
        if !self.is_shown && !self.owns_job {
            self.print(&self.text.clone());
            self.is_shown = true;
        }
    }

    /// The user has ended the line that it stands on.
    pub fn leave(&mut self) {
        self.is_shown = false;
    }

    pub fn await_command(&mut self) {
        self.owns_job = false;
        self.show();
        // The reader ends only with the input, which ends the session.
        let _ = self.turns.send(Turn::Command);
    }

    pub fn await_line_of_block(&mut self, prompt: &str, answer: Sender<String>) {
        self.print(prompt);
        let _ = self.turns.send(Turn::Block(answer));
    }
}

fn read_typed(keyboard: File, turns: &Receiver<Turn>, mailbox: &Mailbox<Input>) {
    let lines = BufReader::new(keyboard).split(b'\n').map_while(Result::ok);
    for (turn, line) in turns.iter().zip(lines) {
        let line = String::from_utf8_lossy(&line).trim_end().into();
        match turn {
            Turn::Command => mailbox.deliver(Input::Typed(line)),
            Turn::Block(answer) => drop(answer.send(line)),
        }
    }
    mailbox.deliver(Input::End);
}
