//! A function for each parser. It takes any bytes, panics on a bug, and says whether they were understood.

mod confinement;
mod core_notes;
mod elf;
mod frame;
mod instructions;
mod link;
mod sessions;
mod stage;
mod symbols;

pub use core_notes::core_notes;
pub use instructions::instructions;
pub use link::link;
pub use sessions::{commands, dap, expressions, mi, write_link_seeds};
pub use stage::keep_programs_in;
pub use symbols::{bundles, call_frames, dwarf_expressions, metadata};
