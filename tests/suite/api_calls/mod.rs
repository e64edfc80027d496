//! Calls of OpenCL, OpenGL and HIP: stopping at them, catching their errors, and counting them.

mod counting;
mod peers;
mod stopping;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;
use crate::support::program::Program;

pub fn opengl() -> Program {
    Program::build("cc", "api_calls/opengl.c", &["-g", "-lEGL", "-lGL"])
}

fn opencl() -> Program {
    Program::build("cc", "api_calls/opencl.c", &["-g", "-lOpenCL"])
}

fn hip(gpu: &Gpu) -> Program {
    gpu.build("api_calls/hip.hip", "-O0")
}

/// Mesa's threads come and go unannounced.
fn quiet(program: &Program) -> Debugger<'_> {
    Debugger::on(program).flags(["-iex", "set print thread-events off"])
}

/// A transcript without what depends on the machine: where libraries lie, and how many copies a function has.
fn portable(transcript: &str) -> String {
    static PLACES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m) from /\S+$|0xADDRESS in ").unwrap());
    static COPIES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(reakpoint \d+)\.\d+").unwrap());
    COPIES.replace_all(&PLACES.replace_all(transcript, ""), "$1").into()
}

/// The functions in the tables of `info api calls`, each table by itself.
fn counts_in(output: &str) -> Vec<BTreeMap<String, u64>> {
    let row = |line: &str| {
        let mut cells = line.split_whitespace();
        let (name, count, share) = (cells.next()?, cells.next()?.parse().ok()?, cells.next()?);
        share.ends_with('%').then(|| (name.to_string(), count))
    };
    output.split("\nFunction ").skip(1).map(|table| table.lines().skip(1).map_while(row).collect()).collect()
}

/// The calls of each context in `info api`, the fewest first.
fn calls_by_context(output: &str, api: &str) -> Vec<u64> {
    let row = Regex::new(&format!(r"(?m)^\d+ +(\d+) +{api} ")).unwrap();
    let mut calls: Vec<u64> = row.captures_iter(output).map(|found| found[1].parse().unwrap()).collect();
    calls.sort();
    calls
}
