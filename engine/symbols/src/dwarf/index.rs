//! Finds entries by name.
//!
//! The index is only a sorted list of name hashes for each unit. Units are indexed one by one, so a look-up
//! uses as much of the index as there is, and sieves the other units.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::file::DwarfFile;
use super::outline::Outline;
use super::sieve::Sieve;
use super::unit::{FileId, UnitId};
use super::{DebugInfo, Die, EntryKind, Unit};
use crate::Type;
use crate::names::NameHash;
use crate::names::pattern::Name;

/// How many units are read at once for a look-up that may well end at the first of them.
const BATCH: usize = 4;
/// After this many look-ups, indexing a module is cheaper than going on sieving it.
const MOST_SIEVINGS: usize = 24;

impl DebugInfo {
    /// Bytes done and in all.
    pub(crate) fn index_progress(&self) -> (usize, usize) {
        let slots = self.files().flat_map(|(_, file)| &file.slots);
        let total = slots.map(|slot| slot.header.length_including_self()).sum();
        (self.indexed_bytes.load(Ordering::Relaxed), total)
    }

    /// Indexes one more unit, and says whether there was one. Any number of threads may call this.
    pub(crate) fn index_next_unit(self: &Arc<Self>) -> bool {
        let mut index = self.next_to_index.fetch_add(1, Ordering::Relaxed);
        for (id, file) in self.files() {
            if index < file.slots.len() {
                self.names_in(file, UnitId { file: id, index: index as u32 });
                return true;
            }
            index -= file.slots.len();
        }
        false
    }

    /// The entries whose own name may be the last part of `name`. Each is read only when it is reached.
    pub(crate) fn candidates<'a>(
        self: &'a Arc<Self>,
        name: &Name,
    ) -> impl Iterator<Item = (EntryKind, Die<'a>)> + use<'a> {
        let hash = name.hash();
        self.outlined(self.units_that_may_define(name)).flat_map(move |unit| unit.named(hash))
    }

    /// Every unit that has entries, wherever it lies.
    pub(crate) fn all_units(self: &Arc<Self>) -> impl Iterator<Item = Unit<'_>> {
        let ids_in = |(file, dwarf): (FileId, &DwarfFile)| {
            (0..dwarf.slots.len() as u32).map(move |index| UnitId { file, index })
        };
        self.outlined(self.files().flat_map(ids_in).collect())
    }

    /// These units, whose outlines are read side by side just before they are needed.
    fn outlined(self: &Arc<Self>, ids: Vec<UnitId>) -> impl Iterator<Item = Unit<'_>> {
        let batches: Vec<Vec<_>> = ids.chunks(BATCH).map(Vec::from).collect();
        batches.into_iter().flat_map(move |ids| {
            let units: Vec<_> =
                ids.into_iter().filter_map(|id| self.unit(id)).flat_map(Unit::with_split_units).collect();
            let bytes =
                units.iter().filter(|unit| !unit.has_outline()).map(|unit| unit.gimli().unit_length()).sum();
            super::map_indices(units.len(), bytes, |index| Some(units[index as usize].outline()));
            units
        })
    }

    /// The struct, class or union with this full name.
    pub(crate) fn find_definition(self: &Arc<Self>, name: &str) -> Option<Type> {
        if let Some(known) = self.types().definitions.get(name) {
            return known.clone();
        }
        let wanted = Name::parse(name);
        let is_struct = |die: &Die| {
            matches!(
                die.tag(),
                gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type
            )
        };
        let mut structs = self.candidates(&wanted).map(|(_, die)| die).filter(is_struct);
        let found = structs.find(|die| die.is_named(&wanted)).map(|die| Type::of(&die));
        self.types().definitions.insert(name.to_owned(), found.clone());
        found
    }

    pub(super) fn files(&self) -> impl Iterator<Item = (FileId, &DwarfFile)> {
        std::iter::once((FileId::Main, &self.main))
            .chain(self.supplement.iter().map(|it| (FileId::Supplement, it)))
    }

    fn units_that_may_define(self: &Arc<Self>, name: &Name) -> Vec<UnitId> {
        let (done, total) = self.index_progress();
        let should_sieve = done < total && self.sievings.fetch_add(1, Ordering::Relaxed) < MOST_SIEVINGS;
        let sieve = name.stem().filter(|_| should_sieve).and_then(|stem| Sieve::new(self, stem));
        let hash = name.hash();
        let in_file = |(file_id, file): (FileId, &DwarfFile)| {
            super::map_indices(file.slots.len(), total - done, |index| {
                let id = UnitId { file: file_id, index };
                let may_define = match (&sieve, file.slots[index as usize].names.get()) {
                    (Some(sieve), None) if !sieve.passes(file, index, || self.unit(id)) => false,
                    _ => self.names_in(file, id).binary_search(&hash).is_ok(),
                };
                may_define.then_some(id)
            })
        };
        self.files().flat_map(in_file).collect()
    }

    fn names_in<'a>(self: &'a Arc<Self>, file: &'a DwarfFile, id: UnitId) -> &'a [NameHash] {
        let slot = &file.slots[id.index as usize];
        if let Some(names) = slot.names.get() {
            return names;
        }
        // Outside the cell, so that nobody waits for a background thread of low priority.
        let mut names = Vec::new();
        for unit in self.unit(id).into_iter().flat_map(Unit::with_split_units) {
            // Keeping every unit's outline would take far more memory than the names.
            match unit.has_outline() {
                true => names.extend(unit.outline().names()),
                false => names.extend(Outline::read(unit).names()),
            }
        }
        names.sort_unstable();
        names.dedup();
        slot.names.get_or_init(|| {
            self.indexed_bytes.fetch_add(slot.header.length_including_self(), Ordering::Relaxed);
            names.into()
        })
    }
}

impl<'a> Unit<'a> {
    fn with_split_units(self) -> impl Iterator<Item = Unit<'a>> {
        let split: Vec<_> = self.split_units().collect();
        split.is_empty().then_some(self).into_iter().chain(split)
    }

    pub(crate) fn named(self, hash: NameHash) -> impl Iterator<Item = (EntryKind, Die<'a>)> {
        self.outline().named(hash).filter_map(move |(kind, offset)| Some((kind, self.die(offset)?)))
    }
}

impl Die<'_> {
    /// Whether an expression would mean this entry by that name.
    pub(crate) fn is_named(&self, name: &Name) -> bool {
        let is_meant = |found: Option<String>| found.is_some_and(|found| name.names(&Name::parse(&found)));
        is_meant(self.qualified_name()) || is_meant(self.spelled_name())
    }
}
