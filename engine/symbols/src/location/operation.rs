//! Decodes a DWARF expression: AMD's operations here, the standard ones through gimli.

use anyhow::{Context as _, Result, bail};
use gimli::{Encoding, EndianSlice, LittleEndian, Reader as _};

pub(crate) type Bytes<'a> = EndianSlice<'a, LittleEndian>;
pub(super) type Standard<'a> = gimli::Operation<Bytes<'a>>;

/// `DW_OP_LLVM_user`, which a second opcode follows.
const LLVM_USER: u8 = 0xe9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operation<'a> {
    Standard(Standard<'a>),
    FormAddress,
    PushLane,
    Offset,
    OffsetBy(u64),
    BitOffset,
    EntryRegister(u64),
    Undefined,
    SpaceRegisterOffset {
        register: u64,
        offset: i64,
    },
    PieceEnd,
    Extend {
        bits: u64,
        count: u64,
    },
    SelectPieces {
        bits: u64,
        count: u64,
    },
    /// An SGPR, or the lane's part of a VGPR, and nothing beyond it. Only normalisation makes this.
    Word(u64),
}

/// An operation, with the bytes of the expression that it came from, which branches refer to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step<'a> {
    pub operation: Operation<'a>,
    pub start: usize,
    pub end: usize,
}

pub(super) fn decode(bytes: &[u8], encoding: Encoding) -> Result<Vec<Step<'_>>> {
    let mut rest = Bytes::new(bytes, LittleEndian);
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let start = bytes.len() - rest.len();
        let operation = decode_one(&mut rest, encoding)
            .with_context(|| format!("DWARF operation {:#x} is unknown or damaged", bytes[start]))?;
        steps.push(Step { operation, start, end: bytes.len() - rest.len() });
    }
    Ok(steps)
}

fn decode_one<'a>(bytes: &mut Bytes<'a>, encoding: Encoding) -> Result<Operation<'a>> {
    if bytes.first() != Some(&LLVM_USER) {
        return Ok(Operation::Standard(Standard::parse(bytes, encoding)?));
    }
    bytes.skip(1)?;
    Ok(match bytes.read_uleb128()? {
        1 => Operation::Standard(Standard::Nop),
        2 => Operation::FormAddress,
        3 => Operation::PushLane,
        4 => Operation::Offset,
        5 => Operation::OffsetBy(bytes.read_uleb128()?),
        6 => Operation::BitOffset,
        7 => Operation::EntryRegister(bytes.read_uleb128()?),
        8 => Operation::Undefined,
        9 => {
            Operation::SpaceRegisterOffset { register: bytes.read_uleb128()?, offset: bytes.read_sleb128()? }
        }
        10 => Operation::PieceEnd,
        11 => Operation::Extend { bits: bytes.read_uleb128()?, count: bytes.read_uleb128()? },
        12 => Operation::SelectPieces { bits: bytes.read_uleb128()?, count: bytes.read_uleb128()? },
        other => bail!("extension {other}"),
    })
}
