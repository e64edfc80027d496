//! What the user can set up, and what is remembered for them: config, themes, keys and saved state.

mod config;
mod keymap;
mod saved_state;
mod theme;
mod toml_file;

use std::env;

pub use config::Config;
pub use keymap::{Binding, Chord, Keymap};
pub use saved_state::{SavedBreakpoint, SavedLayout, SavedState, StateFile};
pub use theme::Theme;

/// The variable's value, unless it is unset or empty.
fn environment(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
