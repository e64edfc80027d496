//! `info contexts` and `explore`, and what is said where objects were not tracked.

use expect_test::{Expect, expect};
use regex::Regex;
use serde_json::Value;

use super::{hip_program, opencl_program, session};
use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::gpu::Gpu;
use crate::support::program::Program;

fn objects_program() -> Program {
    Program::build("gcc", "opencl/objects.c", &["-g", "-lOpenCL", "-lEGL"])
}

fn two_gpus() -> Gpu {
    Gpu::simulated("gfx90a").with(&["--gpus", "2"])
}

/// Tables lose their padding, which depends on line numbers, and stops their announcements.
#[track_caller]
fn check_on(gpu: &Gpu, program: &Program, commands: &str, expected: Expect) {
    let seen = session(gpu, program, commands);
    let seen = Regex::new(r"(\S) {2,}").unwrap().replace_all(&seen, "$1 ");
    let seen = Regex::new(r"(?m)^.* hit Breakpoint .*\n|\.c:\d+").unwrap().replace_all(&seen, "");
    expected.assert_eq(&seen);
}

#[test]
fn a_program_opens_before_it_is_built_and_takes_a_breakpoint() {
    check_on(
        &Gpu::any(),
        &opencl_program(),
        "set listsize 3; break @build; run reverse; info contexts; explore program 1; break 8; continue; info contexts
         explore kernel 1; delete; break @release; continue; info contexts",
        expect![[r#"
            +set listsize 3
            +break @build
            +run reverse
            @build
            +info contexts
            Object Handle Made By What
            OpenCL context 1 0xADDRESS clCreateContext at kernels
              queue 1 0xADDRESS clCreateCommandQueueWithProperties at kernels
              program 1 0xADDRESS clCreateProgramWithSource at kernels program1.cl, not built
            +explore program 1
            int twice(int value) {
            return 2 * value;
            }
            +break 8
            +continue
            [Switching to (0,0,0)[0,0,0]]
            tile[place] = numbers[item];
            +info contexts
            Object Handle Made By What
            OpenCL context 1 0xADDRESS clCreateContext at kernels
              queue 1 0xADDRESS clCreateCommandQueueWithProperties at kernels
              program 1 0xADDRESS clCreateProgramWithSource at kernels program1.cl, built, -cl-std=CL2.0
                kernel 1 0xADDRESS clCreateKernel at kernels reverse, program1.cl:5
              buffer 1 0xADDRESS clCreateBuffer at @buffer 512 bytes at 0xADDRESS
            +explore kernel 1
            4
            kernel void reverse(global int *numbers, local int *spare, int bonus) {
            local int tile[64], last;
            +delete
            +break @release
            +continue
            [Switching to the host]
            @release
            +info contexts
            Object Handle Made By What
            OpenCL context 1 0xADDRESS clCreateContext at kernels
              queue 1 0xADDRESS clCreateCommandQueueWithProperties at kernels
        "#]],
    );
}

#[test]
fn a_buffer_opens_in_view_at_the_address_that_the_kernel_gets() {
    for gpu in Gpu::each() {
        let commands =
            "break @enqueue; break reverse; run reverse; explore buffer 1 int; continue; explore buffer 1
             explore buffer 1 unsigned int 16x8; explore buffer 1 8x2";
        assert_in_order(
            &session(&gpu, &opencl_program(), commands),
            &[
                "*(int *)0xADDRESS@128",
                "min 0",
                "max 127",
                "*numbers@128",
                "min 0",
                "max 127",
                "16 x 8 elements",
                "8 x 2 elements",
            ],
        );
    }
}

#[test]
fn opencl_objects_live_and_die_as_in_the_runtime() {
    check_on(
        &two_gpus(),
        &objects_program(),
        "break @made; break @released; run opencl; info contexts; explore program 1; explore buffer 3
         explore buffer 9; explore queue 1 int; explore thing 1; explore buffer 2 double4; continue; info contexts",
        expect![[r#"
            +break @made
            +break @released
            +run opencl
            warning: clBuildProgram has failed, with -O0 added to its options. If it succeeds without the debugger, "set kernel-builds optimized".
            @made
            +info contexts
            Object Handle Made By What
            OpenCL context 1 0xADDRESS clCreateContext at objects
              program 1 0xADDRESS clCreateProgramWithSource at objects program1.cl, built, -DSIZE=4, released
                kernel 1 0xADDRESS clCreateKernelsInProgram at objects one, program1.cl:1
                kernel 2 0xADDRESS clCreateKernelsInProgram at objects two, program1.cl:2
                kernel 3 0xADDRESS clCreateKernel at objects two, program1.cl:2
              program 2 0xADDRESS clCreateProgramWithSource at objects program2.cl, failed to build
              buffer 1 0xADDRESS clCreateBuffer at objects 512 bytes at 0xADDRESS, read-only
                buffer 2 0xADDRESS clCreateSubBuffer at objects 16 bytes at 0xADDRESS, from offset 256
              allocation 1 clSVMAlloc at objects 128 bytes at 0xADDRESS, shared with the host
            OpenCL context 2 0xADDRESS clCreateContext at objects
              queue 1 0xADDRESS clCreateCommandQueueWithProperties at objects profiling
              buffer 3 0xADDRESS clCreateBuffer at objects 64 bytes
              buffer 4 0xADDRESS clCreateBuffer at objects 8 bytes at 0xADDRESS
            +explore program 1
            kernel void one(void) {}
            kernel void two(void) {}
            +explore buffer 3
            The address of buffer 3 is unknown: it is on no device yet, on several, or not on AMD's runtime.
            +explore buffer 9
            There is no buffer 9; see "info contexts".
            +explore queue 1 int
            Only a buffer or an allocation takes a type.
            +explore thing 1
            Undefined item: "thing". Valid arguments are context, device, queue, stream, program, module, kernel, buffer, allocation.
            +explore buffer 2 double4
            One element has 32 bytes, and buffer 2 has 16; name a smaller type.
            +continue
            @released
            +info contexts
            Object Handle Made By What
            OpenCL context 1 0xADDRESS clCreateContext at objects
              program 2 0xADDRESS clCreateProgramWithSource at objects program2.cl, failed to build
              allocation 1 clSVMAlloc at objects 128 bytes at 0xADDRESS, shared with the host
            OpenCL context 2 0xADDRESS clCreateContext at objects
              queue 1 0xADDRESS clCreateCommandQueueWithProperties at objects profiling
              buffer 4 0xADDRESS clCreateBuffer at objects 8 bytes at 0xADDRESS
        "#]],
    );
    let commands = "break @made; run opencl; explore buffer 2 short; explore buffer 4 short";
    assert_in_order(
        &session(&two_gpus(), &objects_program(), commands),
        &["min 128", "max 135", "min 5", "max 8"],
    );
}

#[test]
fn opengl_contexts_know_their_threads() {
    check_on(
        &Gpu::any(),
        &objects_program(),
        "break @second_current; break @first_current; run opengl; info contexts; continue; info contexts",
        expect![[r#"
            +break @second_current
            +break @first_current
            +run opengl
            @second_current
            +info contexts
            Object Handle Made By What
            OpenGL context 1 0xADDRESS eglCreateContext at objects EGL
            OpenGL context 2 0xADDRESS eglCreateContext at objects EGL, shares with context 1, current in thread 1
            +continue
            @first_current
            +info contexts
            Object Handle Made By What
            OpenGL context 1 0xADDRESS eglCreateContext at objects EGL, current in thread 1
        "#]],
    );
}

#[test]
fn hip_has_devices_streams_allocations_and_modules() {
    check_on(
        &two_gpus(),
        &hip_program(),
        "set listsize 2; break @print; run plain; info contexts; explore module 1; break @reset; break @was_reset
         run devices; info contexts; continue; info contexts",
        expect![[r#"
            +set listsize 2
            +break @print
            +run plain
            @print
            +info contexts
            Object Handle Made By What
            HIP device 0 AMD Instinct MI210 (gfx90a)
              stream 1 0xADDRESS hipStreamCreateWithFlags at hip_objects non-blocking
              allocation 1 hipMalloc at @results 256 bytes at 0xADDRESS
              allocation 2 hipHostMalloc at hip_objects 256 bytes at 0xADDRESS, in host memory
            HIP device 1 AMD Instinct MI210 (gfx90a)
            HIP module 1 cubes.hip, 1 kernel for gfx90a, from memory
              kernel 1 cubes, cubes.hip:2
            +explore module 1
            #include "cube.h"
            extern "C" __global__ void cubes(float *out, long shift) {
            +break @reset
            +break @was_reset
            +run devices
            @reset
            +info contexts
            Object Handle Made By What
            HIP device 0 AMD Instinct MI210 (gfx90a)
              stream 1 0xADDRESS hipStreamCreateWithFlags at hip_objects non-blocking
              allocation 1 hipMalloc at @results 256 bytes at 0xADDRESS
              allocation 2 hipHostMalloc at hip_objects 256 bytes at 0xADDRESS, in host memory
            HIP device 1 AMD Instinct MI210 (gfx90a)
              stream 2 0xADDRESS hipStreamCreateWithPriority at hip_objects priority -1
              allocation 3 hipMallocPitch at hip_objects 768 bytes at 0xADDRESS, pitch 256
              allocation 4 hipMalloc3D at hip_objects 3840 bytes at 0xADDRESS, pitch 256
              allocation 5 hipMallocManaged at hip_objects 4096 bytes at 0xADDRESS, managed
            +continue
            @was_reset
            +info contexts
            Object Handle Made By What
            HIP device 0 AMD Instinct MI210 (gfx90a)
              stream 1 0xADDRESS hipStreamCreateWithFlags at hip_objects non-blocking
              allocation 1 hipMalloc at @results 256 bytes at 0xADDRESS
              allocation 2 hipHostMalloc at hip_objects 256 bytes at 0xADDRESS, in host memory
            HIP device 1 AMD Instinct MI210 (gfx90a)
        "#]],
    );
}

#[test]
fn json_has_the_tree_with_the_programs_own_lines() {
    let gpu = Gpu::any();
    for optimisation in ["-O0", "-O2"] {
        let program = gpu.build("saxpy.hip", optimisation);
        let output =
            Debugger::on_gpu(&gpu, &program).flags(["--json"]).run("break saxpy; run; info contexts").output;
        let record = output.lines().find(|line| line.contains(r#""command":"info contexts""#)).unwrap();
        let record: Value = serde_json::from_str(record).unwrap();
        let [device, module] = &record["replies"][0]["explore"]["objects"].as_array().unwrap()[..] else {
            panic!("{record}")
        };
        let allocation = &device["children"][1];
        assert_eq!(allocation["detail"]["memory"]["size"], 1024);
        // HIP's header has a template between the program and the call.
        assert_eq!(allocation["made_by"]["source"]["file"]["name"], "saxpy.hip");
        assert_eq!(
            module["children"][0]["detail"]["kernel"]["name"],
            "saxpy(int, float, float const*, float*)"
        );
    }
}

#[test]
fn what_was_not_tracked_is_said_with_the_way_out() {
    check_on(
        &Gpu::simulated("gfx90a"),
        &hip_program(),
        "info contexts; set track-objects off; break @launch; run plain; info contexts; set track-objects on
         info contexts",
        expect![[r#"
            +info contexts
            The program is not being run.
            +set track-objects off
            +break @launch
            +run plain
            @launch
            +info contexts
            Object Handle Made By What
            HIP device 0 AMD Instinct MI210 (gfx90a)
            HIP module 1 cubes.hip, 1 kernel for gfx90a, from memory
              kernel 1 cubes, cubes.hip:2
            HIP streams and allocations are not tracked; "set track-objects auto" and "run" track them.
            +set track-objects on
            +info contexts
            Object Handle Made By What
            HIP device 0 AMD Instinct MI210 (gfx90a)
            HIP module 1 cubes.hip, 1 kernel for gfx90a, from memory
              kernel 1 cubes, cubes.hip:2
            HIP streams and allocations that were made before tracking began are missing; "run" tracks them from the start.
        "#]],
    );
}

#[test]
fn tracking_gives_up_on_a_program_that_allocates_in_a_loop() {
    let program = hip_program();
    let listing = |commands| {
        session(&Gpu::any(), &program, &format!("handle SIGWINCH stop; {commands}; info contexts"))
    };
    assert_in_order(
        &listing("run churn 20000"),
        &["allocation 1", "perhaps freed since", "tracked for the first", "\"set track-objects on\""],
    );
    let complete = listing("set track-objects on; run churn 100");
    assert!(complete.contains("allocation 103") && !complete.contains("tracked"), "{complete}");
}

#[test]
fn a_fault_names_the_buffer_or_allocation() {
    let (opencl, hip) = (opencl_program(), hip_program());
    let fault = |program, mode| Debugger::on_gpu(&Gpu::any(), program).transcript(&format!("run {mode}"));
    let made = |program: &Program, mark| {
        format!("{}:{}", program.source.file_name().unwrap().display(), program.line(mark))
    };
    let buffer = format!("512 bytes), in buffer 1, made by clCreateBuffer at {}", made(&opencl, "buffer"));
    assert_in_order(&fault(&opencl, "overrun"), &["argument numbers", &buffer]);
    let allocation = format!("256 bytes), in allocation 1, made by hipMalloc at {}", made(&hip, "results"));
    assert_in_order(&fault(&hip, "overrun"), &["argument out", &allocation]);
    let freed = format!(", freed by hipFree at {}", made(&hip, "free"));
    assert_in_order(&fault(&hip, "freed"), &["argument out", "in allocation 3, made by hipMalloc", &freed]);
}
