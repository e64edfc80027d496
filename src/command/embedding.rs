//! The interpreter as an editor's protocol uses it, with typed data in place of command lines.

use std::path::Path;
use std::sync::atomic::Ordering;

use anyhow::Result;
use wavebreak_api::{Focus, Frame, LaunchSpec, Motion, PrintOptions, TaskInfo};

use super::{AREAS, Interpreter, Outcome, gdb_only, program, table};

impl Interpreter {
    /// Does `work` as if it were one typed command, followed by those of a breakpoint that it hit.
    pub fn undertake(&mut self, work: impl FnOnce(&mut Interpreter) -> Result<()>) -> Outcome {
        self.attempt(|interpreter| {
            let result = work(interpreter);
            interpreter.take_events();
            result.and_then(|()| interpreter.run_stop_commands())
        })
    }

    /// Runs what the user has typed: one line, or several, which may hold whole blocks.
    pub fn run_typed(&mut self, text: &str) -> Result<()> {
        if text.trim().contains('\n') { self.run_untyped(text) } else { self.run_line(text) }
    }

    /// Runs lines as a script's, which are neither announced nor asked about.
    pub fn run_untyped(&mut self, text: &str) -> Result<()> {
        self.run_block(text.lines().map(String::from).collect())
    }

    /// Runs a command that leaves the program where it is, and gives what it would have printed.
    pub fn output_of(&mut self, line: &str) -> Result<String> {
        self.interrupted.store(false, Ordering::SeqCst);
        let (text, result) = self.capture(line);
        result.map(|()| text.to_string())
    }

    /// Each setting that has been set since the last call, with the sentence that shows it.
    pub fn take_changed_settings(&mut self) -> Vec<(&'static str, String)> {
        let names = std::mem::take(&mut self.changed_settings);
        let settings =
            AREAS.iter().flat_map(|area| area.settings).filter(|setting| names.contains(setting.name));
        settings.filter_map(|setting| Some((setting.name, (setting.show)(self).ok()?))).collect()
    }

    pub fn is_command(&self, line: &str) -> bool {
        let line = self.definitions.expand_alias(line);
        self.definitions.body_for(&line).is_some()
            || gdb_only::knows(&line)
            || table::matches("", table::split_word(&line).0).len() == 1
    }

    pub fn load_program(&mut self, path: &Path) -> Result<()> {
        self.interrupted.store(false, Ordering::SeqCst);
        program::load(self, path)
    }

    /// Moves the program from `focus`, and returns once it has stopped or ended.
    pub fn move_program(&mut self, focus: Focus, motion: Motion) -> Result<()> {
        self.selection.update(|selected| selected.focus = Some(focus));
        self.steps_quietly = true;
        let result = self.resume(motion);
        self.steps_quietly = false;
        result
    }

    /// Selects a focus in `task` without a word.
    pub fn select_in(&mut self, task: &TaskInfo, focus: Focus) -> Result<Frame> {
        let frame = self.select(focus)?;
        self.remember_lane(task, focus);
        Ok(frame)
    }

    /// What the next `run` starts the program with.
    pub fn launch_spec(&mut self) -> &mut LaunchSpec {
        &mut self.launch
    }

    pub fn print_options(&self) -> PrintOptions {
        self.preferences.print.clone()
    }
}
