//! Where the program's own code begins.

use std::sync::Arc;

use wavebreak_api::SourceLine;

use super::Module;
use crate::{Function, Symbol};

/// What gfortran and flang call a main program.
pub const FORTRAN_MAIN_SYMBOLS: [&str; 2] = ["MAIN__", "_QQmain"];

impl Module {
    /// Where the program's own code begins, found through the symbol table alone.
    pub fn main_line(&self) -> Option<SourceLine> {
        self.function_match(self.fortran_main().or_else(|| self.symbol_named("main"))?.address, None).source
    }

    /// Found through the symbol table too, since a search for so short a name would read most units.
    pub fn main_function(&self) -> Option<Arc<Function>> {
        self.function_at(self.symbol_named("main")?.address)
    }

    /// A Fortran main program, which a `main` that the compiler made calls.
    pub fn fortran_main(&self) -> Option<Symbol> {
        self.fortran_main
            .get_or_init(|| FORTRAN_MAIN_SYMBOLS.iter().find_map(|name| self.symbol_named(name)))
            .clone()
    }
}
