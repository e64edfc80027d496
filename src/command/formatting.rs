//! Types, formatted output, and the settings for how objects are printed.

use anyhow::{Result, bail};
use wavebreak_api::request::{DescribeType, Evaluate, ListNames, Printf};
use wavebreak_api::{NameKind, Purpose, TypeDetail};

use super::arguments::{required, split_format};
use super::entry::{Area, Command, Completion, Setting, switch};
use super::{Interpreter, describe};
use crate::text::Text;

pub const AREA: Area =
    Area { name: "types", title: "Types and formatted output", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("whatis", "EXPRESSION|TYPE", |interpreter, text| describe_type(interpreter, text, TypeDetail::Name))
        .completes(Completion::Expression)
        .help("Print the name of an expression's type, or what a typedef stands for."),
    Command::new("ptype", "[/o] EXPRESSION|TYPE", |interpreter, text| describe_type(interpreter, text, TypeDetail::Definition))
        .completes(Completion::Expression)
        .help("Print a type with its members; with `/o`, also their offsets and the holes between them."),
    Command::new("printf", "\"FORMAT\", EXPRESSION...", printf).completes(Completion::Expression).help(
        "Print values as C's `printf` would.\n`%s` takes a `std::string` too, and `%V` any value as `output` shows it.",
    ),
    Command::new("show convenience", "", list_convenience_variables).aliases(&["conv"]).help("List the convenience variables and their values."),
];

const OUTPUT_RADIX: Setting = Setting {
    name: "output-radix",
    usage: "10|16",
    help: "Print integers in decimal or in hexadecimal.",
    set: |interpreter, value| {
        interpreter.preferences.print.hexadecimal = match value {
            "10" => false,
            "16" | "0x10" => true,
            _ => bail!("Unsupported output radix ``{value}''; there are 10 and 16."),
        };
        Ok(())
    },
    show: |interpreter| {
        let radix = if interpreter.preferences.print.hexadecimal { 16 } else { 10 };
        Ok(format!("Default output radix for printing of values is {radix}."))
    },
};

const SETTINGS: &[Setting] = &[
    switch!(
        "print object",
        preferences.print.dynamic_types,
        "Printing of object's derived type based on vtable info",
        "Print an object, or a pointer to one, as the class that it really has."
    ),
    switch!(
        "print static-members",
        preferences.print.static_members,
        "Printing of C++ static members",
        "Print a class's static members with each object; on at first."
    ),
    switch!(
        "print null-stop",
        preferences.print.null_stop,
        "Printing of char arrays to stop at first null char",
        "End a `char` array at its first zero."
    ),
    switch!(
        "print array-indexes",
        preferences.print.array_indexes,
        "Printing of array indexes",
        "Print each element's index."
    ),
    switch!(
        "print raw-values",
        preferences.print.raw,
        "Printing of raw values",
        "Print containers and other library types member by member, as `print/r` does."
    ),
    OUTPUT_RADIX,
];

fn describe_type(interpreter: &mut Interpreter, text: &str, mut detail: TypeDetail) -> Result<()> {
    let (flags, expression) = split_format(text);
    match flags {
        "" | "r" => {}
        "o" if detail == TypeDetail::Definition => detail = TypeDetail::Layout,
        _ => bail!("unrecognized flag '{flags}'"),
    }
    let focus = interpreter.selection.focus();
    let description = interpreter.call(DescribeType { focus, expression: expression.into(), detail })?;
    interpreter.say(description);
    Ok(())
}

fn printf(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let arguments = required(text, "format-control string and values to print")?.into();
    let output = interpreter.call(Printf { focus: interpreter.selection.focus(), arguments })?;
    interpreter.print(output.into());
    Ok(())
}

fn list_convenience_variables(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let focus = interpreter.selection.focus();
    for name in interpreter.engine.call(ListNames { focus, kind: NameKind::Convenience })? {
        let (expression, options) = (format!("${name}"), interpreter.preferences.print.clone());
        let value = interpreter.call(Evaluate { focus, expression, options, purpose: Purpose::Observe })?;
        interpreter.say(Text::from(format!("${name} = ")).then(describe::value(&value)));
    }
    Ok(())
}
