//! The panes that show what `stacks`, `fault`, `hang` and `backtrace launch` print.

use std::iter::{once, repeat};
use std::marker::PhantomData;

use ratatui::layout::Size;
use wavebreak_api::request::{ExplainFault, FindLaunch, MergeStacks, RecallHang};

use super::{Kind, Outline, Pane};
use crate::command::explain;
use crate::text::{Role, Text};
use crate::tui::action::Action;
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;
use crate::tui::settings::Theme;

const SELECTING: &[(Action, &str)] = &[(Action::Open, "select")];

pub const STACKS: Kind = Kind { hints: SELECTING, ..Kind::new::<LinesPane<Stacks>>("stacks", "Stacks") };
pub const FAULT: Kind =
    Kind { hints: SELECTING, aliases: &["nan"], ..Kind::new::<LinesPane<Fault>>("fault", "Fault") };
pub const HANG: Kind = Kind {
    hints: &[(Action::Open, "select, or sample")],
    shows_values: false,
    ..Kind::new::<LinesPane<Hang>>("hang", "Hang")
};
pub const LAUNCH: Kind = Kind::new::<LinesPane<Launch>>("launch", "Launch");

trait View: Default {
    /// What Enter runs on a line that names no thread.
    const COMMAND: Option<&str> = None;

    fn rows(line: &Text, width: usize, theme: &Theme) -> Vec<Row> {
        Row::default().with_spans(line.spans(), theme).wrapped(width)
    }

    fn lines(context: &Context) -> Result<Vec<Text>, Missing>;
}

#[derive(Default)]
struct LinesPane<V> {
    lines: Vec<Text>,
    /// Each with the index of the line that it is a part of.
    rows: Vec<(usize, Row)>,
    view: PhantomData<V>,
}

impl<V: View> Pane for LinesPane<V> {
    fn outline(&mut self, context: &Context, size: Size, _: &mut Scroll) -> Result<Outline, Missing> {
        self.rows.clear();
        self.lines = V::lines(context)?;
        for (index, line) in self.lines.iter().enumerate() {
            let parts = V::rows(line, size.width.into(), &context.theme);
            self.rows.extend(parts.into_iter().map(|part| (index, part)));
        }
        Ok(Outline { rows: self.rows.len(), ..Outline::default() })
    }

    fn row(&self, index: usize, _: &Context) -> Row {
        self.rows[index].1.clone()
    }

    fn act(&mut self, action: Action, cursor: usize, _: &Context) -> Option<Effect> {
        let line = self.rows.get(cursor).map(|(index, _)| &self.lines[*index]);
        let command = line.and_then(selecting_command).or(V::COMMAND.map(Into::into));
        command.filter(|_| action == Action::Open).map(Effect::Run)
    }
}

/// From the remark that ends a line, such as `[thread 7]` or `[lane 3-5]`.
fn selecting_command(line: &Text) -> Option<String> {
    let (_, remark) = line.spans().last().filter(|(role, _)| *role == Role::Note)?;
    Some(remark.trim_start().strip_prefix('[')?.split([',', '-', ']']).next()?.into())
}

#[derive(Default)]
struct Stacks;

impl View for Stacks {
    /// A long line goes on under its function's name, so that the tree keeps its shape.
    fn rows(line: &Text, width: usize, theme: &Theme) -> Vec<Row> {
        let name = line.spans().position(|(role, _)| role == Role::Function).unwrap_or(0);
        let margin = Row::default().with_spans(line.spans().take(name), theme);
        if margin.width() > width / 2 {
            return Row::default().with_spans(line.spans(), theme).wrapped(width);
        }
        let marks = line.spans().take(name).flat_map(|(_, text)| text.chars());
        let branches: String = marks.map(|mark| if "├│".contains(mark) { '│' } else { ' ' }).collect();
        let parts = Row::default().with_spans(line.spans().skip(name), theme).wrapped(width - margin.width());
        let margins = once(margin).chain(repeat(Row::of(branches, theme.of_role(Role::Note))));
        margins.zip(parts).map(|(margin, part)| margin.then(part)).collect()
    }

    fn lines(context: &Context) -> Result<Vec<Text>, Missing> {
        context.focus()?;
        Ok(explain::stack_lines(&context.data.ask(MergeStacks {})?))
    }
}

#[derive(Default)]
struct Fault;

impl View for Fault {
    fn lines(context: &Context) -> Result<Vec<Text>, Missing> {
        if let Some(origin) = context.selected.stop.as_deref().and_then(explain::caught_nan) {
            return Ok(explain::nan_lines(origin));
        }
        let explanation = context.data.ask(ExplainFault { focus: Some(context.innermost()?) })?;
        explanation.as_ref().as_ref().map(explain::fault_lines).ok_or(explain::NO_FAULT.into())
    }
}

#[derive(Default)]
struct Hang;

impl View for Hang {
    const COMMAND: Option<&str> = Some("hang");

    fn lines(context: &Context) -> Result<Vec<Text>, Missing> {
        let report = context.data.ask(RecallHang {})?;
        let invitation =
            || vec![Text::styled(Role::Note, "\"hang\" samples the program, running or stopped.")];
        Ok(report.as_ref().as_ref().map_or_else(invitation, explain::hang_lines))
    }
}

#[derive(Default)]
struct Launch;

impl View for Launch {
    fn lines(context: &Context) -> Result<Vec<Text>, Missing> {
        Ok(explain::launch_lines(&*context.data.ask(FindLaunch { focus: context.innermost()? })?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_of_the_tree_goes_on_under_its_name() {
        let line = Text::from("2 waves  ")
            .with(Role::Note, "├ ")
            .with(Role::Function, "blur")
            .plain(" at stencil.hip:23");
        let line = line.with(Role::Note, "  [thread 7]");
        let rows = Stacks::rows(&line, 35, &Theme::default());
        let rows: Vec<_> = rows.iter().map(Row::text).collect();
        assert_eq!(rows, ["2 waves  ├ blur at stencil.hip:23", "         │ [thread 7]"]);
    }
}
