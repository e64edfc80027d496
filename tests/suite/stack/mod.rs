//! Backtraces of waves and of host threads.

mod device;
mod host;
mod other_architectures;
