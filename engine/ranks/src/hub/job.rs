//! The books on a live job: what each rank is doing, and what the front end hears of it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use wavebreak_api::request::{DeleteBreakpoint, Interrupt};
use wavebreak_api::{
    BreakpointId, Epoch, Event, Exit, MemberKind, Members, ProcessId, RankSelection, Stop, StopReason,
};
use wavebreak_engine::Listeners;
use wavebreak_link::ToRank;

use super::peer::Peer;
use crate::GLANCE;

/// A rank that has not stopped this long after it was asked to is left running.
const STOP_PATIENCE: Duration = Duration::from_secs(10);
/// After this long, the user is told that the ranks which move may be waiting for those that do not.
const HINT_DELAY: Duration = Duration::from_secs(3);
/// Well below the unread lines that hold an engine up, or a rank would wait for room that never comes.
const LINES_PER_RECEIPT: usize = 256;

pub struct Job {
    pub ranks: BTreeMap<u32, Rank>,
    /// Those that commands apply to.
    pub set: Members,
    /// The one that the front end looks at.
    pub selected: u32,
    pub run: Option<Run>,
    /// How long a stop waits for the next rank to come to one.
    pub gather_time: Duration,
    /// Every breakpoint that any rank has told of.
    pub breakpoints: BTreeSet<BreakpointId>,
    pub last_breakpoint: BreakpointId,
    /// Those that a hit has used up in some rank.
    pub spent: BTreeSet<BreakpointId>,
    /// How the first rank that failed has ended.
    pub failure: Option<Exit>,
    /// What one rank has said is not repeated for the others.
    said: HashSet<String>,
    epoch: Epoch,
    listeners: Arc<Listeners>,
}

pub struct Rank {
    pub peer: Arc<Peer>,
    pub process: Option<(ProcessId, u32)>,
    pub state: State,
    /// Lines of `dprintf` that its engine still counts as unread.
    lines: usize,
}

pub enum State {
    Running,
    Stopped(Box<Stop>),
    Exited(Exit),
    Lost,
}

/// From `Running` until the one stop that the front end is told of.
#[derive(Default)]
pub struct Run {
    moved: Members,
    /// Not all have been set going yet.
    is_forming: bool,
    is_interrupted: bool,
    /// When those that still run are interrupted or, if they have been, are no longer waited for.
    deadline: Option<Instant>,
    hint_due: Option<Instant>,
}

impl Rank {
    pub fn is_live(&self) -> bool {
        matches!(self.state, State::Running | State::Stopped(_))
    }

    pub fn stop(&self) -> Option<&Stop> {
        if let State::Stopped(stop) = &self.state { Some(stop) } else { None }
    }

    fn needs_room(&self) -> bool {
        self.lines >= LINES_PER_RECEIPT
    }
}

impl Job {
    pub fn new(peers: impl IntoIterator<Item = Arc<Peer>>, listeners: Arc<Listeners>) -> Job {
        let rank = |peer: Arc<Peer>| {
            (peer.hello.rank, Rank { peer, process: None, state: State::Running, lines: 0 })
        };
        let ranks: BTreeMap<_, _> = peers.into_iter().map(rank).collect();
        Job {
            set: ranks.keys().copied().collect(),
            selected: 0,
            ranks,
            run: None,
            gather_time: Duration::ZERO,
            breakpoints: BTreeSet::new(),
            last_breakpoint: BreakpointId::default(),
            spent: BTreeSet::new(),
            failure: None,
            said: HashSet::new(),
            epoch: Epoch::default(),
            listeners,
        }
    }

    pub fn those(&self, is_wanted: impl Fn(&Rank) -> bool) -> Members {
        self.ranks.iter().filter(|(_, rank)| is_wanted(rank)).map(|(&number, _)| number).collect()
    }

    pub fn selection(&self) -> RankSelection {
        RankSelection { rank: self.selected, set: self.set.clone(), size: self.ranks.len() as u32 }
    }

    /// Call `open_run` once they have all been set going.
    pub fn form_run(&mut self, moved: Members) {
        self.begin_run(moved);
        self.run.iter_mut().for_each(|run| run.is_forming = true);
    }

    pub fn open_run(&mut self) {
        let Some(run) = &mut self.run else { return };
        run.is_forming = false;
        // An interrupt has missed those that were set going after it.
        if std::mem::take(&mut run.is_interrupted) {
            self.interrupt();
        }
    }

    fn begin_run(&mut self, moved: Members) {
        let leaves_some = self.those(Rank::is_live) != moved;
        self.run =
            Some(Run { moved, hint_due: leaves_some.then(|| Instant::now() + HINT_DELAY), ..Run::default() });
        self.said.clear();
    }

    pub fn interrupt(&mut self) {
        let Some(run) = self.run.as_mut().filter(|run| !run.is_interrupted) else { return };
        (run.is_interrupted, run.deadline) = (true, Some(Instant::now() + STOP_PATIENCE));
        let running = self.ranks.values().filter(|rank| matches!(rank.state, State::Running));
        running.for_each(|rank| drop(rank.peer.call(Interrupt {})));
    }

    pub fn hear(&mut self, number: u32, event: Event) {
        let is_selected = number == self.selected;
        let Some(rank) = self.ranks.get_mut(&number) else { return };
        match &event {
            &Event::Started { process, pid } => rank.process = Some((process, pid)),
            Event::BreakpointChanged(breakpoint) => {
                self.breakpoints.insert(breakpoint.id);
                self.last_breakpoint = self.last_breakpoint.max(breakpoint.id);
            }
            _ => {}
        }
        match event {
            Event::Running { .. } => {
                rank.state = State::Running;
                self.note_running(number, &event);
            }
            Event::Stopped(stop) => self.note_stop(number, stop),
            Event::Exited { exit, .. } => self.note_end(number, State::Exited(exit)),
            Event::BreakpointDeleted(id) => self.spent.extend(self.breakpoints.get(&id)),
            Event::Printed(text) => {
                rank.lines += 1;
                self.listeners.emit(&Event::Printed(format!("[rank {number}] {text}")));
            }
            Event::Notice(text) => self.say_once(number, text, Event::Notice),
            Event::Warning(text) => self.say_once(number, text, Event::Warning),
            Event::Modified { .. } => self.announce_change(),
            event if is_selected => self.listeners.emit(&event),
            _ => {}
        }
    }

    pub fn note_end(&mut self, number: u32, end: State) {
        let Some(rank) = self.ranks.get_mut(&number).filter(|rank| rank.is_live()) else { return };
        rank.state = end;
        let node = &rank.peer.hello.node;
        match rank.state {
            State::Lost => self
                .listeners
                .emit(&Event::Warning(format!("Rank {number} on {node} is lost; the others go on."))),
            State::Exited(Exit::Code(0) | Exit::Killed | Exit::Detached) => {}
            State::Exited(exit) => {
                self.listeners.emit(&Event::Notice(format!("[Rank {number} {}]", exit.text())));
                self.failure.get_or_insert(exit);
                // The launcher does not end the others, which may wait for this one for ever.
                self.gather_within(self.gather_time);
            }
            _ => {}
        }
        if self.run.is_none() && number == self.selected {
            // The front end needs another rank to look at.
            self.begin_run(Members::default());
        }
    }

    /// A request other than `Resume` may set a rank going too.
    fn note_running(&mut self, number: u32, event: &Event) {
        if self.run.is_none() {
            self.begin_run(Members::default());
            self.listeners.emit(event);
        }
        self.run.iter_mut().for_each(|run| run.moved.0.extend([number]));
    }

    fn note_stop(&mut self, number: u32, stop: Box<Stop>) {
        // A step waits for every rank. After any other stop, the rest may be waiting for that rank.
        if !stop.reason.is_arrival() {
            let is_urgent = matches!(stop.reason, StopReason::Interrupted);
            self.gather_within(if is_urgent { Duration::ZERO } else { self.gather_time });
        }
        self.ranks.entry(number).and_modify(|rank| rank.state = State::Stopped(stop));
    }

    /// Those that still run then are interrupted.
    fn gather_within(&mut self, time: Duration) {
        if let Some(run) = self.run.as_mut().filter(|run| !run.is_interrupted) {
            run.deadline = Some(Instant::now() + time);
        }
    }

    fn say_once(&mut self, number: u32, text: String, kind: fn(String) -> Event) {
        let line = if number == self.selected { text.clone() } else { format!("[rank {number}] {text}") };
        if self.said.insert(text) {
            self.listeners.emit(&kind(line));
        }
    }

    pub fn announce_change(&mut self) {
        self.epoch.0 += 1;
        self.listeners.emit(&Event::Modified { epoch: self.epoch });
    }

    /// When `advance` must be called even if nothing happens.
    pub fn deadline(&self) -> Option<Instant> {
        let glance_at_printer = self.ranks.values().any(Rank::needs_room).then(|| Instant::now() + GLANCE);
        let run = self.run.iter().filter(|run| !run.is_forming);
        run.flat_map(|run| [run.deadline, run.hint_due]).chain([glance_at_printer]).flatten().min()
    }

    /// Not reading a link would hold its rank up too, but also its replies and its stop.
    fn make_room_for_lines(&mut self) {
        if !self.listeners.are_behind() {
            let ranks = self.ranks.values_mut().filter(|rank| rank.needs_room());
            ranks.for_each(|rank| rank.peer.tell(&ToRank::Room(std::mem::take(&mut rank.lines))));
        }
    }

    /// Ends the run, if its time has come.
    pub fn advance(&mut self) {
        self.make_room_for_lines();
        let running = self.those(|rank| matches!(rank.state, State::Running));
        let stopped = self.those(|rank| rank.stop().is_some());
        let Some(run) = self.run.as_mut().filter(|run| !run.is_forming) else { return };
        let awaited: Members = running.0.intersection(&run.moved.0).copied().collect();
        let is_due = |time: &mut Instant| *time <= Instant::now();
        let is_late = run.deadline.take_if(is_due).is_some();
        if awaited.0.is_empty() || (is_late && run.is_interrupted) {
            return self.report_stop();
        }
        if is_late && stopped.0.is_empty() {
            self.listeners
                .emit(&Event::Notice("[Stopping the ranks that may wait for the failed one]".into()));
        }
        if run.hint_due.take_if(is_due).is_some() {
            let [awaited, stopped] = [awaited, stopped].map(|ranks| MemberKind::Rank.name(&ranks));
            self.listeners.emit(&Event::Notice(format!(
                "[Waiting for {awaited}, with {stopped} stopped; `ranks all` and `set step-width group` move all]"
            )));
        }
        if is_late {
            self.interrupt();
        }
    }

    /// A fault comes first, then a breakpoint, then the rank that was selected.
    fn report_stop(&mut self) {
        let Some(run) = &self.run else { return };
        let reason_of = |number, stop: &Stop| {
            if run.moved.0.contains(&number) { stop.reason.clone() } else { StopReason::Interrupted }
        };
        let stops = self.ranks.iter().filter_map(|(&number, rank)| Some((number, rank.stop()?)));
        let chosen = stops.min_by_key(|&(number, stop)| {
            let urgency = match reason_of(number, stop) {
                StopReason::Signal(_) => 0,
                StopReason::Interrupted => 3,
                reason if reason.is_arrival() => 2,
                _ => 1,
            };
            (urgency, number != self.selected, !self.set.0.contains(&number))
        });
        let Some((number, stop)) = chosen else { return };
        let stop = Stop { reason: reason_of(number, stop), ..stop.clone() };
        self.run = None;
        if !self.set.0.contains(&number) {
            self.set = self.ranks.keys().copied().collect();
        }
        self.select(number);
        self.epoch.0 += 1;
        self.listeners.emit(&Event::Stopped(Box::new(Stop { epoch: self.epoch, ..stop })));
    }

    pub fn select(&mut self, number: u32) {
        let is_another = std::mem::replace(&mut self.selected, number) != number;
        self.listeners.emit(&Event::RanksSelected(self.selection()));
        if let Some((process, pid)) = self.ranks[&number].process.filter(|_| is_another) {
            self.listeners.emit(&Event::Started { process, pid });
            self.listeners.emit(&Event::ModulesChanged);
        }
    }

    /// Once a run is over, deletes everywhere what some rank has used up. Returns which those were.
    pub fn delete_spent(&mut self) -> BTreeSet<BreakpointId> {
        let spent = if self.run.is_none() { std::mem::take(&mut self.spent) } else { BTreeSet::new() };
        spent.iter().for_each(|&id| self.delete_breakpoint(id));
        spent
    }

    pub fn delete_breakpoint(&mut self, id: BreakpointId) {
        if self.breakpoints.remove(&id) {
            self.ranks.values().for_each(|rank| drop(rank.peer.call(DeleteBreakpoint { id })));
            self.listeners.emit(&Event::BreakpointDeleted(id));
        }
    }
}
