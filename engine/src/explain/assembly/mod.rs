//! What a wave's instructions do and have done, read from the debug library's disassembly.

mod access;
mod arithmetic;
mod listing;
mod operation;
mod registers;
mod replay;

pub use access::Access;
pub use listing::{Listing, Listings, Step, Trail};
pub use operation::{Cell, Operand, OperandKind, Operation};
pub use registers::{Lanes, Registers};
pub use replay::Past;
