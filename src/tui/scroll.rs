//! The cursor and the visible part of a list.

use std::ops::Range;

/// Rows kept in view around the place that the program is at.
const MARGIN: usize = 2;

#[derive(Clone, Copy, Debug, Default)]
pub struct Scroll {
    pub cursor: usize,
    pub top: usize,
    /// Columns hidden on the left.
    pub shift: usize,
    height: usize,
    rows: usize,
    wants_context: bool,
}

impl Scroll {
    /// Moves the cursor, and centres it if it would be at an edge of the view or outside it.
    pub fn reveal(&mut self, row: usize) {
        (self.cursor, self.wants_context) = (row, true);
    }

    pub fn move_cursor(&mut self, rows: isize) {
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.rows.saturating_sub(1));
    }

    /// Moves the view, and drags the cursor along.
    pub fn move_view(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows).min(self.rows.saturating_sub(self.height));
        self.cursor = self.cursor.clamp(self.top, self.top + self.height.saturating_sub(1));
    }

    /// The row under the cursor has a new index; nothing moves on the screen.
    pub fn renumber(&mut self, cursor: usize) {
        self.top = (self.top + cursor).saturating_sub(self.cursor);
        self.cursor = cursor;
    }

    /// There are no rows for now.
    pub fn hide(&mut self) {
        self.rows = 0;
    }

    pub fn page(&self) -> isize {
        self.height.saturating_sub(1).max(1) as isize
    }

    pub fn shows_end(&self) -> bool {
        self.top + self.height >= self.rows
    }

    /// The rows that are visible in `height` lines.
    pub fn fit(&mut self, rows: usize, height: usize) -> Range<usize> {
        self.wants_context |= height != self.height;
        (self.rows, self.height) = (rows, height);
        self.cursor = self.cursor.min(rows.saturating_sub(1));
        let margin = MARGIN.min(height.saturating_sub(1) / 2);
        let is_comfortable = (self.top + margin..self.top + height - margin).contains(&self.cursor);
        if std::mem::take(&mut self.wants_context) && !is_comfortable {
            self.top = self.cursor.saturating_sub(height / 2);
        }
        self.top = self.top.max((self.cursor + 1).saturating_sub(height)).min(self.cursor);
        self.top = self.top.min(rows.saturating_sub(height));
        self.top..rows.min(self.top + height)
    }

    /// The part of a scroll bar of the view's height that stands for the view.
    pub fn thumb(&self) -> Option<Range<usize>> {
        let hidden = self.rows.checked_sub(self.height).filter(|&hidden| hidden > 0 && self.height > 1)?;
        let length = (self.height * self.height / self.rows).max(1);
        let start = ((self.height - length) * self.top + hidden / 2) / hidden;
        Some(start..start + length)
    }
}
