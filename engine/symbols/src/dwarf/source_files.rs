//! The source files that a line table's header names.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use gimli::{FileEntry, LineProgramHeader};
use wavebreak_api::SourceFile;

use super::{Die, Unit};
use crate::TransientSource;
use crate::bytes::{self, Reader, path};

/// A file as a user names it: by any tail of its path.
pub(crate) struct FilePattern(PathBuf);

impl FilePattern {
    pub(crate) fn new(tail: &str) -> FilePattern {
        FilePattern(normalised(Path::new(tail)))
    }

    pub(crate) fn last_part(&self) -> &[u8] {
        self.0.file_name().unwrap_or_default().as_bytes()
    }

    pub(crate) fn matches(&self, file: &SourceFile) -> bool {
        let is_same_file =
            || self.0.canonicalize().is_ok_and(|real| file.path.canonicalize().is_ok_and(|it| it == real));
        file.path.file_name() == self.0.file_name()
            && (normalised(Path::new(&file.name)).ends_with(&self.0)
                || normalised(&file.path).ends_with(&self.0)
                || is_same_file() && self.0.is_absolute())
    }

    pub(crate) fn declares(&self, die: &Die) -> bool {
        die.declaration().is_some_and(|line| self.matches(&line.file))
    }
}

impl Unit<'_> {
    /// The numbers of its files that match. Where no name is even close, none gets built.
    pub(crate) fn files_matching(self, pattern: &FilePattern) -> Vec<u32> {
        let last_part = pattern.last_part();
        let is_close = |file: &FileEntry<Reader>| {
            self.bytes(&file.path_name()).is_some_and(|it| it.ends_with(last_part))
        };
        let has_close_name =
            || self.line_program().is_some_and(|program| program.header().file_names().iter().any(is_close));
        if self.info.renamed_files.get().is_none() && !has_close_name() {
            return Vec::new();
        }
        let files = self.files().iter().zip(0..);
        files
            .filter(|(file, _)| file.as_ref().is_some_and(|file| pattern.matches(file)))
            .map(|(_, index)| index)
            .collect()
    }

    /// The text that `-gembed-source` put into the line table.
    pub(crate) fn embedded_source(self, index: u32) -> Option<String> {
        let source = self.line_program()?.header().file(index.into())?.source()?;
        self.bytes(&source).filter(|text| !text.is_empty()).map(bytes::text)
    }

    /// Those of its files for whose paths `name_given` has a name.
    pub(crate) fn transient_sources(self, name_given: fn(&Path) -> Option<String>) -> Vec<TransientSource> {
        let Some(program) = self.line_program() else { return Vec::new() };
        let header = program.header();
        let describe = |(file, index): (Option<SourceFile>, u32)| {
            let (path, entry) = (file?.path, header.file(index.into())?);
            let (name, md5) = (name_given(&path)?, header.file_has_md5().then(|| *entry.md5()));
            Some(TransientSource { path, name, md5, text: self.embedded_source(index) })
        };
        as_compiled(self).into_iter().zip(0..).filter_map(describe).collect()
    }
}

pub(super) fn read(unit: Unit) -> Vec<Option<SourceFile>> {
    let renamed = |file: SourceFile| {
        unit.info.renamed_files.get().and_then(|renamed| renamed.get(&file.path)).cloned().unwrap_or(file)
    };
    as_compiled(unit).into_iter().map(|file| file.map(renamed)).collect()
}

fn as_compiled(unit: Unit) -> Vec<Option<SourceFile>> {
    let Some(program) = unit.line_program() else { return Vec::new() };
    let header = program.header();
    let main_name = unit.full().gimli().unit.name.as_deref().map(path);
    let file = |index| source_file(unit, header, header.file(index)?, main_name);
    (0..=header.file_names().len() as u64).map(file).collect()
}

fn source_file(
    unit: Unit,
    header: &LineProgramHeader<Reader>,
    entry: &FileEntry<Reader>,
    main_name: Option<&Path>,
) -> Option<SourceFile> {
    // Directory 0 is where the compiler ran, which gdb leaves out of the name.
    let directory = entry.directory(header).filter(|_| entry.directory_index() != 0);
    let directory = directory.as_ref().and_then(|directory| unit.bytes(directory)).unwrap_or_default();
    let name = path(directory).join(path(unit.bytes(&entry.path_name())?));
    let full_path = unit.directory().join(&name);
    let name = main_name.filter(|main| unit.directory().join(main) == full_path).unwrap_or(&name);
    Some(SourceFile { name: name.to_string_lossy().into_owned(), path: full_path.components().collect() })
}

/// Without `.` and `..`, as far as the text alone allows.
fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(result.pop()),
            part => result.push(part),
        }
    }
    result
}
