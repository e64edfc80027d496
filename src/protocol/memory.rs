//! Reads a range of memory that may have holes.

use anyhow::{Result, ensure};
use wavebreak_api::request::ReadMemory;
use wavebreak_api::{Address, Focus};
use wavebreak_engine::Engine;

const LARGEST_TRANSFER: usize = 16 << 20;
const PAGE: usize = 4096;

/// Bytes that could be read, `offset` into the range.
pub struct Block {
    pub offset: usize,
    pub bytes: Vec<u8>,
}

pub fn check_length(length: usize) -> Result<usize> {
    ensure!(
        length <= LARGEST_TRANSFER,
        "{length} bytes are too many at once; the limit is {LARGEST_TRANSFER}."
    );
    Ok(length)
}

/// How many bytes lie between `address` and the next page, where access may be different.
pub fn rest_of_page(address: Address) -> usize {
    PAGE - address.offset as usize % PAGE
}

pub fn readable_blocks(
    engine: &Engine,
    focus: Option<Focus>,
    start: Address,
    length: usize,
) -> Result<Vec<Block>> {
    check_length(length)?;
    let (mut blocks, mut offset) = (Vec::new(), 0);
    while offset < length {
        let read = |length| engine.call(ReadMemory { focus, address: start.plus(offset as u64), length });
        // One byte first, since a hole may have thousands of pages.
        let bytes = if read(1)?.is_empty() { Vec::new() } else { read(length - offset)? };
        let end = offset + bytes.len();
        blocks.extend((end > offset).then_some(Block { offset, bytes }));
        offset = end + rest_of_page(start.plus(end as u64));
    }
    Ok(blocks)
}

/// Two digits for each byte.
pub fn hexadecimal(bytes: &[u8], separator: &str) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(separator)
}
