//! A thread passes a breakpoint in a copy of its instruction, which nothing may notice.

use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::program::Program;

fn program() -> Program {
    Program::build("gcc", "passing.c", &["-g"])
}

#[test]
fn each_pass_counts_once_under_signals_and_a_fault_is_at_the_real_instruction() {
    let output = Debugger::on(&program()).transcript(
        "break *count; ignore 1 100000; break *load if 0; run; print total; print $pc == load; backtrace
         info breakpoints 1",
    );
    assert_in_order(
        &output,
        &["SIGSEGV", "$1 = 8000", "$2 = 1", "in load ()", "in main ()", "already hit 8000 times"],
    );
}

#[test]
fn a_watchpoint_stops_after_the_real_instruction() {
    let output =
        Debugger::on(&program()).transcript("break *count if 0; watch total if total > 50; run; x/i $pc");
    assert_in_order(&output, &["New value", "<count+8>:\tret"]);
}
