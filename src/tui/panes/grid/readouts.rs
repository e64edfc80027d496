//! The lines of text around the image: statistics, the legend, and the selected and hovered cells.

use ratatui::style::Style;
use wavebreak_api::grid::{State, View};

use super::palette::swatch;
use super::tab::Tab;
use crate::counting::grouped;
use crate::grid::picture::Shade;
use crate::grid::wording::{brief, reading, rounded, state};
use crate::tui::context::Context;
use crate::tui::row::Row;
use crate::tui::settings::Theme;

pub fn statistics(view: &View, theme: &Theme) -> Row {
    let summary = &view.summary;
    let figure = |name, value: Option<String>| Some((name, value?, Style::new()));
    let count = |name, count: usize| {
        Some((name, grouped(count as u64), if count > 0 { theme.changed } else { Style::new() }))
    };
    let parts = [
        figure("min", summary.minimum.map(|minimum| brief(minimum.value))),
        figure("max", summary.maximum.map(|maximum| brief(maximum.value))),
        figure("mean", summary.mean.map(rounded)),
        count("NaN", summary.nans),
        count("inf", summary.infinities),
        match &view.comparison {
            Some(comparison) => count("differences", comparison.differences.len()),
            None => count("outliers", summary.outliers),
        },
    ];
    let rows = parts
        .into_iter()
        .flatten()
        .map(|(name, value, style)| Row::of(format!("{name} "), theme.faint).with(value, style));
    rows.reduce(|row, next| row.plain("  ").then(next)).unwrap_or_default()
}

/// The marks that may be in the image, with how many cells have no value for each reason.
pub fn legend(tab: &Tab, view: &View, scale: Option<String>, context: &Context) -> Row {
    let (summary, faint, range) = (&view.summary, context.theme.faint, tab.range());
    let is_finite = summary.infinities == 0;
    let has_below = summary.minimum.is_some_and(|end| end.value.real() < range.low) || !is_finite;
    let has_above = summary.maximum.is_some_and(|end| end.value.real() > range.high) || !is_finite;
    let marks = [
        (Shade::Below, "below", has_below),
        (Shade::Above, "above", has_above),
        (Shade::Nan, "NaN", summary.nans > 0),
    ];
    let marks =
        marks.into_iter().filter(|mark| mark.2).map(|(shade, meaning, _)| (shade, meaning.to_owned()));
    let gaps = summary.counts.iter().filter(|(which, _)| **which != State::Value).map(|(&which, &count)| {
        let shade = if which == State::Absent { Shade::Absent } else { Shade::Unknown };
        (shade, format!("{} {}", grouped(count as u64), state(which, &tab.source)))
    });
    let entry =
        |row: Row, (shade, meaning)| row.then(swatch(shade, context)).with(format!(" {meaning}  "), faint);
    let scale = scale.map(|scale| Row::of(format!(" zoom {scale}"), faint));
    marks.chain(gaps).fold(Row::default(), entry).with_trailer(scale.unwrap_or_default())
}

/// A cell's colour, place and value.
pub fn cell(
    label: &str,
    cell: Option<usize>,
    focus: Option<usize>,
    tab: &Tab,
    view: &View,
    context: &Context,
) -> Row {
    let (theme, row) = (&context.theme, Row::of(format!("{label} "), context.theme.faint));
    let Some(cell) = cell else { return row.with("-", theme.faint) };
    let shade = tab.shade(view, cell);
    let remark = match (shade, &view.grid.reason) {
        (_, Some(reason)) if view.grid.states()[cell] == State::Unavailable => format!(": {reason}"),
        _ if view.comparison.is_some() => String::new(),
        (Shade::Below, _) => ", below the range".into(),
        (Shade::Above, _) => ", above the range".into(),
        _ => String::new(),
    };
    let row = row.then(swatch(shade, context)).plain(format!(" {}", reading(view, &tab.source, cell)));
    row.with(remark, theme.faint).with(if focus == Some(cell) { " ◆ focus" } else { "" }, theme.lane_focus)
}
