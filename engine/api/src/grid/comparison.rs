//! Two grids side by side, cell for cell.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Element, Grid, Number, State};

/// As in NumPy's `isclose`, `a` and `b` agree if `|a - b| <= absolute + relative * |b|`.
/// A NaN agrees with a NaN, and an infinity with itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub left: Arc<Grid>,
    pub right: Arc<Grid>,
    pub tolerance: Tolerance,
    /// The cells that have a value in both, and do not agree. In order.
    pub differences: Vec<u32>,
}

impl Tolerance {
    /// `left - right`, and whether that is too much.
    fn judge(self, left: Number, right: Number) -> (f64, bool) {
        let (first, second) = (left.real(), right.real());
        let difference = match left.integer().zip(right.integer()) {
            Some((left, right)) => (left - right) as f64,
            None if first == second || first.is_nan() && second.is_nan() => return (0.0, false),
            None => first - second,
        };
        let agrees =
            difference.is_finite() && difference.abs() <= self.absolute + self.relative * second.abs();
        (difference, !agrees)
    }
}

impl Comparison {
    /// Also gives the grid of `left - right`. One of the two may be the other laid out in a row.
    pub(super) fn of(left: Arc<Grid>, right: Arc<Grid>, tolerance: Tolerance) -> Result<(Comparison, Grid)> {
        let left = left.without_padding(right.shape).map_or(left, Arc::new);
        let right = right.without_padding(left.shape).map_or(right, Arc::new);
        let is_flat = |grid: &Grid| grid.shape[0] as usize == grid.states().len();
        let fits = left.states().len() == right.states().len() && (is_flat(&left) || is_flat(&right));
        let size = |grid: &Grid| grid.shape.map(|extent| extent.to_string())[..grid.rank()].join(" x ");
        ensure!(
            left.shape == right.shape || fits,
            "The shapes differ: {} and {}.",
            size(&left),
            size(&right)
        );

        let model = if left.shape != right.shape && is_flat(&left) { &right } else { &left };
        let empty = Grid::new(model.axes.clone(), model.shape.map(u64::from), Element::F64, "double".into())?;
        let reason = left.reason.clone().or(right.reason.clone());
        let mut grid = Grid { origin: model.origin, reason, ..empty };
        let mut differences = Vec::new();
        for cell in 0..grid.states().len() {
            let Some((first, second)) = left.number(cell).zip(right.number(cell)) else {
                let state = left.states()[cell].max(right.states()[cell]);
                grid.set_missing(cell, 1, state);
                continue;
            };
            let (difference, differs) = tolerance.judge(first, second);
            grid.set_values(cell, &difference.to_le_bytes());
            differences.extend(differs.then_some(cell as u32));
        }
        let cause = grid.reason.as_ref().map_or(".".into(), |reason| format!(": {reason}"));
        ensure!(grid.states().contains(&State::Value), "No cell has a value on both sides{cause}");
        Ok((Comparison { left, right, tolerance, differences }, grid))
    }

    pub fn differs_at(&self, cell: usize) -> bool {
        self.differences.binary_search(&(cell as u32)).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nans_and_infinities_agree_only_with_their_like() {
        let (nan, infinity) = (f32::NAN, f32::INFINITY);
        let left = Grid::of_floats(&[nan, nan, infinity, 1.0, 100.5, 1.5, 0.0]);
        let right = Grid::of_floats(&[nan, 1.0, infinity, infinity, 100.0, 1.0, -0.0]);
        let tolerance = Tolerance { absolute: 0.0, relative: 0.01 };
        assert_eq!(Comparison::of(left.into(), right.into(), tolerance).unwrap().0.differences, [1, 3, 5]);
    }

    #[test]
    fn large_integers_are_compared_exactly() {
        let [left, right] = [0, 1].map(|less| Number::Integer(i128::from(u64::MAX) - less));
        assert_eq!(Tolerance::default().judge(left, right), (1.0, true));
    }
}
