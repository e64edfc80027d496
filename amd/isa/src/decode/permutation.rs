//! Lane permutations that are fixed in the code: DPP and `ds_swizzle`.

use super::operands::VECTOR;
use super::vector_formats::Fields;
use super::{Decoder, Result, bit, bits};
use crate::instruction::Permutation;
use crate::lanes::MAX_LANES;

const DPP16: u32 = 250;
const DPP8: u32 = 233;
const DPP8_READING_INACTIVE: u32 = 234;
const ROW: u32 = 16;
const LAST_LANE: u32 = MAX_LANES as u32 - 1;

/// A permutation in which every lane writes, and reads zero from an inactive one.
pub fn total(source_of: impl Fn(u32) -> u32) -> Box<Permutation> {
    let sources = std::array::from_fn(|lane| Some(source_of(lane as u32) as u8));
    Box::new(Permutation { sources, enabled: u64::MAX, zero_fills: true, reads_inactive: false })
}

impl Decoder<'_> {
    /// Reads the DPP dword, if the first source announces one. Returns its bits for negation and
    /// absolute value, if it has them.
    pub fn data_parallel(&mut self, fields: &mut Fields) -> Result<Option<u32>> {
        let code = fields.sources[0];
        if code != DPP16 && (self.is_gfx9() || !matches!(code, DPP8 | DPP8_READING_INACTIVE)) {
            return Ok(None);
        }
        let dword = self.next_dword()?;
        fields.sources[0] = VECTOR + bits(dword, 7, 0);
        if code != DPP16 {
            let mut permutation = total(|lane| lane & !7 | dword >> (8 + 3 * (lane % 8)) & 7);
            permutation.reads_inactive = code == DPP8_READING_INACTIVE;
            fields.permutation = Some(permutation);
            return Ok(None);
        }

        let (rows, banks) = (bits(dword, 31, 28), bits(dword, 27, 24));
        let mut permutation = Permutation {
            sources: [None; _],
            enabled: 0,
            zero_fills: bit(dword, 19),
            reads_inactive: bit(dword, 18) && !self.is_gfx9(),
        };
        for lane in 0..=LAST_LANE {
            permutation.sources[lane as usize] =
                self.dpp_source(bits(dword, 16, 8), lane)?.map(|lane| lane as u8);
            permutation.enabled |= u64::from(bit(rows, lane / ROW) && bit(banks, lane % ROW / 4)) << lane;
        }
        self.list_modifier(true, format_args!("row_mask:{rows:#x} bank_mask:{banks:#x}"));
        self.list_modifier(permutation.zero_fills, "bound_ctrl:1");
        fields.permutation = Some(Box::new(permutation));
        Ok(Some(bits(dword, 23, 20)))
    }

    fn dpp_source(&self, control: u32, lane: u32) -> Result<Option<u32>> {
        let (row, column, count) = (lane & !(ROW - 1), lane % ROW, control % ROW);
        Ok(match (control, self.is_gfx9()) {
            (0x000..=0x0ff, _) => Some(within_quad(control, lane)),
            (0x101..=0x10f, _) => (column + count < ROW).then_some(lane + count), // row_shl
            (0x111..=0x11f, _) => column.checked_sub(count).map(|column| row + column), // row_shr
            (0x121..=0x12f, _) => Some(row + (column + ROW - count) % ROW),       // row_ror
            (0x130, true) => (lane < LAST_LANE).then_some(lane + 1),              // wave_shl
            (0x134, true) => Some((lane + 1) & LAST_LANE),                        // wave_rol
            (0x138, true) => lane.checked_sub(1),                                 // wave_shr
            (0x13c, true) => Some(lane.wrapping_sub(1) & LAST_LANE),              // wave_ror
            (0x140, _) => Some(lane ^ 15),                                        // row_mirror
            (0x141, _) => Some(lane ^ 7),                                         // row_half_mirror
            (0x142, true) => row.checked_sub(1),                                  // row_bcast:15
            (0x143, true) => (lane > 31).then_some(31),                           // row_bcast:31
            (0x150..=0x15f, _) => Some(row + count),                              // row_newbcast, row_share
            (0x160..=0x16f, false) => Some(lane ^ count),                         // row_xmask
            _ => return Err(self.unsupported()),
        })
    }

    pub fn swizzle(&self, pattern: u32) -> Result<Box<Permutation>> {
        let (and, or, xor) = (bits(pattern, 4, 0), bits(pattern, 9, 5), bits(pattern, 14, 10));
        Ok(match pattern {
            0x0000..0x8000 => total(|lane| lane & 32 | (lane & and | or) ^ xor),
            0x8000..0xc000 => total(|lane| within_quad(pattern, lane)),
            // A rotation, which leaves the bits of `and` alone.
            0xc000..0xe000 => total(|lane| {
                let rotated = if bit(pattern, 10) { lane.wrapping_sub(or) } else { lane + or };
                lane & (32 | and) | rotated & 31 & !and
            }),
            _ => return Err(self.unsupported()),
        })
    }
}

fn within_quad(selectors: u32, lane: u32) -> u32 {
    lane & !3 | selectors >> (2 * (lane % 4)) & 3
}
