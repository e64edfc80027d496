//! What a wave's instructions do and have done, read from the debug library's disassembly.

mod access;
mod arithmetic;
mod execute;
mod float;
mod listing;
mod registers;
mod replay;

pub use access::Access;
pub use float::Format;
pub use listing::{Listing, Listings, Step, Trail};
pub use registers::Registers;
pub use replay::Past;
