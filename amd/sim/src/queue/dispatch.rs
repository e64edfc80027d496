//! The resident work-groups of a dispatch, and whose turn is next.

use std::collections::VecDeque;
use std::mem::discriminant;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use fastrand::Rng;

use super::Interrupt;
use super::conditions::Conditions;
use super::launch::Launch;
use super::save_area::SaveArea;
use super::work_group::WorkGroup;
use crate::hardware;
use crate::memory::Unmapped;

/// On hardware all waves run at once, and reach a breakpoint together long before a debugger has woken. Here they
/// take turns, so a kind GPU holds an exception back until the others have had this many turns each.
const ROUNDS_TO_SETTLE: usize = 2;
const FEWEST_TURNS_TO_SETTLE: usize = 64;

pub struct Dispatch {
    pub launch: Arc<Launch>,
    pub started: u64,
    runnable: VecDeque<WorkGroup>,
    /// Only a debugger can get these going again.
    stuck: Vec<WorkGroup>,
    vacant: Vec<WorkGroup>,
    unused_places: std::ops::Range<u32>,
    turns_out: usize,
    /// With a seed, turns are taken one at a time and in this order.
    random: Option<Rng>,
    held: Vec<Interrupt>,
    turns_to_settle: usize,
    has_complained: bool,
}

impl Dispatch {
    pub fn new(launch: Launch) -> Dispatch {
        Dispatch {
            started: hardware::gpu_clock(),
            runnable: VecDeque::new(),
            stuck: Vec::new(),
            vacant: Vec::new(),
            unused_places: 0..launch.places(),
            turns_out: 0,
            random: launch.hardware.seed.map(Rng::with_seed),
            held: Vec::new(),
            turns_to_settle: 0,
            has_complained: false,
            launch: Arc::new(launch),
        }
    }

    fn can_launch(&self) -> bool {
        self.launch.has_groups_left() && !(self.vacant.is_empty() && self.unused_places.is_empty())
    }

    fn is_idle(&self) -> bool {
        self.turns_out == 0 && self.runnable.is_empty() && !self.can_launch()
    }

    pub fn is_finished(&self) -> bool {
        self.is_idle() && self.stuck.is_empty()
    }

    pub fn has_work(&self) -> bool {
        (self.can_launch() || !self.runnable.is_empty()) && (self.random.is_none() || self.turns_out == 0)
    }

    fn free_place(&mut self) -> Option<WorkGroup> {
        if !self.launch.has_groups_left() {
            return None;
        }
        self.vacant
            .pop()
            .or_else(|| Some(WorkGroup { place: self.unused_places.next()?, ..WorkGroup::default() }))
    }

    /// A work-group to run or a place to launch one in, and what the turn may choose at random with.
    pub fn take_group(&mut self, conditions: &Conditions) -> Option<(WorkGroup, Option<Rng>)> {
        if self.random.is_some() {
            self.fill(conditions);
        }
        if let Some(random) = self.random.as_mut().filter(|_| !self.runnable.is_empty()) {
            self.runnable.swap(0, random.usize(..self.runnable.len()));
        }
        // Waves may wait for others that hardware would have launched by now, so new ones come first.
        let group = self.free_place().or_else(|| self.runnable.pop_front())?;
        self.turns_out += 1;
        Some((group, self.random.as_mut().map(Rng::fork)))
    }

    pub fn return_group(&mut self, group: WorkGroup) {
        self.turns_out -= 1;
        self.turns_to_settle = self.turns_to_settle.saturating_sub(1);
        self.sort_in(group);
    }

    fn sort_in(&mut self, group: WorkGroup) {
        if group.can_run() {
            self.runnable.push_back(group);
        } else if group.is_vacant() {
            self.vacant.push(group);
        } else {
            self.stuck.push(group);
        }
    }

    pub fn fill(&mut self, conditions: &Conditions) {
        while let Some(mut group) = self.free_place() {
            self.launch.start_next(&mut group, conditions);
            self.sort_in(group);
        }
    }

    pub fn hold_interrupt(&mut self, interrupt: Interrupt) {
        if self.held.is_empty() && !self.launch.hardware.unkind {
            let launchable = if self.can_launch() { self.vacant.len() + self.unused_places.len() } else { 0 };
            let waiting = self.runnable.len() + self.turns_out + launchable;
            self.turns_to_settle = (ROUNDS_TO_SETTLE * waiting).max(FEWEST_TURNS_TO_SETTLE);
        }
        let is_news = match interrupt {
            Interrupt::Complaint(_) => !std::mem::replace(&mut self.has_complained, true),
            Interrupt::PageFault(_) => {
                self.held.iter().all(|held| discriminant(held) != discriminant(&interrupt))
            }
            _ => !self.held.contains(&interrupt),
        };
        if is_news {
            self.held.push(interrupt);
        }
    }

    pub fn has_settled(&self) -> bool {
        self.turns_to_settle == 0 || self.is_idle()
    }

    pub fn release_interrupts(&mut self) -> Vec<Interrupt> {
        std::mem::take(&mut self.held)
    }

    /// Asks the workers to bring their work-groups back, and tells whether all have.
    pub fn recall_turns(&self) -> bool {
        self.launch.recalled.store(true, Ordering::Relaxed);
        self.turns_out == 0
    }

    /// In the order of their numbers, so that a debugger meets the waves in that order.
    pub fn resident_groups(&mut self) -> Vec<&mut WorkGroup> {
        let mut groups: Vec<_> = self.runnable.iter_mut().chain(&mut self.stuck).collect();
        groups.sort_by_key(|group| group.index);
        groups
    }

    pub fn resume(&mut self, area: &SaveArea) -> Result<(), Unmapped> {
        self.launch.recalled.store(false, Ordering::Relaxed);
        // Those that were waiting keep their order, or frequent suspensions would starve some.
        let groups: Vec<_> = self.runnable.drain(..).chain(self.stuck.drain(..)).collect();
        for mut group in groups {
            area.restore_unless_halted(&self.launch, &mut group)?;
            self.sort_in(group);
        }
        Ok(())
    }
}

impl Drop for Dispatch {
    fn drop(&mut self) {
        self.recall_turns();
    }
}
