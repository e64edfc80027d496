//! Printing and changing values and registers.

use anyhow::{Result, bail, ensure};
use wavebreak_api::request::{Evaluate, ReadRegisters};
use wavebreak_api::{PrintOptions, Purpose, Value};

use super::arguments::{on_off, parse_limit, parse_switch, required, split_first, split_format};
use super::entry::{Area, Command, Completion, Setting, limit, switch};
use super::{Interpreter, describe, display, memory, search};
use crate::registers::{self, Extent};

pub const AREA: Area =
    Area { name: "data", title: "Values, memory and registers", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("print", "[OPTION... --] [/FORMAT] [EXPRESSION]", print)
        .aliases(&["p", "inspect"])
        .completes(Completion::Expression)
        .repeats()
        .help(
            "Print a value, and keep it as `$N`.\n\
             The formats are x (hex), d, u, o, t (binary), z (padded hex), c, f, a (address), s and r (raw). Options such as \
             `-pretty` and `-elements N` stand for `set print` once. On a wave the value is the \
             selected lane's.",
        ),
    Command::new("output", "[/FORMAT] EXPRESSION", output)
        .completes(Completion::Expression)
        .help("Print a value alone: no `$N`, no newline."),
    Command::new("call", "EXPRESSION", call).completes(Completion::Expression).help("Like `print`, but silent about `void`."),
    Command::new("set", "SETTING [VALUE]|ASSIGNMENT", assign)
        .completes(Completion::Expression)
        .help("Change a setting, or evaluate an assignment such as `set $i = 0`."),
    Command::new("set variable", "ASSIGNMENT", assign)
        .aliases(&["var"])
        .completes(Completion::Expression)
        .help("Evaluate an assignment, even to a variable that is named like a setting."),
    Command::prefix("set print").aliases(&["p", "pr"]).help("Change how values are printed."),
    Command::new("find", "[/SIZE] [/COUNT] START, END|+LENGTH, VALUE...", search::find).completes(Completion::Expression).help(
        "Search memory for a sequence of values.\n\
         Each is as long as its type, unless a size is given: b, h, w or g. COUNT is the most matches to print.",
    ),
    Command::new("display", "[/FORMAT] [EXPRESSION]", display::add).aliases(&["disp"]).completes(Completion::Expression).help(
        "Print a value at every stop where it has one, or all such values now.\n\
         With `i`, `s`, a count or a size, it is shown as `x` would: `display/i $pc`.",
    ),
    Command::new("undisplay", "[N...]", display::delete).help("Stop displaying some values, or all."),
    Command::new("delete display", "[N...]", display::delete).help("The same as `undisplay`."),
    Command::new("enable display", "[N...]", |interpreter, list| display::set_enabled(interpreter, list, true))
        .help("Display values again."),
    Command::new("disable display", "[N...]", |interpreter, list| display::set_enabled(interpreter, list, false))
        .help("Keep displays, but do not show them."),
    Command::new("info display", "", display::list).aliases(&["di", "dis", "disp"]).help("List the values that are displayed at every stop."),
    Command::new("x", "[/COUNT FORMAT SIZE] [ADDRESS]", memory::examine)
        .completes(Completion::Expression)
        .repeats_without_arguments()
        .help(
            "Examine memory, as in `x/4xw buffer`.\n\
             The formats are those of `print`, and i (instructions). The sizes are b, h, w and g: 1, 2, 4 and 8 \
             bytes. A negative count goes backwards. A GPU's other address spaces are written `local#0x40`.",
        ),
    Command::new("dump binary memory", "FILE START END", memory::dump)
        .completes(Completion::Path)
        .help("Write the bytes from START up to END to a file."),
    Command::new("dump memory", "FILE START END", memory::dump)
        .completes(Completion::Path)
        .help("The same as `dump binary memory`."),
    Command::new("info registers", "[NAME|GROUP...]", |interpreter, names| list_registers(interpreter, names, Extent::Brief))
        .aliases(&["r"])
        .repeats()
        .help(
            "Print the everyday registers, or those named.\n\
             A wave's vector registers are folded to a line each; name one to see every lane.",
        ),
    Command::new("info all-registers", "[NAME|GROUP...]", |interpreter, names| {
        list_registers(interpreter, names, Extent::Everything)
    })
    .help("Print every register in full."),
];

const SETTINGS: &[Setting] = &[
    Setting {
        name: "print address",
        usage: "on|off",
        help: "Whether frames, pointers and references show their addresses; on at first.",
        set: |interpreter, value| {
            let shown = parse_switch(value)?;
            interpreter.preferences.print.addresses = shown;
            interpreter.change_settings(|settings| settings.hide_addresses = !shown)
        },
        show: |interpreter| {
            Ok(format!("Printing of addresses is {}.", on_off(interpreter.preferences.print.addresses)))
        },
    },
    switch!(
        "print pretty",
        preferences.print.pretty,
        "Pretty formatting of structures",
        "Print each member of a structure on a line of its own."
    ),
    limit!(
        "print elements",
        preferences.print.max_elements,
        "Limit on string chars or array elements to print",
        "The most elements of an array or string to print; 200 at first."
    ),
    limit!(
        "print repeats",
        preferences.print.repeat_threshold,
        "Threshold for repeated print elements",
        "How many equal elements in a row are written as one; 10 at first."
    ),
];

impl Interpreter {
    /// Evaluates `[OPTION... --] [/FORMAT] EXPRESSION` at the selected focus.
    pub(super) fn evaluate(&mut self, text: &str, purpose: Purpose) -> Result<Value> {
        let mut options = self.preferences.print.clone();
        let (format, expression) = split_format(take_print_options(text, &mut options)?);
        options.format = print_format(&format.replace('r', ""))?;
        options.raw |= format.contains('r');
        let expression = if expression.is_empty() { "$" } else { expression }.into();
        self.call(Evaluate { focus: self.selection.focus(), expression, options, purpose })
    }
}

/// As in gdb, options count as such only before a `--`: `print -pretty` negates a variable.
fn take_print_options<'a>(text: &'a str, options: &mut PrintOptions) -> Result<&'a str> {
    if let ("--", expression) = split_first(text) {
        return Ok(expression);
    }
    let Some((given, expression)) = text.strip_prefix('-').and_then(|text| text.split_once(" -- ")) else {
        return Ok(text);
    };
    for (name, value) in given.split(" -").map(split_first) {
        match name {
            _ if "pretty".starts_with(name) => options.pretty = parse_switch(value)?,
            _ if "elements".starts_with(name) => options.max_elements = parse_limit(value)?,
            _ if "repeats".starts_with(name) => options.repeat_threshold = parse_limit(value)?,
            _ if "object".starts_with(name) => options.dynamic_types = parse_switch(value)?,
            _ if "static-members".starts_with(name) => options.static_members = parse_switch(value)?,
            _ if "null-stop".starts_with(name) => options.null_stop = parse_switch(value)?,
            _ if "array-indexes".starts_with(name) => options.array_indexes = parse_switch(value)?,
            _ if "raw-values".starts_with(name) => options.raw = parse_switch(value)?,
            _ => bail!("Unrecognized option \"-{name}\"; each is named after a `set print` setting."),
        }
    }
    Ok(expression.trim_start())
}

fn print_format(letters: &str) -> Result<Option<char>> {
    ensure!(
        !letters.contains(char::is_numeric),
        "Item count other than 1 is meaningless in \"print\" command."
    );
    ensure!(!letters.contains(['b', 'h', 'w', 'g']), "Size letters are meaningless in \"print\" command.");
    ensure!(!letters.contains('i'), "Format letter \"i\" is meaningless in \"print\" command.");
    Ok(letters.chars().last())
}

fn print(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    interpreter.evaluate(text, Purpose::Print).map(|value| interpreter.say(describe::numbered_value(&value)))
}

fn output(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let value = interpreter.evaluate(required(text, "expression to compute")?, Purpose::Execute)?;
    interpreter.print(describe::value(&value));
    Ok(())
}

fn call(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let value = interpreter.evaluate(required(text, "expression to compute")?, Purpose::Print)?;
    if value.type_name != "void" {
        interpreter.say(describe::numbered_value(&value));
    }
    Ok(())
}

fn assign(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let text = required(text, "expression to compute")?;
    let is_words = text.contains(' ') && text.chars().all(|c| c.is_alphanumeric() || " -_".contains(c));
    match interpreter.evaluate(text, Purpose::Execute) {
        Err(_) if is_words => bail!("Undefined set command: \"{}\".  Try \"help set\".", split_first(text).0),
        result => result.map(drop),
    }
}

fn list_registers(interpreter: &mut Interpreter, names: &str, extent: Extent) -> Result<()> {
    let focus = interpreter.focus_or("The program has no registers now.")?;
    let all = interpreter.call(ReadRegisters { focus })?;
    interpreter.say_lines(registers::listing(&all, focus.lane, names, extent)?);
    Ok(())
}
