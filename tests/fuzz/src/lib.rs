//! What each fuzz target does with an input. `seeded.rs` runs the same functions as tests.

mod parsers;

pub use parsers::*;
