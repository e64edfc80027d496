//! Multi-watches, captures, arrays and differences, on kernels with planted bugs.

mod arrays;
mod captures;
mod multi_watches;

use std::path::Path;
use std::process::Command;

use serde_json::Value as Json;

use crate::support::debugger::Debugger;
use crate::support::dialect::Dialect;
use crate::support::process::run;
use crate::support::program::Program;

pub fn program(optimisation: &str) -> Program {
    Dialect::Clang21.build("grids.hip", optimisation)
}

/// The view that each of the commands gave, from the JSON report.
#[track_caller]
fn views(debugger: Debugger, commands: &str) -> Vec<Json> {
    let output = debugger.flags(["--json"]).run(commands).success();
    let records = output.lines().filter_map(|line| serde_json::from_str::<Json>(line).ok());
    let replies = records.flat_map(|record| record["replies"].as_array().cloned().unwrap_or_default());
    replies.filter_map(|reply| reply.get("read_view").cloned()).collect()
}

/// Runs statements with NumPy and Pillow, which Debian installs for its own Python.
#[track_caller]
fn python(directory: &Path, statements: &str) -> String {
    let script = format!("import numpy as np\nfrom PIL import Image\n{statements}");
    run(Command::new("/usr/bin/python3").args(["-c", &script]).current_dir(directory)).success()
}
