//! The simulator's instructions, checked against LLVM, AMD's libraries and the host.

mod decoding;
mod exits;
mod llvm;
mod programs;
