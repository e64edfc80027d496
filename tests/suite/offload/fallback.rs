//! Regions that run on the host.

use super::*;
use crate::support::debugger::assert_in_order;

const NOTICE: &str = "[This region is running on the host, in its fallback copy: ";

fn on_one_thread(program: &Program, commands: &str) -> String {
    let mut debugger = Debugger::on(program);
    let settings =
        [("OMP_TARGET_OFFLOAD", "disabled"), ("ACC_DEVICE_TYPE", "host"), ("OMP_NUM_THREADS", "1")];
    debugger.command().envs(settings);
    debugger.transcript(commands)
}

#[test]
fn a_step_enters_the_fallback_copy_and_says_so() {
    for pair in [CLANG, GCC, GCC_OPENACC, GFORTRAN] {
        let program = pair.build(&Gpu::any());
        let read = if pair.is_fortran() { "print i; print u(i, 2) - 16" } else { "print i; print u[i]" };
        let commands = format!(
            "tbreak @{}; run; step; bt; tbreak @second if i == 2; continue; {read}",
            pair.directive()
        );
        let output = on_one_thread(&program, &commands);
        let frame = format!("#0  {} [host fallback] (", pair.title(&program));
        assert_in_order(
            &output,
            &[
                "+step",
                NOTICE,
                "no GPU fits its code",
                "@first",
                &frame,
                "#1  ",
                "sweep (",
                "+continue",
                NOTICE,
            ],
        );
        assert_eq!(printed(&output), ["2", "102"], "{pair:?}\n{output}");
    }
}

/// Flang 21's fallback copy of a combined loop crashes by itself, so an argument makes the program leave that out.
#[test]
fn flang_s_fallback_copy_is_entered_too() {
    let output = on_one_thread(&FLANG.build(&Gpu::any()), "tbreak @omp_block; run plain; step; next");
    assert_in_order(
        &output,
        &["+step", NOTICE, "target region in add_up", "[host fallback]", "@serial", "@nested"],
    );
}

#[test]
fn a_program_built_for_no_gpu_is_told_so() {
    for (pair, flags) in [(CLANG, "-fopenmp -g"), (GCC, "-fopenmp -g -foffload=disable")] {
        let output = on_one_thread(&pair.build_with(flags), "break @joined; run; next; next");
        assert_in_order(&output, &[NOTICE, "it was compiled for no AMD GPU", "@joined", "\"total = "]);
    }
}
