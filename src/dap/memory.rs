//! Memory and instructions. A reference is an address as we print it, such as `0x1000` or `local#0x40`.

use anyhow::{Context, Result, ensure};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use wavebreak_api::request::{Disassemble, ReadMemory, WriteMemory};
use wavebreak_api::{Address, CodeAddress, CodeRange, Failure, Instruction, Space};

use super::adapter::Adapter;
use crate::protocol::{check_length, hexadecimal, readable_blocks, rest_of_page};

const MOST_INSTRUCTIONS: usize = 100_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    #[serde(alias = "instructionReference")]
    memory_reference: String,
    offset: Option<i64>,
}

impl Location {
    pub fn address(&self) -> Result<Address> {
        let reference = &self.memory_reference;
        let (space, number) = reference.split_once('#').unwrap_or((Space::Global.name(), reference));
        let space = Space::ALL.into_iter().find(|known| known.name() == space);
        let offset =
            number.strip_prefix("0x").map_or(number.parse(), |digits| u64::from_str_radix(digits, 16));
        let (space, offset) =
            space.zip(offset.ok()).with_context(|| format!("\"{reference}\" is not an address."))?;
        Ok(Address { space, offset }.plus(self.offset.unwrap_or(0).cast_unsigned()))
    }
}

#[derive(Deserialize)]
pub struct Read {
    #[serde(flatten)]
    location: Location,
    count: usize,
}

pub fn read(adapter: &mut Adapter, Read { location, count }: Read) -> Result<Json> {
    let (count, address) = (check_length(count)?, location.address()?);
    let blocks = readable_blocks(&adapter.session.engine, adapter.session.selection.focus(), address, count)?;
    let mut blocks = blocks.into_iter().peekable();
    let bytes = blocks.next_if(|block| block.offset == 0).map(|block| block.bytes).unwrap_or_default();
    // The editor skips so many, and asks again.
    let unreadable = blocks.next().map_or(count, |block| block.offset) - bytes.len();
    Ok(json!({
        "address": format!("{:#x}", address.offset),
        "data": BASE64.encode(bytes),
        "unreadableBytes": (unreadable > 0).then_some(unreadable),
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    #[serde(flatten)]
    location: Location,
    data: String,
    allow_partial: Option<bool>,
}

/// Unless a part will do, it writes all or nothing.
pub fn write(adapter: &mut Adapter, Write { location, data, allow_partial }: Write) -> Result<Json> {
    let bytes = BASE64.decode(data).context("The data is not base64")?;
    let (focus, start) = (adapter.session.selection.focus().ok_or(Failure::NoProcess)?, location.address()?);
    let engine = &adapter.session.engine;
    let write = |address, bytes: &[u8]| engine.call(WriteMemory { focus, address, bytes: bytes.into() });
    let before = engine.call(ReadMemory { focus: Some(focus), address: start, length: bytes.len() })?;
    let (is_whole, end) = (allow_partial != Some(true), start.plus(before.len() as u64));
    ensure!(!is_whole || before.len() == bytes.len(), "Cannot access memory at address {end}");

    // Only trying tells whether a page that can be read can also be written.
    let mut written = 0;
    while written < before.len() {
        let address = start.plus(written as u64);
        let page = &bytes[written..before.len().min(written + rest_of_page(address))];
        match write(address, page) {
            Ok(()) => written += page.len(),
            Err(_) if !is_whole && written > 0 => break,
            Err(failure) if written == 0 => return Err(failure.into()),
            Err(failure) => return Err(write(start, &before[..written]).err().unwrap_or(failure).into()),
        }
    }
    Ok(json!({ "offset": location.offset.unwrap_or(0), "bytesWritten": written }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    #[serde(flatten)]
    location: Location,
    instruction_offset: Option<isize>,
    instruction_count: usize,
}

/// There must be exactly as many as were asked for, so placeholders stand where there is no code.
pub fn disassemble(adapter: &mut Adapter, request: Listing) -> Result<Json> {
    let (first, count) = (request.instruction_offset.unwrap_or(0), request.instruction_count);
    ensure!(
        first.unsigned_abs().max(count) <= MOST_INSTRUCTIONS,
        "The limit is {MOST_INSTRUCTIONS} instructions."
    );
    let (address, end) = (CodeAddress(request.location.address()?.offset), first + count as isize);
    let range =
        CodeRange::Around { address, before: first.min(0).unsigned_abs(), after: end.max(0).unsigned_abs() };
    let found =
        adapter.session.engine.call(Disassemble { focus: adapter.session.selection.focus(), range })?;

    let origin = found.partition_point(|instruction| instruction.place.address < address) as isize;
    let lowest = found.first().map_or(address, |first| first.place.address);
    let highest = found.last().map_or(address, |last| last.place.address.plus(last.bytes.len() as u64));
    let describe = |position: isize| match usize::try_from(origin + position) {
        Ok(index) if index < found.len() => instruction(adapter, &found[index]),
        Ok(index) => placeholder(highest.plus((index - found.len()) as u64)),
        Err(_) => placeholder(lowest.minus((origin + position).unsigned_abs() as u64)),
    };
    Ok(json!({ "instructions": (first..end).map(describe).collect::<Json>() }))
}

fn placeholder(address: CodeAddress) -> Json {
    json!({ "address": address.to_string(), "instruction": "??", "presentationHint": "invalid" })
}

fn instruction(adapter: &mut Adapter, Instruction { place, bytes, text, .. }: &Instruction) -> Json {
    json!({
        "address": place.address.to_string(),
        "instructionBytes": hexadecimal(bytes, " "),
        "instruction": text,
        "symbol": place.symbol.as_ref().map(|symbol| &symbol.name),
        "location": place.source.as_ref().map(|source| adapter.source(&source.file)),
        "line": place.source.as_ref().map(|source| adapter.client.its_line(source.line)),
    })
}
