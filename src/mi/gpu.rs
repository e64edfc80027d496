//! ROCgdb's `-agent-info`, `-queue-info` and `-dispatch-info`.

use anyhow::Result;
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

/// What the three commands share: ids that are qualified by the process, of which one may be asked for.
struct Listing {
    process: ProcessId,
    wanted: Option<String>,
    /// The selected wave, unless an id was given.
    current: Option<WaveInfo>,
}

impl Listing {
    fn new(server: &Server, call: &Call) -> Result<Listing> {
        let process = server.session.selection.get().process.map(|(process, _)| process).unwrap_or_default();
        let qualify = |id: &str| -> Result<String> {
            let (owner, id) = id.split_once('.').map_or((None, id), |(owner, id)| (Some(owner), id));
            let owner = owner.map_or(Ok(process.0), |owner| number(owner, "an inferior's number"))?;
            Ok(format!("{owner}.{}", number::<u64>(id, "an id")?))
        };
        let wanted = call.at_most_one("[ID]")?.map(qualify).transpose()?;
        Ok(Listing { process, current: server.wave(call.focus).filter(|_| wanted.is_none()), wanted })
    }

    fn qualified(&self, id: u64) -> String {
        format!("{}.{id}", self.process)
    }

    fn tuples(&self, name: &str, items: impl Iterator<Item = (u64, Fields)>) -> Fields {
        let items = items.map(|(id, fields)| (self.qualified(id), fields));
        let items = items.filter(|(id, _)| self.wanted.as_ref().is_none_or(|wanted| wanted == id));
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
