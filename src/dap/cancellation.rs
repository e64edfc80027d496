//! Progress and `cancel`, which must work while the adapter's own thread waits for the engine.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;
use wavebreak_api::{Event, Progress};
use wavebreak_engine::Engine;

use super::wire::Writer;
use crate::command::Interrupter;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cancel {
    request_id: Option<i64>,
    progress_id: Option<String>,
}

impl Cancel {
    /// The progress of a request has that request's number for an id.
    fn requests(&self) -> impl Iterator<Item = i64> {
        self.request_id.into_iter().chain(self.progress_id.as_ref().and_then(|id| id.parse().ok()))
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
    /// The id of the engine's own long work, while there is any.
    engine_progress: Option<String>,
}

impl Cancellation {
    pub fn new(engine: Engine, interrupter: Interrupter) -> Cancellation {
        Cancellation { engine, interrupter, state: Arc::default() }
    }

    /// Called as soon as the message has been read.
    pub fn cancel(&self, cancel: &Cancel) {
        let mut state = lock(&self.state);
        state.cancelled.extend(cancel.requests());
        let names = |request| cancel.requests().any(|named| Some(named) == request);
        let names_engine = cancel.progress_id.is_some() && cancel.progress_id == state.engine_progress;
        if names(state.job) {
            self.interrupter.interrupt();
        } else if names(state.served) || names_engine {
            self.engine.cancel();
        }
    }

    /// Called in the message's turn, when its request has been answered.
    pub fn forget(&self, cancel: &Cancel) {
        lock(&self.state).cancelled.retain(|&request| cancel.requests().all(|named| named != request));
    }

    pub fn is_cancelled(&self, request: i64) -> bool {
        lock(&self.state).cancelled.contains(&request)
    }

    pub fn set_served(&self, request: Option<i64>) {
        lock(&self.state).served = request;
    }

    pub fn set_job(&self, request: Option<i64>) {
        lock(&self.state).job = request;
    }

    /// From now on, and until the engine ends.
    pub fn report_engine_progress(&self, writer: Writer) -> Result<()> {
        let (events, state) = (self.engine.subscribe(), self.state.clone());
        let report = move || {
            for (number, event) in events.iter().enumerate() {
                if let Event::Progress(progress) = event {
                    follow_progress(&writer, &mut lock(&state).engine_progress, progress, number);
                }
            }
        };
        thread::Builder::new().name("progress".into()).spawn(report)?;
        Ok(())
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn start_progress(writer: &Writer, id: &str, title: &str, request: Option<i64>) {
    let body = json!({ "progressId": id, "title": title, "requestId": request, "cancellable": true });
    writer.event("progressStart", body);
}

pub fn end_progress(writer: &Writer, id: &str) {
    writer.event("progressEnd", json!({ "progressId": id }));
}

/// No id may be used twice in a session, so a new one has its event's `number`.
fn follow_progress(writer: &Writer, shown: &mut Option<String>, progress: Option<Progress>, number: usize) {
    let Some(Progress { work, done, total }) = progress else {
        return shown.take().iter().for_each(|id| end_progress(writer, id));
    };
    let id = shown.get_or_insert_with(|| {
        let id = format!("engine {number}");
        start_progress(writer, &id, &work, None);
        id
    });
    let percentage = done.min(total).saturating_mul(100).checked_div(total);
    writer.event("progressUpdate", json!({ "progressId": id, "message": work, "percentage": percentage }));
}
