//! What each operation computes, by name, for every architecture.
//!
//! An operation is an ordinary closure. Its Rust types tell the decoder what operands it has: a `bool` is
//! SCC or a lane's bit of a mask, and a result of `(value, bool)` writes both.

pub mod atomic;
mod compare;
mod convert;
mod division;
mod float;
mod integer;
mod number;
mod operation;
mod order;
mod scalar;
mod trigonometry;
mod value;

pub use atomic::AtomicUpdate;
pub use float::mixed_fma;
pub use integer::{mixed_sign_dot, saturating};
pub use number::{Float, Half};
pub use operation::{Inputs, LaneOperation, Nature, Outputs, ScalarOperation, join};
pub use scalar::scalar;
pub use value::{MAX_SOURCES, Type, Value};

/// The vector operation of this name, given without its `v_`.
pub fn vector(name: &str) -> Option<LaneOperation> {
    [compare::lookup, integer::lookup, order::lookup, float::lookup, convert::lookup]
        .iter()
        .find_map(|lookup| lookup(name))
}
