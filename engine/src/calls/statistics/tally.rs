//! The sums of one context, or of all: in total, for the last frame, and for an average one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::Sum;

use rustc_hash::FxHashMap;
use wavebreak_api::{ApiStatistics, BatchCount, BatchStyle, CallKind, Count, FunctionCount, KindCount};
use wavebreak_calls::FunctionId;

#[derive(Default)]
pub struct Tally {
    /// How many have ended, which is also the number of the one under way.
    frames: u64,
    calls: FxHashMap<FunctionId, Counter>,
    /// By style, and by how many binary digits their sizes have.
    batches: BTreeMap<(BatchStyle, u32), Batches>,
}

/// It catches up with the frames when it is next used, so that ending one costs nothing.
#[derive(Clone, Copy, Default)]
struct Counter {
    total: u64,
    frame: u64,
    in_frame: u64,
    in_frame_before: u64,
}

struct Batches {
    smallest: u64,
    largest: u64,
    batches: Counter,
    vertices: Counter,
}

impl Counter {
    fn at(self, frame: u64) -> Counter {
        match frame - self.frame {
            0 => self,
            1 => Counter { frame, in_frame: 0, in_frame_before: self.in_frame, ..self },
            _ => Counter { frame, in_frame: 0, in_frame_before: 0, ..self },
        }
    }

    fn add(&mut self, amount: u64, frame: u64) {
        *self = self.at(frame);
        self.total = self.total.saturating_add(amount);
        self.in_frame = self.in_frame.saturating_add(amount);
    }

    fn share_of(self, whole: Counter) -> Count {
        let has_frames = self.frame > 0;
        Count {
            total: self.total,
            share: self.total as f64 / whole.total.max(1) as f64,
            last_frame: has_frames.then_some(self.in_frame_before),
            frame_average: has_frames.then(|| (self.total - self.in_frame) as f64 / self.frame as f64),
        }
    }
}

/// Of counters that are all at the same frame.
impl Sum for Counter {
    fn sum<I: Iterator<Item = Counter>>(counters: I) -> Counter {
        counters.fold(Counter::default(), |sum, counter| Counter {
            total: sum.total.saturating_add(counter.total),
            frame: counter.frame,
            in_frame: sum.in_frame.saturating_add(counter.in_frame),
            in_frame_before: sum.in_frame_before.saturating_add(counter.in_frame_before),
        })
    }
}

impl Tally {
    pub fn add_call(&mut self, function: FunctionId) {
        self.calls.entry(function).or_default().add(1, self.frames);
    }

    pub fn add_batch(&mut self, style: BatchStyle, size: u64) {
        let first = Batches {
            smallest: size,
            largest: size,
            batches: Counter::default(),
            vertices: Counter::default(),
        };
        let alike = self.batches.entry((style, u64::BITS - size.leading_zeros())).or_insert(first);
        (alike.smallest, alike.largest) = (alike.smallest.min(size), alike.largest.max(size));
        alike.batches.add(1, self.frames);
        alike.vertices.add(size, self.frames);
    }

    pub fn end_frame(&mut self) {
        self.frames += 1;
    }

    pub fn calls(&self) -> u64 {
        self.calls_where(|_| true).total
    }

    pub fn summary(&self) -> ApiStatistics {
        let all = self.calls_where(|_| true);
        ApiStatistics {
            frames: self.frames,
            all_calls: all.share_of(all),
            calls: self.by_function(all),
            types: self.by_kind(all),
            batches: self.by_size(),
            ..ApiStatistics::default()
        }
    }

    fn calls_where(&self, is_wanted: impl Fn(&[CallKind]) -> bool) -> Counter {
        let wanted = self.calls.iter().filter(|(id, _)| is_wanted(&id.function().kinds));
        wanted.map(|(_, counter)| counter.at(self.frames)).sum()
    }

    fn by_function(&self, all: Counter) -> Vec<FunctionCount> {
        let mut calls: Vec<_> = self.calls.iter().collect();
        calls.sort_by_key(|(id, counter)| (Reverse(counter.total), **id));
        let count = |(id, counter): (&FunctionId, &Counter)| FunctionCount {
            function: id.name().into(),
            types: id.function().kinds.clone(),
            calls: counter.at(self.frames).share_of(all),
        };
        calls.into_iter().map(count).collect()
    }

    fn by_kind(&self, all: Counter) -> Vec<KindCount> {
        let count = |kind: Option<CallKind>| {
            let calls = self.calls_where(|kinds| kind.map_or(kinds.is_empty(), |kind| kinds.contains(&kind)));
            (calls.total > 0).then(|| KindCount { kind, calls: calls.share_of(all) })
        };
        let kinds = CallKind::NAMED.into_iter().map(|(kind, _)| Some(kind)).chain([None]);
        let mut counts: Vec<_> = kinds.filter_map(count).collect();
        counts.sort_by_key(|count| Reverse(count.calls.total));
        counts
    }

    fn by_size(&self) -> Vec<BatchCount> {
        let all_batches = self.batches.values().map(|alike| alike.batches.at(self.frames)).sum();
        let all_vertices = self.batches.values().map(|alike| alike.vertices.at(self.frames)).sum();
        let count = |(&(style, _), alike): (_, &Batches)| BatchCount {
            style,
            smallest: alike.smallest,
            largest: alike.largest,
            batches: alike.batches.at(self.frames).share_of(all_batches),
            vertices: alike.vertices.at(self.frames).share_of(all_vertices),
        };
        self.batches.iter().map(count).collect()
    }
}
