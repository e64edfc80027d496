//! Examining memory, and copying it to a file.

use std::fs::File;
use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::{Disassemble, EvaluateAddress, Examine, ReadMemory};
use wavebreak_api::{Address, CodeAddress, CodeRange};
use wavebreak_engine::private_file;

use super::arguments::{parse_path, required, split_first, split_format};
use super::{Interpreter, describe, disassembly};
use crate::text::{Role, Text};

const MOST_INSTRUCTIONS: usize = 100_000;
pub const BYTES_AT_ONCE: u64 = 1 << 20;

/// What a bare `x` carries on with.
#[derive(Default)]
pub struct Examining {
    format: Format,
    next: Option<Address>,
}

#[derive(Clone, Copy)]
struct Format {
    count: i64,
    letter: char,
    size: Option<u8>,
}

impl Default for Format {
    fn default() -> Format {
        Format { count: 1, letter: 'x', size: None }
    }
}

impl Format {
    /// What `text` leaves out is as it was, but for the count.
    fn followed_by(self, text: &str) -> Result<Format> {
        let (count, letters) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let count = match count {
            "" => 1,
            "-" => -1,
            count => count.parse().ok().with_context(|| format!("Invalid count \"{count}\"."))?,
        };
        let (mut letter, mut size) = (self.letter, None);
        for given in letters.chars() {
            match "bhwg".find(given) {
                Some(power) => size = Some(1 << power),
                None if "xduotzcfasi".contains(given) => letter = given,
                None => bail!("Undefined output format \"{given}\"."),
            }
        }
        let keeps_size = "xduotz".contains(letter) || letter == 'f' && self.size >= Some(4);
        Ok(Format { count, letter, size: size.or(self.size.filter(|_| keeps_size)) })
    }
}

struct Examined {
    rows: Vec<Text>,
    next: Address,
    error: Option<String>,
}

impl Interpreter {
    pub(super) fn address_of(&mut self, expression: &str) -> Result<Address> {
        Ok(self
            .engine
            .call(EvaluateAddress { focus: self.selection.focus(), expression: expression.into() })?)
    }
}

pub fn examine(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (format, expression) = split_format(text);
    let last = interpreter.examining.format;
    let format = if text.is_empty() { last } else { last.followed_by(format)? };
    let address = match expression {
        "" => interpreter.examining.next.context("Argument required (starting display address).")?,
        expression => interpreter.address_of(expression)?,
    };
    let Examined { rows, next, error } = read(interpreter, format, address)?;
    interpreter.examining = Examining { format, next: Some(next) };
    for row in rows {
        interpreter.check_interrupt()?;
        interpreter.say(row);
    }
    error.map_or(Ok(()), |error| bail!(error))
}

/// The rows that `x` would print, leaving where a bare `x` carries on as it is.
pub fn preview(interpreter: &mut Interpreter, format: &str, expression: &str) -> Result<Vec<Text>> {
    let address = interpreter.address_of(expression)?;
    let Examined { rows, error, .. } = read(interpreter, Format::default().followed_by(format)?, address)?;
    Ok(rows.into_iter().chain(error.map(|error| Text::styled(Role::Note, format!("<{error}>")))).collect())
}

fn read(interpreter: &mut Interpreter, format: Format, address: Address) -> Result<Examined> {
    let Format { count, letter, size } = format;
    if letter == 'i' {
        return read_instructions(interpreter, count, address);
    }
    let dump = interpreter.call(Examine {
        focus: interpreter.selection.focus(),
        address,
        count,
        format: letter,
        size,
    })?;
    let rows = dump.rows.iter().filter(|row| !row.cells.is_empty()).map(|row| {
        let start = Text::styled(Role::Address, row.address).then(describe::symbol(row.symbol.as_ref()));
        start.plain(":\t").plain(row.cells.join("\t"))
    });
    Ok(Examined { rows: rows.collect(), next: dump.next, error: dump.error })
}

fn read_instructions(interpreter: &mut Interpreter, count: i64, address: Address) -> Result<Examined> {
    let wanted = count.unsigned_abs() as usize;
    ensure!(wanted <= MOST_INSTRUCTIONS, "At most {MOST_INSTRUCTIONS} instructions can be examined at once.");
    let (before, after) = if count < 0 { (wanted, 0) } else { (0, wanted) };
    let range = CodeRange::Around { address: CodeAddress(address.offset), before, after };
    let instructions = interpreter.call(Disassemble { focus: interpreter.selection.focus(), range })?;
    let next = match count < 0 {
        true => instructions.first().map(|first| first.place.address),
        false => instructions.last().map(|last| last.place.address.plus(last.bytes.len() as u64)),
    };
    let next = next.map_or(address, Address::from);
    let pc = interpreter.selected_pc();
    let rows = instructions.iter().map(|instruction| {
        let place = &instruction.place;
        let start = disassembly::pc_mark(place.address, pc).with(Role::Address, place.address);
        start.then(describe::symbol(place.symbol.as_ref())).plain(":\t").then(disassembly::text(instruction))
    });
    let error = (instructions.len() < wanted).then(|| format!("Cannot access memory at address {next}"));
    Ok(Examined { rows: rows.collect(), next, error })
}

pub fn dump(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (file, range) = split_first(text);
    let (path, (start, end)) = (parse_path(file)?, split_first(range));
    let start = interpreter.address_of(required(start, "start address")?)?;
    let end = interpreter.address_of(required(end, "stop address")?)?;
    ensure!(start.offset < end.offset, "Invalid memory address range (start >= end).");
    private_file::replace(&path, |file| copy_memory(interpreter, start, end, file)).map_err(|error| {
        if error.is::<io::Error>() {
            error.context(format!("Cannot write {}", path.display()))
        } else {
            error
        }
    })
}

fn copy_memory(interpreter: &mut Interpreter, start: Address, end: Address, mut file: &File) -> Result<()> {
    for offset in (start.offset..end.offset).step_by(BYTES_AT_ONCE as usize) {
        interpreter.check_interrupt()?;
        let (address, length) =
            (Address { offset, ..start }, BYTES_AT_ONCE.min(end.offset - offset) as usize);
        let bytes =
            interpreter.engine.call(ReadMemory { focus: interpreter.selection.focus(), address, length })?;
        ensure!(
            bytes.len() == length,
            "Cannot access memory at address {}",
            address.plus(bytes.len() as u64)
        );
        file.write_all(&bytes)?;
    }
    Ok(())
}
