//! The choice of language, and the listings that only Fortran has.

use anyhow::{Result, bail};
use wavebreak_api::request::{GetLanguage, ListCommonBlocks};
use wavebreak_api::{Language, SymbolKind};

use super::entry::{Area, Command, Setting};
use super::{Interpreter, stack, symbols};

pub const AREA: Area = Area { name: "fortran", title: "Fortran", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("info common", "[NAME]", list_common_blocks)
        .help("Print the common blocks of the selected frame, or one of them."),
    Command::new("info modules", "[REGEX]", |interpreter, text| symbols::list_names(interpreter, text, SymbolKind::Module))
        .help("List the modules whose names match.\n`info variables MODULE::` and `info functions MODULE::` list what one holds."),
];

const SETTINGS: &[Setting] = &[Setting {
    name: "language",
    usage: "auto|c|c++|hip|fortran",
    help: "The language of expressions and values. With `auto`, as at first, it is that of the selected frame.",
    set: set_language,
    show: show_language,
}];

fn set_language(interpreter: &mut Interpreter, name: &str) -> Result<()> {
    let language = Language::ALL.into_iter().find(|language| language.name() == name);
    if language.is_none() && !matches!(name, "auto" | "local") {
        bail!("Undefined item: \"{name}\". The languages are auto, c, c++, hip and fortran.");
    }
    interpreter.change_settings(|settings| settings.language = language)
}

fn show_language(interpreter: &mut Interpreter) -> Result<String> {
    let is_chosen = interpreter.settings()?.language.is_some();
    let name = interpreter.engine.call(GetLanguage { focus: interpreter.selection.focus() })?.name();
    Ok(format!(
        "The current source language is \"{}{name}\".",
        if is_chosen { "" } else { "auto; currently " }
    ))
}

fn list_common_blocks(interpreter: &mut Interpreter, name: &str) -> Result<()> {
    let (focus, options) =
        (interpreter.focus_or("No frame selected.")?, interpreter.preferences.print.clone());
    let mut blocks = interpreter.call(ListCommonBlocks { focus, options })?;
    blocks.retain(|block| name.is_empty() || block.name.eq_ignore_ascii_case(name));
    match name {
        _ if !blocks.is_empty() => {}
        "" => interpreter.say("No common blocks."),
        _ => interpreter.say(format!("No common block '{name}'.")),
    }
    for (index, block) in blocks.iter().enumerate() {
        let gap = if index > 0 { "\n" } else { "" };
        interpreter.say(format!("{gap}Contents of F77 COMMON block '{}':", block.name));
        block.variables.iter().for_each(|variable| interpreter.say(stack::assignment(variable)));
    }
    Ok(())
}
