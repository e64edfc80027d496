//! One line of editable text with readline's keys. Only this module knows tui-textarea.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tui_textarea::{CursorMove, TextArea};

use super::row::Row;

#[derive(Default)]
pub struct LineEditor(TextArea<'static>);

impl LineEditor {
    pub fn holding(text: &str) -> LineEditor {
        let mut editor = LineEditor::default();
        editor.insert(text);
        editor
    }

    pub fn text(&self) -> &str {
        &self.0.lines()[0]
    }

    pub fn before_cursor(&self) -> &str {
        let end = self.text().char_indices().nth(self.0.cursor().1);
        &self.text()[..end.map_or(self.text().len(), |(index, _)| index)]
    }

    pub fn insert(&mut self, text: &str) {
        self.0.insert_str(text.replace(['\n', '\r', '\t'], " "));
    }

    /// Replaces what is between byte `start` and the cursor.
    pub fn replace_from(&mut self, start: usize, text: &str) {
        for _ in 0..self.before_cursor().get(start..).unwrap_or_default().chars().count() {
            self.0.delete_char();
        }
        self.insert(text);
    }

    pub fn edit(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('u'), true) => drop(self.0.delete_line_by_head()),
            (KeyCode::Char('7' | '_'), true) => drop(self.0.undo()),
            (KeyCode::Home, _) => self.0.move_cursor(CursorMove::Head),
            (KeyCode::Enter | KeyCode::Tab, _) | (KeyCode::Char('m' | 'j'), true) => {}
            _ => drop(self.0.input(KeyEvent { modifiers: key.modifiers - KeyModifiers::SHIFT, ..key })),
        }
    }

    /// `prompt` and the text, scrolled so that the cursor is within `width`; and the cursor's column.
    pub fn row(&self, prompt: Row, width: u16) -> (Row, u16) {
        let cursor = prompt.clone().plain(self.before_cursor()).width();
        let hidden = (cursor + 2).saturating_sub(width.into()).min(cursor);
        (prompt.plain(self.text()).without(0..hidden), (cursor - hidden) as u16)
    }
}
