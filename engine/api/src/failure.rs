//! Why a request failed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Only the kinds that a front end treats in their own way have a variant of their own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    NoProcess,
    Running,
    Cancelled,
    /// A place that nothing loaded matches; a breakpoint on it could be left pending.
    UnknownPlace(String),
    /// One line with the cause and, where there is one, the way out.
    Other(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Failure::NoProcess => "The program is not being run.",
            Failure::Running => "The program is running; stop it with Ctrl-C first.",
            Failure::Cancelled => "Quit",
            Failure::UnknownPlace(message) | Failure::Other(message) => message,
        })
    }
}

impl std::error::Error for Failure {}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Failure {
        error.downcast_ref::<Failure>().cloned().unwrap_or_else(|| Failure::Other(format!("{error:#}")))
    }
}
