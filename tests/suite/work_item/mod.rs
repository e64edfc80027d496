//! One work-item is debugged as if it were a thread.

mod breakpoints;
mod focus;
mod launches;
mod stepping;

use expect_test::Expect;

use crate::support::gpu::Gpu;
use crate::support::outline::{both_wave_sizes, outline};
use crate::support::program::Program;

const SOURCE: &str = "work_items.hip";

/// The session has to go the same way with either wave size.
#[track_caller]
fn check_built(optimisations: &[&str], commands: &str, expected: Expect) {
    let mut builds = Vec::new();
    for gpu in both_wave_sizes() {
        for optimisation in optimisations {
            let seen = outline(&gpu, &gpu.build(SOURCE, optimisation), commands);
            builds.push((format!("{} {optimisation}", gpu.architecture), seen));
        }
    }
    expected.assert_eq(&builds[0].1);
    for (build, seen) in &builds {
        assert!(*seen == builds[0].1, "{build} went another way:\n{seen}");
    }
}

#[track_caller]
fn check(commands: &str, expected: Expect) {
    check_built(&["-O0"], commands, expected);
}

#[track_caller]
fn check_also_optimised(commands: &str, expected: Expect) {
    check_built(&["-O0", "-O2"], commands, expected);
}

#[track_caller]
fn check_without_debug_information(commands: &str, expected: Expect) {
    let gpu = Gpu::any();
    let program = Program::build("hipcc", SOURCE, &[&format!("--offload-arch={}", gpu.architecture), "-O2"]);
    expected.assert_eq(&outline(&gpu, &program, commands));
}
