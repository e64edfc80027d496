//! A module's DWARF, read in tiers: unit headers on first use, a unit's contents when they are asked about.

mod die;
mod file;
mod index;
mod lines;
mod outline;
mod sieve;
mod source_files;
mod split;
mod unit;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context as _, Result};
use gimli::ArangeHeader;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use wavebreak_api::SourceFile;

pub(crate) use self::die::{Die, DieHandle, DieId, Lineage};
use self::file::DwarfFile;
pub(crate) use self::lines::{LineTable, Row};
pub(crate) use self::outline::EntryKind;
pub(crate) use self::sieve::offsets_of;
pub(crate) use self::source_files::FilePattern;
use self::unit::{FileId, UnitId};
pub(crate) use self::unit::{Unit, UnitHandle};
use crate::address::RangeTable;
use crate::bytes::Reader;
use crate::elf::Elf;
use crate::warnings::Warnings;
use crate::{FileAddress, Type};

const ARANGES: &str = ".debug_aranges";

pub(crate) struct DebugInfo {
    main: DwarfFile,
    /// What dwz moved out.
    supplement: Option<DwarfFile>,
    /// Of the module itself, beside which its split DWARF may lie.
    module_path: Option<PathBuf>,
    package: OnceLock<Option<gimli::DwarfPackage<Reader>>>,
    /// Linkers point what they discard outside this.
    code: Range<FileAddress>,
    listed_units: OnceLock<ListedUnits>,
    unlisted_units: OnceLock<RangeTable<u32>>,
    next_to_index: AtomicUsize,
    indexed_bytes: AtomicUsize,
    sievings: AtomicUsize,
    types: Mutex<TypeCache>,
    /// What source files go by in place of these paths.
    renamed_files: OnceLock<FxHashMap<PathBuf, SourceFile>>,
    warnings: Arc<Warnings>,
}

/// The units that `.debug_aranges` covers, by their index.
struct ListedUnits {
    by_address: RangeTable<u32>,
    indices: FxHashSet<u32>,
}

#[derive(Default)]
pub(crate) struct TypeCache {
    pub(crate) by_die: FxHashMap<DieId, Type>,
    definitions: FxHashMap<String, Option<Type>>,
}

impl DebugInfo {
    pub(crate) fn new(module: &Elf, debug_file: &Arc<Elf>, supplement: Option<&Arc<Elf>>) -> DebugInfo {
        DwarfFile::unpack_together([Some(debug_file), supplement].into_iter().flatten());
        let supplement = supplement.map(|elf| DwarfFile::load(elf, None));
        DebugInfo {
            main: DwarfFile::load(debug_file, supplement.as_ref()),
            supplement,
            module_path: module.path.clone(),
            package: OnceLock::new(),
            code: module.code_range(),
            listed_units: OnceLock::new(),
            unlisted_units: OnceLock::new(),
            next_to_index: AtomicUsize::new(0),
            indexed_bytes: AtomicUsize::new(0),
            sievings: AtomicUsize::new(0),
            types: Mutex::default(),
            renamed_files: OnceLock::new(),
            warnings: module.warnings.clone(),
        }
    }

    pub(crate) fn rename_files(&self, renamed: FxHashMap<PathBuf, SourceFile>) {
        self.renamed_files.get_or_init(|| renamed);
    }

    pub(crate) fn types(&self) -> MutexGuard<'_, TypeCache> {
        self.types.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Cached types keep this alive; the module lets go of them when it goes.
    pub(crate) fn forget_types(&self) {
        let cache = std::mem::take(&mut *self.types());
        drop(cache);
    }

    /// The units of the main file that may hold `address`. Split units appear as their skeletons.
    pub(crate) fn units_at(self: &Arc<Self>, address: FileAddress) -> impl Iterator<Item = Unit<'_>> {
        let listed = self.listed_units.get_or_init(|| self.read_aranges());
        let is_unlisted = self.code.contains(&address) && listed.by_address.at(address).next().is_none();
        let unlisted = is_unlisted.then(|| self.unlisted_units.get_or_init(|| self.read_unit_ranges(listed)));
        let indices =
            listed.by_address.at(address).chain(unlisted.into_iter().flat_map(move |it| it.at(address)));
        indices.filter_map(|index| self.main_unit(*index))
    }

    /// Runs `work` on the units that have code, and so lines. Split units appear as their skeletons.
    pub(crate) fn map_compile_units<'a, T: Send>(
        self: &'a Arc<Self>,
        work: impl Fn(Unit<'a>) -> Option<T> + Sync,
    ) -> Vec<T> {
        let work = |index| self.main_unit(index).filter(Unit::is_compile_unit).and_then(&work);
        map_indices(self.main.slots.len(), self.main.size(), work)
    }

    fn main_unit(self: &Arc<Self>, index: u32) -> Option<Unit<'_>> {
        self.unit(UnitId { file: FileId::Main, index })
    }

    fn unit(self: &Arc<Self>, id: UnitId) -> Option<Unit<'_>> {
        let file = match id.file {
            FileId::Main => &self.main,
            FileId::Supplement => self.supplement.as_ref()?,
            FileId::Split { skeleton } => self.main_unit(skeleton)?.split_file()?,
        };
        Unit::new(self, file, id)
    }

    fn read_aranges(&self) -> ListedUnits {
        let mut ranges = Vec::new();
        let mut headers = self.main.dwarf.debug_aranges.headers();
        while let Some(header) = self.warnings.check(ARANGES, headers.next()).flatten() {
            // A unit whose list is damaged counts as unlisted, and so is asked for its own ranges.
            ranges.extend(self.warnings.check(ARANGES, self.listed_ranges(&header)).into_iter().flatten());
        }
        ListedUnits {
            indices: ranges.iter().map(|(_, index)| *index).collect(),
            by_address: ranges.into_iter().collect(),
        }
    }

    /// The code of one unit, each range with that unit's index.
    fn listed_ranges(&self, header: &ArangeHeader<Reader>) -> Result<Vec<(Range<FileAddress>, u32)>> {
        let offset = header.debug_info_offset().0;
        let begins_there = |index: &u32| self.main.slots[*index as usize].header.offset().0 == offset;
        let index = self.main.index_at(offset).filter(begins_there).context("it names a missing unit")?;
        let mut ranges = Vec::new();
        for entry in header.entries() {
            let range = entry.map(|entry| FileAddress(entry.address()).span(entry.length()))?;
            ranges.extend(self.code.contains(&range.start).then_some((range, index)));
        }
        Ok(ranges)
    }

    fn read_unit_ranges(self: &Arc<Self>, listed: &ListedUnits) -> RangeTable<u32> {
        // No threads here: one that waits for this table could be given the work that builds it.
        let unlisted = (0..self.main.slots.len() as u32).filter(|index| !listed.indices.contains(index));
        let ranges_of =
            |index| Some(self.main_unit(index)?.root()?.ranges().into_iter().map(move |it| (it, index)));
        unlisted.filter_map(ranges_of).flatten().collect()
    }
}

/// Runs `work` on all cores when it has enough `bytes` to get through, and else in place.
fn map_indices<T: Send>(count: usize, bytes: usize, work: impl Fn(u32) -> Option<T> + Sync + Send) -> Vec<T> {
    const WORTH_THREADS: usize = 512 << 10;
    match bytes >= WORTH_THREADS {
        true => (0..count as u32).into_par_iter().filter_map(work).collect(),
        false => (0..count as u32).filter_map(work).collect(),
    }
}
