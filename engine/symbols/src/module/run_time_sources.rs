//! The sources of a code object that was built from a string while a program ran.
//!
//! ROCm's compiler library writes the string and its headers to a directory of its own, which has a
//! new name for each build and is gone at once. So the debug information names files that nobody has.

use std::path::{Path, PathBuf};

use wavebreak_api::SourceFile;

use super::Module;

const DIRECTORY_PREFIX: &str = "comgr-";
const SUBDIRECTORIES: [&str; 2] = ["input", "include"];

/// A source file that lasted only as long as its build.
pub struct TransientSource {
    /// Where it was.
    pub path: PathBuf,
    /// As the program or the runtime named it.
    pub name: String,
    pub md5: Option<[u8; 16]>,
    /// If the compiler was told to embed it.
    pub text: Option<String>,
}

impl Module {
    /// From now on each transient source goes by what `rename` gives for it. Call it before anything else.
    pub fn rename_transient_sources(&self, mut rename: impl FnMut(TransientSource) -> Option<SourceFile>) {
        let is_mentioned = |section| self.elf.section_mentions(section, DIRECTORY_PREFIX.as_bytes());
        let has_some = [".debug_line_str", ".debug_line"].into_iter().any(is_mentioned);
        let Some(info) = has_some.then(|| self.debug_info()).flatten() else { return };
        let sources = info.map_compile_units(|unit| Some(unit.transient_sources(name_given)));
        let renamed =
            sources.into_iter().flatten().filter_map(|source| Some((source.path.clone(), rename(source)?)));
        info.rename_files(renamed.collect());
    }
}

/// What follows `comgr-…/input/` or `comgr-…/include/`.
fn name_given(path: &Path) -> Option<String> {
    let last_part = |path: &Path| Some(path.file_name()?.to_str()?.to_owned());
    let is_holder = |directory: &&Path| {
        last_part(directory).is_some_and(|name| SUBDIRECTORIES.contains(&name.as_str()))
            && directory.parent().and_then(last_part).is_some_and(|name| name.starts_with(DIRECTORY_PREFIX))
    };
    let holder = path.ancestors().skip(1).find(is_holder)?;
    Some(path.strip_prefix(holder).ok()?.to_string_lossy().into_owned())
}
