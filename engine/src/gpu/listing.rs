//! Agents, queues and dispatches as the front ends get them.

use anyhow::Result;
use wavebreak_api::*;
use wavebreak_dbgapi::{self as dbgapi, AgentState, QueueType};
use wavebreak_symbols::ModuleMap;

use super::Gpu;
use super::waves::Launch;

impl Gpu {
    pub fn agents(&self) -> Result<Vec<AgentInfo>> {
        let mut agents =
            self.process.agents()?.into_iter().map(|id| self.agent(id)).collect::<Result<Vec<_>>>()?;
        agents.sort_by_key(|agent| agent.id);
        Ok(agents)
    }

    pub fn unsupported_agents(&self) -> Result<Vec<AgentInfo>> {
        let is_supported =
            |id| self.process.agent(id).is_ok_and(|agent| agent.state == AgentState::Supported);
        self.process.agents()?.into_iter().filter(|&id| !is_supported(id)).map(|id| self.agent(id)).collect()
    }

    fn agent(&self, id: dbgapi::AgentId) -> Result<AgentInfo> {
        let agent = self.process.agent(id)?;
        let architecture = agent.architecture.map(|id| self.library.architecture(id)).transpose()?;
        let (bus, device, function) = (agent.pci_slot >> 8, agent.pci_slot >> 3 & 0x1f, agent.pci_slot & 7);
        Ok(AgentInfo {
            id: AgentId(id.0),
            supported: agent.state == AgentState::Supported,
            driver_id: agent.os_id,
            architecture: architecture.map_or("unknown".into(), |architecture| architecture.name().into()),
            name: agent.name,
            cores: agent.execution_units,
            threads: agent.execution_units * agent.waves_per_execution_unit,
            location: format!("{:04x}:{bus:02x}:{device:02x}.{function}", agent.pci_domain),
        })
    }

    pub fn queues(&self) -> Result<Vec<QueueInfo>> {
        let queues = self
            .list(dbgapi::Process::queues)?
            .into_iter()
            .map(|id| Ok(describe_queue(&self.process.queue(id)?)));
        let mut queues = queues.collect::<Result<Vec<_>>>()?;
        queues.sort_by_key(|queue| queue.id);
        Ok(queues)
    }

    pub fn dispatches(&mut self, modules: &ModuleMap) -> Result<Vec<DispatchInfo>> {
        self.hold()?;
        let describe = |id| Ok(describe_dispatch(&self.read_dispatch(id)?.dispatch, modules));
        let mut dispatches =
            self.list(dbgapi::Process::dispatches)?.into_iter().map(describe).collect::<Result<Vec<_>>>()?;
        dispatches.sort_by_key(|dispatch| dispatch.id);
        Ok(dispatches)
    }

    /// Unknown for a wave that began before the debugger attached.
    pub fn dispatch_of(&self, number: TaskNumber, modules: &ModuleMap) -> Option<DispatchInfo> {
        Some(describe_dispatch(&self.wave(number).ok()?.launch.as_ref()?.dispatch, modules))
    }

    /// The bare name of the wave's kernel.
    pub fn wave_name(&self, number: TaskNumber, modules: &ModuleMap) -> Result<String> {
        let Some(launch) = &self.wave(number)?.launch else { return Ok(String::new()) };
        let entry = launch.dispatch.kernel_entry;
        let name =
            || region_title(modules, entry).or_else(|| Some(bare_name(&modules.symbol_offset(entry)?.name)));
        // After an attach, a dispatch may be known before its code is.
        let known = launch.name.get().or_else(|| name().map(|name| launch.name.get_or_init(|| name)));
        Ok(known.cloned().unwrap_or_default())
    }

    /// GCC launches teams × lanes × threads, and runs one thread in all the lanes of a wave. Here its
    /// dispatches have the shape of LLVM's: a work-group for each team, and a work-item for each thread.
    pub(super) fn read_dispatch(&self, id: dbgapi::DispatchId) -> Result<Launch> {
        let mut dispatch = self.process.dispatch(id)?;
        let is_from_gcc = self.code_objects.is_from_gcc(dispatch.kernel_entry);
        let ([teams, ..], [width, _, threads]) = (dispatch.grid_size, dispatch.work_group_size);
        let wave_is_work_item = is_from_gcc && width == 1;
        if wave_is_work_item {
            dispatch.grid_size = [teams.saturating_mul(threads.into()), 1, 1];
            dispatch.work_group_size = [threads, 1, 1];
            dispatch.dimensions = 1;
        }
        Ok(Launch {
            preloads_arguments: super::preloading::preloads_arguments(
                dispatch.kernel_descriptor,
                &self.memory,
            ),
            dispatch,
            wave_is_work_item,
            name: Default::default(),
            launcher: Default::default(),
            registers: Default::default(),
            description: Default::default(),
        })
    }
}

pub fn region_title(modules: &ModuleMap, entry: u64) -> Option<String> {
    let loaded = modules.at(CodeAddress(entry))?;
    Some(loaded.module.region_at(loaded.to_file(CodeAddress(entry)))?.title())
}

fn describe_queue(queue: &dbgapi::Queue) -> QueueInfo {
    QueueInfo {
        id: QueueId(queue.id.0),
        agent: AgentId(queue.agent.0),
        driver_id: queue.os_id,
        kind: match queue.kind {
            QueueType::HsaAql => QueueKind::Hsa,
            QueueType::AmdPm4 => QueueKind::Pm4,
            QueueType::AmdSdma => QueueKind::Dma,
            QueueType::AmdSdmaXgmi => QueueKind::Xgmi,
            QueueType::Unknown => QueueKind::Unknown,
        },
        read: queue.pending_packets.as_ref().map(|packets| packets.start),
        write: queue.pending_packets.as_ref().map(|packets| packets.end),
        size: queue.size,
        address: Address::global(queue.address),
    }
}

pub(super) fn describe_dispatch(dispatch: &dbgapi::Dispatch, modules: &ModuleMap) -> DispatchInfo {
    let fence = |scope| match scope {
        dbgapi::FenceScope::None => None,
        dbgapi::FenceScope::Agent => Some(FenceScope::Agent),
        dbgapi::FenceScope::System => Some(FenceScope::System),
    };
    DispatchInfo {
        id: DispatchId(dispatch.id.0),
        agent: AgentId(dispatch.agent.0),
        queue: QueueId(dispatch.queue.0),
        packet: dispatch.packet_id,
        grid: dispatch.grid_size,
        group_size: dispatch.work_group_size.map(u32::from),
        barrier: dispatch.barrier,
        acquire: fence(dispatch.acquire_fence),
        release: fence(dispatch.release_fence),
        shared_bytes: dispatch.group_segment_size,
        private_bytes: dispatch.private_segment_size,
        descriptor: Address::global(dispatch.kernel_descriptor),
        arguments: Address::global(dispatch.kernel_arguments),
        completion_signal: Address::global(dispatch.completion_signal),
        entry: CodeAddress(dispatch.kernel_entry),
        kernel: region_title(modules, dispatch.kernel_entry)
            .or_else(|| Some(modules.symbol_offset(dispatch.kernel_entry)?.name)),
    }
}

/// A function's name without namespaces, template arguments or parameters.
fn bare_name(demangled: &str) -> String {
    let mut depth = 0u32;
    let outside_brackets = |&character: &char| {
        let was_outside = depth == 0;
        match character {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outside && depth == 0
    };
    let plain: String = demangled.chars().filter(outside_brackets).collect();
    plain.trim_end().rsplit([':', ' ']).next().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::bare_name;

    #[test]
    fn a_bare_name_has_no_scopes_or_brackets() {
        assert_eq!(bare_name("plain"), "plain");
        assert_eq!(bare_name("(anonymous namespace)::inner::f(int, float*)"), "f");
        assert_eq!(bare_name("void ns::g<ns::pair<int, int> >(ns::pair<int, int>) [clone .kd]"), "g");
    }
}
