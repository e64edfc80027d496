//! The session with its panes off (gdb's Ctrl-X A): lines scroll by on the ordinary screen.

use std::io::Write;

use anyhow::Result;

use super::app::{App, Mode};
use super::panes::CONSOLE;
use super::row::{Row, shortened};
use super::screen::Screen;

const ERASE_LINE: &str = "\r\x1b[K";

pub struct PlainView {
    /// The first line of the transcript that has not been written.
    next_line: usize,
    /// The command line as it stands on the screen; empty if it does not.
    input: String,
    /// The program's output has ended in the middle of a line.
    is_mid_line: bool,
}

impl PlainView {
    fn end_line(&mut self, bytes: &mut Vec<u8>) {
        if std::mem::take(&mut self.is_mid_line) {
            bytes.extend(b"\r\n");
        }
    }
}

impl App {
    pub fn show_panes(&mut self, are_on: bool) {
        if are_on == self.plain_view.is_none() {
            return;
        }
        if self.plain_view.take().is_some_and(|view| !view.input.is_empty()) {
            self.screen.write_plain(ERASE_LINE.as_bytes()).ok();
        }
        if !are_on {
            let next_line = self.context.transcript.unfinished_line();
            self.plain_view = Some(PlainView { next_line, input: String::new(), is_mid_line: false });
            (self.mode, self.workspace.focus) = (Mode::Typing, CONSOLE);
        }
        self.context.program.state().relayed = (!are_on).then(Vec::new);
    }

    /// `-ex run -ex bt -ex quit` is over before anyone could read the panes.
    pub fn leave_transcript(&mut self) {
        let output = self.context.program.state().emulator.screen().text().join("\n");
        let output = output.trim_end().lines().map(|line| Row::default().plain(line));
        let transcript = self.context.transcript.rows(0, &self.context.theme).map(|(_, row)| row);
        let text: String = output.chain(transcript).map(|row| row.text() + "\r\n").collect();
        self.screen.write_plain(text.as_bytes()).ok();
    }

    pub fn show_plain(&mut self) -> Result<()> {
        let (row, column) = self.input_line(Screen::area().width);
        let is_waiting = !self.commands.is_busy || self.question.is_some();
        let input = column.filter(|_| is_waiting).map(|column| {
            let text = shortened(&row.text(), usize::from(Screen::area().width) - 1);
            format!("{text}\x1b[{}G", column + 1)
        });
        let (input, Some(view)) = (input.unwrap_or_default(), &mut self.plain_view) else { return Ok(()) };

        let mut news = Vec::new();
        let (transcript, end) = (&self.context.transcript, self.context.transcript.unfinished_line());
        for (_, line) in
            transcript.rows(view.next_line, &self.context.theme).filter(|(number, _)| *number < end)
        {
            view.end_line(&mut news);
            write!(news, "{}\r\n", line.text())?;
        }
        view.next_line = end;
        let output = self.context.program.state().relayed.replace(Vec::new()).unwrap_or_default();
        view.is_mid_line = output.last().map_or(view.is_mid_line, |&byte| byte != b'\n');
        news.extend(output);
        if !input.is_empty() {
            view.end_line(&mut news);
        }
        if news.is_empty() && input == view.input {
            return Ok(());
        }
        let erase = if view.input.is_empty() { "" } else { ERASE_LINE };
        view.input = input;
        Ok(self.screen.write_plain(&[erase.as_bytes(), &news, view.input.as_bytes()].concat())?)
    }
}
