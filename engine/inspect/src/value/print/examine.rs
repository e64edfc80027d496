//! gdb's `x`: memory as rows of numbers or strings.

use anyhow::{Result, bail, ensure};
use wavebreak_api::{Address, MemoryDump, MemoryRow, PrintOptions, Space};

use super::{Printer, Style, check_format};
use crate::value::text::Encoding;
use crate::value::types::{self, BUILTIN};
use crate::value::{Target, Type, Value};

const MOST_UNITS: u64 = 1 << 22;
const MOST_STRINGS: u64 = 1 << 18;
/// How far back the start of a string is sought.
const LONGEST_LOOK_BACK: u64 = 200;

impl Target<'_> {
    /// A negative count shows what lies before `start`. Also gives the last unit shown.
    pub fn examine(
        &self,
        start: Address,
        count: i64,
        format: char,
        size: Option<u8>,
    ) -> Result<(MemoryDump, Option<Value>)> {
        check_format(Some(format))?;
        let units = count.unsigned_abs();
        let (most, what) = if format == 's' { (MOST_STRINGS, "strings") } else { (MOST_UNITS, "units") };
        ensure!(units <= most, "At most {most} {what} can be examined at once; try `dump binary memory'.");
        let size = match (format, size) {
            (_, Some(size)) if !matches!(size, 1 | 2 | 4 | 8) => bail!("A unit has 1, 2, 4 or 8 bytes."),
            ('a', _) | ('f', None | Some(1)) => 8,
            ('c' | 's', None) | ('s', Some(8)) => 1,
            (_, size) => size.unwrap_or(4).into(),
        };
        let first = match (count < 0, format) {
            (false, _) => start,
            (true, 's') => (0..units).fold(start, |end, _| self.string_before(end, size)),
            (true, _) => start.plus((units * size).wrapping_neg()),
        };
        let (mut dump, last) = match format {
            's' => self.examine_strings(first, units, size),
            _ => self.examine_numbers(first, units, format, size),
        };
        if count < 0 {
            dump.next = first;
        }
        Ok((dump, last))
    }

    fn row(&self, address: Address) -> MemoryRow {
        let symbol = self.modules.symbol_offset(address.offset).filter(|_| address.space == Space::Global);
        MemoryRow { address, symbol, cells: Vec::new() }
    }

    fn examine_numbers(
        &self,
        first: Address,
        units: u64,
        format: char,
        size: u64,
    ) -> (MemoryDump, Option<Value>) {
        let per_row = match (format, size) {
            ('a', _) | (_, 8) => 2,
            (_, 4) => 4,
            _ => 8,
        };
        let ty = unit_type(format, size);
        let options = PrintOptions {
            format: Some(if format == 'x' { 'z' } else { format }),
            ..PrintOptions::default()
        };
        let mut dump = MemoryDump { rows: Vec::new(), next: first, error: None };
        let mut last = None;
        for index in 0..units {
            let unit = Value::in_memory(ty.clone(), dump.next);
            let cell = match format {
                't' => self.bits(&unit).map(|bits| format!("{bits:00$b}", size as usize * 8)),
                _ => self.print(&unit, &options, Style::Listed),
            };
            match cell {
                Ok(cell) => match dump.rows.last_mut().filter(|_| index % per_row != 0) {
                    Some(row) => row.cells.push(cell),
                    None => dump.rows.push(MemoryRow { cells: vec![cell], ..self.row(dump.next) }),
                },
                Err(error) => return (MemoryDump { error: Some(error.to_string()), ..dump }, last),
            }
            (dump.next, last) = (dump.next.plus(size), Some(unit));
        }
        (dump, last)
    }

    fn examine_strings(&self, first: Address, count: u64, width: u64) -> (MemoryDump, Option<Value>) {
        let encoding = match width {
            1 => Encoding::NARROW,
            2 => Encoding::UTF16,
            _ => Encoding::UTF32,
        };
        let options = PrintOptions::default();
        let mut dump = MemoryDump { rows: Vec::new(), next: first, error: None };
        for _ in 0..count {
            let mut printer = Printer::new(self, &options, Style::Listed);
            let length = printer.c_string(dump.next, encoding);
            dump.rows.push(MemoryRow { cells: vec![printer.out], ..self.row(dump.next) });
            dump.next = dump.next.plus(length);
            if length == 0 {
                break;
            }
        }
        let last = dump.rows.last().map(|row| Value::in_memory(BUILTIN.char.clone(), row.address));
        (dump, last)
    }

    /// The start of the string whose closing zero is just before `end`.
    fn string_before(&self, end: Address, width: u64) -> Address {
        let back = |units: u64| end.plus((units * width).wrapping_neg());
        let ty = types::sized_integer(width, false);
        let is_text =
            |units: &u64| self.bits(&Value::in_memory(ty.clone(), back(*units))).is_ok_and(|unit| unit != 0);
        back((2..=LONGEST_LOOK_BACK).take_while(is_text).last().unwrap_or(1))
    }
}

fn unit_type(format: char, size: u64) -> Type {
    match (format, size) {
        ('f', 2) => BUILTIN.half.clone(),
        _ => types::sized_integer(size, true),
    }
}
