//! Where a command's output goes: the console, a log, another command, or a JSON record.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Value as Json, json};
use wavebreak_api::{Event, Request};
use wavebreak_engine::private_file;

use super::Interpreter;
use super::arguments::{on_off, parse_path, parse_switch};
use super::entry::{Area, Command, Setting, switch};
use crate::text::{Text, json_line};

pub const AREA: Area = Area { name: "logging", title: "Logging", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("set logging on", "[FILE]", |interpreter, file| {
        if !file.is_empty() {
            interpreter.output.log_path = parse_path(file)?;
        }
        enable_logging(interpreter, "on")
    })
    .help("The older spelling of `set logging enabled on`."),
    Command::new("set logging off", "", |interpreter, _| enable_logging(interpreter, "off"))
        .help("The older spelling of `set logging enabled off`."),
];

const SETTINGS: &[Setting] = &[
    Setting {
        name: "logging enabled",
        usage: "on|off",
        help: "Copy the debugger's output to the log file.",
        set: enable_logging,
        show: |interpreter| Ok(format!("Logging is {}.", on_off(interpreter.output.log.is_some()))),
    },
    Setting {
        name: "logging file",
        usage: "FILE",
        help: "The log file; `wavebreak.txt` at first.",
        set: |interpreter, file| parse_path(file).map(|path| interpreter.output.log_path = path),
        show: |interpreter| {
            Ok(format!("The current logfile is \"{}\".", interpreter.output.log_path.display()))
        },
    },
    switch!(
        "logging overwrite",
        output.log_overwrites,
        "Overwriting the log",
        "Empty the log file when logging starts."
    ),
    switch!(
        "logging redirect",
        output.log_redirects,
        "Redirecting to the log",
        "Send output to the log file alone."
    ),
];

pub struct Output {
    /// Innermost last, like `records`.
    captures: Vec<Text>,
    log: Option<File>,
    log_path: PathBuf,
    log_overwrites: bool,
    log_redirects: bool,
    json: Option<Box<dyn Write + Send>>,
    records: Vec<Record>,
}

impl Default for Output {
    fn default() -> Output {
        Output {
            captures: Vec::new(),
            log: None,
            log_path: "wavebreak.txt".into(),
            log_overwrites: false,
            log_redirects: false,
            json: None,
            records: Vec::new(),
        }
    }
}

/// What `--json` prints for one command.
#[derive(Default, Serialize)]
struct Record {
    command: String,
    ok: bool,
    error: Option<String>,
    replies: Vec<Json>,
    events: Vec<Event>,
    text: String,
}

impl Interpreter {
    /// From now on, writes a line of JSON for each command in place of its text.
    pub fn report_as_json(&mut self, destination: impl Write + Send + 'static) {
        self.output.json = Some(Box::new(destination));
    }

    /// Prints `text` as it is, with no newline added.
    pub(super) fn print(&mut self, text: Text) {
        let output = &mut self.output;
        if let Some(capture) = output.captures.last_mut().filter(|_| !text.is_diagnostic()) {
            *capture = std::mem::take(capture).then(text);
            return;
        }
        if let Some(log) = &mut output.log {
            if let Err(error) = log.write_all(text.to_string().as_bytes()) {
                output.log = None;
                self.warn(format!("Logging has stopped: {error}."));
            } else if output.log_redirects && !text.is_diagnostic() {
                return;
            }
        }
        match self.output.records.last_mut() {
            Some(record) => record.text += &text.to_string(),
            None => self.console.print(&text),
        }
    }

    /// Runs a command, and returns its output rather than printing it.
    pub(super) fn capture(&mut self, line: &str) -> (Text, Result<()>) {
        self.output.captures.push(Text::default());
        let result = self.run(line);
        (self.output.captures.pop().unwrap_or_default(), result)
    }

    /// Does the work of `command`, and writes its record if those are wanted.
    pub(super) fn recorded(
        &mut self,
        command: &str,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.output.json.is_none() {
            return work(self);
        }
        self.output.records.push(Record { command: command.into(), ok: true, ..Record::default() });
        let result = work(self);
        if let Err(error) = &result {
            self.record_error(&format!("{error:#}"));
        }
        if let (Some(record), Some(json)) = (self.output.records.pop(), &mut self.output.json) {
            let line = json_line(&serde_json::to_string(&record)?);
            // A reader that has gone away is no reason to fail the command.
            let _ = json.write_all(line.as_bytes());
        }
        result
    }

    pub(super) fn record_reply(&mut self, request: Request, answer: &impl Serialize) {
        if let Some(record) = self.output.records.last_mut()
            && let Ok(Json::Object(request)) = serde_json::to_value(request)
        {
            record.replies.extend(request.keys().map(|name| json!({ name: answer })));
        }
    }

    pub(super) fn is_recording(&self) -> bool {
        !self.output.records.is_empty()
    }

    /// For what a command reports that is no reply of the engine's.
    pub(super) fn record(&mut self, name: &str, result: &impl Serialize) {
        if let Some(record) = self.output.records.last_mut() {
            record.replies.push(json!({ name: result }));
        }
    }

    pub(super) fn record_event(&mut self, event: &Event) {
        if let Some(record) = self.output.records.last_mut().filter(|_| !matches!(event, Event::Progress(_)))
        {
            record.events.push(event.clone());
        }
    }

    pub(super) fn record_error(&mut self, message: &str) {
        if let Some(record) = self.output.records.last_mut() {
            (record.ok, record.error) = (false, Some(message.into()));
        }
    }
}

fn enable_logging(interpreter: &mut Interpreter, value: &str) -> Result<()> {
    let enable = parse_switch(value)?;
    let Output { log_path, log_overwrites, log_redirects, .. } = &interpreter.output;
    let (path, overwrites, redirects) = (log_path.clone(), *log_overwrites, *log_redirects);
    let was_logging = interpreter.output.log.take().is_some();
    if !enable {
        if was_logging && interpreter.is_typed() {
            interpreter.say(format!("Done logging to {}.", path.display()));
        }
        return Ok(());
    }
    let emptied = if overwrites { private_file::write(&path, "") } else { Ok(()) };
    let log = emptied.and_then(|()| private_file::append(&path));
    let log = log.with_context(|| format!("Cannot write {}", path.display()))?;
    if interpreter.is_typed() {
        let verb = if redirects { "Redirecting" } else { "Copying" };
        interpreter.say(format!("{verb} output to {}.", path.display()));
    }
    interpreter.output.log = Some(log);
    Ok(())
}
