//! One line of styled text, and painting it into a part of the screen.

use std::fmt::Display;
use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::settings::Theme;
use crate::text::{Role, clean};

const TAB_WIDTH: usize = 8;

/// All text reaches the screen through a row, which spells out whatever could act as an escape.
#[derive(Clone, Debug, Default)]
pub struct Row {
    spans: Vec<Span<'static>>,
    width: usize,
    /// Kept in view at the right edge.
    trailer: Vec<Span<'static>>,
    /// Under the whole line.
    pub style: Style,
}

impl Row {
    pub fn of(text: impl Display, style: Style) -> Row {
        Row::default().with(text, style)
    }

    pub fn with(mut self, text: impl Display, style: Style) -> Row {
        self.push(text, style);
        self
    }

    pub fn plain(self, text: impl Display) -> Row {
        self.with(text, Style::new())
    }

    pub fn with_spans<'a>(self, spans: impl Iterator<Item = (Role, &'a str)>, theme: &Theme) -> Row {
        spans.fold(self, |row, (role, text)| row.with(text, theme.of_role(role)))
    }

    pub fn push(&mut self, text: impl Display, style: Style) {
        let text = expand_tabs(&clean(&text.to_string()).replace('\n', " "), self.width);
        self.width += text.width();
        self.spans.push(Span::styled(text, style));
    }

    /// Pads to `column`, with one space at least.
    pub fn at(self, column: usize) -> Row {
        let gap = column.saturating_sub(self.width).max(1);
        self.plain(" ".repeat(gap))
    }

    pub fn then(mut self, more: Row) -> Row {
        self.width += more.width;
        self.spans.extend(more.spans);
        self
    }

    pub fn after(mut self, start: Row) -> Row {
        self.width += start.width;
        self.spans.splice(..0, start.spans);
        self
    }

    pub fn with_trailer(self, trailer: Row) -> Row {
        Row { trailer: trailer.spans, ..self }
    }

    pub fn on(self, style: Style) -> Row {
        Row { style, ..self }
    }

    pub fn current_if(self, is_current: bool, theme: &Theme) -> Row {
        if is_current { self.on(theme.current_row) } else { self }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[cfg(test)]
    pub fn spans(&self) -> &[Span<'static>] {
        &self.spans
    }

    pub fn text(&self) -> String {
        let join = |spans: &[Span]| spans.iter().map(|span| &*span.content).collect::<String>();
        format!("{} {}", join(&self.spans), join(&self.trailer)).trim_end().into()
    }

    /// Without the columns in `hidden`.
    pub fn without(self, hidden: Range<usize>) -> Row {
        if hidden.is_empty() {
            return self;
        }
        let (before, after) = (self.columns(0..hidden.start), self.columns(hidden.end..usize::MAX));
        Row { trailer: self.trailer, style: self.style, ..before.then(after) }
    }

    /// Restyles each place where `pattern` is, in any letter case.
    pub fn marking(mut self, pattern: &str, style: Style) -> Row {
        let text = self.text().to_ascii_lowercase();
        for (start, found) in
            text.match_indices(&pattern.to_ascii_lowercase()).filter(|_| !pattern.is_empty())
        {
            let first = text[..start].width();
            let mut marked = self.columns(first..first + found.width());
            marked.spans.iter_mut().for_each(|span| span.style = style);
            let rest = self.columns(first + found.width()..usize::MAX);
            self.spans = self.columns(0..first).then(marked).then(rest).spans;
        }
        self
    }

    /// Broken into lines of at most `width`, at spaces where that wastes little.
    /// An indented row goes on further in, so that its parts are not taken for headings.
    pub fn wrapped(&self, width: usize) -> Vec<Row> {
        let width = width.max(2);
        let characters_from = |span: usize| self.spans[span..].iter().flat_map(|span| span.content.chars());
        let hanging = match characters_from(0).take_while(|&character| character == ' ').count() {
            indent if indent > 0 && 3 * (indent + 2) <= width => Row::default().at(indent + 2),
            _ => Row::default(),
        };
        let mut lines = vec![Row::default()];
        for (index, span) in self.spans.iter().enumerate() {
            // A word may go on in another style, as `file:line` does.
            let glued = characters_from(index + 1).take_while(|&character| character != ' ').take(width);
            let glued: usize = glued.filter_map(|character| character.width()).sum();
            for mut word in span.content.split_inclusive(' ') {
                while !word.is_empty() {
                    let line = lines.last_mut().expect("there is always a line");
                    let (room, needed) = (width.saturating_sub(line.width), word.trim_end().width());
                    let whole = if word.ends_with(' ') { needed } else { needed + glued };
                    let (now, later) = match needed {
                        _ if whole > room && whole <= width / 2 => ("", word),
                        _ if needed <= room && room > 0 => (word, ""),
                        _ if needed <= width / 2 => ("", word),
                        _ => word.split_at(prefix_within(word, room).len()),
                    };
                    line.push(now, span.style);
                    word = later;
                    if !later.is_empty() {
                        lines.push(hanging.clone());
                    }
                }
            }
        }
        lines
    }

    /// Paints the first line of `area`. What does not fit ends in `…`.
    pub fn paint(&self, area: Rect, buffer: &mut Buffer) {
        let area = Rect { height: area.height.min(1), ..area }.intersection(buffer.area);
        if area.is_empty() {
            return;
        }
        buffer.set_style(area, self.style);
        let trailer_width: usize = self.trailer.iter().map(Span::width).sum();
        let trailer_width = if trailer_width * 2 <= area.width.into() { trailer_width as u16 } else { 0 };
        let body = Rect { width: area.width - trailer_width, ..area };
        paint_spans(&self.spans, body, buffer);
        paint_spans(&self.trailer, Rect { x: body.right(), width: trailer_width, ..area }, buffer);
    }

    /// A double-width character that an edge cuts becomes a space.
    fn columns(&self, wanted: Range<usize>) -> Row {
        let mut part = Row::default();
        let mut column = 0;
        for span in &self.spans {
            let mut text = String::new();
            for character in span.content.chars() {
                let end = column + character.width().unwrap_or(0);
                if wanted.start <= column && end <= wanted.end {
                    text.push(character);
                } else if wanted.start < end && column < wanted.end {
                    text.push(' ');
                }
                column = end;
            }
            part.push(text, span.style);
        }
        part
    }
}

fn paint_spans(spans: &[Span], area: Rect, buffer: &mut Buffer) {
    let mut x = area.x;
    let mut spans = spans.iter().peekable();
    while let Some(span) = spans.next().filter(|_| x < area.right()) {
        let room = usize::from(area.right() - x);
        let fills_it = span.width() >= room;
        let is_cut = fills_it
            && (span.content.trim_end().width() > room
                || spans.clone().any(|later| !later.content.trim().is_empty()));
        let text = if is_cut {
            format!("{}…", prefix_within(&span.content, room - 1)).into()
        } else {
            span.content.clone()
        };
        x = buffer.set_stringn(x, area.y, text, room, span.style).0;
        if fills_it {
            break;
        }
    }
}

/// `text`, or its start and `…`, in at most `width` columns.
pub fn shortened(text: &str, width: usize) -> String {
    if text.width() <= width {
        text.into()
    } else {
        format!("{}…", prefix_within(text, width.saturating_sub(1)))
    }
}

fn prefix_within(text: &str, width: usize) -> &str {
    let mut used = 0;
    let overflows = |character: char| {
        used += character.width().unwrap_or(0);
        used > width
    };
    &text[..text.find(overflows).unwrap_or(text.len())]
}

/// `text` starts at `column`.
pub fn expand_tabs(text: &str, column: usize) -> String {
    let mut pieces = text.split('\t');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        expanded += &" ".repeat(TAB_WIDTH - (column + expanded.width()) % TAB_WIDTH);
        expanded += piece;
    }
    expanded
}

#[cfg(test)]
mod tests {
    use super::*;

    fn painted(row: &Row, width: u16) -> Buffer {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, 1));
        row.paint(buffer.area, &mut buffer);
        buffer
    }

    #[test]
    fn double_width_text_is_never_split() {
        let row = Row::default().plain("a波面b");
        assert_eq!(painted(&row, 6), Buffer::with_lines(["a波面b"]));
        assert_eq!(painted(&row, 5), Buffer::with_lines(["a波… "]));
        assert_eq!(row.clone().without(0..2).text(), " 面b");
        assert_eq!(row.wrapped(2).iter().map(Row::text).collect::<Vec<_>>(), ["a", "波", "面", "b"]);
    }

    #[test]
    fn wrapping_keeps_words_whole_and_indentation() {
        let lines = |row: Row| row.wrapped(20).iter().map(Row::text).collect::<Vec<_>>();
        assert_eq!(
            lines(Row::default().plain("in main at ").plain("bugs.hip").plain(":9")),
            ["in main at", "bugs.hip:9"]
        );
        assert_eq!(
            lines(Row::default().plain("  guilty work-item 300 of 512")),
            ["  guilty work-item", "    300 of 512"]
        );
    }

    #[test]
    fn escapes_stay_text() {
        assert_eq!(Row::default().plain("\x1b[2J\ta\nb").text(), "\\033[2J a b");
    }
}
