//! Finds the files that hold a module's debug information when the module itself does not.

use std::path::{Path, PathBuf};

use super::Elf;
use crate::bytes;
use crate::warnings::Trouble;

/// Where to look for separate debug information.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugSearch {
    /// gdb's `debug-file-directory`.
    pub directories: Vec<PathBuf>,
    /// As in `DEBUGINFOD_URLS`. Only [`crate::Module::fetch_debug_info`] ever asks them.
    pub servers: Option<String>,
}

impl Default for DebugSearch {
    fn default() -> DebugSearch {
        DebugSearch { directories: wavebreak_api::DebugFiles::default().directories, servers: None }
    }
}

impl DebugSearch {
    pub(crate) fn debug_file(&self, module: &Elf) -> Option<Elf> {
        module.build_id().and_then(|id| self.by_build_id(module, id)).or_else(|| self.by_debug_link(module))
    }

    /// The file into which dwz moved what several modules share.
    pub(crate) fn supplement(&self, debug_file: &Elf) -> Option<Elf> {
        let (name, id) = supplement_link(debug_file)?;
        let beside = real_directory(debug_file).map(|directory| directory.join(name));
        let relocated = name.iter().position(|part| part == ".dwz").into_iter().flat_map(|index| {
            self.directories.iter().map(move |it| it.join(name.iter().skip(index).collect::<PathBuf>()))
        });
        let mut candidates =
            beside.into_iter().chain(relocated).filter_map(|path| open_for(debug_file, &path));
        let found = candidates.find(|file| file.build_id().is_none_or(|found| found == id));
        found.or_else(|| self.by_build_id(debug_file, id))
    }

    fn by_build_id(&self, module: &Elf, id: &[u8]) -> Option<Elf> {
        let name = format!(".build-id/{}/{}.debug", hexadecimal(id.get(..1)?), hexadecimal(&id[1..]));
        let mut candidates = self.directories.iter().filter_map(|it| open_for(module, &it.join(&name)));
        candidates.find(|file| file.build_id() == Some(id))
    }

    fn by_debug_link(&self, module: &Elf) -> Option<Elf> {
        let link = module.section_bytes(".gnu_debuglink")?;
        let name = bytes::path(bytes::c_string(link, 0)?);
        let checksum = u32::from_le_bytes(*link.last_chunk()?);
        let directory = real_directory(module)?;
        let mirrored =
            self.directories.iter().map(|it| it.join(directory.strip_prefix("/").unwrap_or(&directory)));
        let paths =
            [directory.clone(), directory.join(".debug")].into_iter().chain(mirrored).map(|it| it.join(name));
        paths.filter_map(|path| open_for(module, &path)).filter(Elf::has_debug_info).find(|file| {
            let matches = match (module.build_id(), file.build_id()) {
                (Some(wanted), Some(found)) => wanted == found,
                _ => crc32fast::hash(&file.bytes) == checksum,
            };
            if !matches {
                let message = format_args!("{} is from another build, so it is not used.", name.display());
                module.warnings.report(Trouble::MismatchedFile, message);
            }
            matches
        })
    }
}

/// The supplement's name and its build id or checksum.
pub(crate) fn supplement_link(file: &Elf) -> Option<(&Path, &[u8])> {
    const SUP_HEADER_SIZE: usize = 3;
    let (link, length_size) = match file.section_bytes(".gnu_debugaltlink") {
        Some(link) => (link.bytes(), 0),
        None => (file.section_bytes(".debug_sup")?.get(SUP_HEADER_SIZE..)?, 1),
    };
    let name = bytes::c_string(link, 0).filter(|name| !name.is_empty())?;
    Some((bytes::path(name), link.get(name.len() + 1 + length_size..)?))
}

/// Opens a file that serves `module`, and shares its warnings.
pub(crate) fn open_for(module: &Elf, path: &Path) -> Option<Elf> {
    Elf::open(path, module.warnings.clone()).ok()
}

pub(crate) fn real_directory(file: &Elf) -> Option<PathBuf> {
    Some(file.path.as_ref()?.canonicalize().ok()?.parent()?.to_owned())
}

pub(crate) fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
