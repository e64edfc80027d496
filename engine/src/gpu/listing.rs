//! Agents and queues as the front ends get them.

use anyhow::Result;
use wavebreak_api::{Address, AgentId, AgentInfo, QueueId, QueueInfo, QueueKind};
use wavebreak_dbgapi::{self as dbgapi, AgentState, QueueType};

use super::Gpu;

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
