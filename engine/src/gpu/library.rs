//! Loads AMD's debug library when it is first needed: with LLVM behind it, that is too slow for every start.

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_dbgapi::{ArchitectureId, Error, Library, LoadError};
use wavebreak_symbols::Module;

use super::Architecture;

/// The library says these again and again, of some such GPUs. We give one notice of each.
const OF_UNSUPPORTED_AGENTS: [&str; 4] =
    ["): architecture ", "architecture not supported", "'s firmware version", " on unsupported "];

pub struct DebugLibrary {
    path: Option<PathBuf>,
    loaded: OnceCell<Result<Library, LoadError>>,
    architectures: RefCell<FxHashMap<ArchitectureId, Rc<Architecture>>>,
}

impl DebugLibrary {
    pub fn new(path: Option<PathBuf>) -> DebugLibrary {
        // It is loaded later, perhaps after a `cd`.
        let path = path.map(|path| std::path::absolute(&path).unwrap_or(path));
        DebugLibrary { path, loaded: OnceCell::new(), architectures: RefCell::default() }
    }

    pub fn get(&self) -> Result<&Library, LoadError> {
        self.loaded.get_or_init(|| Library::load(self.path.as_deref())).as_ref().map_err(Clone::clone)
    }

    /// Why there will be no GPU debugging, if that can be told without the cost of loading the library.
    pub fn evident_problem(&self) -> Option<LoadError> {
        let unchecked = self.path.is_none() && self.loaded.get().is_none() && Library::seems_installed();
        if unchecked { None } else { self.get().err() }
    }

    pub fn architecture(&self, id: ArchitectureId) -> Result<Rc<Architecture>> {
        if let Some(known) = self.architectures.borrow().get(&id) {
            return Ok(Rc::clone(known));
        }
        let architecture = Rc::new(Architecture::new(self.get()?, id)?);
        self.architectures.borrow_mut().insert(id, Rc::clone(&architecture));
        Ok(architecture)
    }

    /// `None` for a host module.
    pub fn architecture_of(&self, module: &Module) -> Result<Option<Rc<Architecture>>> {
        if module.gpu_architecture().is_none() {
            return Ok(None);
        }
        self.architecture(self.get()?.architecture_of_elf(module.elf_machine_flags())?).map(Some)
    }

    /// The fatal error that some call has met since this was last asked, even if its caller did without an answer.
    pub fn take_failure(&self) -> Option<Error> {
        self.loaded.get()?.as_ref().ok()?.take_failure()
    }

    /// What the library has had to say since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        let Some(Ok(library)) = self.loaded.get() else { return Vec::new() };
        let messages = library.take_log().into_iter().map(|message| message.text);
        let news = messages.filter(|text| !OF_UNSUPPORTED_AGENTS.iter().any(|words| text.contains(words)));
        news.map(|text| format!("amd-dbgapi: {}", text.trim_start_matches("warning: "))).collect()
    }
}
