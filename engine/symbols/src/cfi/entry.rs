//! Finds the entry that covers an address in `.eh_frame` or `.debug_frame`.
//!
//! gimli's reader gives up on a whole section at AMD's augmentation, so this one is our own.

use std::ops::Range;

use anyhow::{Context as _, Result, bail, ensure};
use gimli::{BaseAddresses, DwEhPe, EhFrameHdr, LittleEndian, Reader as _};

use crate::location::Bytes;
use crate::warnings::Warnings;

pub(super) const NAME: &str = "call frame information";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flavour {
    EhFrame,
    DebugFrame,
}

#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    pub flavour: Flavour,
    pub address: u64,
    pub bytes: &'a [u8],
}

/// A CIE: what the entries of many functions share.
pub(super) struct Common<'a> {
    pub code_alignment: u64,
    pub data_alignment: i64,
    pub return_column: u64,
    pub pointer_encoding: DwEhPe,
    pub is_signal_frame: bool,
    has_augmentation_data: bool,
    pub instructions: Bytes<'a>,
}

/// An FDE.
pub(super) struct Description<'a> {
    pub common: Common<'a>,
    pub range: Range<u64>,
    pub instructions: Bytes<'a>,
}

struct Record<'a> {
    /// Where its CIE is, or `None` if it is one.
    common_offset: Option<usize>,
    body: Bytes<'a>,
    next_offset: usize,
}

impl<'a> Section<'a> {
    /// The start of each function and the offset of its entry, sorted. Damaged entries are left out.
    pub fn index(self, warnings: &Warnings) -> Vec<(u64, usize)> {
        const TERMINATOR: &[u8] = &[0; 4];
        let (mut index, mut offset) = (Vec::new(), 0);
        while offset < self.bytes.len() && !self.bytes[offset..].starts_with(TERMINATOR) {
            let Some(record) = warnings.check(NAME, self.record(offset)) else { break };
            let entry = record.common_offset.and_then(|_| warnings.check(NAME, self.description(offset)));
            index.extend(entry.map(|entry| (entry.range.start, offset)));
            offset = record.next_offset;
        }
        index.sort_unstable();
        index
    }

    /// Searches the table that the linker made.
    pub fn search_header(self, header_address: u64, header: &[u8], pc: u64) -> Option<usize> {
        let bases = BaseAddresses::default().set_eh_frame_hdr(header_address).set_eh_frame(self.address);
        let header = EhFrameHdr::new(header, LittleEndian).parse(&bases, 8).ok()?;
        let address = header.table()?.lookup(pc, &bases).ok()?.direct().ok()?;
        Some(address.checked_sub(self.address)? as usize)
    }

    pub fn description(self, offset: usize) -> Result<Description<'a>> {
        let Record { common_offset, mut body, .. } = self.record(offset)?;
        let common = self.common(common_offset.context("a common entry in the place of a function's")?)?;
        let start = self.pointer(&mut body, common.pointer_encoding)?;
        let length = self.pointer(&mut body, common.pointer_encoding.format())?;
        if common.has_augmentation_data {
            let size = body.read_uleb128()?;
            body.skip(size as usize)?;
        }
        Ok(Description { common, range: start..start.saturating_add(length), instructions: body })
    }

    pub fn pointer(self, bytes: &mut Bytes, encoding: DwEhPe) -> Result<u64> {
        let here =
            self.address.wrapping_add(bytes.as_ptr().addr().wrapping_sub(self.bytes.as_ptr().addr()) as u64);
        let value = match encoding.format() {
            gimli::DW_EH_PE_absptr | gimli::DW_EH_PE_udata8 | gimli::DW_EH_PE_sdata8 => bytes.read_u64()?,
            gimli::DW_EH_PE_udata4 => bytes.read_u32()?.into(),
            gimli::DW_EH_PE_sdata4 => bytes.read_i32()? as u64,
            gimli::DW_EH_PE_udata2 => bytes.read_u16()?.into(),
            gimli::DW_EH_PE_sdata2 => bytes.read_i16()? as u64,
            gimli::DW_EH_PE_uleb128 => bytes.read_uleb128()?,
            gimli::DW_EH_PE_sleb128 => bytes.read_sleb128()? as u64,
            _ => bail!("pointer encoding {:#x}", encoding.0),
        };
        match encoding.application() {
            gimli::DW_EH_PE_absptr => Ok(value),
            gimli::DW_EH_PE_pcrel => Ok(here.wrapping_add(value)),
            _ => bail!("pointer encoding {:#x}", encoding.0),
        }
    }

    fn record(self, offset: usize) -> Result<Record<'a>> {
        let mut rest =
            Bytes::new(self.bytes.get(offset..).context("an entry outside its section")?, LittleEndian);
        let (length, format) = rest.read_initial_length()?;
        let id_offset = self.bytes.len() - rest.len();
        let mut body = rest.split(length)?;
        let is_wide = format == gimli::Format::Dwarf64 && self.flavour == Flavour::DebugFrame;
        let id = if is_wide { body.read_u64()? } else { body.read_u32()?.into() };
        let common_offset = match self.flavour {
            Flavour::EhFrame => (id != 0).then(|| id_offset.wrapping_sub(id as usize)),
            Flavour::DebugFrame => (id != u64::MAX && id != u32::MAX.into()).then_some(id as usize),
        };
        Ok(Record { common_offset, body, next_offset: id_offset + length })
    }

    fn common(self, offset: usize) -> Result<Common<'a>> {
        let Record { common_offset, mut body, .. } = self.record(offset)?;
        ensure!(common_offset.is_none(), "a function's entry in the place of a common one");
        let version = body.read_u8()?;
        let augmentation = body.read_null_terminated_slice()?.slice();
        if version >= 4 {
            ensure!((body.read_u8()?, body.read_u8()?) == (8, 0), "addresses that do not have 64 bits");
        }
        let mut common = Common {
            code_alignment: body.read_uleb128()?,
            data_alignment: body.read_sleb128()?,
            return_column: if version == 1 { body.read_u8()?.into() } else { body.read_uleb128()? },
            pointer_encoding: gimli::DW_EH_PE_absptr,
            is_signal_frame: augmentation == b"S",
            has_augmentation_data: augmentation.starts_with(b"z"),
            instructions: body,
        };
        match augmentation {
            [b'z', letters @ ..] => self.augment(&mut common, letters)?,
            // AMD's `[llvm:v0.0]` only announces its operations.
            [] | [b'S'] | [b'[', ..] => {}
            _ => bail!("an unknown augmentation"),
        }
        Ok(common)
    }

    fn augment(self, common: &mut Common, letters: &[u8]) -> Result<()> {
        let size = common.instructions.read_uleb128()?;
        let mut data = common.instructions.split(size as usize)?;
        for letter in letters {
            match letter {
                b'R' => common.pointer_encoding = DwEhPe(data.read_u8()?),
                b'S' => common.is_signal_frame = true,
                b'L' => data.skip(1)?,
                b'P' => {
                    let encoding = DwEhPe(data.read_u8()?);
                    self.pointer(&mut data, encoding.format())?;
                }
                _ => break,
            }
        }
        Ok(())
    }
}
