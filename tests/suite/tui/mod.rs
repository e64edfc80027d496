//! The full-screen interface, driven by keys on a real pseudo-terminal.

mod api_calls;
mod explanations;
mod explorer;
mod gpu;
mod grid;
mod hardships;
mod keys;
mod panes;
mod settings;

use std::ops::Deref;

use crate::support::debugger::Debugger;
use crate::support::program::Program;
use crate::support::terminal::{Terminal, text_of};

const ESCAPE: &str = "\x1b";
const SINGLE_KEYS: &str = "\x18s";
const PAGE_UP: &str = "\x1b[5~";
const PAGE_DOWN: &str = "\x1b[6~";
const HOME: &str = "\x1b[H";
const END: &str = "\x1b[F";
const F4: &str = "\x1bOS";
const F5: &str = "\x1b[15~";
const F6: &str = "\x1b[17~";
const F7: &str = "\x1b[18~";
const F9: &str = "\x1b[20~";
const F10: &str = "\x1b[21~";
const F11: &str = "\x1b[23~";
const SHIFT_F11: &str = "\x1b[23;2~";
const ALT_SHIFT_B: &str = "\x1bB";
const CLEAR_LINE: &str = "\x15";

fn host_program() -> Program {
    Program::build("g++", "screen.cpp", &["-g", "-O0"])
}

struct Session<'a> {
    terminal: Terminal,
    debugger: Debugger<'a>,
    program: &'a Program,
}

impl Deref for Session<'_> {
    type Target = Terminal;

    fn deref(&self) -> &Terminal {
        &self.terminal
    }
}

impl<'a> Session<'a> {
    fn open(mut debugger: Debugger<'a>, program: &'a Program, columns: u16, rows: u16) -> Session<'a> {
        let terminal = Terminal::start(debugger.command(), columns, rows);
        terminal.wait_until("the end of the start", |screen| {
            text_of(screen).contains(" not started ") && !text_of(screen).contains("Working…")
        });
        Session { terminal, debugger, program }
    }

    /// At 80x24, in `layout`.
    fn stopped_at(program: &'a Program, mark: &str, layout: &str) -> Session<'a> {
        let session = Session::open(Debugger::on(program), program, 80, 24);
        session.run(&format!("layout {layout}; break @{mark}; run"));
        session.wait_for(" breakpoint 1 ");
        session
    }

    /// Types the commands, which `; ` separates. `@mark` stands for its `file:line`.
    fn run(&self, commands: &str) {
        commands.split("; ").for_each(|command| self.enter(&self.debugger.with_places(command)));
    }

    /// Gives `pane` the focus, and turns single keys on.
    #[track_caller]
    fn go_to(&self, pane: &str) {
        self.enter(&format!("focus {pane}"));
        self.wait_for(&format!("Focus set to {pane}"));
        self.send(SINGLE_KEYS);
    }

    /// Waits for a line of the screen that has all of `pieces`, in order, and returns its number.
    #[track_caller]
    fn wait_for_row(&self, pieces: &[&str]) -> u16 {
        let has_all =
            |row: &str| pieces.iter().try_fold(row, |rest, piece| Some(rest.split_once(piece)?.1)).is_some();
        let find = |screen: &vt100::Screen| text_of(screen).lines().position(has_all);
        find(&self.wait_until(&format!("a row with {pieces:?}"), |screen| find(screen).is_some())).unwrap()
            as u16
    }

    #[track_caller]
    fn wait_until_gone(&self, text: &str) -> String {
        text_of(&self.wait_until(&format!("{text:?} to go"), |screen| !text_of(screen).contains(text)))
    }

    /// By the status line alone, since a pane may have the word too.
    #[track_caller]
    fn wait_until_running(&self) {
        self.wait_until("the program to run", |screen| text_of(screen).starts_with(" running "));
    }

    /// Waits until the source pane marks this line as the current one.
    #[track_caller]
    fn wait_at(&self, mark: &str) -> u16 {
        self.wait_for_row(&[&format!(" {} ▶", self.program.line(mark))])
    }

    /// `button` is xterm's: 0 left, 32 a drag with it, 64 and 65 the wheel. Cells count from 0.
    fn mouse(&self, button: u8, column: u16, row: u16) {
        self.send(&format!("\x1b[<{button};{};{}M", column + 1, row + 1));
    }
}
