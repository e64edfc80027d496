//! A view as lines of text: its statistics, what stands out, a small picture and some of its cells.

use std::ops::Range;

use wavebreak_api::grid::{Comparison, Extreme, Source, State, View};

use super::picture::{Plane, Shade, usual_range, window};
use super::wording::{self, bars, brief, census, entry, reading, rounded};
use crate::text::{Role, Text};

const HISTOGRAM_WIDTH: usize = 32;
const PICTURE_COLUMNS: usize = 64;
const PICTURE_ROWS: usize = 12;
const TABLE_SIZE: usize = 8;
/// How many differences are listed at a time.
pub const DIFFERENCES_AT_ONCE: usize = 10;

/// The table is of the cells around `centre`.
pub fn lines(view: &View, source: &Source, centre: usize) -> Vec<Text> {
    let mut lines = vec![Text::from(census(&view.summary, source))];
    lines.extend(
        view.grid.reason.iter().map(|reason| Text::styled(Role::Note, format!("Unavailable: {reason}"))),
    );
    if view.summary.count(State::Value) == 0 {
        return lines;
    }
    match &view.comparison {
        Some(comparison) => {
            lines.push(verdict(view, comparison));
            if comparison.differences.is_empty() {
                return lines;
            }
            lines.extend(differences(view, source, 0));
        }
        None => lines.extend(statistics(view).into_iter().chain(outliers(view, source))),
    }
    let plane = Plane::around(&view.grid, centre, TABLE_SIZE);
    if plane.columns.max(plane.rows) > TABLE_SIZE {
        lines.extend(picture(view, centre));
    }
    if view.comparison.is_none() {
        lines.extend(table(view, plane, centre));
    }
    lines
}

/// The first difference or outlier.
pub fn most_remarkable(view: &View) -> Option<usize> {
    match &view.comparison {
        Some(comparison) => comparison.differences.first().map(|&cell| cell as usize),
        None => view.grid.cell_at(view.summary.first_outliers.first()?.at),
    }
}

fn extreme(view: &View, Extreme { at, value }: Extreme) -> String {
    format!("{} at {}", brief(value), wording::place(&view.grid, at))
}

fn statistics(view: &View) -> Vec<Text> {
    let summary = &view.summary;
    let figures = [
        summary.minimum.map(|minimum| format!("min {}", extreme(view, minimum))),
        summary.maximum.map(|maximum| format!("max {}", extreme(view, maximum))),
        summary.mean.map(|mean| format!("mean {}", rounded(mean))),
        Some(format!("{} NaN, {} infinite", summary.nans, summary.infinities)),
    ];
    let mut lines = vec![figures.into_iter().flatten().collect::<Vec<_>>().join(", ").into()];
    if summary.usual.low < summary.usual.high {
        let [low, high] = [summary.usual.low, summary.usual.high].map(rounded);
        lines.push(format!("histogram {low} {} {high}", bars(&summary.histogram, HISTOGRAM_WIDTH)).into());
    }
    lines
}

fn outliers(view: &View, source: &Source) -> Vec<Text> {
    let (count, first) = (view.summary.outliers, &view.summary.first_outliers);
    let heading = match count {
        0 => return Vec::new(),
        1 => "1 outlier:".into(),
        _ if count > first.len() => format!("{count} outliers, of which the first:"),
        _ => format!("{count} outliers:"),
    };
    let cells = first.iter().filter_map(|outlier| view.grid.cell_at(outlier.at));
    let readings = cells.map(|cell| format!("  {}", reading(view, source, cell)).into());
    [Text::styled(Role::Heading, heading)].into_iter().chain(readings).collect()
}

fn verdict(view: &View, comparison: &Comparison) -> Text {
    let (grid, summary) = (&view.grid, &view.summary);
    let compared = summary.count(State::Value);
    let largest = summary.minimum.into_iter().chain(summary.maximum);
    let largest = largest.max_by(|one, other| one.value.real().abs().total_cmp(&other.value.real().abs()));
    let largest = largest.filter(|largest| largest.value.real() != 0.0);
    let largest = largest.map(|largest| format!("; the largest difference is {}", extreme(view, largest)));
    let corner = |pick: fn(i64, i64) -> i64| {
        let places = comparison.differences.iter().map(|&cell| grid.coordinates(cell as usize));
        let corner = places.reduce(|one, other| std::array::from_fn(|axis| pick(one[axis], other[axis])));
        wording::place(grid, corner.unwrap_or_default())
    };
    let finding = match comparison.differences.len() {
        0 => format!("All {compared} agree"),
        1 => format!("1 of {compared} differs"),
        count => format!("{count} of {compared} differ, within {} to {}", corner(i64::min), corner(i64::max)),
    };
    Text::styled(Role::Heading, finding).plain(largest.unwrap_or_default()).plain(".")
}

/// Those from the `first` on, and how many remain after them.
pub fn differences(view: &View, source: &Source, first: usize) -> Vec<Text> {
    let all = view.comparison.iter().flat_map(|comparison| &comparison.differences);
    let listed = all.clone().skip(first).take(DIFFERENCES_AT_ONCE);
    let mut lines: Vec<Text> =
        listed.map(|&cell| format!("  {}", reading(view, source, cell as usize)).into()).collect();
    if let left @ 1.. = all.count().saturating_sub(first + DIFFERENCES_AT_ONCE) {
        lines.push(Text::styled(Role::Note, format!("  {left} more; \"diff\" alone goes on.")));
    }
    lines
}

fn picture(view: &View, centre: usize) -> Vec<Text> {
    let (plane, range) = (Plane::around(&view.grid, centre, usize::MAX), usual_range(view));
    let (across, down) = (plane.columns.div_ceil(PICTURE_COLUMNS), plane.rows.div_ceil(PICTURE_ROWS));
    let blocks = |total: usize, size: usize| (0..total).step_by(size).map(move |first| first..first + size);
    let row = |rows: Range<usize>| {
        let shade = |columns| {
            Shade::of_block(plane.block(columns, rows.clone()).map(|cell| Shade::of(view, range, cell)))
        };
        Text::from(format!(
            "|{}|",
            blocks(plane.columns, across).map(shade).map(Shade::symbol).collect::<String>()
        ))
    };
    let depth = if view.grid.rank() == 3 {
        format!(" at z = {}", view.grid.coordinates(centre)[2])
    } else {
        String::new()
    };
    let legend =
        format!("Each mark is {across} x {down}{depth}: < below and > above the rest, N NaN, ? no value.");
    blocks(plane.rows, down).map(row).chain([Text::styled(Role::Note, legend)]).collect()
}

fn table(view: &View, plane: Plane, centre: usize) -> Vec<Text> {
    let (grid, [column, row]) = (&view.grid, plane.place(centre));
    let (columns, rows) = (window(column, TABLE_SIZE, plane.columns), window(row, TABLE_SIZE, plane.rows));
    let corner = if grid.rank() == 3 { format!("z={}", grid.coordinates(centre)[2]) } else { String::new() };
    let headings = columns.clone().map(|column| wording::column_label(grid, column));
    let mut cells: Vec<Vec<String>> = vec![[corner].into_iter().chain(headings).collect()];
    for row in rows {
        let entries =
            columns.clone().filter_map(|column| plane.cell(column, row)).map(|cell| entry(grid, cell));
        cells.push([wording::row_label(grid, plane, row)].into_iter().chain(entries).collect());
    }
    let width = |column: usize| {
        cells.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0)
    };
    let line = |(row, cells): (usize, &Vec<String>)| {
        cells.iter().enumerate().fold(Text::default(), |text, (column, cell)| {
            let role = if row == 0 || column == 0 { Role::Heading } else { Role::Plain };
            text.with(role, format!("{cell:>0$}", width(column) + 2))
        })
    };
    cells.iter().enumerate().map(line).collect()
}
