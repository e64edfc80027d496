//! The corners of ptrace(2): stops that take no signal, threads that an exec kills, and vforks that overlap.

use std::process::Command;

use crate::support::debugger::{Debugger, WAVEBREAK, assert_in_order};
use crate::support::process::run;
use crate::support::program::Program;

fn program() -> Program {
    Program::build("gcc", "tracing.c", &["-g", "-pthread"])
}

#[test]
fn a_signal_is_delivered_from_a_stop_that_was_for_none() {
    let output = Debugger::on(&program()).transcript("catch fork; run signal; signal SIGUSR1");
    assert_in_order(&output, &["forked process", "signalled 10", "exited normally"]);
}

#[test]
fn an_exec_may_kill_threads_that_are_being_looked_at() {
    let output = Debugger::on(&program()).transcript("break tick if ticks < 0; run execute");
    assert_eq!(output.matches("is executing new program").count(), 10, "{output}");
    assert!(output.contains("exited normally") && !output.contains("warning"), "{output}");
}

#[test]
fn vforks_that_overlap_each_other_or_a_stop_harm_no_child_and_lose_no_breakpoint() {
    let commands = format!("break tick; run vfork; {}info breakpoints", "continue; ".repeat(40));
    let output = Debugger::on(&program()).transcript(&commands);
    assert_in_order(&output, &["harmed 0", "exited normally", "already hit 40 times"]);
}

#[test]
fn the_debugger_may_be_started_with_sigchld_blocked() {
    let mut command = Command::new("env");
    command.args(["--block-signal=CHLD", WAVEBREAK, "-nx", "--batch", "-ex", "run nothing"]);
    assert_in_order(&run(command.arg(program().path)).success(), &["harmed 0", "exited normally"]);
}
