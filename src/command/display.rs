//! The values that are printed at every stop.

use anyhow::Result;
use wavebreak_api::request::ListLocalsUsed;
use wavebreak_api::{Purpose, SourceLine};

use super::arguments::split_format;
use super::{Interpreter, describe, memory};
use crate::text::{Role, Text};

#[derive(Default)]
pub struct Displays {
    shown: Vec<Display>,
    created: u32,
}

#[derive(Clone)]
struct Display {
    number: u32,
    format: String,
    expression: String,
    enabled: bool,
    /// The declarations of the locals that it names, which tie it to their block.
    locals: Vec<Option<SourceLine>>,
}

impl Display {
    fn examines_memory(&self) -> bool {
        self.format.contains(|c: char| c.is_ascii_digit() || "isbhwg".contains(c))
    }

    /// `/x count`, or `count`.
    fn arguments(&self) -> String {
        let Display { format, expression, .. } = self;
        if format.is_empty() { expression.clone() } else { format!("/{format} {expression}") }
    }
}

impl Interpreter {
    /// One that is out of scope here is left out.
    pub(super) fn show_displays(&mut self) {
        for display in self.displays.shown.clone().iter().filter(|display| display.enabled) {
            if self.is_in_scope(display)
                && let Ok(text) = render(self, display)
            {
                self.say(text);
            }
        }
    }

    fn is_in_scope(&self, display: &Display) -> bool {
        self.locals_in(&display.expression).is_ok_and(|locals| locals == display.locals)
    }

    fn locals_in(&self, expression: &str) -> Result<Vec<Option<SourceLine>>> {
        Ok(self
            .engine
            .call(ListLocalsUsed { focus: self.selection.focus(), expression: expression.into() })?)
    }
}

fn render(interpreter: &mut Interpreter, display: &Display) -> Result<Text> {
    let (number, arguments) = (display.number, display.arguments());
    if display.examines_memory() {
        let rows = memory::preview(interpreter, &display.format, &display.expression)?;
        let separator = if rows.len() > 1 || display.format.contains('i') { "\n" } else { "  " };
        let heading = Text::from(format!("{number}: x{arguments}"));
        return Ok(rows.into_iter().fold(heading, |text, row| text.plain(separator).then(row)));
    }
    let value = interpreter.evaluate(&arguments, Purpose::Execute)?;
    Ok(Text::from(format!("{number}: "))
        .with(Role::Variable, arguments)
        .plain(" = ")
        .then(describe::value(&value)))
}

pub fn add(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (format, expression) = split_format(text);
    if expression.is_empty() {
        interpreter.show_displays();
        return Ok(());
    }
    let number = interpreter.displays.created + 1;
    let locals = interpreter.locals_in(expression)?;
    let display =
        Display { number, format: format.into(), expression: expression.into(), enabled: true, locals };
    match render(interpreter, &display) {
        Ok(text) => interpreter.say(text),
        // Scripts set up `display/i $pc` before there is a pc.
        Err(_) if interpreter.selection.focus().is_none() => {}
        Err(error) => return Err(error),
    }
    interpreter.displays.created = number;
    interpreter.displays.shown.push(display);
    Ok(())
}

fn chosen(interpreter: &mut Interpreter, list: &str) -> Result<impl Fn(&Display) -> bool + use<>> {
    let ids = interpreter.ids(list)?;
    for range in &ids.0 {
        if !interpreter.displays.shown.iter().any(|display| range.contains(&display.number)) {
            interpreter.complain(format!("No display number {}.", range.start()));
        }
    }
    Ok(move |display: &Display| ids.contains(display.number))
}

pub fn delete(interpreter: &mut Interpreter, list: &str) -> Result<()> {
    if list.is_empty() {
        interpreter.confirm("Delete all auto-display expressions?")?;
    }
    let is_chosen = chosen(interpreter, list)?;
    interpreter.displays.shown.retain(|display| !is_chosen(display));
    Ok(())
}

pub fn set_enabled(interpreter: &mut Interpreter, list: &str, enabled: bool) -> Result<()> {
    let is_chosen = chosen(interpreter, list)?;
    for display in interpreter.displays.shown.iter_mut().filter(|display| is_chosen(display)) {
        display.enabled = enabled;
    }
    Ok(())
}

pub fn list(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let row = |display: &Display| {
        format!(
            "\n{}:   {}  {}{}",
            display.number,
            if display.enabled { "y" } else { "n" },
            display.arguments(),
            if interpreter.is_in_scope(display) {
                ""
            } else {
                " (cannot be evaluated in the current context)"
            }
        )
    };
    let rows: String = interpreter.displays.shown.iter().map(row).collect();
    interpreter.say(match rows.is_empty() {
        true => "There are no auto-display expressions now.".into(),
        false => format!("Auto-display expressions now in effect:\nNum Enb Expression{rows}"),
    });
    Ok(())
}
