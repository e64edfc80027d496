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
    /// Code objects that were opened before an attach, each named by its URI.
    pub read_ahead: Vec<Arc<Module>>,
    search: DebugSearch,
    files: FxHashMap<PathBuf, (Option<Version>, Arc<Module>)>,
}

impl ModuleCache {
    pub fn new(background: Background) -> ModuleCache {
        ModuleCache {
            background,
            read_ahead: Vec::new(),
            search: search(&DebugFiles::default()),
            files: FxHashMap::default(),
        }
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

    /// Whoever opens the file of `module` gets `better`, which is the same build.
    pub fn substitute(&mut self, module: &Arc<Module>, better: Arc<Module>) {
        let known = self.files.values_mut().find(|(_, known)| Arc::ptr_eq(known, module));
        known.into_iter().for_each(|(_, known)| *known = Arc::clone(&better));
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
