//! What a grid holds, in a few numbers, and which of its values stand out.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Grid, Number, State};

const HISTOGRAM_BINS: usize = 64;
const LISTED_OUTLIERS: usize = 10;
/// The bulk of the values is judged from about this many.
const SAMPLE_SIZE: usize = 4096;
/// The bulk is what remains without this share of the values at either end.
const TAIL: f64 = 0.02;
/// An outlier is further from the bulk than this many times the bulk's width.
const FENCE: f64 = 2.0;
/// Of fewer values than this, none can be called unusual.
const SMALLEST_CROWD: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// How many cells are in each state that occurs.
    pub counts: BTreeMap<State, usize>,
    pub nans: usize,
    pub infinities: usize,
    /// This and the next two are of the finite values.
    pub minimum: Option<Extreme>,
    pub maximum: Option<Extreme>,
    pub mean: Option<f64>,
    /// From the lowest to the highest value that is no outlier.
    pub usual: Interval,
    /// Equal parts of `usual`.
    pub histogram: Vec<usize>,
    /// NaNs, infinities, and values that are far from nearly all others.
    pub outliers: usize,
    pub first_outliers: Vec<Extreme>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extreme {
    pub at: [i64; 3],
    pub value: Number,
}

/// Both ends belong to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    const EMPTY: Interval = Interval { low: f64::INFINITY, high: f64::NEG_INFINITY };
    const FINITE: Interval = Interval { low: f64::MIN, high: f64::MAX };

    #[inline]
    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// 0 at the low end and 1 at the high one; a half if they are the same.
    #[inline]
    pub fn fraction(self, value: f64) -> f64 {
        // In halves, since the width itself may overflow.
        let half_width = self.high / 2.0 - self.low / 2.0;
        if half_width > 0.0 { (value / 2.0 - self.low / 2.0) / half_width } else { 0.5 }
    }

    pub fn at(self, fraction: f64) -> f64 {
        self.low * (1.0 - fraction) + self.high * fraction
    }
}

impl Summary {
    pub fn of(grid: &Grid) -> Summary {
        let mut counts = BTreeMap::new();
        for run in grid.states().chunk_by(State::eq) {
            *counts.entry(run[0]).or_default() += run.len();
        }
        let values = counts.get(&State::Value).copied().unwrap_or(0);
        let mut tally = Tally::new(fences(grid, values));
        grid.for_each_real(|cell, value| tally.add(cell, value));

        let finite = values - tally.nans - tally.infinities;
        let extreme = |cell| Some(Extreme { at: grid.coordinates(cell), value: grid.number(cell)? });
        let usual = if tally.outliers < values { tally.usual } else { Interval::default() };
        Summary {
            counts,
            nans: tally.nans,
            infinities: tally.infinities,
            minimum: tally.lowest.map(|cell| grid.exact_extreme(cell, Ordering::Less)).and_then(extreme),
            maximum: tally.highest.map(|cell| grid.exact_extreme(cell, Ordering::Greater)).and_then(extreme),
            mean: Some(tally.sum / finite as f64).filter(|mean| mean.is_finite()),
            usual,
            histogram: grid.histogram(usual),
            outliers: tally.outliers,
            first_outliers: tally.first_outliers.into_iter().filter_map(extreme).collect(),
        }
    }

    pub fn count(&self, state: State) -> usize {
        self.counts.get(&state).copied().unwrap_or(0)
    }
}

impl Grid {
    /// `cell` holds an extreme as far as a double can tell, which is not far enough for large integers.
    fn exact_extreme(&self, cell: usize, direction: Ordering) -> usize {
        let integer = |cell| self.number(cell)?.integer();
        if integer(cell).is_none_or(|value| value.abs() < 1 << f64::MANTISSA_DIGITS) {
            return cell;
        }
        let others = (cell..self.states().len()).filter(|&other| integer(other).is_some());
        others.fold(
            cell,
            |best, other| if integer(other).cmp(&integer(best)) == direction { other } else { best },
        )
    }

    /// How many values lie in each of some equal parts of `interval`.
    fn histogram(&self, mut interval: Interval) -> Vec<usize> {
        let (usual, mut bins) = (interval, HISTOGRAM_BINS);
        if !self.element.is_float() {
            // Each part has as many integers, or some would look fuller than they are.
            let integers = interval.high - interval.low + 1.0;
            let width = (integers / HISTOGRAM_BINS as f64).ceil();
            bins = (integers / width).ceil() as usize;
            interval = Interval { low: interval.low - 0.5, high: interval.low - 0.5 + width * bins as f64 };
        }
        let mut counts = vec![0; bins];
        self.for_each_real(|_, value| {
            if usual.contains(value) {
                counts[((interval.fraction(value) * bins as f64) as usize).min(bins - 1)] += 1;
            }
        });
        counts
    }
}

/// Beyond these a value is an outlier.
fn fences(grid: &Grid, values: usize) -> Interval {
    // Steps by the golden ratio fall in with no row's or work-group's length.
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    let cells = grid.states().len();
    let tries = SAMPLE_SIZE.saturating_mul(cells) / values.max(1);
    let chosen = (0..tries.min(cells)).map(|turn| match tries < cells {
        true => ((turn as f64 * GOLDEN_RATIO).fract() * cells as f64) as usize,
        false => turn,
    });
    let reals = chosen.filter_map(|cell| grid.number(cell)).map(Number::real);
    let mut sample: Vec<f64> = reals.filter(|value| value.is_finite()).collect();
    if sample.len() < SMALLEST_CROWD {
        return Interval::FINITE;
    }
    let (tail, last) = ((sample.len() as f64 * TAIL).ceil() as usize, sample.len() - 1);
    let [low, high] = [tail, last - tail].map(|rank| *sample.select_nth_unstable_by(rank, f64::total_cmp).1);
    let margin = FENCE * (high - low);
    Interval { low: (low - margin).max(f64::MIN), high: (high + margin).min(f64::MAX) }
}

/// What one pass over the values finds.
struct Tally {
    fences: Interval,
    finite: Interval,
    usual: Interval,
    lowest: Option<usize>,
    highest: Option<usize>,
    sum: f64,
    nans: usize,
    infinities: usize,
    outliers: usize,
    first_outliers: Vec<usize>,
}

impl Tally {
    fn new(fences: Interval) -> Tally {
        Tally {
            fences,
            finite: Interval::EMPTY,
            usual: Interval::EMPTY,
            lowest: None,
            highest: None,
            sum: 0.0,
            nans: 0,
            infinities: 0,
            outliers: 0,
            first_outliers: Vec::new(),
        }
    }

    #[inline]
    fn add(&mut self, cell: usize, value: f64) {
        if self.usual.contains(value) {
            self.sum += value;
            return;
        }
        if self.fences.contains(value) {
            self.usual = Interval { low: self.usual.low.min(value), high: self.usual.high.max(value) };
        } else {
            self.outliers += 1;
            self.first_outliers.extend((self.outliers <= LISTED_OUTLIERS).then_some(cell));
        }
        if !value.is_finite() {
            *if value.is_nan() { &mut self.nans } else { &mut self.infinities } += 1;
            return;
        }
        self.sum += value;
        if value < self.finite.low {
            (self.finite.low, self.lowest) = (value, Some(cell));
        }
        if value > self.finite.high {
            (self.finite.high, self.highest) = (value, Some(cell));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_huge_value_and_one_nan_leave_the_usual_range_alone() {
        let mut values: Vec<f32> = (0..100_000).map(|index| (index % 100) as f32).collect();
        (values[777], values[5]) = (8.7e9, f32::NAN);
        let summary = Summary::of(&Grid::of_floats(&values));
        assert_eq!(summary.usual, Interval { low: 0.0, high: 99.0 });
        assert_eq!(summary.first_outliers.iter().map(|outlier| outlier.at[0]).collect::<Vec<_>>(), [5, 777]);
        assert_eq!(summary.maximum, Some(Extreme { at: [777, 0, 0], value: Number::Single(8.7e9) }));
        assert_eq!((summary.nans, summary.histogram.iter().sum::<usize>()), (1, 99_998));
    }

    #[test]
    fn a_grid_without_a_finite_value_has_no_extremes() {
        let summary = Summary::of(&Grid::of_floats(&[f32::NAN, f32::INFINITY]));
        assert_eq!((summary.minimum, summary.mean, summary.outliers), (None, None, 2));
    }
}
