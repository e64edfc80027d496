//! The front ends' handle to the engine's thread.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};

use wavebreak_api::{Event, Failure, Query};

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Where AMD's debug library is, in place of the usual search.
    pub dbgapi: Option<PathBuf>,
}

/// Any number of threads may hold a clone and ask at once; requests are served in turn.
#[derive(Clone)]
pub struct Engine {}

impl Engine {
    pub fn start(_config: Config) -> anyhow::Result<Engine> {
        Ok(Engine {})
    }

    /// Sends a request and waits for its answer. No request waits for the program to stop.
    pub fn call<Q: Query>(&self, _request: Q) -> Result<Q::Answer, Failure> {
        Err(Failure::NoProcess)
    }

    /// Every event from now on.
    pub fn subscribe(&self) -> Receiver<Event> {
        mpsc::channel().1
    }

    /// Makes the requests sent so far fail with `Cancelled` as soon as they can. Never waits.
    pub fn cancel(&self) {}

    /// Kills a launched program and ends the engine's thread. Later requests fail.
    pub fn shut_down(&self) {}
}
