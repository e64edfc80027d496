//! The words for a grid's cells, states and statistics.

use wavebreak_api::grid::{Axes, Element, Grid, Number, Source, State, Summary, View};

use super::picture::Plane;

pub fn kind(source: &Source) -> &'static str {
    match source {
        Source::MultiWatch { .. } => "multi-watch",
        Source::Difference { .. } => "diff",
        Source::Capture(_) | Source::Array { .. } | Source::File(_) => "view",
    }
}

/// `(3,2,0)` for a work-item, and subscripts as the array's language writes them.
pub fn place(grid: &Grid, coordinates: [i64; 3]) -> String {
    let parts = coordinates.map(|coordinate| coordinate.to_string());
    match grid.axes {
        Axes::WorkItems { .. } => format!("({})", parts.join(",")),
        Axes::ColumnMajor { .. } => format!("({})", parts[..grid.rank()].join(",")),
        Axes::RowMajor { .. } => parts[..grid.rank()].iter().rev().map(|part| format!("[{part}]")).collect(),
    }
}

/// In a folded grid, what to add to the row's label.
pub fn column_label(grid: &Grid, column: usize) -> String {
    if grid.rank() == 1 { format!("+{column}") } else { grid.coordinates(column)[0].to_string() }
}

pub fn row_label(grid: &Grid, plane: Plane, row: usize) -> String {
    grid.coordinates(row * plane.columns)[usize::from(grid.rank() > 1)].to_string()
}

pub fn size(grid: &Grid) -> String {
    grid.shape.map(|extent| extent.to_string())[..grid.rank()].join(" x ")
}

/// `float, 64 x 32 work-items of blur, dispatch 3`.
pub fn subject(view: &View) -> String {
    let grid = &view.grid;
    let type_name = &view.comparison.as_ref().map_or(grid, |comparison| &comparison.left).type_name;
    let first = place(grid, grid.origin);
    let start = if grid.origin == [0; 3] { String::new() } else { format!(" from {first}") };
    match &grid.axes {
        Axes::WorkItems { dispatch, kernel, grid: whole, .. } => {
            let part = if *whole == grid.shape { "" } else { " (the part that is on the GPU)" };
            format!("{type_name}, {} work-items{start} of {kernel}, dispatch {dispatch}{part}", size(grid))
        }
        _ => format!("{type_name}, {} elements{start}", size(grid)),
    }
}

pub fn state(state: State, source: &Source) -> &'static str {
    match state {
        State::Value => "with a value",
        State::Absent if is_captured(source) => "did not pass",
        State::Absent => "not on the GPU",
        State::Inactive => "inactive",
        State::OutOfScope => "out of scope",
        State::Unavailable => "unavailable",
    }
}

fn is_captured(source: &Source) -> bool {
    match source {
        Source::Difference { left, right, .. } => is_captured(left) || is_captured(right),
        source => matches!(source, Source::Capture(_)),
    }
}

/// `(3,2,0) = 0.5`, `(3,2,0): 0.5 against 0.25`, or why there is no value.
pub fn reading(view: &View, source: &Source, cell: usize) -> String {
    let (grid, at) = (&view.grid, place(&view.grid, view.grid.coordinates(cell)));
    let sides = view.comparison.as_ref().and_then(|both| both.left.number(cell).zip(both.right.number(cell)));
    match (grid.number(cell), sides) {
        (Some(difference), Some((left, right))) => {
            format!("{at}: {left} against {right}, off by {}", brief(difference))
        }
        (Some(number), None) => format!("{at} = {number}"),
        (None, _) => format!("{at} {}", state(grid.states()[cell], source)),
    }
}

/// A cell of a table.
pub fn entry(grid: &Grid, cell: usize) -> String {
    match (grid.number(cell), grid.states()[cell]) {
        (Some(Number::Integer(truth @ 0..=1)), _) if grid.element == Element::Bool => {
            (truth == 1).to_string()
        }
        (Some(number), _) => brief(number),
        (None, State::Absent) => "·".into(),
        (None, State::Inactive) => "-".into(),
        (None, _) => "?".into(),
    }
}

/// An integer in full, and a float to six digits.
pub fn brief(number: Number) -> String {
    if number.integer().is_some() { number.to_string() } else { rounded(number.real()) }
}

pub fn rounded(real: f64) -> String {
    const PLAIN: std::ops::Range<f64> = 1e-3..1e7;
    let digits =
        if (1e5..PLAIN.end).contains(&real.abs()) { format!("{real:.0}") } else { format!("{real:.5e}") };
    match digits.parse().unwrap_or(real) {
        short if short == 0.0 || !short.is_finite() || PLAIN.contains(&short.abs()) => {
            Number::Double(short).to_string()
        }
        short => format!("{short:e}"),
    }
}

/// How many cells are in each state.
pub fn census(summary: &Summary, source: &Source) -> String {
    let counts = summary.counts.iter().map(|(&which, count)| format!("{count} {}", state(which, source)));
    counts.collect::<Vec<_>>().join(", ")
}

/// A histogram in `width` characters. A bin that is not empty never looks it.
pub fn bars(histogram: &[usize], width: usize) -> String {
    const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let bin = |index: usize| {
        let first = index * histogram.len() / width;
        let bins = &histogram[first..((index + 1) * histogram.len() / width).max(first + 1)];
        bins.iter().sum::<usize>().div_ceil(bins.len())
    };
    let counts: Vec<_> = (0..width).map(bin).collect();
    let tallest = counts.iter().copied().max().unwrap_or(0).max(1);
    counts.iter().map(|count| BARS[(count * (BARS.len() - 1)).div_ceil(tallest)]).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_are_cut_to_six_digits() {
        let reals = [0.1f32.into(), 8.7e9, -1.0 / 3.0, 1048575.0, 2.5e-7, 0.0, f64::NEG_INFINITY, f64::NAN];
        assert_eq!(
            reals.map(super::rounded),
            ["0.1", "8.7e9", "-0.333333", "1048575", "2.5e-7", "0", "-inf", "nan"]
        );
    }
}
