//! One open view, and where the user is in it.

use std::sync::Arc;

use wavebreak_api::grid::{Interval, Source, State, View};

use super::focused_cell;
use crate::grid::picture::{Plane, Shade, usual_range};
use crate::grid::report::most_remarkable;
use crate::tui::action::Direction;
use crate::tui::context::Context;

const NARROWEST_FOLD: usize = 16;

/// A view with what is worked out from it away from the thread that draws.
pub struct Reading {
    pub view: View,
    usual: Interval,
}

impl Reading {
    pub fn of(view: View) -> Reading {
        Reading { usual: usual_range(&view), view }
    }
}

pub struct Tab {
    pub source: Source,
    pub reading: Option<Arc<Reading>>,
    pub selected: usize,
    /// To be selected once it has been read.
    pub wanted: Option<usize>,
    /// Until the user sets it, it follows the values.
    pub own_range: Option<Interval>,
    /// How often the image has been doubled since it fitted.
    pub zoom: u32,
}

impl Tab {
    pub fn new(source: Source) -> Tab {
        Tab { source, reading: None, selected: 0, wanted: None, own_range: None, zoom: 0 }
    }

    /// The selection stays on its coordinates from one stop to the next.
    pub fn show(&mut self, reading: Arc<Reading>, context: &Context) {
        let (view, grid) = (&reading.view, &reading.view.grid);
        let kept =
            self.reading.as_ref().and_then(|old| grid.cell_at(old.view.grid.coordinates(self.selected)));
        self.selected = (self.wanted.take().filter(|&cell| cell < grid.states().len()))
            .or(kept)
            .or_else(|| most_remarkable(view))
            .or_else(|| focused_cell(view, context))
            .or_else(|| grid.states().iter().position(|&state| state == State::Value))
            .unwrap_or(0);
        self.reading = Some(reading);
    }

    pub fn range(&self) -> Interval {
        self.own_range.or(self.reading.as_ref().map(|reading| reading.usual)).unwrap_or_default()
    }

    /// That of the selection. One dimension is folded about square.
    pub fn plane(&self, view: &View) -> Plane {
        let fold = view.grid.states().len().isqrt().next_power_of_two().max(NARROWEST_FOLD);
        Plane::around(&view.grid, self.selected, fold)
    }

    pub fn shade(&self, view: &View, cell: usize) -> Shade {
        Shade::of(view, self.range(), cell)
    }

    pub fn move_by(&mut self, view: &View, [across, down]: [isize; 2]) {
        let plane = self.plane(view);
        let [column, row] = plane.place(self.selected);
        let column = column.saturating_add_signed(across).min(plane.columns - 1);
        let row = row.saturating_add_signed(down).min(plane.rows - 1);
        // The last row of a folded grid may be short.
        self.selected = plane.cell(column, row).unwrap_or(view.grid.states().len() - 1);
    }

    pub fn go_to_depth(&mut self, view: &View, depth: u32) {
        let [x, y, _] = view.grid.position(self.selected);
        self.selected = view.grid.cell([x, y, depth.min(view.grid.shape[2] - 1)]);
    }

    /// The next NaN, difference or value outside the active range, round the end if need be.
    pub fn next_outlier(&self, view: &View, direction: Direction) -> Option<usize> {
        let (count, range) = (view.grid.states().len(), self.range());
        let cells = std::iter::successors(Some(self.selected), |&cell| Some(direction.around(cell, count)));
        cells.skip(1).take(count).find(|&cell| Shade::of(view, range, cell).stands_out())
    }
}
