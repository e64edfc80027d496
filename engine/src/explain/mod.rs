//! Makes sense of a whole dispatch: groups its waves, and works out faults, hangs and NaNs.
//!
//! All that is known of an instruction comes from the debug library's text and classification of it.

mod census;
mod places;
mod stack_tree;
mod wave_stacks;

pub use census::Census;
pub use stack_tree::merge_stacks;
