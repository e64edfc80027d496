//! Opens each file once, for as long as it does not change, so that a second run starts at once.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_symbols::Module;

#[derive(PartialEq)]
struct Version {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

#[derive(Default)]
pub struct ModuleCache {
    files: FxHashMap<PathBuf, (Option<Version>, Arc<Module>)>,
}

impl ModuleCache {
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
        let module = Module::open(path)?;
        self.files.insert(key, (version, Arc::clone(&module)));
        Ok(module)
    }
}
