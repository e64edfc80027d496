//! Decodes and executes AMD GPU instructions, a whole wave at a time.
//!
//! The crate makes no system calls. Its caller launches a [`Wave`], offers memory as a [`Device`], and
//! acts on the [`Exit`] with which [`Interpreter::run`] returns.
//!
//! `opcodes` names an instruction, `semantics` says what that name computes, `decode` joins the two into an
//! `instruction`, and `execute` carries it out on registers and `memory`.

// Bit fields read best with the precedence that Rust gives shifts and masks.
#![allow(clippy::precedence)]

mod architecture;
mod code_cache;
mod decode;
mod device;
mod execute;
mod exit;
mod host;
mod instruction;
mod interpreter;
mod lanes;
mod memory;
mod opcodes;
mod semantics;
pub mod wave;

pub use architecture::Architecture;
pub use code_cache::CodeCache;
pub use decode::{DecodeError, Listing, disassemble};
pub use device::{Access, Device, Environment, WATCHPOINTS, WatchMode, Watchpoint};
pub use exit::{Exit, Fault, FaultKind};
pub use interpreter::Interpreter;
pub use lanes::Lanes;
pub use memory::Region;
pub use wave::{Wave, WaveSize};
