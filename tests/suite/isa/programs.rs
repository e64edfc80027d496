//! Self-checking programs: the device must compute what the host does.

use crate::support::gpu::Gpu;
use crate::support::process::run;
use crate::support::program::Program;

/// Each program with its optimisation level and the number of checks that it makes on every GPU.
pub const PROGRAMS: [(&str, &str, usize); 3] = [
    ("isa/instructions.hip", "-O0", 144),
    ("isa/instructions.hip", "-O3", 144),
    ("isa/libraries.hip", "-O3", 14),
];

/// One build serves every GPU, so that the host's half is compiled once.
pub fn build(name: &str, optimisation: &str) -> Program {
    let architectures: Vec<_> = Gpu::each().into_iter().map(|gpu| gpu.architecture).collect();
    let targets = format!("--offload-arch={}", architectures.join(","));
    Program::build("hipcc", name, &[&targets, optimisation, "-std=c++17", "-ffp-contract=off"])
}

fn check((name, optimisation, checks): (&str, &str, usize)) {
    let program = build(name, optimisation);
    for gpu in Gpu::each() {
        let output = run(&mut gpu.command(&program.path)).output;
        assert_eq!(output, format!("{checks} checks, 0 wrong\n"), "on {}:\n{output}", gpu.architecture);
    }
}

#[test]
fn unoptimised_code_agrees_with_the_host() {
    check(PROGRAMS[0]);
}

#[test]
fn optimised_code_agrees_with_the_host() {
    check(PROGRAMS[1]);
}

#[test]
fn rocprim_and_rocrand_agree_with_the_host() {
    check(PROGRAMS[2]);
}
