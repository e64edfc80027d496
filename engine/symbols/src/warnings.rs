//! What is wrong with a module's files, kept until the engine shows it.

use std::fmt::Display;
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trouble {
    Damage,
    MissingFile,
    MismatchedFile,
}

/// Keeps the first warning about each kind of trouble: one fault tends to show in many places.
pub(crate) struct Warnings {
    module: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    seen: Vec<Trouble>,
    unread: Vec<String>,
}

impl Warnings {
    pub(crate) fn new(module: &str) -> Warnings {
        Warnings { module: module.to_owned(), state: Mutex::default() }
    }

    pub(crate) fn report(&self, trouble: Trouble, message: impl Display) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if !state.seen.contains(&trouble) {
            state.seen.push(trouble);
            state.unread.push(format!("{}: {message}", self.module));
        }
    }

    /// `part` says where in `whole` the damage is.
    pub(crate) fn damaged(&self, whole: &str, part: &str, cause: impl Display) {
        let message = format_args!("damaged {whole} ({part}: {cause}); using what can be read.");
        self.report(Trouble::Damage, message);
    }

    /// The value, or else `None` and a warning that this `part` of the debug information is damaged.
    pub(crate) fn check<T>(&self, part: &str, result: Result<T, impl Display>) -> Option<T> {
        result.inspect_err(|cause| self.damaged("debug information", part, cause)).ok()
    }

    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner).unread)
    }
}
