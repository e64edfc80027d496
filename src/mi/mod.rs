//! GDB/MI, the machine interface that gdb's front ends speak, with ROCgdb's additions.
//!
//! A command is an entry in one area's table. It makes fields of the engine's replies, or gives the
//! interpreter a job.

mod breakpoint_records;
mod breakpoints;
mod call;
mod context;
mod data;
mod disassembly;
mod environment;
mod files;
mod frames;
mod gpu;
mod groups;
mod new_ui;
mod notices;
mod record;
mod registers;
mod running;
mod server;
mod settings;
mod stops;
mod support;
mod symbols;
mod thread_ids;
mod threads;
mod variable_objects;

use anyhow::Result;
pub use new_ui::NewUi;
pub use server::{Server, run, run_beside_prompt};

use self::call::Call;
use self::record::Fields;
use crate::protocol::Job;

/// What differs between the versions is how a breakpoint is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    Two,
    Three,
    Four,
}

#[derive(Clone, Copy)]
enum Handler {
    /// `^done` with these fields.
    Answers(fn(&mut Server, Call) -> Result<Fields>),
    /// `^running` as soon as the job resumes the program, or else `^done` at its end.
    Runs(fn(&mut Server, Call) -> Result<Job>),
    /// The same, and an error also goes to the log stream, where a front end's console shows it.
    Console(fn(&mut Server, Call) -> Result<Job>),
    /// `^done` at the job's end, and only then the stop.
    Attaches(fn(&mut Server, Call) -> Result<Job>),
    /// `^connected` at the job's end, with the frame in place of a stop.
    Connects(fn(&mut Server, Call) -> Result<Job>),
}

/// Each name is without its dash.
type Commands = &'static [(&'static str, Handler)];

const AREAS: &[Commands] = &[
    breakpoints::COMMANDS,
    data::COMMANDS,
    disassembly::COMMANDS,
    environment::COMMANDS,
    files::COMMANDS,
    frames::COMMANDS,
    gpu::COMMANDS,
    groups::COMMANDS,
    registers::COMMANDS,
    running::COMMANDS,
    settings::COMMANDS,
    support::COMMANDS,
    symbols::COMMANDS,
    threads::COMMANDS,
    variable_objects::COMMANDS,
];

fn find_command(name: &str) -> Option<Handler> {
    AREAS.iter().copied().flatten().find(|(known, _)| *known == name).map(|&(_, handler)| handler)
}
