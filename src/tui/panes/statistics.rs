//! The statistics of API calls, with a bar for each share.

use anyhow::Result;
use ratatui::layout::Size;
use wavebreak_api::request::GetApiStatistics;
use wavebreak_api::{ApiStatistics, PlaceSpec, Trigger};

use super::{Kind, Outline, Pane};
use crate::api_statistics::{self as rows, Line, Listing};
use crate::tui::action::{Action, Direction};
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::{Row, shortened};
use crate::tui::scroll::Scroll;
use crate::tui::wording::tab_row;

pub const KIND: Kind = Kind {
    hints: &[
        (Action::Format, "calls, types, batches"),
        (Action::Group, "context"),
        (Action::Toggle, "count"),
        (Action::Delete, "reset"),
        (Action::Edit, "save"),
        (Action::Open, "break"),
    ],
    ..Kind::new::<StatisticsPane>("stats", "Statistics")
};

const LONGEST_BAR: usize = 12;
/// In a narrow pane, names and bars give way so that a count and its share still show.
const ROOM_FOR_NUMBERS: usize = 17;
const LONGEST_NAME: usize = 28;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

#[derive(Default)]
struct StatisticsPane {
    listing: Listing,
    context: Option<u32>,
    lines: Vec<Line>,
    name_width: usize,
    bar_width: usize,
    /// Of each measure's cells in turn.
    widths: Vec<usize>,
}

impl Pane for StatisticsPane {
    fn outline(&mut self, context: &Context, size: Size, _: &mut Scroll) -> Result<Outline, Missing> {
        let all = context.data.ask(GetApiStatistics { context: None })?;
        // Another run may have fewer.
        self.context.take_if(|number| *number as usize > all.contexts.len());
        let statistics = context.data.ask(GetApiStatistics { context: self.context })?;
        self.lines = self.listing.lines(&statistics);

        let names = Listing::ALL.into_iter().map(Listing::name);
        let mut header = vec![tab_row(names, self.listing as usize, &context.theme)];
        header.push(match self.lines.is_empty() {
            true => Row::of(rows::absence(&statistics), context.theme.faint),
            false => self.lay_out(&statistics, size.width.into(), context),
        });
        header.splice(1..1, statistics.notes.iter().map(|note| Row::of(note, context.theme.faint)));
        Ok(Outline {
            rows: self.lines.len(),
            detail: rows::summary(&statistics),
            header,
            ..Outline::default()
        })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let (Some(line), theme) = (self.lines.get(index), &context.theme) else { return Row::default() };
        let style = if self.listing == Listing::Calls { theme.function } else { theme.text };
        let mut row = Row::of(shortened(&line.name, self.name_width), style).at(self.name_width + 1);
        let mut widths = self.widths.iter();
        for count in &line.counts {
            row.push(format_args!(" {:1$}", bar(count.share, self.bar_width), self.bar_width), theme.number);
            for (cell, width) in rows::cells(count).iter().zip(widths.by_ref()) {
                row.push(format_args!(" {cell:>width$}"), theme.text);
            }
        }
        row.with(format_args!("  {}", line.types), theme.faint)
    }

    fn act(&mut self, action: Action, cursor: usize, context: &Context) -> Option<Effect> {
        let all = context.data.ask(GetApiStatistics { context: None }).ok();
        match action {
            Action::Format => self.listing = Direction::Next.beside(self.listing, &Listing::ALL)?,
            Action::Group => {
                let next = self.context.unwrap_or(0) + 1;
                self.context = (next as usize <= all?.contexts.len()).then_some(next);
            }
            Action::Toggle => {
                return Some(Effect::Run(format!(
                    "set api-stats {}",
                    if all?.is_counting { "off" } else { "on" }
                )));
            }
            Action::Delete => return Some(Effect::Run("reset api-stats".into())),
            Action::Edit => return Some(Effect::ask("Save as (.csv or .json)", "api-stats.csv")),
            Action::Open if self.listing == Listing::Calls => {
                let name = &self.lines.get(cursor)?.name;
                let trigger = Trigger::At(PlaceSpec::Function { name: name.clone(), file: None });
                let existing =
                    context.breakpoints.values().filter(|breakpoint| breakpoint.spec.trigger == trigger);
                return Some(Effect::toggle(existing, name));
            }
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    fn answer(&mut self, _: Action, file: &str, _: usize, _: &Context) -> Result<Effect> {
        let context = self.context.map_or("all".into(), |number| number.to_string());
        Ok(Effect::Run(format!("save api-stats {context} {file}")))
    }
}

impl StatisticsPane {
    /// Finds the columns' widths, and gives their headings.
    fn lay_out(&mut self, statistics: &ApiStatistics, width: usize, context: &Context) -> Row {
        let (name, measures) = self.listing.headings();
        let names = self.lines.iter().map(|line| line.name.len());
        let room = width.saturating_sub(ROOM_FOR_NUMBERS);
        self.bar_width = (room / 4).clamp(1, LONGEST_BAR);
        let longest = room.saturating_sub(self.bar_width).min(LONGEST_NAME);
        self.name_width = names.max().unwrap_or(0).min(longest).max(name.len());
        self.widths.clear();
        let mut headings = format!("{name:0$}", self.name_width + 1);
        for (position, measure) in measures.iter().enumerate() {
            let cells: Vec<_> = self.lines.iter().map(|line| rows::cells(&line.counts[position])).collect();
            headings += &" ".repeat(1 + self.bar_width);
            for (column, heading) in rows::cell_headings(measure, statistics).enumerate() {
                let width = cells.iter().map(|row| row[column].len()).fold(heading.len(), usize::max);
                headings += &format!(" {heading:>width$}");
                self.widths.push(width);
            }
        }
        Row::of(headings, context.theme.heading)
    }
}

/// Any share at all shows.
fn bar(share: f64, width: usize) -> String {
    let eighths = (share * (width * EIGHTHS.len()) as f64).ceil() as usize;
    "█".repeat(eighths / EIGHTHS.len()) + EIGHTHS[eighths % EIGHTHS.len()]
}
