//! Runs one command in many threads, lanes or frames.

use anyhow::{Result, ensure};
use wavebreak_api::Focus;

use super::arguments::split_first;
use super::entry::AtOnce;
use super::{Interpreter, table};
use crate::text::{Role, Text};

const TARGETS_AT_ONCE: usize = 512;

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
        let mut targets = targets.into_iter();
        self.scripts.applications += 1;
        let result = match self.quicker_way(command).filter(|_| !flags.silent) {
            Some(at_once) => self.apply_at_once(targets.collect(), flags, command, at_once),
            None => targets.try_for_each(|(focus, heading)| self.apply_at(focus, heading, flags, command)),
        };
        self.scripts.applications -= 1;
        // A command that moved the program leaves the focus where that stopped.
        if self.selection.get().stop == before.stop {
            self.return_to(before.focus);
            self.selection.update(|selected| selected.line = before.line);
        }
        result
    }

    /// `None` if the line has arguments, or if anything else would happen along with it.
    fn quicker_way(&self, line: &str) -> Option<AtOnce> {
        let line = self.definitions.expand_alias(line);
        let (command, arguments) = table::find(&line).ok()?;
        let names =
            [line.to_string(), format!("hook-{}", command.name), format!("hookpost-{}", command.name)];
        let is_redefined = names.iter().any(|name| self.definitions.body_for(name).is_some());
        command.at_once.filter(|_| arguments.is_empty() && !is_redefined && !self.is_recording())
    }

    fn apply_at_once(
        &mut self,
        targets: Vec<(Focus, Text)>,
        flags: ApplyFlags,
        command: &str,
        at_once: AtOnce,
    ) -> Result<()> {
        let of_processes = targets.chunk_by(|one, other| one.0.process == other.0.process);
        for batch in of_processes.flat_map(|targets| targets.chunks(TARGETS_AT_ONCE)) {
            self.check_interrupt()?;
            let focuses: Vec<_> = batch.iter().map(|(focus, _)| *focus).collect();
            let is_entered =
                self.selection.focus().is_some() && self.enter_process(focuses[0].process).is_ok();
            let mut outputs = if is_entered { at_once(self, &focuses) } else { Vec::new() }.into_iter();
            let mut text = Text::default();
            for (focus, heading) in batch {
                match outputs.next().flatten() {
                    Some(output) if flags.quiet => text = text.then(output),
                    Some(output) => text = text.then(heading.clone()).plain("\n").then(output),
                    None => {
                        self.print(std::mem::take(&mut text));
                        self.apply_at(*focus, heading.clone(), flags, command)?;
                    }
                }
            }
            self.print(text);
        }
        Ok(())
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
