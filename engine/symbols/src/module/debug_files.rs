//! Where a module's debug information is, and whether a question is worth loading it for.

use std::path::Path;
use std::sync::Arc;

use super::Module;
use crate::dwarf::{self, DebugInfo, FilePattern};
use crate::elf::{Elf, debuginfod, separate};
use crate::names::pattern::Name;
use crate::warnings::Trouble;

/// gcc writes shorter names into the entries themselves, and longer ones into the string table.
const SHORTEST_TABLED_NAME: usize = 4;

impl Module {
    pub fn has_debug_info(&self) -> bool {
        self.debug_file().is_some()
    }

    /// The file that holds its debug information, when that is another one.
    pub fn separate_debug_path(&self) -> Option<&Path> {
        self.separate_file()?.path.as_deref()
    }

    /// The bytes that the files hold of its entries, and whether they must be unpacked first.
    pub fn debug_info_size(&self) -> (u64, bool) {
        let section = self.debug_file().and_then(|file| file.section(".debug_info"));
        section.map_or((0, false), |section| (section.size(), section.packed_size() > 0))
    }

    /// Asks the debuginfod servers, if any were named, for debug information that is missing, and says
    /// whether the module has gained some. It waits for the network: call it from a thread of its own.
    pub fn fetch_debug_info(&self) -> bool {
        let Some(servers) = self.search.servers.as_ref().filter(|_| !self.has_debug_info()) else {
            return false;
        };
        let fetch = |id| debuginfod::fetch(&self.elf, id, servers).map(Arc::new);
        let Some(file) = self.build_id().and_then(fetch).filter(|file| file.has_debug_info()) else {
            return false;
        };
        if let Some((_, id)) = separate::supplement_link(&file) {
            let supplement = self.search.supplement(&file).or_else(|| debuginfod::fetch(&file, id, servers));
            self.supplement.get_or_init(|| supplement.map(Arc::new));
        }
        self.separate_file.set(file).is_ok()
    }

    pub(super) fn separate_file(&self) -> Option<&Arc<Elf>> {
        self.searched.call_once(|| {
            if let Some(file) =
                (!self.elf.has_debug_info()).then(|| self.search.debug_file(&self.elf)).flatten()
            {
                self.separate_file.get_or_init(|| Arc::new(file));
            }
        });
        self.separate_file.get()
    }

    pub(super) fn debug_info(&self) -> Option<&Arc<DebugInfo>> {
        self.debug_info.get().or_else(|| {
            let file = self.debug_file()?;
            Some(
                self.debug_info
                    .get_or_init(|| Arc::new(DebugInfo::new(&self.elf, file, self.supplement(file)))),
            )
        })
    }

    /// Spares unpacking a system library's entries for a name that its strings do not have.
    pub(super) fn debug_info_naming(&self, name: &Name) -> Option<&Arc<DebugInfo>> {
        let stem = name.stem().filter(|stem| stem.len() >= SHORTEST_TABLED_NAME);
        let is_hopeless = self.unloaded_separate_file().zip(stem).is_some_and(|(file, stem)| {
            let files = [Some(file), self.supplement(file)].into_iter().flatten();
            let mut tables = files.filter_map(|file| file.section_bytes(".debug_str"));
            !tables.any(|strings| dwarf::offsets_of(stem, strings).next().is_some())
                && !file.section_mentions(".debug_str", b".dwo\0")
        });
        if is_hopeless { None } else { self.debug_info() }
    }

    /// The same for a source file that its line tables do not have.
    pub(super) fn debug_info_using(&self, source: &FilePattern) -> Option<&Arc<DebugInfo>> {
        let is_hopeless = self.unloaded_separate_file().is_some_and(|file| {
            let mut files = [Some(file), self.supplement(file)].into_iter().flatten();
            let sections = [".debug_line_str", ".debug_str", ".debug_line"];
            !files.any(|file| sections.iter().any(|name| file.section_mentions(name, source.last_part())))
        });
        if is_hopeless { None } else { self.debug_info() }
    }

    pub(super) fn unloaded_separate_file(&self) -> Option<&Arc<Elf>> {
        self.separate_file().filter(|_| self.debug_info.get().is_none())
    }

    fn debug_file(&self) -> Option<&Arc<Elf>> {
        Some(self.separate_file().unwrap_or(&self.elf)).filter(|file| file.has_debug_info())
    }

    fn supplement(&self, debug_file: &Elf) -> Option<&Arc<Elf>> {
        let (name, _) = separate::supplement_link(debug_file)?;
        let supplement = self.supplement.get_or_init(|| self.search.supplement(debug_file).map(Arc::new));
        if supplement.is_none() {
            let message = format_args!("some names and types are in {}, which is missing.", name.display());
            self.elf.warnings.report(Trouble::MissingFile, message);
        }
        supplement.as_ref()
    }
}
