//! HIP's variables that are not where the debug information says.
//!
//! The host's code describes an empty stand-in for each `__device__` and `__constant__` variable.
//! Both sides describe a `__managed__` one by its initial value, and reach the real one through a pointer.

use wavebreak_api::{Address, CodeAddress};
use wavebreak_symbols::location::{Location, Unavailable};
use wavebreak_symbols::{FileAddress, Global, LoadedModule, Module, Symbol, Type, Variable};

use super::{Target, Value};

const NOT_LOADED: &str = "in GPU code that is not loaded; HIP loads it at its first use";
const SEVERAL_COPIES: &str = "the GPUs have several copies; select a wave that uses the one you mean";
/// How much of a variable is searched for an initial value.
const INITIAL_BYTES: u64 = 4096;

impl Target<'_> {
    /// Where the variable that is described at `described` really is, if that is elsewhere.
    pub(super) fn device_variable(
        &self,
        loaded: &LoadedModule,
        variable: &Variable,
        described: &Location,
    ) -> Option<Location> {
        let (module, on_gpu) = (&loaded.module, loaded.module.is_gpu_code());
        if !variable.is_static() || !(on_gpu || module.has_section(".hip_fatbin")) {
            return None;
        }
        let address = loaded.to_file(CodeAddress(described.address()?.offset));
        let symbol = module.symbol_at(address).filter(|symbol| symbol.address == address)?;
        match symbol.linkage_name.strip_suffix(".managed") {
            Some(pointer) => self.managed(loaded.address_of(pointer)?),
            None if on_gpu || has_initial_value(module, &symbol) => None,
            None => self.gpu_copy(module, variable, &symbol),
        }
    }

    /// The initial value is the right one until the runtime has set the pointer.
    fn managed(&self, pointer: CodeAddress) -> Option<Location> {
        let pointer = Value::in_memory(Type::void().pointer_to(None), pointer.into());
        match (Target { types_only: false, ..*self }).bits(&pointer) {
            Ok(0) => None,
            Ok(address) => Some(Location::memory(Address::global(address as u64))),
            Err(_) => Some(Unavailable::because("the pointer to its managed memory cannot be read").into()),
        }
    }

    fn gpu_copy(&self, host: &Module, variable: &Variable, stand_in: &Symbol) -> Option<Location> {
        let copy_in = |code: &Module| copy_in(code, variable, stand_in);
        host.embedded_code_objects().iter().find_map(|code| copy_in(code))?;
        let mut copies =
            self.modules.on_gpu().filter_map(|loaded| Some(loaded.to_run_time(copy_in(&loaded.module)?)));
        Some(match (copies.next(), copies.next()) {
            (Some(only), None) => Location::memory(only.into()),
            (Some(_), Some(_)) => Unavailable::because(SEVERAL_COPIES).into(),
            (None, _) => Unavailable::because(NOT_LOADED).into(),
        })
    }
}

/// A stand-in has none, unlike a constant that both sides have.
fn has_initial_value(module: &Module, symbol: &Symbol) -> bool {
    let mut bytes = vec![0; symbol.size.min(INITIAL_BYTES) as usize];
    module.read(symbol.address, &mut bytes);
    bytes.iter().any(|&byte| byte != 0)
}

/// Another file may give the name to a variable of the host, so the declarations must be the same.
fn copy_in(code: &Module, variable: &Variable, stand_in: &Symbol) -> Option<FileAddress> {
    let symbol = code.symbol_named(&stand_in.linkage_name).filter(|_| is_hip(code))?;
    let Global::Variable(copy) = code.find_global(&symbol.name, None)? else { return None };
    let (there, here) = (copy.declaration?, variable.declaration.as_ref()?);
    (there == *here).then_some(symbol.address)
}

/// In OpenMP and OpenACC the host's copy is a variable in its own right.
fn is_hip(code: &Module) -> bool {
    let of_openmp = ["__omp_rtl_device_environment", "__omp_rtl_debug_kind"];
    code.comments().iter().any(|comment| comment.contains("clang"))
        && of_openmp.iter().all(|name| code.symbol_named(name).is_none())
}
