//! Reads the user's lines: with editing, history and completion on a terminal, and plainly otherwise.

use std::collections::VecDeque;
use std::io::{BufRead, IsTerminal, stdin, stdout};

use anyhow::Result;
use nix::sys::signal::{SigHandler, Signal, signal};
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{CompletionType, Config, Context, Helper};

use super::streams;
use crate::command::Completer;
use crate::history;
use crate::text::clean;

pub enum Input {
    Line(String),
    /// Ctrl-C.
    Abandoned,
    End,
}

pub struct Editor {
    terminal: Option<rustyline::Editor<Tab, MemHistory>>,
    /// Whole lines that were pasted or typed early, and the unfinished one after them.
    ahead: VecDeque<String>,
    unfinished: String,
}

impl Editor {
    /// Call it before handling SIGINT.
    pub fn new() -> Result<Editor> {
        let is_on_terminal = stdin().is_terminal() && stdout().is_terminal();
        let terminal = is_on_terminal.then(line_editor).transpose()?;
        Ok(Editor { terminal, ahead: VecDeque::new(), unfinished: String::new() })
    }

    pub fn is_on_terminal(&self) -> bool {
        self.terminal.is_some()
    }

    pub fn complete_with(&mut self, completer: Completer) {
        if let Some(terminal) = &mut self.terminal {
            terminal.set_helper(Some(Tab(completer)));
        }
    }

    pub fn remember(&mut self, line: &str) {
        if self.terminal.as_mut().is_some_and(|terminal| terminal.add_history_entry(line).unwrap_or(false)) {
            history::remember(line);
        }
    }

    /// Makes `text` what is read next.
    pub fn type_ahead(&mut self, text: &str) {
        self.unfinished += text;
        while let Some((line, rest)) = self.unfinished.split_once(['\n', '\r']) {
            self.ahead.push_back(line.into());
            self.unfinished = rest.into();
        }
    }

    pub fn read(&mut self, prompt: &str) -> Input {
        if let Some(line) = self.ahead.pop_front() {
            streams::write(stdout(), clean(&format!("{prompt}{line}\n")).as_bytes());
            return Input::Line(line);
        }
        let Some(terminal) = &mut self.terminal else { return read_plainly(prompt) };
        streams::start_fresh_line();
        let typed = std::mem::take(&mut self.unfinished);
        match terminal.readline_with_initial(&clean(prompt), (&clean(&typed), "")) {
            Ok(text) => {
                // A paste arrives as one text of many lines.
                let mut lines = text.lines().map(String::from);
                let first = lines.next().unwrap_or_default();
                self.ahead.extend(lines.filter(|line| !line.trim().is_empty()));
                Input::Line(first)
            }
            Err(ReadlineError::Interrupted) => Input::Abandoned,
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                Input::Abandoned
            }
            Err(_) => Input::End,
        }
    }
}

fn line_editor() -> Result<rustyline::Editor<Tab, MemHistory>> {
    let config = Config::builder().completion_type(CompletionType::List).history_ignore_space(true);
    let config = config.max_history_size(history::LIMIT)?.check_cursor_position(false).build();
    let mut editor = rustyline::Editor::with_history(config.clone(), MemHistory::with_config(&config))?;
    remove_signal_handlers()?;
    for line in history::load() {
        editor.add_history_entry(clean(&line))?;
    }
    Ok(editor)
}

/// rustyline's lack SA_RESTART, so they would fail the engine's system calls. Its `signal-hook`
/// feature is no way out: with that it overlooks keys that arrive together.
#[allow(unsafe_code)]
fn remove_signal_handlers() -> Result<()> {
    for handled in [Signal::SIGINT, Signal::SIGWINCH] {
        // SAFETY: the default action runs none of our code.
        unsafe { signal(handled, SigHandler::SigDfl) }?;
    }
    Ok(())
}

fn read_plainly(prompt: &str) -> Input {
    streams::write(stdout(), prompt.as_bytes());
    let mut line = Vec::new();
    match stdin().lock().read_until(b'\n', &mut line) {
        Ok(1..) => {
            Input::Line(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim_end().into())
        }
        _ => Input::End,
    }
}

/// What the Tab key does.
struct Tab(Completer);

impl rustyline::completion::Completer for Tab {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let completions = self.0.complete(&line[..cursor]);
        Ok((completions.start, completions.candidates))
    }
}

impl rustyline::hint::Hinter for Tab {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Tab {}

impl rustyline::validate::Validator for Tab {}

impl Helper for Tab {}
