//! A library's variables for which the loader has chosen another copy.

use wavebreak_api::{Address, CodeAddress};
use wavebreak_symbols::location::Location;
use wavebreak_symbols::{LoadedModule, Variable};

use super::Target;

impl Target<'_> {
    /// The copy in use of the variable that is described at `described`, if that may be another.
    pub(super) fn library_variable(
        &self,
        loaded: &LoadedModule,
        variable: &Variable,
        described: &Location,
    ) -> Option<Location> {
        let program = self.modules.program()?;
        if !variable.is_static() || loaded.module.is_gpu_code() || loaded.name == program.name {
            return None;
        }
        let (bindings, own) =
            (loaded.module.bindings(), loaded.to_file(CodeAddress(described.address()?.offset)));
        let address = match bindings.slot(own) {
            Some(slot) => {
                let slot = Location::memory(loaded.to_run_time(slot).into());
                // It is null until the loader has come to the library.
                slot.read_unsigned(&self.view(), 8).ok().filter(|&address| address != 0)?
            }
            None => program.to_run_time(bindings.copy_in(program.module.bindings(), own)?).0,
        };
        Some(Location::memory(Address::global(address)))
    }
}
