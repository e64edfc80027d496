//! Puts a frame together: status line, panes, a dialog, the command line and the hints.

use std::path::PathBuf;

use anyhow::Result;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use wavebreak_engine::private_file;

use super::action::Action;
use super::app::{App, Mode, Question};
use super::dialogs;
use super::effect::Effect;
use super::panes::{CONSOLE, GRID, PROGRAM};
use super::row::Row;
use super::screen::{Frame, Screen};
use crate::counting::counted;
use crate::text::{Role, Text};

/// Lower than this, the screen has only the panes and the command line.
const HEIGHT_FOR_BARS: u16 = 6;

/// Work on all of a pane's rows, which must wait until those have been fetched.
pub enum Chore {
    Search(&'static str),
    Copy { pane: &'static str, file: Option<PathBuf> },
}

impl App {
    /// Draws, and does what was waiting for the data that has come.
    pub fn draw_and_act(&mut self) -> Result<Frame> {
        loop {
            let frame = self.draw();
            if self.do_chore()? {
                continue;
            }
            let has_key = self.has_key_to_take();
            match self.held_keys.pop_front_if(|_| has_key) {
                Some(key) => self.route(key)?,
                None => return Ok(frame),
            }
        }
    }

    pub fn has_key_to_take(&self) -> bool {
        self.held_keys.front().is_some_and(|&key| self.is_ready_for(key))
    }

    pub fn show(&mut self, mut frame: Frame) -> Result<()> {
        self.is_slow = self.commands.is_busy || self.context.data.is_waiting();
        self.has_new_key = false;
        self.save();
        if self.plain_view.is_some() {
            return self.show_plain();
        }
        if let Some(line) =
            frame.buffer.area.rows().next_back().filter(|_| frame.buffer.area.height >= HEIGHT_FOR_BARS)
        {
            self.hint_bar(line.width.into()).paint(line, &mut frame.buffer);
        }
        Ok(self.screen.show(frame, self.context.theme.is_colourless)?)
    }

    /// Something other than the program itself is keeping the user waiting.
    pub fn is_working(&self) -> bool {
        self.is_slow && !self.context.selected.running && !self.is_settled()
    }

    pub fn draw(&mut self) -> Frame {
        let area = Screen::area();
        let mut buffer = Buffer::empty(area);
        if self.plain_view.is_some() {
            return Frame { buffer, cursor: None, wants_hover: false };
        }
        buffer.set_style(area, self.context.theme.text);
        let bar = u16::from(area.height >= HEIGHT_FOR_BARS);
        let panes = Rect { y: bar, height: area.height - 1 - 2 * bar, ..area };
        let line = Rect { y: panes.bottom(), height: 1, ..area };

        self.context.data.begin_frame();
        let shows_focus = self.workspace.focus != CONSOLE || self.mode == Mode::SingleKeys;
        self.workspace.draw(panes, shows_focus, &self.context, &mut buffer);
        self.status_line(area.width.into()).paint(Rect { height: bar, ..area }, &mut buffer);
        let (row, column) = self.input_line(area.width);
        row.paint(line, &mut buffer);
        let cursor = match &mut self.dialog {
            Some(dialog) => dialogs::draw(&mut **dialog, panes, &self.context, &mut buffer),
            None if self.mode == Mode::Program && self.question.is_none() => {
                self.workspace.window(PROGRAM).caret()
            }
            None => column.map(|column| Position::new(column, line.y)).filter(|&at| area.contains(at)),
        };
        self.context.data.fetch_next();
        Frame { buffer, cursor, wants_hover: self.workspace.area_of(GRID).is_some() }
    }

    /// The command line or a question, with the cursor's column if it takes keys.
    pub fn input_line(&self, width: u16) -> (Row, Option<u16>) {
        let (theme, editor) = (&self.context.theme, &self.command_line.editor);
        let (row, column) = match &self.question {
            Some(Question::Pane { label, editor, .. }) => {
                editor.row(Row::of(format!("{label}: "), theme.prompt), width)
            }
            Some(Question::Interpreter { prompt, .. }) => editor.row(Row::of(prompt, theme.warning), width),
            None if matches!(self.mode, Mode::SingleKeys | Mode::Program) => {
                return (Row::of(format!("{}{}", self.commands.prompt, editor.text()), theme.faint), None);
            }
            None => editor.row(
                Row::of(
                    &self.commands.prompt,
                    if self.is_slow && self.commands.is_busy { theme.faint } else { theme.prompt },
                ),
                width,
            ),
        };
        (row, Some(column))
    }

    /// False if there is none, or it cannot be done yet.
    fn do_chore(&mut self) -> Result<bool> {
        let Some(Chore::Search(pane) | Chore::Copy { pane, .. }) = self.chore else { return Ok(false) };
        let window = self.workspace.window(pane);
        let lines = window.lines(&self.context);
        self.context.data.fetch_next();
        let Some(chore) = self.chore.take_if(|_| !self.context.data.is_waiting()) else { return Ok(false) };
        let effect = match chore {
            Chore::Search(_) => window.find_next(&lines),
            Chore::Copy { file, .. } => {
                let text: String = window.header().chain(lines).map(|line| line + "\n").collect();
                let what = format!("{} of {}", counted(text.lines().count(), "line"), window.kind.title);
                self.copy(&text, &what, file)?
            }
        };
        self.apply(effect, pane, Action::Copy)?;
        Ok(true)
    }

    fn copy(&mut self, text: &str, what: &str, file: Option<PathBuf>) -> Result<Effect> {
        let Some(file) = file else {
            self.screen.copy(text)?;
            return Ok(Effect::Notice(format!("Sent {what} to the terminal's clipboard.")));
        };
        self.context.transcript.say(match private_file::write(&file, text) {
            Ok(()) => format!("Wrote {what} to {}.", file.display()).into(),
            Err(error) => Text::styled(Role::Error, format!("Cannot write {}: {error}.", file.display())),
        });
        Ok(Effect::Nothing)
    }
}
