//! What the tests share: building programs and running commands under a deadline.

pub mod clients;
pub mod debugger;
pub mod dialect;
pub mod gpu;
pub mod node;
pub mod outline;
pub mod peer;
pub mod process;
pub mod program;
pub mod terminal;
