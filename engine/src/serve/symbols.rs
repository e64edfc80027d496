//! Questions about the program's names, lines and source files.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;
use wavebreak_api::request::*;
use wavebreak_api::{
    CodeAddress, Compilation, LineCode, ModuleChoice, PlaceSpec, SourceLine, SymbolInfo, SymbolPlace,
};
use wavebreak_symbols::{CodeMatch, LoadedModule, ModuleMap};

use crate::breakpoint::{embedded, unknown_place};
use crate::debugger::Debugger;

impl Debugger {
    /// The program and its own GPU code first, then the rest. GPU code that is not loaded has its file's addresses.
    fn searchable_modules(&self) -> Vec<LoadedModule> {
        let modules = self.modules();
        let is_loaded = |bytes: &[u8]| modules.iter().any(|loaded| loaded.module.bytes() == bytes);
        let waiting = embedded(modules).filter(|module| !is_loaded(module.bytes()));
        let waiting = waiting.map(|module| LoadedModule {
            module: Arc::clone(module),
            bias: 0,
            name: module.name().into(),
        });
        let mut all: Vec<_> = modules.iter().cloned().chain(waiting).collect();
        if let Some((_, rest)) = all.split_first_mut() {
            rest.sort_by_key(|loaded| !loaded.module.is_gpu_code());
        }
        all
    }
}

impl Serve<SearchSymbols> for Debugger {
    fn serve(&mut self, search: SearchSymbols) -> Result<Vec<SymbolInfo>> {
        self.serve(SearchSymbolsAmong { modules: ModuleChoice::All, search })
    }
}

/// The name in a pattern that is only a name, perhaps anchored; else nothing.
fn literal_in(pattern: &str) -> &str {
    let text = pattern.trim_start_matches('^').trim_end_matches('$');
    if text.chars().all(|character| character.is_ascii_alphanumeric() || "_:".contains(character)) {
        text
    } else {
        ""
    }
}

fn is_chosen(loaded: &LoadedModule, choice: &ModuleChoice) -> bool {
    let is_the_systems = ["/lib", "/usr/", "/opt/"].iter().any(|root| loaded.name.starts_with(root));

    match choice {
        ModuleChoice::All => true,
        ModuleChoice::Own => loaded.module.is_gpu_code() || !is_the_systems && loaded.module.has_debug_info(),
        ModuleChoice::Libraries(starts) => starts.iter().any(|start| loaded.file_name().starts_with(start)),
    }
}

impl Serve<SearchSymbolsAmong> for Debugger {
    fn serve(
        &mut self,
        SearchSymbolsAmong { modules, search }: SearchSymbolsAmong,
    ) -> Result<Vec<SymbolInfo>> {
        let SearchSymbols { kind, pattern, limit } = search;
        let literal = literal_in(&pattern);
        let regex = regex::Regex::new(&pattern)
            .ok()
            .with_context(|| format!("Invalid regular expression: {pattern}"))?;
        let mut seen = FxHashSet::default();
        let mut found = Vec::new();
        let is_cancelled = || self.shared.check_cancelled().is_err();
        for (index, loaded) in self.searchable_modules().iter().enumerate() {
            if found.len() < limit && (index == 0 || is_chosen(loaded, &modules)) {
                let matches = loaded.search(
                    kind,
                    &|name| regex.is_match(name),
                    literal,
                    limit - found.len(),
                    &is_cancelled,
                );
                let key = |symbol: &SymbolInfo| {
                    (symbol.name.clone(), symbol.source.clone(), symbol.declaration.clone())
                };
                found.extend(matches.into_iter().filter(|symbol| seen.insert(key(symbol))));
            }
            self.shared.check_cancelled()?;
        }
        Ok(found)
    }
}

impl Serve<FindSymbolAt> for Debugger {
    fn serve(&mut self, FindSymbolAt { address }: FindSymbolAt) -> Result<Option<SymbolPlace>> {
        let modules = self.modules();
        let Some((loaded, symbol)) = modules.at(address).zip(modules.symbol_offset(address.0)) else {
            return Ok(None);
        };
        let is_program = modules.program().is_some_and(|program| program.contains(address));
        Ok(Some(SymbolPlace {
            symbol,
            section: loaded.module.section_name_at(loaded.to_file(address)).map(String::from),
            module: (!is_program).then(|| loaded.name.clone()),
        }))
    }
}

impl Serve<FindLineCode> for Debugger {
    fn serve(&mut self, FindLineCode { focus, place }: FindLineCode) -> Result<Vec<LineCode>> {
        let search = |loaded: &LoadedModule| match &place {
            PlaceSpec::Function { name, file } => loaded.module.find_function(name, file.as_deref()),
            PlaceSpec::Line { file, line } => loaded.module.find_line(file, *line),
            PlaceSpec::Address { .. } => Vec::new(),
        };
        if let PlaceSpec::Address { expression } = &place {
            let address =
                CodeAddress(self.inspect(focus, |context| context.evaluate_address(expression))?.offset);
            return Ok(vec![line_code(self.modules(), address, None)]);
        }
        let modules = self.searchable_modules();
        let mut found: Vec<(_, CodeMatch)> = modules
            .iter()
            .flat_map(|loaded| search(loaded).into_iter().map(move |found| (loaded, found)))
            .collect();
        ensure!(!found.is_empty(), unknown_place(&place, self.modules()));
        // A kernel's line must not be answered with the host code that follows it, nor the reverse.
        if found.iter().any(|(_, found)| found.inside_function) {
            found.retain(|(_, found)| found.inside_function);
        }
        let describe = |(loaded, found): (&LoadedModule, CodeMatch)| {
            let mut alone = ModuleMap::default();
            alone.insert(loaded.clone());
            let source = found.source.filter(|_| found.start == found.address);
            line_code(&alone, loaded.to_run_time(found.start), source)
        };
        Ok(found.into_iter().map(describe).collect())
    }
}

impl Serve<ListStatements> for Debugger {
    fn serve(&mut self, ListStatements { file }: ListStatements) -> Result<Vec<(CodeAddress, u32)>> {
        let mut statements = Vec::new();
        for loaded in self.modules().iter() {
            let own = loaded.module.statements_in(&file).into_iter();
            statements.extend(own.map(|(address, line)| (loaded.to_run_time(address), line)));
        }
        ensure!(!statements.is_empty(), "No code that is loaded comes from a file named {file}.");
        statements.sort_by_key(|&(address, _)| address);
        Ok(statements)
    }
}

fn line_code(modules: &ModuleMap, address: CodeAddress, source: Option<SourceLine>) -> LineCode {
    let range = modules.at(address).and_then(|loaded| {
        let range = loaded.module.line_at(loaded.to_file(address))?.range;
        Some((loaded.to_run_time(range.start), loaded.to_run_time(range.end)))
    });
    let (start, end) = range.unwrap_or((address, address));
    let mut start = modules.place(start);
    start.source = source.or(start.source);
    LineCode { start, end: modules.place(end) }
}

impl Serve<DescribeSource> for Debugger {
    fn serve(&mut self, DescribeSource { file }: DescribeSource) -> Result<Option<Compilation>> {
        let unit = self.searchable_modules().iter().find_map(|loaded| loaded.module.unit_of(&file));
        Ok(unit.map(|unit| Compilation {
            directory: unit.directory,
            language: unit.language.name().into(),
            producer: unit.producer.text,
            dwarf_version: unit.dwarf_version,
        }))
    }
}
