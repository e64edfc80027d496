//! What a region's variables hold, where the compiler does not say so, or says something else.

use super::*;
use crate::support::debugger::assert_in_order;

#[test]
fn indices_are_found_among_private_copies() {
    for pair in [CLANG, GCC] {
        let commands =
            "break @term if row == 3 && column == 2; run; print row; print column; print term; print sum
                        print weights[column]; print by.factor; info locals; info args";
        let (_, output) = pair.debug(&Gpu::any(), commands);
        assert_eq!(printed(&output), ["3", "2", "42", "0", "4", "3"], "{output}");
        assert!(!output.contains(".omp") && !output.contains("_tid"), "{output}");
    }
}

#[test]
fn what_a_nested_loop_shares_is_read_through_its_references() {
    for pair in [CLANG, GCC, GCC_OPENACC] {
        let (_, output) =
            pair.debug(&Gpu::any(), "break @nested if k == 70; run; print k; print v[k]; print +offset");
        assert_eq!(printed(&output), ["70", "171", "102"], "{output}");
    }
}

#[test]
fn fortran_arrays_have_their_bounds_even_in_a_condition() {
    for pair in [FLANG, GFORTRAN, GFORTRAN_OPENACC] {
        let commands =
            "tbreak @second if u(i, j) == 121; run; print i; print j; print lbound(u); print ubound(u)
                        tbreak @joined; continue; print v(2, 1:2); print weights(-2); print shape(v)";
        let (_, output) = pair.debug(&Gpu::any(), commands);
        // The host's `v` still has 102 and 118 there.
        assert_eq!(
            printed(&output),
            ["5", "2", "(0, 1)", "(15, 8)", "(-92, -82)", "10", "(16, 8)"],
            "{output}"
        );
    }
}

#[test]
fn a_common_block_beside_a_region_is_found_by_its_symbol_or_says_why_not() {
    let commands = "break sweep; run; up; print steps; print extents; print tolerance; print second";
    let (_, output) = GFORTRAN.debug(&Gpu::any(), commands);
    let reason = "<gfortran gives this common block no layout; read it from a file with no offloaded region>";
    assert_eq!(printed(&output), ["3", "(16, 8)", "0.25", reason], "{output}");
}

#[test]
fn what_flang_describes_wrongly_is_not_shown() {
    let (_, output) = FLANG.debug(&Gpu::any(), "break @nested; run; print k; print offset");
    let reason =
        "<flang does not say which copy is in use; it does under \"target teams distribute parallel do\">";
    assert_eq!(printed(&output), [reason; 2], "{output}");
}

#[test]
fn a_register_that_gcc_may_have_reused_is_not_shown() {
    let gpu = Gpu::any();
    let program = GFORTRAN_OPENACC.build_with(&GFORTRAN_OPENACC.flags(&gpu).replace("-O0", "-O2"));
    let output = Debugger::on_gpu(&gpu, &program).transcript("break @nested; run; print offset");
    assert_eq!(printed(&output), ["<optimized: GCC does not say when its register holds it>"], "{output}");
}

#[test]
fn a_wave_of_gcc_s_is_one_work_item() {
    let commands = "break @second; run; info dispatches; multi-watch -at 5 mean; work-item 5; print mean";
    let (_, output) = GCC_OPENACC.debug(&Gpu::any(), commands);
    assert_in_order(&output, &["[8,1,1] [4,1,1]", "8 work-items", "(1,0,0)[1,0,0]"]);
    let watched = output.split_once("+multi-watch").and_then(|(_, rest)| rest.split_once("+work-item"));
    assert!(watched.is_some_and(|(shown, _)| shown.contains(printed(&output)[0])), "{output}");
}
