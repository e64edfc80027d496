//! Fuzzy searches among the program's files, functions and kernels.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use wavebreak_api::request::{SearchSymbols, SearchSymbolsAmong};
use wavebreak_api::{Failure, ModuleChoice, SourceLine, SymbolInfo, SymbolKind, without_parameters};
use wavebreak_calls::FunctionId;
use wavebreak_engine::Engine;

use crate::tui::context::Context;
use crate::tui::data::Missing;

pub const MOST_MATCHES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Everything,
    Files,
    Functions,
    Kernels,
    Api,
}

/// The best matches first.
pub fn find(scope: Scope, query: &str, context: &Context) -> Result<Arc<Vec<SymbolInfo>>, Missing> {
    let query = query.to_owned();
    context.data.compute(format!("find {scope:?} {query}"), move |engine| {
        Ok(ranked(candidates(engine, scope, &query)?, &query))
    })
}

/// The name as `break` takes it.
pub fn bare_name(symbol: &SymbolInfo) -> &str {
    let name = without_parameters(&symbol.name).trim_end_matches("@plt");
    name.strip_prefix("void ").unwrap_or(name)
}

pub fn source_of(symbol: &SymbolInfo) -> Option<SourceLine> {
    symbol.source.clone().map(|source| SourceLine { line: source.line.max(1), ..source })
}

fn candidates(engine: &Engine, scope: Scope, query: &str) -> Result<Vec<SymbolInfo>, Failure> {
    let kinds: &[SymbolKind] = match scope {
        Scope::Api => return Ok(FunctionId::all().map(api_function).collect()),
        Scope::Everything => &[SymbolKind::Kernel, SymbolKind::SourceFile, SymbolKind::Function],
        Scope::Files => &[SymbolKind::SourceFile],
        Scope::Functions => &[SymbolKind::Function],
        Scope::Kernels => &[SymbolKind::Kernel],
    };
    let letters: Vec<_> = query
        .chars()
        .filter(|letter| *letter != ' ')
        .map(|letter| regex::escape(&letter.to_string()))
        .collect();
    // Scattered letters match so much that they could crowd out the names that hold them in a row.
    let mut patterns = vec![format!("(?i){}", letters.concat()), format!("(?i){}", letters.join(".*"))];
    patterns.dedup();
    let mut found = Vec::new();
    for (&kind, pattern) in kinds.iter().flat_map(|kind| patterns.iter().map(move |pattern| (kind, pattern)))
    {
        let search = SearchSymbols { kind, pattern: pattern.clone(), limit: MOST_MATCHES };
        found.extend(engine.call(SearchSymbolsAmong { modules: ModuleChoice::Own, search })?);
    }
    Ok(found)
}

fn api_function(id: FunctionId) -> SymbolInfo {
    SymbolInfo {
        kind: SymbolKind::Function,
        name: id.name().into(),
        source: None,
        declaration: None,
        address: None,
    }
}

fn ranked(mut symbols: Vec<SymbolInfo>, query: &str) -> Vec<SymbolInfo> {
    let mut seen = HashSet::new();
    symbols.retain(|symbol| seen.insert(symbol.name.trim_end_matches("@plt").to_owned()));
    let pattern = Pattern::parse(query, CaseMatching::Ignore, Normalization::Smart);
    let (mut matcher, mut scratch) = (Matcher::new(Config::DEFAULT), Vec::new());
    let mut score =
        |symbol: &SymbolInfo| pattern.score(Utf32Str::new(bare_name(symbol), &mut scratch), &mut matcher);
    let mut scored: Vec<_> =
        symbols.into_iter().filter_map(|symbol| Some((score(&symbol)?, symbol))).collect();
    let length = |symbol: &SymbolInfo| if query.is_empty() { 0 } else { bare_name(symbol).len() };
    scored
        .sort_by_cached_key(|(score, symbol)| (Reverse(*score), is_from_the_system(symbol), length(symbol)));
    scored.into_iter().map(|(_, symbol)| symbol).take(MOST_MATCHES).collect()
}

fn is_from_the_system(symbol: &SymbolInfo) -> bool {
    symbol
        .source
        .as_ref()
        .is_none_or(|source| ["/usr", "/opt"].iter().any(|root| source.file.path.starts_with(root)))
}
