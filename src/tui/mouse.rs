//! The mouse: clicks select, the wheel scrolls, and borders can be dragged.

use anyhow::Result;
use crossterm::event::{KeyCode, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::action::Action;
use super::app::{App, Mode};
use super::layout::{Axis, Border};
use super::panes::{CONSOLE, GRID, Gesture, PROGRAM};

const WHEEL_ROWS: isize = 3;

/// The top or left border of a pane is being dragged.
pub struct Drag {
    pane: &'static str,
    axis: Axis,
}

impl App {
    pub fn use_mouse(&mut self, mouse: MouseEvent) -> Result<()> {
        let at = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::ScrollUp if self.dialog.is_some() => self.press(KeyCode::Up.into())?,
            MouseEventKind::ScrollDown if self.dialog.is_some() => self.press(KeyCode::Down.into())?,
            _ if self.dialog.is_some() || self.question.is_some() => {}
            MouseEventKind::ScrollUp => self.turn_wheel(at, -WHEEL_ROWS),
            MouseEventKind::ScrollDown => self.turn_wheel(at, WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) => self.click(at)?,
            MouseEventKind::Drag(MouseButton::Left) if self.drag.is_some() => self.drag_to(at),
            MouseEventKind::Drag(MouseButton::Left) => self.workspace.focused().point(Gesture::Drag, at),
            MouseEventKind::Moved => self.workspace.window(GRID).point(Gesture::Hover, at),
            MouseEventKind::Up(_) => self.drag = None,
            _ => {}
        }
        Ok(())
    }

    fn turn_wheel(&mut self, at: Position, rows: isize) {
        if let Some((pane, _)) = self.workspace.pane_at(at) {
            self.workspace.window(pane).point(Gesture::Wheel(rows), at);
        }
    }

    /// A click gives a pane the arrow keys, but letters go on being typed if they were.
    fn click(&mut self, at: Position) -> Result<()> {
        self.notice = None;
        let to_the_right = self.workspace.pane_at(Position { x: at.x + 1, ..at });
        match (self.workspace.pane_at(at), to_the_right) {
            (Some((pane, area)), _) if area.y == at.y => {
                self.drag = Some(Drag { pane, axis: Axis::Vertical })
            }
            (Some((PROGRAM, _)), _) if self.context.selected.running => {
                self.perform(Action::TypeToProgram)?
            }
            (Some((pane, _)), _) => {
                self.workspace.focus = pane;
                if self.mode == Mode::Program || pane == CONSOLE {
                    self.mode = Mode::Typing;
                }
                let effect = self.workspace.window(pane).click(at, &self.context);
                self.apply(effect, pane, Action::Open)?;
            }
            (None, Some((pane, _))) => self.drag = Some(Drag { pane, axis: Axis::Horizontal }),
            (None, None) => self.perform(Action::CommandLine)?,
        }
        Ok(())
    }

    fn drag_to(&mut self, at: Position) {
        let Some(Drag { pane, axis }) = self.drag else { return };
        let Some(area) = self.workspace.area_of(pane) else { return };
        let cells = match axis {
            Axis::Vertical => i32::from(at.y) - i32::from(area.y),
            Axis::Horizontal => i32::from(at.x) + 1 - i32::from(area.x),
        };
        self.workspace.move_border(pane, axis, Border::Leading, cells);
        self.draw();
    }
}
