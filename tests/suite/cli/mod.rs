//! The debugger as a process: its flags, its streams and its terminal.

mod flags;
mod json;
mod prompt;
