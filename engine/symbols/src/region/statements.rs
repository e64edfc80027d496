//! Tells a region's own statements from the code that carries out its directives.
//!
//! That code shares out iterations and copies arguments. Compilers give it the directive's line, but
//! also the loop's, a declaration's or that of a statement in the body, so that following the line
//! table would lead up and down the source.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use wavebreak_api::SourceLine;

use super::{Region, is_outlined, names};
use crate::{FileAddress, Language, LineRow, Module, Symbol};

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
    strays: Vec<Range<FileAddress>>,
    pub last_line: u32,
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
        let part = region.parts.iter().find(|part| part.extent().contains(&address))?;
        let depth = self.depth_at(part, address).filter(|_| source.file == region.directive.file)?;
        (!self.layout(region).counts(address, source.line, depth)).then_some(region)
    }

    /// Whether a breakpoint on the line of a row belongs at its address. Of the code that carries out
    /// a directive, only the host's on that very line does.
    pub(crate) fn stands_for_line(&self, address: FileAddress, line: u32) -> bool {
        self.directive_at(address)
            .is_none_or(|region| region.directive.line == line && self.region_at(address).is_none())
    }

    /// The line to show in place of one that a compiler has given to a directive's code by accident.
    pub(crate) fn line_of_directive(&self, address: FileAddress, own: &SourceLine) -> Option<SourceLine> {
        let region = self.directive_at(address)?;
        (own.line < region.directive.line || self.region_at(address).is_none())
            .then(|| region.directive.clone())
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
        self.line_rows(part.extent()).into_iter().filter_map(own).collect()
    }

    pub(super) fn layout<'a>(&self, region: &'a Region) -> &'a Layout {
        region.layout.get_or_init(|| {
            let parts: Vec<_> = region.parts.iter().map(|part| (part, self.own_rows(region, part))).collect();
            let is_fortran =
                self.unit_at(region.entry).is_some_and(|unit| unit.language == Language::Fortran);
            let strays = parts.iter().filter(|_| is_fortran).flat_map(|(_, rows)| strays(rows)).collect();
            Layout::of(region, &parts, strays)
        })
    }
}

impl Layout {
    /// Whether code at some depth is that of the statement on its line.
    fn counts(&self, address: FileAddress, line: u32, depth: u32) -> bool {
        self.depths.get(&line) == Some(&depth) && !self.strays.iter().any(|code| code.contains(&address))
    }

    fn of(region: &Region, parts: &[(&Symbol, Vec<OwnRow>)], strays: Vec<Range<FileAddress>>) -> Layout {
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
        let mut layout = Layout { depths, strays, last_line, statements: Vec::new() };
        for (_, rows) in parts {
            let candidates = rows.iter().filter(|own| own.row.is_statement && !own.is_in_prologue);
            let mut starts: Vec<_> = candidates.collect();
            starts.dedup_by_key(|own| own.row.source.line);
            starts.retain(|own| layout.counts(own.row.range.start, own.row.source.line, own.depth));
            layout.statements.extend(starts.into_iter().map(|OwnRow { row, .. }| Statement {
                address: row.range.start,
                line: row.source.line,
                is_heading: headings.contains(&row.source.line),
            }));
        }
        layout.statements.sort_by_key(|statement| (statement.line, statement.address));
        layout
    }
}

/// Fortran's compilers give the code that ends a loop the last line of its body, and put it before the body.
fn strays(rows: &[OwnRow]) -> Vec<Range<FileAddress>> {
    let mut spans: BTreeMap<u32, (FileAddress, FileAddress)> = BTreeMap::new();
    for OwnRow { row, .. } in rows {
        spans.entry(row.source.line).or_insert((row.range.start, row.range.start)).1 = row.range.start;
    }
    let is_stray = |row: &&LineRow| {
        let (_, last) = spans[&row.source.line];
        let line_before = spans.range(..row.source.line).next_back();
        line_before.is_some_and(|(_, &(first, _))| row.range.start < first && first < last)
    };
    rows.iter().map(|own| &own.row).filter(is_stray).map(|row| row.range.clone()).collect()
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
