//! `-symbol-`: a file's lines, and the program's functions, variables, types and modules.

use anyhow::Result;
use wavebreak_api::request::{ListStatements, SearchSymbols};
use wavebreak_api::{SymbolInfo, SymbolKind};

use super::Handler::Answers;
use super::record::padded;
use super::{Call, Commands, Fields, Server};

pub const COMMANDS: Commands = &[
    ("symbol-info-functions", Answers(|server, call| search(server, call, SymbolKind::Function))),
    ("symbol-info-modules", Answers(|server, call| search(server, call, SymbolKind::Module))),
    ("symbol-info-types", Answers(|server, call| search(server, call, SymbolKind::Type))),
    ("symbol-info-variables", Answers(|server, call| search(server, call, SymbolKind::Variable))),
    ("symbol-list-lines", Answers(list_lines)),
];

const MOST_SYMBOLS: usize = 100_000;

fn list_lines(server: &mut Server, call: Call) -> Result<Fields> {
    let statements =
        server.session.engine.call(ListStatements { file: call.exactly::<1>("FILE")?[0].into() })?;
    let describe = |&(address, line)| Fields::new().text("pc", padded(address)).text("line", line);
    Ok(Fields::new().tuples("lines", statements.iter().map(describe)))
}

fn search(server: &mut Server, mut call: Call, kind: SymbolKind) -> Result<Fields> {
    let pattern = call.take_value("--name")?.unwrap_or_default();
    let type_pattern = call.take_value("--type")?.as_deref().map(regex::Regex::new).transpose()?;
    let most = call.take_number("--max-results")?.unwrap_or(usize::MAX);
    let wants_undescribed = call.take_flag("--include-nondebug") && type_pattern.is_none();
    call.exactly::<0>("[--include-nondebug] [--name REGEX] [--type REGEX] [--max-results COUNT]")?;

    let found = server.session.engine.call(SearchSymbols { kind, pattern, limit: MOST_SYMBOLS })?;
    let is_wanted = |symbol: &SymbolInfo| match (&symbol.source, &type_pattern) {
        (None, _) => wants_undescribed && symbol.address.is_some(),
        (Some(_), Some(pattern)) => type_of(symbol).is_some_and(|text| pattern.is_match(&text)),
        (Some(_), None) => true,
    };
    let (mut described, undescribed): (Vec<_>, Vec<_>) =
        found.into_iter().filter(is_wanted).take(most).partition(|symbol| symbol.source.is_some());

    let file_of = |symbol: &SymbolInfo| symbol.source.as_ref().map(|source| source.file.clone());
    described.sort_by_cached_key(|symbol| (file_of(symbol).map(|file| file.path), symbol.name.clone()));
    let files = described.chunk_by(|one, next| file_of(one) == file_of(next)).filter_map(|symbols| {
        let file = file_of(&symbols[0])?;
        let names = Fields::new().text("filename", &file.name).and(server.full_name(&file));
        Some(names.tuples("symbols", symbols.iter().map(describe)))
    });
    let addresses = undescribed
        .iter()
        .map(|symbol| Fields::new().maybe("address", symbol.address.map(padded)).text("name", &symbol.name));
    let lists = [("debug", files.collect::<Vec<_>>()), ("nondebug", addresses.collect())];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    Ok(Fields::new().tuple("symbols", lists.fold(Fields::new(), |all, (name, list)| all.tuples(name, list))))
}

fn describe(symbol: &SymbolInfo) -> Fields {
    let fields = Fields::new().maybe("line", symbol.source.as_ref().map(|source| source.line));
    let (fields, type_name) = (fields.text("name", &symbol.name), type_of(symbol));
    let description = type_name.as_ref().and(symbol.declaration.as_ref()).map(|text| format!("{text};"));
    fields.maybe("type", type_name).maybe("description", description)
}

/// That of a function or a variable, which in C is its declaration without the name.
fn type_of(symbol: &SymbolInfo) -> Option<String> {
    let has_type = matches!(symbol.kind, SymbolKind::Function | SymbolKind::Kernel | SymbolKind::Variable);
    let declaration = symbol.declaration.as_ref().filter(|_| has_type)?.trim_start_matches("static ");
    let mut parts = declaration
        .match_indices(&symbol.name)
        .map(|(at, name)| (&declaration[..at], &declaration[at + name.len()..]));
    let (before, after) = parts.find(|(_, after)| after.is_empty() || after.starts_with(['(', '[', ')']))?;
    Some(format!("{before}{after}").trim_end().into())
}
