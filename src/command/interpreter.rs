//! Runs command lines against the engine, and prints what comes of them on a console.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;

use anyhow::Result;
use wavebreak_api::request::Interrupt;
use wavebreak_api::{Event, Query};
use wavebreak_engine::Engine;

use super::entry::Action;
use super::{Completer, Console, Selection, Startup, UiCommand, table};
use crate::text::{Role, Text};

/// How a command line ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// The reason has been printed.
    Failed,
    /// The user has asked to leave, with this exit status.
    Quit(u8),
}

pub struct Interpreter {
    pub(super) engine: Engine,
    pub(super) selection: Selection,
    pub(super) console: Box<dyn Console>,
    pub(super) events: Receiver<Event>,
    interrupted: Arc<AtomicBool>,
    pub(super) quit: Option<u8>,
}

impl Interpreter {
    pub fn new(engine: Engine, selection: Selection, console: Box<dyn Console>) -> Interpreter {
        let events = engine.subscribe();
        Interpreter { engine, selection, console, events, interrupted: Arc::default(), quit: None }
    }

    /// Prints the banner, loads the program and runs the start-up commands.
    pub fn start(&mut self, startup: &Startup) -> Outcome {
        startup.commands.iter().fold(Outcome::Done, |_, line| self.execute(line))
    }

    /// Runs a line that the user typed, and returns when it is done: for `continue`, once the stop
    /// has been printed. An empty line repeats the last command.
    pub fn execute(&mut self, line: &str) -> Outcome {
        let result = self.run(line);
        if let Err(error) = &result {
            self.say(Text::styled(Role::Error, format!("{error:#}")));
        }
        self.quit.map_or(if result.is_ok() { Outcome::Done } else { Outcome::Failed }, Outcome::Quit)
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter { engine: self.engine.clone(), interrupted: self.interrupted.clone() }
    }

    pub fn completer(&self) -> Completer {
        Completer {}
    }

    /// Runs a command as part of another.
    pub(super) fn run(&mut self, line: &str) -> Result<()> {
        let (command, arguments) = table::find(line)?;
        match command.action {
            Action::Run(handler) => handler(self, arguments),
            Action::Show(setting) => (setting.show)(self).map(|sentence| self.say(sentence)),
            Action::Prefix => anyhow::bail!("\"{}\" must be followed by a sub-command.", command.name),
        }
    }

    pub(super) fn call<Q: Query>(&mut self, request: Q) -> Result<Q::Answer> {
        Ok(self.engine.call(request)?)
    }

    /// Prints `text` and a newline.
    pub(super) fn say(&mut self, text: impl Into<Text>) {
        self.console.print(&text.into().plain("\n"));
    }

    pub(super) fn ui(&mut self, command: UiCommand) -> Result<()> {
        self.console.ui(command)
    }
}

/// Ctrl-C, for use from another thread.
#[derive(Clone)]
pub struct Interrupter {
    engine: Engine,
    interrupted: Arc<AtomicBool>,
}

impl Interrupter {
    /// Stops the program, and abandons the command that is under way.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::SeqCst);
        self.engine.cancel();
        // It fails only when there is nothing to stop.
        let _ = self.engine.call(Interrupt {});
    }
}
