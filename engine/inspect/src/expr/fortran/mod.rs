//! Fortran's expressions: their syntax, their names, array sections and the intrinsic functions.

mod intrinsic;
mod lexer;
mod names;
mod operators;
mod parser;
mod procedure;
mod reduction;
mod subscript;

pub use intrinsic::Intrinsic;
pub use names::Ambiguous;
pub use parser::parse;
pub use procedure::calling_type;
pub use subscript::Subscript;
