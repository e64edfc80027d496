//! The image: two pixels to a character, and one pixel for many cells or many pixels for one.

use std::ops::Range;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use wavebreak_api::grid::Interval;

use super::palette;
use super::tab::{Reading, Tab};
use crate::grid::picture::{Plane, Shade, window};
use crate::tui::context::Context;

const MOST_PIXELS_FOR_CELL: usize = 16;

#[derive(Default)]
pub struct Image {
    pub area: Rect,
    picture: Option<Picture>,
}

/// Shading a million cells is too much for every frame, so it is kept while the framing stays.
struct Picture {
    reading: Arc<Reading>,
    framing: Framing,
    pixels: Vec<Shade>,
}

#[derive(Clone, Copy, PartialEq)]
struct Framing {
    plane: Plane,
    range: Interval,
    scale: Scale,
    /// These are in pixels, across and down.
    origin: [usize; 2],
    size: [usize; 2],
    pixels_in_line: usize,
}

/// So many pixels for so many cells, along a side. One of the two is 1.
#[derive(Clone, Copy, PartialEq)]
struct Scale {
    pixels: usize,
    cells: usize,
}

impl Scale {
    fn fitting(plane: Plane, [width, height]: [usize; 2]) -> Scale {
        Scale {
            pixels: (width / plane.columns).min(height / plane.rows).clamp(1, MOST_PIXELS_FOR_CELL),
            cells: plane.columns.div_ceil(width).max(plane.rows.div_ceil(height)),
        }
    }

    fn doubled(self) -> Option<Scale> {
        match self {
            Scale { cells: 2.., .. } => Some(Scale { cells: self.cells.div_ceil(2), ..self }),
            _ => Some(Scale { pixels: 2 * self.pixels, ..self })
                .filter(|scale| scale.pixels <= MOST_PIXELS_FOR_CELL),
        }
    }

    fn length(self, cells: usize) -> usize {
        cells.div_ceil(self.cells) * self.pixels
    }

    /// The middle one of a column's or row's pixels.
    fn pixel(self, cell: usize) -> usize {
        cell / self.cells * self.pixels + self.pixels / 2
    }

    fn cells_of(self, pixel: usize) -> Range<usize> {
        let first = pixel / self.pixels * self.cells;
        first..first + self.cells
    }
}

impl Framing {
    fn block(&self, [across, down]: [usize; 2]) -> impl Iterator<Item = usize> + use<> {
        self.plane
            .block(self.scale.cells_of(self.origin[0] + across), self.scale.cells_of(self.origin[1] + down))
    }

    /// Counted from the origin, if it is in view.
    fn pixel_of(&self, cell: usize) -> Option<[usize; 2]> {
        let place = self.plane.place(cell);
        self.plane.cell(place[0], place[1]).filter(|&here| here == cell)?;
        let along = |axis: usize| {
            self.scale
                .pixel(place[axis])
                .checked_sub(self.origin[axis])
                .filter(|&pixel| pixel < self.size[axis])
        };
        Some([along(0)?, along(1)?])
    }
}

impl Image {
    /// Takes as much of `room` as it needs. It moves only when the selection would be out of view.
    pub fn lay_out(&mut self, tab: &mut Tab, reading: &Arc<Reading>, room: Rect, context: &Context) {
        let old = self.picture.take();
        self.area = Rect::ZERO;
        if room.is_empty() {
            return;
        }
        let (plane, pixels_in_line) =
            (tab.plane(&reading.view), 1 + usize::from(palette::has_half_blocks(context)));
        let most = [room.width.into(), usize::from(room.height) * pixels_in_line];
        let scales = std::iter::successors(Some(Scale::fitting(plane, most)), |scale| scale.doubled());
        let Some((scale, zoom)) = scales.zip(0..=tab.zoom).last() else { return };
        tab.zoom = zoom;

        let (whole, place) =
            ([plane.columns, plane.rows].map(|cells| scale.length(cells)), plane.place(tab.selected));
        let size = [0, 1].map(|axis| whole[axis].min(most[axis]));
        let origin = [0, 1].map(|axis| window(scale.pixel(place[axis]), size[axis], whole[axis]).start);
        let centred = Framing { plane, range: tab.range(), scale, origin, size, pixels_in_line };
        let unmoved =
            old.as_ref().map(|old| old.framing).filter(|old| (old.scale, old.size) == (scale, size));
        let unmoved = unmoved.map(|old| Framing { origin: old.origin, ..centred });
        let fits = |framing: &Framing| (0..2).all(|axis| framing.origin[axis] + size[axis] <= whole[axis]);
        let framing = unmoved
            .filter(|framing| fits(framing) && framing.pixel_of(tab.selected).is_some())
            .unwrap_or(centred);

        self.area = Rect { width: size[0] as u16, height: size[1].div_ceil(pixels_in_line) as u16, ..room };
        let kept = old.filter(|old| old.framing == framing && Arc::ptr_eq(&old.reading, reading));
        self.picture = Some(kept.unwrap_or_else(|| Picture::new(reading, framing)));
    }

    pub fn paint(&self, tab: &Tab, focus: Option<usize>, context: &Context, buffer: &mut Buffer) {
        let Some(picture) = &self.picture else { return };
        let mut put = |[across, line]: [usize; 2], (glyph, style)| {
            buffer[(self.area.x + across as u16, self.area.y + line as u16)].set_char(glyph).set_style(style);
        };
        for line in 0..self.area.height.into() {
            for across in 0..self.area.width.into() {
                put([across, line], palette::glyph(picture.halves(across, line), context));
            }
        }
        for (cell, mark) in [(Some(tab.selected), '+'), (focus, '◆')] {
            if let Some([across, down]) = cell.and_then(|cell| picture.framing.pixel_of(cell)) {
                let line = down / picture.framing.pixels_in_line;
                let shade = Shade::of_block(picture.halves(across, line).into_iter());
                put([across, line], palette::marked(mark, shade, context));
            }
        }
    }

    /// Of the cells under a character, the one that decides how it looks.
    pub fn cell_at(&self, at: Position, tab: &Tab) -> Option<usize> {
        let Picture { reading, framing, .. } = self.picture.as_ref().filter(|_| self.area.contains(at))?;
        let (across, first) =
            (usize::from(at.x - self.area.x), usize::from(at.y - self.area.y) * framing.pixels_in_line);
        let cells = || (first..first + framing.pixels_in_line).flat_map(|down| framing.block([across, down]));
        let shade = |cell| tab.shade(&reading.view, cell);
        let shown = Shade::of_block(cells().map(shade));
        cells()
            .find(|&cell| shade(cell) == shown)
            .or_else(|| cells().find(|&cell| matches!(shade(cell), Shade::Level(_))))
    }

    /// Pixels to cells, such as `1:8`.
    pub fn scale_text(&self) -> Option<String> {
        self.picture
            .as_ref()
            .map(|picture| picture.framing.scale)
            .map(|scale| format!("{}:{}", scale.pixels, scale.cells))
    }
}

impl Picture {
    fn new(reading: &Arc<Reading>, framing: Framing) -> Picture {
        let [width, height] = framing.size;
        let shade = |cell| Shade::of(&reading.view, framing.range, cell);
        let pixel = |index: usize| Shade::of_block(framing.block([index % width, index / width]).map(shade));
        Picture { reading: Arc::clone(reading), framing, pixels: (0..width * height).map(pixel).collect() }
    }

    fn halves(&self, across: usize, line: usize) -> [Shade; 2] {
        let Framing { size: [width, height], pixels_in_line, .. } = self.framing;
        let first = line * pixels_in_line;
        [first, first + pixels_in_line - 1].map(|down| self.pixels[down.min(height - 1) * width + across])
    }
}
