//! Values of the program and of expressions: reading, converting and printing them.
//!
//! A value is only a type and a place until something needs its contents, so naming a huge array costs
//! nothing. Every walk over the program's data or types has a budget.

mod array;
mod bounds;
mod cast;
mod class;
mod container;
pub mod definition;
mod device_variable;
pub mod float;
pub mod fortran;
mod library_variable;
mod number;
mod pointer;
mod print;
mod region;
mod register;
mod shape;
mod target;
pub mod text;
pub mod types;

use std::sync::Arc;

use wavebreak_api::Address;
pub use wavebreak_symbols::Type;
use wavebreak_symbols::location::{Location, Storage, Unavailable};

pub use bounds::{NOT_ALLOCATED, NOT_ASSOCIATED, NOT_PRESENT};
pub use class::{base_names, declares_member};
pub use container::{Collection, Container, Labels};
use float::Real;
pub use number::{NOT_A_NUMBER, Number, little_endian, low_bits};
pub use print::{Style, check_format};
pub use region::{Launcher, NOT_IN_REGION};
pub use shape::{Axis, Shape};
pub use target::Target;
use types::{BUILTIN, Scalar};

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub contents: Contents,
    pub home: Home,
    /// Set for a bit-field.
    pub bit_size: Option<u32>,
}

#[derive(Clone)]
pub enum Contents {
    /// Up to 16 bytes that are at hand.
    Bits(u128),
    At(Location),
}

/// What assigning to a value, or taking its address, refers to.
#[derive(Clone)]
pub enum Home {
    /// The result of a computation.
    Nowhere,
    /// The place that it is read from.
    Program,
    /// A convenience variable, or a part of one.
    Convenience(Arc<str>),
    /// A copy in the value history, and where it was taken from.
    Recorded(Option<Address>),
}

impl Value {
    pub fn at(ty: Type, location: Location) -> Value {
        Value { ty, contents: Contents::At(location), home: Home::Program, bit_size: None }
    }

    pub fn in_memory(ty: Type, address: Address) -> Value {
        Value::at(ty, Location::memory(address))
    }

    pub fn unavailable(ty: Type, reason: Unavailable) -> Value {
        Value::at(ty, reason.into())
    }

    pub fn of_bytes(ty: Type, bytes: &[u8]) -> Value {
        Value { home: Home::Nowhere, ..Value::at(ty, Location::implicit(bytes)) }
    }

    /// Drops the bits that the type has no room for.
    pub fn of_bits(ty: Type, bits: u128) -> Value {
        let width = ty.size().map_or(0, |size| size.min(16) as u32 * 8);
        Value { ty, contents: Contents::Bits(bits & low_bits(width)), home: Home::Nowhere, bit_size: None }
    }

    pub fn of_real(ty: Type, real: Real) -> Value {
        let bits = match Scalar::of(&ty) {
            Some(Scalar::Float(format)) => format.encode(real),
            _ => real.to_integer() as u128,
        };
        Value::of_bits(ty, bits)
    }

    pub fn void() -> Value {
        Value::of_bits(Type::void(), 0)
    }

    pub fn int(number: i32) -> Value {
        Value::of_bits(BUILTIN.int.clone(), number as u128)
    }

    pub fn size_t(number: u64) -> Value {
        Value::of_bits(BUILTIN.unsigned_long.clone(), number.into())
    }

    pub fn bool(truth: bool) -> Value {
        Value::of_bits(BUILTIN.bool.clone(), truth.into())
    }

    /// A `char` array, with its closing zero.
    pub fn string(text: &[u8]) -> Value {
        Value::of_bytes(BUILTIN.char.array_of(text.len() as u64 + 1), &[text, b"\0"].concat())
    }

    pub fn retyped(&self, ty: Type) -> Value {
        Value { ty, ..self.clone() }
    }

    /// A member or an element, `offset` bytes in. In memory that may be a wrapped negative number.
    pub fn part(&self, ty: Type, offset: u64) -> Value {
        let home = match self.home {
            Home::Recorded(origin) => Home::Recorded(origin.map(|origin| origin.plus(offset))),
            _ => self.home.clone(),
        };
        Value { ty, contents: Contents::At(self.location().plus(offset)), home, bit_size: None }
    }

    pub fn location(&self) -> Location {
        match &self.contents {
            Contents::Bits(bits) => Location::implicit(&bits.to_le_bytes()),
            Contents::At(location) => location.clone(),
        }
    }

    pub fn address(&self) -> Option<Address> {
        match (&self.home, &self.contents) {
            _ if self.bit_size.is_some() => None,
            (Home::Recorded(origin), _) => *origin,
            (_, Contents::At(location)) if matches!(location.storage, Storage::Composite(_)) => {
                location.narrowed(self.width()).address()
            }
            (_, Contents::At(location)) => location.address(),
            (_, Contents::Bits(_)) => None,
        }
    }

    /// In bits.
    pub fn width(&self) -> u64 {
        self.bit_size.map_or_else(|| self.ty.size().unwrap_or(0).saturating_mul(8), u64::from)
    }

    /// Why nothing at all of it can be read.
    pub fn missing(&self) -> Option<Unavailable> {
        let Contents::At(location) = &self.contents else { return None };
        let reason = |location: Location| match location.storage {
            Storage::Undefined(reason) => Some(reason),
            _ => None,
        };
        match location.storage {
            Storage::Composite(_) => {
                let reasons = location.parts(self.width()).into_iter().map(|part| reason(part.location));
                reasons.collect::<Option<Vec<_>>>()?.pop()
            }
            Storage::Undefined(_) => reason(location.clone()),
            _ => None,
        }
    }

    pub fn is_assignable(&self) -> bool {
        match self.home {
            Home::Program => self.location().is_writable(self.width().max(1)),
            Home::Convenience(_) => true,
            Home::Nowhere | Home::Recorded(_) => false,
        }
    }
}
