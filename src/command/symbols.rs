//! What the symbol tables and the debug information say, and where they are looked for.

use anyhow::{Result, ensure};
use wavebreak_api::request::{
    DescribeSource, EvaluateAddress, FindLineCode, FindSymbolAt, ListLocalsUsed, ReadRegisters, ReadSource,
    SearchSymbols,
};
use wavebreak_api::{CodeAddress, LineCode, Place, PlaceSpec, Purpose, Space, SymbolInfo, SymbolKind};

use super::arguments::{on_off, parse_regex, parse_search_path, parse_switch, required, take_flag};
use super::entry::{Area, Command, Completion, Setting};
use super::{Interpreter, describe};
use crate::counting::plainly_counted;
use crate::text::{Role, Text, one_line};

pub const AREA: Area =
    Area { name: "symbols", title: "Symbols and debug information", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("info functions", "[-n] [REGEX]", |interpreter, text| list_names(interpreter, text, SymbolKind::Function))
        .help("List the functions and kernels whose names match.\n`-n` leaves out those without debug information."),
    Command::new("info variables", "[-n] [REGEX]", |interpreter, text| list_names(interpreter, text, SymbolKind::Variable))
        .help("List the global and static variables whose names match.\n`-n` leaves out those without debug information."),
    Command::new("info types", "[REGEX]", |interpreter, text| list_names(interpreter, text, SymbolKind::Type))
        .help("List the types whose names match."),
    Command::new("info sources", "[REGEX]", list_sources).help("List the source files whose names match."),
    Command::new("info source", "", describe_source).help("Say where the current source file is and how it was compiled."),
    Command::new("info symbol", "ADDRESS", describe_address)
        .completes(Completion::Expression)
        .help("Name the function or variable at an address."),
    Command::new("info address", "NAME", describe_storage)
        .completes(Completion::Expression)
        .help("Say where a function or variable is now."),
    Command::new("info line", "[PLACE]", describe_line)
        .completes(Completion::Place)
        .help("Say where a source line's code starts and ends."),
];

const SETTINGS: &[Setting] = &[
    Setting {
        name: "debug-file-directory",
        usage: "DIRECTORY[:DIRECTORY...]",
        help: "Where separate debug information is looked for; /usr/lib/debug at first.",
        set: |interpreter, list| {
            let directories = parse_search_path(list)?;
            interpreter.change_settings(|settings| settings.debug_files.directories = directories)
        },
        show: |interpreter| {
            let directories = interpreter.settings()?.debug_files.directories;
            let list: Vec<_> = directories.iter().map(|directory| directory.display().to_string()).collect();
            Ok(format!(
                "The directory where separate debug symbols are searched for is \"{}\".",
                list.join(":")
            ))
        },
    },
    Setting {
        name: "debuginfod enabled",
        usage: "on|off",
        help: "Whether missing debug information is fetched from the servers in DEBUGINFOD_URLS; on at first.",
        set: |interpreter, switch| {
            let enabled = parse_switch(switch)?;
            interpreter.change_settings(|settings| settings.debug_files.debuginfod = enabled)
        },
        show: |interpreter| {
            let enabled = interpreter.settings()?.debug_files.debuginfod;
            Ok(format!("Debuginfod functionality is currently set to \"{}\".", on_off(enabled)))
        },
    },
];

fn search(interpreter: &mut Interpreter, kind: SymbolKind, pattern: &str) -> Result<Vec<SymbolInfo>> {
    parse_regex(pattern)?;
    interpreter.call(SearchSymbols { kind, pattern: pattern.into(), limit: usize::MAX })
}

pub fn list_names(interpreter: &mut Interpreter, mut pattern: &str, kind: SymbolKind) -> Result<()> {
    let only_declared = take_flag(&mut pattern, "-n");
    let found = search(interpreter, kind, pattern)?;
    let noun = match kind {
        SymbolKind::Variable => "variables",
        SymbolKind::Type => "types",
        SymbolKind::Module => "modules",
        _ => "functions",
    };
    interpreter.say(match pattern {
        "" => format!("All defined {noun}:"),
        _ => format!("All {noun} matching regular expression \"{pattern}\":"),
    });
    let (mut declared, mut bare): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|symbol| symbol.declaration.is_some());
    let file_of = |symbol: &SymbolInfo| symbol.source.as_ref().map(|source| source.file.name.clone());
    declared.sort_by_cached_key(|symbol| {
        (symbol.source.is_none(), file_of(symbol), symbol.name.clone(), symbol.declaration.clone())
    });
    // Units in different directories reach one header by different paths.
    declared.dedup_by(|a, b| {
        let line = |symbol: &SymbolInfo| symbol.source.as_ref().map(|source| source.line);
        kind == SymbolKind::Type
            && (file_of(a), line(a), &a.declaration) == (file_of(b), line(b), &b.declaration)
    });
    for group in declared.chunk_by(|a, b| file_of(a) == file_of(b)) {
        interpreter.say("");
        if let Some(file) = file_of(&group[0]) {
            interpreter.say(Text::from("File ").with(Role::File, file).plain(":"));
        }
        for symbol in group {
            interpreter.check_interrupt()?;
            let line = symbol.source.as_ref().map(|source| format!("{}:", source.line)).unwrap_or_default();
            let end = if kind == SymbolKind::Module { "" } else { ";" };
            let declaration = one_line(symbol.declaration.as_deref().unwrap_or_default());
            interpreter.say(format!("{line}\t{declaration}{end}"));
        }
    }
    if only_declared || bare.is_empty() {
        return Ok(());
    }
    bare.sort_by_key(|symbol| symbol.address);
    interpreter.say("\nNon-debugging symbols:");
    for symbol in bare {
        interpreter.check_interrupt()?;
        let address = describe::padded_address(symbol.address.unwrap_or_default());
        interpreter.say(address.plain("  ").with(Role::Function, symbol.name));
    }
    Ok(())
}

fn list_sources(interpreter: &mut Interpreter, pattern: &str) -> Result<()> {
    let found = search(interpreter, SymbolKind::SourceFile, pattern)?;
    let mut paths: Vec<_> = found.into_iter().filter_map(|file| Some(file.source?.file.path)).collect();
    ensure!(
        !paths.is_empty() || !pattern.is_empty(),
        "No source files are known.  Was the program compiled with -g?"
    );
    ensure!(!paths.is_empty(), "No source file matches \"{pattern}\".");
    paths.sort();
    paths.dedup();
    paths.iter().for_each(|path| interpreter.say(Text::styled(Role::File, path.display())));
    Ok(())
}

fn describe_source(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let Ok(file) = interpreter.default_line().map(|line| line.file) else {
        interpreter.say("No current source file.");
        return Ok(());
    };
    let compilation = interpreter.call(DescribeSource { file: file.clone() })?;
    interpreter.say(Text::from("Current source file is ").with(Role::File, &file.name));
    if let Some(compilation) = &compilation {
        interpreter
            .say(Text::from("Compilation directory is ").with(Role::File, compilation.directory.display()));
    }
    if let Ok(text) = interpreter.engine.call(ReadSource { file }) {
        interpreter.say(format!("Contains {}.", plainly_counted(text.lines.len(), "line")));
    }
    if let Some(compilation) = compilation {
        interpreter.say(format!("Source language is {}.", compilation.language));
        interpreter.say(format!("Producer is {}.", compilation.producer));
        interpreter.say(format!("Compiled with DWARF {} debugging format.", compilation.dwarf_version));
    }
    Ok(())
}

fn describe_address(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (focus, expression) = (interpreter.selection.focus(), required(text, "address")?.into());
    let address = interpreter.engine.call(EvaluateAddress { focus, expression })?;
    let found = match address.space {
        Space::Global | Space::Generic => {
            interpreter.call(FindSymbolAt { address: CodeAddress(address.offset) })?
        }
        _ => None,
    };
    let Some(place) = found else {
        interpreter.say(format!("No symbol matches {text}."));
        return Ok(());
    };
    let offset = Some(place.symbol.offset).filter(|offset| *offset != 0).map(|offset| format!(" + {offset}"));
    let section = place.section.map(|section| format!(" in section {section}"));
    let module = place.module.map(|module| format!(" of {module}"));
    let rest: String = [offset, section, module].into_iter().flatten().collect();
    interpreter.say(Text::styled(Role::Function, place.symbol.name).plain(rest));
    Ok(())
}

fn describe_storage(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (focus, name) = (interpreter.selection.focus(), required(text, "a symbol's name")?);
    let is_local = !interpreter.engine.call(ListLocalsUsed { focus, expression: name.into() })?.is_empty();
    let storage = match focus.filter(|_| is_local) {
        Some(focus) => {
            let value = interpreter.evaluate(name, Purpose::Observe)?;
            let registers = interpreter.engine.call(ReadRegisters { focus })?.into_iter();
            let holders = registers.filter(|register| register.variables.iter().any(|held| held == name));
            let holders: Vec<_> = holders.map(|register| format!("${}", register.name)).collect();
            match value.address {
                Some(address) => format!("a variable at address {address}"),
                None if !holders.is_empty() => format!("a variable in {}", holders.join(", ")),
                None if value.available => "a computed value".into(),
                None => "optimized out".into(),
            }
        }
        None => {
            let address = interpreter.address_of(&format!("&{name}"))?;
            let place = interpreter.call(FindSymbolAt { address: CodeAddress(address.offset) })?;
            let is_code =
                place.and_then(|place| place.section).is_some_and(|section| section.starts_with(".text"));
            format!("{} at address {address}", if is_code { "a function" } else { "static storage" })
        }
    };
    interpreter.say(format!("Symbol \"{name}\" is {storage}."));
    Ok(())
}

fn describe_line(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let place = match text {
        "" => interpreter
            .default_line()
            .map(|line| PlaceSpec::Line { file: line.file.name, line: line.line })?,
        _ => interpreter.place(text)?,
    };
    let address = |place: &Place| {
        Text::styled(Role::Address, place.address).then(describe::symbol(place.symbol.as_ref()))
    };
    for LineCode { start, end } in
        interpreter.call(FindLineCode { focus: interpreter.selection.focus(), place: place.clone() })?
    {
        let Some(source) = &start.source else {
            interpreter
                .say(Text::from("No line number information available for address ").then(address(&start)));
            continue;
        };
        let line = |line: u32| {
            Text::from(format!("Line {line} of \"")).with(Role::File, &source.file.name).plain("\" ")
        };
        interpreter.say(match place {
            PlaceSpec::Line { line: asked, .. } if asked < source.line => {
                line(asked).plain("is at address ").then(address(&start)).plain(" but contains no code.")
            }
            _ => line(source.line)
                .plain("starts at address ")
                .then(address(&start))
                .plain(" and ends at ")
                .then(address(&end))
                .plain("."),
        });
    }
    Ok(())
}
