//! Jobs that were started elsewhere: attaching to them.

use anyhow::{Context, Result};
use wavebreak_api::Origin;
use wavebreak_api::request::Attach;

use super::Interpreter;
use super::arguments::required;
use super::entry::{Area, Command};

pub const AREA: Area =
    Area { name: "jobs", title: "Running jobs and core files", commands: COMMANDS, settings: &[] };

const COMMANDS: &[Command] = &[Command::new("attach", "PID", attach).help(
    "Stop a running process and its waves, and debug it.\n\
     `detach` or `quit` lets it run on. So does anything that ends the debugger.",
)];

fn attach(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let text = required(text, "process-id to attach")?;
    let pid = text.parse().ok().with_context(|| format!("Illegal process-id: {text}."))?;
    interpreter.discard_process("A program is being debugged already. Kill it?")?;
    if interpreter.is_typed() {
        interpreter.say(format!("Attaching to process {pid}"));
    }
    let opened = interpreter.call(Attach { pid })?;
    interpreter.use_program(opened.program);
    interpreter.selection.update(|selected| selected.origin = Origin::Attached);
    interpreter.await_stop()
}
