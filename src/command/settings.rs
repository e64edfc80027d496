//! The settings that the command line keeps for itself, and the way to the engine's.

use std::collections::HashMap;

use anyhow::{Context, Result};
use wavebreak_api::request::{GetSettings, SetSettings};
use wavebreak_api::{PrintOptions, Settings};

use super::Interpreter;

#[derive(Clone)]
pub struct Preferences {
    pub backtrace_limit: Option<usize>,
    pub confirm: bool,
    /// At each stop, also disassemble the rest of the line.
    pub disassemble_next_line: bool,
    pub list_size: Option<usize>,
    /// `None` asks.
    pub pending_breakpoints: Option<bool>,
    pub print: PrintOptions,
    pub prompt: String,
    pub thread_events: bool,
    pub trace_commands: bool,
    /// The values given to gdb settings that change nothing here.
    pub without_effect: HashMap<String, String>,
}

impl Default for Preferences {
    fn default() -> Preferences {
        Preferences {
            backtrace_limit: None,
            confirm: true,
            disassemble_next_line: false,
            list_size: Some(10),
            pending_breakpoints: None,
            print: PrintOptions::default(),
            prompt: "(wavebreak) ".into(),
            thread_events: true,
            trace_commands: false,
            without_effect: HashMap::new(),
        }
    }
}

impl Interpreter {
    pub(super) fn settings(&self) -> Result<Settings> {
        Ok(self.engine.call(GetSettings {})?)
    }

    pub(super) fn change_settings(&mut self, change: impl FnOnce(&mut Settings)) -> Result<()> {
        let mut settings = self.settings()?;
        change(&mut settings);
        Ok(self.engine.call(SetSettings { settings })?)
    }
}

pub fn with(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (setting, command) = text.split_once(" -- ").context("Usage: with SETTING [VALUE] -- COMMAND")?;
    let (preferences, launch) = (interpreter.preferences.clone(), interpreter.launch.clone());
    let settings = interpreter.settings()?;
    let result = interpreter.run(&format!("set {setting}")).and_then(|()| interpreter.run(command));
    (interpreter.preferences, interpreter.launch) = (preferences, launch);
    interpreter.engine.call(SetSettings { settings })?;
    result
}
