//! A module's source files, by the names that its line tables have for them.

use wavebreak_api::SourceFile;

use super::Module;
use crate::dwarf::{FilePattern, Unit};
use crate::{Compiler, FileAddress};

impl Module {
    /// A file that the debug information names, by any tail of its path.
    pub fn find_source_file(&self, tail: &str) -> Option<SourceFile> {
        let (unit, files) = self.units_using(tail).into_iter().next()?;
        unit.source_file(files[0].into()).cloned()
    }

    /// Where each statement of a file begins, with its line.
    pub fn statements_in(&self, file: &str) -> Vec<(FileAddress, u32)> {
        let mut statements = Vec::new();
        for (unit, files) in self.units_using(file) {
            statements.extend(unit.lines().statements_in(&files).map(|row| (row.address, row.line)));
        }
        statements
    }

    /// The text of a file, when the compiler put it into the debug information.
    pub fn embedded_source(&self, file: &SourceFile) -> Option<String> {
        // A library whose debug information is still unread has named no file.
        let info = self.unloaded_separate_file().is_none().then(|| self.debug_info())??;
        let pattern = FilePattern::new(&file.path.to_string_lossy());
        let texts = info.map_compile_units(|unit| {
            let files = (unit.producer().compiler != Compiler::Gcc).then(|| unit.files_matching(&pattern))?;
            files.into_iter().find_map(|index| unit.embedded_source(index))
        });
        texts.into_iter().next()
    }

    /// The units whose line tables name a file, with their numbers for it.
    pub(super) fn units_using(&self, file: &str) -> Vec<(Unit<'_>, Vec<u32>)> {
        let pattern = FilePattern::new(file);
        let Some(info) = self.debug_info_using(&pattern) else { return Vec::new() };
        info.map_compile_units(|unit| {
            Some((unit, unit.files_matching(&pattern))).filter(|(_, files)| !files.is_empty())
        })
    }
}
