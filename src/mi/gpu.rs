//! ROCgdb's `-agent-info`, `-queue-info` and `-dispatch-info`.
//!
//! Where its manual has two names for a field, both are sent.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use wavebreak_api::request::{ListAgents, ListDispatches, ListQueues};
use wavebreak_api::{AgentInfo, Dim3, DispatchInfo, Fence, FenceScope, ProcessId, QueueInfo, WaveInfo};

use super::Handler::Answers;
use super::call::number;
use super::record::padded;
use super::{Call, Commands, Fields, Server};

pub const COMMANDS: Commands = &[
    ("agent-info", Answers(list_agents)),
    ("dispatch-info", Answers(list_dispatches)),
    ("queue-info", Answers(list_queues)),
];

/// What the three commands share: ids that are qualified by the process, of which some may be asked for.
struct Listing {
    process: ProcessId,
    /// Empty for all.
    wanted: Vec<(ProcessId, RangeInclusive<u64>)>,
    /// The selected wave, unless an id was given.
    current: Option<WaveInfo>,
}

/// One word of a list such as `1 2.3-5 3.*`.
fn id_range(word: &str, current: ProcessId) -> Result<(ProcessId, RangeInclusive<u64>)> {
    let (process, ids) = match word.split_once('.') {
        Some((process, ids)) => (ProcessId(number(process, "an inferior's number")?), ids),
        None => (current, word),
    };
    let (first, last) = ids.split_once('-').filter(|(first, _)| !first.is_empty()).unwrap_or((ids, ids));
    let ids = if ids == "*" { 0..=u64::MAX } else { number(first, "an id")?..=number(last, "an id")? };
    ensure!(!ids.is_empty(), "Inverted range \"{word}\".");
    Ok((process, ids))
}

impl Listing {
    fn new(server: &Server, call: &Call) -> Result<Listing> {
        let process = server.session.selection.get().process.map(|(process, _)| process).unwrap_or_default();
        let words = call.at_most_one("[ID]")?.unwrap_or_default().split_whitespace();
        let wanted = words.map(|word| id_range(word, process)).collect::<Result<Vec<_>>>()?;
        Ok(Listing { process, current: server.wave(call.focus).filter(|_| wanted.is_empty()), wanted })
    }

    fn wants(&self, id: u64) -> bool {
        self.wanted.is_empty()
            || self.wanted.iter().any(|(process, ids)| *process == self.process && ids.contains(&id))
    }

    fn qualified(&self, id: u64) -> String {
        format!("{}.{id}", self.process)
    }

    fn tuples(&self, name: &str, items: impl Iterator<Item = (u64, Fields)>) -> Fields {
        let items = items.filter(|&(id, _)| self.wants(id)).map(|(id, fields)| (self.qualified(id), fields));
        Fields::new().tuples(name, items.map(|(id, fields)| Fields::new().text("id", id).and(fields)))
    }

    fn current(&self, id_of: impl FnOnce(&WaveInfo) -> Option<u64>) -> Option<String> {
        self.current.as_ref().and_then(id_of).map(|id| self.qualified(id))
    }
}

fn list_agents(server: &mut Server, call: Call) -> Result<Fields> {
    let (listing, agents) = (Listing::new(server, &call)?, server.session.engine.call(ListAgents {})?);
    let describe = |agent: &AgentInfo| {
        Fields::new()
            .text("state", if agent.supported { 'A' } else { 'U' })
            .text("target-id", agent.target_id())
            .text("architecture", &agent.architecture)
            .text("name", &agent.name)
            .text("cores", agent.cores)
            .text("threads", agent.threads)
            .text("location", &agent.location)
            .text("device-name", &agent.name)
    };
    let fields = listing.tuples("agents", agents.iter().map(|agent| (agent.id.0, describe(agent))));
    Ok(fields.maybe("current-agent-id", listing.current(|wave| Some(wave.agent.0))))
}

fn list_queues(server: &mut Server, call: Call) -> Result<Fields> {
    let (listing, queues) = (Listing::new(server, &call)?, server.session.engine.call(ListQueues {})?);
    let describe = |queue: &QueueInfo| {
        Fields::new()
            .text("agent-id", listing.qualified(queue.agent.0))
            .text("target-id", queue.target_id())
            .text("type", queue.kind.name())
            .maybe("read", queue.read)
            .maybe("write", queue.write)
            .text("size", queue.size)
            .text("addr", padded(queue.address))
    };
    let fields = listing.tuples("queues", queues.iter().map(|queue| (queue.id.0, describe(queue))));
    Ok(fields.maybe("current-queue-id", listing.current(|wave| Some(wave.queue.0))))
}

fn list_dispatches(server: &mut Server, call: Call) -> Result<Fields> {
    let (listing, dispatches) =
        (Listing::new(server, &call)?, server.session.engine.call(ListDispatches {})?);
    let extent = |[x, y, z]: Dim3| format!("[{x},{y},{z}]");
    let space = |name, size| Fields::new().text("name", name).text("size", size);
    let describe = |dispatch: &DispatchInfo| {
        Fields::new()
            .text("queue_id", listing.qualified(dispatch.queue.0))
            .text("target-id", dispatch.target_id())
            .text("grid", extent(dispatch.grid))
            .text("workgroup", extent(dispatch.group_size))
            .tuples("fences", dispatch.fences().map(fence))
            .tuples(
                "address-spaces",
                [space("Shared", dispatch.shared_bytes), space("Private", dispatch.private_bytes)],
            )
            .text("kernel-desc", padded(dispatch.descriptor))
            .text("kernel-args", padded(dispatch.arguments))
            .text("completion", padded(dispatch.completion_signal))
            .text("kernel-function", padded(dispatch.entry))
            .text("fence", dispatch.fence_summary())
            .text("queue-id", listing.qualified(dispatch.queue.0))
    };
    let fields =
        listing.tuples("dispatches", dispatches.iter().map(|dispatch| (dispatch.id.0, describe(dispatch))));
    Ok(fields.maybe("current-dispatch-id", listing.current(|wave| Some(wave.position?.dispatch.0))))
}

fn fence(fence: Fence) -> Fields {
    let (name, scope) = match fence {
        Fence::Barrier => ("Barrier", None),
        Fence::Acquire(scope) => ("Acquire", Some(scope)),
        Fence::Release(scope) => ("Release", Some(scope)),
    };
    let scope = scope.map(|scope| if scope == FenceScope::Agent { "agent" } else { "system" });
    Fields::new().text("name", name).maybe("value", scope).text("abbrev", fence.abbreviation())
}
