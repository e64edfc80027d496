//! Tells a region's own statements from the code that carries out its directives.
//!
//! That code shares out iterations and copies arguments. Compilers give it the directive's line, but
//! also the loop's, a declaration's or that of a statement in the body, so that following the line
//! table would lead up and down the source.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use wavebreak_api::SourceLine;

use super::{Region, extent, is_outlined, names};
use crate::{Compiler, FileAddress, Function, Language, LineRow, Module, Symbol};

/// How many rows of a host's launch may lie between it and the row of its directive.
const LONGEST_LAUNCH: usize = 4096;

/// Where a stretch of one line's code begins.
#[derive(Clone, Copy, Debug)]
pub struct Statement {
    pub address: FileAddress,
    pub line: u32,
    /// The head of the directive's loop, or a brace: here the loop's index has no value yet.
    pub is_heading: bool,
}

#[derive(Debug)]
pub(super) struct Layout {
    /// For each line of the program's own, the depth of the one part in which it counts.
    depths: FxHashMap<u32, u32>,
    last_line: u32,
    /// By line, and then by address.
    statements: Vec<Statement>,
}

/// A row of the line table that lies in the region's own text.
struct OwnRow {
    row: LineRow,
    depth: u32,
    is_in_prologue: bool,
}

impl Module {
    /// By line, and then by address. The region must be one of this module's.
    pub fn statements_of<'a>(&self, region: &'a Region) -> &'a [Statement] {
        &self.layout(region).statements
    }

    /// Where the program's own code begins in a region.
    pub fn first_statement_of(&self, region: &Region) -> Option<FileAddress> {
        let first = self.statements_of(region).iter().min_by_key(|statement| statement.is_heading);
        first.map(|statement| statement.address)
    }

    /// The region whose directive this code carries out: in one of its parts, or on the host as its launch.
    pub fn directive_at(&self, address: FileAddress) -> Option<&Region> {
        self.regions().first()?;
        let source = self.numbered_line_at(address)?.source;
        let Some(region) = self.region_at(address) else { return self.launch_at(address, &source) };
        let part = region.parts.iter().find(|part| extent(part).contains(&address))?;
        let depth = self.depth_at(part, address).filter(|_| source.file == region.directive.file)?;
        (self.layout(region).depths.get(&source.line) != Some(&depth)).then_some(region)
    }

    /// Whether a breakpoint on the line of a row belongs at its address.
    pub(crate) fn stands_for_line(&self, address: FileAddress, line: u32) -> bool {
        match (self.region_at(address), self.directive_at(address)) {
            (None, launched) => launched.is_none_or(|region| region.directive.line == line),
            (Some(_), Some(_)) => false,
            (Some(region), None) => {
                let of_line = || self.statements_of(region).iter().filter(|statement| statement.line == line);
                let is_elsewhere = of_line().all(|statement| statement.address != address);
                !(is_elsewhere
                    && of_line().any(|statement| statement.address > address)
                    && self.is_flang_part(address))
            }
        }
    }

    fn is_flang_part(&self, address: FileAddress) -> bool {
        self.symbol_at(address).is_some_and(|part| names::is_flang_nested(&part.linkage_name))
    }

    /// The line to show in place of one that a compiler has given to a directive's code by accident.
    pub(crate) fn line_of_directive(&self, address: FileAddress, own: &SourceLine) -> Option<SourceLine> {
        let region = self.directive_at(address)?;
        (own.line < region.directive.line || self.region_at(address).is_none())
            .then(|| region.directive.clone())
    }

    fn launch_at(&self, address: FileAddress, source: &SourceLine) -> Option<&Region> {
        let function = self.function_at(address).filter(|_| self.gpu_architecture().is_none())?;
        let line = self.line_before_declarations(&function, address).unwrap_or(source.line);
        let earlier =
            |region: &&Region| region.directive.line <= line && region.directive.file == source.file;
        let region = self.regions().iter().filter(earlier).max_by_key(|region| region.directive.line)?;
        // A lambda may be defined within the region.
        let surrounds = function.declaration.as_ref().is_none_or(|own| own.line <= region.directive.line);
        (surrounds && line <= self.layout(region).last_line).then_some(region)
    }

    /// Flang gives the code that maps a variable, and the launch after it, the line of its declaration.
    fn line_before_declarations(&self, function: &Function, address: FileAddress) -> Option<u32> {
        if function.language != Language::Fortran || function.producer.compiler == Compiler::Gcc {
            return None;
        }
        let declarations = function.body.variables().iter().map(|variable| &variable.declaration);
        let last = declarations.chain([&function.declaration]).flatten().map(|source| source.line).max()?;
        let before = |row: &LineRow| self.numbered_line_at(FileAddress(row.range.start.0.checked_sub(1)?));
        let rows = std::iter::successors(self.numbered_line_at(address), before).take(LONGEST_LAUNCH);
        let own = rows.take_while(|row| function.contains(row.range.start));
        own.map(|row| row.source.line).find(|&line| line > last)
    }

    /// `None` within a function of the program's that has been inlined.
    fn depth_at(&self, part: &Symbol, address: FileAddress) -> Option<u32> {
        match self.function_at(address)?.inlined_at(address).first() {
            Some(call) => is_outlined(&call.name).then(|| names::depth(&call.name)),
            None => Some(names::depth(&part.linkage_name)),
        }
    }

    fn own_rows(&self, region: &Region, part: &Symbol) -> Vec<OwnRow> {
        let body = self.after_prologue(part.address);
        let own = |row: LineRow| {
            let is_within =
                row.source.file == region.directive.file && row.source.line >= region.directive.line;
            let depth = self.depth_at(part, row.range.start).filter(|_| is_within)?;
            Some(OwnRow { depth, is_in_prologue: row.range.start < body, row })
        };
        self.line_rows(extent(part)).into_iter().filter_map(own).collect()
    }

    fn layout<'a>(&self, region: &'a Region) -> &'a Layout {
        region.layout.get_or_init(|| {
            let parts: Vec<_> = region.parts.iter().map(|part| (part, self.own_rows(region, part))).collect();
            Layout::of(region, &parts)
        })
    }
}

impl Layout {
    fn of(region: &Region, parts: &[(&Symbol, Vec<OwnRow>)]) -> Layout {
        let nested = parts.iter().filter(|(part, _)| part.address != region.entry);
        let mut directives: FxHashSet<_> =
            nested.filter_map(|(part, rows)| directive_of(part, rows)).collect();
        directives.insert(region.directive.line);

        let rows = || parts.iter().flat_map(|(_, rows)| rows);
        let mut depths: FxHashMap<u32, u32> = FxHashMap::default();
        for own in rows().filter(|own| !directives.contains(&own.row.source.line)) {
            let depth = depths.entry(own.row.source.line).or_default();
            *depth = own.depth.max(*depth);
        }
        let last_line = rows().map(|own| own.row.source.line).max().unwrap_or(region.directive.line);

        let headings = headings(parts, &directives);
        let mut statements = Vec::new();
        for (part, rows) in parts {
            let candidates = rows.iter().filter(|own| own.row.is_statement && !own.is_in_prologue);
            let mut starts: Vec<_> = candidates.collect();
            starts.dedup_by_key(|own| own.row.source.line);
            starts.retain(|own| depths.get(&own.row.source.line) == Some(&own.depth));
            if names::is_flang_nested(&part.linkage_name) {
                keep_longest_of_each_line(&mut starts, rows);
            }
            statements.extend(starts.into_iter().map(|OwnRow { row, .. }| Statement {
                address: row.range.start,
                line: row.source.line,
                is_heading: headings.contains(&row.source.line),
            }));
        }
        statements.sort_by_key(|statement| (statement.line, statement.address));
        Layout { depths, last_line, statements }
    }
}

/// Flang lends the lines of a loop's body to the few instructions that end the loop.
fn keep_longest_of_each_line(starts: &mut Vec<&OwnRow>, rows: &[OwnRow]) {
    let length = |start: &OwnRow| {
        let from_start = rows.iter().map(|own| &own.row).skip_while(|row| row.range != start.row.range);
        let same_line = from_start.take_while(|row| row.source.line == start.row.source.line);
        same_line.map(|row| row.range.end.0 - row.range.start.0).sum::<u64>()
    };
    starts.sort_by_cached_key(|start| (start.row.source.line, Reverse(length(start))));
    starts.dedup_by_key(|start| start.row.source.line);
}

/// The line of the directive that a nested part was made for.
fn directive_of(part: &Symbol, rows: &[OwnRow]) -> Option<u32> {
    let name = &part.linkage_name;
    let lines = || rows.iter().map(|own| own.row.source.line);
    let line = if name.contains(names::GCC_INFIX) { lines().next() } else { lines().min() }?;
    let has_body = || !names::is_clang_body(name) && lines().any(|other| other != line);
    (names::is_clang_wrapper(name) || has_body()).then_some(line)
}

fn headings(parts: &[(&Symbol, Vec<OwnRow>)], directives: &FxHashSet<u32>) -> FxHashSet<u32> {
    let mut headings = FxHashSet::default();
    let mut of_clang = FxHashSet::default();
    for (part, rows) in parts {
        let lines: FxHashSet<_> = rows.iter().map(|own| own.row.source.line).collect();
        if names::is_clang_body(&part.linkage_name) {
            // It begins at its loop or brace, and repeats a loop's head in each part that shares it out.
            headings.extend(rows.first().map(|own| own.row.source.line));
            headings.extend(lines.into_iter().filter(|&line| !of_clang.insert(line)));
        } else if part.linkage_name.contains(names::GCC_INFIX) {
            // In a template, GCC has the loop's head in a part that ends where a nested one does.
            let ends_with_nested = lines.iter().max().is_some_and(|last| directives.contains(last));
            let is_outer = parts.iter().any(|(other, _)| other.address > part.address);
            headings.extend(lines.into_iter().filter(|_| ends_with_nested && is_outer && is_template(part)));
        }
    }
    headings
}

fn is_template(part: &Symbol) -> bool {
    part.name.contains('<')
}
