//! Chooses a work-item of a dispatch, by work-group and position or by global id.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Position, Size};
use wavebreak_api::request::ListDispatches;
use wavebreak_api::{Dim3, DispatchInfo};

use super::{Dialog, View};
use crate::tui::action::Direction;
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::wording::{coordinates, short_function};

const WIDTH: u16 = 70;
const LABEL_WIDTH: usize = 11;
const FIELD_WIDTH: usize = 20;
const LABELS: [&str; 3] = ["global id", "work-group", "item in it"];
const GLOBAL: usize = 0;
const GROUP: usize = 1;
const ITEM: usize = 2;
const AXES: [&str; 3] = ["x", "y", "z"];

#[derive(Default)]
pub struct WorkItemSelector {
    dispatch: Option<DispatchInfo>,
    has_failed: bool,
    /// One for each label.
    values: [Dim3; 3],
    line: usize,
    axis: usize,
    /// A digit adds to the field rather than replaces it.
    is_typing: bool,
}

impl Dialog for WorkItemSelector {
    fn view(&mut self, context: &Context, _: Size) -> View {
        let theme = &context.theme;
        let footer = "digits, + - change · Tab, arrows move · Enter go · Esc close";
        let mut view =
            View { title: "Go to a work-item", width: WIDTH, rows: Vec::new(), footer, caret: None };
        let dispatch = match self.dispatch.clone().map_or_else(|| self.start(context), Ok) {
            Ok(dispatch) => dispatch,
            Err(missing) => {
                self.has_failed = missing != Missing::Waiting;
                return View { rows: vec![Row::of(missing, theme.faint)], footer: "Esc close", ..view };
            }
        };
        let name = short_function(dispatch.kernel.as_deref().unwrap_or("?"), FIELD_WIDTH * 2);
        view.rows
            .push(Row::of(name, theme.function).with(format!("  dispatch {}", dispatch.id), theme.faint));
        let axes = AXES
            .iter()
            .enumerate()
            .fold(Row::default(), |row, (axis, name)| row.at(column(axis) + 1).with(name, theme.faint));
        view.rows.push(axes);
        for (line, label) in LABELS.iter().enumerate() {
            let mut row = Row::default().plain(label);
            for axis in 0..3 {
                let (value, count) = (self.values[line][axis], counts(&dispatch)[line][axis]);
                let style = if value < count { theme.heading } else { theme.error };
                row = row.at(column(axis));
                if (line, axis) == (self.line, self.axis) {
                    row.push(format!("[{value}]"), style.patch(theme.cursor_row));
                    view.caret = Some(Position::new(row.width() as u16 - 1, view.rows.len() as u16));
                } else {
                    row.push(format!(" {value} "), style);
                }
                row.push(format!(" 0-{}", count.saturating_sub(1)), theme.faint);
            }
            view.rows.push(row);
        }
        view.rows.push(Row::of(self.objection(&dispatch).unwrap_or_default(), theme.error));
        view
    }

    fn press(&mut self, key: KeyEvent, _: &Context) -> Option<Effect> {
        let Some(dispatch) = self.dispatch.clone() else { return Some(Effect::Nothing) };
        let was_typing = std::mem::take(&mut self.is_typing);
        let value = self.values[self.line][self.axis];
        match key.code {
            KeyCode::Enter if self.objection(&dispatch).is_none() => {
                let (group, item) = (coordinates(self.values[GROUP]), coordinates(self.values[ITEM]));
                return Some(Effect::Run(format!("work-item ({group})[{item}]")));
            }
            KeyCode::Char(digit @ '0'..='9') => {
                let tens = if was_typing { value.saturating_mul(10) } else { 0 };
                self.set(tens.saturating_add(digit as u32 - '0' as u32), &dispatch);
                self.is_typing = true;
            }
            KeyCode::Backspace => {
                self.set(value / 10, &dispatch);
                self.is_typing = true;
            }
            KeyCode::Char('+') => self.set(value.saturating_add(1), &dispatch),
            KeyCode::Char('-') => self.set(value.saturating_sub(1), &dispatch),
            KeyCode::Tab | KeyCode::Right | KeyCode::Char(',' | ' ') => {
                self.axis = Direction::Next.around(self.axis, 3)
            }
            KeyCode::BackTab | KeyCode::Left => self.axis = Direction::Previous.around(self.axis, 3),
            KeyCode::Down => self.line = Direction::Next.around(self.line, 3),
            KeyCode::Up => self.line = Direction::Previous.around(self.line, 3),
            _ => {}
        }
        None
    }

    fn is_ready_for(&self, _: KeyEvent) -> bool {
        self.dispatch.is_some() || self.has_failed
    }
}

impl WorkItemSelector {
    /// Starts at the focused work-item; from the host, at the first of the first dispatch.
    fn start(&mut self, context: &Context) -> Result<DispatchInfo, Missing> {
        let focus = context.focus()?;
        let dispatches = context.data.ask(ListDispatches {})?;
        let wave = if focus.task.is_wave() { Some(context.wave()?) } else { None };
        let position = wave.as_ref().and_then(|wave| wave.position);
        let own = dispatches
            .iter()
            .find(|dispatch| Some(dispatch.id) == position.map(|position| position.dispatch));
        let dispatch = own.or(dispatches.first()).ok_or("No kernel is on a GPU. Stop in one first.")?;
        self.values[GROUP] = position.map(|position| position.group).unwrap_or_default();
        self.values[ITEM] =
            wave.zip(focus.lane).and_then(|(wave, lane)| wave.work_item(lane)).unwrap_or_default();
        self.join(dispatch);
        Ok(self.dispatch.insert(dispatch.clone()).clone())
    }

    fn set(&mut self, value: u32, dispatch: &DispatchInfo) {
        self.values[self.line][self.axis] = value;
        if self.line != GLOBAL {
            return self.join(dispatch);
        }
        let size = dispatch.group_size[self.axis].max(1);
        (self.values[GROUP][self.axis], self.values[ITEM][self.axis]) = (value / size, value % size);
    }

    fn join(&mut self, dispatch: &DispatchInfo) {
        let global = |axis: usize| {
            self.values[GROUP][axis]
                .saturating_mul(dispatch.group_size[axis])
                .saturating_add(self.values[ITEM][axis])
        };
        self.values[GLOBAL] = [0, 1, 2].map(global);
    }

    fn objection(&self, dispatch: &DispatchInfo) -> Option<String> {
        let counts = counts(dispatch);
        let mut fields =
            [self.line, GLOBAL, GROUP, ITEM].into_iter().flat_map(|line| [0, 1, 2].map(|axis| (line, axis)));
        let (line, axis) = fields.find(|&(line, axis)| self.values[line][axis] >= counts[line][axis])?;
        Some(format!(
            "Outside the grid: {} {} goes up to {}.",
            LABELS[line],
            AXES[axis],
            counts[line][axis].saturating_sub(1)
        ))
    }
}

/// How many values each field can take.
fn counts(dispatch: &DispatchInfo) -> [Dim3; 3] {
    [dispatch.grid, dispatch.groups(), dispatch.group_size]
}

fn column(axis: usize) -> usize {
    LABEL_WIDTH + axis * FIELD_WIDTH
}
