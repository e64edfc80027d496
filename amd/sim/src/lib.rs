//! A simulated AMD GPU that stands in the place of the kernel driver.
//!
//! [`run`] starts a command under a seccomp filter. The `supervisor` catches its calls to `/dev/kfd`, the
//! `driver` answers them as the real one would, each `queue` turns packets into waves, and `workers` run those.
//! Each of the first three uses only those after it.

mod abi;
mod driver;
mod hardware;
mod memory;
mod offload;
mod procfs;
mod queue;
mod supervisor;
mod topology;
mod workers;

pub use hardware::Options;
pub use supervisor::{LABEL_VARIABLE, run};
pub use wavebreak_isa::Architecture;
