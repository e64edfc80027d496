//! What the handles and the engine's thread share.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use nix::sys::eventfd::{EfdFlags, EventFd};
use wavebreak_api::Event;

use crate::handle::Listeners;

pub struct Bridge {
    pub wake: EventFd,
    pub listeners: Listeners,
    /// How often `cancel` has been called. A request is cancelled once this has moved on.
    cancels: AtomicU64,
    pub before_attach: OnceLock<fn()>,
}

impl Bridge {
    pub fn new() -> nix::Result<Bridge> {
        let wake = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?;
        let (listeners, cancels, before_attach) = Default::default();
        Ok(Bridge { wake, listeners, cancels, before_attach })
    }

    pub fn cancel(&self) {
        self.cancels.fetch_add(1, Ordering::Relaxed);
    }

    pub fn emit(&self, event: Event) {
        self.listeners.emit(&event);
    }

    pub fn cancels(&self) -> u64 {
        self.cancels.load(Ordering::Relaxed)
    }
}

/// Tells work that no request stands directly behind that the user wants it to end.
#[derive(Clone)]
pub struct Cancellation(pub Arc<Bridge>);

impl Cancellation {
    /// Tells whether the user has cancelled since this call.
    pub fn watch(&self) -> impl Fn() -> bool {
        let before = self.0.cancels();
        move || self.0.cancels() != before
    }
}
