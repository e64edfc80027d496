//! Transcripts of the commands.

mod gpu;
mod host;
mod scripts;

use crate::support::program::Program;

pub fn host_program() -> Program {
    Program::build("gcc", "commands.c", &["-g", "-O0", "-pthread"])
}
