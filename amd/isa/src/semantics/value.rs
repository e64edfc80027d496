//! The link between Rust's types and the bits in registers.

use super::Half;

pub const MAX_SOURCES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Bits16,
    Bits32,
    Bits64,
    /// Differs from `Bits64` in how a 32-bit literal is extended.
    Signed64,
    Half,
    Single,
    Double,
    HalfPair,
    SinglePair,
    Flag,
    LowerLanes,
}

impl Type {
    #[inline(always)]
    pub fn dwords(self) -> usize {
        match self {
            Self::Bits64 | Self::Signed64 | Self::Double | Self::SinglePair | Self::LowerLanes => 2,
            _ => 1,
        }
    }

    pub fn is_16_bit(self) -> bool {
        matches!(self, Self::Bits16 | Self::Half)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Single | Self::Double)
    }

    /// The sign bit within the most significant dword.
    pub fn sign(self) -> u32 {
        if self.is_16_bit() { 1 << 15 } else { 1 << 31 }
    }
}

pub trait Value: Copy + 'static {
    const TYPE: Type;
    /// Ignores the bits above its own.
    fn decode(bits: u64) -> Self;
    fn encode(self) -> u64;
}

/// The mask of the lanes below this one.
#[derive(Clone, Copy)]
pub struct LowerLanes(pub u64);

macro_rules! values {
    ($($rust:ty: $ty:ident, |$bits:ident| $decode:expr, |$value:ident| $encode:expr;)*) => {$(
        impl Value for $rust {
            const TYPE: Type = Type::$ty;

            #[inline(always)]
            fn decode($bits: u64) -> Self {
                $decode
            }

            #[inline(always)]
            fn encode(self) -> u64 {
                let $value = self;
                $encode
            }
        }
    )*};
}

values! {
    u16: Bits16, |bits| bits as u16, |value| value as u64;
    i16: Bits16, |bits| bits as i16, |value| value as u16 as u64;
    u32: Bits32, |bits| bits as u32, |value| value as u64;
    i32: Bits32, |bits| bits as i32, |value| value as u32 as u64;
    u64: Bits64, |bits| bits, |value| value;
    i64: Signed64, |bits| bits as i64, |value| value as u64;
    Half: Half, |bits| Half(bits as u16), |value| value.0 as u64;
    f32: Single, |bits| f32::from_bits(bits as u32), |value| value.to_bits() as u64;
    f64: Double, |bits| f64::from_bits(bits), |value| value.to_bits();
    [Half; 2]: HalfPair,
        |bits| [Half(bits as u16), Half((bits >> 16) as u16)],
        |pair| pair[0].encode() | pair[1].encode() << 16;
    bool: Flag, |bits| bits as u32 != 0, |value| value as u64;
    LowerLanes: LowerLanes, |bits| LowerLanes(bits), |value| value.0;
}

/// What an operation returns: a value, a flag or both.
pub trait Outcome {
    const VALUE: Option<Type>;
    const HAS_FLAG: bool;
    fn split(self) -> (u64, bool);
}

impl<T: Value> Outcome for T {
    const VALUE: Option<Type> = if Self::HAS_FLAG { None } else { Some(T::TYPE) };
    const HAS_FLAG: bool = matches!(T::TYPE, Type::Flag);

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.encode(), self.encode() != 0)
    }
}

impl<T: Value> Outcome for (T, bool) {
    const VALUE: Option<Type> = Some(T::TYPE);
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.0.encode(), self.1)
    }
}

/// A closure over [`Value`]s.
pub trait Function<Arguments>: Send + Sync + 'static {
    const SOURCES: &[Type];
    type Output: Outcome;
    fn apply(&self, sources: [u64; MAX_SOURCES]) -> (u64, bool);
}

macro_rules! function {
    ($($argument:ident $index:literal),*) => {
        impl<F, R: Outcome, $($argument: Value),*> Function<($($argument,)*)> for F
        where
            F: Fn($($argument),*) -> R + Send + Sync + 'static,
        {
            const SOURCES: &[Type] = &[$($argument::TYPE),*];
            type Output = R;

            #[inline(always)]
            fn apply(&self, sources: [u64; MAX_SOURCES]) -> (u64, bool) {
                self($($argument::decode(sources[$index])),*).split()
            }
        }
    };
}

function!(A 0);
function!(A 0, B 1);
function!(A 0, B 1, C 2);
function!(A 0, B 1, C 2, D 3);
