//! What every pane gets for free: a title, scrolling, a cursor, search, and its text for copying.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};
use ratatui::style::{Modifier, Style};

use super::action::{Action, Direction};
use super::context::Context;
use super::effect::Effect;
use super::panes::{Gesture, Kind, Outline, Pane};
use super::row::{Row, shortened};
use super::scroll::Scroll;

const SIDEWAYS_COLUMNS: isize = 8;

pub struct Window {
    pub kind: &'static Kind,
    pane: Box<dyn Pane>,
    scroll: Scroll,
    outline: Outline,
    /// Where its rows were last drawn.
    body: Rect,
    search: String,
}

impl Window {
    pub fn new(kind: &'static Kind) -> Window {
        let (scroll, outline, body, search) = Default::default();
        Window { kind, pane: (kind.create)(), scroll, outline, body, search }
    }

    pub fn is_wanted(&self, context: &Context) -> bool {
        self.pane.is_wanted(context)
    }

    /// The first line of `area` is for the title; its last column is for the scroll bar and the cursor's mark.
    pub fn draw(&mut self, area: Rect, is_focused: bool, context: &Context, buffer: &mut Buffer) {
        let inner = Rect { y: area.y + 1, height: area.height - 1, width: area.width - 1, ..area };
        let ((), is_fresh) = context.data.with_freshness(|| {
            self.lay_out(inner.as_size(), context);
            self.draw_rows(inner, is_focused, context, buffer);
            self.pane.paint(self.body, context, buffer);
        });
        if self.kind.shows_values && (context.selected.running || !is_fresh) {
            buffer.set_style(inner, context.theme.faint.remove_modifier(Modifier::BOLD));
        }
        self.title(area.width.into(), is_focused, context).paint(area, buffer);
        // A log is at its end nearly always, where a scroll bar would be sent again with every line.
        let is_following = self.kind.is_log && self.scroll.shows_end();
        for line in self.scroll.thumb().filter(|_| !is_following).into_iter().flatten() {
            let cell = Rect::new(inner.right(), self.body.y + line as u16, 1, 1);
            Row::of('┃', context.theme.border).paint(cell, buffer);
        }
        if is_focused && !self.kind.is_log && self.outline.rows > 0 && self.body.height > 0 {
            let line = self.body.y + (self.scroll.cursor - self.scroll.top) as u16;
            Row::of('◂', context.theme.focus).paint(Rect::new(inner.right(), line, 1, 1), buffer);
        }
    }

    /// Where the terminal's cursor belongs while keys are typed into this pane.
    pub fn caret(&self) -> Option<Position> {
        let (column, row) = self.outline.caret?;
        let line = u16::try_from(row.checked_sub(self.scroll.top)?).ok()?;
        Some(Position::new(self.body.x + column, self.body.y.checked_add(line)?))
            .filter(|at| self.body.contains(*at))
    }

    pub fn act(&mut self, action: Action, context: &Context) -> Effect {
        if let Some(effect) = self.pane.act(action, self.scroll.cursor, context) {
            return effect;
        }
        match action {
            Action::Row(direction) if self.kind.is_log => self.scroll.move_view(direction.sign()),
            Action::Row(direction) => self.scroll.move_cursor(direction.sign()),
            Action::Page(direction) => {
                let rows = direction.sign() * self.scroll.page();
                let cursor = self.scroll.cursor;
                self.scroll.move_view(rows);
                if !self.kind.is_log {
                    self.scroll.cursor = cursor;
                    self.scroll.move_cursor(rows);
                }
            }
            Action::End(direction) => {
                self.scroll.move_view(direction.sign() * isize::MAX);
                self.scroll.move_cursor(direction.sign() * isize::MAX);
            }
            Action::Current if self.kind.is_log => {
                self.search.clear();
                self.scroll.move_view(isize::MAX);
            }
            Action::Sideways(direction) => {
                self.scroll.shift =
                    self.scroll.shift.saturating_add_signed(direction.sign() * SIDEWAYS_COLUMNS);
            }
            Action::Search => return Effect::ask("Search for", ""),
            Action::MultiWatch => return Effect::Type("multi-watch ".into()),
            Action::ViewArray => return Effect::Type("view ".into()),
            Action::Back if !self.search.is_empty() => self.search.clear(),
            Action::Back => return Effect::Perform(Action::CommandLine),
            _ => {}
        }
        Effect::Nothing
    }

    pub fn answer(&mut self, action: Action, text: &str, context: &Context) -> anyhow::Result<Effect> {
        if action == Action::Search && !self.kind.filters {
            if !text.is_empty() {
                self.search = text.into();
            }
            return Ok(Effect::Perform(Action::SearchAgain));
        }
        self.pane.answer(action, text, self.scroll.cursor, context)
    }

    /// For all but a click.
    pub fn point(&mut self, gesture: Gesture, at: Position) {
        if let (false, Gesture::Wheel(rows)) = (self.pane.point(gesture, at), gesture) {
            self.scroll.move_view(rows);
        }
    }

    /// A click selects a row, and a second one opens it. One in the margin toggles a breakpoint.
    pub fn click(&mut self, at: Position, context: &Context) -> Effect {
        if self.pane.point(Gesture::Press, at) {
            return Effect::Nothing;
        }
        let column = usize::from(at.x.saturating_sub(self.body.x));
        let Some(line) = at.y.checked_sub(self.body.y) else {
            let line = self.outline.header.len().checked_sub((self.body.y - at.y).into());
            return line
                .and_then(|line| self.pane.click_header(line, column, context))
                .unwrap_or(Effect::Nothing);
        };
        let row = self.scroll.top + usize::from(line);
        if row >= self.outline.rows || self.kind.is_log {
            return Effect::Nothing;
        }
        let was_selected = std::mem::replace(&mut self.scroll.cursor, row) == row;
        match column {
            _ if column < self.outline.margin => self.act(Action::ToggleBreakpoint, context),
            _ if was_selected => self.act(Action::Open, context),
            _ => Effect::Nothing,
        }
    }

    /// Every row, in view or not.
    pub fn lines(&self, context: &Context) -> Vec<String> {
        (0..self.outline.rows)
            .map(|index| self.pane.row(index, context).text())
            .chain(self.pane.text())
            .collect()
    }

    pub fn header(&self) -> impl Iterator<Item = String> {
        self.outline.header.iter().map(Row::text)
    }

    /// Goes to the next of `lines` that has the search text; in a log, to the one before.
    pub fn find_next(&mut self, lines: &[String]) -> Effect {
        let direction = if self.kind.is_log { Direction::Previous } else { Direction::Next };
        let wanted = self.search.to_ascii_lowercase();
        let start =
            self.scroll.cursor + usize::from(self.kind.is_log && self.scroll.cursor + 1 == lines.len());
        let order = std::iter::successors(Some(start), |&row| Some(direction.around(row, lines.len())));
        let found =
            order.skip(1).take(lines.len()).find(|&row| lines[row].to_ascii_lowercase().contains(&wanted));
        found.inspect(|&row| self.scroll.reveal(row));
        found.map_or_else(|| Effect::Notice(format!("Not found: {}", self.search)), |_| Effect::Nothing)
    }

    fn lay_out(&mut self, size: Size, context: &Context) {
        let follows_end = self.kind.is_log && self.scroll.shows_end() && self.search.is_empty();
        self.outline = self.pane.outline(context, size, &mut self.scroll).unwrap_or_else(|missing| {
            let (text, width) = (missing.to_string(), usize::from(size.width).saturating_sub(1));
            let lines = text.lines().flat_map(|line| Row::of(line, context.theme.faint).wrapped(width));
            Outline {
                header: lines.map(|line| Row::default().plain(' ').then(line)).collect(),
                ..Outline::default()
            }
        });
        if follows_end {
            self.scroll.cursor = self.outline.rows;
        }
    }

    fn draw_rows(&mut self, inner: Rect, is_focused: bool, context: &Context, buffer: &mut Buffer) {
        let header_height = (self.outline.header.len() as u16).min(inner.height);
        for (row, line) in self.outline.header.iter().zip(inner.rows()) {
            row.paint(line, buffer);
        }
        self.body = Rect { y: inner.y + header_height, height: inner.height - header_height, ..inner };
        // A list that has no rows yet keeps its place for when they come.
        if self.outline.rows == 0 {
            self.scroll.hide();
            return;
        }
        let visible = self.scroll.fit(self.outline.rows, self.body.height.into());
        let lines = self.body.rows().skip(if self.outline.sinks {
            usize::from(self.body.height) - visible.len()
        } else {
            0
        });
        for (index, line) in visible.zip(lines) {
            let row = self.pane.row(index, context).marking(&self.search, context.theme.found);
            let row = row.without(self.outline.margin..self.outline.margin + self.scroll.shift);
            let has_cursor = is_focused && index == self.scroll.cursor && !self.kind.is_log;
            let style = row.style.patch(if has_cursor { context.theme.cursor_row } else { Style::new() });
            row.on(style).paint(line, buffer);
        }
    }

    fn title(&self, width: usize, is_focused: bool, context: &Context) -> Row {
        let theme = &context.theme;
        let (rule, rule_style, name_style) =
            if is_focused { ("━", theme.focus, theme.focus) } else { ("─", theme.border, theme.title) };
        let mut title = Row::of(rule, rule_style).with(format!(" {} ", self.kind.title), name_style);
        let room = width.saturating_sub(title.width() + 3);
        if !self.outline.detail.is_empty() && room > 3 {
            title.push(format!(" {} ", shortened(&self.outline.detail, room)), theme.faint);
        }
        let rest = width.saturating_sub(title.width());
        title.with(rule.repeat(rest), rule_style)
    }
}
