//! The user's terminal: taking it over, giving it back, and writing only what has changed.

use std::env;
use std::io::{self, Write, stdout};
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::getpgrp;
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier};

use super::settings::{has_italics, has_true_colour};
use crate::shutdown;

/// The alternate screen, with no wrapping: a glyph of disputed width must not scroll it.
const ENTER_PANES: &str = "\x1b[?1049h\x1b[?7l";
/// Clicks, drags and the wheel, but not mere movement, which would flood a slow link.
const ENABLE_MOUSE: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
/// Mere movement too, which is asked for only while a pane shows what is under the pointer.
const ENABLE_HOVER: &str = "\x1b[?1003h";
const DISABLE_HOVER: &str = "\x1b[?1003l\x1b[?1000h\x1b[?1002h";
const LEAVE_PANES: &str = "\x1b[?1003l\x1b[?1006l\x1b[?1002l\x1b[?1000l\x1b[0m\x1b[?7h\x1b[?1049l\x1b[?25h";
const ENABLE_PASTE: &str = "\x1b[?2004h";
const DISABLE_PASTE: &str = "\x1b[?2004l";
const CLEAR: &str = "\x1b[0m\x1b[2J";
/// The cursor is hidden, and a terminal that can do so shows the frame all at once.
const BEGIN_FRAME: &str = "\x1b[?2026h\x1b[?25l";
const END_FRAME: &str = "\x1b[?2026l";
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
    true_colour: bool,
    italics: bool,
}

impl Screen {
    pub fn open(mouse: bool, ascii: bool) -> io::Result<Screen> {
        shutdown::on_abrupt_exit(|| {
            IS_ABANDONED.store(true, Ordering::SeqCst);
            release();
        });
        // The theme decides what NO_COLOR means.
        crossterm::style::force_color_output(true);
        let (true_colour, italics) = (has_true_colour(), has_italics());
        let mut screen =
            Screen { shown: None, mouse, hovers: false, is_reclaimed: false, ascii, true_colour, italics };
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
        self.adapt(&mut frame.buffer, is_colourless);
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
        let changes = before.buffer.diff(&frame.buffer);
        if !bytes.is_empty() || !changes.is_empty() || before.cursor != frame.cursor {
            bytes.splice(..0, BEGIN_FRAME.bytes());
            let mut backend = CrosstermBackend::new(&mut bytes);
            backend.draw(changes.into_iter())?;
            if let Some(cursor) = frame.cursor {
                backend.set_cursor_position(cursor)?;
                backend.show_cursor()?;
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

    /// Leaves only the colours and characters that this terminal has.
    fn adapt(&self, buffer: &mut Buffer, is_colourless: bool) {
        let colour = |colour| match colour {
            _ if is_colourless => Color::Reset,
            Color::Rgb(red, green, blue) if !self.true_colour => nearest_of_256([red, green, blue]),
            other => other,
        };
        for cell in &mut buffer.content {
            (cell.fg, cell.bg) = (colour(cell.fg), colour(cell.bg));
            if !self.italics {
                cell.modifier -= Modifier::ITALIC;
            }
            if self.ascii && !cell.symbol().is_ascii() {
                let twin = UNICODE_GLYPHS
                    .chars()
                    .zip(ASCII_GLYPHS.chars())
                    .find(|&(glyph, _)| cell.symbol().starts_with(glyph));
                cell.set_char(twin.map_or('?', |(_, ascii)| ascii));
            }
        }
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

/// The nearest in xterm's colour cube or its ramp of greys.
fn nearest_of_256(colour: [u8; 3]) -> Color {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let level =
        |part: u8| (0..6).min_by_key(|&index: &u8| LEVELS[usize::from(index)].abs_diff(part)).unwrap_or(0);
    let distance = |other: [u8; 3]| -> u32 {
        (0..3).map(|part| u32::from(other[part].abs_diff(colour[part])).pow(2)).sum()
    };
    let cube = colour.map(level);
    let mean = colour.iter().map(|&part| u32::from(part)).sum::<u32>() / 3;
    let grey = (mean.saturating_sub(3) / 10).min(23) as u8;
    if distance([8 + 10 * grey; 3]) < distance(cube.map(|index| LEVELS[usize::from(index)])) {
        Color::Indexed(232 + grey)
    } else {
        Color::Indexed(16 + 36 * cube[0] + 6 * cube[1] + cube[2])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_glyph_has_an_ascii_twin() {
        assert_eq!(UNICODE_GLYPHS.chars().count(), ASCII_GLYPHS.len());
    }

    #[test]
    fn colours_fall_back_to_xterms() {
        assert_eq!(nearest_of_256([0xff, 0x87, 0x00]), Color::Indexed(208));
        assert_eq!(nearest_of_256([0x1b, 0x1e, 0x20]), Color::Indexed(234));
    }
}
