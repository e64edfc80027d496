//! Runs one command in many threads, lanes or frames.

use anyhow::{Result, ensure};
use wavebreak_api::Focus;

use super::Interpreter;
use super::arguments::split_first;
use crate::text::{Role, Text};

#[derive(Clone, Copy, Default)]
pub struct ApplyFlags {
    /// `-q`: no headings.
    quiet: bool,
    /// `-c`: print an error and carry on.
    carry_on: bool,
    /// `-s`: leave out whatever fails or prints nothing.
    silent: bool,
}

impl ApplyFlags {
    /// The flags at the front of `text`, and the command after them.
    pub fn split(mut text: &str) -> Result<(ApplyFlags, &str)> {
        let mut flags = ApplyFlags::default();
        loop {
            let (word, rest) = split_first(text);
            match word {
                "-q" => flags.quiet = true,
                "-c" => flags.carry_on = true,
                "-s" => flags.silent = true,
                "--" => {}
                _ => break,
            }
            text = rest;
        }
        ensure!(!text.is_empty(), "Please specify a command to apply.");
        Ok((flags, text))
    }
}

impl Interpreter {
    /// Runs `command` at each focus, under that focus's heading. The selection is kept.
    pub(super) fn apply(
        &mut self,
        targets: impl IntoIterator<Item = (Focus, Text)>,
        flags: ApplyFlags,
        command: &str,
    ) -> Result<()> {
        let before = self.selection.get();
        let result = targets
            .into_iter()
            .try_for_each(|(focus, heading)| self.apply_at(focus, heading, flags, command));
        // A command that moved the program leaves the focus where that stopped.
        if self.selection.get().stop == before.stop {
            self.return_to(before.focus);
            self.selection.update(|selected| selected.line = before.line);
        }
        result
    }

    fn apply_at(&mut self, focus: Focus, heading: Text, flags: ApplyFlags, command: &str) -> Result<()> {
        self.check_interrupt()?;
        if self.selection.focus().is_some() {
            self.enter_process(focus.process)?;
        }
        self.selection.update(|selected| selected.focus = selected.focus.and(Some(focus)));
        let (output, result) = self.capture(command);
        if flags.silent && (result.is_err() || output == Text::default()) {
            return Ok(());
        }
        if !flags.quiet {
            self.say(heading);
        }
        self.print(output);
        match result {
            Err(error) if flags.carry_on => self.say(Text::styled(Role::Note, format!("{error:#}"))),
            result => result?,
        }
        Ok(())
    }
}
