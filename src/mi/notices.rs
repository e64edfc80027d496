//! The records that no command has asked for: what comes, changes and goes.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use wavebreak_api::request::ListModules;
use wavebreak_api::{
    Address, Breakpoint, BreakpointId, Event, Focus, ModuleInfo, ProcessId, Space, Task, TaskFilter,
    TaskNumber,
};

use super::groups::Group;
use super::record::{Fields, padded};
use super::thread_ids::thread_id;
use super::{Server, breakpoint_records, threads};
use crate::protocol::{task_numbered, tasks};

/// What the front end has been told, so that it hears only of differences.
#[derive(Default)]
pub struct Announced {
    pub breakpoints: BTreeMap<BreakpointId, Breakpoint>,
    /// The end of a temporary breakpoint is told after the stop that names it.
    deleted: Vec<BreakpointId>,
    libraries: Vec<ModuleInfo>,
    /// Every host thread, but of the waves only those that have had the focus.
    tasks: BTreeSet<Task>,
    pub process: ProcessId,
    /// Each thread group that has been added.
    pub groups: BTreeMap<ProcessId, Group>,
    /// The selection when a console command began, until a stop tells of a new one.
    pub selection: Option<Focus>,
    /// The motion under way is to a place, which has a reason of its own.
    pub heads_for_place: bool,
}

impl Server {
    pub fn announce(&mut self, event: Event) {
        match event {
            Event::Started { process, pid } => {
                self.announce_all_ended();
                self.announced.process = process;
                self.announce_group_start(process, pid);
                self.announce_task(Task::Thread(TaskNumber::FIRST_THREAD));
            }
            Event::ProcessEnded { process, exit, .. } => self.announce_group_end(process, exit),
            Event::ThreadStarted { number, .. } => self.announce_task(Task::Thread(number)),
            Event::ThreadExited { number, .. } => self.announce_end(Task::Thread(number)),
            Event::Assigned { focus, address, length } => self.announce_assignment(focus, address, length),
            Event::ModulesChanged => self.announce_libraries(),
            Event::BreakpointChanged(breakpoint) => self.announce_breakpoint(*breakpoint),
            Event::BreakpointDeleted(id) => {
                self.announced.deleted.extend(self.announced.breakpoints.remove(&id).map(|_| id));
                if !self.session.is_running() {
                    self.announce_deletions();
                }
            }
            _ => {}
        }
    }

    /// At the end of a job.
    pub fn announce_leftovers(&mut self) {
        self.announced.heads_for_place = false;
        let (before, now) = (self.announced.selection.take(), self.session.selection.focus());
        if let Some(focus) = now.filter(|_| before.is_some() && before != now)
            && let Ok(selected) = threads::selected(self, "id", focus)
        {
            self.send("=thread-selected", selected);
        }
    }

    pub fn announce_task(&mut self, task: Task) {
        if self.announced.tasks.insert(task) {
            self.send("=thread-created", self.task_ids(task));
        }
    }

    pub fn library(&self, module: &ModuleInfo) -> Fields {
        library_names(module).text("symbols-loaded", u8::from(module.has_debug_info)).and(self.extent(module))
    }

    fn extent(&self, module: &ModuleInfo) -> Fields {
        let range = Fields::new().text("from", padded(module.text_start)).text("to", padded(module.text_end));
        Fields::new().text("thread-group", self.group_id()).tuples("ranges", [range])
    }

    /// With GPU code objects, and without the program itself.
    pub fn libraries(&self) -> Vec<ModuleInfo> {
        self.session.engine.call(ListModules {}).unwrap_or_default().into_iter().skip(1).collect()
    }

    fn announce_end(&mut self, task: Task) {
        if self.announced.tasks.remove(&task) {
            self.send("=thread-exited", self.task_ids(task));
        }
    }

    pub fn announce_all_ended(&mut self) {
        self.announced.tasks.clone().into_iter().for_each(|task| self.announce_end(task));
        self.announced.libraries.clear();
    }

    /// Waves come and go without events, and so do the threads that a process had when it was taken up.
    pub fn catch_up_on_tasks(&mut self) {
        let engine = self.session.engine.clone();
        let waves = self.announced.tasks.iter().copied().filter(|task| task.is_wave());
        let ended: Vec<_> = waves.filter(|wave| task_numbered(&engine, wave.number()).is_err()).collect();
        ended.into_iter().for_each(|wave| self.announce_end(wave));
        let threads = tasks(&engine, TaskFilter::Threads).unwrap_or_default();
        threads.iter().for_each(|thread| self.announce_task(thread.focus.task));
    }

    fn task_ids(&self, task: Task) -> Fields {
        Fields::new().text("id", self.id_of(task.number())).text("group-id", self.group_id())
    }

    /// Names whoever shares the memory: a lane, a wave or the process.
    fn announce_assignment(&self, focus: Focus, address: Address, length: u64) {
        let wave = Fields::new().text("thread-id", thread_id(focus));
        let owner = match address.space {
            Space::PrivateLane => wave.maybe("lane-id", focus.lane),
            Space::PrivateWave => wave,
            _ => Fields::new().text("thread-group", self.group_id()),
        };
        self.send("=memory-changed", owner.text("addr", padded(address)).text("len", format!("{length:#x}")));
    }

    fn announce_libraries(&mut self) {
        let (before, now) = (take(&mut self.announced.libraries), self.libraries());
        let is_in =
            |list: &[ModuleInfo], module: &ModuleInfo| list.iter().any(|other| other.name == module.name);
        for module in before.iter().filter(|module| !is_in(&now, module)) {
            self.send(
                "=library-unloaded",
                library_names(module).and(self.extent(module)).text("still-in-use", false),
            );
        }
        for module in now.iter().filter(|module| !is_in(&before, module)) {
            self.send("=library-loaded", self.library(module));
        }
        self.announced.libraries = now;
    }

    fn announce_breakpoint(&mut self, breakpoint: Breakpoint) {
        let class = match self.announced.breakpoints.insert(breakpoint.id, breakpoint.clone()) {
            Some(known) if known == breakpoint => return,
            Some(_) => "=breakpoint-modified",
            None => "=breakpoint-created",
        };
        self.send(class, breakpoint_records::describe(self, &breakpoint));
    }

    pub fn announce_deletions(&mut self) {
        for id in take(&mut self.announced.deleted) {
            self.send("=breakpoint-deleted", Fields::new().text("id", id));
        }
    }
}

fn library_names(module: &ModuleInfo) -> Fields {
    ["id", "target-name", "host-name"]
        .iter()
        .fold(Fields::new(), |fields, name| fields.text(name, &module.name))
}
