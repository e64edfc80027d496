//! Observes a process's calls of OpenCL, OpenGL and HIP.
//!
//! A function that anything wants has a site at each of its entries. A call is noted as its thread
//! leaves that site (`entries`), which unlike the arrival happens exactly once. If its result is
//! wanted, its return address gets a site too (`returns`). An entry that is only counted becomes a
//! jump to code of ours (`counters`). Calls that the libraries make themselves are not the program's.

mod contexts;
mod counters;
mod entries;
mod error_flags;
mod returns;
mod statistics;

use std::ops::Range;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use wavebreak_api::{
    Api, Catch, CodeAddress, Event, FrameTerminators, Origin, PlaceSpec, TaskNumber, Trigger,
};
use wavebreak_calls::FunctionId;

pub use returns::{Arrival, ReturnedCall};
pub use statistics::Statistics;

use crate::breakpoint::Locator;
use crate::memory::{Owner, Trap};
use crate::process::Process;
use crate::shared::Shared;

/// A loader such as GLEW looks up thousands of functions. Only what the user has asked for may slow that.
const MOST_UNASKED_LOOKUPS: u32 = 200;
const AFTER_ATTACH: &str =
    "After an attach, counting may be slower, and knows no context that was made, or made current, earlier.";

#[derive(Default)]
pub struct Calls {
    wants: Wants,
    /// For [`Process::observe_calls`].
    observed: FxHashSet<FunctionId>,
    /// How many calls of `*GetProcAddress` have been followed.
    lookups: u32,
    /// The addresses of the APIs' own code.
    libraries: Vec<Range<u64>>,
    terminators: FxHashSet<FunctionId>,
    /// Where those frame terminators begin that are the program's own functions.
    own_terminators: Vec<CodeAddress>,
    /// The calls whose results are awaited; each thread's innermost comes last.
    pending: FxHashMap<TaskNumber, Vec<returns::PendingCall>>,
    /// These threads are at an entry, and their calls have been counted there.
    counted_early: FxHashMap<TaskNumber, CodeAddress>,
    contexts: contexts::Contexts,
    flags: error_flags::ErrorFlags,
    counters: counters::Counters,
}

/// What the user's breakpoints, the settings and the run ask for.
#[derive(Default, PartialEq)]
struct Wants {
    counts: bool,
    errors: Vec<Api>,
    has_breakpoints: bool,
    /// Present only while they matter.
    terminators: Option<FrameTerminators>,
    goal: Option<Goal>,
    /// OpenGL's errors are caught, or one waits for the program to ask for it.
    watches_flags: bool,
}

/// The calls that a run is to stop at.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    AnyCall,
    FrameEnd,
}

impl Calls {
    fn awaits_result_of(&self, id: FunctionId) -> bool {
        let Wants { counts, ref errors, watches_flags, .. } = self.wants;
        let follows_lookups = self.wants != Wants::default() || self.lookups < MOST_UNASKED_LOOKUPS;
        self.observed.contains(&id)
            || (follows_lookups && id.name_parameter().is_some())
            || ((counts || watches_flags) && contexts::is_followed(id))
            || (watches_flags && id.name() == error_flags::GET_ERROR)
            || (!errors.is_empty()
                && errors.contains(&id.function().api)
                && id.function().role.failing.is_some())
    }

    fn follows(&self, name: &str) -> bool {
        FunctionId::named(name).is_some_and(|id| self.awaits_result_of(id))
    }

    fn is_idle(&self) -> bool {
        self.wants == Wants::default() && self.observed.is_empty()
    }

    fn is_from_program(&self, return_address: u64) -> bool {
        !self.libraries.iter().any(|library| library.contains(&return_address))
    }
}

impl Process {
    /// From now on, [`Process::call_returned`] hears of the program's calls of these functions, and no others.
    pub fn observe_calls(&mut self, names: &[&str]) {
        self.calls.observed = names.iter().copied().filter_map(FunctionId::named).collect();
        self.arm_calls();
    }

    /// Call before anything runs, and whenever something has.
    pub fn tend_calls(&mut self, shared: &mut Shared, goal: Option<Goal>) -> Result<()> {
        self.count_recorded_calls(shared);
        self.forget_ended_threads(shared)?;

        let counts = shared.settings.api_statistics;
        let mut wants = Wants { counts, goal, ..Wants::default() };
        wants.terminators =
            (counts || goal == Some(Goal::FrameEnd)).then(|| shared.settings.frame_terminators.clone());
        for (_, entry) in shared.breakpoints.enabled() {
            wants.has_breakpoints |= entry.is_on_api();
            if let Trigger::Catch(Catch::ApiError(api)) = entry.spec.trigger {
                wants.errors.push(api);
            }
        }
        wants.watches_flags = wants.errors.contains(&Api::OpenGl) || self.calls.flags.keeps_any();
        if counts && !self.calls.wants.counts {
            self.begin_counting(shared);
        }
        if wants != self.calls.wants {
            self.calls.wants = wants;
            self.arm_calls();
        }
        Ok(())
    }

    fn begin_counting(&mut self, shared: &mut Shared) {
        self.calls.counted_early.clear();
        let has_choice =
            self.gpu.as_ref().is_some_and(|gpu| gpu.agents().is_ok_and(|agents| agents.len() > 1));
        if has_choice && !self.calls.follows(contexts::SET_DEVICE) {
            self.calls.contexts.lose_devices();
        }
        if self.origin == Origin::Attached && shared.statistics.note(AFTER_ATTACH) {
            shared.emit(Event::Notice(AFTER_ATTACH.into()));
        }
    }

    /// Gives a site to each entry that is wanted, and to no other.
    pub fn arm_calls(&mut self) {
        let entries = if self.calls.is_idle() { Vec::new() } else { self.modules.api_entries() };
        self.calls.libraries = self.modules.api_libraries();
        let words = self.calls.wants.terminators.clone().map_or_else(Vec::new, |terminators| terminators.0);
        (self.calls.terminators, self.calls.own_terminators) = self.find_terminators(&words);

        let calls = &self.calls;
        let arm = |owner, wanted: &dyn Fn(FunctionId) -> bool, with_own_terminators: bool| {
            let of_api =
                entries.iter().filter(|(_, function)| wanted(*function)).map(|(address, _)| *address);
            let own = calls.own_terminators.iter().copied().filter(|_| with_own_terminators);
            self.keep_sites(owner, &of_api.chain(own).collect());
        };
        let Wants { counts, goal, .. } = calls.wants;
        let seeks_frame_end = goal == Some(Goal::FrameEnd);
        let is_goal =
            |id| goal == Some(Goal::AnyCall) || (seeks_frame_end && calls.terminators.contains(&id));
        arm(Owner::ApiGoal, &is_goal, seeks_frame_end);
        arm(Owner::ApiEntry, &|id| calls.awaits_result_of(id), false);
        arm(Owner::Counter, &|_| counts, counts);
        self.arm_returns();

        // What is no longer followed would go stale.
        let mut contexts = std::mem::take(&mut self.calls.contexts);
        contexts.forget_unless(|name| self.calls.follows(name));
        self.calls.contexts = contexts;
        if !self.calls.wants.errors.contains(&Api::OpenGl) {
            self.calls.flags.lose_track();
        }
    }

    fn keep_sites(&self, owner: Owner, addresses: &FxHashSet<CodeAddress>) {
        self.memory.lift_unless(owner, |address| addresses.contains(&address));
        for &address in addresses {
            // This fails only for a library that is on its way out.
            let _ = self.memory.plant(address, &Trap::Host, owner);
        }
    }

    /// The API's functions among `words`, and the beginnings of the program's own.
    fn find_terminators(&self, words: &[String]) -> (FxHashSet<FunctionId>, Vec<CodeAddress>) {
        let others = words.iter().filter(|word| FunctionId::terminators(word).is_empty());
        let locate = |name: &String| Locator::new(PlaceSpec::Function { name: name.clone(), file: None });
        let spots = others.flat_map(|name| locate(name).find(&self.modules).0);
        let own = spots.map(|spot| spot.address).filter(|&address| !self.modules.place(address).on_gpu);
        (words.iter().flat_map(|word| FunctionId::terminators(word)).collect(), own.collect())
    }

    /// Whether any call that the program could make would end a frame.
    pub fn has_frames(&self, FrameTerminators(words): &FrameTerminators) -> bool {
        let (of_api, own) = self.find_terminators(words);
        !own.is_empty() || self.modules.api_entries().iter().any(|(_, function)| of_api.contains(function))
    }

    /// A new thread may get the thread pointer of one that has ended, but not its contexts.
    fn forget_ended_threads(&mut self, shared: &mut Shared) -> Result<()> {
        let is_alive =
            |process: &Process, number| process.threads.iter().any(|thread| thread.number == number);
        let ended: Vec<_> = self.calls.contexts.threads().filter(|&number| !is_alive(self, number)).collect();
        for number in ended {
            self.count_all_recorded_calls(shared)?;
            self.calls.contexts.forget_thread(number);
            self.calls.pending.remove(&number);
        }
        Ok(())
    }

    /// The program has ended, or has been replaced by another.
    pub fn end_calls(&mut self, shared: &mut Shared) {
        self.count_last_recorded_calls(shared);
        let Calls { wants, observed, .. } = std::mem::take(&mut self.calls);
        self.calls = Calls { wants, observed, ..Calls::default() };
    }

    /// Leaves each thread, all being stopped, where it can run on without the debugger.
    pub fn let_go_of_calls(&mut self, shared: &mut Shared) -> Result<()> {
        self.leave_counters(shared)?;
        self.abandon_probes()
    }
}
