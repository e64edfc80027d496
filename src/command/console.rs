//! What the interpreter needs from a front end.

use std::path::PathBuf;
use std::process::{Command, Output};

use anyhow::Result;
use wavebreak_api::Progress;

use super::UiCommand;
use crate::text::Text;

/// The user's end of a session: the plain prompt, batch mode or the full-screen interface.
pub trait Console: Send {
    /// `text` brings its own newlines, and may end in the middle of a line.
    fn print(&mut self, text: &Text);

    /// Asks a question that ends in `?`. `None` when nobody is there to answer.
    fn confirm(&mut self, question: &str) -> Option<bool>;

    /// One more line of a block such as `commands` or `define`. `None` at the end of input.
    fn read_line(&mut self, prompt: &str) -> Option<String>;

    /// The terminal for a program that is about to start. Without one it shares our streams.
    fn program_terminal(&mut self) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    /// The program has begun to run, and the `Selection` says so.
    fn program_resumed(&mut self) {}

    /// The program has stopped or ended. Its output so far should be shown before this returns.
    fn program_stopped(&mut self) {}

    /// The lines that follow explain a stop, and should be in sight all at once.
    fn explanation_begins(&mut self) {}

    /// Long work is under way, or with `None` has ended.
    fn progress(&mut self, _progress: Option<&Progress>) {}

    /// Runs a `shell` command. Whatever output this captures, the interpreter prints.
    fn run_shell(&mut self, command: &mut Command) -> std::io::Result<Output> {
        command.output()
    }

    /// Without panes, a [`UiCommand`] prints its view once as text and never reaches [`Console::ui`].
    fn has_panes(&self) -> bool {
        false
    }

    fn ui(&mut self, _command: UiCommand) -> Result<()> {
        Ok(())
    }
}
