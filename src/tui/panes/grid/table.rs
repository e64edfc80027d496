//! The spreadsheet around the selection, with every other work-group shaded.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use wavebreak_api::grid::{Axes, Grid, View};

use super::palette;
use super::tab::Tab;
use crate::grid::picture::{Plane, Shade, window};
use crate::grid::wording::{column_label, entry, row_label};
use crate::tui::context::Context;
use crate::tui::row::Row;

/// Room for the focus's mark before an entry, and a space after it.
const PADDING: usize = 2;
const NARROWEST_ENTRY: usize = 3;

#[derive(Default)]
pub struct Table {
    area: Rect,
    plane: Option<Plane>,
    columns: Range<usize>,
    rows: Range<usize>,
    label_width: usize,
    column_width: usize,
}

impl Table {
    pub fn lay_out(&mut self, tab: &Tab, view: &View, area: Rect) {
        let (grid, plane) = (&view.grid, tab.plane(view));
        let [column, row] = plane.place(tab.selected);
        let rows = window(row, usize::from(area.height).saturating_sub(1), plane.rows);
        let label_width =
            [0, plane.rows - 1].map(|row| row_label(grid, plane, row).len()).into_iter().max().unwrap_or(0)
                + 1;
        let room = usize::from(area.width).saturating_sub(label_width);
        let columns_of = |width: usize| window(column, room / width, plane.columns);
        let candidates = columns_of(NARROWEST_ENTRY + PADDING);
        let entries = plane.block(candidates.clone(), rows.clone()).map(|cell| entry(grid, cell));
        let texts = entries.chain(candidates.map(|column| column_label(grid, column)));
        let column_width = texts.map(|text| text.chars().count()).fold(NARROWEST_ENTRY, usize::max) + PADDING;
        *self = Table {
            area,
            plane: Some(plane),
            columns: columns_of(column_width),
            rows,
            label_width,
            column_width,
        };
    }

    pub fn page(&self) -> isize {
        self.rows.len().max(1) as isize
    }

    pub fn cell_at(&self, at: Position) -> Option<usize> {
        let plane = self.plane.filter(|_| self.area.contains(at))?;
        let across = usize::from(at.x - self.area.x).checked_sub(self.label_width)? / self.column_width;
        let down = usize::from(at.y - self.area.y).checked_sub(1)?;
        plane.cell(self.columns.clone().nth(across)?, self.rows.clone().nth(down)?)
    }

    pub fn paint(
        &self,
        tab: &Tab,
        view: &View,
        focus: Option<usize>,
        context: &Context,
        buffer: &mut Buffer,
    ) {
        let (Some(plane), theme, grid) = (self.plane, &context.theme, &view.grid) else { return };
        let [own_column, own_row] = plane.place(tab.selected);
        let label_style = |is_own| if is_own { theme.focus } else { theme.faint };
        let (label_width, entry_width) = (self.label_width - 1, self.column_width - 1);

        let mut heading = Row::default().plain(" ".repeat(self.label_width));
        for column in self.columns.clone() {
            heading.push(
                format!("{:>entry_width$} ", column_label(grid, column)),
                label_style(column == own_column),
            );
        }
        heading.paint(self.area, buffer);
        for (row, area) in self.rows.clone().zip(self.area.rows().skip(1)) {
            let mut line = Row::of(
                format!("{:>label_width$} ", row_label(grid, plane, row)),
                label_style(row == own_row),
            );
            for cell in plane.block(self.columns.clone(), row..row + 1) {
                let ground = if is_in_odd_group(grid, cell) { theme.grid_group } else { Style::new() };
                let style = match tab.shade(view, cell) {
                    _ if cell == tab.selected => theme.stopped,
                    Shade::Absent => ground.patch(theme.faint),
                    shade => ground.patch(palette::style(shade, theme)),
                };
                let mark = if focus == Some(cell) { "◆" } else { "" };
                line.push(format!("{:>entry_width$} ", format!("{mark}{}", entry(grid, cell))), style);
            }
            line.paint(area, buffer);
        }
    }
}

fn is_in_odd_group(grid: &Grid, cell: usize) -> bool {
    let Axes::WorkItems { group_size, .. } = grid.axes else { return false };
    let groups =
        grid.coordinates(cell).into_iter().zip(group_size).map(|(id, size)| id / i64::from(size.max(1)));
    groups.sum::<i64>() % 2 == 1
}
