//! The records that no command has asked for: stops, and what comes, changes and goes.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use wavebreak_api::request::{ListModules, ListProcesses, ListTasks};
use wavebreak_api::{
    Access, Address, Breakpoint, BreakpointId, Caught, Event, Exit, Focus, HitDetail, ModuleInfo, ProcessId,
    Signal, Space, Stop, StopReason, Task, TaskFilter, Window,
};

use super::record::{Fields, padded};
use super::{Server, breakpoints, threads};
use crate::command::watchpoints::syscall_name;
use crate::protocol::{Halt, task_numbered};

const SIGINT: Signal = Signal(nix::libc::SIGINT);

/// What the front end has been told, so that it hears only of differences.
#[derive(Default)]
pub struct Announced {
    pub breakpoints: BTreeMap<BreakpointId, Breakpoint>,
    /// The end of a temporary breakpoint is told after the stop that names it.
    deleted: Vec<BreakpointId>,
    libraries: Vec<ModuleInfo>,
    /// Every host thread, but of the waves only those that have had the focus.
    tasks: BTreeSet<Task>,
    process: ProcessId,
    /// Each thread group that has been added, with its process's pid while it has one.
    groups: BTreeMap<ProcessId, Option<u32>>,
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
                self.announce_task(Task::Thread(threads::FIRST_THREAD));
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

    pub fn announce_halt(&mut self, halt: Halt) {
        match halt {
            Halt::Stopped(stop) => self.announce_stop(&stop),
            Halt::Exited { process, exit } => self.announce_exit(process, exit),
        }
        self.announce_deletions();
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

    pub fn group_id(&self) -> String {
        format!("i{}", self.announced.process.0.max(1))
    }

    pub fn library(&self, module: &ModuleInfo) -> Fields {
        let range = Fields::new().text("from", padded(module.text_start)).text("to", padded(module.text_end));
        library_names(module)
            .text("symbols-loaded", u8::from(module.has_debug_info))
            .text("thread-group", self.group_id())
            .tuples("ranges", [range])
    }

    /// With GPU code objects, and without the program itself.
    pub fn libraries(&self) -> Vec<ModuleInfo> {
        self.session.engine.call(ListModules {}).unwrap_or_default().into_iter().skip(1).collect()
    }

    pub fn announce_group(&mut self, process: ProcessId) {
        if let Entry::Vacant(entry) = self.announced.groups.entry(process) {
            entry.insert(None);
            self.send("=thread-group-added", group_name(process));
        }
    }

    fn announce_group_start(&mut self, process: ProcessId, pid: u32) {
        self.announce_group(process);
        if self.announced.groups.insert(process, Some(pid)) != Some(Some(pid)) {
            self.send("=thread-group-started", group_name(process).text("pid", pid));
        }
    }

    fn announce_group_end(&mut self, process: ProcessId, exit: Exit) {
        if self.announced.groups.get_mut(&process).and_then(Option::take).is_some() {
            let code = if let Exit::Code(code) = exit { Some(in_octal(code)) } else { None };
            self.send("=thread-group-exited", group_name(process).maybe("exit-code", code));
        }
    }

    /// A child is held, and a parent is left behind, without an event.
    fn catch_up_on_groups(&mut self) {
        let Ok(processes) = self.session.engine.call(ListProcesses {}) else { return };
        let others = |id: &ProcessId| *id != self.announced.process;
        let (listed, known): (Vec<_>, Vec<_>) = (
            processes.iter().filter(|process| others(&process.id)).collect(),
            self.announced.groups.keys().copied().filter(others).collect(),
        );
        for gone in known.into_iter().filter(|&id| listed.iter().all(|process| process.id != id)) {
            self.announce_group_end(gone, Exit::Detached);
        }
        listed.iter().for_each(|process| self.announce_group_start(process.id, process.pid));
    }

    /// Whether `group` has a process, but not the current one.
    pub fn is_other_process(&self, group: &str) -> bool {
        let mut live = self.announced.groups.iter().filter_map(|(id, pid)| Some((id, (*pid)?)));
        live.any(|(&id, pid)| {
            id != self.announced.process && [format!("i{id}"), pid.to_string()].contains(&group.into())
        })
    }

    fn announce_end(&mut self, task: Task) {
        if self.announced.tasks.remove(&task) {
            self.send("=thread-exited", self.task_ids(task));
        }
    }

    fn announce_all_ended(&mut self) {
        self.announced.tasks.clone().into_iter().for_each(|task| self.announce_end(task));
        self.announced.libraries.clear();
    }

    /// Waves come and go without events, and so do the threads that a process had when it was taken up.
    pub fn catch_up_on_tasks(&mut self) {
        let engine = self.session.engine.clone();
        let waves = self.announced.tasks.iter().copied().filter(|task| task.is_wave());
        let ended: Vec<_> = waves.filter(|wave| task_numbered(&engine, wave.number()).is_err()).collect();
        ended.into_iter().for_each(|wave| self.announce_end(wave));
        let threads =
            engine.call(ListTasks { filter: TaskFilter::Threads, window: Window::ALL, with_frames: false });
        threads.iter().flat_map(|list| &list.tasks).for_each(|thread| self.announce_task(thread.focus.task));
    }

    fn task_ids(&self, task: Task) -> Fields {
        Fields::new().text("id", task.number()).text("group-id", self.group_id())
    }

    /// Names whoever shares the memory: a lane, a wave or the process.
    fn announce_assignment(&self, focus: Focus, address: Address, length: u64) {
        let wave = Fields::new().text("thread-id", focus.task.number());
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
            self.send("=library-unloaded", library_names(module).text("thread-group", self.group_id()));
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
        self.send(class, breakpoints::describe(self, &breakpoint));
    }

    fn announce_deletions(&mut self) {
        for id in take(&mut self.announced.deleted) {
            self.send("=breakpoint-deleted", Fields::new().text("id", id));
        }
    }

    pub fn announce_stop(&mut self, stop: &Stop) {
        self.catch_up_on_groups();
        self.catch_up_on_tasks();
        self.announce_task(stop.focus.task);
        self.announced.selection = self.announced.selection.and(Some(stop.focus));

        let frame = self.called_frame(&stop.frame, &self.architecture(&stop.task));
        let mut fields = self.reason(&stop.reason).tuple("frame", frame);
        if let StopReason::Returned { value: Some(value) } = &stop.reason {
            let variable = value.history.map(|number| format!("${number}"));
            fields = fields.maybe("gdb-result-var", variable).text("return-value", &value.text);
        }
        fields = fields.text("thread-id", stop.focus.task.number()).maybe("lane-id", stop.focus.lane);
        self.send("*stopped", fields.text("stopped-threads", "all"));
    }

    fn reason(&self, reason: &StopReason) -> Fields {
        match reason {
            StopReason::Breakpoint { id, location, temporary, lanes, detail, .. } => {
                let hit =
                    Fields::new().text("disp", if *temporary { "del" } else { "keep" }).text("bkptno", id);
                let hit = hit.maybe("locno", location.map(|index| index + 1));
                let lanes = lanes.map(|mask| mask.lanes().map(|lane| lane.to_string()).collect::<Vec<_>>());
                breakpoint_reason(*id, hit, detail.as_ref())
                    .maybe("hit-lanes", lanes.map(|lanes| lanes.join(" ")))
            }
            StopReason::Stepped { .. } if self.announced.heads_for_place => because("location-reached"),
            StopReason::Stepped { .. } | StopReason::WaveEnded { .. } => because("end-stepping-range"),
            StopReason::Returned { .. } => because("function-finished"),
            StopReason::Signal(signal) => because("signal-received").and(signal_names(*signal)),
            StopReason::Interrupted => because("signal-received").and(signal_names(SIGINT)),
            StopReason::ModulesChanged { .. } => because("solib-event"),
            _ => Fields::new(),
        }
    }

    fn announce_exit(&mut self, process: ProcessId, exit: Exit) {
        self.announce_all_ended();
        self.announce_group_end(process, exit);
        // The last of a family ends in the name of the first.
        self.announce_group_end(self.announced.process, Exit::Detached);
        self.catch_up_on_groups();
        let stop = match exit {
            Exit::Code(0) => because("exited-normally"),
            Exit::Code(code) => because("exited").text("exit-code", in_octal(code)),
            Exit::Signal(signal) => because("exited-signalled").and(signal_names(signal)),
            _ => return,
        };
        self.send("*stopped", stop);
    }
}

fn group_name(process: ProcessId) -> Fields {
    Fields::new().text("id", format!("i{process}"))
}

/// As gdb writes an exit code.
fn in_octal(code: i32) -> String {
    if code == 0 { "0".into() } else { format!("0{code:o}") }
}

fn because(reason: &str) -> Fields {
    Fields::new().text("reason", reason)
}

fn signal_names(signal: Signal) -> Fields {
    Fields::new().text("signal-name", signal.name()).text("signal-meaning", signal.description())
}

fn library_names(module: &ModuleInfo) -> Fields {
    ["id", "target-name", "host-name"]
        .iter()
        .fold(Fields::new(), |fields, name| fields.text(name, &module.name))
}

/// `hit` names the breakpoint.
fn breakpoint_reason(id: BreakpointId, hit: Fields, detail: Option<&HitDetail>) -> Fields {
    match detail {
        Some(HitDetail::Watch { spec, old, new }) => {
            let (reason, name) = match spec.access {
                Access::Write => ("watchpoint-trigger", "new"),
                Access::Read => ("read-watchpoint-trigger", "value"),
                Access::Any => ("access-watchpoint-trigger", "new"),
            };
            let value = Fields::new().maybe("old", old.as_ref()).text(name, new);
            because(reason).and(breakpoints::watchpoint(id, spec)).tuple("value", value)
        }
        Some(HitDetail::ScopeEnded) => because("watchpoint-scope").text("wpnum", id),
        Some(HitDetail::Caught(Caught::Syscall { number, returned })) => {
            let reason = if *returned { "syscall-return" } else { "syscall-entry" };
            because(reason)
                .and(hit)
                .text("syscall-number", number)
                .text("syscall-name", syscall_name(*number))
        }
        Some(HitDetail::Caught(Caught::Fork { child })) => because("fork").and(hit).text("newpid", child),
        Some(HitDetail::Caught(Caught::Vfork { child })) => because("vfork").and(hit).text("newpid", child),
        Some(HitDetail::Caught(Caught::Exec { program })) => {
            because("exec").and(hit).text("new-exec", program)
        }
        Some(HitDetail::Caught(Caught::ApiError(error))) => {
            let field = |what| format!("{}-{what}", error.api.error_word());
            let fields = because("breakpoint-hit").and(hit).text(&field("code"), error.code);
            fields.maybe(&field("name"), error.name.as_ref())
        }
        _ => because("breakpoint-hit").and(hit),
    }
}
