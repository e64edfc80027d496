//! The corners of ptrace(2): signals, system calls, traps, and children that share memory.

use std::process::Command;

use crate::support::debugger::{Debugger, WAVEBREAK, assert_in_order};
use crate::support::process::run;
use crate::support::program::Program;

fn program() -> Program {
    Program::build("gcc", "tracing.c", &["-g", "-pthread"])
}

/// With all that a process prints which outlives the debugger.
fn piped<'a>() -> Debugger<'a> {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#""$@" 2>&1 | cat"#, "sh"]);
    Debugger::under(shell).flags([program().path])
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

#[test]
fn stops_and_ignored_signals_fail_no_wait() {
    let commands = format!("break tick; run wait; {}", ["continue"; 40].join("; "));
    assert_in_order(&Debugger::on(&program()).transcript(&commands), &["harmed 0", "exited normally"]);
}

#[test]
fn a_system_call_that_the_kernel_lacks_returns() {
    let output =
        Debugger::on(&program()).transcript("catch syscall 1000; run missing; continue; print (int) abs(-3)");
    assert_in_order(&output, &["call to syscall 1000", "returned from syscall 1000", "$1 = 3"]);
}

#[test]
fn the_long_form_of_a_trap_is_the_programs_own() {
    let output = Debugger::on(&program()).transcript("run trap; x/2xb $pc - 2; continue");
    assert_in_order(&output, &["SIGTRAP", "0xcd\t0x03", "harmed 0", "exited normally"]);
}

#[test]
fn a_process_in_the_same_memory_shares_the_breakpoints_until_it_is_alone() {
    let output = piped().transcript("break tick; run lodge; continue; continue");
    assert_in_order(
        &output,
        &["Thread 2", "hit Breakpoint 1", "Thread 1", "hit Breakpoint 1", "exited normally"],
    );
    assert!(output.contains("outlived"), "{output}");

    let output = piped().transcript("break tick; run lodge; kill");
    assert!(output.contains("killed]") && !output.contains("outlived"), "{output}");
}

#[test]
fn single_steps_put_no_signal_off_and_do_not_count_its_handler() {
    let stepped = |handling| {
        let commands =
            format!("handle SIGALRM {handling}; break raise; run raise; stepi 100; x/i $pc; continue");
        let output = Debugger::on(&program()).transcript(&commands);
        (output.lines().find(|line| line.starts_with("=>")).unwrap().to_owned(), output)
    };
    let ((place, output), (place_without_handler, _)) = (stepped("pass"), stepped("nopass"));
    assert!(output.contains("harmed 0, signalled 14"), "{output}");
    assert_eq!(place, place_without_handler);
}
