//! Stacks, variables and expressions of a stopped thread or wave.
//!
//! Knows neither ptrace nor the debug library: all that it needs of them is a [`Machine`].

mod machine;
mod stack;

pub use machine::*;
pub use stack::*;
