//! The options that kernels are built with at run time, and hiprtc's sources.

use expect_test::expect;

use super::{check, check_everywhere, hip_program, opencl_program, session};
use crate::support::debugger::assert_in_order;
use crate::support::gpu::Gpu;

#[test]
fn hiprtc_source_and_headers_are_shown_and_stepped() {
    check_everywhere(
        &hip_program(),
        "break cubes.hip:4 work-item 3; run plain; step; backtrace; list; finish; delete; continue",
        expect![[r#"
            +break cubes.hip:4 work-item 3
            +run plain
            [Switching to (0,0,0)[3,0,0]]
            "cubes" hit Breakpoint 1, cubes ()
            float result = cube(item);
            +step
            cube ()
            return value * value * value;
            +backtrace
            #0  cube ()
            #1  cubes ()
            +list
            __device__ inline float cube(float value) {
            return value * value * value;
            }
            +finish
            cubes ()
            float result = cube(item);
            Value returned is $1 = 27
            +delete
            +continue
            250047
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn step_enters_a_kernel_of_hiprtc() {
    check(
        &hip_program(),
        "break @launch; run plain; step; next",
        expect![[r#"
        +break @launch
        +run plain
        "hip_objects" hit Breakpoint 1, main ()
        @launch
        +step
        [Switching to (0,0,0)[0,0,0]]
        cubes ()
        int item = threadIdx.x;
        +next
        float result = cube(item);
    "#]],
    );
}

#[test]
fn an_optimised_kernel_is_one_frame_with_its_own_lines() {
    check(
        &opencl_program(),
        "set kernel-builds optimized; break reverse; run reverse; delete; next; next; backtrace; print bonus",
        expect![[r#"
            +set kernel-builds optimized
            +break reverse
            +run reverse
            [Switching to (0,0,0)[0,0,0]]
            "reverse" hit Breakpoint 1, reverse ()
            int item = get_global_id(0), place = get_local_id(0);
            +delete
            +next
            tile[place] = numbers[item];
            +next
            int item = get_global_id(0), place = get_local_id(0);
            +backtrace
            #0  reverse ()
            +print bonus
            $1 = 1000 <at launch>
        "#]],
    );
}

#[test]
fn build_options_can_be_left_alone() {
    check(
        &opencl_program(),
        "set kernel-builds off; show kernel-builds; break reverse; break @build; run reverse
         print (char *)getenv(\"AMD_OCL_BUILD_OPTIONS_APPEND\"); continue; backtrace",
        expect![[r#"
            +set kernel-builds off
            +show kernel-builds
            Building kernels for debugging is "off".
            +break reverse
            +break @build
            +run reverse
            "kernels" hit Breakpoint 2, main ()
            @build
            +print (char *)getenv("AMD_OCL_BUILD_OPTIONS_APPEND")
            $1 = 0x0
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "reverse" hit Breakpoint 1, reverse ()
            +backtrace
            #0  reverse ()
        "#]],
    );
}

#[test]
fn the_users_options_come_last_and_a_free_run_stays_optimised() {
    let options = "printf \"%s\\n\", (char *)getenv(\"HIPRTC_COMPILE_OPTIONS_APPEND\")";
    check(
        &hip_program(),
        &format!(
            "set environment HIPRTC_COMPILE_OPTIONS_APPEND -O1; start plain; {options}; run overrun; thread 1; {options}"
        ),
        expect![[r#"
            +set environment HIPRTC_COMPILE_OPTIONS_APPEND -O1
            +start plain
            Temporary breakpoint 1, main ()
            @results
            +printf "%s\n", (char *)getenv("HIPRTC_COMPILE_OPTIONS_APPEND")
            -g -gembed-source -O0 -O1
            +run overrun
            warning: The wave may have run past the instruction that stopped it; see "show amdgpu precise-memory".
            "cubes" received signal SIGSEGV, Segmentation fault.
            [Switching to (0,0,0)[0,0,0]]
            cubes ()
            out[item + shift] = result;
            +thread 1
            [Switching to the host]
            +printf "%s\n", (char *)getenv("HIPRTC_COMPILE_OPTIONS_APPEND")
            -g -gembed-source -O1
        "#]],
    );
}

#[test]
fn source_that_is_not_embedded_comes_from_the_call_that_gave_it() {
    let commands =
        "set kernel-builds off; set environment AMD_OCL_BUILD_OPTIONS_APPEND -g; break reverse; run reverse";
    assert_in_order(
        &session(&Gpu::any(), &opencl_program(), commands),
        &["reverse ()", "int item = get_global_id(0)"],
    );
}
