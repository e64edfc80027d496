//! The DWARF sections of one file, and the list of its units.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;

use gimli::{Abbreviations, DebugTypeSignature, Dwarf, Section, SectionId, UnitHeader, UnitType};
use rustc_hash::FxHashMap;

use super::unit::UnitData;
use crate::bytes::{self, Reader};
use crate::elf::Elf;
use crate::names::NameHash;
use crate::warnings::Warnings;

/// What nearly every question needs. Location lists are large and wait for their first use.
const CORE_SECTIONS: [SectionId; 11] = [
    SectionId::DebugInfo,
    SectionId::DebugStr,
    SectionId::DebugLine,
    SectionId::DebugRngLists,
    SectionId::DebugRanges,
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugLineStr,
    SectionId::DebugStrOffsets,
    SectionId::DebugTypes,
];

const LOCATION_SECTIONS: [SectionId; 2] = [SectionId::DebugLoc, SectionId::DebugLocLists];

pub(super) struct DwarfFile {
    pub(super) dwarf: Dwarf<Reader>,
    /// Those of `.debug_info` by offset, then those of `.debug_types`.
    pub(super) slots: Vec<UnitSlot>,
    info_unit_count: usize,
    /// Where the location lists are, unless `dwarf` has them.
    location_source: Option<Arc<Elf>>,
    with_locations: OnceLock<Dwarf<Reader>>,
    abbreviations: Mutex<FxHashMap<usize, Arc<Abbreviations>>>,
    borrowing_tables: OnceLock<Vec<usize>>,
    signatures: OnceLock<FxHashMap<DebugTypeSignature, u32>>,
}

pub(super) struct UnitSlot {
    pub(super) header: UnitHeader<Reader>,
    pub(super) data: OnceLock<Option<Box<UnitData>>>,
    /// The names that the unit defines, sorted.
    pub(super) names: OnceLock<Box<[NameHash]>>,
}

impl DwarfFile {
    /// Unpacks the compressed sections of these files side by side.
    pub(super) fn unpack_together<'a>(files: impl Iterator<Item = &'a Arc<Elf>>) {
        const WORTH_A_THREAD: u64 = 32 << 10;
        /// Entries this large keep one core busy for so long that the others can do the location lists.
        const SLOW_TO_UNPACK: u64 = 16 << 20;
        let mut packed = Vec::new();
        for elf in files {
            let is_slow = elf.section(".debug_info").is_some_and(|it| it.packed_size() >= SLOW_TO_UNPACK);
            let ids = CORE_SECTIONS.iter().chain(LOCATION_SECTIONS.iter().filter(|_| is_slow));
            let sections = ids.filter_map(|id| elf.section(id.name()));
            packed.extend(sections.filter(|it| it.packed_size() >= WORTH_A_THREAD).map(|it| (elf, it)));
        }
        // The largest takes longest, so it begins first, and more threads than cores would only slow it.
        packed.sort_by_key(|(_, section)| Reverse(section.packed_size()));
        let next = AtomicUsize::new(0);
        let unpack = || {
            while let Some((elf, section)) = packed.get(next.fetch_add(1, Ordering::Relaxed)) {
                elf.contents(section);
            }
        };
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        let threads = if packed.len() > 1 { packed.len().min(cores()) } else { 1 };
        // Not rayon: its threads may all be waiting for the very module that this is loading.
        thread::scope(|scope| {
            // Should no thread be had, this one does it all.
            (1..threads).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, unpack)));
            unpack();
        });
    }

    pub(super) fn load(elf: &Arc<Elf>, supplement: Option<&DwarfFile>) -> DwarfFile {
        let core = |id: SectionId| CORE_SECTIONS.contains(&id).then(|| id.name());
        let mut dwarf = sections(elf, core);
        if let Some(supplement) = supplement {
            let debug_str = supplement.dwarf.debug_str.clone();
            dwarf.set_sup(Dwarf { debug_str, ..sections(elf, |_| None) });
        }
        DwarfFile { location_source: Some(elf.clone()), ..DwarfFile::new(dwarf, &elf.warnings) }
    }

    pub(super) fn new(dwarf: Dwarf<Reader>, warnings: &Warnings) -> DwarfFile {
        let slot = |header| {
            let header = warnings.check("a unit's header", header)?;
            Some(UnitSlot { header, data: OnceLock::new(), names: OnceLock::new() })
        };
        let mut slots: Vec<_> = dwarf.units().map_while(slot).collect();
        let info_unit_count = slots.len();
        slots.extend(dwarf.type_units().map_while(slot));
        DwarfFile {
            dwarf,
            slots,
            info_unit_count,
            location_source: None,
            with_locations: OnceLock::new(),
            abbreviations: Mutex::default(),
            borrowing_tables: OnceLock::new(),
            signatures: OnceLock::new(),
        }
    }

    /// Of its entries, in bytes.
    pub(super) fn size(&self) -> usize {
        self.dwarf.debug_info.reader().bytes().len() + self.dwarf.debug_types.reader().bytes().len()
    }

    pub(super) fn bytes_of(&self, header: &UnitHeader<Reader>) -> &[u8] {
        let section = match header.section() {
            SectionId::DebugTypes => self.dwarf.debug_types.reader(),
            _ => self.dwarf.debug_info.reader(),
        };
        &section.bytes()[header.offset().0..][..header.length_including_self()]
    }

    /// Whether a unit's entries may take their names from other units.
    pub(super) fn borrows_names(&self, header: &UnitHeader<Reader>) -> bool {
        let tables = self.borrowing_tables.get_or_init(|| super::sieve::borrowing_tables(self));
        tables.binary_search(&header.debug_abbrev_offset().0).is_ok()
    }

    /// Enough of the sections to read a location list.
    pub(super) fn with_locations(&self) -> &Dwarf<Reader> {
        let Some(elf) = &self.location_source else { return &self.dwarf };
        let is_needed = |id| LOCATION_SECTIONS.contains(&id) || id == SectionId::DebugAddr;
        self.with_locations.get_or_init(|| sections(elf, |id| is_needed(id).then(|| id.name())))
    }

    /// The unit that holds an offset in `.debug_info`.
    pub(super) fn index_at(&self, offset: usize) -> Option<u32> {
        let after =
            self.slots[..self.info_unit_count].partition_point(|slot| slot.header.offset().0 <= offset);
        Some(after.checked_sub(1)? as u32)
    }

    pub(super) fn index_of_signature(&self, signature: DebugTypeSignature) -> Option<u32> {
        let entry = |(slot, index): (&UnitSlot, u32)| match slot.header.type_() {
            UnitType::Type { type_signature, .. } | UnitType::SplitType { type_signature, .. } => {
                Some((type_signature, index))
            }
            _ => None,
        };
        self.signatures
            .get_or_init(|| self.slots.iter().zip(0..).filter_map(entry).collect())
            .get(&signature)
            .copied()
    }

    /// Units share tables after dwz, and type units do.
    pub(super) fn abbreviations(&self, header: &UnitHeader<Reader>) -> gimli::Result<Arc<Abbreviations>> {
        let cache = || self.abbreviations.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = header.debug_abbrev_offset().0;
        if let Some(table) = cache().get(&offset) {
            return Ok(table.clone());
        }
        let table = self.dwarf.abbreviations(header)?;
        cache().insert(offset, table.clone());
        Ok(table)
    }
}

/// The sections for which `name_of` gives a name; the others are empty.
pub(super) fn sections(elf: &Elf, name_of: impl Fn(SectionId) -> Option<&'static str>) -> Dwarf<Reader> {
    let Ok(dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(section(elf, name_of(id))));
    dwarf
}

pub(super) fn section(elf: &Elf, name: Option<&str>) -> Reader {
    name.and_then(|name| elf.section_bytes(name)).cloned().unwrap_or_else(bytes::empty)
}
