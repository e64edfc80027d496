//! Where a value is: DWARF's location descriptions, as AMD's extensions generalise them.

use std::borrow::Cow;
use std::sync::Arc;

use wavebreak_api::Address;

/// An index into the registers of a thread or wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegisterId(pub usize);

/// A position in some storage. It has no size: the type of the value gives that.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub storage: Storage,
    /// Below 8 in memory, where whole bytes go into the address.
    pub bit_offset: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    Memory(Address),
    /// A register of the innermost frame. Those of outer frames resolve to wherever they were saved.
    Register(RegisterId),
    /// A value that is known but is kept nowhere, so it cannot be changed.
    Implicit(Arc<[u8]>),
    /// A pointer that was optimised away, although what it pointed to still has a location.
    ImplicitPointer(Arc<Location>),
    /// Parts laid end to end.
    Composite(Arc<[Part]>),
    Undefined(Unavailable),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub location: Location,
    pub bits: u64,
}

/// Why a value cannot be known. It displays as the text between gdb's angle brackets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unavailable {
    #[error("optimized out")]
    OptimizedOut,
    /// A register of an outer frame that a callee may have overwritten.
    #[error("not saved")]
    NotSaved,
    #[error("synthetic pointer")]
    SyntheticPointer,
    #[error("{0}")]
    Because(Cow<'static, str>),
}

impl Unavailable {
    pub fn because(reason: impl Into<Cow<'static, str>>) -> Unavailable {
        Unavailable::Because(reason.into())
    }

    /// Any other error becomes the reason.
    pub fn from_error(error: anyhow::Error) -> Unavailable {
        error.downcast().unwrap_or_else(|error| Unavailable::because(format!("error: {error}")))
    }
}

impl From<Storage> for Location {
    fn from(storage: Storage) -> Location {
        Location { storage, bit_offset: 0 }
    }
}

impl From<Unavailable> for Location {
    fn from(reason: Unavailable) -> Location {
        Storage::Undefined(reason).into()
    }
}

impl Location {
    pub fn memory(address: Address) -> Location {
        Storage::Memory(address).into()
    }

    pub fn register(register: RegisterId) -> Location {
        Storage::Register(register).into()
    }

    pub fn implicit(bytes: &[u8]) -> Location {
        Storage::Implicit(bytes.into()).into()
    }

    pub fn composite(parts: impl IntoIterator<Item = Part>) -> Location {
        Storage::Composite(parts.into_iter().collect()).into()
    }

    /// A member's or an element's location. In memory, `bytes` may be a wrapped negative number.
    pub fn plus(&self, bytes: u64) -> Location {
        match self.storage {
            Storage::Memory(address) => {
                Location { storage: Storage::Memory(address.plus(bytes)), bit_offset: self.bit_offset }
            }
            _ => Location {
                storage: self.storage.clone(),
                bit_offset: self.bit_offset.saturating_add_signed((bytes as i64).saturating_mul(8)),
            }
            .or_outside((bytes as i64) < 0 && bytes.wrapping_neg() > self.bit_offset / 8),
        }
    }

    pub fn plus_bits(&self, bits: u64) -> Location {
        let bit_offset = self.bit_offset.saturating_add(bits);
        match self.storage {
            Storage::Memory(address) => Location {
                storage: Storage::Memory(address.plus(bit_offset / 8)),
                bit_offset: bit_offset % 8,
            },
            _ => Location { storage: self.storage.clone(), bit_offset },
        }
    }

    /// The address, if this is a whole byte of memory.
    pub fn address(&self) -> Option<Address> {
        match self.storage {
            Storage::Memory(address) if self.bit_offset == 0 => Some(address),
            _ => None,
        }
    }

    /// The simplest location of the next `bits`: a composite's own part, if they lie within one.
    pub fn narrowed(&self, bits: u64) -> Location {
        match <[Part; 1]>::try_from(self.parts(bits)) {
            Ok([only]) => only.location,
            Err(_) => self.clone(),
        }
    }

    /// The next `bits` as parts of which none is a composite.
    pub fn parts(&self, bits: u64) -> Vec<Part> {
        let mut parts = Vec::new();
        self.collect_parts(bits, &mut parts);
        parts
    }

    /// Why some of the next `bits` are known to be unreadable, without trying to read them.
    pub fn unavailable(&self, bits: u64) -> Option<Unavailable> {
        self.parts(bits).into_iter().find_map(|part| match part.location.storage {
            Storage::Undefined(reason) => Some(reason),
            Storage::ImplicitPointer(_) => Some(Unavailable::SyntheticPointer),
            _ => None,
        })
    }

    /// All of the next `bits` are in memory or in registers.
    pub fn is_writable(&self, bits: u64) -> bool {
        let writable =
            |part: &Part| matches!(part.location.storage, Storage::Memory(_) | Storage::Register(_));
        self.parts(bits).iter().all(writable)
    }

    fn collect_parts(&self, mut bits: u64, found: &mut Vec<Part>) {
        let Storage::Composite(parts) = &self.storage else {
            return found.push(Part { location: self.clone(), bits });
        };
        let mut skip = self.bit_offset;
        for part in parts.iter() {
            let taken = part.bits.saturating_sub(skip).min(bits);
            if taken > 0 {
                part.location.plus_bits(skip).collect_parts(taken, found);
            }
            skip = skip.saturating_sub(part.bits);
            bits -= taken;
        }
        if bits > 0 {
            found.push(Part { location: Unavailable::OptimizedOut.into(), bits });
        }
    }

    fn or_outside(self, outside: bool) -> Location {
        if outside { Unavailable::because("outside the object").into() } else { self }
    }
}
