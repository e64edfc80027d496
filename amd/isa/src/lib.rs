//! Decodes and executes AMD GPU instructions, a whole wave at a time.
//!
//! The crate makes no system calls. Its caller launches a [`Wave`], offers memory as a [`Device`], and
//! acts on the [`Exit`] with which [`Interpreter::run`] returns.

mod architecture;
mod code_cache;
mod device;
mod exit;
mod interpreter;
mod region;
pub mod wave;

pub use architecture::Architecture;
pub use code_cache::CodeCache;
pub use device::{Access, Device, Environment, WATCHPOINTS, WatchMode, Watchpoint};
pub use exit::{Exit, Fault, FaultKind};
pub use interpreter::Interpreter;
pub use region::Region;
pub use wave::{Lanes, Wave, WaveSize};
