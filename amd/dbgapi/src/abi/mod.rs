//! The library's C interface: its functions, its queries, and the callbacks that it is given.

mod allocation;
pub mod callbacks;
pub mod crash;
mod functions;
pub mod query;
mod shared_object;
#[cfg(test)]
mod tests;

pub use allocation::{Allocation, Text};
pub use functions::{Functions, Signature};
pub use shared_object::{SharedObject, skip_exit_handlers};

use crate::{Result, WatchpointId};

/// The lane of an access that depends on none.
pub const NO_LANE: u32 = u32::MAX;
pub const LITTLE_ENDIAN: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub i32);

impl Status {
    pub const SUCCESS: Status = Status(0);
    pub const ERROR: Status = Status(-1);
    pub const FATAL: Status = Status(-2);
    pub const ERROR_NOT_AVAILABLE: Status = Status(-4);
    pub const ERROR_INVALID_ARGUMENT_COMPATIBILITY: Status = Status(-7);
    pub const ERROR_MEMORY_ACCESS: Status = Status(-37);
    pub const ERROR_SYMBOL_NOT_FOUND: Status = Status(-43);
}

/// A value that the library writes as a `Raw`, of which any bit pattern must be valid.
pub trait Answer: Sized {
    type Raw: Default;

    fn from_raw(raw: Self::Raw) -> Result<Self>;
}

/// A type that is the same in C and in Rust.
pub trait Plain: Copy + Default {}

impl Plain for u16 {}
impl Plain for i32 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for usize {}
impl<T: Plain> Plain for [T; 3] {}

impl<T: Plain> Answer for T {
    type Raw = T;

    fn from_raw(raw: T) -> Result<T> {
        Ok(raw)
    }
}

/// The header has an enumeration of its own for each yes or no; in all of them no is zero.
impl Answer for bool {
    type Raw = u32;

    fn from_raw(raw: u32) -> Result<bool> {
        Ok(raw != 0)
    }
}

#[derive(Default)]
#[repr(C)]
pub struct WatchpointList {
    count: usize,
    watchpoint_ids: Allocation<WatchpointId>,
}

/// The GPU's part of a core file.
#[derive(Default)]
#[repr(C)]
pub struct CoreState {
    endianness: u32,
    size: usize,
    data: Allocation<u8>,
}
