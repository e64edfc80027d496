//! The functions by which a thread leaves frames without returning from them.

use wavebreak_api::CodeAddress;
use wavebreak_symbols::ModuleMap;

/// A function that is told where the thread is about to land.
#[derive(Clone, Copy)]
pub enum Escape {
    /// An exception's unwinder gets the handler's address as its second argument.
    Exception,
    LongJump,
}

pub fn find_escapes(modules: &ModuleMap) -> Vec<(CodeAddress, Escape)> {
    let functions = [
        ("_Unwind_SetIP", Escape::Exception),
        ("siglongjmp", Escape::LongJump),
        ("__longjmp_chk", Escape::LongJump),
    ];
    let found = modules
        .on_host()
        .flat_map(|loaded| functions.map(|(name, escape)| Some((loaded.address_of(name)?, escape))));
    found.flatten().collect()
}
