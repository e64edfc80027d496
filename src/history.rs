//! The lines typed in earlier sessions. Losing them is never worth an error.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::user_files;

const FILE: &str = "history";
pub const LIMIT: usize = 2000;

static SAVING: AtomicBool = AtomicBool::new(true);

pub fn set_saving(on: bool) {
    SAVING.store(on, Ordering::Relaxed);
}

pub fn is_saving() -> bool {
    SAVING.load(Ordering::Relaxed)
}

/// Oldest first.
pub fn load() -> Vec<String> {
    let bytes = user_files::state(FILE).and_then(|path| fs::read(path).ok()).unwrap_or_default();
    let mut lines: Vec<_> = String::from_utf8_lossy(&bytes).lines().map(String::from).collect();
    let overgrown = lines.len() > 2 * LIMIT;
    lines.dedup();
    lines.drain(..lines.len().saturating_sub(LIMIT));
    if overgrown {
        let _ = user_files::state(FILE).map(|path| user_files::write(&path, lines.join("\n") + "\n"));
    }
    lines
}

/// Saves a line at once, so that sessions side by side all keep theirs. As in a shell, a line that
/// begins with a space is not saved.
pub fn remember(line: &str) {
    if is_saving() && !line.trim().is_empty() && !line.starts_with(' ') {
        let _ = user_files::state(FILE).map(|path| user_files::append(&path, format!("{line}\n")));
    }
}
