//! Thread groups, each of which is a process: their list, and the notices of their start and end.

use std::collections::btree_map::Entry;

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::ListProcesses;
use wavebreak_api::{Exit, ProcessId, TaskFilter};

use super::Handler::Answers;
use super::{Call, Commands, Fields, Server};

pub const COMMANDS: Commands = &[("list-thread-groups", Answers(list_groups))];

/// One that the front end has heard of.
#[derive(Default)]
pub struct Group {
    pid: Option<u32>,
    /// Of its last process.
    exit_code: Option<i32>,
}

impl Server {
    /// That of the current process.
    pub fn group_id(&self) -> String {
        format!("i{}", self.announced.process)
    }

    pub fn announce_group(&mut self, process: ProcessId) {
        if let Entry::Vacant(entry) = self.announced.groups.entry(process) {
            entry.insert(Group::default());
            self.send("=thread-group-added", group_name(process));
        }
    }

    pub fn announce_group_start(&mut self, process: ProcessId, pid: u32) {
        self.announce_group(process);
        let before = self.announced.groups.insert(process, Group { pid: Some(pid), exit_code: None });
        if before.and_then(|group| group.pid) != Some(pid) {
            self.send("=thread-group-started", group_name(process).text("pid", pid));
        }
    }

    pub fn announce_group_end(&mut self, process: ProcessId, exit: Exit) {
        if let Some(group) = self.announced.groups.get_mut(&process).filter(|group| group.pid.is_some()) {
            let exit_code = if let Exit::Code(code) = exit { Some(code) } else { None };
            *group = Group { pid: None, exit_code };
            self.send(
                "=thread-group-exited",
                group_name(process).maybe("exit-code", exit_code.map(in_octal)),
            );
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

    /// By its id, or by its process's pid.
    pub fn group_named(&self, name: &str) -> Result<ProcessId> {
        let is_meant = |(id, group): &(&ProcessId, &Group)| {
            name == format!("i{id}") || group.pid.is_some_and(|pid| name == pid.to_string())
        };
        let found = self.announced.groups.iter().find(is_meant);
        found.map(|(&id, _)| id).with_context(|| format!("There is no thread group \"{name}\"."))
    }

    /// Only the current process can be read, moved or let go, and must not be in another's place.
    pub fn ensure_current(&self, process: ProcessId) -> Result<()> {
        let is_live = self.announced.groups.get(&process).is_some_and(|group| group.pid.is_some());
        ensure!(
            !is_live || process == self.announced.process,
            "i{process} is not the current process; select it first, with \"inferior\"."
        );
        Ok(())
    }

    fn threads_in(&self, process: ProcessId) -> Result<Fields> {
        match process == self.announced.process {
            true => self.threads(TaskFilter::All),
            false => Ok(Fields::new().tuples("threads", [])),
        }
    }
}

fn list_groups(server: &mut Server, mut call: Call) -> Result<Fields> {
    call.refuse("--available", "it does not list the machine's processes; ps does")?;
    let recurses = call.take_value("--recurse")?.is_some_and(|depth| depth != "0");
    server.catch_up_on_groups();
    let named =
        call.operands().into_iter().map(|name| server.group_named(name)).collect::<Result<Vec<_>>>()?;
    let live = server.session.engine.call(ListProcesses {})?;
    let wanted = match named[..] {
        [only] => return server.threads_in(only),
        [] if live.is_empty() => vec![server.announced.process],
        [] => live.iter().map(|process| process.id).collect(),
        _ => named,
    };
    let loaded = server.session.selection.get().program;
    let describe = |id: ProcessId| {
        let process = live.iter().find(|process| process.id == id);
        let program =
            process.map(|process| &process.program).or(loaded.as_ref().map(|program| &program.path));
        let exit_code = server.announced.groups.get(&id).and_then(|group| group.exit_code);
        Ok(group_name(id)
            .text("type", "process")
            .maybe("pid", process.map(|process| process.pid))
            .maybe("exit-code", exit_code.map(in_octal))
            .maybe("executable", program.map(|path| path.display()))
            .and(if recurses { server.threads_in(id)? } else { Fields::new() }))
    };
    Ok(Fields::new().tuples("groups", wanted.into_iter().map(describe).collect::<Result<Vec<_>>>()?))
}

fn group_name(process: ProcessId) -> Fields {
    Fields::new().text("id", format!("i{process}"))
}

/// As gdb writes an exit code.
pub fn in_octal(code: i32) -> String {
    if code == 0 { "0".into() } else { format!("0{code:o}") }
}
