//! A wave's callers, against what its registers really held when it made each call.

use expect_test::expect;

use crate::support::debugger::Debugger;
use crate::support::dialect::Dialect;
use crate::support::gpu::Gpu;

/// Prints each instruction to the end of the kernel, with the registers of every frame.
const WALK: &str = "\
while !$_isvoid($s32)
  x/i $pc
  frame apply all -q info registers pc s32 s33 s34 exec v40 v41 v42
  stepi
end
";
const REGISTERS: usize = 8;
const CALL_SIZE: u64 = 4;

#[derive(Clone, Debug, PartialEq)]
struct Frame<'a> {
    pc: u64,
    registers: Vec<&'a str>,
}

/// The physical frames among the lines that follow an instruction.
fn frames<'a>(lines: &[&'a str]) -> Vec<Frame<'a>> {
    let frame = |lines: &[&'a str]| {
        let pc = lines[0].strip_prefix("pc ")?.split_whitespace().next()?;
        Some(Frame {
            pc: u64::from_str_radix(pc.strip_prefix("0x")?, 16).ok()?,
            registers: lines[1..].to_vec(),
        })
    };
    let mut frames: Vec<_> = lines.chunks_exact(REGISTERS).map_while(frame).collect();
    frames.dedup();
    frames
}

fn check_every_instruction(dialect: Dialect, optimisation: &str, gpus: &[Gpu]) {
    let program = dialect.build_for(gpus, "device_calls.hip", optimisation);
    for gpu in gpus {
        let mut debugger = Debugger::on_gpu(gpu, &program);
        std::fs::write(debugger.directory().join("walk"), WALK).unwrap();
        let output = debugger.run("tbreak @every_shape; run; source walk").success();
        let (mut callers, mut calls) = (Vec::new(), 0);
        for step in output.split("\n=> ").skip(1) {
            let lines: Vec<_> = step.lines().collect();
            let (instruction, frames) = (lines[0], frames(&lines[1..]));
            assert_eq!(frames[1..], callers, "on {} at {instruction}", gpu.architecture);
            if instruction.contains("s_swappc_b64") {
                callers.insert(0, Frame { pc: frames[0].pc + CALL_SIZE, ..frames[0].clone() });
                calls += 1;
            } else if instruction.contains("s_setpc_b64 s[30:31]") {
                callers.remove(0);
            }
        }
        assert!(calls > 10 && callers.is_empty(), "on {}, after {calls} calls:\n{output}", gpu.architecture);
    }
}

#[test]
fn optimised_code_of_clang_21_is_unwound_at_every_instruction() {
    check_every_instruction(Dialect::Clang21, "-O2", &Gpu::each());
}

#[test]
fn optimised_code_of_clang_22_is_unwound_at_every_instruction() {
    check_every_instruction(Dialect::Clang22, "-O2", &Gpu::each());
}

#[test]
fn optimised_code_of_amds_compiler_is_unwound_at_every_instruction() {
    check_every_instruction(Dialect::Amd, "-O2", &Gpu::each());
}

#[test]
fn unoptimised_code_of_clang_21_is_unwound_at_every_instruction() {
    check_every_instruction(Dialect::Clang21, "-O0", &Gpu::each());
}

#[test]
fn unoptimised_code_of_amds_compiler_is_unwound_at_every_instruction() {
    check_every_instruction(Dialect::Amd, "-O0", &[Gpu::any()]);
}

#[test]
fn a_deep_recursion_is_whole_and_ends_at_the_kernel() {
    for (dialect, optimisation) in
        [(Dialect::Clang21, "-O0"), (Dialect::Clang21, "-O2"), (Dialect::Amd, "-O2")]
    {
        let program = dialect.build("device_calls.hip", optimisation);
        for gpu in Gpu::each() {
            let output = Debugger::on_gpu(&gpu, &program)
                .run("break leaf; run deep; backtrace; frame apply level 2-41 -q print kept")
                .success();
            let frames: Vec<_> = output.lines().filter(|line| line.starts_with('#')).collect();
            assert_eq!(frames.len(), 43, "{output}");
            assert!(frames[1..42].iter().all(|frame| frame.contains(" in recurse (")), "{output}");
            assert!(frames[42].contains(" in deep (") && !output.contains("Backtrace stopped"), "{output}");
            let kept = output
                .lines()
                .filter_map(|line| line.strip_prefix('$')?.split(" = ").nth(1)?.parse::<u32>().ok());
            assert!(kept.eq(1..=40), "{output}");
        }
    }
}

#[test]
fn an_inlined_call_is_a_frame() {
    Debugger::on_gpu(&Gpu::any(), &Dialect::Clang21.build("device_calls.hip", "-O0")).check(
        "tbreak with_array if threadIdx.x == 3; run; backtrace; up; finish; backtrace",
        expect![[r#""#]],
    );
}
