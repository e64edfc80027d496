//! `-file-`: the program, its source files and its libraries.

use std::path::Path;

use anyhow::{Context, Result};
use regex::Regex;
use wavebreak_api::request::{SearchSymbols, SearchSymbolsAmong};
use wavebreak_api::{ModuleChoice, SourceFile, SymbolKind};

use super::Handler::{Answers, Runs};
use super::{Call, Commands, Fields, Server};
use crate::protocol::{Job, job};

pub const COMMANDS: Commands = &[
    ("file-exec-and-symbols", Runs(load)),
    ("file-exec-file", Runs(load)),
    ("file-list-exec-source-file", Answers(current_source)),
    ("file-list-exec-source-files", Answers(list_sources)),
    ("file-list-shared-libraries", Answers(list_libraries)),
    ("file-symbol-file", Runs(load)),
];

const MOST_SOURCE_FILES: usize = 100_000;

fn load(_: &mut Server, call: Call) -> Result<Job> {
    let path = call.exactly::<1>("PROGRAM")?[0].to_string();
    Ok(job(move |interpreter| interpreter.load_program(Path::new(&path))))
}

fn current_source(server: &mut Server, _: Call) -> Result<Fields> {
    let source = server.session.selection.get().line.context("No source file is selected.")?;
    Ok(Fields::new().text("line", source.line).and(server.file(&source.file)).text("macro-info", 0))
}

fn list_sources(server: &mut Server, mut call: Call) -> Result<Fields> {
    call.refuse("--group-by-objfile", "it has one list of all source files")?;
    let (in_directory, in_name) = (call.take_flag("--dirname"), call.take_flag("--basename"));
    let pattern = Regex::new(call.at_most_one("[--dirname|--basename] [--] [REGEX]")?.unwrap_or_default())?;
    let is_wanted = |SourceFile { name, path }: &SourceFile| {
        let parts = match (in_directory, in_name) {
            (true, _) => [path.parent(), None],
            (false, true) => [path.file_name().map(Path::new), None],
            (false, false) => [Some(path.as_path()), Some(Path::new(name))],
        };
        parts.into_iter().flatten().any(|part| pattern.is_match(&part.to_string_lossy()))
    };
    let search =
        SearchSymbols { kind: SymbolKind::SourceFile, pattern: String::new(), limit: MOST_SOURCE_FILES };
    let found = server.session.engine.call(SearchSymbolsAmong { modules: ModuleChoice::Own, search })?;
    let files =
        found.iter().filter_map(|symbol| symbol.source.as_ref()).filter(|source| is_wanted(&source.file));
    Ok(Fields::new()
        .tuples("files", files.map(|source| server.file(&source.file).text("debug-fully-read", true))))
}

fn list_libraries(server: &mut Server, call: Call) -> Result<Fields> {
    let pattern = Regex::new(call.at_most_one("[REGEX]")?.unwrap_or_default())?;
    let libraries = server.libraries().into_iter().filter(|module| pattern.is_match(&module.name));
    Ok(Fields::new().tuples("shared-libraries", libraries.map(|module| server.library(&module))))
}
