//! The ways to read a register's bits as a number.

use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Int,
    Hex,
    F16,
    Bf16,
    F32,
    F64,
    Pointer,
}

impl Reading {
    pub const ALL: [Reading; 7] = [
        Reading::Int,
        Reading::Hex,
        Reading::F16,
        Reading::Bf16,
        Reading::F32,
        Reading::F64,
        Reading::Pointer,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Reading::Int => "int",
            Reading::Hex => "hex",
            Reading::F16 => "f16",
            Reading::Bf16 => "bf16",
            Reading::F32 => "f32",
            Reading::F64 => "f64",
            Reading::Pointer => "ptr",
        }
    }

    /// It takes 64 bits, so two of a wave's registers.
    pub fn is_wide(self) -> bool {
        matches!(self, Reading::F64 | Reading::Pointer)
    }

    pub fn bytes(self) -> usize {
        if self.is_wide() { 8 } else { 4 }
    }

    /// The elements of `{1, 2}` or `1 2`. A pair of 16-bit floats within it stays one.
    pub fn split_list(text: &str) -> Vec<&str> {
        let inner = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text);
        let mut depth = 0;
        let separates = |character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            depth == 0 && matches!(character, ',' | ' ')
        };
        inner.split(separates).filter(|element| !element.is_empty()).collect()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Reading::F16 | Reading::Bf16 | Reading::F32 | Reading::F64)
    }

    /// A register holds two 16-bit floats; the upper is shown only if it is not zero.
    pub fn show(self, bits: u64) -> String {
        let upper_half = bits >> 16 & 0xffff;
        match self {
            Reading::Int => (bits as i32).to_string(),
            Reading::Hex | Reading::Pointer => format!("{bits:#x}"),
            Reading::F16 | Reading::Bf16 if upper_half != 0 => {
                format!("{{{}, {}}}", self.show(bits & 0xffff), self.show(upper_half))
            }
            Reading::F16 | Reading::Bf16 => significant(self.number(bits), 4),
            Reading::F32 => significant(self.number(bits), 7),
            Reading::F64 => significant(self.number(bits), 15),
        }
    }

    pub fn number(self, bits: u64) -> f64 {
        match self {
            Reading::Int => (bits as i32).into(),
            Reading::Hex | Reading::Pointer => bits as f64,
            Reading::F16 => f16::from_bits(bits as u16).into(),
            Reading::Bf16 => bf16::from_bits(bits as u16).into(),
            Reading::F32 => f32::from_bits(bits as u32).into(),
            Reading::F64 => f64::from_bits(bits),
        }
    }

    /// The bits for what a user typed. `0x…` is always taken as the bits themselves.
    pub fn parse(self, text: &str) -> Option<u64> {
        let text = text.trim();
        let bits = match (text.strip_prefix("0x"), self) {
            (Some(digits), _) => u64::from_str_radix(digits, 16).ok()?,
            (_, Reading::Pointer) => text.parse().ok()?,
            (_, Reading::Int | Reading::Hex) => {
                text.parse::<u32>().or_else(|_| text.parse().map(i32::cast_unsigned)).ok()?.into()
            }
            (_, Reading::F16 | Reading::Bf16) if text.starts_with('{') => {
                let (lower, upper) = text.trim_matches(['{', '}']).split_once(',')?;
                self.parse(lower)? | self.parse(upper)? << 16
            }
            (_, Reading::F16) => f16::from_f64(text.parse().ok()?).to_bits().into(),
            (_, Reading::Bf16) => bf16::from_f64(text.parse().ok()?).to_bits().into(),
            (_, Reading::F32) => text.parse::<f32>().ok()?.to_bits().into(),
            (_, Reading::F64) => text.parse::<f64>().ok()?.to_bits(),
        };
        (self.is_wide() || bits <= u32::MAX.into()).then_some(bits)
    }
}

/// Like C's `%g` with this many digits, but with a short exponent.
pub fn significant(number: f64, digits: usize) -> String {
    if number.is_nan() {
        return "nan".into();
    }
    let rounded: f64 = format!("{number:.*e}", digits - 1).parse().unwrap_or(number);
    let is_plain = rounded == 0.0 || (1e-4..10f64.powi(digits.max(7) as i32)).contains(&rounded.abs());
    if is_plain { format!("{rounded}") } else { format!("{rounded:e}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reading_parses_what_it_shows() {
        for (reading, bits, text) in [
            (Reading::Int, 0xffff_fffe, "-2"),
            (Reading::Hex, 0xbeef, "0xbeef"),
            (Reading::F16, 0x3e00, "1.5"),
            (Reading::F16, 0xc000_3e00, "{1.5, -2}"),
            (Reading::Bf16, 0x3fc0, "1.5"),
            (Reading::F32, 0x3dcc_cccd, "0.1"),
            (Reading::F32, 0x5015_02f9, "1e10"),
            (Reading::F64, 0x4004_0000_0000_0000, "2.5"),
            (Reading::Pointer, 0x7fff_0000_1000, "0x7fff00001000"),
        ] {
            assert_eq!(reading.show(bits), text);
            assert_eq!(reading.parse(text), Some(bits));
        }
        assert_eq!(Reading::Int.parse("0x100000000"), None);
        assert_eq!(Reading::F32.parse("one"), None);
    }
}
