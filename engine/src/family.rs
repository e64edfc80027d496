//! The processes that `follow-children` has taken in. They run together, and all stop when one does.
//!
//! The rest of the engine knows one process. To work on another, [`Debugger::visit`] puts that one in
//! its place for a while.

use std::collections::BTreeSet;
use std::mem::{replace, swap, take};
use std::time::Instant;

use anyhow::Result;
use nix::unistd::Pid;
use wavebreak_api::{Event, Exit, Origin, ProcessId, Stop, StopReason};

use crate::breakpoint::Bindings;
use crate::debugger::Debugger;
use crate::memory::Owner;
use crate::process::Process;
use crate::run::Run;
use crate::shared::FIRST_PROCESS;

#[derive(Default)]
pub struct Family {
    /// All but the debugger's current process.
    relatives: Vec<Relative>,
    /// They run along with the current process.
    pub may_run: bool,
    /// Those that have stopped, until all have.
    stops: Vec<Stop>,
    /// The numbers that the user has seen. A script starts many short programs; their numbers are used again.
    shown: BTreeSet<ProcessId>,
    /// How the first process ended, which is the result of the whole run.
    first_end: Option<(u32, Exit)>,
}

struct Relative {
    /// Gone once it has ended.
    process: Option<Process>,
    run: Option<Run>,
    bindings: Bindings,
}

impl Family {
    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.relatives.iter().filter_map(|relative| relative.process.as_ref())
    }

    pub fn deadline(&self) -> Option<Instant> {
        let deadline = |relative: &Relative| match (&relative.run, &relative.process) {
            (Some(run), _) => run.deadline(),
            (None, process) => {
                (self.may_run || process.as_ref().is_none_or(Process::is_new)).then(Instant::now)
            }
        };
        self.relatives.iter().filter_map(deadline).min()
    }

    /// For a stop that came about within a request.
    pub fn report_later(&mut self, stop: Stop) {
        self.stops.push(stop);
    }

    fn index_of(&self, id: ProcessId) -> Option<usize> {
        self.relatives.iter().position(|relative| relative.process.as_ref().is_some_and(|own| own.id == id))
    }
}

impl Debugger {
    /// The current process and its relatives.
    pub fn family_processes(&self) -> impl Iterator<Item = &Process> {
        self.process.iter().chain(self.family.processes())
    }

    /// Runs `work` with a process of the family as the current one. `None` if there is no such process.
    pub fn visit<T>(&mut self, id: ProcessId, work: impl FnOnce(&mut Debugger) -> T) -> Option<T> {
        if self.process.as_ref().is_some_and(|current| current.id == id) {
            return Some(work(self));
        }
        let index = self.family.index_of(id)?;
        let was_visiting = replace(&mut self.shared.is_visiting, true);
        self.exchange(index);
        let result = work(self);
        self.exchange(index);
        self.shared.is_visiting = was_visiting;
        Some(result)
    }

    /// Makes a relative the current process. Returns whether there is one of that number.
    pub fn turn_to(&mut self, id: ProcessId) -> bool {
        let Some(index) = self.family.index_of(id) else { return false };
        self.exchange(index);
        let Some(process) = &self.process else { return false };
        self.shared.emit(Event::Started { process: id, pid: process.pid() });
        self.shared.emit(Event::ModulesChanged);
        for (id, entry) in self.shared.breakpoints.iter() {
            self.shared.emit(Event::BreakpointChanged(Box::new(entry.describe(id, &process.modules))));
        }
        true
    }

    fn exchange(&mut self, index: usize) {
        let relative = &mut self.family.relatives[index];
        swap(&mut self.process, &mut relative.process);
        swap(&mut self.run, &mut relative.run);
        let drift = self.shared.breakpoints.exchange(&mut relative.bindings);
        let Some(process) = self.process.as_mut().filter(|process| !process.is_new()) else { return };
        for &id in &drift.deleted {
            process.memory.lift(Owner::User(id));
            self.run.iter_mut().for_each(|run| run.forget_breakpoint(id));
        }
        if drift.has_changes || !drift.deleted.is_empty() {
            process.modules_changed(&mut self.shared);
        }
    }

    /// Takes in the children that the current process has started.
    pub fn adopt_children(&mut self) {
        let Some(parent) = &mut self.process else { return };
        let (origin, shares_terminal) = (parent.origin, parent.shares_terminal);
        for child in take(&mut parent.threads.children.ready) {
            self.adopt(child, origin, shares_terminal);
        }
    }

    fn adopt(&mut self, child: Pid, origin: Origin, shares_terminal: bool) {
        let mut taken = self.family.shown.clone();
        taken.extend(self.family_processes().chain(&self.shared.held).map(|process| process.id));
        let id = (FIRST_PROCESS.0 + 1..).map(ProcessId).find(|id| !taken.contains(id)).unwrap_or_default();
        match Process::new(id, child, shares_terminal, &self.shared) {
            Ok(mut process) => {
                process.origin = origin;
                let relative = Relative { process: Some(process), run: None, bindings: Bindings::default() };
                self.family.relatives.push(relative);
            }
            Err(error) => {
                self.shared.warn(format!("Process {child} is not followed: {error:#}"));
                let _ = nix::sys::ptrace::detach(child, None);
            }
        }
    }

    /// Moves the relatives on, given the current process's own stop. Returns the stop of all.
    pub fn advance_family(&mut self, own: Option<Stop>) -> Option<Stop> {
        if self.family.relatives.is_empty() && self.family.stops.is_empty() {
            return own;
        }
        self.family.stops.extend(own);
        self.replace_current_if_ended();
        for id in self.family.processes().map(|process| process.id).collect::<Vec<_>>() {
            self.visit(id, Debugger::advance_relative);
        }
        self.family.relatives.retain(|relative| relative.process.is_some());
        if self.family.stops.is_empty() {
            return None;
        }
        self.family.may_run = false;
        let runs = self.family.relatives.iter_mut().filter_map(|relative| relative.run.as_mut());
        let still_running = runs.chain(&mut self.run).map(Run::interrupt).count();
        if still_running == 0 { self.choose_stop() } else { None }
    }

    fn advance_relative(&mut self) {
        self.try_to_advance_relative().unwrap_or_else(|error| self.recover(&error));
    }

    fn try_to_advance_relative(&mut self) -> Result<()> {
        let Some(process) = &mut self.process else { return Ok(()) };
        if process.is_new() {
            process.activate(&mut self.shared)?;
        }
        if self.run.is_none() && self.family.may_run && self.family.stops.is_empty() {
            self.run = Some(Run::alongside(process, &mut self.shared));
        }
        if process.gpu.is_some() && self.family.shown.insert(process.id) {
            let (id, pid, program) = (process.id, process.pid(), process.program_name());
            self.shared.emit(Event::Notice(format!("[New inferior {id} (process {pid}) runs {program}]")));
        }
        let stop = self.advance_process()?;
        self.family.stops.extend(stop);
        Ok(())
    }

    fn replace_current_if_ended(&mut self) {
        while self.process.is_none()
            && let Some(heir) = { self.family.processes().map(|process| process.id).min() }
        {
            self.turn_to(heir);
            // What it has done lately has been reported to nobody.
            self.advance_relative();
            if let Some(process) =
                self.process.as_mut().filter(|_| !self.family.may_run && self.run.is_none())
            {
                // The front end needs a focus in place of the one that it has lost.
                self.run.insert(Run::alongside(process, &mut self.shared)).interrupt();
            }
        }
    }

    /// A fault comes first; of processes that were only interrupted, one with a GPU.
    fn choose_stop(&mut self) -> Option<Stop> {
        let mut stops = take(&mut self.family.stops);
        let process_of =
            |stop: &Stop| self.family_processes().find(|process| process.id == stop.focus.process);
        stops.retain(|stop| process_of(stop).is_some());
        stops.sort_by_key(|stop| {
            let is_interrupted = stop.reason == StopReason::Interrupted;
            let lacks_gpu = is_interrupted && process_of(stop).is_some_and(|process| process.gpu.is_none());
            let is_relative = self.family.index_of(stop.focus.process).is_some();
            (
                !matches!(stop.reason, StopReason::Signal(_)),
                is_interrupted,
                lacks_gpu,
                is_relative,
                stop.focus.process,
            )
        });
        let mut stops = stops.into_iter();
        let Some(chosen) = stops.next() else {
            // What stopped has been killed since.
            self.family.may_run = true;
            self.run = self.process.as_mut().map(|process| Run::alongside(process, &mut self.shared));
            return None;
        };
        for other in stops.filter(|stop| stop.reason != StopReason::Interrupted) {
            let (id, cause) = (other.focus.process, other.reason.cause());
            self.shared.emit(Event::Notice(format!("[Inferior {id} has also stopped {cause}]")));
        }
        let live: Vec<_> = self.family_processes().map(|process| process.id).collect();
        self.family.shown.extend(live);
        self.turn_to(chosen.focus.process);
        Some(Stop { epoch: self.shared.next_epoch(), ..chosen })
    }

    /// Tells of the end of what was the current process.
    pub fn announce_end(&mut self, process: ProcessId, pid: u32, exit: Exit) {
        let is_first = process == FIRST_PROCESS;
        if self.family.processes().next().is_some() {
            if is_first {
                self.family.first_end = Some((pid, exit));
            }
            let is_by_request = matches!(exit, Exit::Killed | Exit::Detached);
            if !is_by_request && (is_first || self.family.shown.contains(&process)) {
                self.shared.emit(Event::ProcessEnded { process, pid, exit });
            }
            return;
        }
        let first_end = take(&mut self.family).first_end;
        let (process, (pid, exit)) = first_end.map_or((process, (pid, exit)), |end| (FIRST_PROCESS, end));
        self.relocate_breakpoints();
        self.shared.emit(Event::Exited { process, pid, exit });
    }

    /// Has `part` end each relative, or let it go, and then those that it had just started.
    pub fn part_with_relatives(&mut self, part: impl Fn(&mut Debugger) -> Result<()>) -> Result<()> {
        let mut outcome = Ok(());
        while let Some(id) = { self.family.processes().map(|process| process.id).next() } {
            outcome = outcome.and(self.visit(id, &part).unwrap_or(Ok(())));
        }
        outcome
    }
}
