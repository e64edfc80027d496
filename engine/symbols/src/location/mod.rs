//! Locations, and the one evaluator of the DWARF expressions that describe them.

mod access;
mod storage;

pub use access::Contents;
pub use storage::{Location, Part, RegisterId, Storage, Unavailable};
