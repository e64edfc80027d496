//! The modules of one process, each at the address where it was loaded.

use std::collections::BTreeMap;
use std::sync::Arc;

use wavebreak_api::{CodeAddress, Place, SymbolOffset};
use wavebreak_calls::FunctionId;

use crate::{FileAddress, Function, Global, Module, Region, Symbol, Type, TypeTag};

#[derive(Clone, Debug)]
pub struct LoadedModule {
    pub module: Arc<Module>,
    /// What loading added to every address in the file.
    pub bias: u64,
    pub name: String,
}

impl LoadedModule {
    pub fn to_file(&self, address: CodeAddress) -> FileAddress {
        FileAddress(address.0.wrapping_sub(self.bias))
    }

    pub fn to_run_time(&self, address: FileAddress) -> CodeAddress {
        CodeAddress(address.0.wrapping_add(self.bias))
    }

    pub fn contains(&self, address: CodeAddress) -> bool {
        self.module.contains(self.to_file(address))
    }

    /// Its name without the directories.
    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// Of the symbol with this linkage name.
    pub fn address_of(&self, name: &str) -> Option<CodeAddress> {
        Some(self.to_run_time(self.module.symbol_named(name)?.address))
    }

    pub fn symbol_at(&self, address: CodeAddress) -> Option<Symbol> {
        self.module.symbol_at(self.to_file(address))
    }

    pub fn function_at(&self, address: CodeAddress) -> Option<Arc<Function>> {
        self.module.function_at(self.to_file(address))
    }

    pub fn region_at(&self, address: CodeAddress) -> Option<&Region> {
        self.module.region_at(self.to_file(address))
    }
}

/// In the order of loading, so the program comes first.
#[derive(Clone, Debug, Default)]
pub struct ModuleMap {
    /// Shared, since the map is cloned at each event and may hold thousands.
    modules: Arc<Vec<LoadedModule>>,
    /// API functions that no symbol names, as `*GetProcAddress` has given them.
    pub(crate) given_entries: Arc<BTreeMap<CodeAddress, FunctionId>>,
}

impl ModuleMap {
    pub fn insert(&mut self, module: LoadedModule) {
        Arc::make_mut(&mut self.modules).push(module);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&LoadedModule) -> bool) {
        for gone in Arc::make_mut(&mut self.modules).extract_if(.., |loaded| !keep(loaded)) {
            Arc::make_mut(&mut self.given_entries).retain(|&entry, _| !gone.contains(entry));
        }
    }

    pub fn iter(&self) -> std::slice::Iter<'_, LoadedModule> {
        self.modules.iter()
    }

    pub fn program(&self) -> Option<&LoadedModule> {
        self.modules.first()
    }

    pub fn on_host(&self) -> impl Iterator<Item = &LoadedModule> {
        self.iter().filter(|loaded| !loaded.module.is_gpu_code())
    }

    pub fn on_gpu(&self) -> impl Iterator<Item = &LoadedModule> {
        self.iter().filter(|loaded| loaded.module.is_gpu_code())
    }

    pub fn at(&self, address: CodeAddress) -> Option<&LoadedModule> {
        self.iter().find(|loaded| loaded.contains(address))
    }

    pub fn place(&self, address: CodeAddress) -> Place {
        let loaded = self.at(address);
        Place {
            address,
            symbol: self.symbol_offset(address.0),
            source: loaded.and_then(|loaded| loaded.module.source_at(loaded.to_file(address))),
            on_gpu: loaded.is_some_and(|loaded| loaded.module.is_gpu_code()),
        }
    }

    /// The function or variable that holds an address.
    pub fn symbol_offset(&self, address: u64) -> Option<SymbolOffset> {
        let loaded = self.at(CodeAddress(address))?;
        let address = loaded.to_file(CodeAddress(address));
        let symbol = loaded.module.symbol_at(address)?;
        Some(SymbolOffset { name: symbol.name, offset: address.0 - symbol.address.0 })
    }

    /// The variable, function or enumerator with this full name, as code at `pc` would see it: from its own
    /// unit, its own module, the modules on its side (host or GPU), then the rest.
    pub fn find_global(&self, name: &str, pc: Option<CodeAddress>) -> Option<(&LoadedModule, Global)> {
        let mut without_type = None;
        for (loaded, pc) in self.nearest_first(pc) {
            match loaded.module.find_global(name, pc) {
                Some(global) if global.is_complete() => return Some((loaded, global)),
                Some(global) if without_type.is_none() => without_type = Some((loaded, global)),
                _ => {}
            }
        }
        without_type
    }

    /// The type with this full name, sought in the order of [`ModuleMap::find_global`].
    pub fn find_type(&self, name: &str, tag: TypeTag, pc: Option<CodeAddress>) -> Option<Type> {
        self.nearest_first(pc).find_map(|(loaded, pc)| loaded.module.find_type(name, tag, pc))
    }

    /// The type without typedefs and qualifiers, and its definition from any module in place of a declaration.
    pub fn resolve(&self, ty: &Type) -> Type {
        let ty = ty.stripped();
        let definition = || {
            let name = ty.name().filter(|_| ty.is_declaration())?;
            ty.definition_in_module()
                .or_else(|| self.iter().find_map(|loaded| loaded.module.find_definition(name)))
        };
        definition().unwrap_or_else(|| ty.clone())
    }

    fn nearest_first(
        &self,
        pc: Option<CodeAddress>,
    ) -> impl Iterator<Item = (&LoadedModule, Option<FileAddress>)> {
        let from_gpu = pc.and_then(|pc| self.at(pc)).is_some_and(|loaded| loaded.module.is_gpu_code());
        let own_pc =
            |loaded: &LoadedModule| pc.filter(|pc| loaded.contains(*pc)).map(|pc| loaded.to_file(pc));
        let mut modules: Vec<_> = self.iter().map(|loaded| (loaded, own_pc(loaded))).collect();
        modules.sort_by_key(|(loaded, pc)| (pc.is_none(), loaded.module.is_gpu_code() != from_gpu));
        modules.into_iter()
    }
}
