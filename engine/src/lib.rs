//! The synchronous debugging engine, on ptrace and AMD's debug library.

mod handle;

pub use handle::{Config, Engine};
