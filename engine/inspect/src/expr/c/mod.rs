//! The syntax of C, C++ and HIP expressions, with gdb's additions.

mod cursor;
pub mod lexer;
mod literal;
mod name;
mod parser;
mod type_name;

pub use cursor::Parser;
pub use parser::{dollar, parse};
