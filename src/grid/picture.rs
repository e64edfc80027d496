//! A grid as a picture: which cell lies where, and what shade stands for one cell or for many.

use std::ops::Range;

use wavebreak_api::grid::{Grid, Interval, State, View};

/// A value stands for its block if it is this far from the others by both measures. The active range is 1 wide.
const CONSPICUOUS_DISTANCE: f64 = 0.25;
const CONSPICUOUS_DEVIATIONS: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shade {
    Absent,
    /// Out of scope, inactive or unavailable.
    Unknown,
    /// From 0 at the low end of the active range to 1 at its high end.
    Level(f64),
    Below,
    Above,
    Nan,
}

impl Shade {
    pub fn of(view: &View, range: Interval, cell: usize) -> Shade {
        let Some(value) = view.grid.number(cell).map(|number| number.real()) else {
            return if view.grid.states()[cell] == State::Absent { Shade::Absent } else { Shade::Unknown };
        };
        let stands_out = match &view.comparison {
            Some(comparison) => value != 0.0 && comparison.differs_at(cell),
            None => false,
        };
        match value {
            _ if value.is_nan() => Shade::Nan,
            _ if stands_out && value < 0.0 || value < range.low => Shade::Below,
            _ if stands_out || value > range.high => Shade::Above,
            _ => Shade::Level(range.fraction(value)),
        }
    }

    /// What stands for many cells. One that stands out is never averaged away.
    pub fn of_block(shades: impl Iterator<Item = Shade>) -> Shade {
        let (mut mark, mut levels) = (Shade::Absent, Levels::NONE);
        for shade in shades {
            match shade {
                Shade::Nan => return shade,
                Shade::Level(level) => levels.add(level),
                _ if mark.stands_out() || shade == Shade::Absent => {}
                _ => mark = shade,
            }
        }
        if mark.stands_out() || levels.count == 0.0 { mark } else { Shade::Level(levels.representative()) }
    }

    pub fn stands_out(self) -> bool {
        matches!(self, Shade::Below | Shade::Above | Shade::Nan)
    }

    /// For where there is no colour.
    pub fn symbol(self) -> char {
        const LEVELS: [char; 5] = ['.', '░', '▒', '▓', '█'];
        match self {
            Shade::Absent => ' ',
            Shade::Unknown => '?',
            Shade::Level(level) => LEVELS[(level * (LEVELS.len() - 1) as f64).round() as usize],
            Shade::Below => '<',
            Shade::Above => '>',
            Shade::Nan => 'N',
        }
    }

    pub fn colour(self) -> [u8; 3] {
        match self {
            Shade::Absent => [20, 40, 90],
            Shade::Unknown => [255, 255, 0],
            Shade::Level(level) => [(level * 255.0).round() as u8; 3],
            Shade::Below => [255, 0, 0],
            Shade::Above => [160, 32, 240],
            Shade::Nan => [0, 255, 255],
        }
    }
}

/// The levels in a block.
struct Levels {
    count: f64,
    sum: f64,
    sum_of_squares: f64,
    lowest: f64,
    highest: f64,
}

impl Levels {
    const NONE: Levels = Levels { count: 0.0, sum: 0.0, sum_of_squares: 0.0, lowest: 1.0, highest: 0.0 };

    fn add(&mut self, level: f64) {
        self.count += 1.0;
        self.sum += level;
        self.sum_of_squares += level * level;
        (self.lowest, self.highest) = (level.min(self.lowest), level.max(self.highest));
    }

    /// The mean, unless one level is far from all the others.
    fn representative(&self) -> f64 {
        let mean = self.sum / self.count;
        let furthest = if self.highest - mean > mean - self.lowest { self.highest } else { self.lowest };
        let others = (self.count - 1.0).max(1.0);
        let their_mean = (self.sum - furthest) / others;
        let variance = (self.sum_of_squares - furthest * furthest) / others - their_mean * their_mean;
        let spread = CONSPICUOUS_DEVIATIONS * variance.max(0.0).sqrt();
        if (furthest - their_mean).abs() > spread.max(CONSPICUOUS_DISTANCE) { furthest } else { mean }
    }
}

/// The active range until the user moves it: all but the outliers, or all differences that are tolerated.
pub fn usual_range(view: &View) -> Interval {
    let Some(comparison) = &view.comparison else { return view.summary.usual };
    let mut largest = comparison.tolerance.absolute;
    view.grid.for_each_real(|cell, value| {
        if value.abs() > largest && !comparison.differs_at(cell) {
            largest = value.abs();
        }
    });
    Interval { low: 0.0 - largest, high: largest }
}

/// One z of a grid, as columns and rows. A grid of one dimension is folded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plane {
    pub columns: usize,
    pub rows: usize,
    first: usize,
    cells: usize,
}

impl Plane {
    /// The one that holds `cell`, with `fold` columns if it is folded.
    pub fn around(grid: &Grid, cell: usize, fold: usize) -> Plane {
        let [width, height, _] = grid.shape.map(|extent| extent as usize);
        let (cells, columns) = (width * height, if grid.rank() == 1 { fold.clamp(1, width) } else { width });
        Plane { columns, rows: cells.div_ceil(columns), first: cell - cell % cells, cells }
    }

    pub fn cell(self, column: usize, row: usize) -> Option<usize> {
        let offset = row * self.columns + column;
        (column < self.columns && offset < self.cells).then_some(self.first + offset)
    }

    /// The column and row of a cell.
    pub fn place(self, cell: usize) -> [usize; 2] {
        [cell % self.cells % self.columns, cell % self.cells / self.columns]
    }

    pub fn block(self, columns: Range<usize>, rows: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        let columns = columns.start..columns.end.min(self.columns);
        (rows.start..rows.end.min(self.rows)).flat_map(move |row| {
            let start = self.first + row * self.columns;
            start + columns.start..(start + columns.end).min(self.first + self.cells)
        })
    }
}

/// `length` of `total` positions, with `centre` as near their middle as the ends allow.
pub fn window(centre: usize, length: usize, total: usize) -> Range<usize> {
    let first = centre.saturating_sub(length / 2).min(total.saturating_sub(length));
    first..total.min(first + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_odd_cell_decides_its_block() {
        let with = |odd| Shade::of_block([Shade::Level(0.25); 999].into_iter().chain([odd, Shade::Absent]));
        assert_eq!(
            [Shade::Nan, Shade::Above, Shade::Level(1.0)].map(with),
            [Shade::Nan, Shade::Above, Shade::Level(1.0)]
        );
        assert_eq!(with(Shade::Unknown), Shade::Level(0.25));
    }
}
