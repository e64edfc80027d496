//! Reads the symbols of a process while it still runs, so that attaching pauses it only briefly.
//!
//! What is read here only fills caches. It may be out of date by the pause, which reads the lists again.

use std::sync::Arc;

use anyhow::Result;
use wavebreak_symbols::{LoadedModule, Module, ModuleMap};

use super::Process;
use super::modules::runtime_list;
use crate::gpu::open_code_object;
use crate::host::loader::{self, Image};
use crate::shared::Shared;

impl Process {
    /// Returns the program's module.
    pub fn read_ahead(&self, shared: &mut Shared) -> Result<Arc<Module>> {
        let image = Image::read(&self.memory, &mut shared.files)?;
        let program = Arc::clone(&image.modules[0].module);
        let mut modules = ModuleMap::default();
        image.modules.into_iter().for_each(|loaded| modules.insert(loaded));
        let libraries = image.loader.and_then(|loader| loader.libraries(&self.memory).ok()?);
        for library in libraries.unwrap_or_default() {
            if modules.at(library.dynamic).is_none() {
                library.open(&self.memory, &mut shared.files).into_iter().for_each(|it| modules.insert(it));
            }
        }
        for loaded in self.code_objects_of_runtime(&modules, shared) {
            shared.files.read_ahead.push(Arc::clone(&loaded.module));
            modules.insert(loaded);
        }
        for LoadedModule { module, .. } in modules.iter() {
            shared.check_cancelled()?;
            let start = module.text_range().start;
            module.symbol_at(start);
            module.function_at(start);
        }
        for locator in shared.breakpoints.iter_mut().filter_map(|(_, entry)| entry.locator.as_mut()) {
            locator.find(&modules);
        }
        Ok(program)
    }

    /// Loads the debug library too.
    fn code_objects_of_runtime(&self, modules: &ModuleMap, shared: &Shared) -> Vec<LoadedModule> {
        let list = runtime_list(modules).filter(|_| shared.library.get().is_ok());
        let listed = list.and_then(|list| loader::read_list(&self.memory, list).ok()).unwrap_or_default();
        // An image in memory may have become another by the pause.
        let in_files = listed.iter().filter_map(|object| {
            let uri = object.name.to_str().filter(|uri| uri.starts_with("file:"))?;
            let module = open_code_object(uri, &self.memory).ok()?;
            Some(LoadedModule { module, bias: object.bias, name: uri.into() })
        });
        in_files.collect()
    }
}
