//! All that the console has printed, up to a bound.

use std::collections::VecDeque;

use super::row::{Row, shortened};
use super::settings::Theme;
use crate::text::Text;

const MOST_LINES: usize = 10_000;
const WIDEST_PIECE: usize = 100_000;

/// Lines keep their numbers as old ones are dropped. The last line is still being written.
pub struct Transcript {
    lines: VecDeque<Text>,
    dropped: usize,
}

impl Default for Transcript {
    fn default() -> Transcript {
        Transcript { lines: [Text::default()].into(), dropped: 0 }
    }
}

impl Transcript {
    pub fn print(&mut self, text: &Text) {
        for (role, text) in text.spans() {
            for (index, piece) in text.split('\n').enumerate() {
                let line = if index == 0 { self.lines.pop_back() } else { None };
                self.lines.push_back(line.unwrap_or_default().with(role, shortened(piece, WIDEST_PIECE)));
            }
        }
        let excess = self.lines.len().saturating_sub(MOST_LINES);
        self.lines.drain(..excess);
        self.dropped += excess;
    }

    /// Prints `text` on a line of its own.
    pub fn say(&mut self, text: Text) {
        if self.lines.back().is_some_and(|line| line.spans().next().is_some()) {
            self.print(&"\n".into());
        }
        self.print(&text.plain("\n"));
    }

    pub fn first_line(&self) -> usize {
        self.dropped
    }

    pub fn unfinished_line(&self) -> usize {
        self.dropped + self.lines.len() - 1
    }

    pub fn last_whole_line(&self) -> usize {
        self.unfinished_line().saturating_sub(1)
    }

    /// The lines from `first` on, with their numbers.
    pub fn rows(&self, first: usize, theme: &Theme) -> impl Iterator<Item = (usize, Row)> {
        let lines = (self.dropped..).zip(&self.lines).skip(first.saturating_sub(self.dropped));
        let written =
            lines.filter(|(number, line)| *number < self.unfinished_line() || line.spans().next().is_some());
        written.map(|(number, line)| (number, Row::default().with_spans(line.spans(), theme)))
    }
}
