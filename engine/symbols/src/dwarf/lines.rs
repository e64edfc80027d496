//! A unit's line table, as rows sorted by address.

use std::ops::Range;

use super::Unit;
use crate::FileAddress;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) address: FileAddress,
    /// Zero for code that belongs to no line.
    pub(crate) line: u32,
    pub(crate) file: u32,
    pub(crate) is_statement: bool,
    pub(crate) is_prologue_end: bool,
    /// Marks the address after a run of code, and says nothing else.
    pub(crate) is_end: bool,
}

#[derive(Default)]
pub(crate) struct LineTable {
    rows: Vec<Row>,
}

impl LineTable {
    pub(super) fn read(unit: Unit) -> LineTable {
        let Some(program) = unit.line_program() else { return LineTable::default() };
        let (mut sequences, mut sequence) = (Vec::new(), Sequence::default());
        let mut rows = program.rows();
        while let Some((_, row)) = unit.info.warnings.check("a line table", rows.next_row()).flatten() {
            sequence.push(row);
            if row.end_sequence() {
                sequences.push(std::mem::take(&mut sequence).rows);
            }
        }
        sequences.retain(|rows| rows.len() > 1 && unit.info.code.contains(&rows[0].address));
        sequences.sort_by_key(|rows| rows[0].address);
        let mut rows: Vec<Row> = Vec::with_capacity(sequences.iter().map(Vec::len).sum());
        for sequence in sequences {
            // Identical functions that the linker folded into one overlap; the first is kept.
            if rows.last().is_none_or(|last| last.address <= sequence[0].address) {
                rows.extend(sequence);
            }
        }
        LineTable { rows }
    }

    pub(crate) fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The rows that begin a statement in one of these files.
    pub(crate) fn statements_in(&self, files: &[u32]) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| row.is_statement && !row.is_end && files.contains(&row.file))
    }

    /// The rows that begin in `range`.
    pub(crate) fn rows_in(&self, range: &Range<FileAddress>) -> impl Iterator<Item = &Row> {
        let rows = &self.rows[self.rows.partition_point(|row| row.address < range.start)..];
        rows.iter().take_while(|row| row.address < range.end).filter(|row| !row.is_end)
    }

    /// The row that covers `address`, and where it ends. Of several rows at one address the last statement counts.
    pub(crate) fn at(&self, address: FileAddress) -> Option<(&Row, FileAddress)> {
        let (before, after) = self.rows.split_at(self.rows.partition_point(|row| row.address <= address));
        let last = before.last().filter(|row| !row.is_end)?;
        let mut same_place = before.iter().rev().take_while(|row| row.address == last.address && !row.is_end);
        Some((
            same_place.find(|row| row.is_statement && row.line != 0).unwrap_or(last),
            after.first()?.address,
        ))
    }
}

/// One run of code.
#[derive(Default)]
struct Sequence {
    rows: Vec<Row>,
    line_has_discriminator: bool,
}

impl Sequence {
    fn push(&mut self, row: &gimli::LineRow) {
        let new = Row {
            address: FileAddress(row.address()),
            line: row.line().map_or(0, |line| line.get() as u32),
            file: row.file_index() as u32,
            is_statement: row.is_stmt(),
            is_prologue_end: row.prologue_end(),
            is_end: row.end_sequence(),
        };
        let last = self.rows.last().copied();
        let is_same_line = last.is_some_and(|last| (last.file, last.line) == (new.file, new.line));
        self.line_has_discriminator =
            (is_same_line && self.line_has_discriminator) || row.discriminator() != 0;
        if new.is_end {
            // Rows at the very end describe no code.
            self.rows.truncate(self.rows.partition_point(|row| row.address < new.address));
        } else if last.is_some_and(|last| new.address < last.address) {
            return;
        } else if is_same_line && self.line_has_discriminator && !new.is_prologue_end {
            // As in gdb, the blocks of one line that discriminators tell apart make one row.
            return;
        }
        self.rows.push(new);
    }
}
