//! The slider of the active range, under its histogram, and the slider of z.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use wavebreak_api::grid::{Interval, View};

use super::tab::Tab;
use super::{palette, take_left};
use crate::grid::picture::Shade;
use crate::grid::wording::{bars, rounded};
use crate::tui::action::Direction;
use crate::tui::context::Context;
use crate::tui::row::Row;

/// As wide as most rounded numbers, so that the track stays put while a handle is dragged.
const NUMBER_WIDTH: usize = 9;
const TRACK_WIDTHS: [u16; 2] = [6, 34];
const DEPTH_TRACK_WIDTH: u16 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handle {
    Low,
    High,
    Depth,
}

/// Where the tracks were last drawn.
#[derive(Default)]
pub struct Sliders {
    range: Rect,
    depth: Rect,
}

/// The values along the range's track: the usual ones evenly, and at each end the most extreme.
struct Stops {
    usual: Interval,
    whole: Interval,
    last: u16,
}

impl Stops {
    fn of(view: &View, track: Rect) -> Stops {
        let summary = &view.summary;
        let [low, high] =
            [summary.minimum, summary.maximum].map(|end| end.map_or(0.0, |end| end.value.real()));
        Stops {
            usual: summary.usual,
            whole: Interval { low, high },
            last: track.width.max(TRACK_WIDTHS[0]) - 1,
        }
    }

    fn value(&self, stop: u16) -> f64 {
        match stop {
            0 => self.whole.low,
            _ if stop >= self.last => self.whole.high,
            _ => self.usual.at(f64::from(stop - 1) / f64::from(self.last - 2)),
        }
    }

    fn handles(&self, range: Interval) -> [u16; 2] {
        let stop = |value: f64, if_level: u16| match value {
            _ if value < self.usual.low => 0,
            _ if value > self.usual.high => self.last,
            _ if self.usual.low == self.usual.high => if_level,
            _ => 1 + (self.usual.fraction(value) * f64::from(self.last - 2)).round() as u16,
        };
        [stop(range.low, 1), stop(range.high, self.last - 1)]
    }
}

impl Sliders {
    /// Returns what the histogram leaves of its line.
    pub fn paint(
        &mut self,
        tab: &Tab,
        view: &View,
        [mut above, mut line]: [Rect; 2],
        context: &Context,
        buffer: &mut Buffer,
    ) -> Rect {
        let (theme, range) = (&context.theme, tab.range());
        let width = (line.width / 4).clamp(TRACK_WIDTHS[0], TRACK_WIDTHS[1]);
        let low = Row::of("range ", theme.faint).plain(format!("{:>NUMBER_WIDTH$} ", rounded(range.low)));
        low.paint(take_left(&mut line, low.width() as u16), buffer);
        self.range = take_left(&mut line, width);
        self.track(tab, view, context).paint(self.range, buffer);
        let high = Row::default().plain(format!(" {:<NUMBER_WIDTH$} ", rounded(range.high)));
        high.paint(take_left(&mut line, high.width() as u16), buffer);

        take_left(&mut above, low.width() as u16 + 1);
        let histogram = bars(&view.summary.histogram, usize::from(width) - 2);
        Row::of(histogram, theme.across_lanes).paint(take_left(&mut above, width + 1), buffer);
        self.paint_depth(tab, view, line, context, buffer);
        above
    }

    fn track(&self, tab: &Tab, view: &View, context: &Context) -> Row {
        let stops = Stops::of(view, self.range);
        let [low, high] = stops.handles(tab.range());
        (0..=stops.last).fold(Row::default(), |row, stop| match stop {
            _ if stop == low || stop == high => row.with('●', context.theme.focus),
            _ if stop < low => row.with('─', palette::style(Shade::Below, &context.theme)),
            _ if stop > high => row.with('─', palette::style(Shade::Above, &context.theme)),
            _ => {
                let level = Shade::Level(f64::from(stop - low) / f64::from(high - low));
                let (glyph, style) = palette::glyph([level; 2], context);
                row.with(glyph, style)
            }
        })
    }

    fn paint_depth(
        &mut self,
        tab: &Tab,
        view: &View,
        mut line: Rect,
        context: &Context,
        buffer: &mut Buffer,
    ) {
        let (grid, theme) = (&view.grid, &context.theme);
        self.depth = Rect::ZERO;
        let Some(last) = grid.shape[2].checked_sub(1).filter(|&last| last > 0) else { return };
        Row::of("z ", theme.faint).paint(take_left(&mut line, 2), buffer);
        self.depth = take_left(&mut line, DEPTH_TRACK_WIDTH);
        let before = (grid.position(tab.selected)[2] * u32::from(DEPTH_TRACK_WIDTH - 1) + last / 2) / last;
        let rule = |length: u32| "─".repeat(length as usize);
        let track = Row::of(rule(before), theme.faint).with('●', theme.focus);
        track.with(rule(u32::from(DEPTH_TRACK_WIDTH - 1) - before), theme.faint).paint(self.depth, buffer);
        let (z, end) = (grid.coordinates(tab.selected)[2], grid.origin[2].saturating_add(last.into()));
        Row::default()
            .plain(format!(" {z}"))
            .with(format!(" of {}..{end}", grid.origin[2]), theme.faint)
            .paint(line, buffer);
    }

    /// The nearest, if `at` is on a track.
    pub fn handle_at(&self, at: Position, tab: &Tab, view: &View) -> Option<Handle> {
        if !self.range.contains(at) {
            return self.depth.contains(at).then_some(Handle::Depth);
        }
        let [low, high] = Stops::of(view, self.range).handles(tab.range());
        Some(if 2 * (at.x - self.range.x) < low + high { Handle::Low } else { Handle::High })
    }

    pub fn drag(&self, handle: Handle, column: u16, tab: &mut Tab, view: &View) {
        if handle != Handle::Depth {
            return self.put(handle, column.saturating_sub(self.range.x), tab, view);
        }
        let fraction = f64::from(column.saturating_sub(self.depth.x)) / f64::from(DEPTH_TRACK_WIDTH - 1);
        tab.go_to_depth(view, (fraction * f64::from(view.grid.shape[2] - 1)).round() as u32);
    }

    pub fn nudge(&self, handle: Handle, direction: Direction, tab: &mut Tab, view: &View) {
        if handle == Handle::Depth {
            let depth = view.grid.position(tab.selected)[2];
            return tab.go_to_depth(view, depth.saturating_add_signed(direction.sign() as i32));
        }
        let stop = Stops::of(view, self.range).handles(tab.range())[usize::from(handle == Handle::High)];
        self.put(handle, stop.saturating_add_signed(direction.sign() as i16), tab, view);
    }

    /// Neither handle passes the other.
    fn put(&self, handle: Handle, stop: u16, tab: &mut Tab, view: &View) {
        let (value, range) = (Stops::of(view, self.range).value(stop), tab.range());
        tab.own_range = Some(match handle {
            Handle::Low => Interval { low: value.min(range.high), ..range },
            _ => Interval { high: value.max(range.low), ..range },
        });
    }
}
