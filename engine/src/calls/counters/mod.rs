//! Counts calls inside the process, so that no thread has to stop for one.
//!
//! At a function's first counted call its site becomes a jump to a thunk, which has the recorder add to a
//! log that we read. Any other site on those instructions turns the jump back into a trap, and the next
//! call that finds the trap alone restores it. No stop and no signal handler ever sees a thread in our code.

mod log;
mod room;
mod thunk;

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use nix::unistd::Pid;
use rustc_hash::FxHashMap;
use wavebreak_api::{CodeAddress, LaneMask, Task};
use wavebreak_calls::FunctionId;

use super::entries::Beginning;
use super::{Calls, Statistics};
use crate::host::ptrace;
use crate::host::thread::{Halt, Thread};
use crate::memory::Owner;
use crate::process::Process;
use crate::shared::Shared;
use log::{DRAWS_LEFT, Entry, Log, NEXT_DRAW, RECORDER};
use thunk::{JUMP_SIZE, LARGEST_THUNK, SEARCHED_CODE, Thunk};

/// Many times what a thread needs to get through our code.
const MOST_STEPS_OUT: usize = 1000;
const DEEPEST_HANDLER: usize = 256;
const NO_ROOM: &str = "there is no free memory near it";
const MOST_DRAWS: usize = 1 << 24;

#[derive(Default)]
pub struct Counters {
    /// Its page, or why there is none; absent until the first call.
    recorder: Option<Result<Range<u64>, String>>,
    log: Option<Log>,
    /// Each with the start of its free part.
    arenas: Vec<(Range<u64>, u64)>,
    /// `None` for a function that cannot have one.
    thunks: FxHashMap<(CodeAddress, FunctionId), Option<Thunk>>,
    /// Threads that got a signal within an entry's first bytes, and where; a handler would return there.
    interrupted: Vec<(Task, CodeAddress)>,
}

impl Counters {
    fn recorder(&self) -> Option<&Range<u64>> {
        self.recorder.as_ref()?.as_ref().ok()
    }

    fn contains(&self, pc: CodeAddress) -> bool {
        self.recorder()
            .into_iter()
            .chain(self.arenas.iter().map(|(arena, _)| arena))
            .any(|code| code.contains(&pc.0))
    }
}

impl Calls {
    fn take_entry(&self, statistics: &mut Statistics, entry: Entry) {
        match entry {
            Entry::Call(record) => self.count(statistics, &record),
            Entry::Draw { thread, size } => statistics.announce_draw(thread, size),
        }
    }
}

impl Process {
    /// Returns whether the thread can just run on, since a jump now counts its call.
    pub(super) fn leave_to_counter(&mut self, shared: &mut Shared, call: &Beginning) -> Result<bool> {
        let Some(function) = call.function else { return Ok(false) };
        if self.memory.has_jump(call.entry) {
            return Ok(true);
        }
        let is_counted_early = self.calls.counted_early.values().any(|&entry| entry == call.entry);
        if self.memory.owners(call.entry) != [Owner::Counter] || is_counted_early {
            return Ok(false);
        }
        self.threads.stop_all()?;
        let Some(jump) = self.jump_for(shared, call, function) else { return Ok(false) };
        Ok(!self.is_anyone_within_jump(call.entry) && self.memory.replace_with_jump(call.entry, jump))
    }

    fn jump_for(&mut self, shared: &mut Shared, call: &Beginning, function: FunctionId) -> Option<Vec<u8>> {
        let mut body = vec![0; SEARCHED_CODE];
        let length = self.memory.read_fresh(call.entry.0, &mut body);
        body.truncate(length);
        let key = (call.entry, function);
        let is_current =
            |thunk: &Option<Thunk>| thunk.as_ref().is_none_or(|thunk| body.starts_with(&thunk.displaced));
        if !self.calls.counters.thunks.get(&key).is_some_and(is_current) {
            let thunk = self.install_thunk(shared, call, function, &body);
            self.calls.counters.thunks.insert(key, thunk);
        }
        self.calls.counters.thunks[&key].as_ref()?.jump_from(call.entry).ok()
    }

    fn install_thunk(
        &mut self,
        shared: &mut Shared,
        call: &Beginning,
        function: FunctionId,
        body: &[u8],
    ) -> Option<Thunk> {
        let mut slow = |what: &str, why: anyhow::Error| {
            let note = format!("Counting {what} is slower, by breakpoints: {why:#}.");
            shared.statistics.note(&note);
            shared.warn_once(note);
        };
        let recorder = self.recorder(call.tid).map_err(|why| slow("API calls", why)).ok()?;
        let mut install = || {
            let arena = self.arena_near(call)?;
            let address = CodeAddress(self.calls.counters.arenas[arena].1);
            let thunk = Thunk::build(function.function(), (call.entry, body), address, recorder)?;
            self.memory.write(address.0, &thunk.code)?;
            self.calls.counters.arenas[arena].1 += LARGEST_THUNK;
            anyhow::Ok(thunk)
        };
        install().map_err(|why| slow(function.name(), why)).ok()
    }

    fn recorder(&mut self, tid: Pid) -> Result<CodeAddress> {
        if self.calls.counters.recorder.is_none() {
            let installed = self.install_recorder(tid).map_err(|error| format!("{error:#}"));
            let counters = &mut self.calls.counters;
            counters.recorder = Some(installed.map(|(page, log)| {
                counters.log = Some(log);
                page
            }));
        }
        let page = self.calls.counters.recorder.clone().context("it has no recorder")?;
        page.map(|page| CodeAddress(page.start)).map_err(|why| anyhow!(why))
    }

    fn arena_near(&mut self, call: &Beginning) -> Result<usize> {
        let fits =
            |(arena, free): &(Range<u64>, u64)| *free < arena.end && free.abs_diff(call.entry.0) < room::NEAR;
        if let Some(index) = self.calls.counters.arenas.iter().position(fits) {
            return Ok(index);
        }
        let arena = self.map_arena(call.tid, call.entry)?;
        self.calls.counters.arenas.push((arena.clone(), arena.start));
        Ok(self.calls.counters.arenas.len() - 1)
    }

    /// Whether a thread would go on in the middle of a jump at `entry`.
    fn is_anyone_within_jump(&mut self, entry: CodeAddress) -> bool {
        let within = entry.plus(1)..entry.plus(JUMP_SIZE);
        let mut interrupted = std::mem::take(&mut self.calls.counters.interrupted);
        interrupted.retain(|&(task, pc)| !within.contains(&pc) || self.has_frame_at(task, pc));
        let is_awaited = interrupted.iter().any(|(_, pc)| within.contains(pc));
        self.calls.counters.interrupted = interrupted;
        let next_pc = |thread: &Thread| {
            if thread.halt == Some(Halt::Trap) { thread.trap_address() } else { thread.pc() }
        };
        is_awaited || self.threads.iter().any(|thread| next_pc(thread).is_ok_and(|pc| within.contains(&pc)))
    }

    fn has_frame_at(&mut self, task: Task, pc: CodeAddress) -> bool {
        self.forget();
        let focus = self.focus_on(task, LaneMask::default(), None);
        self.frames(focus).take(DEEPEST_HANDLER).any(|(_, frame)| frame.pc == pc)
    }

    /// Call before halts are judged: those in our code are none of the program's, or are moved into its code.
    pub fn settle_halts_in_counters(&mut self, shared: &mut Shared) -> Result<()> {
        if !self.calls.wants.counts && self.calls.counters.log.is_none() {
            return Ok(());
        }
        let mut must_leave = false;
        for thread in self.threads.iter_mut() {
            let Some((halt, Ok(pc))) = thread.halt.map(|halt| (halt, thread.pc())) else { continue };
            let is_past_entry =
                || (1..JUMP_SIZE).any(|back| self.memory.owners(pc.minus(back)).contains(&Owner::Counter));
            let (counters, place) = (&mut self.calls.counters, (Task::Thread(thread.number), pc));
            match halt {
                // The log was full.
                Halt::Trap if counters.contains(pc) => thread.halt = None,
                _ if counters.contains(pc) => must_leave = true,
                Halt::Signal(_) | Halt::Keyboard
                    if is_past_entry() && !counters.interrupted.contains(&place) =>
                {
                    counters.interrupted.push(place);
                }
                _ => {}
            }
        }
        self.count_recorded_calls(shared);
        if must_leave { self.leave_counters(shared) } else { Ok(()) }
    }

    /// Stops every thread, and steps those that are in our code out of it. They take turns, since one may
    /// be holding up the log for the others.
    pub fn leave_counters(&mut self, shared: &mut Shared) -> Result<()> {
        if self.calls.counters.log.is_none() {
            return Ok(());
        }
        self.threads.stop_all()?;
        let mut inside: Vec<Pid> = self.threads.iter().map(|thread| thread.tid).collect();
        for _ in 0..MOST_STEPS_OUT {
            self.count_recorded_calls(shared);
            let counters = &self.calls.counters;
            inside.retain(|&tid| {
                self.threads.get(tid).and_then(|thread| thread.pc()).is_ok_and(|pc| counters.contains(pc))
            });
            if inside.is_empty() {
                break;
            }
            inside.iter().try_for_each(|&tid| self.step_in_counter(shared, tid))?;
        }
        self.forget();
        Ok(())
    }

    fn step_in_counter(&mut self, shared: &mut Shared, tid: Pid) -> Result<()> {
        let (Ok(thread), Some(recorder)) = (self.threads.get(tid), self.calls.counters.recorder()) else {
            return Ok(());
        };
        let (registers, recorder) = (ptrace::registers(tid)?, CodeAddress(recorder.start));
        let pc = CodeAddress(registers.rip);
        let has_faulted = matches!(thread.halt, Some(Halt::Signal(signal)) if matches!(signal.0, libc::SIGSEGV | libc::SIGBUS));
        thread.halt.take_if(|halt| *halt == Halt::Trap);

        if pc == recorder.plus(RECORDER.read_draw) {
            // The list may be long, or no list at all, which is for the function itself to find out.
            thread.halt.take_if(|_| has_faulted);
            thread.set_pc(recorder.plus(RECORDER.record_call))?;
            self.memory.forget();
            let [list, left] =
                [NEXT_DRAW, DRAWS_LEFT].map(|depth| self.memory.read_u64(registers.rsp - u64::from(depth)));
            self.count_draws(shared, registers.fs_base, list?, left? as i32);
        } else if has_faulted
            && let Some(origin) =
                self.calls.counters.thunks.values().flatten().find_map(|thunk| thunk.origin_of(pc))
        {
            // The fault is the function's own, and is shown there.
            self.memory.withdraw_jump(origin);
            self.calls.counters.interrupted.push((Task::Thread(thread.number), origin));
            thread.set_pc(origin)?;
        } else {
            self.threads.step_aside(tid)?;
        }
        Ok(())
    }

    pub(super) fn count_draws(&self, shared: &mut Shared, thread: u64, list: u64, draws: i32) {
        let mut sizes = vec![0; usize::try_from(draws).unwrap_or(0).min(MOST_DRAWS) * size_of::<i32>()];
        let length = self.memory.read_fresh(list, &mut sizes);
        for &size in sizes[..length].as_chunks().0 {
            shared.statistics.announce_draw(thread, i32::from_le_bytes(size));
        }
    }

    /// Reads what can be read of the log. Returns whether that was all of it.
    pub fn count_recorded_calls(&mut self, shared: &mut Shared) -> bool {
        let Some(mut log) = self.calls.counters.log.take() else { return true };
        let is_complete = log.read(|entry| self.calls.take_entry(&mut shared.statistics, entry));
        self.calls.counters.log = Some(log);
        is_complete
    }

    /// May stop the threads, until the run next lets them go.
    pub(super) fn count_all_recorded_calls(&mut self, shared: &mut Shared) -> Result<()> {
        if self.count_recorded_calls(shared) { Ok(()) } else { self.leave_counters(shared) }
    }

    pub(super) fn count_last_recorded_calls(&mut self, shared: &mut Shared) {
        if let Some(log) = self.calls.counters.log.take() {
            log.read_last(|entry| self.calls.take_entry(&mut shared.statistics, entry));
        }
    }
}
