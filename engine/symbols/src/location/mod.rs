//! Locations, and the one evaluator of the DWARF expressions that describe them.

mod access;
pub mod amdgpu;
mod arithmetic;
mod dialect;
mod evaluate;
mod frame;
mod operation;
mod storage;
#[cfg(test)]
mod tests;

pub use access::Contents;
pub use dialect::Subject;
pub use evaluate::Inputs;
pub(crate) use evaluate::{evaluate_rule, register_size};
pub use frame::Frame;
pub(crate) use operation::Bytes;
pub use storage::{Location, Part, RegisterId, Storage, Unavailable};
