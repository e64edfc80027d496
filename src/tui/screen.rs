//! The user's terminal: taking it over, giving it back, and writing only what has changed.

use std::env;
use std::io::{self, Write, stdout};
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use crossterm::cursor;
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::getpgrp;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::painter;
use super::palette::Palette;
use crate::shutdown;
use crate::terminal_modes::*;

/// For a terminal that does not tell its size.
const DEFAULT_SIZE: (u16, u16) = (80, 24);
/// GNU screen drops a longer string.
const SCREEN_CHUNK: usize = 256;

const UNICODE_GLYPHS: &str = "─━│┃┬┴├┤┼╭╮╰╯▶▷●○◌◂▸▾▪■◆◇·…→↑↓›▁▂▃▄▅▆▇█░▒▓▀";
const ASCII_GLYPHS: &str = "-=|#+++++++++>>*oo<+-+#@o.~>^v>_.,-=+*#.:%#";

/// The panes are on the terminal.
static SHOWS_PANES: AtomicBool = AtomicBool::new(false);
/// A signal or a panic has restored the terminal, so nothing more may be drawn.
static IS_ABANDONED: AtomicBool = AtomicBool::new(false);

pub struct Frame {
    pub buffer: Buffer,
    pub cursor: Option<Position>,
    pub wants_hover: bool,
}

pub struct Screen {
    shown: Option<Frame>,
    mouse: bool,
    hovers: bool,
    /// A shell may have left the panes for us. Whether it has is unknown, so a way out must still leave them.
    is_reclaimed: bool,
    ascii: bool,
    palette: Palette,
}

impl Screen {
    pub fn open(mouse: bool, ascii: bool) -> io::Result<Screen> {
        shutdown::on_abrupt_exit(|| {
            IS_ABANDONED.store(true, Ordering::SeqCst);
            release();
        });
        // The theme decides what NO_COLOR means.
        crossterm::style::force_color_output(true);
        let palette = Palette::of_terminal();
        let mut screen = Screen { shown: None, mouse, hovers: false, is_reclaimed: false, ascii, palette };
        screen.reclaim()?;
        Ok(screen)
    }

    pub fn area() -> Rect {
        let size = crossterm::terminal::size().ok().filter(|&(columns, rows)| columns > 0 && rows > 0);
        let (columns, rows) = size.unwrap_or(DEFAULT_SIZE);
        // ratatui counts cells in 16 bits.
        Rect::new(0, 0, columns, rows.min(u16::MAX / columns))
    }

    /// Sets the terminal up again after a shell has had it.
    pub fn reclaim(&mut self) -> io::Result<()> {
        // The stand-in's death also wakes us with SIGCONT, just as the terminal is being restored.
        shutdown::change_modes(|| disable_raw_mode().and_then(|()| enable_raw_mode()))?;
        self.is_reclaimed = true;
        write(ENABLE_PASTE.as_bytes())
    }

    /// Returns when the shell has put us in the foreground again.
    pub fn suspend(&mut self) -> io::Result<()> {
        release();
        killpg(getpgrp(), Signal::SIGTSTP)?;
        self.reclaim()
    }

    /// The next frame is written whole.
    pub fn forget(&mut self) {
        self.shown = None;
    }

    /// Writes nothing if the frame is the one that is there.
    pub fn show(&mut self, mut frame: Frame, is_colourless: bool) -> io::Result<()> {
        if self.ascii {
            spell_in_ascii(&mut frame.buffer);
        }
        if std::mem::replace(&mut self.palette.is_colourless, is_colourless) != is_colourless {
            self.forget();
        }
        let mut bytes = Vec::new();
        let is_reclaimed = std::mem::take(&mut self.is_reclaimed);
        if !SHOWS_PANES.swap(true, Ordering::SeqCst) || is_reclaimed {
            write!(bytes, "{ENTER_PANES}{}", if self.mouse { ENABLE_MOUSE } else { "" })?;
            (self.shown, self.hovers) = (None, false);
        }
        if self.mouse && std::mem::replace(&mut self.hovers, frame.wants_hover) != frame.wants_hover {
            bytes.extend(if frame.wants_hover { ENABLE_HOVER } else { DISABLE_HOVER }.bytes());
        }
        let before =
            self.shown.take().filter(|shown| shown.buffer.area == frame.buffer.area).unwrap_or_else(|| {
                bytes.extend(CLEAR.bytes());
                Frame { buffer: Buffer::empty(frame.buffer.area), cursor: None, wants_hover: false }
            });
        let changes = painter::changes(&before.buffer, &frame.buffer, self.palette);
        if !bytes.is_empty() || !changes.is_empty() || before.cursor != frame.cursor {
            bytes.splice(..0, BEGIN_FRAME.bytes());
            bytes.extend(changes.bytes());
            if let Some(Position { x, y }) = frame.cursor {
                crossterm::queue!(bytes, cursor::MoveTo(x, y), cursor::Show)?;
            }
            bytes.extend(END_FRAME.bytes());
            write(&bytes)?;
        }
        self.shown = Some(frame);
        Ok(())
    }

    /// Writes on the terminal's ordinary, scrolling screen.
    pub fn write_plain(&mut self, bytes: &[u8]) -> io::Result<()> {
        leave_panes();
        write(bytes)
    }

    /// Puts `text` on the clipboard of the user's own machine, by OSC 52.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        let sequence = format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text));
        if env::var_os("STY").is_none() {
            return write(sequence.as_bytes());
        }
        sequence
            .as_bytes()
            .chunks(SCREEN_CHUNK)
            .try_for_each(|chunk| write(&[b"\x1bP", chunk, b"\x1b\\"].concat()))
    }
}

fn spell_in_ascii(buffer: &mut Buffer) {
    for cell in buffer.content.iter_mut().filter(|cell| !cell.symbol().is_ascii()) {
        let mut twins = UNICODE_GLYPHS.chars().zip(ASCII_GLYPHS.chars());
        let twin = twins.find(|&(glyph, _)| cell.symbol().starts_with(glyph));
        cell.set_char(twin.map_or('?', |(_, ascii)| ascii));
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        release();
    }
}

fn write(bytes: &[u8]) -> io::Result<()> {
    let mut output = stdout().lock();
    if IS_ABANDONED.load(Ordering::SeqCst) {
        return Ok(());
    }
    output.write_all(bytes)?;
    output.flush()
}

/// These fail only when the terminal has gone, and then there is nothing to restore.
fn leave_panes() {
    if SHOWS_PANES.swap(false, Ordering::SeqCst) {
        write!(stdout(), "{LEAVE_PANES}").and_then(|()| stdout().flush()).ok();
    }
}

fn release() {
    leave_panes();
    write!(stdout(), "{DISABLE_PASTE}").and_then(|()| stdout().flush()).ok();
    disable_raw_mode().ok();
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A panic ends the process, so the test runs itself again, on a terminal, to be that process.
    #[test]
    fn a_panic_is_told_on_the_restored_terminal() {
        const IN_CHILD: &str = "WAVEBREAK_TEST_PANIC";
        if env::var_os(IN_CHILD).is_some() {
            shutdown::guard(&wavebreak_engine::Engine::start(Default::default()).unwrap()).unwrap();
            let mut screen = Screen::open(true, false).unwrap();
            let frame = Frame { buffer: Buffer::empty(Screen::area()), cursor: None, wants_hover: false };
            screen.show(frame, false).unwrap();
            panic!("on purpose");
        }
        let terminal = nix::pty::openpty(None, None).unwrap();
        let modes = || nix::sys::termios::tcgetattr(&terminal.slave).unwrap();
        let (first_modes, stream) = (modes(), || terminal.slave.try_clone().unwrap());
        let mut child = std::process::Command::new(env::current_exe().unwrap());
        child.env(IN_CHILD, "1").env("RUST_BACKTRACE", "0").args(["--nocapture", "a_panic_is_told"]);
        let status = child.stdin(stream()).stdout(stream()).stderr(stream()).status().unwrap();
        assert_eq!((status.code(), modes()), (Some(101), first_modes));

        drop((child, terminal.slave));
        let mut emulator = vt100::Parser::default();
        let mut output = io::BufRead::split(io::BufReader::new(std::fs::File::from(terminal.master)), b'\n');
        while !emulator.screen().contents().contains("on purpose") {
            emulator.process(&output.next().unwrap().unwrap());
        }
        let screen = emulator.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
    }

    #[test]
    fn every_glyph_has_an_ascii_twin() {
        assert_eq!(UNICODE_GLYPHS.chars().count(), ASCII_GLYPHS.len());
    }
}
