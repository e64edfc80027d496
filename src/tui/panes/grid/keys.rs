//! What keys and the mouse do in the grid pane.

use anyhow::{Context as _, Result, ensure};
use ratatui::layout::Position;
use wavebreak_api::grid::{Axes, Interval, View};

use super::slider::Handle;
use super::tab::Tab;
use super::{GridPane, Parts, focused_cell};
use crate::grid::wording::rounded;
use crate::tui::action::{Action, Direction};
use crate::tui::context::Context;
use crate::tui::effect::Effect;
use crate::tui::panes::Gesture;

impl GridPane {
    pub(super) fn press(&mut self, action: Action, context: &Context) -> Option<Effect> {
        match action {
            Action::Add | Action::MultiWatch => return Some(Effect::ask("Multi-watch", "")),
            Action::Delete if !context.views.is_empty() => {
                return Some(Effect::Run(format!("delete view {}", self.current)));
            }
            Action::Group => self.turn_tab(Direction::Next, context),
            Action::Format => {
                self.parts = match self.parts {
                    Parts::Both => Parts::Image,
                    Parts::Image => Parts::Table,
                    Parts::Table => Parts::Both,
                }
            }
            _ => return self.press_in_tab(action, context),
        }
        Some(Effect::Nothing)
    }

    fn press_in_tab(&mut self, action: Action, context: &Context) -> Option<Effect> {
        let tab = self.tabs.get_mut(&self.current).filter(|_| self.trouble.is_none())?;
        let reading = tab.reading.clone()?;
        let view = &reading.view;
        let sense = |amount: i32| if amount > 0 { Direction::Next } else { Direction::Previous };
        match action {
            Action::Row(direction) => tab.move_by(view, [0, direction.sign()]),
            Action::Sideways(direction) => tab.move_by(view, [direction.sign(), 0]),
            Action::Page(direction) => tab.move_by(view, [0, direction.sign() * self.table.page()]),
            Action::End(direction) => tab.move_by(view, [direction.sign() * isize::MAX; 2]),
            Action::Taller(amount) => tab.zoom = tab.zoom.saturating_add_signed(amount),
            Action::Wider(amount) => self.sliders.nudge(Handle::Depth, sense(amount), tab, view),
            Action::RangeLow(direction) => self.sliders.nudge(Handle::Low, direction, tab, view),
            Action::RangeHigh(direction) => self.sliders.nudge(Handle::High, direction, tab, view),
            Action::RangeReset => tab.own_range = None,
            Action::SearchAgain => return Some(go_to_outlier(tab, view, Direction::Next)),
            Action::PreviousOutlier => return Some(go_to_outlier(tab, view, Direction::Previous)),
            Action::Current => match focused_cell(view, context) {
                Some(cell) => tab.selected = cell,
                None => return Some(Effect::Notice("The focus is not in this grid.".into())),
            },
            Action::Search => return Some(Effect::ask("Go to X,Y,Z", "")),
            Action::Edit => {
                let Interval { low, high } = tab.range();
                return Some(Effect::ask("Active range", format!("{} {}", rounded(low), rounded(high))));
            }
            Action::Open => return Some(focus_on(view, tab.selected)),
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    pub(super) fn take_answer(&mut self, action: Action, text: &str) -> Result<Effect> {
        match (action, self.tabs.get_mut(&self.current)) {
            (Action::Edit, Some(tab)) => {
                tab.own_range = (!text.is_empty()).then(|| range(text)).transpose()?
            }
            _ if text.is_empty() => {}
            (Action::Search, _) => {
                return Ok(Effect::Run(format!("view -at {} {}", text.replace(' ', ""), self.current)));
            }
            _ => return Ok(Effect::Run(format!("multi-watch {text}"))),
        }
        Ok(Effect::Nothing)
    }

    pub(super) fn use_mouse(&mut self, gesture: Gesture, at: Position) {
        self.mouse = Some(at);
        let clicked = self.tab_areas.iter().find(|(_, area)| gesture == Gesture::Press && area.contains(at));
        self.current = clicked.map_or(self.current, |&(number, _)| number);
        let Some(tab) = self.tabs.get_mut(&self.current).filter(|_| self.trouble.is_none()) else { return };
        let Some(reading) = tab.reading.clone() else { return };
        let (view, in_image) = (&reading.view, self.image.cell_at(at, tab));
        if gesture == Gesture::Press {
            self.dragged = self.sliders.handle_at(at, tab, view);
        }
        match (gesture, self.dragged) {
            (Gesture::Hover, _) => {}
            (Gesture::Wheel(rows), _) if let Some(cell) = in_image => {
                (tab.selected, tab.zoom) = (cell, tab.zoom.saturating_add_signed(-rows.signum() as i32));
            }
            (Gesture::Wheel(rows), _) => tab.move_by(view, [0, rows]),
            (_, Some(handle)) => self.sliders.drag(handle, at.x, tab, view),
            (Gesture::Press, None) => {
                tab.selected = in_image.or(self.table.cell_at(at)).unwrap_or(tab.selected)
            }
            (Gesture::Drag, None) => tab.selected = in_image.unwrap_or(tab.selected),
        }
    }
}

fn go_to_outlier(tab: &mut Tab, view: &View, direction: Direction) -> Effect {
    let Some(cell) = tab.next_outlier(view, direction) else {
        let what = if view.comparison.is_some() { "differs" } else { "is outside the active range" };
        return Effect::Notice(format!("Nothing {what}."));
    };
    tab.selected = cell;
    Effect::Nothing
}

fn focus_on(view: &View, cell: usize) -> Effect {
    let [x, y, z] = view.grid.coordinates(cell);
    match view.grid.axes {
        Axes::WorkItems { .. } => Effect::Run(format!("work-item {x},{y},{z}")),
        _ => Effect::Notice("An array's element is no work-item, so it cannot have the focus.".into()),
    }
}

fn range(text: &str) -> Result<Interval> {
    let numbers = text.split([' ', ',']).filter(|word| !word.is_empty()).map(|word| word.parse().ok());
    let ends = numbers.collect::<Option<Vec<f64>>>().and_then(|numbers| numbers.try_into().ok());
    let [low, high] =
        ends.context("A range is two numbers, as in `0 1.5`; with none it follows the values.")?;
    ensure!(
        low.is_finite() && high.is_finite() && low <= high,
        "The ends must be finite, and the low one first."
    );
    Ok(Interval { low, high })
}
