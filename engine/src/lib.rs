//! The synchronous debugging engine, on ptrace and AMD's debug library.
//!
//! Front ends hold an [`Engine`], send it the requests of `wavebreak_api` and listen to its events.
//! The engine knows nothing of them, and nothing of whether a GPU is real.

mod background;
mod breakpoint;
mod bridge;
mod calls;
mod code;
mod core_file;
mod debugger;
mod detours;
pub mod diagnosis;
mod event_loop;
mod explain;
mod explorer;
mod family;
mod gpu;
mod grid;
mod handle;
mod host;
mod instruction;
mod launching_functions;
mod line_cache;
pub mod linger;
mod local;
mod memory;
mod module_cache;
mod plan;
pub mod private_file;
mod proc_status;
mod process;
pub mod rescue;
mod reservations;
mod run;
mod run_time_builds;
mod serve;
mod shared;
mod skip;
mod target;
mod task;
mod taskless;

#[doc(hidden)]
pub use core_file::Core;
pub use handle::{Backend, Config, Engine, Listeners, Unread};
pub use proc_status::ProcStatus;
