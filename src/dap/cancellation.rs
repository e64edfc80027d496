//! Progress and `cancel`, which must work while the adapter's own thread waits for the engine.

use std::collections::HashSet;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use serde_json::json;
use wavebreak_api::{Event, Progress};
use wavebreak_engine::Engine;

use super::wire::Writer;
use crate::command::Interrupter;

/// Any other progress has the number of its request for an id.
const ENGINE_PROGRESS: &str = "engine";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cancel {
    request_id: Option<i64>,
    progress_id: Option<String>,
}

impl Cancel {
    fn request(&self) -> Option<i64> {
        self.request_id.or_else(|| self.progress_id.as_ref()?.parse().ok())
    }
}

#[derive(Clone)]
pub struct Cancellation {
    engine: Engine,
    interrupter: Interrupter,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    cancelled: HashSet<i64>,
    /// The request that the adapter's thread serves, and the one whose job is under way.
    served: Option<i64>,
    job: Option<i64>,
}

impl Cancellation {
    pub fn new(engine: Engine, interrupter: Interrupter) -> Cancellation {
        Cancellation { engine, interrupter, state: Arc::default() }
    }

    /// Called as soon as the message has been read.
    pub fn cancel(&self, cancel: &Cancel) {
        let (mut state, request) = (self.state(), cancel.request());
        state.cancelled.extend(request);
        if request.is_some() && request == state.job {
            self.interrupter.interrupt();
        } else if request.is_some() && request == state.served
            || cancel.progress_id.as_deref() == Some(ENGINE_PROGRESS)
        {
            self.engine.cancel();
        }
    }

    /// Called in the message's turn, when its request has been answered.
    pub fn forget(&self, cancel: &Cancel) {
        self.state().cancelled.retain(|&request| Some(request) != cancel.request());
    }

    pub fn is_cancelled(&self, request: i64) -> bool {
        self.state().cancelled.contains(&request)
    }

    pub fn set_served(&self, request: Option<i64>) {
        self.state().served = request;
    }

    pub fn set_job(&self, request: Option<i64>) {
        self.state().job = request;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn start_progress(writer: &Writer, id: &str, title: &str) {
    writer.event("progressStart", json!({ "progressId": id, "title": title, "cancellable": true }));
}

pub fn end_progress(writer: &Writer, id: &str) {
    writer.event("progressEnd", json!({ "progressId": id }));
}

/// Returns when the engine has ended.
pub fn report_engine_progress(events: &Receiver<Event>, writer: &Writer) {
    let mut is_shown = false;
    for event in events {
        let Event::Progress(progress) = event else { continue };
        match (&progress, is_shown) {
            (Some(Progress { work, .. }), false) => start_progress(writer, ENGINE_PROGRESS, work),
            (None, true) => end_progress(writer, ENGINE_PROGRESS),
            _ => {}
        }
        is_shown = progress.is_some();
        if let Some(Progress { work, done, total }) = progress {
            let percentage = done.saturating_mul(100).checked_div(total);
            writer.event(
                "progressUpdate",
                json!({ "progressId": ENGINE_PROGRESS, "message": work, "percentage": percentage }),
            );
        }
    }
}
