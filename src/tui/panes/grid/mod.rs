//! Multi-watches, captures, arrays and differences: a tab for each, with an image beside a table.

mod image;
mod keys;
mod palette;
mod readouts;
mod slider;
mod tab;
mod table;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};
use ratatui::style::Modifier;
use wavebreak_api::grid::{Source, View};
use wavebreak_api::request::ReadView;

use super::{GRID, Gesture, Kind, Outline, Pane};
use crate::grid::{report, wording};
use crate::tui::action::{Action, Direction};
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::{Row, shortened};
use crate::tui::scroll::Scroll;
use image::Image;
use slider::{Handle, Sliders};
use tab::{Reading, Tab};
use table::Table;

pub const KIND: Kind = Kind {
    aliases: &["multi-watch", "view"],
    hints: &[
        (Action::SearchAgain, "next outlier"),
        (Action::Open, "focus"),
        (Action::Taller(1), "zoom in"),
        (Action::Edit, "range"),
        (Action::Group, "next tab"),
        (Action::Delete, "close"),
    ],
    claims: &[
        Action::SearchAgain,
        Action::Taller(1),
        Action::Taller(-1),
        Action::Wider(2),
        Action::Wider(-2),
    ],
    filters: true,
    // Its image must not be dimmed as text is.
    shows_values: false,
    ..Kind::new::<GridPane>(GRID, "Grid")
};

const TAB_WIDTH: usize = 24;
/// A lower pane goes without its histogram, and a narrower one has a line for each readout.
const ROOMY: Size = Size { width: 110, height: 12 };

/// A view that a command has asked for.
pub struct OpenView {
    pub source: Source,
    pub asked: Instant,
    pub cell: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Parts {
    #[default]
    Both,
    Image,
    Table,
}

#[derive(Default)]
struct GridPane {
    tabs: BTreeMap<u32, Tab>,
    current: u32,
    last_asked: Option<Instant>,
    parts: Parts,
    /// Why the current tab has nothing to show.
    trouble: Option<Missing>,
    is_stale: bool,
    mouse: Option<Position>,
    dragged: Option<Handle>,
    /// These are as they were last drawn, for the mouse.
    tab_areas: Vec<(u32, Rect)>,
    image: Image,
    table: Table,
    sliders: Sliders,
}

impl Pane for GridPane {
    fn outline(&mut self, context: &Context, _: Size, _: &mut Scroll) -> Result<Outline, Missing> {
        self.tabs.retain(|number, _| context.views.contains_key(number));
        let newest = context.views.iter().max_by_key(|(_, view)| view.asked);
        let (&number, newest) =
            newest.ok_or("`multi-watch EXPRESSION`, `view ARRAY` and `diff A B` open here.")?;
        let is_new = Some(newest.asked) > self.last_asked;
        self.last_asked = self.last_asked.max(Some(newest.asked));
        if is_new || !context.views.contains_key(&self.current) {
            self.current = number;
        }
        let source = &context.views[&self.current].source;
        let tab = self.tabs.entry(self.current).or_insert_with(|| Tab::new(source.clone()));
        tab.wanted = tab.wanted.or(newest.cell.filter(|_| is_new));

        let (reading, is_fresh) = context.data.with_freshness(|| read(source, context));
        self.is_stale = context.selected.running || !is_fresh || reading.is_err();
        self.trouble = match reading {
            Ok(reading) => {
                tab.show(reading, context);
                None
            }
            Err(Missing::Waiting) if tab.reading.is_some() && self.trouble.is_none() => None,
            Err(missing) => Some(missing),
        };
        let detail = self.shown().map(|(_, view)| wording::subject(view)).unwrap_or_default();
        Ok(Outline { detail, ..Outline::default() })
    }

    fn row(&self, _: usize, _: &Context) -> Row {
        Row::default()
    }

    fn paint(&mut self, area: Rect, context: &Context, buffer: &mut Buffer) {
        let mut area = Rect { x: area.x + 1, width: area.width.saturating_sub(1), ..area };
        if context.views.is_empty() || area.is_empty() {
            return;
        }
        let tabs = take_top(&mut area);
        let rest = self.paint_tabs(tabs, context, buffer);
        match &self.trouble {
            None => self.paint_view(rest, area, context, buffer),
            Some(trouble) => {
                let lines = Row::of(trouble, context.theme.faint).wrapped(area.width.into());
                lines.iter().zip(area.rows()).for_each(|(line, area)| line.paint(area, buffer));
            }
        }
    }

    fn act(&mut self, action: Action, _: usize, context: &Context) -> Option<Effect> {
        self.press(action, context)
    }

    fn answer(&mut self, action: Action, text: &str, _: usize, _: &Context) -> Result<Effect> {
        self.take_answer(action, text)
    }

    fn point(&mut self, gesture: Gesture, at: Position) -> bool {
        self.use_mouse(gesture, at);
        true
    }

    fn text(&self) -> Vec<String> {
        let lines = self.shown().map(|(tab, view)| report::lines(view, &tab.source, tab.selected));
        lines.iter().flatten().map(ToString::to_string).collect()
    }

    fn is_wanted(&self, context: &Context) -> bool {
        !context.views.is_empty()
    }
}

fn read(source: &Source, context: &Context) -> Result<Arc<Reading>, Missing> {
    let request = ReadView { focus: context.selected.focus, source: source.clone() };
    context.data.compute(format!("{request:?}"), |engine| engine.call(request).map(Reading::of))
}

impl GridPane {
    fn shown(&self) -> Option<(&Tab, &View)> {
        let tab = self.tabs.get(&self.current).filter(|_| self.trouble.is_none())?;
        Some((tab, &tab.reading.as_ref()?.view))
    }

    /// Returns what is left of the line.
    fn paint_tabs(&mut self, mut line: Rect, context: &Context, buffer: &mut Buffer) -> Rect {
        let theme = &context.theme;
        let room = (usize::from(line.width) / context.views.len()).saturating_sub(5).clamp(4, TAB_WIDTH);
        self.tab_areas.clear();
        for (&number, view) in &context.views {
            let style = if number == self.current { theme.stopped } else { theme.bar };
            let label = Row::of(format!(" {number} {} ", shortened(&view.source.to_string(), room)), style);
            let area = take_left(&mut line, label.width() as u16);
            label.paint(area, buffer);
            take_left(&mut line, 1);
            self.tab_areas.push((number, area));
        }
        line
    }

    fn paint_view(&mut self, beside_tabs: Rect, mut area: Rect, context: &Context, buffer: &mut Buffer) {
        let Some(tab) = self.tabs.get_mut(&self.current) else { return };
        let Some(reading) = tab.reading.clone() else { return };
        let (whole, view) = (area.union(beside_tabs), &reading.view);
        let statistics = readouts::statistics(view, &context.theme);
        match beside_tabs.width.checked_sub(statistics.width() as u16) {
            Some(spare) => statistics.paint(Rect { x: beside_tabs.x + spare, ..beside_tabs }, buffer),
            None => statistics.paint(take_top(&mut area), buffer),
        }
        let mut last = take_bottom(&mut area);
        let selected = match area.width >= ROOMY.width {
            true => take_left(&mut last, area.width / 2),
            false => take_bottom(&mut area),
        };
        let sliders = take_bottom(&mut area);
        let legend = if whole.height >= ROOMY.height { take_bottom(&mut area) } else { Rect::ZERO };

        let focus = focused_cell(view, context);
        let room = match self.parts {
            Parts::Both => area.width / 2,
            Parts::Image => area.width,
            Parts::Table => 0,
        };
        self.image.lay_out(tab, &reading, Rect { width: room, ..area }, context);
        take_left(&mut area, self.image.area.width + u16::from(room > 0));
        self.table.lay_out(tab, view, if self.parts == Parts::Image { Rect::ZERO } else { area });
        let hovered =
            self.mouse.and_then(|at| self.image.cell_at(at, tab).or_else(|| self.table.cell_at(at)));

        self.table.paint(tab, view, focus, context, buffer);
        let beside_histogram = self.sliders.paint(tab, view, [legend, sliders], context, buffer);
        readouts::legend(tab, view, self.image.scale_text(), context).paint(beside_histogram, buffer);
        readouts::cell("selected", Some(tab.selected), focus, tab, view, context).paint(selected, buffer);
        readouts::cell("hovered ", hovered, focus, tab, view, context).paint(last, buffer);
        if self.is_stale {
            buffer.set_style(
                Rect { y: whole.y + 1, ..whole }.intersection(whole),
                context.theme.faint.remove_modifier(Modifier::BOLD),
            );
        }
        self.image.paint(tab, focus, context, buffer);
    }

    fn turn_tab(&mut self, direction: Direction, context: &Context) {
        let numbers: Vec<_> = context.views.keys().copied().collect();
        self.current = direction.beside(self.current, &numbers).unwrap_or(self.current);
    }
}

fn focused_cell(view: &View, context: &Context) -> Option<usize> {
    view.grid.cell_of(&context.wave().ok()?, context.selected.focus?.lane?)
}

fn take_top(area: &mut Rect) -> Rect {
    let line = Rect { height: area.height.min(1), ..*area };
    (area.y, area.height) = (line.bottom(), area.height - line.height);
    line
}

fn take_bottom(area: &mut Rect) -> Rect {
    let height = area.height.min(1);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

fn take_left(area: &mut Rect, width: u16) -> Rect {
    let part = Rect { width: area.width.min(width), ..*area };
    (area.x, area.width) = (part.right(), area.width - part.width);
    part
}
