//! What GDB/MI and DAP have in common: a session that an editor drives, and its view of the program.

mod memory;
mod session;
mod streams;
mod viewpoint;
mod worker;

use std::path::PathBuf;

use anyhow::{Context, Result};
pub use memory::{Block, check_length, hexadecimal, readable_blocks, rest_of_page};
pub use session::{Halt, Report, Session};
pub use streams::{Diversion, Outlet, Sink, Source, reserve_standard_streams};
pub use viewpoint::Viewpoint;
use wavebreak_api::request::{ListTasks, LocateSource};
use wavebreak_api::{SourceFile, TaskFilter, TaskInfo, TaskNumber, Window};
use wavebreak_engine::Engine;
pub use worker::{Job, Mailbox, job};

/// Without their frames.
pub fn tasks(engine: &Engine, filter: TaskFilter) -> Result<Vec<TaskInfo>> {
    Ok(engine.call(ListTasks { filter, window: Window::ALL, with_frames: false })?.tasks)
}

pub fn task_numbered(engine: &Engine, number: TaskNumber) -> Result<TaskInfo> {
    let mut found = tasks(engine, TaskFilter::Numbers(vec![(number, number)]))?;
    found.pop().with_context(|| format!("Invalid thread id: {number}"))
}

/// `format` in quotes, as the first argument of a breakpoint's `printf`.
pub fn printf_string(format: &str) -> String {
    format!("\"{}\"", format.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// Where an editor can open a source file, if anywhere.
pub fn source_path(engine: &Engine, file: &SourceFile) -> Option<PathBuf> {
    engine.call(LocateSource { file: file.clone() }).ok().flatten()
}
