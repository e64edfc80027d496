//! `-file-`, `-environment-`, `-gdb-` and the rest of what sets a session up.

use std::env;
use std::path::{self, Path};

use anyhow::{Context, Result};
use wavebreak_api::request::{GetPrecision, GetSettings, SearchSymbols, SearchSymbolsAmong, SetSettings};
use wavebreak_api::{ModuleChoice, SymbolKind};

use super::Handler::{Answers, Runs};
use super::record::Stream;
use super::{Call, Commands, Fields, Server, find_command, running};
use crate::protocol::{Job, job};

pub const COMMANDS: Commands = &[
    ("complete", Answers(complete)),
    // Containers are always shown as their contents, and there are no filters to enable.
    ("enable-frame-filters", Answers(|_, _| Ok(Fields::new()))),
    ("enable-pretty-printing", Answers(|_, _| Ok(Fields::new()))),
    ("environment-cd", Answers(change_directory)),
    ("environment-directory", Answers(add_source_directories)),
    ("environment-path", Answers(add_to_path)),
    ("environment-pwd", Answers(|_, _| Ok(Fields::new().text("cwd", env::current_dir()?.display())))),
    ("exec-arguments", Answers(set_arguments)),
    ("file-exec-and-symbols", Runs(load)),
    ("file-exec-file", Runs(load)),
    ("file-list-exec-source-file", Answers(current_source)),
    ("file-list-exec-source-files", Answers(list_sources)),
    ("file-list-shared-libraries", Answers(list_libraries)),
    ("file-symbol-file", Runs(load)),
    ("gdb-exit", Answers(exit)),
    ("gdb-set", Runs(set)),
    ("gdb-show", Answers(show)),
    ("gdb-version", Answers(version)),
    ("inferior-tty-set", Answers(set_terminal)),
    ("inferior-tty-show", Answers(show_terminal)),
    ("info-gdb-mi-command", Answers(describe_command)),
    ("list-features", Answers(|_, _| Ok(Fields::new().texts("features", FEATURES)))),
    ("list-target-features", Answers(list_target_features)),
];

const FEATURES: [&str; 9] = [
    "frozen-varobjs",
    "pending-breakpoints",
    "thread-info",
    "data-read-memory-bytes",
    "breakpoint-notifications",
    "info-gdb-mi-command",
    "undefined-command-error-code",
    "exec-run-start-option",
    "data-disassemble-a-option",
];
const ASYNC_SETTINGS: [&str; 2] = ["mi-async", "target-async"];
const MOST_SOURCE_FILES: usize = 100_000;

fn load(_: &mut Server, call: Call) -> Result<Job> {
    let path = call.exactly::<1>("PROGRAM")?[0].to_string();
    Ok(job(move |interpreter| interpreter.load_program(Path::new(&path))))
}

fn set_arguments(server: &mut Server, call: Call) -> Result<Fields> {
    server.session.interpreter()?.launch_spec().arguments = call.text;
    Ok(Fields::new())
}

fn set_terminal(server: &mut Server, call: Call) -> Result<Fields> {
    server.session.interpreter()?.launch_spec().terminal = call.at_most_one("[TERMINAL]")?.map(Into::into);
    Ok(Fields::new())
}

fn show_terminal(server: &mut Server, _: Call) -> Result<Fields> {
    let terminal = server.session.interpreter()?.launch_spec().terminal.as_deref();
    Ok(Fields::new().maybe("inferior_tty_terminal", terminal.map(Path::display)))
}

fn change_directory(_: &mut Server, call: Call) -> Result<Fields> {
    let [directory] = call.exactly("DIRECTORY")?;
    env::set_current_dir(directory).with_context(|| directory.to_string())?;
    Ok(Fields::new())
}

fn add_source_directories(server: &mut Server, mut call: Call) -> Result<Fields> {
    let mut settings = server.session.engine.call(GetSettings {})?;
    let directories = &mut settings.source_directories;
    if call.take_flag("-r") {
        directories.clear();
    }
    let added = call.operands().into_iter().map(path::absolute).collect::<Result<Vec<_>, _>>()?;
    directories.retain(|directory| !added.contains(directory));
    directories.splice(..0, added);
    let list: String = directories.iter().map(|directory| format!("{}:", directory.display())).collect();
    server.session.engine.call(SetSettings { settings })?;
    Ok(Fields::new().text("source-path", list + "$cdir:$cwd"))
}

fn add_to_path(server: &mut Server, mut call: Call) -> Result<Fields> {
    let changes = &mut server.session.interpreter()?.launch_spec().environment;
    let changed = changes.extract_if(.., |(name, _)| name == "PATH").last().filter(|_| !call.take_flag("-r"));
    let before = changed.map_or_else(|| env::var("PATH").ok(), |(_, value)| value);
    let directories = call.operands().into_iter().filter(|word| *word != "-r").chain(before.as_deref());
    let path = directories.collect::<Vec<_>>().join(":");
    changes.push(("PATH".into(), Some(path.clone())));
    Ok(Fields::new().text("path", path))
}

fn current_source(server: &mut Server, _: Call) -> Result<Fields> {
    let source = server.session.selection.get().line.context("No source file is selected.")?;
    Ok(Fields::new().text("line", source.line).and(server.file(&source.file)).text("macro-info", 0))
}

fn list_sources(server: &mut Server, call: Call) -> Result<Fields> {
    let pattern = call.operands().into_iter().find(|word| !word.starts_with("--")).unwrap_or_default().into();
    let search = SearchSymbols { kind: SymbolKind::SourceFile, pattern, limit: MOST_SOURCE_FILES };
    let found = server.session.engine.call(SearchSymbolsAmong { modules: ModuleChoice::Own, search })?;
    let files = found.iter().filter_map(|symbol| symbol.source.as_ref());
    Ok(Fields::new()
        .tuples("files", files.map(|source| server.file(&source.file).text("debug-fully-read", true))))
}

fn list_libraries(server: &mut Server, call: Call) -> Result<Fields> {
    let pattern = regex::Regex::new(call.at_most_one("[REGEX]")?.unwrap_or_default())?;
    let libraries = server.libraries().into_iter().filter(|module| pattern.is_match(&module.name));
    Ok(Fields::new().tuples("shared-libraries", libraries.map(|module| server.library(&module))))
}

fn exit(server: &mut Server, _: Call) -> Result<Fields> {
    server.exit_status = Some(0);
    Ok(Fields::new())
}

fn version(server: &mut Server, _: Call) -> Result<Fields> {
    let version = server.session.interpreter()?.output_of("show version")?;
    server.print(Stream::Console, &version);
    Ok(Fields::new())
}

fn set(server: &mut Server, call: Call) -> Result<Job> {
    match &call.operands()[..] {
        [] => return call.misused("SETTING VALUE"),
        // VS Code and Eclipse always send these, and give up at an error. Neither changes anything here.
        ["solib-search-path" | "record", ..] => return Ok(job(|_| Ok(()))),
        [name, value @ ..] if ASYNC_SETTINGS.contains(name) && !server.session.is_busy() => {
            server.is_async = !matches!(value, ["off" | "0" | "no"]);
        }
        _ => {}
    }
    running::console_job(server, format!("set {}", call.text), call.focus)
}

fn show(server: &mut Server, call: Call) -> Result<Fields> {
    let on_off = |on| if on { "on" } else { "off" };
    if ASYNC_SETTINGS.contains(&call.text.as_str()) {
        return Ok(Fields::new().text("value", on_off(server.is_async)));
    }
    let sentence = server.session.interpreter()?.output_of(&format!("show {}", call.text))?;
    let fields = Fields::new().text("value", value_in(sentence.trim_end()));
    if call.text != "amdgpu precise-memory" {
        return Ok(fields);
    }
    let is_in_effect = server.session.engine.call(GetPrecision {})?.memory;
    Ok(fields.text("verbose", sentence.trim_end()).text("effective-value", on_off(is_in_effect)))
}

/// Every `show` ends in `is VALUE.` or `is "VALUE".`, perhaps with a remark.
fn value_in(sentence: &str) -> &str {
    let sentence = sentence.split(" (currently ").next().unwrap_or_default();
    if let Some((_, quoted)) = sentence.split_once(" is \"").or(sentence.split_once(" is set to \"")) {
        return quoted
            .rsplit_once("; currently ")
            .or(quoted.rsplit_once('"'))
            .map_or(quoted, |(value, _)| value);
    }
    let Some((_, value)) = sentence.rsplit_once(" is ") else { return sentence };
    value.trim_start_matches("always ").split(',').next().unwrap_or_default().trim_end_matches('.')
}

/// As with gdb, there is no target until there is a process. Emacs takes `async` before that for non-stop mode.
fn list_target_features(server: &mut Server, call: Call) -> Result<Fields> {
    Ok(Fields::new().texts("features", (server.is_async && call.focus.is_some()).then_some("async")))
}

fn describe_command(_: &mut Server, call: Call) -> Result<Fields> {
    let exists = find_command(call.exactly::<1>("COMMAND")?[0].trim_start_matches('-')).is_some();
    Ok(Fields::new().tuple("command", Fields::new().text("exists", exists)))
}

fn complete(server: &mut Server, call: Call) -> Result<Fields> {
    let [line] = call.exactly("COMMAND")?;
    let found = server.session.completer.complete(line);
    let matches: Vec<_> =
        found.candidates.iter().map(|rest| format!("{}{rest}", &line[..found.start])).collect();
    // They are in order, so all share what the first and the last do.
    let shared = matches.first().zip(matches.last()).map(|(first, last)| {
        first
            .chars()
            .zip(last.chars())
            .map_while(|(one, other)| (one == other).then_some(one))
            .collect::<String>()
    });
    Ok(Fields::new()
        .maybe("completion", shared)
        .texts("matches", &matches)
        .text("max_completions_reached", 0))
}
