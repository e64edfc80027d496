//! Dialogs: boxes over the panes that take every key until they close.

mod help;
mod picker;
mod searches;
mod work_item;

use crossterm::event::KeyEvent;
pub use help::Help;
pub use picker::Picker;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect, Size};
use ratatui::style::Modifier;
use ratatui::widgets::{Block, BorderType, Widget};
use unicode_width::UnicodeWidthStr;
pub use work_item::WorkItemSelector;

use super::context::Context;
use super::effect::Effect;
use super::row::Row;

/// Columns and lines between a dialog's edge and its contents.
const FRAME: Margin = Margin::new(2, 1);

pub trait Dialog {
    fn view(&mut self, context: &Context, room: Size) -> View;

    /// `Some` closes the dialog. Esc has been dealt with.
    fn press(&mut self, key: KeyEvent, context: &Context) -> Option<Effect>;

    /// Keys wait until it has the data to act on them.
    fn is_ready_for(&self, _key: KeyEvent) -> bool {
        true
    }
}

pub struct View {
    pub title: &'static str,
    pub width: u16,
    pub rows: Vec<Row>,
    /// The keys, on the bottom edge.
    pub footer: &'static str,
    /// Where typed text goes, within the rows.
    pub caret: Option<Position>,
}

/// Draws it in the middle of `area`, and returns where the cursor belongs.
pub fn draw(dialog: &mut dyn Dialog, area: Rect, context: &Context, buffer: &mut Buffer) -> Option<Position> {
    let theme = &context.theme;
    let view = dialog.view(context, area.inner(FRAME).as_size());
    let width = (view.width + 2 * FRAME.horizontal).min(area.width);
    let height = (view.rows.len() as u16 + 2 * FRAME.vertical).min(area.height);
    let outer =
        Rect::new(area.x + (area.width - width) / 2, area.y + (area.height - height) / 3, width, height);
    buffer.set_style(area, theme.faint.remove_modifier(Modifier::BOLD));
    for at in outer.positions() {
        buffer[at].reset();
        // A double-width character would reach under the left edge.
        if at.x == outer.x && at.x > 0 && buffer[(at.x - 1, at.y)].symbol().width() > 1 {
            buffer[(at.x - 1, at.y)].set_char(' ');
        }
    }
    Block::bordered()
        .border_type(BorderType::Rounded)
        .style(theme.dialog)
        .border_style(theme.faint)
        .render(outer, buffer);
    let inner = outer.inner(FRAME);
    if inner.is_empty() {
        return None;
    }
    Row::of(format!(" {} ", view.title), theme.focus.remove_modifier(Modifier::DIM))
        .paint(Rect { y: outer.y, ..inner }, buffer);
    Row::of(format!(" {} ", view.footer), theme.faint).paint(Rect { y: outer.bottom() - 1, ..inner }, buffer);
    for (row, line) in view.rows.iter().zip(inner.rows()) {
        row.paint(line, buffer);
    }
    view.caret
        .map(|caret| Position::new(inner.x + caret.x, inner.y + caret.y))
        .filter(|&caret| inner.contains(caret))
}
