//! Lists a module's names, for `info functions` and completion, and indexes them ahead of need.

use std::collections::BTreeSet;

use wavebreak_api::{SourceLine, SymbolInfo, SymbolKind};

use super::Module;
use crate::dwarf::EntryKind;
use crate::function::is_kernel_stub;
use crate::names::demangle;

type Found = (String, Option<SourceLine>);

impl Module {
    /// Up to `limit` names of one kind that pass `keep`, sorted.
    pub fn search(&self, kind: SymbolKind, keep: &dyn Fn(&str) -> bool, limit: usize) -> Vec<SymbolInfo> {
        let mut found = BTreeSet::new();
        let mut candidates: Box<dyn Iterator<Item = Found>> = match kind {
            SymbolKind::SourceFile => Box::new(self.source_files(keep)),
            SymbolKind::Kernel => Box::new(self.kernel_names(keep)),
            SymbolKind::Function => {
                Box::new(self.declared(EntryKind::Function, keep).chain(self.undeclared(true, keep)))
            }
            SymbolKind::Variable => {
                Box::new(self.declared(EntryKind::Variable, keep).chain(self.undeclared(false, keep)))
            }
            SymbolKind::Type => Box::new(self.declared(EntryKind::Type, keep)),
        };
        let mut declared = BTreeSet::new();
        while let Some((name, source)) = candidates.next().filter(|_| found.len() < limit) {
            if source.is_some() {
                declared.insert(name.clone());
            } else if declared.contains(&name) {
                continue;
            }
            found.insert((name, source));
        }
        found.into_iter().map(|(name, source)| SymbolInfo { kind, name, source }).collect()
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

    fn source_files(&self, keep: &dyn Fn(&str) -> bool) -> impl Iterator<Item = Found> {
        let units = self.debug_info().into_iter().flat_map(|info| info.map_compile_units(Some));
        let files = units.flat_map(|unit| unit.files()).flatten().filter(|file| keep(&file.name));
        files.map(|file| (file.name.clone(), Some(SourceLine { file: file.clone(), line: 1 })))
    }

    fn kernel_names(&self, keep: &dyn Fn(&str) -> bool) -> impl Iterator<Item = Found> {
        let named =
            self.kernels().iter().map(|kernel| (kernel, demangle::without_parameters(&kernel.linkage_name)));
        named.filter(|(_, name)| keep(name)).map(|(kernel, name)| {
            let function =
                self.symbol_named(&kernel.linkage_name).and_then(|symbol| self.function_at(symbol.address));
            (name, function.and_then(|function| function.declaration.clone()))
        })
    }

    fn declared(&self, kind: EntryKind, keep: &dyn Fn(&str) -> bool) -> impl Iterator<Item = Found> {
        let units = self.debug_info().into_iter().flat_map(|info| info.all_units());
        let dies = units
            .flat_map(move |unit| unit.outline().of_kind(kind).filter_map(move |offset| unit.die(offset)));
        dies.filter(|die| !die.flag(gimli::DW_AT_declaration)).filter_map(|die| {
            let name = die.qualified_name().filter(|name| keep(name) && !is_kernel_stub(name))?;
            Some((name, die.declaration()))
        })
    }

    fn undeclared(&self, is_code: bool, keep: &dyn Fn(&str) -> bool) -> impl Iterator<Item = Found> {
        let symbols = self.symbols().into_iter().flat_map(move |table| table.linkage_names(is_code));
        let names = symbols.map(|name| demangle::without_parameters(&name));
        names.filter(|name| keep(name) && !is_kernel_stub(name)).map(|name| (name, None))
    }
}
