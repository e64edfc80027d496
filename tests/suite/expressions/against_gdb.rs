//! The same commands in wavebreak and in gdb, for both compilers at every level of optimisation.

use std::process::Command;

use regex::Regex;

use crate::support::debugger::{Debugger, WAVEBREAK};
use crate::support::process::{run, with_rocm};
use crate::support::program::Program;

const LEVELS: [&str; 4] = ["-O0", "-O1", "-O2", "-O3"];
const STOPS: usize = 16;
const SEPARATOR: &str = "=====";

struct Step {
    command: String,
    is_compared: bool,
}

/// Stops at each line of `walk` in turn, and shows all of its variables.
fn walk() -> String {
    let stop = "info args; info locals\n> continue\n";
    format!("> break @first; break @second; break @third; break @fourth; run\n{}", stop.repeat(STOPS))
}

fn steps(program: &Program, script: &str) -> Vec<Step> {
    let places = Debugger::on(program);
    let mut steps = Vec::new();
    for line in script.lines().filter(|line| !line.starts_with('#')) {
        let is_compared = !line.starts_with('>');
        let commands = line.trim_start_matches("> ").split("; ");
        steps.extend(commands.map(|command| Step { command: places.with_places(command), is_compared }));
    }
    steps
}

/// What each step printed. Stack addresses depend on the environment, which each debugger adds to.
fn outputs(mut debugger: Command, program: &Program, steps: &[Step]) -> Vec<String> {
    debugger.env("LC_ALL", "C.UTF-8").env_remove("DEBUGINFOD_URLS").args(["-nx", "--batch"]);
    for step in steps {
        debugger.args(["-ex", &format!(r"echo {SEPARATOR}\n"), "-ex", &step.command]);
    }
    let output = run(debugger.arg(&program.path)).output;
    let output = Regex::new(r"0x7fffffff[0-9a-f]{4}").unwrap().replace_all(&output, "STACK");
    let output = Regex::new(r"(?m)^\$\d+ = |^warning: .*\n").unwrap().replace_all(&output, "");
    let outputs: Vec<_> = output.split(SEPARATOR).skip(1).map(|text| text.trim().to_owned()).collect();
    assert_eq!(outputs.len(), steps.len(), "{debugger:?} ended early:\n{output}");
    outputs
}

/// The steps of `script` at which wavebreak and gdb print different things, each after `label`.
pub fn differences(program: &Program, script: &str, label: &str) -> String {
    // Clang 21 describes each vtable as a static member, which gdb 13 takes for a real one.
    let vtables = Regex::new(r", static _vtable\$ = [^,}]+|,\n *static _vtable\$ = .*[^,\n]|(\n  private:)?\n *static void \*_vtable\$;").unwrap();
    let steps = steps(program, script);
    let mut gdb = with_rocm("gdb");
    gdb.args(["-iex", "set auto-load off"]);
    let (expected, actual) = (outputs(gdb, program, &steps), outputs(with_rocm(WAVEBREAK), program, &steps));
    let mut differences = String::new();
    for ((step, expected), actual) in steps.iter().zip(expected).zip(actual) {
        if step.is_compared && vtables.replace_all(&expected, "") != actual {
            differences += &format!("{label} {}\n  gdb: {expected}\n  we:  {actual}\n", step.command);
        }
        assert!(
            !expected.contains("The program is not being run."),
            "gdb lost the program at {}",
            step.command
        );
    }
    differences
}

fn compare(compiler: &str, source: &str, script: &str) {
    let at_level = |level| differences(&Program::build(compiler, source, &["-g", level]), script, level);
    let differences = LEVELS.map(at_level).concat();
    assert!(differences.is_empty(), "{compiler}:\n{differences}");
}

#[test]
fn c_from_gcc() {
    compare("gcc", "values.c", include_str!("c.commands"));
}

#[test]
fn c_from_clang() {
    compare("clang", "values.c", include_str!("c.commands"));
}

#[test]
fn variables_on_the_move_between_registers() {
    compare("gcc", "values.c", &walk());
    compare("clang", "values.c", &walk());
}

#[test]
fn cpp_from_gcc() {
    compare("g++", "classes.cpp", include_str!("cpp.commands"));
}

#[test]
fn cpp_from_clang() {
    compare("clang++", "classes.cpp", include_str!("cpp.commands"));
}
