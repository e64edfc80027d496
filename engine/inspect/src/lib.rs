//! Stacks, variables and expressions of a stopped thread or wave.
//!
//! Knows neither ptrace nor the debug library: all that it needs of them is a [`Machine`].

mod expr;
mod machine;
mod premises;
mod stack;
mod value;

pub use expr::*;
pub use machine::*;
pub use premises::{Premises, Recorder};
pub use stack::*;
pub use value::Launcher;
