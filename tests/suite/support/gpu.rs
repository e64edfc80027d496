//! The GPU that a test runs on: simulated, unless one of two variables says otherwise.
//!
//! - `WAVEBREAK_TEST_HARDWARE=ARCH` runs on this machine's GPU, whose architecture that is.
//! - `WAVEBREAK_TEST_UNKIND=SEED` runs on an unkind simulator.

use std::env;
use std::ffi::OsStr;
use std::process::Command;

use super::debugger::WAVEBREAK;
use super::process::with_rocm;
use super::program::Program;

pub const ARCHITECTURES: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];

#[derive(Clone, Debug)]
pub struct Gpu {
    pub architecture: String,
    /// The options of `wavebreak sim`, or none on hardware.
    simulator: Option<Vec<String>>,
}

impl Gpu {
    /// For a test that needs a GPU, and does not mind which.
    pub fn any() -> Gpu {
        Gpu::each().remove(0)
    }

    /// Every simulated architecture, or the one real GPU.
    pub fn each() -> Vec<Gpu> {
        match env::var("WAVEBREAK_TEST_HARDWARE") {
            Ok(architecture) => vec![Gpu { architecture, simulator: None }],
            Err(_) => ARCHITECTURES.map(Gpu::simulated).into(),
        }
    }

    /// For a test that needs this very architecture or a made-up machine. It is simulated even beside hardware.
    pub fn simulated(architecture: &str) -> Gpu {
        match env::var("WAVEBREAK_TEST_UNKIND") {
            Ok(seed) => Gpu::kind(architecture).with(&["--unkind", "--seed", &seed]),
            Err(_) => Gpu::kind(architecture),
        }
    }

    /// For a test that counts on all waves stopping together, or on faults being reported exactly.
    pub fn kind(architecture: &str) -> Gpu {
        Gpu { architecture: architecture.into(), simulator: Some(Vec::new()) }.with(&["--arch", architecture])
    }

    /// Adds options of `wavebreak sim`, such as `["--cus", "304"]`. Hardware stays as it is.
    pub fn with(mut self, options: &[&str]) -> Gpu {
        if let Some(simulator) = &mut self.simulator {
            simulator.extend(options.iter().map(|&option| option.into()));
        }
        self
    }

    /// Builds a HIP program for this GPU, such as `build("saxpy.hip", "-O0")`.
    pub fn build(&self, name: &str, optimisation: &str) -> Program {
        Program::hip(name, &self.architecture, optimisation)
    }

    /// A command that runs `program`, which may be the debugger, where ROCm and this GPU are found.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let Some(options) = &self.simulator else { return with_rocm(program) };
        let mut command = with_rocm(WAVEBREAK);
        command.arg("sim").args(options).arg("--").arg(program);
        command
    }
}
