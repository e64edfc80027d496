//! The kinds of number that a grid keeps, each at its own size.

use std::fmt;

use half::f16;
use serde::{Deserialize, Serialize};

/// bfloat16 and the 8-bit floats are kept as `F32`, and floats wider than `F64` are rounded to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Element {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
    Pointer,
}

#[rustfmt::skip]
const NUMPY_CODES: [(Element, &str); 12] = [
    (Element::Bool, "b1"), (Element::F16, "f2"), (Element::F32, "f4"), (Element::F64, "f8"),
    (Element::I8, "i1"), (Element::I16, "i2"), (Element::I32, "i4"), (Element::I64, "i8"),
    (Element::U8, "u1"), (Element::U16, "u2"), (Element::U32, "u4"), (Element::U64, "u8"),
];

/// One cell's value. It displays with the fewest digits that tell it from its neighbours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Single(f32),
    Double(f64),
    Address(u64),
}

/// Runs `$use` with `$decode` as a function from an element's bytes, so that a loop in it need not choose.
macro_rules! with_decoder {
    ($element:expr, |$decode:ident| $use:expr) => {
        with_decoder!(@arms $element, $decode, $use;
            Bool u8 Integer, I8 i8 Integer, I16 i16 Integer, I32 i32 Integer, I64 i64 Integer,
            U8 u8 Integer, U16 u16 Integer, U32 u32 Integer, U64 u64 Integer,
            F16 f16 Single, F32 f32 Single, F64 f64 Double, Pointer u64 Address)
    };
    (@arms $element:expr, $decode:ident, $use:expr; $($name:ident $type:ident $number:ident),*) => {
        match $element {
            $(Element::$name => {
                let $decode = |bytes: &[u8; size_of::<$type>()]| Number::$number($type::from_le_bytes(*bytes).into());
                $use
            })*
        }
    };
}

impl Element {
    /// In bytes.
    pub fn size(self) -> usize {
        use Element::*;
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 | F16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 | Pointer => 8,
        }
    }

    pub fn integer(size: u64, signed: bool) -> Option<Element> {
        use Element::*;
        let choices = if signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] };
        choices.into_iter().find(|element| element.size() as u64 == size)
    }

    /// NumPy's code for it, without the byte order.
    pub fn numpy(self) -> &'static str {
        NUMPY_CODES.iter().find(|(element, _)| *element == self).map_or("u8", |(_, code)| code)
    }

    pub fn from_numpy(code: &str) -> Option<Element> {
        NUMPY_CODES.iter().find(|(_, known)| *known == code).map(|&(element, _)| element)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Element::F16 | Element::F32 | Element::F64)
    }

    /// `bytes` begins with the element.
    pub fn decode(self, bytes: &[u8]) -> Number {
        with_decoder!(self, |decode| decode(&bytes.as_chunks().0[0]))
    }

    /// The element nearest to `number`, in the first [`Element::size`] bytes.
    pub fn encode(self, number: Number) -> [u8; 8] {
        let bits = match self {
            Element::F16 => f16::from_f64(number.real()).to_bits().into(),
            Element::F32 => (number.real() as f32).to_bits().into(),
            Element::F64 => number.real().to_bits(),
            _ => number.integer().unwrap_or_else(|| number.real() as i128) as u64,
        };
        bits.to_le_bytes()
    }

    pub(super) fn for_each_real(self, bytes: &[u8], mut visit: impl FnMut(usize, f64)) {
        with_decoder!(self, |decode| {
            for (index, element) in bytes.as_chunks().0.iter().enumerate() {
                visit(index, decode(element).real());
            }
        })
    }
}

impl Number {
    #[inline]
    pub fn real(self) -> f64 {
        match self {
            Number::Integer(value) => i64::try_from(value).map_or(value as u64 as f64, |value| value as f64),
            Number::Single(value) => value.into(),
            Number::Double(value) => value,
            Number::Address(value) => value as f64,
        }
    }

    pub fn integer(self) -> Option<i128> {
        match self {
            Number::Integer(value) => Some(value),
            Number::Address(value) => Some(value.into()),
            Number::Single(_) | Number::Double(_) => None,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let digits = match self {
            Number::Integer(value) => value.to_string(),
            Number::Address(value) => format!("{value:#x}"),
            _ if self.real().is_nan() => "nan".into(),
            Number::Single(value) => shortest(value),
            Number::Double(value) => shortest(value),
        };
        formatter.pad(&digits)
    }
}

/// With an exponent only where that saves more than a few zeros.
fn shortest(float: impl fmt::Display + fmt::LowerExp) -> String {
    const TOLERATED_ZEROS: usize = 3;
    let (plain, scientific) = (float.to_string(), format!("{float:e}"));
    if plain.len() <= scientific.len() + TOLERATED_ZEROS { plain } else { scientific }
}
