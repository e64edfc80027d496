//! `-data-` for expressions and memory.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::{Examine, ReadMemory, WriteMemory};
use wavebreak_api::{Address, Failure, Purpose};

use super::Handler::Answers;
use super::call::number;
use super::record::padded;
use super::{Call, Commands, Fields, Server};
use crate::protocol::{Block, check_length, hexadecimal, readable_blocks};

pub const COMMANDS: Commands = &[
    ("data-evaluate-expression", Answers(evaluate)),
    ("data-read-memory", Answers(read_table)),
    ("data-read-memory-bytes", Answers(read_bytes)),
    ("data-write-memory-bytes", Answers(write_bytes)),
];

const LARGEST_TABLE: usize = 1 << 20;
const UNREADABLE: &str = "Unable to read memory.";

fn evaluate(server: &mut Server, call: Call) -> Result<Fields> {
    let [expression] = call.exactly("EXPRESSION")?;
    let value = server.session.viewpoint(call.focus).evaluate(expression, Purpose::Execute)?;
    Ok(Fields::new().text("value", value.text))
}

fn address(server: &Server, call: &Call, expression: &str, offset: i64) -> Result<Address> {
    Ok(server.session.viewpoint(call.focus).address_of(expression)?.plus(offset.cast_unsigned()))
}

/// In decimal, or in hexadecimal after `0x`.
fn literal<T: FromStr>(word: &str, what: &str) -> Result<T> {
    let hexadecimal = word.split_once("0x").filter(|(sign, _)| matches!(*sign, "" | "-"));
    let decimal = hexadecimal
        .and_then(|(sign, digits)| Some(format!("{sign}{}", u64::from_str_radix(digits, 16).ok()?)));
    number(decimal.as_deref().unwrap_or(word), what)
}

fn take_offset(call: &mut Call) -> Result<i64> {
    call.take_value("-o")?.map_or(Ok(0), |offset| literal(&offset, "the -o option"))
}

fn parse_length(word: &str) -> Result<usize> {
    check_length(literal(word, "the length")?)
}

fn read_bytes(server: &mut Server, mut call: Call) -> Result<Fields> {
    let offset = take_offset(&mut call)?;
    let [start, length] = call.exactly("[-o OFFSET] ADDRESS LENGTH")?;
    let (start, length) = (address(server, &call, start, offset)?, parse_length(length)?);
    let blocks = readable_blocks(&server.session.engine, call.focus, start, length)?;
    ensure!(!blocks.is_empty(), UNREADABLE);
    let describe = |Block { offset, bytes }| {
        let begin = start.plus(offset as u64);
        Fields::new()
            .text("begin", padded(begin))
            .text("offset", padded(Address::global(offset as u64)))
            .text("end", padded(begin.plus(bytes.len() as u64)))
            .text("contents", hexadecimal(&bytes, ""))
    };
    Ok(Fields::new().tuples("memory", blocks.into_iter().map(describe)))
}

fn write_bytes(server: &mut Server, call: Call) -> Result<Fields> {
    let (start, digits, length) = match call.operands()[..] {
        [start, digits] => (start, digits, digits.len() / 2),
        [start, digits, length] => (start, digits, parse_length(length)?),
        _ => return call.misused("ADDRESS CONTENTS [LENGTH]"),
    };
    let byte = |index| u8::from_str_radix(digits.get(index..index + 2)?, 16).ok();
    let pattern: Option<Vec<_>> = (0..digits.len()).step_by(2).map(byte).collect();
    let pattern = pattern.context("The contents must be pairs of hexadecimal digits.")?;
    let (focus, address) = (call.focus.ok_or(Failure::NoProcess)?, address(server, &call, start, 0)?);
    let bytes = pattern.into_iter().cycle().take(length).collect();
    server.session.engine.call(WriteMemory { focus, address, bytes })?;
    Ok(Fields::new())
}

/// The older command, whose answer is a table of words.
fn read_table(server: &mut Server, mut call: Call) -> Result<Fields> {
    const USAGE: &str = "[-o OFFSET] ADDRESS FORMAT WORD-SIZE ROWS COLUMNS [CHARACTER]";
    let offset = take_offset(&mut call)?;
    let [start, format, size, rows, columns, filler @ ..] = &call.operands()[..] else {
        return call.misused(USAGE);
    };
    let (focus, address) = (call.focus, address(server, &call, start, offset)?);
    let (format, size): (char, u8) = (number(format, "the format")?, number(size, "the word size")?);
    let (rows, columns): (usize, usize) = (number(rows, "the rows")?, number(columns, "the columns")?);
    ensure!("xzotducfa".contains(format), "The format must be one of x, z, o, t, d, u, c, f and a.");
    ensure!(matches!(size, 1 | 2 | 4 | 8), "The word size must be 1, 2, 4 or 8.");
    let row_length = columns.saturating_mul(size.into());
    let length = row_length.saturating_mul(rows);
    ensure!((1..=LARGEST_TABLE).contains(&length), "The table must have from 1 to {LARGEST_TABLE} bytes.");

    let bytes = server.session.engine.call(ReadMemory { focus, address, length })?;
    ensure!(!bytes.is_empty(), UNREADABLE);
    let count = (bytes.len() / usize::from(size)) as i64;
    let dump = server.session.engine.call(Examine { focus, address, count, format, size: Some(size) })?;
    let mut words = dump.rows.into_iter().flat_map(|row| row.cells).chain(std::iter::repeat("N/A".into()));
    let filler = filler.first().and_then(|word| word.chars().next());
    let row = |start: usize| {
        let text =
            filler.map(|filler| as_characters(bytes.get(start..).unwrap_or_default(), row_length, filler));
        let fields = Fields::new().text("addr", padded(address.plus(start as u64)));
        fields.texts("data", words.by_ref().take(columns)).maybe("ascii", text)
    };
    let (later, earlier) =
        (|by| padded(address.plus(by as u64)), |by| padded(address.plus((by as u64).wrapping_neg())));
    Ok(Fields::new()
        .text("addr", padded(address))
        .text("nr-bytes", bytes.len())
        .text("total-bytes", length)
        .text("next-row", later(row_length))
        .text("prev-row", earlier(row_length))
        .text("next-page", later(length))
        .text("prev-page", earlier(length))
        .tuples("memory", (0..length).step_by(row_length).map(row)))
}

/// `X` stands for what cannot be read, and `filler` for what cannot be shown.
fn as_characters(bytes: &[u8], length: usize, filler: char) -> String {
    let character = |index| match bytes.get(index) {
        Some(&byte @ b' '..=b'~') => byte.into(),
        Some(_) => filler,
        None => 'X',
    };
    (0..length).map(character).collect()
}
