//! Keeps what the library logs until the caller takes it.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::abi::Status;
use crate::{Library, Result};

/// Beyond this many the oldest messages are dropped.
const MOST_MESSAGES: usize = 4096;

static MESSAGES: Mutex<VecDeque<LogMessage>> = Mutex::new(VecDeque::new());

enumeration! {
    pub enum LogLevel = "LOG_LEVEL" {
        None = 0,
        FatalError = 1,
        Warning = 2,
        Info = 3,
        Trace = 4,
        Verbose = 5,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogMessage {
    pub level: LogLevel,
    pub text: String,
}

impl Library {
    /// The level starts at `Warning`. Warnings are meant for the user: they say why a GPU or a
    /// runtime cannot be debugged.
    pub fn set_log_level(&self, level: LogLevel) -> Result<()> {
        self.call(|api| {
            (api.set_log_level)(level);
            Status::SUCCESS
        })
    }

    /// What was logged since the last call, oldest first.
    pub fn take_log(&self) -> Vec<LogMessage> {
        messages().drain(..).collect()
    }
}

pub(crate) fn record(message: LogMessage) {
    let mut messages = messages();
    if messages.len() == MOST_MESSAGES {
        messages.pop_front();
    }
    messages.push_back(message);
}

/// The first line of the newest fatal message; the lines after it are a backtrace.
pub(crate) fn take_fatal_reason() -> String {
    let mut messages = messages();
    let index = messages.iter().rposition(|message| message.level == LogLevel::FatalError);
    let message = index.and_then(|index| messages.remove(index));
    message.as_ref().and_then(|message| message.text.lines().next()).unwrap_or("it gave no reason").into()
}

fn messages() -> MutexGuard<'static, VecDeque<LogMessage>> {
    MESSAGES.lock().unwrap_or_else(PoisonError::into_inner)
}
