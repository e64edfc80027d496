//! The compilers whose device debug information differs.

use super::gpu::Gpu;
use super::program::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Clang21,
    Clang22,
    /// AMD's back end, behind clang 22.
    Amd,
}

impl Dialect {
    /// Builds one HIP program for every GPU that the tests run on.
    pub fn build(self, name: &str, optimisation: &str) -> Program {
        let compiler = match self {
            Dialect::Clang21 => "hipcc",
            Dialect::Clang22 => concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compilers/hipcc-22"),
            Dialect::Amd => concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compilers/hipcc-amd"),
        };
        let targets: Vec<_> = Gpu::each().iter().map(|gpu| format!("--offload-arch={}", gpu.architecture)).collect();
        let flags: Vec<_> = targets.iter().map(String::as_str).chain(["-g", optimisation]).collect();
        Program::build(compiler, name, &flags)
    }
}
