//! GPUs, their queues and their dispatches, in ROCgdb's columns.

use anyhow::Result;
use wavebreak_api::request::{ListAgents, ListDispatches, ListQueues};
use wavebreak_api::{Dim3, DispatchInfo, Focus, TaskDetail, WaveInfo};

use super::Interpreter;
use super::arguments::{parse_choice, parse_regex, required, take_flag};
use super::describe::{Table, current_mark};
use super::entry::{Area, Command, Setting};

pub const AREA: Area =
    Area { name: "gpu", title: "Agents, queues and dispatches", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("info agents", "[N...]", list_agents)
        .help("List the GPUs.\nThe state is A if it can be debugged and U if not. Threads is the most waves that it can hold."),
    Command::new("info queues", "[N...]", list_queues).help("List the GPUs' queues."),
    Command::new("info dispatches", "[-full] [N...]", list_dispatches)
        .help("List the kernel launches that are under way.\nThe grid is counted in work-items, not in work-groups."),
    Command::new("queue find", "REGEX", find_queues).help("Find queues by target id."),
    Command::new("dispatch find", "REGEX", find_dispatches).help("Find dispatches by target id or kernel."),
];

const SETTINGS: &[Setting] = &[
    Setting {
        name: "architecture",
        usage: "auto",
        help: "The architecture, which is always that of the selected thread or wave.",
        set: |_, value| parse_choice(value, &[("auto", ())]),
        show: |interpreter| {
            let own = interpreter.selected_wave().map(|wave| wave.agent);
            let agents = if own.is_some() { interpreter.engine.call(ListAgents {})? } else { Vec::new() };
            let agent = agents.into_iter().find(|agent| Some(agent.id) == own);
            let name = agent.map_or("i386:x86-64".into(), |agent| format!("amdgcn:{}", agent.architecture));
            Ok(format!("The target architecture is set to \"auto\" (currently \"{name}\")."))
        },
    },
    Setting {
        name: "endian",
        usage: "auto|little",
        help: "The order of bytes, which is little-endian on both the host and its GPUs.",
        set: |_, value| parse_choice(value, &[("auto", ()), ("little", ())]),
        show: |_| Ok("The byte order is set to \"auto\" (currently little endian).".into()),
    },
];

impl Interpreter {
    /// `None` for a host thread, and for a wave that has ended.
    pub(super) fn wave_at(&self, focus: Focus) -> Option<WaveInfo> {
        match self.task_at(focus).ok()?.detail {
            TaskDetail::Wave(wave) => Some(wave),
            TaskDetail::Thread(_) => None,
        }
    }

    pub(super) fn selected_wave(&self) -> Option<WaveInfo> {
        self.wave_at(self.selection.focus()?)
    }
}

fn show(interpreter: &mut Interpreter, table: Table, noun: &str, list: &str) {
    let when_empty = match list {
        "" => format!("No {noun} are currently active."),
        _ => format!("No active {noun} match '{list}'."),
    };
    interpreter.say_table(table, when_empty);
}

fn list_agents(interpreter: &mut Interpreter, list: &str) -> Result<()> {
    let (ids, current) = (interpreter.ids(list)?, interpreter.selected_wave().map(|wave| wave.agent));
    let mut table = Table::new(&[
        " ",
        "Id",
        "State",
        "Target Id",
        "Architecture",
        "Device Name",
        "Cores",
        "Threads",
        "Location",
    ]);
    for agent in interpreter.call(ListAgents {})?.into_iter().filter(|agent| ids.contains(agent.id.0)) {
        table.row([
            current_mark(current == Some(agent.id)),
            agent.id.to_string(),
            if agent.supported { "A" } else { "U" }.into(),
            agent.target_id(),
            agent.architecture,
            agent.name,
            agent.cores.to_string(),
            agent.threads.to_string(),
            agent.location,
        ]);
    }
    show(interpreter, table, "agents", list);
    Ok(())
}

fn list_queues(interpreter: &mut Interpreter, list: &str) -> Result<()> {
    let (ids, current) = (interpreter.ids(list)?, interpreter.selected_wave().map(|wave| wave.queue));
    let mut table =
        Table::new(&[" ", "Id  ", "Target Id", "Type        ", "Read  ", "Write ", "Size    ", "Address"]);
    let packet = |number: Option<u64>| number.map(|number| number.to_string()).unwrap_or_default();
    for queue in interpreter.call(ListQueues {})?.into_iter().filter(|queue| ids.contains(queue.id.0)) {
        table.row([
            current_mark(current == Some(queue.id)),
            queue.id.to_string(),
            queue.target_id(),
            queue.kind.name().into(),
            packet(queue.read),
            packet(queue.write),
            queue.size.to_string(),
            format!("{:#018x}", queue.address.offset),
        ]);
    }
    show(interpreter, table, "queues", list);
    Ok(())
}

fn list_dispatches(interpreter: &mut Interpreter, mut list: &str) -> Result<()> {
    let full = take_flag(&mut list, "-full");
    let ids = interpreter.ids(list)?;
    let current =
        interpreter.selected_wave().and_then(|wave| wave.position).map(|position| position.dispatch);
    let mut headings = vec![" ", "Id  ", "Target Id", "Grid", "Workgroup", "Fence"];
    if full {
        headings.extend(["Address Spaces", "Kernel Descriptor", "Kernel Args", "Completion Signal"]);
    }
    headings.push("Kernel Function");
    let mut table = Table::new(&headings);
    let extent = |[x, y, z]: Dim3| format!("[{x},{y},{z}]");
    for dispatch in interpreter.call(ListDispatches {})?.iter().filter(|dispatch| ids.contains(dispatch.id.0))
    {
        let mut row =
            vec![current_mark(current == Some(dispatch.id)), dispatch.id.to_string(), dispatch.target_id()];
        row.extend([extent(dispatch.grid), extent(dispatch.group_size), dispatch.fence_summary()]);
        if full {
            row.push(format!("Shared({}), Private({})", dispatch.shared_bytes, dispatch.private_bytes));
            let addresses = [dispatch.descriptor, dispatch.arguments, dispatch.completion_signal];
            row.extend(
                addresses
                    .map(|at| if at.offset == 0 { "(nil)".into() } else { format!("{:#018x}", at.offset) }),
            );
        }
        row.push(kernel(dispatch));
        table.row(row);
    }
    show(interpreter, table, "dispatches", list);
    Ok(())
}

fn kernel(dispatch: &DispatchInfo) -> String {
    dispatch.kernel.clone().unwrap_or_else(|| dispatch.entry.to_string())
}

fn find_queues(interpreter: &mut Interpreter, pattern: &str) -> Result<()> {
    let queues = interpreter.call(ListQueues {})?;
    let candidates =
        queues.iter().map(|queue| (format!("Queue {} has Target Id", queue.id), queue.target_id()));
    find(interpreter, pattern, "queues", candidates)
}

fn find_dispatches(interpreter: &mut Interpreter, pattern: &str) -> Result<()> {
    let dispatches = interpreter.call(ListDispatches {})?;
    let candidates = dispatches.iter().flat_map(|dispatch| {
        let has = |what| format!("Dispatch {} has {what}", dispatch.id);
        [(has("Target Id"), dispatch.target_id()), (has("Kernel Function"), kernel(dispatch))]
    });
    find(interpreter, pattern, "dispatches", candidates)
}

/// Each candidate is the start of a sentence, and the text to search.
fn find(
    interpreter: &mut Interpreter,
    pattern: &str,
    noun: &str,
    candidates: impl Iterator<Item = (String, String)>,
) -> Result<()> {
    let regex = parse_regex(required(pattern, "a regular expression")?)?;
    let matching = candidates.filter(|(_, text)| regex.is_match(text));
    let found: Vec<_> = matching.map(|(opening, text)| format!("{opening} '{text}'")).collect();
    interpreter.say(if found.is_empty() {
        format!("No {noun} match '{pattern}'.")
    } else {
        found.join("\n")
    });
    Ok(())
}
