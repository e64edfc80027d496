//! Adds up the calls of a run, for all contexts together and for each. The sums outlive the process.

mod tally;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use wavebreak_api::{ApiContext, ApiStatistics, BatchStyle, CountedContext};
use wavebreak_calls::{Batching, FunctionId};

use super::Calls;
use tally::Tally;

const INDIRECT_DRAWS: &str = "Indirect draws are in no batch, since only the GPU knows their sizes.";

/// One call, as a counter sees it.
pub struct Record {
    pub function: FunctionId,
    /// Its thread pointer.
    pub thread: u64,
    pub return_address: u64,
    /// The integer argument registers.
    pub arguments: [u64; 6],
}

#[derive(Default)]
pub struct Statistics {
    all: Tally,
    /// In the order of their first calls.
    contexts: Vec<(ApiContext, Tally)>,
    /// Where in `contexts` those are that still exist.
    positions: FxHashMap<ApiContext, usize>,
    /// For each thread that is past a `glBegin`, its vertices so far.
    primitives: FxHashMap<u64, u64>,
    /// For each thread, the sizes of the multi-draw whose record comes next.
    draws: FxHashMap<u64, Vec<i32>>,
    notes: Vec<String>,
}

impl Calls {
    pub(super) fn count(&self, statistics: &mut Statistics, record: &Record) {
        if !self.is_from_program(record.return_address) {
            statistics.draws.remove(&record.thread);
            return;
        }
        let function = record.function.function();
        let context = self.contexts.of_call(record, function);
        statistics.add(context, |tally| tally.add_call(record.function));
        if let Some(batching) = function.role.batching {
            statistics.add_batches(context, batching, record);
        }
        if self.terminators.contains(&record.function) {
            statistics.end_frame(context);
        }
    }
}

impl Statistics {
    /// Contexts keep their numbers, and what is under way is counted when it ends.
    pub fn reset(&mut self) {
        self.all = Tally::default();
        self.contexts.iter_mut().for_each(|(_, tally)| *tally = Tally::default());
        self.notes.retain(|note| note != INDIRECT_DRAWS);
    }

    /// For one context, by its number, or else for all.
    pub fn summary(&self, number: Option<u32>) -> Result<ApiStatistics> {
        let numbered = |number: u32| {
            let found = number.checked_sub(1).and_then(|position| self.contexts.get(position as usize));
            let known = self.contexts.len();
            found.with_context(|| format!("No context number {number}; calls have been counted in {known}."))
        };
        let tally = number.map(numbered).transpose()?.map_or(&self.all, |(_, tally)| tally);
        let counted = |((context, tally), number): (&(_, Tally), _)| CountedContext {
            number,
            context: *context,
            calls: tally.calls(),
        };
        let contexts = self.contexts.iter().zip(1..).map(counted).collect();
        Ok(ApiStatistics { contexts, context: number, notes: self.notes.clone(), ..tally.summary() })
    }

    /// Returns whether it is new.
    pub(super) fn note(&mut self, note: &str) -> bool {
        let is_new = !self.notes.iter().any(|known| known == note);
        self.notes.extend(is_new.then(|| note.into()));
        is_new
    }

    /// Later calls with its handle are another context's.
    pub(super) fn retire(&mut self, context: ApiContext) {
        self.positions.remove(&context);
    }

    pub(super) fn end_frame(&mut self, context: Option<ApiContext>) {
        self.add(context, Tally::end_frame);
    }

    pub(super) fn announce_draw(&mut self, thread: u64, size: i32) {
        self.draws.entry(thread).or_default().push(size);
    }

    fn add(&mut self, context: Option<ApiContext>, change: impl Fn(&mut Tally)) {
        change(&mut self.all);
        let Some(context) = context else { return };
        let position = *self.positions.entry(context).or_insert_with(|| {
            self.contexts.push((context, Tally::default()));
            self.contexts.len() - 1
        });
        change(&mut self.contexts[position].1);
    }

    fn add_batches(&mut self, context: Option<ApiContext>, batching: Batching, record: &Record) {
        let argument = |register: usize| u64::try_from(record.arguments[register] as i32).ok();
        let batch = match batching {
            Batching::Begin => {
                self.primitives.insert(record.thread, 0);
                None
            }
            Batching::Attribute if argument(0) != Some(0) => None,
            Batching::Vertex | Batching::Attribute => {
                return self.primitives.get_mut(&record.thread).into_iter().for_each(|size| *size += 1);
            }
            Batching::End => self.primitives.remove(&record.thread).map(|size| (BatchStyle::Immediate, size)),
            Batching::Draw { style, count, instances } => argument(count)
                .zip(instances.map_or(Some(1), argument))
                .map(|(count, times)| (style, count * times)),
            Batching::MultiDraw { .. } => {
                let sizes = self.draws.remove(&record.thread).unwrap_or_default();
                let sizes = sizes.iter().filter_map(|&size| u64::try_from(size).ok());
                return self.add(context, |tally| {
                    sizes.clone().for_each(|size| tally.add_batch(BatchStyle::MultiDraw, size))
                });
            }
            Batching::Indirect => {
                self.note(INDIRECT_DRAWS);
                None
            }
        };
        if let Some((style, size)) = batch {
            self.add(context, |tally| tally.add_batch(style, size));
        }
    }
}
