//! Commands and what they printed.

use std::collections::VecDeque;

use ratatui::layout::Size;

use super::{CONSOLE, Kind, Outline, Pane, has_changed};
use crate::tui::action::Action;
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;
use crate::tui::settings::Theme;

pub const KIND: Kind = Kind {
    hints: &[(Action::Search, "search"), (Action::SearchAgain, "earlier match"), (Action::Copy, "copy")],
    shows_values: false,
    is_log: true,
    ..Kind::new::<ConsolePane>(CONSOLE, "Console")
};

#[derive(Default)]
struct ConsolePane {
    /// The transcript, wrapped; each row with the number of its line.
    rows: VecDeque<(usize, Row)>,
    wrapped_for: Option<(u16, Theme)>,
    /// The first line that may still grow.
    unfinished: usize,
}

impl Pane for ConsolePane {
    fn outline(&mut self, context: &Context, size: Size, scroll: &mut Scroll) -> Result<Outline, Missing> {
        let transcript = &context.transcript;
        if has_changed(&mut self.wrapped_for, (size.width, context.theme.clone())) {
            self.unfinished = 0;
        }
        self.rows.truncate(self.rows.partition_point(|(line, _)| *line < self.unfinished));
        for (line, row) in transcript.rows(self.unfinished, &context.theme) {
            self.rows.extend(row.wrapped(size.width.into()).into_iter().map(|part| (line, part)));
        }
        self.unfinished = transcript.unfinished_line();

        let dropped = self.rows.partition_point(|(line, _)| *line < transcript.first_line());
        self.rows.drain(..dropped);
        scroll.renumber(scroll.cursor.saturating_sub(dropped));
        Ok(Outline { rows: self.rows.len(), sinks: true, ..Outline::default() })
    }

    fn row(&self, index: usize, _: &Context) -> Row {
        self.rows[index].1.clone()
    }
}
