//! Past each limit on what is typed, sourced, sent or found in memory comes a refusal.

use std::fs;

use super::{assert_says, capped};
use crate::support::debugger::Debugger;
use crate::support::process::{Finished, run};
use crate::support::program::Program;

const DEEP: usize = 100_000;
const TOO_MANY_CELLS: &str = "values are more than the limit of 16777216";

#[track_caller]
fn check_script(script: &str, message: &str) {
    let mut debugger = capped();
    fs::write(debugger.directory().join("script"), script).unwrap();
    assert_says(&debugger.run("source script"), message);
}

/// Runs each command in one session, after `setup`.
#[track_caller]
fn check_commands(mut debugger: Debugger, setup: &str, cases: &[(&str, &str)]) {
    let commands: Vec<_> = cases.iter().map(|(command, _)| format!("echo <case>\n{command}")).collect();
    let Finished { status, output } = debugger.run(&format!("{setup}\n{}", commands.join("\n")));
    let answers: Vec<_> = output.split("<case>").skip(1).collect();
    assert_eq!(answers.len(), cases.len(), "{status}:\n{output:.4000}");
    for (answer, (_, message)) in answers.into_iter().zip(cases) {
        assert_says(&Finished { status, output: answer.into() }, message);
    }
}

/// Sends `input` through a pipe, whose end is kept open until `last` has been answered.
fn converse(flags: &[&str], input: &str, last: &str) -> Finished {
    let mut debugger = capped().flags(flags);
    fs::write(debugger.directory().join("input"), input).unwrap();
    let inner = debugger.command();
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        r#"{ cat input; until grep -qs "$0" output; do sleep 0.05; done; } | "$@" >output; cat output"#,
    ]);
    shell.arg(last).arg(inner.get_program()).args(inner.get_args());
    shell.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    run(shell.current_dir(debugger.directory()))
}

#[test]
fn brackets_nest_only_so_deep() {
    for bracket in ["(", "{", "a["] {
        check_script(&format!("print {}", bracket.repeat(DEEP)), "The expression has more than 4096 tokens.");
    }
    check_script(&format!("print {}1", "(".repeat(1000)), "The expression is nested more than 100 deep.");
    check_script(&format!("print 1{}", "+1".repeat(1000)), "The expression is nested more than 250 deep.");
    check_script(&format!("set language fortran\nprint {}1", "(".repeat(1000)), "is nested more than");
    check_script(&format!("info functions {}", "(".repeat(DEEP)), "Invalid regular expression");
}

#[test]
fn scripts_nest_and_grow_only_so_far() {
    let too_deep = "Commands are nested over 200 deep.";
    check_script("source script", too_deep);
    check_script("define again\nagain\nend\nagain", too_deep);
    check_script(&"with print pretty -- ".repeat(1000), too_deep);
    for opening in ["if 1\n", "while 1\n", "define inner\n"] {
        check_script(&opening.repeat(DEEP), "Blocks are nested over 200 deep.");
    }
    check_script(&format!("{}echo reached\n", "if 1\n".repeat(100)), "reached");

    let (large, uses) = ("a".repeat(DEEP), "$arg0".repeat(1000));
    check_script(&format!("define grow\ngrow {uses}\nend\ngrow {large}"), "\"grow\" fill in over 16 MiB.");
    check_script(&format!("echo {}", "a".repeat(2 << 20)), "A command may have 1 MiB at most.");
    check_script(&large, "Undefined command");
    check_script(&format!("source script\n#{}", large.repeat(10)), "hold over 64 MiB of commands");
}

#[test]
fn huge_counts_and_shapes_are_refused() {
    let program = Program::build("gcc", "commands.c", &["-g", "-O0"]);
    let cases = [
        ("x/999999999x primes", "At most 4194304 units"),
        ("x/999999999s primes", "At most 262144 strings"),
        ("x/999999999i main", "At most 100000 instructions"),
        ("print primes[0]@999999999", "Cannot access memory"),
        ("print primes[0]@(1L << 60)", "Invalid number 1152921504606846976 of repetitions."),
        ("printf \"%999999999d\", 1", "A field is at most"),
        ("view &primes[0] 99999x99999x99999", TOO_MANY_CELLS),
        ("view &primes[0] 4294967296x4294967296x4294967296", TOO_MANY_CELLS),
        ("ranks 0-4000000000 print 1", "No job has more than 1048576 ranks."),
        ("source /dev/zero", "This is not a text file of commands."),
    ];
    check_commands(capped().flags([&program.path]), "start", &cases);
}

#[test]
fn a_huge_source_line_is_cut_between_characters() {
    let program = Program::build("gcc", "commands.c", &["-g", "-O0"]);
    let mut debugger = capped().flags([&program.path]);
    fs::write(debugger.directory().join("commands.c"), format!("a{}\nnext\n", "é".repeat(1 << 20))).unwrap();
    let shown = format!("1\ta{}...\n2\tnext\n", "é".repeat((32 << 10) - 1));
    assert_says(&debugger.run("directory .; list commands.c:1,2"), &shown);
}

#[test]
fn a_numpy_file_cannot_claim_any_size() {
    let debugger = capped();
    let write = |name: &str, length: u32, shape: &str| {
        let header =
            format!("{:200}", format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}"));
        let parts: [&[u8]; 3] = [b"\x93NUMPY\x02\0", &length.to_le_bytes(), header.as_bytes()];
        fs::write(debugger.directory().join(name), parts.concat()).unwrap();
    };
    write("long.npy", 200, "(1152921504606846976,)");
    write("overflowing.npy", 200, "(4294967296, 4294967296, 4294967296)");
    write("short.npy", 200, "(100, 100)");
    write("header.npy", u32::MAX, "(1,)");
    let cases = [
        ("view long.npy", TOO_MANY_CELLS),
        ("view overflowing.npy", TOO_MANY_CELLS),
        ("view short.npy", "it is shorter than its shape says."),
        ("view header.npy", "it is not a .npy file."),
    ];
    check_commands(debugger, "", &cases);
}

#[test]
fn a_list_that_runs_in_a_circle_or_claims_any_length_is_called_damaged() {
    let program = Program::build("g++", "containers.cpp", &["-g", "-std=c++20", "-g"]);
    let setup = format!(
        "break {}; run; set print elements unlimited
         set var **(long **)&letters = *(long *)&letters
         set var **(long **)&words = *(long *)&words; set var ((long *)&words)[2] = 1000000000",
        program.line("end")
    );
    let cases = [
        ("print letters", "its nodes form a circle"),
        ("print words", "its nodes form a circle"),
        ("set var ((long *)&words)[2] = 1L << 60; print words", "is not constructed, or is damaged"),
    ];
    check_commands(capped().flags([&program.path]), &setup, &cases);
}

#[test]
fn the_machine_interface_refuses_and_carries_on() {
    let requests = [
        format!("1-data-evaluate-expression {}", "(".repeat(DEEP)),
        format!("2-data-evaluate-expression {}", "[".repeat(2 << 20)),
        "3-data-read-memory-bytes 0 1152921504606846976".into(),
        "4-data-evaluate-expression 6*7\n".into(),
    ];
    let finished = converse(&["-q", "-i", "mi"], &requests.join("\n"), "^4");
    for answer in ["1^error,msg=\"The expression has more than", "2^error", "3^error", "4^done,value=\"42\""]
    {
        assert_says(&finished, answer);
    }
}

#[test]
fn a_flood_of_output_reaches_an_editor_whole() {
    let input = "while $count++ < 2000\necho line\\n\nend\n9-list-features\n";
    let finished = converse(&["-q", "-i", "mi", "-ex", "set $count = 0"], input, "^9");
    assert_eq!(finished.output.matches("~\"line\\n\"").count(), 2000, "{:.2000}", finished.output);
}

#[test]
fn the_debug_adapter_refuses_and_carries_on() {
    let framed = |length: u64, body: &str| format!("Content-Length: {length}\r\n\r\n{body}");
    let initialize = r#"{"seq":9,"type":"request","command":"initialize","arguments":{"adapterID":"test"}}"#;
    let messages = [
        framed(DEEP as u64, &"[".repeat(DEEP)),
        framed(1 << 60, "{}"),
        framed(initialize.len() as u64, initialize),
    ];
    let finished = converse(&["-i", "dap"], &messages.concat(), "\"request_seq\":9");
    for answer in ["recursion limit exceeded", "the limit is 16777216", "supportsConfigurationDoneRequest"] {
        assert_says(&finished, answer);
    }
}
