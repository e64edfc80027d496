//! From dwords to an [`Instruction`].
//!
//! Each operand is listed as it is decoded, in the syntax of LLVM's assembler. So the text that names an
//! instruction in a fault, and that the tests compare with LLVM's, tells what would be executed.

mod memory;
mod operands;
mod packed;
mod permutation;
mod scalar;
mod vector;
mod vector_formats;

use std::fmt;

use crate::instruction::{Action, Alu, Instruction};
use crate::{Architecture, WaveSize, opcodes};

/// The length of the longest instruction.
pub const MAX_DWORDS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// In bytes.
    pub length: usize,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// The dwords end within the instruction.
    Truncated,
    /// No instruction starts with this dword.
    Unknown(u32),
    /// An instruction, or a form of one, that is not simulated.
    Unsupported { name: String, dword: u32 },
}

impl fmt::Display for DecodeError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Truncated => write!(formatter, "an incomplete instruction"),
            Self::Unknown(dword) => write!(formatter, "an unknown instruction ({dword:#010x})"),
            Self::Unsupported { name, dword } => write!(formatter, "{name} ({dword:#010x})"),
        }
    }
}

impl std::error::Error for DecodeError {}

pub fn decode(architecture: Architecture, size: WaveSize, pc: u64, dwords: &[u32]) -> Result<Instruction> {
    let mut decoder = Decoder::new(architecture, size, pc, dwords);
    let mut action = decoder.action()?;
    match &mut action {
        Action::Vector(alu) => alu.note_if_plain(),
        Action::VectorPair(pair) => pair.iter_mut().for_each(Alu::note_if_plain),
        _ => {}
    }
    Ok(Instruction { pc, next_pc: pc.wrapping_add(4 * decoder.length as u64), action })
}

/// Describes the instruction that starts `dwords`, as the interpreter understands it.
pub fn disassemble(architecture: Architecture, size: WaveSize, dwords: &[u32]) -> Result<Listing> {
    let mut decoder = Decoder::new(architecture, size, 0, dwords);
    decoder.listing = Some(Text::default());
    decoder.action()?;
    let Text { operands, modifiers } = decoder.listing.unwrap_or_default();
    Ok(Listing { length: 4 * decoder.length, text: operands + &modifiers })
}

type Result<T> = std::result::Result<T, DecodeError>;

#[derive(Default)]
struct Text {
    /// With the name in front.
    operands: String,
    modifiers: String,
}

struct Decoder<'a> {
    architecture: Architecture,
    size: WaveSize,
    pc: u64,
    dwords: &'a [u32],
    /// The dwords consumed so far.
    length: usize,
    literal: Option<u32>,
    name: String,
    listing: Option<Text>,
    listed_operands: usize,
}

/// Bits `high` down to `low` of a dword, as AMD's manuals number them.
fn bits(dword: u32, high: u32, low: u32) -> u32 {
    dword << (31 - high) >> (31 - high + low)
}

fn bit(dword: u32, position: u32) -> bool {
    dword >> position & 1 != 0
}

fn sign_extended(value: u32, width: u32) -> i32 {
    (value << (32 - width)) as i32 >> (32 - width)
}

impl<'a> Decoder<'a> {
    fn new(architecture: Architecture, size: WaveSize, pc: u64, dwords: &'a [u32]) -> Decoder<'a> {
        let name = String::new();
        Decoder {
            architecture,
            size,
            pc,
            dwords,
            length: 0,
            literal: None,
            name,
            listing: None,
            listed_operands: 0,
        }
    }

    fn action(&mut self) -> Result<Action> {
        let dword = self.next_dword()?;
        match (bits(dword, 31, 26), self.is_gfx9()) {
            (0b00_0000..=0b01_1111, _) => self.short_vector(dword),
            (0b10_0000..=0b10_1111, _) => self.scalar(dword),
            (0b11_0000, true) | (0b11_1101, false) => self.scalar_memory(dword),
            (0b11_0100, true) if bits(dword, 25, 23) == 0b111 => self.packed(dword),
            (0b11_0011, false) if bits(dword, 25, 24) == 0 => self.packed(dword),
            (0b11_0100, true) | (0b11_0101, false) => self.long_vector(dword),
            (0b11_0010, false) => self.dual(dword),
            (0b11_0110, _) => self.local(dword),
            (0b11_0111, _) => self.flat(dword),
            (0b11_1000, _) => self.buffer(dword),
            (0b11_1010, _) => {
                Err(DecodeError::Unsupported { name: "a typed buffer instruction".into(), dword })
            }
            (0b11_1100, _) => Err(DecodeError::Unsupported { name: "an image instruction".into(), dword }),
            _ => Err(DecodeError::Unknown(dword)),
        }
    }

    fn is_gfx9(&self) -> bool {
        self.architecture.is_gfx9()
    }

    fn next_dword(&mut self) -> Result<u32> {
        self.length += 1;
        self.dwords.get(self.length - 1).copied().ok_or(DecodeError::Truncated)
    }

    /// The constant after the instruction, which all its operands share.
    fn literal(&mut self) -> Result<u32> {
        let literal = self.literal.map_or_else(|| self.next_dword(), Ok)?;
        self.literal = Some(literal);
        Ok(literal)
    }

    fn look_up(&self, format: &'static str, opcode: u32) -> Result<&'static str> {
        opcodes::name(self.architecture, format, opcode).ok_or(DecodeError::Unknown(self.dwords[0]))
    }

    /// Starts the listing, and returns the name without its first word.
    fn opcode(&mut self, format: &'static str, opcode: u32) -> Result<&'static str> {
        let name = self.look_up(format, opcode)?;
        self.begin(name.into());
        Ok(name.split_once('_').map_or(name, |(_, rest)| rest))
    }

    fn begin(&mut self, name: String) {
        if let Some(Text { operands, .. }) = &mut self.listing {
            *operands += if operands.is_empty() { "" } else { " :: " };
            *operands += &name;
        }
        (self.name, self.listed_operands) = (name, 0);
    }

    fn list(&mut self, operand: impl fmt::Display) {
        if let Some(Text { operands, .. }) = &mut self.listing {
            *operands += &format!("{} {operand}", if self.listed_operands == 0 { "" } else { "," });
        }
        self.listed_operands += 1;
    }

    fn list_modifier(&mut self, is_present: bool, modifier: impl fmt::Display) {
        if let Some(Text { modifiers, .. }) = self.listing.as_mut().filter(|_| is_present) {
            *modifiers += &format!(" {modifier}");
        }
    }

    /// Lists the low `count` bits of `value` unless they are `usual`.
    fn list_bits(&mut self, name: &str, value: u32, count: usize, usual: u32) {
        if self.listing.is_some() && (value ^ usual) & ((1 << count) - 1) != 0 {
            let digits: Vec<_> = (0..count).map(|index| (value >> index & 1).to_string()).collect();
            self.list_modifier(true, format_args!("{name}:[{}]", digits.join(",")));
        }
    }

    fn unsupported(&self) -> DecodeError {
        DecodeError::Unsupported { name: self.name.clone(), dword: self.dwords[0] }
    }

    fn require(&self, is_supported: bool) -> Result<()> {
        if is_supported { Ok(()) } else { Err(self.unsupported()) }
    }

    fn supported<T>(&self, found: Option<T>) -> Result<T> {
        found.ok_or_else(|| self.unsupported())
    }
}
