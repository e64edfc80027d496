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

/// GNU screen passes COLORTERM on to its windows, but garbles such colours.
pub fn has_true_colour() -> bool {
    environment("COLORTERM").is_some_and(|kind| kind == "truecolor" || kind == "24bit")
        && environment("STY").is_none()
}

/// GNU screen, or tmux when it poses as that.
pub fn is_gnu_screen() -> bool {
    environment("TERM").is_some_and(|terminal| terminal.starts_with("screen"))
}

/// The variable's value, unless it is unset or empty.
fn environment(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
