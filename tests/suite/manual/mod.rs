//! The manual, the man page and the completions, tried as a user would.

mod generated;
mod links;
mod sessions;

use std::env;
use std::ffi::OsString;
use std::path::Path;

use crate::support::debugger::WAVEBREAK;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A `PATH` on which `wavebreak` is installed.
fn search_path() -> OsString {
    let others = env::var_os("PATH").unwrap();
    let installed = Path::new(WAVEBREAK).parent().unwrap().to_owned();
    env::join_paths([installed].into_iter().chain(env::split_paths(&others))).unwrap()
}
