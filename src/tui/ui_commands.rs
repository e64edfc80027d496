//! Carries out the commands that arrange the screen.

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use super::action::{Action, Direction};
use super::app::{App, Mode};
use super::frame::Chore;
use super::layout::Axis;
use super::panes::{self, CONSOLE, GRID, LOCALS, MEMORY, OpenView, PROGRAM, REGISTERS};
use super::settings::Theme;
use crate::command::UiCommand;
use crate::text::{Role, Text};

impl App {
    pub fn obey(&mut self, command: UiCommand) -> Result<()> {
        self.show_panes(command != UiCommand::Disable);
        // Sizes are those of the last frame, and a script may not have had one yet.
        self.draw();
        match command {
            UiCommand::Layout(name) if name.is_empty() => {
                let names = self.workspace.layouts.names().join(", ");
                self.say(format!(
                    "The layout is {}. There are {names}, and one for each pane.",
                    self.workspace.layout_name()
                ));
            }
            UiCommand::Layout(name) => self.workspace.choose_layout(&name)?,
            UiCommand::NewLayout(definition) => {
                let (name, panes) =
                    definition.split_once(' ').context("Give a name and panes, as in `mine src 2 cmd 1`.")?;
                self.workspace.layouts.define(name, panes)?;
            }
            UiCommand::Focus(pane) => self.focus(&pane)?,
            UiCommand::WinHeight(change) => self.resize(&change, Axis::Vertical)?,
            UiCommand::WinWidth(change) => self.resize(&change, Axis::Horizontal)?,
            UiCommand::Zoom(pane) if pane.is_empty() => self.workspace.is_zoomed ^= true,
            UiCommand::Zoom(pane) => {
                self.focus(&pane)?;
                self.workspace.is_zoomed = true;
            }
            UiCommand::ListPanes => self.list_panes(),
            UiCommand::TuiReg(group) => self.tell(REGISTERS, Action::Group, &group)?,
            UiCommand::Memory(address) => self.tell(MEMORY, Action::Add, &address)?,
            UiCommand::Watch(expression) => self.tell(LOCALS, Action::Add, &expression)?,
            UiCommand::Copy(arguments) => {
                let (pane, file) = arguments
                    .split_once(' ')
                    .map_or((&*arguments, None), |(pane, file)| (pane, Some(file.trim())));
                let pane = if pane.is_empty() { self.workspace.focus } else { panes::find(pane)?.name };
                self.workspace.reveal(pane);
                self.chore = Some(Chore::Copy { pane, file: file.map(Into::into) });
            }
            UiCommand::Theme(name) => {
                let mut problems = Vec::new();
                self.context.theme = Theme::load(&name, &mut problems)?;
                for problem in problems {
                    self.context.transcript.say(Text::warning(problem));
                }
            }
            UiCommand::Refresh => self.screen.forget(),
            UiCommand::OpenView { number, source, cell } => {
                self.context.views.insert(number, OpenView { source, asked: Instant::now(), cell });
                self.workspace.visit(GRID);
                if self.mode == Mode::SingleKeys {
                    self.workspace.focus = GRID;
                }
            }
            UiCommand::CloseView(number) => {
                self.context.views.remove(&number);
                if self.context.views.is_empty() {
                    self.workspace.end_visit();
                }
            }
            UiCommand::Enable | UiCommand::Disable => {}
        }
        Ok(())
    }

    fn say(&mut self, line: String) {
        self.context.transcript.say(line.into());
    }

    /// As in gdb, the pane gets the arrow keys and letters are still typed.
    fn focus(&mut self, name: &str) -> Result<()> {
        match name {
            "" => bail!("Name a pane, next or prev; `info win` lists the panes."),
            "next" | "n" => self.workspace.move_focus(Direction::Next, &self.context),
            "prev" => self.workspace.move_focus(Direction::Previous, &self.context),
            _ => {
                let pane = panes::find(name)?.name;
                if pane != CONSOLE {
                    self.workspace.reveal(pane);
                }
                self.workspace.focus = pane;
            }
        }
        if self.workspace.focus == CONSOLE {
            self.mode = Mode::Typing;
        }
        let how = if self.workspace.focus == PROGRAM {
            format!(" {} types to it.", self.context.keymap.key_for(Action::TypeToProgram))
        } else {
            String::new()
        };
        self.say(format!("Focus set to {} window.{how}", self.workspace.focus));
        Ok(())
    }

    fn resize(&mut self, change: &str, axis: Axis) -> Result<()> {
        let (name, amount) = change
            .split_once(' ')
            .context("Give a pane and a size, as in `src +5`, `src -5` or `src 20`.")?;
        let (pane, amount) = (panes::find(name)?.name, amount.replace(' ', ""));
        let area =
            self.workspace.area_of(pane).with_context(|| format!("The pane {pane} is not on the screen."))?;
        let cells: i16 = amount.parse().ok().with_context(|| format!("\"{amount}\" is not a size."))?;
        ensure!(cells != 0, "A pane cannot have no size; choose a layout without it.");
        let size = if axis == Axis::Vertical { area.height } else { area.width };
        self.workspace.resize(
            pane,
            axis,
            i32::from(cells) - if amount.starts_with(['+', '-']) { 0 } else { size.into() },
        )
    }

    fn list_panes(&mut self) {
        self.context.transcript.say(Text::styled(Role::Heading, "Name        Lines Columns Focus"));
        for (pane, area) in self.workspace.placed().to_vec() {
            let focus = if pane == self.workspace.focus { "(has focus)" } else { "" };
            self.say(format!("{pane:<11} {:>5} {:>7} {focus}", area.height, area.width));
        }
    }
}
