//! `catch nan`.

use super::*;
use crate::support::debugger::assert_in_order;

/// The quotients that are no NaNs, that one is, and what clamping made of a NaN.
const RESULTS: &str = "0 inf inf 1 0\n";

#[test]
fn only_a_nan_that_is_made_of_numbers_stops_and_results_stay_the_same() {
    for gpu in Gpu::each() {
        let seen = Debugger::on_gpu(&gpu, &bare(&gpu))
            .transcript("catch nan; run nan; work-item; continue; continue; continue");
        assert_in_order(
            &seen,
            &[
                "hit Catchpoint 1 (NaN)",
                "v_div_fixup_f32",
                " = 0.0, ",
                " = 0.0 in work-item 333 ",
                "Current work-item is 333:",
                "instruction exact     subtract+",
                "v_add_f64",
                " = inf, ",
                " = -inf in work-item 70 ",
                "instruction exact     subtract+",
                " = -inf in work-item 69 ",
                "saturate cannot trap on a NaN",
                RESULTS,
                "exited normally",
            ],
        );
        assert_eq!(seen.matches("operands").count(), 3, "{seen}");
    }
}

#[test]
fn a_catchpoint_can_name_its_kernel_and_come_and_go_within_a_dispatch() {
    let gpu = Gpu::any();
    let program = with_lines(&gpu);
    let commands = "catch nan nothing; tbreak @subtract; run nan; catch nan subtract; continue; print i; delete; continue";
    let seen = Debugger::on_gpu(&gpu, &program).transcript(commands);
    let made = format!("subtract at {}", place(&program, "subtract"));
    assert_in_order(
        &seen,
        &["No kernel named \"nothing\"", "(nan subtract)", &made, "= 70", RESULTS, "exited normally"],
    );
}

#[test]
fn waves_that_are_let_go_no_longer_trap() {
    let gpu = Gpu::any();
    let program = with_lines(&gpu);
    // Work-item 69 has yet to make its NaN. The program ends with the simulator, so the shell waits for it.
    let await_end =
        "timeout 60 sh -c 'while grep -qs ^State:.[^Z] /proc/$(cat pid)/status; do sleep 0.1; done'";
    let mut debugger = Debugger::on_gpu(&gpu, &program);
    std::fs::write(debugger.directory().join("await"), await_end).unwrap();
    let seen = debugger.transcript("catch nan subtract; run nan; pipe info inferiors | grep -oP 'process \\K\\d+' > pid; detach; shell sh await");
    assert_in_order(&seen, &["work-item 70", "+detach", RESULTS]);
}
