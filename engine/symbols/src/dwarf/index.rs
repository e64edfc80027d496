//! Finds entries by name.
//!
//! The index is only a sorted list of name hashes for each unit. Units are indexed independently, by whichever
//! thread gets to one first, so a look-up shares the work with background indexing and needs no merged table.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::file::DwarfFile;
use super::outline::Outline;
use super::unit::{FileId, UnitId};
use super::{DebugInfo, Die, EntryKind, Unit};
use crate::Type;
use crate::names::NameHash;
use crate::names::pattern::Name;

impl DebugInfo {
    /// Bytes done and in all.
    pub(crate) fn index_progress(&self) -> (usize, usize) {
        let total =
            self.files().flat_map(|(_, file)| &file.slots).map(|slot| slot.header.length_including_self());
        (self.indexed_bytes.load(Ordering::Relaxed), total.sum())
    }

    /// Indexes every unit that has not been, unless told to stop.
    pub(crate) fn index(self: &Arc<Self>, should_stop: impl Fn() -> bool + Sync) {
        for (id, file) in self.files() {
            let work =
                |index| (!should_stop()).then(|| self.names_in(file, UnitId { file: id, index })).map(drop);
            self.each_index(file.slots.len(), work, &mut Vec::new());
        }
    }

    /// The entries whose own name may be the last part of `name`. Each is read only when it is reached.
    pub(crate) fn candidates<'a>(
        self: &'a Arc<Self>,
        name: &Name,
    ) -> impl Iterator<Item = (EntryKind, Die<'a>)> + use<'a> {
        let hash = name.hash();
        let mut ids = Vec::new();
        for (id, file) in self.files() {
            let has_name = |index| {
                let id = UnitId { file: id, index };
                self.names_in(file, id).binary_search(&hash).is_ok().then_some(id)
            };
            match file.slots.iter().all(|slot| slot.names.get().is_some()) {
                true => ids.extend((0..file.slots.len() as u32).filter_map(has_name)),
                false => self.each_index(file.slots.len(), has_name, &mut ids),
            }
        }
        ids.into_iter()
            .filter_map(|id| self.unit(id))
            .flat_map(Unit::with_split_units)
            .flat_map(move |unit| unit.named(hash))
    }

    /// Every unit that has entries, wherever it lies.
    pub(crate) fn all_units(self: &Arc<Self>) -> impl Iterator<Item = Unit<'_>> {
        let ids = self
            .files()
            .flat_map(|(id, file)| (0..file.slots.len() as u32).map(move |index| UnitId { file: id, index }));
        ids.filter_map(|id| self.unit(id)).flat_map(Unit::with_split_units)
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

    fn files(&self) -> impl Iterator<Item = (FileId, &DwarfFile)> {
        std::iter::once((FileId::Main, &self.main))
            .chain(self.supplement.iter().map(|it| (FileId::Supplement, it)))
    }

    fn names_in<'a>(self: &'a Arc<Self>, file: &'a DwarfFile, id: UnitId) -> &'a [NameHash] {
        let slot = &file.slots[id.index as usize];
        slot.names.get_or_init(|| {
            let mut names = Vec::new();
            // Not the unit's own outline: keeping all of those would take far more memory than the names.
            for unit in self.unit(id).into_iter().flat_map(Unit::with_split_units) {
                names.extend(Outline::read(unit).names());
            }
            names.sort_unstable();
            names.dedup();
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
        self.qualified_name().is_some_and(|found| name.names(&Name::parse(&found)))
    }
}
