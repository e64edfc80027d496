//! What lies at an address: the line, the function and the calls inlined there.

use std::ops::Range;
use std::sync::{Arc, PoisonError};

use wavebreak_api::{SourceFile, SourceLine};

use super::Module;
use crate::dwarf::{Row, Unit};
use crate::{FileAddress, Function, InlinedCall, Language, Producer};

#[derive(Clone, Debug, PartialEq)]
pub struct LineRow {
    /// The line is 0 for code that belongs to none.
    pub source: SourceLine,
    pub range: Range<FileAddress>,
    pub is_statement: bool,
}

/// How some code was compiled.
#[derive(Clone, Debug, PartialEq)]
pub struct UnitInfo {
    pub directory: std::path::PathBuf,
    pub language: Language,
    pub producer: Producer,
    pub dwarf_version: u16,
}

impl Module {
    pub fn line_at(&self, address: FileAddress) -> Option<LineRow> {
        self.units_at(address).find_map(|unit| {
            let (row, end) = unit.lines().at(address)?;
            line_row(unit, row, end)
        })
    }

    /// As in gdb, code of line 0 counts towards the row before it.
    pub fn numbered_line_at(&self, address: FileAddress) -> Option<LineRow> {
        self.units_at(address).find_map(|unit| {
            let (own, end) = unit.lines().at(address)?;
            let earlier = |row: &&Row| Some(unit.lines().at(FileAddress(row.address.0.checked_sub(1)?))?.0);
            let row = std::iter::successors(Some(own), earlier).find(|row| row.line != 0)?;
            line_row(unit, row, end)
        })
    }

    /// The line to show for an address.
    pub fn source_at(&self, address: FileAddress) -> Option<SourceLine> {
        let own = self.numbered_line_at(address)?.source;
        Some(self.line_of_directive(address, &own).unwrap_or(own))
    }

    /// The rows that cover `range`, in order, up to the first code that has none.
    pub fn line_rows(&self, range: Range<FileAddress>) -> Vec<LineRow> {
        let row_at = |address| range.contains(&address).then(|| self.line_at(address))?;
        std::iter::successors(row_at(range.start), |row| row_at(row.range.end)).collect()
    }

    /// The function whose machine code this is, whatever was inlined into it.
    pub fn function_at(&self, address: FileAddress) -> Option<Arc<Function>> {
        self.units_at(address).map(Unit::full).find_map(|unit| {
            let offset = unit.function_at(address)?;
            let mut cache = self.functions.lock().unwrap_or_else(PoisonError::into_inner);
            let symbol_name = |entry| Some(self.symbol_at(entry)?.linkage_name);
            let read = || Function::read(&unit.die(offset)?, symbol_name).map(Arc::new);
            cache.entry(unit.die_id(offset)).or_insert_with(read).clone()
        })
    }

    /// Innermost first.
    pub fn inlined_at(&self, address: FileAddress) -> Vec<InlinedCall> {
        let Some(function) = self.function_at(address) else { return Vec::new() };
        function.inlined_at(address).into_iter().cloned().collect()
    }

    pub fn unit_at(&self, address: FileAddress) -> Option<UnitInfo> {
        self.units_at(address).next().map(unit_info)
    }

    /// How a source file was compiled, by the first unit that uses it.
    pub fn unit_of(&self, file: &SourceFile) -> Option<UnitInfo> {
        Some(unit_info(self.units_using(&file.path.to_string_lossy()).first()?.0))
    }

    pub(crate) fn units_at(&self, address: FileAddress) -> impl Iterator<Item = Unit<'_>> {
        self.debug_info().into_iter().flat_map(move |info| info.units_at(address))
    }
}

fn unit_info(unit: Unit) -> UnitInfo {
    let unit = unit.full();
    UnitInfo {
        directory: unit.directory().to_owned(),
        language: unit.language(),
        producer: unit.producer().clone(),
        dwarf_version: unit.encoding().version,
    }
}

fn line_row(unit: Unit, row: &Row, end: FileAddress) -> Option<LineRow> {
    Some(LineRow { source: source_line(unit, row)?, range: row.address..end, is_statement: row.is_statement })
}

pub(super) fn source_line(unit: Unit, row: &Row) -> Option<SourceLine> {
    Some(SourceLine { file: unit.source_file(row.file.into())?.clone(), line: row.line })
}
