//! The status line at the top, and the hint bar at the bottom. Each drops what matters least to fit.

use std::env;

use ratatui::style::Style;
use wavebreak_api::request::GetSettings;
use wavebreak_api::{Exit, Focus, Origin, Progress, RankSelection, Stop, StopReason};

use super::action::{Action, Direction};
use super::app::{App, Mode};
use super::context::Context;
use super::panes::{self, KINDS};
use super::row::{Row, shortened};
use super::wording::{coordinates, short_function};
use crate::command::step_width_name;
use crate::counting::counted;

const GAP: &str = "  ";
const NAME_WIDTH: usize = 24;
const PROGRESS_WIDTH: u64 = 20;

/// A part of a bar. The higher its rank, the sooner it is dropped.
struct Part {
    rank: u8,
    row: Row,
}

fn part(rank: u8, text: impl std::fmt::Display, style: Style) -> Part {
    Part { rank, row: Row::of(text, style) }
}

fn fit(mut left: Vec<Part>, mut right: Vec<Part>, width: usize) -> Row {
    let needed = |parts: &[Part]| parts.iter().map(|part| part.row.width() + GAP.len()).sum::<usize>();
    while needed(&left) + needed(&right) > width + 1 {
        let Some(rank) = left.iter().chain(&right).map(|part| part.rank).max().filter(|&rank| rank > 0)
        else {
            break;
        };
        let side = if left.iter().any(|part| part.rank == rank) { &mut left } else { &mut right };
        side.iter().rposition(|part| part.rank == rank).map(|index| side.remove(index));
    }
    let join = |parts: Vec<Part>| {
        parts.into_iter().map(|part| part.row).reduce(|row, next| row.plain(GAP).then(next))
    };
    let (left, right) = (join(left).unwrap_or_default(), join(right).unwrap_or_default());
    left.at(width.saturating_sub(right.width() + 1)).then(right)
}

impl App {
    pub fn status_line(&self, width: usize) -> Row {
        let (context, theme) = (&self.context, &self.context.theme);
        let (state, style) = self.state();
        let mut left = vec![part(0, format!(" {state} "), style)];
        let program = context.selected.program.as_ref().and_then(|program| program.path.file_name());
        left.extend(
            program.map(|name| part(5, shortened(&name.to_string_lossy(), NAME_WIDTH), theme.heading)),
        );
        left.extend(context.selected.ranks.as_ref().map(|ranks| part(1, rank_name(ranks), theme.heading)));
        if let Some(focus) = context.selected.focus.filter(|_| !context.selected.running) {
            left.extend(focus_parts(focus, context));
        }
        let mut right = Vec::new();
        if context.selected.ranks.is_some() || context.is_on_gpu() {
            right.extend(context.data.ask(GetSettings {}).map(|settings| {
                part(6, format!("step: {}", step_width_name(settings.step_width)), theme.faint)
            }));
        }
        if self.workspace.is_zoomed {
            right.push(part(1, "zoomed", theme.faint));
        }
        // A label only: nothing else may depend on it.
        if env::var_os("WAVEBREAK_SIMULATED_GPU").is_some() {
            right.push(part(0, "simulated GPU", theme.simulated));
        }
        fit(left, right, width).on(theme.bar)
    }

    pub fn hint_bar(&self, width: usize) -> Row {
        let theme = &self.context.theme;
        let is_running = self.context.selected.running;
        let row = match (&self.notice, &self.progress) {
            _ if self.has_prefix => self.prefix_hints(width),
            (Some(notice), _) => Row::of(format!(" {notice}"), theme.warning),
            (_, Some(progress)) => self.progress_row(progress),
            _ if self.is_working() => Row::of(" Working… ", theme.warning)
                .then(self.hint(Action::Back, "cancels").unwrap_or_default()),
            _ if self.dialog.is_some() => Row::default(),
            _ if self.question.is_some() => {
                Row::of(" Enter", theme.key).plain(" accept  ").with("Esc", theme.key).plain(" cancel")
            }
            _ if self.mode == Mode::Program => {
                let label = part(0, " Keys go to the program.", theme.warning);
                self.hints(
                    Some(label),
                    &[(Action::Back, "back to the prompt"), (Action::Halt, "halt")],
                    width,
                )
            }
            _ if is_running => self.hints(
                None,
                &[(Action::Halt, "halt"), (Action::TypeToProgram, "type to the program")],
                width,
            ),
            _ if self.workspace.shows_reply => self.hints(
                None,
                &[(Action::Back, "put away"), (Action::Page(Direction::Previous), "earlier lines")],
                width,
            ),
            _ => self.everyday_hints(width),
        };
        row.on(theme.bar)
    }

    fn state(&self) -> (String, Style) {
        let (selected, theme) = (&self.context.selected, &self.context.theme);
        match (&selected.stop, self.last_exit) {
            _ if selected.running => ("running".into(), theme.running),
            (Some(stop), _) if selected.origin == Origin::Core => {
                (format!("core, {}", stop_name(stop)), theme.alarm)
            }
            (Some(stop), _) if matches!(stop.reason, StopReason::Signal(_)) => (stop_name(stop), theme.alarm),
            (Some(stop), _) => (stop_name(stop), theme.stopped),
            (_, Some(Exit::Code(0))) => ("exited".into(), theme.stopped),
            (_, Some(Exit::Code(code))) => (format!("exited with {code}"), theme.alarm),
            (_, Some(Exit::Signal(signal))) => (format!("ended by {}", signal.name()), theme.alarm),
            (_, Some(Exit::Detached)) => ("detached".into(), theme.stopped),
            (_, Some(Exit::Killed)) => ("killed".into(), theme.stopped),
            _ if selected.program.is_some() => ("not started".into(), theme.stopped),
            _ if self.commands.is_busy => ("loading".into(), theme.stopped),
            _ => ("no program".into(), theme.stopped),
        }
    }

    fn everyday_hints(&self, width: usize) -> Row {
        let go = (Action::Continue, if self.context.selected.process.is_some() { "continue" } else { "run" });
        let (next, step) = ((Action::Run("next"), "next"), (Action::Run("step"), "step"));
        let pane =
            KINDS.iter().find(|kind| kind.name == self.workspace.focus).map_or(&[][..], |kind| kind.hints);
        let (leave, tab) = ((Action::Back, "prompt"), (Action::Pane(Direction::Next), "pane"));
        let mut hints = match (self.mode, self.workspace.focus) {
            (Mode::SingleKeys, panes::SOURCE) => [&[leave, go, next, step], pane, &[tab]].concat(),
            (Mode::SingleKeys, _) => [&[leave], pane, &[tab, go, next, step]].concat(),
            _ => vec![
                go,
                (Action::ToggleBreakpoint, "break"),
                next,
                step,
                (Action::Back, "single keys"),
                (Action::Run("finish"), "out"),
            ],
        };
        hints.extend(self.context.is_on_gpu().then_some((Action::WorkItemDialog, "work-item")));
        hints.extend([
            (Action::BreakpointsDialog, "breakpoints"),
            (Action::Finder, "find"),
            (Action::Zoom, "zoom"),
        ]);
        let mut seen = Vec::new();
        hints.retain(|(action, _)| {
            !seen.contains(action) && {
                seen.push(*action);
                true
            }
        });
        self.hints(None, &hints, width)
    }

    fn prefix_hints(&self, width: usize) -> Row {
        let theme = &self.context.theme;
        let hints = self.context.keymap.after_prefix().map(|(key, name)| Part {
            rank: 1,
            row: Row::of(key, theme.key).plain(format!(" {}", name.trim_start_matches("next-"))),
        });
        fit([part(0, " Ctrl+X", theme.heading)].into_iter().chain(hints).collect(), Vec::new(), width)
    }

    fn hints(&self, label: Option<Part>, hints: &[(Action, &str)], width: usize) -> Row {
        let parts =
            hints.iter().filter_map(|&(action, what)| Some(Part { rank: 1, row: self.hint(action, what)? }));
        let help = self.hint(Action::Help, "keys").map(|row| Part { rank: 0, row });
        let left: Vec<_> = label.into_iter().chain(parts).collect();
        let indent = if self.mode == Mode::Program { "" } else { " " };
        Row::default().plain(indent).then(fit(left, Vec::from_iter(help), width.saturating_sub(indent.len())))
    }

    /// Names a key that works in the present mode.
    fn hint(&self, action: Action, what: &str) -> Option<Row> {
        let chords = self.context.keymap.chords(action);
        let chord = match self.mode {
            Mode::SingleKeys => chords.min_by_key(|chord| chord.to_string().len()),
            // `?` on an empty line asks for help, and terminals keep F1 for themselves.
            Mode::Typing if action == Action::Help && self.command_line.editor.text().is_empty() => {
                chords.last()
            }
            _ => chords.into_iter().find(|chord| chord.works_while_typing()),
        };
        Some(Row::of(chord?, self.context.theme.key).plain(format!(" {what}")))
    }

    fn progress_row(&self, Progress { work, done, total }: &Progress) -> Row {
        let theme = &self.context.theme;
        let filled = (done.saturating_mul(PROGRESS_WIDTH) / (*total).max(1)).min(PROGRESS_WIDTH) as usize;
        let bar = format!(" {}{} ", "█".repeat(filled), "░".repeat(PROGRESS_WIDTH as usize - filled));
        let cancel = self.hint(Action::Back, "cancels").filter(|_| self.is_working()).unwrap_or_default();
        Row::of(bar, theme.key).plain(work).with_trailer(cancel.plain(' '))
    }
}

fn focus_parts(focus: Focus, context: &Context) -> Vec<Part> {
    let (theme, number) = (&context.theme, focus.task.number());
    let function = context.frame().ok().and_then(|frame| frame.function);
    let function = function.map(|name| part(4, short_function(&name, NAME_WIDTH), theme.function));
    let (Ok(wave), Some(lane)) = (context.wave(), focus.lane) else {
        return [part(1, format!("thread {}.{number}", focus.process), Style::new())]
            .into_iter()
            .chain(function)
            .collect();
    };
    let agent = context
        .agent_names(wave.agent)
        .ok()
        .map(|(id, architecture)| part(7, format!("{id} {architecture}"), Style::new()));
    let labelled = |label: &str, value: String| Row::of(label, theme.faint).plain(value);
    let position = wave.position.zip(wave.work_item(lane)).map(|(position, item)| Part {
        rank: 1,
        row: labelled("group ", format!("({})", coordinates(position.group)))
            .then(labelled(" item ", format!("[{}]", coordinates(item)))),
    });
    let inactive = if wave.active.contains(lane) { "" } else { " inactive" };
    let lane = labelled("wave ", number.to_string())
        .then(labelled(" lane ", lane.to_string()))
        .with(inactive, theme.warning);
    let waves = context.selected.stop.as_ref().filter(|stop| stop.waves > 1);
    let waves = waves.map(|stop| part(8, format!("{} stopped", counted(stop.waves, "wave")), theme.faint));
    [agent, function, position, Some(Part { rank: 2, row: lane }), waves].into_iter().flatten().collect()
}

/// A set that is not the whole job must not be overlooked.
fn rank_name(RankSelection { rank, set, size }: &RankSelection) -> String {
    match set.0.len() {
        all if all == *size as usize => format!("rank {rank} of {size}"),
        1 => format!("rank {rank} alone"),
        _ => format!("rank {rank} of {}", shortened(&set.to_string(), NAME_WIDTH)),
    }
}

fn stop_name(stop: &Stop) -> String {
    match &stop.reason {
        StopReason::Breakpoint { id, .. } => format!("breakpoint {id}"),
        StopReason::Signal(signal) => signal.name(),
        StopReason::Interrupted => "halted".into(),
        StopReason::WaveEnded { .. } => "wave ended".into(),
        _ => "stopped".into(),
    }
}
