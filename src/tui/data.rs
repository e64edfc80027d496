//! What the panes know of the engine. Asking never waits: answers are fetched on another thread.
//!
//! Panes ask afresh for what they show on every frame. An answer is kept until the program may have
//! changed; after that the old one is given, marked stale, until the new one comes.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::fmt::{self, Debug};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;

use wavebreak_api::{Epoch, Event, Failure, Query};
use wavebreak_engine::Engine;

use super::message::{Message, Outbox};

/// Beyond this many answers, those that no pane shows are dropped.
const MOST_ANSWERS: usize = 512;

type Answer = Result<Arc<dyn Any + Send + Sync>, Failure>;
type Work = Box<dyn FnOnce(&Engine) -> Answer + Send>;

/// Why there is nothing to show.
#[derive(Clone, Debug, PartialEq)]
pub enum Missing {
    Waiting,
    Because(String),
}

impl fmt::Display for Missing {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Missing::Waiting => "…",
            Missing::Because(reason) => reason,
        })
    }
}

impl From<&str> for Missing {
    fn from(reason: &str) -> Missing {
        Missing::Because(reason.into())
    }
}

pub struct Fetched {
    key: String,
    generation: u64,
    answer: Answer,
}

struct Job {
    key: String,
    generation: u64,
    /// The stop that the answer will be taken to belong to.
    stop: Option<Epoch>,
    work: Work,
}

struct Entry {
    generation: u64,
    answer: Answer,
    is_shown: bool,
}

pub struct Data {
    answers: RefCell<HashMap<String, Entry>>,
    /// What this frame lacked. Only one job is out at a time, so rows scrolled past are never fetched.
    wanted: RefCell<VecDeque<Job>>,
    is_fetching: bool,
    jobs: Sender<Job>,
    generation: u64,
    /// The last stop that the screen has been told of.
    pub stop: Option<Epoch>,
    stale_answers: Cell<u64>,
}

impl Data {
    pub fn start(engine: Engine, outbox: Outbox) -> std::io::Result<Data> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let (stop_changes, stops) = mpsc::channel();
        engine.listen(move |event| match event {
            Event::Stopped(stop) => stop_changes.send(Some(stop.epoch)).is_ok(),
            Event::Started { .. } | Event::Exited { .. } => stop_changes.send(None).is_ok(),
            _ => true,
        });
        thread::Builder::new().name("pane data".into()).spawn(move || {
            let mut latest_stop = None;
            for Job { key, generation, stop, work } in queue {
                let answer = work(&engine);
                latest_stop = stops.try_iter().last().unwrap_or(latest_stop);
                // A step overtook the question. The screen asks again once it hears of the new stop.
                let answer = if latest_stop > stop { Err(Failure::Running) } else { answer };
                outbox.send(Message::Fetched(Fetched { key, generation, answer }));
            }
        })?;
        let (answers, wanted, stale_answers) = Default::default();
        Ok(Data { answers, wanted, is_fetching: false, jobs, generation: 0, stop: None, stale_answers })
    }

    pub fn ask<Q>(&self, request: Q) -> Result<Arc<Q::Answer>, Missing>
    where
        Q: Query<Answer: Send + Sync + 'static> + Debug + Send + 'static,
    {
        self.compute(format!("{request:?}"), move |engine| engine.call(request))
    }

    /// For an answer that takes more than one request, or more work than a frame should. `key` must
    /// say all that the answer depends on.
    pub fn compute<T: Send + Sync + 'static>(
        &self,
        key: String,
        work: impl FnOnce(&Engine) -> Result<T, Failure> + Send + 'static,
    ) -> Result<Arc<T>, Missing> {
        let mut answers = self.answers.borrow_mut();
        let entry = answers.get_mut(&key);
        if entry.as_ref().is_none_or(|entry| entry.generation != self.generation) {
            self.stale_answers.set(self.stale_answers.get() + u64::from(entry.is_some()));
            let mut wanted = self.wanted.borrow_mut();
            if wanted.iter().rev().all(|job| job.key != key) {
                let work: Work = Box::new(|engine| Ok(Arc::new(work(engine)?)));
                wanted.push_back(Job { key, generation: self.generation, stop: self.stop, work });
            }
        }
        let entry = entry.ok_or(Missing::Waiting)?;
        entry.is_shown = true;
        match &entry.answer {
            Ok(answer) => answer.clone().downcast().map_err(|_| Missing::Waiting),
            Err(_) if entry.generation != self.generation => Err(Missing::Waiting),
            Err(Failure::Cancelled) => Err("Cancelled; `refresh` asks again.".into()),
            Err(Failure::Running) => Err("Running.".into()),
            Err(failure) => Err(Missing::Because(failure.to_string())),
        }
    }

    /// Runs `ask`, and says whether all the answers that it got were up to date.
    pub fn with_freshness<T>(&self, ask: impl FnOnce() -> T) -> (T, bool) {
        let before = self.stale_answers.get();
        (ask(), self.stale_answers.get() == before)
    }

    /// The program, or what is known of it, may have changed.
    pub fn invalidate(&mut self) {
        self.generation += 1;
        self.wanted.get_mut().clear();
        self.answers.get_mut().retain(|_, entry| entry.is_shown);
    }

    pub fn receive(&mut self, Fetched { key, generation, answer }: Fetched) {
        self.is_fetching = false;
        self.wanted.get_mut().retain(|job| (&job.key, job.generation) != (&key, generation));
        let answers = self.answers.get_mut();
        match (answers.get_mut(&key), answer) {
            // While the program runs, panes keep what they last showed.
            (Some(entry), Err(Failure::Running)) => entry.generation = generation,
            (_, answer) => drop(answers.insert(key, Entry { generation, answer, is_shown: true })),
        }
        self.fetch_next();
    }

    pub fn begin_frame(&mut self) {
        let answers = self.answers.get_mut();
        if answers.len() > MOST_ANSWERS {
            answers.retain(|_, entry| entry.is_shown);
        }
        answers.values_mut().for_each(|entry| entry.is_shown = false);
        self.wanted.get_mut().clear();
    }

    pub fn fetch_next(&mut self) {
        if !self.is_fetching
            && let Some(job) = self.wanted.get_mut().pop_front()
        {
            self.is_fetching = self.jobs.send(job).is_ok();
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.is_fetching || !self.wanted.borrow().is_empty()
    }
}
