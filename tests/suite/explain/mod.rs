//! The bugs of `planted.hip`, each found from the overviews and explanations alone.

mod faults;
mod hangs;
mod nans;

use serde_json::Value;

use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;
use crate::support::program::Program;

/// As a release is built: optimised, and without debug information.
fn bare(gpu: &Gpu) -> Program {
    Program::build("hipcc", "planted.hip", &[&format!("--offload-arch={}", gpu.architecture), "-O3"])
}

pub fn with_lines(gpu: &Gpu) -> Program {
    gpu.build("planted.hip", "-O0")
}

fn place(program: &Program, mark: &str) -> String {
    format!("planted.hip:{}", program.line(mark))
}

/// One record for each command.
#[track_caller]
fn records(gpu: &Gpu, program: &Program, commands: &str) -> Vec<Value> {
    let output = Debugger::on_gpu(gpu, program).flags(["--json"]).run(commands).output;
    let records =
        output.lines().filter(|line| line.starts_with('{')).map(|line| serde_json::from_str(line).unwrap());
    records.skip_while(|record: &Value| record["command"] == "set print thread-events off").collect()
}

#[track_caller]
fn reply<'a>(record: &'a Value, request: &str) -> &'a Value {
    let found = record["replies"].as_array().unwrap().iter().find_map(|reply| reply.get(request));
    found.unwrap_or_else(|| panic!("no {request} in {record}"))
}

/// What is claimed, exactly or not.
#[track_caller]
fn claimed(claim: &Value) -> &Value {
    claim.get("exact").or(claim.get("inferred")).unwrap_or_else(|| panic!("{claim}"))
}
