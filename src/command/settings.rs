//! The settings that the command line keeps for itself, and the way to the engine's.

use std::collections::HashMap;

use anyhow::Result;
use wavebreak_api::request::{GetSettings, SetSettings};
use wavebreak_api::{PrintOptions, Settings};

use super::Interpreter;

pub struct Preferences {
    pub confirm: bool,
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
            confirm: true,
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
    pub(super) fn change_settings(&mut self, change: impl FnOnce(&mut Settings)) -> Result<()> {
        let mut settings = self.engine.call(GetSettings {})?;
        change(&mut settings);
        Ok(self.engine.call(SetSettings { settings })?)
    }
}
