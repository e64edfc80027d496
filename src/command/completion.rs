//! Completes a command line.

use super::table;

/// Each candidate replaces the line from byte `start` on.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Completions {
    pub start: usize,
    pub candidates: Vec<String>,
}

/// For use from any thread. It may wait for the engine.
#[derive(Clone)]
pub struct Completer {}

impl Completer {
    /// `line` is the text before the cursor.
    pub fn complete(&self, line: &str) -> Completions {
        let names = table::children("").map(|command| command.name).filter(|name| name.starts_with(line));
        Completions { start: 0, candidates: names.map(String::from).collect() }
    }
}
