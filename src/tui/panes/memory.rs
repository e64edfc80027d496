//! Memory in any address space. A stretch of rows is held; it slides as the cursor nears an end.

use anyhow::{Context as _, Result, ensure};
use ratatui::layout::Size;
use ratatui::style::Style;
use wavebreak_api::request::{EvaluateAddress, ReadMemory, WriteMemory};
use wavebreak_api::{Address, Space};

use super::changes::Changes;
use super::{Kind, MEMORY, Outline, Pane, has_changed};
use crate::registers::{Reading, little_endian};
use crate::tui::action::{Action, Direction};
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;

pub const KIND: Kind = Kind {
    hints: &[
        (Action::Add, "go to"),
        (Action::Format, "read as"),
        (Action::Group, "space"),
        (Action::Edit, "edit"),
    ],
    ..Kind::new::<MemoryPane>(MEMORY, "Memory")
};

const ROWS: usize = 1024;
/// Reads are aligned to this, so that none starts before a mapping and ends inside it.
const BLOCK_BYTES: usize = 256;
const MOST_ROW_BYTES: usize = 32;
const ADDRESS_WIDTH: usize = 15;

/// `None` for a byte that cannot be read.
type Bytes = Vec<Option<u8>>;

#[derive(Default)]
struct MemoryPane {
    expression: Option<String>,
    /// What the expression stood for, and the size of a row, when the cursor last went there.
    followed: Option<(Address, usize)>,
    /// The address of the first row.
    start: Address,
    row_bytes: usize,
    /// `None` shows bytes and characters.
    reading: Option<Reading>,
    changes: Changes<Bytes>,
    /// The rows in view that have changed, with what they held.
    changed: Vec<(usize, Bytes)>,
}

impl Pane for MemoryPane {
    fn outline(&mut self, context: &Context, size: Size, scroll: &mut Scroll) -> Result<Outline, Missing> {
        let how = "`tui memory ADDRESS` chooses what to show: a pointer, &variable, or local#0.";
        let expression = self.expression.clone().ok_or(how)?;
        let request = EvaluateAddress { focus: context.selected.focus, expression: expression.clone() };
        let goal = match (context.data.ask(request), self.followed) {
            (Ok(address), _) => *address,
            // A variable has gone out of scope, but its memory is still of interest.
            (Err(_), Some((address, _))) => address,
            (Err(missing), None) => return Err(missing),
        };

        let cells = usize::from(size.width).saturating_sub(ADDRESS_WIDTH)
            / (self.cell_width() + usize::from(self.reading.is_none()));
        self.row_bytes = (self.cell_bytes() << cells.max(1).ilog2()).min(MOST_ROW_BYTES);
        if has_changed(&mut self.followed, (goal, self.row_bytes)) {
            scroll.cursor = self.centre_on(goal);
            scroll.top = scroll.cursor;
        } else if !(ROWS / 4..ROWS * 3 / 4).contains(&scroll.cursor) {
            let row = self.centre_on(self.address(scroll.cursor));
            scroll.renumber(row);
        }

        self.changed.clear();
        for row in scroll.top..scroll.top + usize::from(size.height) {
            let (bytes, is_fresh) = context.data.with_freshness(|| self.bytes(row, context));
            let name = format!(
                "{} {} {:?}",
                self.address(row),
                self.row_bytes,
                context.selected.focus.and_then(|focus| focus.lane)
            );
            let before = bytes
                .filter(|_| is_fresh)
                .and_then(|bytes| self.changes.note(context, name, &bytes).cloned());
            self.changed.extend(before.map(|before| (row, before)));
        }
        let detail =
            format!("{expression} · {} · {}", goal.space.name(), self.reading.map_or("bytes", Reading::name));
        Ok(Outline { rows: ROWS, detail, ..Outline::default() })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let (theme, address) = (&context.theme, self.address(index));
        let is_goal = self.followed.is_some_and(|(goal, _)| goal == address);
        let digits = if matches!(address.space, Space::Global | Space::Generic) { 12 } else { 6 };
        let mut row = Row::of(
            format!(" {:0digits$x} ", address.offset),
            if is_goal { theme.key } else { theme.address },
        );
        let Some(bytes) = self.bytes(index, context) else { return row };
        if bytes.iter().all(Option::is_none) {
            return row.with(" cannot be read", theme.faint);
        }
        let before = self.changed.iter().find(|(row, _)| *row == index).map_or(&bytes, |(_, before)| before);
        for (cell, old) in bytes.chunks(self.cell_bytes()).zip(before.chunks(self.cell_bytes())) {
            let (mark, style) = match cell {
                _ if cell != old => ("*", theme.changed),
                _ if cell.iter().all(|byte| byte.is_none_or(|byte| byte == 0)) => ("", theme.faint),
                _ => ("", Style::new()),
            };
            row.push(format!("{:>1$}", format!("{mark}{}", self.show(cell)), self.cell_width()), style);
        }
        if self.reading.is_none() {
            let character =
                |byte: &Option<u8>| byte.filter(|byte| (b' '..=b'~').contains(byte)).map_or('·', char::from);
            row.push(format!(" {}", bytes.iter().map(character).collect::<String>()), theme.string);
        }
        row
    }

    fn act(&mut self, action: Action, cursor: usize, context: &Context) -> Option<Effect> {
        match action {
            Action::Add => return Some(Effect::ask("Show memory at", "")),
            Action::Edit | Action::Open => {
                let bytes = self.followed.and_then(|_| self.bytes(cursor, context))?;
                let cells: Vec<_> = bytes.chunks(self.cell_bytes()).map(|cell| self.show(cell)).collect();
                return Some(Effect::ask(format!("Set {} to", self.address(cursor)), cells.join(" ")));
            }
            Action::Format => {
                let position = Reading::ALL.iter().position(|&reading| Some(reading) == self.reading);
                self.reading = Reading::ALL.get(position.map_or(0, |position| position + 1)).copied();
            }
            Action::Group => {
                let space = Direction::Next.beside(self.start.space, &Space::ALL)?;
                let offset = if space == Space::Generic { self.address(cursor).offset } else { 0 };
                (self.expression, self.followed) = (Some(Address { space, offset }.to_string()), None);
                self.start.space = space;
            }
            Action::Current => self.followed = None,
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    fn answer(&mut self, action: Action, text: &str, cursor: usize, context: &Context) -> Result<Effect> {
        if action == Action::Add {
            (self.expression, self.followed) = (Some(text.to_owned()).filter(|text| !text.is_empty()), None);
            return Ok(Effect::Nothing);
        }
        let focus =
            context.selected.focus.context("Memory can be changed only while the program is stopped.")?;
        let (old, size) =
            (self.bytes(cursor, context).context("This row has not been read yet.")?, self.cell_bytes());
        let typed = Reading::split_list(text);
        ensure!(typed.len() * size <= old.len(), "That is more than one row.");
        let mut writes = Vec::new();
        // A cell that was left as it was shown is not written: its text may be rounded.
        for (index, (text, _)) in
            typed.iter().zip(old.chunks(size)).enumerate().filter(|(_, (text, old))| **text != self.show(old))
        {
            let bits = self
                .reading
                .map_or(u8::from_str_radix(text, 16).ok().map(u64::from), |reading| reading.parse(text));
            let bits = bits.with_context(|| {
                format!(
                    "\"{text}\" cannot be read as {}.",
                    self.reading.map_or("a byte in hex", Reading::name)
                )
            })?;
            let address = self.address(cursor).plus((index * size) as u64);
            writes.push(WriteMemory { focus, address, bytes: bits.to_le_bytes()[..size].into() });
        }
        Ok(Effect::call_each(writes))
    }
}

impl MemoryPane {
    fn cell_bytes(&self) -> usize {
        match self.reading {
            None => 1,
            Some(Reading::F16 | Reading::Bf16) => 2,
            Some(reading) => reading.bytes(),
        }
    }

    fn cell_width(&self) -> usize {
        match self.reading {
            None => 3,
            Some(Reading::F16 | Reading::Bf16) => 11,
            Some(Reading::Int | Reading::Hex) => 12,
            Some(Reading::F32) => 14,
            Some(Reading::Pointer) => 19,
            Some(Reading::F64) => 23,
        }
    }

    fn show(&self, cell: &[Option<u8>]) -> String {
        match (cell.iter().copied().collect::<Option<Vec<u8>>>(), self.reading) {
            (None, _) => "??".into(),
            (Some(bytes), None) => format!("{:02x}", bytes[0]),
            (Some(bytes), Some(reading)) => reading.show(little_endian(&bytes)),
        }
    }

    fn address(&self, row: usize) -> Address {
        self.start.plus((row * self.row_bytes) as u64)
    }

    /// Returns the row that starts at `address`.
    fn centre_on(&mut self, address: Address) -> usize {
        let rows_before = (address.offset as usize / self.row_bytes).min(ROWS / 2);
        self.start = Address { offset: address.offset - (rows_before * self.row_bytes) as u64, ..address };
        rows_before
    }

    /// `None` until the row has been read.
    fn bytes(&self, row: usize, context: &Context) -> Option<Bytes> {
        let first = self.address(row);
        let within = first.offset as usize % BLOCK_BYTES;
        let mut bytes = Vec::new();
        for block in (0..within + self.row_bytes).step_by(BLOCK_BYTES) {
            let address = Address { offset: first.offset - within as u64, ..first }.plus(block as u64);
            let read = match context.data.ask(ReadMemory {
                focus: context.innermost().ok(),
                address,
                length: BLOCK_BYTES,
            }) {
                Err(Missing::Waiting) => return None,
                read => read.unwrap_or_default(),
            };
            bytes.extend((0..BLOCK_BYTES).map(|index| read.get(index).copied()));
        }
        Some(bytes[within..][..self.row_bytes].into())
    }
}
