//! The plain prompt: one line after another, as in gdb.

use std::io::{self, stdout};
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use wavebreak_api::Progress;
use wavebreak_engine::Engine;

use super::editor::{Editor, Input};
use super::relay::Relay;
use super::streams;
use crate::command::{Console, Interpreter, Outcome, Selection, Startup};
use crate::shutdown;
use crate::terminal_modes::DISABLE_PASTE;
use crate::text::{Role, Text};

/// Returns the exit status.
pub fn run(engine: Engine, startup: &Startup) -> Result<u8> {
    let editor = SharedEditor(Arc::new(Mutex::new(Editor::new()?)));
    // Dropping it would make SIGINT fatal again, just when there is a job to release.
    std::mem::forget(editor.clone());
    let is_on_terminal = editor.lock().is_on_terminal();
    if is_on_terminal {
        shutdown::on_abrupt_exit(|| streams::write(stdout(), format!("{DISABLE_PASTE}\n").as_bytes()));
    }
    let console = Prompt {
        editor: editor.clone(),
        relay: None,
        in_colour: streams::wants_colour(),
        shows_progress: false,
    };
    let mut interpreter = Interpreter::new(engine, Selection::default(), Box::new(console));
    interpreter.interrupter().heed_sigint()?;
    editor.lock().complete_with(interpreter.completer());

    let mut outcome = interpreter.start(startup);
    loop {
        if let Outcome::Quit(status) = outcome {
            return Ok(status);
        }
        interpreter.poll_events();
        let input = editor.lock().read(interpreter.prompt());
        match input {
            Input::Line(line) => {
                editor.lock().remember(&line);
                outcome = interpreter.execute(&line);
            }
            Input::Abandoned => streams::write(io::stderr(), b"Quit\n"),
            Input::End => {
                streams::write(stdout(), b"quit\n");
                outcome = interpreter.execute("quit");
            }
        }
    }
}

/// The loop above reads commands with it, and the console reads answers and blocks.
#[derive(Clone)]
struct SharedEditor(Arc<Mutex<Editor>>);

impl SharedEditor {
    fn lock(&self) -> MutexGuard<'_, Editor> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Prompt {
    editor: SharedEditor,
    relay: Option<Relay>,
    in_colour: bool,
    shows_progress: bool,
}

impl Console for Prompt {
    fn print(&mut self, text: &Text) {
        self.progress(None);
        streams::print(text, if self.in_colour { streams::coloured } else { Text::to_string });
    }

    fn confirm(&mut self, question: &str) -> Option<bool> {
        if !self.editor.lock().is_on_terminal() {
            return None;
        }
        loop {
            let input = self.editor.lock().read(&format!("{question} (y or n) "));
            match input {
                Input::Line(answer) if answer.trim().starts_with(['y', 'Y']) => return Some(true),
                Input::Line(answer) if answer.trim().starts_with(['n', 'N']) => return Some(false),
                Input::Line(_) => self.print(&"Please answer y or n.\n".into()),
                Input::Abandoned => return Some(false),
                Input::End => return None,
            }
        }
    }

    fn read_line(&mut self, prompt: &str) -> Option<String> {
        match self.editor.lock().read(prompt) {
            Input::Line(line) => Some(line),
            Input::Abandoned | Input::End => None,
        }
    }

    fn program_terminal(&mut self) -> Result<Option<PathBuf>> {
        if self.relay.is_none() && self.editor.lock().is_on_terminal() {
            self.relay = Some(Relay::open()?);
        }
        Ok(self.relay.as_ref().map(|relay| relay.terminal().into()))
    }

    fn program_resumed(&mut self) {
        if let Some(Err(error)) = self.relay.as_mut().map(Relay::connect) {
            self.print(&Text::styled(
                Role::Warning,
                format!("warning: The program gets no input: {error}.\n"),
            ));
        }
    }

    fn program_stopped(&mut self) {
        if let Some(relay) = &mut self.relay {
            self.editor.lock().type_ahead(&relay.disconnect());
        }
    }

    fn progress(&mut self, progress: Option<&Progress>) {
        if std::mem::take(&mut self.shows_progress) {
            streams::erase_line();
        }
        if let Some(Progress { work, done, total }) = progress.filter(|_| self.in_colour) {
            streams::start_fresh_line();
            streams::print(
                &Text::styled(Role::Note, format!("{work}: {done} of {total}")),
                streams::coloured,
            );
            self.shows_progress = true;
        }
    }

    fn run_shell(&mut self, command: &mut Command) -> io::Result<Output> {
        streams::run_sharing(command)
    }
}
