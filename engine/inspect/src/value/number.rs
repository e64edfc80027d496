//! A scalar's bits as a number.

use super::float::Real;
use super::types::Scalar;

pub const NOT_A_NUMBER: &str = "Argument to arithmetic operation not a number or boolean.";

#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// An `unsigned __int128` beyond the signed range wraps around.
    Integer {
        value: i128,
        signed: bool,
    },
    Real(Real),
}

impl Number {
    pub fn decode(scalar: Scalar, bits: u128, width: u64) -> Number {
        let unused = 128 - width.clamp(1, 128) as u32;
        match scalar {
            Scalar::Float(format) => Number::Real(format.decode(bits)),
            Scalar::Integer { signed: true } => {
                Number::Integer { value: (bits << unused) as i128 >> unused, signed: true }
            }
            _ => Number::Integer { value: bits as i128, signed: false },
        }
    }

    pub fn to_integer(self) -> i128 {
        match self {
            Number::Integer { value, .. } => value,
            Number::Real(real) => real.to_integer(),
        }
    }

    pub fn to_real(self) -> Real {
        match self {
            Number::Integer { value, signed } => Real::from_integer(value, signed),
            Number::Real(real) => real,
        }
    }
}

/// A mask of the lowest `count` bits.
pub fn low_bits(count: u32) -> u128 {
    1u128.checked_shl(count).map_or(u128::MAX, |bit| bit - 1)
}

pub fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte))
}
