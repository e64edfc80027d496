//! Properties of single instructions, checked against definitions that share nothing with the interpreter.

mod bench;
mod floats;
mod integers;
mod robustness;
