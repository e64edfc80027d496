//! A wave's callers, against what its registers really held when it made each call.

use expect_test::expect;

use crate::support::debugger::Debugger;
use crate::support::dialect::Dialect;
use crate::support::gpu::Gpu;
use crate::support::program::Program;

/// Prints each instruction to the end of the kernel, with registers of every frame in an even and an odd lane.
const WALK: &str = "\
while !$_isvoid($s32)
  x/i $pc
  frame apply all -q printf \"|%lx %x %x %x %lx %x %x %x %x %x %x\\n\", \
      $pc, $s32, $s33, $s34, $exec, $v40[0], $v40[1], $v41[0], $v41[1], $v42[0], $v42[1]
  stepi
end
";
const CALL_SIZE: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Frame<'a> {
    pc: u64,
    registers: &'a str,
}

/// The physical frames in what follows an instruction.
fn frames(output: &str) -> Vec<Frame<'_>> {
    let lines = output.lines().filter_map(|line| line.strip_prefix('|')?.split_once(' '));
    let mut frames: Vec<_> =
        lines.map(|(pc, registers)| Frame { pc: u64::from_str_radix(pc, 16).unwrap(), registers }).collect();
    frames.dedup();
    frames
}

/// The callers that are there at `start` are proven when they are returned to.
fn check_every_instruction(program: &Program, gpus: &[Gpu], start: &str) {
    for gpu in gpus {
        let mut debugger = Debugger::on_gpu(gpu, program);
        std::fs::write(debugger.directory().join("walk"), WALK).unwrap();
        let output = debugger.run(&format!("tbreak {start}; run; source walk")).success();
        let steps: Vec<_> = output.split("\n=> ").skip(1).collect();
        let (mut callers, mut returned_to) = (frames(steps[0]).split_off(1), None);
        for step in &steps {
            let (instruction, frames) = (step.lines().next().unwrap(), frames(step));
            assert_eq!(frames[1..], callers, "on {} at {instruction}", gpu.architecture);
            assert_eq!(
                frames[0],
                returned_to.take().unwrap_or(frames[0]),
                "on {} at {instruction}",
                gpu.architecture
            );
            if instruction.contains("s_swappc_b64") {
                callers.insert(0, Frame { pc: frames[0].pc + CALL_SIZE, ..frames[0] });
            } else if instruction.contains("s_setpc_b64 s[30:31]") {
                returned_to = Some(callers.remove(0));
            }
        }
        assert!(steps.len() > 100 && callers.is_empty(), "on {}:\n{output}", gpu.architecture);
    }
}

#[test]
fn optimised_code_of_clang_21_is_unwound_at_every_instruction() {
    check_every_instruction(&Dialect::Clang21.build("device_calls.hip", "-O2"), &Gpu::each(), "@every_shape");
}

#[test]
fn optimised_code_of_clang_22_is_unwound_at_every_instruction() {
    check_every_instruction(
        &Dialect::Clang22.build("device_calls.hip", "-O2"),
        &[Gpu::any()],
        "@every_shape",
    );
}

#[test]
fn optimised_code_of_amds_compiler_is_unwound_at_every_instruction() {
    check_every_instruction(&Dialect::Amd.build("device_calls.hip", "-O2"), &Gpu::each(), "@every_shape");
}

#[test]
fn unoptimised_code_is_unwound_at_every_instruction() {
    check_every_instruction(&Dialect::Clang21.build("device_calls.hip", "-O0"), &Gpu::each(), "@bottom");
}

fn check_deep_recursion(program: &Program, gpus: &[Gpu]) {
    for gpu in gpus {
        let output = Debugger::on_gpu(gpu, program)
            .run("break leaf; run deep; backtrace; frame apply level 2-41 -q print kept")
            .success();
        let frames: Vec<_> = output.lines().filter(|line| line.starts_with('#')).collect();
        assert_eq!(frames.len(), 43, "{output}");
        assert!(frames[1..42].iter().all(|frame| frame.contains(" in recurse (")), "{output}");
        assert!(frames[42].contains(" in deep (") && !output.contains("Backtrace stopped"), "{output}");
        let printed = output.lines().filter_map(|line| line.strip_prefix('$')?.split(" = ").nth(1));
        assert!(printed.eq((1..=40).map(|depth| depth.to_string())), "{output}");
    }
}

#[test]
fn a_deep_recursion_is_whole_and_ends_at_the_kernel() {
    check_deep_recursion(&Dialect::Clang21.build("device_calls.hip", "-O0"), &Gpu::each());
    check_deep_recursion(&Dialect::Clang21.build("device_calls.hip", "-O2"), &[Gpu::any()]);
}

/// Without a symbol, the function's instructions cannot be followed.
#[test]
fn amds_call_frame_information_alone_unwinds_a_deep_recursion() {
    let (gpus, options) = (Gpu::each(), ["-O0", "--strip-symbol=_Z7recursei"]);
    check_deep_recursion(&Dialect::Amd.build_for(&gpus, "device_calls.hip", &options), &gpus);
}

#[test]
fn an_inlined_call_is_a_frame() {
    Debugger::on_gpu(&Gpu::any(), &Dialect::Clang21.build("device_calls.hip", "-O0")).check(
        "tbreak with_array if threadIdx.x == 3; run; backtrace; up; finish; backtrace",
        expect![[r#"
            +tbreak with_array if threadIdx.x == 3
            Temporary breakpoint 1 (with_array) waiting for device code: file device_calls.hip, line 16.
            +run
            [Switching to thread 7, lane 3 (AMDGPU Lane 1:2:1:1/3 (0,0,0)[3,0,0])]

            Thread 7 "every_shape" hit Temporary breakpoint 1, with lane 3, with_array (seed=3) at device_calls.hip:16
            16	    cells[seed % 40] = seed;
            +backtrace
            #0  with_array (seed=3) at device_calls.hip:16
            #1  0xADDRESS in inlined (value=3) at device_calls.hip:44
            #2  diverge (item=3) at device_calls.hip:52
            #3  0xADDRESS in every_shape (results=0xADDRESS) at device_calls.hip:63
            +up
            #1  0xADDRESS in inlined (value=3) at device_calls.hip:44
            44	    return with_array(value) + 5;  // @inlined
            +finish
            diverge (item=3) at device_calls.hip:52
            52	    int sum = inlined(item);  // @diverge
            +backtrace
            #0  diverge (item=3) at device_calls.hip:52
            #1  0xADDRESS in every_shape (results=0xADDRESS) at device_calls.hip:63
        "#]],
    );
}
