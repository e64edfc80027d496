//! Lists a module's names, for `info functions` and completion, and indexes them ahead of need.

use rustc_hash::FxHashSet;
use wavebreak_api::{SourceLine, SymbolInfo, SymbolKind};

use super::Module;
use crate::dwarf::{Die, EntryKind};
use crate::function::is_kernel_stub;
use crate::names::demangle;
use crate::{LoadedModule, Type, TypeKind};

impl Module {
    /// Up to `limit` names of one kind that pass `keep`, sorted. Addresses are the file's.
    pub fn search(
        self: &std::sync::Arc<Self>,
        kind: SymbolKind,
        keep: &dyn Fn(&str) -> bool,
        limit: usize,
    ) -> Vec<SymbolInfo> {
        LoadedModule { module: self.clone(), bias: 0, name: String::new() }.search(
            kind,
            keep,
            "",
            limit,
            &|| false,
        )
    }

    /// Indexes the names of one more unit, and says whether there was one. Any number of threads may call this.
    /// Look-ups work without an index, but are quicker with it.
    pub fn index_next_unit(&self) -> bool {
        self.debug_info().is_some_and(|info| info.index_next_unit())
    }

    /// How much of the index is built, from 0 to 1. Never waits.
    pub fn index_progress(&self) -> f64 {
        match self.debug_info.get().map(|info| info.index_progress()) {
            Some((done, total)) if done < total => done as f64 / total as f64,
            None if self.has_debug_info() => 0.0,
            _ => 1.0,
        }
    }
}

impl LoadedModule {
    /// Up to `limit` names of one kind that pass `keep`, sorted; fewer once `should_stop` says so.
    /// `literal` is text that every such name contains, if any is known: it spares demangling the others.
    pub fn search(
        &self,
        kind: SymbolKind,
        keep: &dyn Fn(&str) -> bool,
        literal: &str,
        limit: usize,
        should_stop: &dyn Fn() -> bool,
    ) -> Vec<SymbolInfo> {
        let search = Search { loaded: self, module: &self.module, kind, keep, literal, should_stop };
        let candidates: Box<dyn Iterator<Item = SymbolInfo>> = match kind {
            SymbolKind::SourceFile => Box::new(search.source_files()),
            SymbolKind::Kernel => Box::new(search.kernels()),
            SymbolKind::Function => Box::new(search.declared(EntryKind::Function).chain(search.undeclared())),
            SymbolKind::Variable => Box::new(search.declared(EntryKind::Variable).chain(search.undeclared())),
            SymbolKind::Type => Box::new(search.declared(EntryKind::Type)),
            SymbolKind::Module => Box::new(search.declared(EntryKind::Namespace)),
        };
        let (mut seen, mut declared) = (FxHashSet::default(), FxHashSet::default());
        let is_new = |symbol: &SymbolInfo| match symbol.address {
            Some(_) if declared.contains(&symbol.name) => false,
            address => {
                declared.extend(address.is_none().then(|| symbol.name.clone()));
                seen.insert((symbol.name.clone(), symbol.source.clone(), symbol.declaration.clone()))
            }
        };
        let mut found: Vec<_> = candidates.filter(is_new).take(limit).collect();
        found.sort_by(|a, b| (&a.name, &a.source).cmp(&(&b.name, &b.source)));
        found
    }
}

#[derive(Clone, Copy)]
struct Search<'a> {
    loaded: &'a LoadedModule,
    module: &'a Module,
    kind: SymbolKind,
    keep: &'a dyn Fn(&str) -> bool,
    literal: &'a str,
    should_stop: &'a dyn Fn() -> bool,
}

impl Search<'_> {
    fn wants(self, name: &str) -> bool {
        (self.keep)(name) && !is_kernel_stub(name)
    }

    fn found(self, name: String, source: Option<SourceLine>) -> SymbolInfo {
        SymbolInfo { kind: self.kind, name, source, declaration: None, address: None }
    }

    fn source_files(self) -> impl Iterator<Item = SymbolInfo> {
        let units = self
            .module
            .debug_info()
            .into_iter()
            .flat_map(|info| info.map_compile_units(|unit| Some(unit.files())));
        let files = units.flatten().flatten().filter(move |file| self.wants(&file.name));
        files.map(move |file| self.found(file.name.clone(), Some(SourceLine { file: file.clone(), line: 1 })))
    }

    fn kernels(self) -> impl Iterator<Item = SymbolInfo> {
        self.module.kernels().iter().filter_map(move |kernel| {
            let name =
                Some(demangle::without_parameters(&kernel.linkage_name)).filter(|name| self.wants(name))?;
            let symbol = self.module.symbol_named(&kernel.linkage_name);
            let function = symbol.and_then(|symbol| self.module.function_at(symbol.address));
            Some(self.found(name, function.and_then(|function| function.declaration.clone())))
        })
    }

    fn declared(self, kind: EntryKind) -> impl Iterator<Item = SymbolInfo> {
        let units = self.module.debug_info().into_iter().flat_map(|info| info.all_units());
        let units = units.take_while(move |_| !(self.should_stop)());
        let dies = units
            .flat_map(move |unit| unit.outline().of_kind(kind).filter_map(move |offset| unit.die(offset)));
        let is_listed =
            |die: &Die| !die.flag(gimli::DW_AT_declaration) && die.tag() != gimli::DW_TAG_namespace;
        dies.filter(is_listed).filter_map(move |die| {
            let name = die.qualified_name().filter(|name| self.wants(name))?;
            let declaration = Some(declaration(kind, &die, &name));
            Some(SymbolInfo { declaration, ..self.found(name, die.declaration()) })
        })
    }

    fn undeclared(self) -> impl Iterator<Item = SymbolInfo> {
        let is_code = self.kind == SymbolKind::Function;
        let symbols = self
            .module
            .symbols()
            .into_iter()
            .flat_map(move |table| table.definitions(is_code, demangle::surviving_word(self.literal)));
        symbols.take_while(move |_| !(self.should_stop)()).filter_map(move |(linkage_name, address)| {
            let name = Some(demangle::without_parameters(&linkage_name)).filter(|name| self.wants(name))?;
            Some(SymbolInfo { address: Some(self.loaded.to_run_time(address)), ..self.found(name, None) })
        })
    }
}

/// As source code would declare it, without the semicolon.
fn declaration(kind: EntryKind, die: &Die, name: &str) -> String {
    let lineage = die.lineage();
    let storage = if lineage.flag(gimli::DW_AT_external) { "" } else { "static " };
    let ty = match kind {
        EntryKind::Namespace => return name.to_owned(),
        EntryKind::Variable => Type::declared_by(&lineage),
        _ => Type::of(die),
    };
    match ty.kind() {
        _ if kind != EntryKind::Type => format!("{storage}{}", ty.declare(name)),
        TypeKind::Typedef(target) => format!("typedef {}", target.declare(name)),
        _ => ty.to_string(),
    }
}
