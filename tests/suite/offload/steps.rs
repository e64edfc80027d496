//! Into a region, through it and out again.

use super::*;
use crate::support::debugger::assert_in_order;

#[test]
fn a_step_enters_each_compiler_s_region_and_reads_two_work_items() {
    for (index, gpu) in Gpu::each().into_iter().enumerate() {
        // What differs between GPUs is the same for all of a compiler's languages.
        for &pair in if index == 0 { &PAIRS[..] } else { &[CLANG, FLANG, GFORTRAN] } {
            // In both languages, an element of `u` is 100 more than its place in the array.
            let read = if pair.is_fortran() {
                "print i + 16 * (j - 1); print u(i, j)"
            } else {
                "print i; print u[i]"
            };
            let commands =
                format!("break @directive; run; step; {read}; work-item 3; {read}; next; print mean; bt");
            let (program, output) = pair.debug(&gpu, &commands);
            assert_eq!(marks(&output), [pair.directive(), "first", "first", "second"], "{output}");
            assert_in_order(
                &output,
                &["+step", "AMDGPU Lane", &pair.title(&program), "+bt\n#0  target region"],
            );
            assert!(!output.contains("#1"), "{output}");

            let numbers: Vec<f64> =
                printed(&output).iter().map(|text| text.parse().expect(&output)).collect();
            // `mean` is what the program itself has made of its index, which depends on how it shares out the loop.
            let index = numbers.last().expect(&output) * 2.0 - 100.0;
            assert!(index > 0.0, "{output}");
            assert_eq!(numbers[..4], [0.0, 100.0, index, 100.0 + index], "{output}");
        }
    }
}

#[test]
fn a_breakpoint_inside_stops_on_the_gpu_and_calls_unwind_to_the_region() {
    for pair in PAIRS {
        let commands = "tbreak @loop; run; tbreak @twice; continue; bt; finish; finish; next; continue";
        let (program, output) = pair.debug(&Gpu::any(), commands);
        let title = pair.title(&program);
        let texts = [
            "AMDGPU Lane",
            &format!("\"{title}\" hit Temporary breakpoint 1"),
            "+bt\n#0  ",
            "twice",
            &format!("\n#1  0xADDRESS in {title} ("),
            "Value returned is $1 = 100\n",
            "has ended]",
            "@after\n+continue",
            "exited normally",
        ];
        assert_in_order(&output, &texts);
        assert!(!output.contains("#2") && !output.contains("fallback"), "{output}");
    }
}

#[test]
fn steps_follow_the_source_through_the_functions_of_one_region() {
    for pair in [GCC, GFORTRAN, FLANG, GCC_OPENACC, GFORTRAN_OPENACC, CLANG] {
        let (_, output) =
            pair.debug(&Gpu::any(), &format!("break @directive_block; run; step{}", "; next".repeat(3)));
        let seen: Vec<_> =
            marks(&output).into_iter().filter(|mark| !mark.is_empty()).skip(1).take(2).collect();
        assert_eq!(seen, ["serial", "nested"], "{output}");
    }
    // Each of four threads has two iterations.
    for pair in [GFORTRAN, FLANG] {
        let (_, output) = pair.debug(&Gpu::any(), &format!("tbreak @serial; run{}", "; next".repeat(5)));
        assert_eq!(marks(&output)[..5], ["serial", "nested", "nested", "joined", "omp_block"], "{output}");
        assert_in_order(&output, &["has reached the end of its kernel", "+next", "'total = '"]);
    }
}

#[test]
fn a_launch_is_caught_once_under_the_name_of_its_function() {
    for pair in [CLANG, GCC] {
        let (program, output) = pair.debug(&Gpu::any(), "catch launch sweep; run; info dispatches; continue");
        assert_in_order(
            &output,
            &["Catchpoint 1 (launch), ", "+info dispatches", &pair.title(&program), "exited normally"],
        );
    }
}

#[test]
fn optimised_regions_have_breakpoints_and_names() {
    let gpu = Gpu::any();
    for pair in [CLANG, FLANG, GCC, GFORTRAN_OPENACC] {
        let program = pair.build_with(&pair.flags(&gpu).replace("-O0", "-O2"));
        let output = Debugger::on_gpu(&gpu, &program).transcript("tbreak @first; run; bt; continue");
        assert_in_order(
            &output,
            &["AMDGPU Lane", &format!("#0  {}", pair.title(&program)), "exited normally"],
        );
        assert!(!output.contains("#1"), "{output}");
    }
}
