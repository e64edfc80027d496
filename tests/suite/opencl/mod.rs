//! Kernels that are built at run time, by OpenCL or hiprtc, and the explorer of API objects.

mod builds;
mod explorer;
mod kernels;

use expect_test::Expect;
use regex::Regex;

use crate::support::gpu::Gpu;
use crate::support::outline::{both_wave_sizes, outline};
use crate::support::program::Program;

pub fn opencl_program() -> Program {
    Program::build("gcc", "opencl/kernels.c", &["-g", "-lOpenCL"])
}

fn hip_program() -> Program {
    Program::build("gcc", "opencl/hip_objects.c", &["-g", "-lamdhip64", "-lhiprtc"])
}

/// Without what depends on the wave size, or on how far the host had come when a kernel stopped.
#[track_caller]
fn session(gpu: &Gpu, program: &Program, commands: &str) -> String {
    let varying =
        Regex::new(r"(?m)^\[At a barrier.*\n|(^\[Switching to the host\]\n)main \(\)\n.*\n").unwrap();
    varying.replace_all(&outline(gpu, program, commands), "$1").into()
}

#[track_caller]
fn check(program: &Program, commands: &str, expected: Expect) {
    expected.assert_eq(&session(&Gpu::any(), program, commands));
}

/// The session has to go the same way with either wave size, and on an unkind GPU.
#[track_caller]
fn check_everywhere(program: &Program, commands: &str, expected: Expect) {
    let unkind = Gpu::kind("gfx90a").with(&["--unkind"]);
    let first = session(&unkind, program, commands);
    expected.assert_eq(&first);
    for gpu in both_wave_sizes() {
        let seen = session(&gpu, program, commands);
        assert!(seen == first, "{gpu:?} went another way:\n{seen}");
    }
}
