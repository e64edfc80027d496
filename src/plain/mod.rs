//! The front ends without panes: the plain prompt and batch mode.

mod batch;
mod editor;
mod prompt;
mod relay;
pub mod streams;

pub use batch::{Report, run as run_batch};
pub use prompt::run as run_prompt;
