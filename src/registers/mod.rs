//! Makes registers readable: one row each, with flags decoded and a wave's lanes folded.
//!
//! The registers pane and `info registers` both show these rows.

mod fold;
mod listing;
mod reading;

pub use fold::{fold, fold_numbers, lane_ranges};
pub use listing::{Extent, listing};
pub use reading::{Reading, significant};
use wavebreak_api::{FlagField, Lane, LaneMask, Register, RegisterGroup, RegisterShape};

/// The upper halves of the addresses at which Linux maps heaps, libraries and GPU memory.
const POINTER_UPPER_HALVES: std::ops::RangeInclusive<u64> = 0x5500..=0x7fff;
/// As integers these would be above 800 million, so floats are far likelier.
const LIKELY_FLOATS: std::ops::Range<f32> = 1e-9..1e12;

/// The registers of one thread or wave.
pub struct RegisterFile<'a> {
    pub registers: &'a [Register],
    /// The focused lane; present for a wave.
    pub lane: Option<Lane>,
    pub active: LaneMask,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// `v4`, or `v[4:5]` for a pair.
    pub name: String,
    /// How many registers it covers.
    pub span: usize,
    /// Present where the bits could be read in other ways too.
    pub reading: Option<Reading>,
    /// For a wave's vector register, in the focused lane.
    pub value: String,
    /// The fold of all lanes, the decoded flags, or the value in another base.
    pub meaning: String,
    pub variables: Vec<String>,
}

impl<'a> RegisterFile<'a> {
    pub fn new(registers: &'a [Register], lane: Option<Lane>) -> RegisterFile<'a> {
        let exec = registers.iter().find(|register| register.name == "exec");
        let active = LaneMask(exec.and_then(|exec| exec.bytes.as_deref()).map_or(u64::MAX, little_endian));
        RegisterFile { registers, lane, active }
    }

    /// One row for each register, or pair that is read as one. Without a chosen reading it is guessed.
    pub fn rows(&self, chosen: impl Fn(&Register) -> Option<Reading>) -> Vec<(usize, Row)> {
        let mut rows = Vec::new();
        let mut index = 0;
        while let Some(register) = self.registers.get(index) {
            let row = self.row(index, chosen(register));
            let span = row.span;
            rows.push((index, row));
            index += span;
        }
        rows
    }

    pub fn row(&self, index: usize, chosen: Option<Reading>) -> Row {
        let register = &self.registers[index];
        let mut row = Row {
            name: register.name.clone(),
            span: 1,
            reading: None,
            value: "<not saved>".into(),
            meaning: String::new(),
            variables: register.variables.clone(),
        };
        let Some(bytes) = &register.bytes else { return row };
        if self.is_word(register) {
            return self.word_row(index, chosen.unwrap_or_else(|| self.guess(index)), row);
        }
        if register.shape == RegisterShape::Packed {
            let reading = chosen.unwrap_or(Reading::F32);
            return Row { reading: Some(reading), value: packed(bytes, reading), ..row };
        }
        (row.value, row.meaning) = fixed_reading(register, bytes);
        row
    }

    /// Each lane's bits, or a scalar's one value. A wide reading joins the next register on.
    pub fn values(&self, index: usize, reading: Reading) -> Vec<u64> {
        let lower = words(&self.registers[index]);
        match self.upper_half(index).filter(|_| reading.is_wide()) {
            Some(upper) => lower.iter().zip(words(upper)).map(|(lower, upper)| lower | upper << 32).collect(),
            None => lower,
        }
    }

    /// A wave's scalar, vector and accumulator registers are untyped 32-bit words.
    pub fn is_word(&self, register: &Register) -> bool {
        register.shape == RegisterShape::PerLane || register.group == RegisterGroup::Scalar
    }

    fn word_row(&self, index: usize, reading: Reading, mut row: Row) -> Row {
        let upper = self.upper_half(index).filter(|_| reading.is_wide());
        let reading = if reading.is_wide() && upper.is_none() { Reading::Hex } else { reading };
        if let Some((upper, (prefix, number))) = upper.zip(numbered(&self.registers[index].name)) {
            row.name = format!("{prefix}[{number}:{}]", number + 1);
            row.span = 2;
            row.variables.extend(upper.variables.iter().cloned());
            row.variables.dedup();
        }
        let values = self.values(index, reading);
        let lane = if values.len() > 1 { self.lane.map_or(0, |lane| lane.0.into()) } else { 0 };
        let bits = values.get(lane).copied().unwrap_or_default();
        row.reading = Some(reading);
        row.value = reading.show(bits);
        row.meaning = match reading {
            _ if values.len() > 1 => fold(&values, self.active, reading),
            Reading::Pointer => String::new(),
            Reading::Hex => Reading::Int.show(bits),
            _ if bits < 10 => String::new(),
            _ => Reading::Hex.show(bits),
        };
        row
    }

    fn upper_half(&self, index: usize) -> Option<&Register> {
        let (prefix, number) = numbered(&self.registers[index].name)?;
        let next = self.registers.get(index + 1)?;
        (numbered(&next.name) == Some((prefix, number + 1)) && next.bytes.is_some()).then_some(next)
    }

    fn guess(&self, index: usize) -> Reading {
        let live = |register: &Register| -> Vec<u64> {
            let mut values = words(register);
            if values.len() > 1 && !self.active.is_empty() {
                values =
                    self.active.lanes().filter_map(|lane| values.get(usize::from(lane.0)).copied()).collect();
            }
            values
        };
        let is_upper_half =
            |upper: &Register| live(upper).iter().all(|bits| POINTER_UPPER_HALVES.contains(bits));
        let is_float = |&bits: &u64| LIKELY_FLOATS.contains(&f32::from_bits(bits as u32).abs());
        let is_either = |&bits: &u64| {
            bits == 0 || (bits != u64::from(u32::MAX) && !f32::from_bits(bits as u32).is_finite())
        };
        let values = live(&self.registers[index]);
        if self.upper_half(index).is_some_and(is_upper_half) {
            Reading::Pointer
        } else if values.iter().any(is_float) && values.iter().all(|bits| is_float(bits) || is_either(bits)) {
            Reading::F32
        } else if values.iter().any(|&bits| (bits as i32).unsigned_abs() >= 1 << 24) {
            Reading::Hex
        } else {
            Reading::Int
        }
    }
}

pub fn group_name(group: RegisterGroup) -> &'static str {
    match group {
        RegisterGroup::General => "general",
        RegisterGroup::Float => "float",
        RegisterGroup::Special => "special",
        RegisterGroup::Scalar => "scalar",
        RegisterGroup::Vector => "vector",
        RegisterGroup::Accumulator => "accumulator",
        RegisterGroup::System => "system",
    }
}

pub const GROUPS: [RegisterGroup; 7] = [
    RegisterGroup::General,
    RegisterGroup::Vector,
    RegisterGroup::Accumulator,
    RegisterGroup::Scalar,
    RegisterGroup::Special,
    RegisterGroup::Float,
    RegisterGroup::System,
];

/// The first 64 bits.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The raw and the natural form of a register whose shape says how to read it.
fn fixed_reading(register: &Register, bytes: &[u8]) -> (String, String) {
    let bits = little_endian(bytes);
    let width = 8 * bytes.len().clamp(1, 8) as u32;
    let raw = format!("{bits:#x}");
    let natural = match (&register.shape, &register.symbol) {
        (RegisterShape::Float, _) => return extended_float(bytes),
        (RegisterShape::Signed, _) => ((bits << (64 - width)).cast_signed() >> (64 - width)).to_string(),
        (RegisterShape::Flags(fields), _) => flags(bits, fields),
        (RegisterShape::LaneMask, _) => {
            format!("{} of {width} lanes: {}", bits.count_ones(), lane_ranges(LaneMask(bits), width))
        }
        (_, Some(symbol)) if symbol.offset == 0 => format!("<{}>", symbol.name),
        (_, Some(symbol)) => format!("<{}+{}>", symbol.name, symbol.offset),
        (RegisterShape::CodePointer | RegisterShape::DataPointer, None) => String::new(),
        _ => bits.to_string(),
    };
    (raw, natural)
}

fn flags(bits: u64, fields: &[FlagField]) -> String {
    let set = fields.iter().filter_map(|field| {
        let value = bits.checked_shr(field.first_bit.into())? & LaneMask::first_n(field.width.into()).0;
        (value != 0).then(|| match field.width {
            1 => format!("{} ", field.name),
            _ => format!("{}={value} ", field.name),
        })
    });
    format!("[ {}]", set.collect::<String>())
}

fn extended_float(bytes: &[u8]) -> (String, String) {
    const EXPONENT_MASK: u64 = 0x7fff;
    const EXPONENT_BIAS: i32 = 16383;
    let (mantissa, top) = (little_endian(bytes), little_endian(bytes.get(8..10).unwrap_or_default()));
    let size = match top & EXPONENT_MASK {
        EXPONENT_MASK if mantissa << 1 == 0 => f64::INFINITY,
        EXPONENT_MASK => f64::NAN,
        exponent => mantissa as f64 / 2f64.powi(63) * 2f64.powi(exponent as i32 - EXPONENT_BIAS),
    };
    let number = if top > EXPONENT_MASK { -size } else { size };
    (significant(number, 16), format!("(raw 0x{top:04x}{mantissa:016x})"))
}

fn packed(bytes: &[u8], reading: Reading) -> String {
    let elements = bytes.chunks(reading.bytes());
    format!(
        "{{{}}}",
        elements.map(|element| reading.show(little_endian(element))).collect::<Vec<_>>().join(", ")
    )
}

fn words(register: &Register) -> Vec<u64> {
    register.bytes.as_deref().unwrap_or_default().chunks(4).map(little_endian).collect()
}

/// `v12` as ("v", 12).
fn numbered(name: &str) -> Option<(&str, u32)> {
    let (prefix, digits) = name.split_at(name.find(|letter: char| letter.is_ascii_digit())?);
    Some((prefix, digits.parse().ok()?))
}
