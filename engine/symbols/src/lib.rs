//! Reads ELF and DWARF of host programs and GPU code objects.
//!
//! It knows no process. Everything is read on first use and can be shared between threads. Damaged
//! information never fails a look-up: it yields less, and [`Module::take_warnings`] says why.

mod address;
mod api_entries;
pub mod assembly;
mod bytes;
pub mod cfi;
mod common_block;
mod compression;
mod dwarf;
mod elf;
mod enclosure;
mod expression;
mod fortran;
mod function;
mod gpu;
pub mod location;
mod module;
mod module_map;
mod names;
mod producer;
mod region;
mod types;
mod variable;
mod warnings;

pub use address::FileAddress;
pub use common_block::CommonMember;
pub use elf::bindings::{Bindings, ThreadLocalSlot};
pub use elf::separate::DebugSearch;
pub use elf::symbols::{Symbol, SymbolClass};
pub use enclosure::{Enclosure, Imports, TemplateParameter};
pub use expression::{DieOffset, Expression, LocationList};
pub use fortran::ScopingUnit;
pub use function::{CallArgument, CallSite, Function, InlinedCall, KERNEL_STUB_PREFIX, Scope};
pub use gpu::{Kernel, KernelArgument, gpu_machine};
pub use module::{
    CodeMatch, Compilation, FORTRAN_MAIN_SYMBOLS, Global, LineRow, Module, TransientSource, TypeTag, UnitInfo,
};
pub use module_map::{LoadedModule, ModuleMap};
pub use producer::{Compiler, Language, Producer};
pub use region::{Region, Statement, is_outlined};
pub use types::*;
pub use variable::Variable;
