//! Reads VOP1, VOP2, VOPC, VOP3 and VOPD, with their SDWA and DPP extensions, into one set of [`Fields`].

use super::operands::{VCC, VECTOR};
use super::{Decoder, Result, bit, bits};
use crate::instruction::{Action, Field, Part, Permutation};

const SDWA: u32 = 249;
const SELECTIONS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
/// Where VOP3's opcodes embed those of the shorter formats.
const VOP2_IN_VOP3: u32 = 0x100;
const VOP1_IN_VOP3: u32 = 0x140;
const GFX11_VOP1_IN_VOP3: u32 = 0x180;
const SHORT_OPCODES: u32 = 0x80;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Encoding {
    /// VOP1, VOP2 and VOPC.
    #[default]
    Short,
    /// One half of VOPD.
    Dual,
    /// A short format's opcode in VOP3.
    Promoted,
    /// VOP3's own opcodes, and VOP3P.
    Long,
}

#[derive(Clone, Default)]
pub struct Fields {
    pub encoding: Encoding,
    /// Without its `v_`.
    pub name: &'static str,
    pub destination: u32,
    /// Where a comparison's result goes.
    pub comparison_target: u32,
    /// Where a carry goes. In VOP3 it takes the place of `absolute` and `high_halves`.
    pub carry_target: u32,
    pub sources: [u32; 3],
    /// A bit for each source.
    pub negated: u32,
    pub absolute: u32,
    /// A bit for each source, then one for the destination.
    pub high_halves: u32,
    pub clamp: bool,
    pub output_modifier: u32,
    /// SDWA's parts of the first two sources, and of the destination.
    pub selections: [Option<Field>; 2],
    pub part: Option<Part>,
    pub permutation: Option<Box<Permutation>>,
}

impl Fields {
    fn short(name: &'static str, destination: u32, first: u32, second: u32) -> Fields {
        let sources = [first, VECTOR + second, VCC];
        Fields { name, destination, comparison_target: VCC, carry_target: VCC, sources, ..Fields::default() }
    }
}

impl Decoder<'_> {
    pub fn short_vector(&mut self, dword: u32) -> Result<Action> {
        let (format, opcode) = match bits(dword, 30, 25) {
            0x3f => ("VOP1", bits(dword, 16, 9)),
            0x3e => ("VOPC", bits(dword, 24, 17)),
            opcode => ("VOP2", opcode),
        };
        let name = self.opcode(format, opcode)?;
        let mut fields = Fields::short(name, bits(dword, 24, 17), bits(dword, 8, 0), bits(dword, 16, 9));
        if fields.sources[0] == SDWA && self.is_gfx9() {
            self.sub_dword(format, &mut fields)?;
        } else if let Some(modifiers) = self.data_parallel(&mut fields)? {
            fields.negated = modifiers & 1 | modifiers >> 1 & 2;
            fields.absolute = modifiers >> 1 & 1 | modifiers >> 2 & 2;
        }
        self.vector(fields)
    }

    fn sub_dword(&mut self, format: &str, fields: &mut Fields) -> Result<()> {
        let dword = self.next_dword()?;
        fields.sources[0] = VECTOR + bits(dword, 7, 0);
        if format != "VOPC" {
            (fields.clamp, fields.output_modifier) = (bit(dword, 13), bits(dword, 15, 14));
            let unused = bits(dword, 12, 11);
            let field = self.selection("dst", bits(dword, 10, 8), unused == 1)?;
            self.list_modifier(
                true,
                ["dst_unused:UNUSED_PAD", "dst_unused:UNUSED_SEXT", "dst_unused:UNUSED_PRESERVE"]
                    [unused.min(2) as usize],
            );
            fields.part = Some(match (field, unused) {
                (None, _) => Part::Dwords(1),
                (Some(field), 2..) => Part::Preserving(field),
                (Some(field), _) => Part::Padding(field),
            });
        } else if bit(dword, 15) {
            fields.comparison_target = bits(dword, 14, 8);
        }
        for (position, name) in
            ["src0", "src1"].into_iter().enumerate().take(if format == "VOP1" { 1 } else { 2 })
        {
            let control = dword >> (16 + 8 * position);
            fields.selections[position] = self.selection(name, bits(control, 2, 0), bit(control, 3))?;
            fields.negated |= bits(control, 4, 4) << position;
            fields.absolute |= bits(control, 5, 5) << position;
            if bit(control, 7) {
                fields.sources[position] -= VECTOR;
            }
        }
        Ok(())
    }

    fn selection(&mut self, operand: &str, code: u32, signed: bool) -> Result<Option<Field>> {
        let name = self.supported(SELECTIONS.get(code as usize))?;
        self.list_modifier(true, format_args!("{operand}_sel:{name}"));
        Ok(match code as u8 {
            byte @ 0..4 => Some(Field { shift: 8 * byte, bits: 8, signed }),
            word @ 4..6 => Some(Field { signed, ..Field::half(word == 5) }),
            _ => None,
        })
    }

    pub fn long_vector(&mut self, dword: u32) -> Result<Action> {
        let opcode = bits(dword, 25, 16);
        let first_vop1 = if self.is_gfx9() { VOP1_IN_VOP3 } else { GFX11_VOP1_IN_VOP3 };
        let (format, opcode) = match opcode {
            ..VOP2_IN_VOP3 => ("VOPC", opcode),
            _ if opcode < first_vop1 => ("VOP2", opcode - VOP2_IN_VOP3),
            _ if opcode < first_vop1 + SHORT_OPCODES => ("VOP1", opcode - first_vop1),
            _ => ("VOP3", opcode),
        };
        let name = self.opcode(format, opcode)?;
        let mut fields = self.long_fields(name, dword)?;
        if format != "VOP3" {
            fields.encoding = Encoding::Promoted;
        }
        self.vector(fields)
    }

    /// Also reads VOP3P, which gives some of the fields other meanings.
    pub fn long_fields(&mut self, name: &'static str, dword: u32) -> Result<Fields> {
        let second = self.next_dword()?;
        let mut fields = Fields {
            encoding: Encoding::Long,
            name,
            destination: bits(dword, 7, 0),
            comparison_target: bits(dword, 7, 0),
            carry_target: bits(dword, 14, 8),
            sources: [bits(second, 8, 0), bits(second, 17, 9), bits(second, 26, 18)],
            negated: bits(second, 31, 29),
            absolute: bits(dword, 10, 8),
            high_halves: bits(dword, 14, 11),
            clamp: bit(dword, 15),
            output_modifier: bits(second, 28, 27),
            ..Fields::default()
        };
        if !self.is_gfx9() {
            self.data_parallel(&mut fields)?;
        }
        Ok(fields)
    }

    pub fn dual(&mut self, dword: u32) -> Result<Action> {
        let second = self.next_dword()?;
        let x = bits(second, 31, 24);
        // The two destinations lie in different banks.
        let y = bits(second, 23, 17) << 1 | !x & 1;
        let mut half = |opcode, destination, sources| {
            let name = self.opcode("VOPD", opcode)?.trim_start_matches("dual_");
            let fields = Fields::short(name, destination, bits(sources, 8, 0), bits(sources, 16, 9));
            self.alu(Fields { encoding: Encoding::Dual, ..fields })
        };
        Ok(Action::VectorPair(Box::new([
            half(bits(dword, 25, 22), x, dword)?,
            half(bits(dword, 21, 17), y, second)?,
        ])))
    }
}
