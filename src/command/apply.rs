//! Runs one command in many threads, lanes or frames.

use std::sync::Arc;

use anyhow::{Result, ensure};
use wavebreak_api::request::Backtraces;
use wavebreak_api::{Focus, Stack, StackEnd};

use super::arguments::split_first;
use super::stack::FRAMES_AT_ONCE;
use super::{Interpreter, describe, table};
use crate::text::{Role, Text};

const STACKS_AT_ONCE: usize = 512;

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
        let result = match self.is_plain_backtrace(command) && !flags.silent {
            true => self.apply_backtrace(targets, flags, command),
            false => targets.try_for_each(|(focus, heading)| self.apply_at(focus, heading, flags, command)),
        };
        // A command that moved the program leaves the focus where that stopped.
        if self.selection.get().stop == before.stop {
            self.return_to(before.focus);
            self.selection.update(|selected| selected.line = before.line);
        }
        result
    }

    /// Whether `command` would print the whole stack and do nothing else.
    fn is_plain_backtrace(&self, command: &str) -> bool {
        let line = self.definitions.expand_alias(command);
        table::find(&line)
            .is_ok_and(|(command, arguments)| command.name == "backtrace" && arguments.is_empty())
            && [&line, "hook-backtrace", "hookpost-backtrace"]
                .iter()
                .all(|name| self.definitions.body_for(name).is_none())
            && !self.is_recording()
    }

    /// Asks for many stacks at once, and prints them at once. Any that is out of the ordinary has its own turn.
    fn apply_backtrace(
        &mut self,
        targets: impl Iterator<Item = (Focus, Text)>,
        flags: ApplyFlags,
        command: &str,
    ) -> Result<()> {
        let targets: Vec<_> = targets.collect();
        let of_processes = targets.chunk_by(|one, other| one.0.process == other.0.process);
        for batch in of_processes.flat_map(|targets| targets.chunks(STACKS_AT_ONCE)) {
            self.check_interrupt()?;
            let (mut text, mut last) = (Text::default(), None::<(Arc<Stack>, Text)>);
            for ((focus, heading), stack) in batch.iter().zip(self.whole_stacks(batch)) {
                let Some(stack) = stack else {
                    self.print(std::mem::take(&mut text));
                    self.apply_at(*focus, heading.clone(), flags, command)?;
                    continue;
                };
                last.take_if(|(known, _)| !Arc::ptr_eq(known, &stack));
                let (_, lines) = last.get_or_insert_with(|| (Arc::clone(&stack), stack_lines(&stack)));
                if !flags.quiet {
                    text = text.then(heading.clone()).plain("\n");
                }
                text = text.then(lines.clone());
            }
            self.print(text);
        }
        Ok(())
    }

    /// The targets are of one process.
    fn whole_stacks(&mut self, targets: &[(Focus, Text)]) -> Vec<Option<Arc<Stack>>> {
        let focuses = targets.iter().map(|(focus, _)| *focus).collect();
        let limit = self.preferences.backtrace_limit.unwrap_or(usize::MAX).min(FRAMES_AT_ONCE);
        let is_entered = self.selection.focus().is_some() && self.enter_process(targets[0].0.process).is_ok();
        let stacks = is_entered.then(|| self.engine.call(Backtraces { focuses, limit }).ok()).flatten();
        let mut stacks = stacks.unwrap_or_default();
        stacks.resize(targets.len(), None);
        stacks.into_iter().map(|stack| stack.filter(|stack| stack.end != StackEnd::More)).collect()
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

fn stack_lines(stack: &Stack) -> Text {
    let lines = stack
        .frames
        .iter()
        .fold(Text::default(), |text, frame| text.then(describe::numbered_frame(frame)).plain("\n"));
    match &stack.end {
        StackEnd::Stopped(reason) => lines.then(describe::stopped_backtrace(reason)).plain("\n"),
        StackEnd::More | StackEnd::Outermost => lines,
    }
}
