//! Opens each file once, for as long as it does not change, so that a second run starts at once.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::DebugFiles;
use wavebreak_symbols::{DebugSearch, Module};

use crate::background::Background;

#[derive(PartialEq)]
struct Version {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

pub struct ModuleCache {
    pub background: Background,
    search: DebugSearch,
    files: FxHashMap<PathBuf, (Option<Version>, Arc<Module>)>,
}

impl ModuleCache {
    pub fn new(background: Background) -> ModuleCache {
        ModuleCache { background, search: search(&DebugFiles::default()), files: FxHashMap::default() }
    }

    /// Files are opened afresh from now on.
    pub fn search_in(&mut self, places: &DebugFiles) {
        self.search = search(places);
        self.files.clear();
    }

    /// Whether debuginfod might have debug information that the module lacks.
    pub fn could_fetch(&self, module: &Module) -> bool {
        self.search.servers.is_some() && !module.has_debug_info()
    }

    pub fn open_library(&mut self, path: &Path) -> Result<Arc<Module>> {
        let module = self.open(path)?;
        if self.could_fetch(&module) {
            self.background.fetch_later(&module);
        }
        Ok(module)
    }

    pub fn open(&mut self, path: &Path) -> Result<Arc<Module>> {
        let version = path.metadata().ok().map(|file| Version {
            inode: file.ino(),
            size: file.size(),
            modified: (file.mtime(), file.mtime_nsec()),
        });
        let key = path.canonicalize().unwrap_or_else(|_| path.into());
        if let Some((_, module)) = self.files.get(&key).filter(|(known, _)| *known == version) {
            return Ok(Arc::clone(module));
        }
        let module = Module::open_with(path, self.search.clone())?;
        self.files.insert(key, (version, Arc::clone(&module)));
        Ok(module)
    }
}

fn search(places: &DebugFiles) -> DebugSearch {
    let servers =
        std::env::var("DEBUGINFOD_URLS").ok().filter(|urls| places.debuginfod && !urls.trim().is_empty());
    DebugSearch { directories: places.directories.clone(), servers }
}
