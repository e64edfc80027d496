//! Waves as ROCgdb shows them: listed, stopped, stepped, faulting, and their code coming and going.

mod breakpoints;
mod code_objects;
mod faults;
mod listings;
mod passing;
mod preloading;
mod running;

use expect_test::Expect;

use crate::support::gpu::Gpu;
use crate::support::outline::outline;
use crate::support::program::Program;

fn build(gpu: &Gpu) -> Program {
    gpu.build("waves.hip", "-O0")
}

#[track_caller]
fn session(gpu: &Gpu, commands: &str) -> String {
    outline(gpu, &build(gpu), commands)
}

#[track_caller]
fn check(commands: &str, expected: Expect) {
    expected.assert_eq(&session(&Gpu::any(), commands));
}

/// The lines of `text` that contain `word`.
fn lines_with(text: &str, word: &str) -> String {
    text.split_inclusive('\n').filter(|line| line.contains(word)).collect()
}
