//! The command line, with its history and completion.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::line_editor::LineEditor;
use crate::command::Completions;

const LONGEST_HISTORY: usize = 1000;

#[derive(Default)]
pub struct CommandLine {
    pub editor: LineEditor,
    pub history: Vec<String>,
    /// While an old line is shown: its index, and what had been typed.
    recalled: Option<(usize, String)>,
}

impl CommandLine {
    pub fn edit(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Up, _) | (KeyCode::Char('p'), true) => self.recall(-1),
            (KeyCode::Down, _) | (KeyCode::Char('n'), true) => self.recall(1),
            _ => self.editor.edit(key),
        }
    }

    pub fn take(&mut self) -> String {
        self.recalled = None;
        std::mem::take(&mut self.editor).text().into()
    }

    /// As in a shell, a line that begins with a space is not kept.
    pub fn remember(&mut self, line: &str) {
        if !line.is_empty() && !line.starts_with(' ') && self.history.last().is_none_or(|last| last != line) {
            self.history.push(line.into());
            self.history.drain(..self.history.len().saturating_sub(LONGEST_HISTORY));
        }
    }

    /// Types what all candidates begin with. If that adds nothing, returns them to be listed.
    pub fn complete(&mut self, line: &str, Completions { start, candidates }: Completions) -> Vec<String> {
        let Some(first) = candidates.first().filter(|_| line == self.editor.before_cursor()) else {
            return Vec::new();
        };
        let mut prefixes = first.char_indices().map(|(index, letter)| &first[..index + letter.len_utf8()]);
        let shared = prefixes
            .rfind(|prefix| candidates.iter().all(|other| other.starts_with(prefix)))
            .unwrap_or_default();
        match candidates.len() {
            1 if first.ends_with(['/', ':']) => self.editor.replace_from(start, first),
            1 => self.editor.replace_from(start, &format!("{first} ")),
            _ if start + shared.len() > line.len() => self.editor.replace_from(start, shared),
            _ => return candidates,
        }
        Vec::new()
    }

    fn recall(&mut self, step: isize) {
        let (index, typed) =
            self.recalled.take().unwrap_or_else(|| (self.history.len(), self.editor.text().into()));
        let index = index.saturating_add_signed(step);
        self.editor = LineEditor::holding(self.history.get(index).unwrap_or(&typed));
        self.recalled = (index < self.history.len()).then_some((index, typed));
    }
}
