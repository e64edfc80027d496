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
        self.build_for(&Gpu::each(), name, &[optimisation])
    }

    pub fn build_for_any_gpu(self, name: &str, optimisation: &str) -> Program {
        self.build_for(&[Gpu::any()], name, &[optimisation])
    }

    pub fn build_for(self, gpus: &[Gpu], name: &str, options: &[&str]) -> Program {
        let compiler = match self {
            Dialect::Clang21 => "hipcc",
            Dialect::Clang22 => concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compilers/hipcc-22"),
            Dialect::Amd => concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compilers/hipcc-amd"),
        };
        let targets: Vec<_> = gpus.iter().map(|gpu| format!("--offload-arch={}", gpu.architecture)).collect();
        let flags: Vec<_> =
            targets.iter().map(String::as_str).chain(["-g"]).chain(options.iter().copied()).collect();
        Program::build(compiler, name, &flags)
    }
}

/// Makes a test of `$check(dialect, optimisation)` for each dialect, at -O0 and at -O2.
macro_rules! for_each_dialect {
    ($check:ident) => {
        mod $check {
            $crate::support::dialect::for_each_dialect! {
                $check:
                clang_21_unoptimised Clang21 "-O0", clang_21_optimised Clang21 "-O2",
                clang_22_unoptimised Clang22 "-O0", clang_22_optimised Clang22 "-O2",
                amd_unoptimised Amd "-O0", amd_optimised Amd "-O2"
            }
        }
    };
    ($check:ident: $($name:ident $dialect:ident $optimisation:literal),*) => {$(
        #[test]
        fn $name() {
            super::$check($crate::support::dialect::Dialect::$dialect, $optimisation);
        }
    )*};
}

pub(crate) use for_each_dialect;
