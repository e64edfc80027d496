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

/// From a DPP control and a lane to the lane that it reads, if there is one.
type Rule = fn(u32, u32) -> Option<u32>;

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
            fields.permutation = Some(self.within_eights(dword, code == DPP8_READING_INACTIVE));
            return Ok(None);
        }
        fields.permutation = Some(self.within_rows(dword)?);
        Ok(Some(bits(dword, 23, 20)))
    }

    /// DPP8.
    fn within_eights(&mut self, dword: u32, reads_inactive: bool) -> Box<Permutation> {
        let mut permutation = total(|lane| lane & !7 | dword >> (8 + 3 * (lane % 8)) & 7);
        permutation.reads_inactive = reads_inactive;
        let lanes: Vec<_> = permutation.sources[..8].iter().flatten().map(u8::to_string).collect();
        self.list_modifier(true, format_args!("dpp8:[{}]", lanes.join(",")));
        self.list_modifier(reads_inactive, "fi:1");
        permutation
    }

    /// DPP16.
    fn within_rows(&mut self, dword: u32) -> Result<Box<Permutation>> {
        let (control, rows, banks) = (bits(dword, 16, 8), bits(dword, 31, 28), bits(dword, 27, 24));
        let rule = self.dpp_rule(control)?;
        let mut permutation = Permutation {
            sources: [None; _],
            enabled: 0,
            zero_fills: bit(dword, 19),
            reads_inactive: bit(dword, 18) && !self.is_gfx9(),
        };
        for lane in 0..=LAST_LANE {
            permutation.sources[lane as usize] = rule(control, lane).map(|lane| lane as u8);
            permutation.enabled |= u64::from(bit(rows, lane / ROW) && bit(banks, lane % ROW / 4)) << lane;
        }
        self.list_modifier(true, format_args!("row_mask:{rows:#x} bank_mask:{banks:#x}"));
        self.list_modifier(permutation.zero_fills, "bound_ctrl:1");
        self.list_modifier(permutation.reads_inactive, "fi:1");
        Ok(Box::new(permutation))
    }

    /// Lists a DPP control, and returns its rule.
    fn dpp_rule(&mut self, control: u32) -> Result<Rule> {
        let (name, rule): (&str, Rule) = match (control, self.is_gfx9()) {
            (0x000..=0x0ff, _) => {
                let [a, b, c, d] = [0, 1, 2, 3].map(|lane| within_quad(control, lane));
                self.list_modifier(true, format_args!("quad_perm:[{a},{b},{c},{d}]"));
                return Ok(|control, lane| Some(within_quad(control, lane)));
            }
            (0x101..=0x10f, _) => {
                ("row_shl:", |by, lane| (lane % ROW + by % ROW < ROW).then(|| lane + by % ROW))
            }
            (0x111..=0x11f, _) => ("row_shr:", |by, lane| (lane % ROW >= by % ROW).then(|| lane - by % ROW)),
            (0x121..=0x12f, _) => ("row_ror:", |by, lane| Some(in_row(lane, lane.wrapping_sub(by)))),
            (0x130, true) => ("wave_shl:1", |_, lane| (lane < LAST_LANE).then_some(lane + 1)),
            (0x134, true) => ("wave_rol:1", |_, lane| Some((lane + 1) & LAST_LANE)),
            (0x138, true) => ("wave_shr:1", |_, lane| lane.checked_sub(1)),
            (0x13c, true) => ("wave_ror:1", |_, lane| Some(lane.wrapping_sub(1) & LAST_LANE)),
            (0x140, _) => ("row_mirror", |_, lane| Some(lane ^ 15)),
            (0x141, _) => ("row_half_mirror", |_, lane| Some(lane ^ 7)),
            (0x142, true) => ("row_bcast:15", |_, lane| in_row(lane, 0).checked_sub(1)),
            (0x143, true) => ("row_bcast:31", |_, lane| (lane > 31).then_some(31)),
            (0x150..=0x15f, true) => ("row_newbcast:", |column, lane| Some(in_row(lane, column))),
            (0x150..=0x15f, false) => ("row_share:", |column, lane| Some(in_row(lane, column))),
            (0x160..=0x16f, false) => ("row_xmask:", |mask, lane| Some(in_row(lane, lane ^ mask))),
            _ => return Err(self.unsupported()),
        };
        let count = if name.ends_with(':') { (control % ROW).to_string() } else { String::new() };
        self.list_modifier(true, format_args!("{name}{count}"));
        Ok(rule)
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

/// The lane in the same row as `lane` whose column is the low bits of `column`.
fn in_row(lane: u32, column: u32) -> u32 {
    lane / ROW * ROW + column % ROW
}
