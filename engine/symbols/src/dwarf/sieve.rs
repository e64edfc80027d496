//! Rules out units that cannot define a name, by searching their bytes rather than reading their entries.
//!
//! An entry's name is the string itself, its offset in a string table, or the index of that offset. Searching
//! for those is some twenty times quicker than indexing, so the first look-up need not wait for an index.

use aho_corasick::packed::Searcher;
use gimli::{Section, UnitType};
use memchr::memmem;

use super::file::DwarfFile;
use super::{DebugInfo, Unit};

/// Beyond this the search loses its vector instructions, and most units match anyway.
const MOST_OFFSETS: usize = 48;
const OFFSET_SIZE: usize = 4;

/// Attributes with their forms, as abbreviations spell them, that take a name from another unit.
const BORROWED_NAMES: [&[u8]; 7] = [
    &[0x31, 0x10],       // abstract_origin, ref_addr
    &[0x47, 0x10],       // specification, ref_addr
    &[0x31, 0xa0, 0x3e], // abstract_origin, GNU_ref_alt
    &[0x47, 0xa0, 0x3e], // specification, GNU_ref_alt
    &[0x31, 0x1c],       // abstract_origin, ref_sup4
    &[0x47, 0x1c],       // specification, ref_sup4
    &[0xb0, 0x42],       // GNU_dwo_name
];

pub(super) struct Sieve {
    /// The name, and each offset at which a string table has it.
    spellings: Searcher,
    /// Where `.debug_str_offsets` has one of those offsets, in order.
    indexed_at: Vec<usize>,
}

/// The offsets at which a string is `stem`, with or without template arguments. Strings may share their tails.
pub(crate) fn offsets_of<'a>(stem: &'a str, strings: &'a [u8]) -> impl Iterator<Item = usize> {
    memmem::find_iter(strings, stem)
        .filter(|start| matches!(strings.get(start + stem.len()), Some(0 | b'<' | b'[')))
}

impl Sieve {
    /// `None` for a name that is too common.
    pub(super) fn new(info: &DebugInfo, stem: &str) -> Option<Sieve> {
        let tables = info.files().map(|(_, file)| file.dwarf.debug_str.reader().bytes());
        let offsets = tables.flat_map(|strings| offsets_of(stem, strings)).take(MOST_OFFSETS + 1);
        let offsets: Vec<_> = offsets.map(|offset| (offset as u32).to_le_bytes()).collect();
        if offsets.len() > MOST_OFFSETS {
            return None;
        }
        let (indexed, _) = info.main.dwarf.debug_str_offsets.reader().bytes().as_chunks::<OFFSET_SIZE>();
        let hits = indexed.iter().enumerate().filter(|(_, offset)| offsets.contains(offset));
        let inline = [b"\0", b"<", b"["].map(|end| [stem.as_bytes(), end].concat());
        let spellings = offsets.iter().map(|offset| &offset[..]).chain(inline.iter().map(|name| &name[..]));
        Some(Sieve {
            spellings: Searcher::new(spellings)?,
            indexed_at: hits.map(|(index, _)| index * OFFSET_SIZE).collect(),
        })
    }

    /// `read` is called only when the unit's own bytes leave doubt.
    pub(super) fn passes<'a>(
        &self,
        file: &DwarfFile,
        index: u32,
        read: impl FnOnce() -> Option<Unit<'a>>,
    ) -> bool {
        let header = &file.slots[index as usize].header;
        matches!(header.type_(), UnitType::Skeleton(_))
            || file.borrows_names(header)
            || self.spellings.find(file.bytes_of(header)).is_some()
            || !self.indexed_at.is_empty() && read().is_some_and(|unit| self.is_indexed_by(unit))
    }

    fn is_indexed_by(&self, unit: Unit) -> bool {
        let table = unit.file.dwarf.debug_str_offsets.reader().bytes();
        let start = unit.gimli().str_offsets_base.0;
        // The table's header holds its length, then four more bytes.
        let length_at = start.checked_sub(usize::from(unit.encoding().format.word_size()) + 4);
        let length =
            length_at.and_then(|at| table.get(at..)?.first_chunk()).map_or(0, |it| u32::from_le_bytes(*it));
        let next = self.indexed_at.get(self.indexed_at.partition_point(|at| *at < start));
        next.is_some_and(|at| at - start < length as usize)
    }
}

/// The offsets of those abbreviation tables that may let an entry take its name from another unit, in order.
pub(super) fn borrowing_tables(file: &DwarfFile) -> Vec<usize> {
    let mut starts: Vec<_> = file.slots.iter().map(|slot| slot.header.debug_abbrev_offset().0).collect();
    starts.sort_unstable();
    starts.dedup();
    let Some(search) = Searcher::new(BORROWED_NAMES) else {
        return starts;
    };
    let tables = file.dwarf.debug_abbrev.reader().bytes();
    let ends = starts.iter().skip(1).copied().chain([tables.len()]);
    let borrowing = starts
        .iter()
        .zip(ends)
        .filter(|(start, end)| tables.get(**start..*end).is_none_or(|it| search.find(it).is_some()));
    borrowing.map(|(start, _)| *start).collect()
}
