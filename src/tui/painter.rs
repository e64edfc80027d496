//! Turns one frame into the next with few bytes, for the sake of slow links.
//!
//! ratatui's own back end sends every changed cell. This also scrolls rows that have only moved, erases
//! runs of blanks, and sends only the parts of a style that change.

use std::fmt::Write;
use std::ops::Range;

use crossterm::style::Colored;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::Modifier;
use unicode_width::UnicodeWidthStr;

use super::palette::{Palette, Pen};

/// With the codes that turn each on and off.
const MODIFIERS: [(Modifier, u8, u8); 8] = [
    (Modifier::BOLD, 1, 22),
    (Modifier::DIM, 2, 22),
    (Modifier::ITALIC, 3, 23),
    (Modifier::UNDERLINED, 4, 24),
    (Modifier::SLOW_BLINK, 5, 25),
    (Modifier::REVERSED, 7, 27),
    (Modifier::HIDDEN, 8, 28),
    (Modifier::CROSSED_OUT, 9, 29),
];
const SEEN_ON_A_SPACE: Modifier = Modifier::REVERSED.union(Modifier::UNDERLINED).union(Modifier::CROSSED_OUT);

/// What these sequences cost, in bytes.
const ERASE_TO_END: usize = 3;
const ERASE_SOME: usize = 10;
const MOVE_ALONG: usize = 4;
const SCROLL: usize = 24;
const FARTHEST_SCROLL: usize = 8;

/// What the terminal has in a row. `None` once it has been scrolled in.
type Shown<'a> = Option<&'a [Cell]>;

/// The frames have one size. The terminal's style is the default before and after.
pub fn changes(before: &Buffer, after: &Buffer, palette: Palette) -> String {
    let width = usize::from(after.area.width).max(1);
    let mut shown: Vec<Shown> = before.content.chunks(width).map(Some).collect();
    let rows: Vec<&[Cell]> = after.content.chunks(width).collect();
    let mut painter = Painter { bytes: String::new(), palette, pen: Pen::default(), cursor: None };
    while let Some(scroll) = Scroll::best(&shown, &rows) {
        painter.scroll(&scroll, &mut shown);
    }
    for (line, (shown, row)) in shown.into_iter().zip(rows).enumerate() {
        painter.paint(line, shown, row);
    }
    if painter.pen != Pen::default() {
        painter.bytes.push_str("\x1b[m");
    }
    painter.bytes
}

struct Scroll {
    /// The rows that move, and those that they move over.
    region: Range<usize>,
    distance: usize,
    is_upward: bool,
}

impl Scroll {
    /// The one that saves most, if any does.
    fn best(shown: &[Shown], rows: &[&[Cell]]) -> Option<Scroll> {
        let costs: Vec<usize> = shown.iter().zip(rows).map(|(shown, row)| cost(*shown, row)).collect();
        let ways = (1..=FARTHEST_SCROLL).flat_map(|distance| [(distance, true), (distance, false)]);
        let scrolls = ways.flat_map(|(distance, is_upward)| Scroll::all(shown, rows, distance, is_upward));
        let saving = |scroll: &Scroll| {
            let now: usize = costs[scroll.region.clone()].iter().sum();
            let cost_then = |line| cost(scroll.source(line).and_then(|from| shown[from]), rows[line]);
            now.checked_sub(SCROLL)
                .and_then(|now| now.checked_sub(scroll.region.clone().map(cost_then).sum()))
        };
        let savings = scrolls.filter_map(|scroll| Some((saving(&scroll)?, scroll)));
        savings.max_by_key(|(saving, _)| *saving).map(|(_, scroll)| scroll)
    }

    /// One for each stretch of rows that are on the screen already, so far away, and not all in place too.
    fn all(shown: &[Shown], rows: &[&[Cell]], distance: usize, is_upward: bool) -> Vec<Scroll> {
        // A scroll bar in the last column stays behind.
        let has = |from: usize, line: usize| {
            shown[from].is_some_and(|shown| shown.iter().zip(rows[line]).rev().skip(1).rev().all(looks_same))
        };
        let (from, to) = if is_upward { (distance, 0) } else { (0, distance) };
        let tops =
            Vec::from_iter((0..rows.len().saturating_sub(distance)).filter(|top| has(top + from, top + to)));
        let stretches = tops.chunk_by(|one, next| one + 1 == *next);
        let moved = stretches.filter(|tops| tops.iter().any(|top| !has(top + to, top + to)));
        let region = |tops: &[usize]| tops[0]..tops[0] + tops.len() + distance;
        moved.map(|tops| Scroll { region: region(tops), distance, is_upward }).collect()
    }

    /// The line that comes to `line`.
    fn source(&self, line: usize) -> Option<usize> {
        let from = if self.is_upward { line + self.distance } else { line.checked_sub(self.distance)? };
        self.region.contains(&from).then_some(from)
    }
}

/// Roughly, in bytes.
fn cost(shown: Shown, row: &[Cell]) -> usize {
    match shown {
        Some(shown) => shown.iter().zip(row).filter(|&pair| !looks_same(pair)).count(),
        None => ERASE_TO_END + row.iter().filter(|cell| !is_blank(cell)).count(),
    }
}

fn is_blank(cell: &Cell) -> bool {
    cell.symbol() == " " && !cell.modifier.intersects(SEEN_ON_A_SPACE)
}

fn looks_same((one, other): (&Cell, &Cell)) -> bool {
    one.bg == other.bg
        && one.symbol() == other.symbol()
        && ((one.fg, one.modifier) == (other.fg, other.modifier) || is_blank(one) && is_blank(other))
}

fn columns(cell: &Cell) -> usize {
    if cell.symbol().len() == 1 { 1 } else { cell.symbol().width().max(1) }
}

struct Painter {
    bytes: String,
    palette: Palette,
    pen: Pen,
    /// Column and line, unless the terminal may see it otherwise.
    cursor: Option<(usize, usize)>,
}

impl Painter {
    fn send(&mut self, sequence: std::fmt::Arguments) {
        // Writing to a string cannot fail.
        let _ = write!(self.bytes, "\x1b[{sequence}");
    }

    /// By deleting or inserting lines, which more terminals can do than scrolling by a count.
    fn scroll(&mut self, scroll: &Scroll, shown: &mut [Shown]) {
        let (top, bottom) = (scroll.region.start + 1, scroll.region.end);
        let (distance, direction) = (scroll.distance, if scroll.is_upward { 'M' } else { 'L' });
        self.send(format_args!("{top};{bottom}r\x1b[{top}H\x1b[{distance}{direction}\x1b[r"));
        let moved = scroll.region.clone().map(|line| shown[scroll.source(line)?]).collect::<Vec<_>>();
        shown[scroll.region.clone()].copy_from_slice(&moved);
    }

    fn paint(&mut self, line: usize, shown: Shown, row: &[Cell]) {
        // What a wide character covered is lost with it.
        let has_changed = |column: usize| {
            shown.is_none_or(|shown| {
                !looks_same((&shown[column], &row[column])) || column > 0 && columns(&shown[column - 1]) > 1
            })
        };
        let mut column = 0;
        while let Some(cell) = row.get(column) {
            if !has_changed(column) {
                column += columns(cell);
                continue;
            }
            self.go_to(column, line, row);
            self.take_pen(self.pen_for(cell));
            let is_erasable =
                |other: &&Cell| self.palette.erases_in_colour && is_blank(other) && other.bg == cell.bg;
            let blanks = column..column + row[column..].iter().take_while(is_erasable).count();
            let to_erase =
                blanks.clone().rfind(|&column| has_changed(column)).map_or(0, |last| last + 1 - column);
            if to_erase > ERASE_TO_END && blanks.end == row.len() {
                return self.send(format_args!("K"));
            } else if to_erase > ERASE_SOME {
                self.send(format_args!("{to_erase}X"));
                column += to_erase;
            } else {
                self.bytes.push_str(cell.symbol());
                column += columns(cell);
                self.cursor = (columns(cell) == 1 && column < row.len()).then_some((column, line));
            }
        }
    }

    fn go_to(&mut self, column: usize, line: usize, row: &[Cell]) {
        let is_ready_for = |cell: &Cell| cell.symbol().len() == 1 && self.pen_for(cell) == self.pen;
        match self.cursor {
            Some((from, on))
                if on == line
                    && column - from <= MOVE_ALONG
                    && row[from..column].iter().all(is_ready_for) =>
            {
                self.bytes.extend(row[from..column].iter().map(Cell::symbol));
            }
            Some((_, on)) if on == line => self.send(format_args!("{}G", column + 1)),
            _ if column == 0 => self.send(format_args!("{}H", line + 1)),
            _ => self.send(format_args!("{};{}H", line + 1, column + 1)),
        }
        self.cursor = Some((column, line));
    }

    /// A blank takes whatever ink the pen has.
    fn pen_for(&self, cell: &Cell) -> Pen {
        match is_blank(cell) {
            true => Pen { background: cell.bg, modifiers: self.pen.modifiers - SEEN_ON_A_SPACE, ..self.pen },
            false => Pen { foreground: cell.fg, background: cell.bg, modifiers: cell.modifier },
        }
    }

    fn take_pen(&mut self, pen: Pen) {
        let held = std::mem::replace(&mut self.pen, pen);
        if held == pen {
            return;
        }
        let (held, pen) = (self.palette.nearest(held), self.palette.nearest(pen));
        let dropped =
            MODIFIERS.iter().filter(|(modifier, ..)| (held.modifiers - pen.modifiers).contains(*modifier));
        let mut codes: Vec<u8> = dropped.map(|&(.., off)| off).collect();
        for (modifier, on, off) in MODIFIERS {
            if pen.modifiers.contains(modifier)
                && (!held.modifiers.contains(modifier) || codes.contains(&off))
            {
                codes.push(on);
            }
        }
        let colours = [
            (held.foreground != pen.foreground).then(|| Colored::ForegroundColor(pen.foreground.into())),
            (held.background != pen.background).then(|| Colored::BackgroundColor(pen.background.into())),
        ];
        let colours = colours.iter().flatten().map(Colored::to_string);
        let parts: Vec<String> = codes.iter().map(u8::to_string).chain(colours).collect();
        if !parts.is_empty() {
            self.send(format_args!("{}m", parts.join(";")));
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::layout::Rect;
    use ratatui::style::{Color, Style};

    use super::*;

    const AREA: Rect = Rect::new(0, 0, 40, 12);
    const PALETTE: Palette =
        Palette { is_colourless: false, true_colour: true, italics: true, erases_in_colour: true };

    fn scribble(buffer: &mut Buffer, random: &mut fastrand::Rng) {
        let (width, line) = (usize::from(AREA.width), random.u16(..AREA.height));
        if random.u8(..4) == 0 {
            let rows = &mut buffer.content[usize::from(line) * width..];
            let cells = random.usize(..=rows.len() / width) * width;
            return rows.rotate_left(cells);
        }
        let text = ["a", "some words, and a few more words", " ", "                    ", "波", "x▶波y"]
            [random.usize(..6)];
        let modifier =
            [Modifier::empty(), Modifier::BOLD, Modifier::DIM | Modifier::BOLD, Modifier::REVERSED]
                [random.usize(..4)];
        let style = Style::reset().fg(Color::Indexed(random.u8(..3))).bg(Color::Indexed(random.u8(..2)));
        buffer.set_string(random.u16(..AREA.width), line, text, style.add_modifier(modifier));
    }

    fn assert_shows(screen: &vt100::Screen, buffer: &Buffer) {
        let index = |colour| {
            if let Color::Indexed(index) = colour { vt100::Color::Idx(index) } else { vt100::Color::Default }
        };
        for line in 0..AREA.height {
            let mut column = 0;
            while let Some((shown, cell)) = screen.cell(line, column).zip(buffer.cell((column, line))) {
                let has = |modifier| cell.modifier.contains(modifier);
                assert_eq!(shown.contents().trim(), cell.symbol().trim(), "at {column}, {line}");
                assert_eq!((shown.bgcolor(), shown.inverse()), (index(cell.bg), has(Modifier::REVERSED)));
                if !is_blank(cell) {
                    assert_eq!((shown.fgcolor(), shown.bold()), (index(cell.fg), has(Modifier::BOLD)));
                }
                column += columns(cell) as u16;
            }
        }
    }

    #[test]
    fn a_terminal_ends_up_with_each_frame() {
        for seed in 0..40 {
            let (mut random, mut shown) = (fastrand::Rng::with_seed(seed), Buffer::empty(AREA));
            let mut terminal = vt100::Parser::new(AREA.height, AREA.width, 0);
            for _ in 0..40 {
                let mut next = shown.clone();
                (0..random.u8(1..6)).for_each(|_| scribble(&mut next, &mut random));
                terminal.process(
                    changes(&shown, &next, Palette { erases_in_colour: seed % 4 > 0, ..PALETTE }).as_bytes(),
                );
                assert_shows(terminal.screen(), &next);
                shown = next;
            }
        }
    }

    #[test]
    fn rows_that_have_moved_are_not_sent_again() {
        let log = |first: u8| {
            Buffer::with_lines((first..first + 12).map(|line| char::from(line).to_string().repeat(9)))
        };
        assert_eq!(
            changes(&log(b'a'), &log(b'b'), PALETTE),
            "\x1b[1;12r\x1b[1H\x1b[1M\x1b[r\x1b[12Hmmmmmmmmm"
        );
        assert_eq!(changes(&log(b'a'), &log(b'a'), PALETTE), "");
    }
}
