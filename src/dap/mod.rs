//! The Debug Adapter Protocol, which VS Code, Neovim, Emacs and others speak.
//!
//! A request is a function from its arguments to an answer, listed in `adapter.rs`.

mod adapter;
mod breakpoints;
mod cancellation;
mod client;
mod console;
mod frames;
mod handles;
mod launch;
mod memory;
mod running;
mod simulated;
mod sources;
mod threads;
mod variables;
mod wire;

pub use adapter::{Adapter, run};
pub use wire::Writer;
