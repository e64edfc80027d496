//! Debugs the ranks of an MPI job as one program.
//!
//! The site's launcher starts a [`deputy`] in the place of each rank, which runs that rank under an
//! engine of its own. The hub speaks to them all, and looks to a front end like one more engine.

pub mod deputy;
mod hub;
mod launcher;

/// Its former name, which elsewhere means a GPU.
#[doc(hidden)]
pub use deputy as agent;
pub use hub::start;
pub use launcher::Launcher;

const VERSION: &str = env!("CARGO_PKG_VERSION");
