//! Turns `function` and `file:line` into the addresses at which a breakpoint belongs.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use wavebreak_api::SourceLine;

use super::Module;
use super::code::source_line;
use crate::dwarf::{Die, EntryKind, FilePattern, Row, Unit};
use crate::function::{function_name, is_kernel_stub};
use crate::names::demangle;
use crate::names::pattern::Name;
use crate::{FileAddress, Function, Language, Symbol, SymbolClass, Type, is_outlined};

#[derive(Clone, Debug, PartialEq)]
pub struct CodeMatch {
    pub address: FileAddress,
    /// The same, before any prologue was skipped.
    pub start: FileAddress,
    /// With its parameters, if it has a C++ name. For an inlined copy, the function that was inlined.
    pub function: Option<String>,
    pub source: Option<SourceLine>,
    /// The line asked for lies within this function's own lines, so nothing slid in from outside.
    pub inside_function: bool,
    /// How many inlined calls deep the function or line that was asked for is at this address.
    pub inline_depth: usize,
}

impl Module {
    /// Every overload, instantiation and inlined copy that `name` selects, after its prologue.
    pub fn find_function(&self, name: &str, file: Option<&str>) -> Vec<CodeMatch> {
        let mut matches = self.find_function_as_spelt(name, file);
        // Fortran's names are in any case, and compilers record them in lower case.
        if name.contains(char::is_uppercase) && matches.is_empty() {
            let is_fortran = |found: &CodeMatch| {
                self.function_at(found.address).is_some_and(|function| function.language == Language::Fortran)
            };
            matches.extend(
                self.find_function_as_spelt(&name.to_lowercase(), file).into_iter().filter(is_fortran),
            );
        }
        sorted(matches)
    }

    fn find_function_as_spelt(&self, name: &str, file: Option<&str>) -> Vec<CodeMatch> {
        let wanted = Name::parse(name);
        let pattern = file.map(FilePattern::new);
        let is_in_file = |die: &Die| pattern.as_ref().is_none_or(|pattern| pattern.declares(die));
        let mut matches = Vec::new();
        let mut entries = FxHashSet::default();
        for (kind, die) in self.function_dies(&wanted).filter(|(_, die)| is_in_file(die)) {
            let Some(entry) = die.entry(&die.ranges()) else { continue };
            if kind == EntryKind::InlinedCall {
                let is_whole_kernel = self.function_at(entry).is_some_and(|holder| holder.body.is(&die));
                matches.extend((!is_whole_kernel).then(|| self.inlined_match(&die, entry)));
            } else if entries.insert(entry) {
                matches.push(self.function_match(entry, None));
            }
        }
        if file.is_none() {
            for symbol in self.function_symbols(name, &wanted) {
                let candidates = match symbol.class {
                    SymbolClass::IndirectFunction => self.implementations(&symbol),
                    _ => vec![symbol.address],
                };
                let new = candidates.into_iter().filter(|entry| entries.insert(*entry));
                matches.extend(new.map(|entry| self.function_match(entry, Some(&symbol))));
            }
        }
        matches
    }

    /// The code of `line`, or of the next line that has any: one address for each block or inlined copy.
    ///
    /// A kernel's stub on the host carries the kernel's lines but is not the kernel, so it never matches.
    pub fn find_line(&self, file: &str, line: u32) -> Vec<CodeMatch> {
        let units = self.units_using(file);
        let rows = || {
            units.iter().flat_map(|(unit, files)| {
                let later = unit.lines().statements_in(files).filter(|row| row.line >= line.max(1));
                later.map(|row| (*unit, Row { address: self.start_past_launch(row.address), ..*row }))
            })
        };
        let mut best = None;
        for (_, row) in rows() {
            if best.is_none_or(|best| row.line < best) && self.stands_for_line(row.address, row.line) {
                best = Some(row.line);
            }
        }
        let mut blocks = FxHashSet::default();
        let mut matches = Vec::new();
        for (unit, row) in
            rows().filter(|(_, row)| Some(row.line) == best && self.stands_for_line(row.address, row.line))
        {
            let function = self.function_at(row.address);
            if function.as_ref().is_none_or(|function| blocks.insert(block_at(function, row.address))) {
                matches.extend(self.line_match(unit, &row, function, line));
            }
        }
        sorted(matches)
    }

    fn function_dies<'a>(&'a self, wanted: &Name) -> impl Iterator<Item = (EntryKind, Die<'a>)> {
        self.candidates(wanted).filter(|(kind, die)| {
            matches!(kind, EntryKind::Function | EntryKind::InlinedCall) && selects(wanted, die)
        })
    }

    fn function_symbols(&self, name: &str, wanted: &Name) -> Vec<Symbol> {
        let Some(table) = self.symbols() else { return Vec::new() };
        let mangled_part = wanted.mangled_identifier();
        // A dot marks a piece or a clone that the compiler made, such as `f.cold`.
        let could_match = |found: &[u8]| {
            found == name.as_bytes()
                || found.starts_with(b"_Z")
                    && !found.contains(&b'.')
                    && memchr::memmem::find(found, mangled_part.as_bytes()).is_some()
        };
        let mut symbols = table.containing(wanted.identifier(), could_match);
        symbols.retain(|symbol| {
            symbol.class.is_code()
                && (symbol.linkage_name == name || wanted.selects(&Name::parse(&symbol.name)))
        });
        symbols.retain(|symbol| !symbol.name.contains("thunk to "));
        symbols
    }

    pub(super) fn function_match(&self, entry: FileAddress, symbol: Option<&Symbol>) -> CodeMatch {
        let address = self.after_prologue(entry);
        let function = self.function_at(address);
        CodeMatch {
            address,
            start: entry,
            source: self.outermost_source(function.as_deref(), address),
            function: function
                .map(|function| function.full_name())
                .or(symbol.map(|symbol| symbol.name.clone())),
            inside_function: true,
            inline_depth: 0,
        }
    }

    fn inlined_match(&self, call: &Die, address: FileAddress) -> CodeMatch {
        let name = function_name(call);
        let calls = self.inlined_at(address);
        let inner = calls.iter().position(|call| call.name == name).unwrap_or(0);
        let inner_call_site = inner.checked_sub(1).and_then(|index| calls[index].call_site.clone());
        CodeMatch {
            address,
            start: address,
            function: Some(
                call.lineage().linkage_name().map_or(name, |name| demangle::with_parameters(&name)),
            ),
            source: inner_call_site.or_else(|| self.source_at(address)),
            inside_function: true,
            inline_depth: calls.len() - inner,
        }
    }

    fn line_match(
        &self,
        unit: Unit,
        row: &Row,
        function: Option<Arc<Function>>,
        asked: u32,
    ) -> Option<CodeMatch> {
        let mut found = CodeMatch {
            address: row.address,
            start: row.address,
            function: None,
            source: source_line(unit, row),
            inside_function: row.line == asked,
            inline_depth: 0,
        };
        let Some(function) = function else {
            return Some(CodeMatch {
                function: self.symbol_at(row.address).map(|symbol| symbol.name),
                ..found
            });
        };
        if self.separate_kernel_body(&function).is_some() {
            return None;
        }
        // A row at the first address of an inlined call may be the line of the call itself.
        let scopes = function.scopes_at(row.address);
        let calls: Vec<_> =
            scopes.iter().filter_map(|scope| Some((*scope, scope.inlined.as_ref()?))).collect();
        let entered =
            calls.iter().rposition(|(_, call)| call.call_site == found.source).map_or(0, |index| index + 1);
        let owner = calls.get(entered);
        if owner.map_or(function.is_kernel_stub(), |(_, call)| is_kernel_stub(&call.name)) {
            return None;
        }
        let declaration =
            owner.map_or_else(|| function.declaration.clone(), |(scope, _)| scope.declaration());
        found.inside_function |= declaration.is_some_and(|declaration| declaration.line <= asked);
        found.inline_depth = calls.len() - entered;
        found.function = Some(owner.map_or_else(|| function.full_name(), |(_, call)| call.name.clone()));
        if let Some(region) =
            self.region_at(row.address).filter(|_| owner.is_none_or(|(_, call)| is_outlined(&call.name)))
        {
            found.function = Some(region.title());
        }
        let body = self.after_prologue(function.entry);
        if (function.entry..body).contains(&row.address) {
            (found.address, found.source, found.inline_depth) =
                (body, self.outermost_source(Some(&function), body), 0);
        }
        Some(found)
    }

    /// The line of the function itself, though the code at `address` may have been inlined into it.
    fn outermost_source(&self, function: Option<&Function>, address: FileAddress) -> Option<SourceLine> {
        let call_site = function.and_then(|function| function.inlined_at(address).last()?.call_site.clone());
        call_site.or_else(|| self.source_at(address))
    }
}

impl Function {
    /// With its parameters, if it has a C++ name.
    pub fn full_name(&self) -> String {
        match &self.linkage_name {
            Some(linkage_name) if linkage_name.starts_with("_Z") => demangle::with_parameters(linkage_name),
            _ if self.language == Language::Cpp => spelt_with_parameters(&self.name, &self.ty),
            _ => self.name.clone(),
        }
    }
}

fn spelt_with_parameters(name: &str, ty: &Type) -> String {
    format!("{name}({})", ty.parameter_list())
}

pub(super) fn selects(wanted: &Name, function: &Die) -> bool {
    let name = function_name(function);
    if !wanted.has_parameters() {
        return wanted.selects(&Name::parse(&name));
    }
    // The user may write the parameters as the source does, or with every typedef resolved.
    let resolved = function.lineage().linkage_name().map(|name| demangle::with_parameters(&name));
    let mut spellings = resolved.into_iter().chain([spelt_with_parameters(&name, &Type::of(function))]);
    spellings.any(|spelling| wanted.selects(&Name::parse(&spelling)))
}

/// Identifies the innermost inlined call, or block with variables, around an address.
fn block_at(function: &Function, address: FileAddress) -> (FileAddress, usize) {
    let scopes = function.scopes_at(address);
    let block = scopes.iter().find(|scope| scope.inlined.is_some() || !scope.variables().is_empty());
    (function.entry, block.unwrap_or(&&function.body).offset().0)
}

fn sorted(mut matches: Vec<CodeMatch>) -> Vec<CodeMatch> {
    matches.sort_by_key(|found| (found.address, found.inline_depth));
    matches.dedup_by_key(|found| found.address);
    matches
}
