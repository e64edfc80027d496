//! Debugs the ranks of an MPI job as one program.
//!
//! The site's launcher starts a [`deputy`] in the place of each rank, which runs that rank under an
//! engine of its own. The hub speaks to them all, and looks to a front end like one more engine.

pub mod deputy;
mod hub;
mod launcher;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use wavebreak_link::{Message, Sender};

/// Its former name, which elsewhere means a GPU.
#[doc(hidden)]
pub use deputy as agent;
pub use hub::start;
pub use launcher::Launcher;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// How often the launcher or the printer is looked at while we wait for it.
const GLANCE: Duration = Duration::from_millis(5);

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A link that fails is noticed by the thread that reads it.
fn tell(sender: &Mutex<Sender>, message: &impl Message) {
    let mut sender = locked(sender);
    if sender.send(message).is_err() {
        sender.close();
    }
}
