//! Thread groups, each of which is a process: their list, and the notices of their start and end.

use std::collections::btree_map::Entry;

use anyhow::{Result, ensure};
use wavebreak_api::request::ListProcesses;
use wavebreak_api::{Exit, ProcessId, ProcessInfo, TaskFilter};

use super::Handler::Answers;
use super::{Call, Commands, Fields, Server};

pub const COMMANDS: Commands = &[("list-thread-groups", Answers(list_groups))];

impl Server {
    pub fn group_id(&self) -> String {
        format!("i{}", self.announced.process.0.max(1))
    }

    pub fn announce_group(&mut self, process: ProcessId) {
        if let Entry::Vacant(entry) = self.announced.groups.entry(process) {
            entry.insert(None);
            self.send("=thread-group-added", group_name(process));
        }
    }

    pub fn announce_group_start(&mut self, process: ProcessId, pid: u32) {
        self.announce_group(process);
        if self.announced.groups.insert(process, Some(pid)) != Some(Some(pid)) {
            self.send("=thread-group-started", group_name(process).text("pid", pid));
        }
    }

    pub fn announce_group_end(&mut self, process: ProcessId, exit: Exit) {
        if self.announced.groups.get_mut(&process).and_then(Option::take).is_some() {
            let code = if let Exit::Code(code) = exit { Some(in_octal(code)) } else { None };
            self.send("=thread-group-exited", group_name(process).maybe("exit-code", code));
        }
    }

    /// A child is held, and a parent is left behind, without an event.
    pub fn catch_up_on_groups(&mut self) {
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
}

fn list_groups(server: &mut Server, mut call: Call) -> Result<Fields> {
    ensure!(!call.take_flag("--available"), "wavebreak does not list the machine's processes; ps does.");
    let recurses = call.take_value("--recurse")?.is_some_and(|depth| depth != "0");
    if call.operands() == [server.group_id()] {
        return server.threads(TaskFilter::All);
    }
    if matches!(call.operands()[..], [only] if server.is_other_process(only)) {
        return Ok(Fields::new().tuples("threads", []));
    }
    let group = |id: String| Fields::new().text("id", id).text("type", "process");
    let describe = |process: &ProcessInfo| {
        let id = format!("i{}", process.id);
        let threads = if recurses && id == server.group_id() {
            server.threads(TaskFilter::All)?
        } else {
            Fields::new()
        };
        Ok(group(id).text("pid", process.pid).text("executable", process.program.display()).and(threads))
    };
    let mut groups =
        server.session.engine.call(ListProcesses {})?.iter().map(describe).collect::<Result<Vec<_>>>()?;
    if groups.is_empty() {
        let program = server.session.selection.get().program;
        groups
            .push(group(server.group_id()).maybe("executable", program.as_ref().map(|it| it.path.display())));
    }
    Ok(Fields::new().tuples("groups", groups))
}

fn group_name(process: ProcessId) -> Fields {
    Fields::new().text("id", format!("i{process}"))
}

/// As gdb writes an exit code.
pub fn in_octal(code: i32) -> String {
    if code == 0 { "0".into() } else { format!("0{code:o}") }
}
