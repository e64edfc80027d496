//! The statistics of API calls as rows, which the commands, the pane and the files share.

use std::path::Path;

use anyhow::{Context, Result, bail};
use wavebreak_api::{ApiStatistics, BatchCount, CallKind, Count};
use wavebreak_engine::private_file;

use crate::text::json_line;

const CSV_HEADER: &str = "table,name,types,smallest,largest,total,share,last_frame,frame_average\n";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Listing {
    #[default]
    Calls,
    Types,
    Batches,
}

pub struct Line {
    pub name: String,
    /// One for each of the listing's measures.
    pub counts: Vec<Count>,
    pub types: String,
}

impl Listing {
    pub const ALL: [Listing; 3] = [Listing::Calls, Listing::Types, Listing::Batches];

    pub fn name(self) -> &'static str {
        ["calls", "types", "batches"][self as usize]
    }

    /// The heading of its lines' names, and those of what is counted.
    pub fn headings(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Listing::Calls => ("Function", &["Calls"]),
            Listing::Types => ("Type", &["Calls"]),
            Listing::Batches => ("Style and size", &["Batches", "Vertices"]),
        }
    }

    pub fn lines(self, statistics: &ApiStatistics) -> Vec<Line> {
        let line =
            |name: &str, counts: &[Count], types| Line { name: name.into(), counts: counts.into(), types };
        let ApiStatistics { calls, types, batches, .. } = statistics;
        match self {
            Listing::Calls => {
                calls.iter().map(|row| line(&row.function, &[row.calls], kinds(&row.types, ", "))).collect()
            }
            Listing::Types => {
                types.iter().map(|row| line(kind_name(row.kind), &[row.calls], String::new())).collect()
            }
            Listing::Batches => batches
                .iter()
                .map(|row| line(&batch_name(row), &[row.batches, row.vertices], String::new()))
                .collect(),
        }
    }
}

/// Why a listing has no lines.
pub fn absence(statistics: &ApiStatistics) -> &'static str {
    match statistics.all_calls.total {
        0 if !statistics.is_counting => "API calls are not being counted; \"set api-stats on\" starts that.",
        0 => "No API call has been counted.",
        _ => "No batch of vertices has been drawn.",
    }
}

/// `120 calls and 3 frames in all contexts`
pub fn summary(statistics: &ApiStatistics) -> String {
    let plural = |count| if count == 1 { "" } else { "s" };
    let ApiStatistics { frames, all_calls: Count { total, .. }, .. } = *statistics;
    let frames = if frames == 0 { String::new() } else { format!(" and {frames} frame{}", plural(frames)) };
    let context = statistics.contexts.iter().find(|counted| Some(counted.number) == statistics.context);
    let context = context
        .map_or("all contexts".into(), |counted| format!("context {} ({})", counted.number, counted.context));
    let state = if statistics.is_counting { "" } else { "; counting is off" };
    format!("{total} call{}{frames} in {context}{state}", plural(total))
}

/// The total and its share and, once there are frames, the last one's and the average.
pub fn cells(count: &Count) -> Vec<String> {
    let of_frames = count.last_frame.zip(count.frame_average);
    let of_frames =
        of_frames.into_iter().flat_map(|(last, average)| [last.to_string(), format!("{average:.1}")]);
    [count.total.to_string(), format!("{:.1}%", count.share * 100.0)].into_iter().chain(of_frames).collect()
}

/// Those of [`cells`].
pub fn cell_headings(
    measure: &'static str,
    statistics: &ApiStatistics,
) -> impl Iterator<Item = &'static str> + use<> {
    [measure, "Share", "Last frame", "Average"].into_iter().take(if statistics.frames > 0 { 4 } else { 2 })
}

pub fn save(statistics: &ApiStatistics, path: &Path) -> Result<()> {
    let text = match path.extension().and_then(|extension| extension.to_str()) {
        Some("csv") => csv(statistics),
        Some("json") => json_line(&serde_json::to_string_pretty(statistics)?),
        _ => bail!("Name a file that ends in .csv or .json."),
    };
    private_file::write(path, text).with_context(|| format!("Cannot write {}", path.display()))
}

/// Every name comes from our own tables, so none needs quoting.
fn csv(statistics: &ApiStatistics) -> String {
    let mut text = String::from(CSV_HEADER);
    let mut row = |start: String, Count { total, share, last_frame, frame_average }: Count| {
        let last_frame = last_frame.map(|count| count.to_string()).unwrap_or_default();
        let frame_average = frame_average.map(|count| count.to_string()).unwrap_or_default();
        text += &format!("{start},{total},{share},{last_frame},{frame_average}\n");
    };
    for function in &statistics.calls {
        row(format!("calls,{},{},,", function.function, kinds(&function.types, ";")), function.calls);
    }
    for kind in &statistics.types {
        row(format!("types,{},,,", kind_name(kind.kind)), kind.calls);
    }
    for BatchCount { style, smallest, largest, batches, vertices } in &statistics.batches {
        for (table, count) in [("batches", batches), ("vertices", vertices)] {
            row(format!("{table},{},,{smallest},{largest}", style.name()), *count);
        }
    }
    text
}

fn kinds(kinds: &[CallKind], separator: &str) -> String {
    kinds.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(separator)
}

fn kind_name(kind: Option<CallKind>) -> &'static str {
    kind.map_or("other", CallKind::name)
}

fn batch_name(BatchCount { style, smallest, largest, .. }: &BatchCount) -> String {
    let rest = if largest > smallest { format!("-{largest}") } else { String::new() };
    format!("{} {smallest}{rest}", style.name())
}
