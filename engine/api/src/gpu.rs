//! GPUs (agents), their queues, and the kernel launches (dispatches) on those.

use serde::{Deserialize, Serialize};

use crate::{Address, AgentId, CodeAddress, DispatchId, QueueId};

/// x, y and z.
pub type Dim3 = [u32; 3];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentInfo {
    pub id: AgentId,
    /// The debug library can debug it.
    pub supported: bool,
    pub driver_id: u64,
    pub architecture: String,
    pub name: String,
    pub cores: usize,
    /// The most waves that it can hold.
    pub threads: usize,
    /// The PCI address, `dddd:bb:dd.f`.
    pub location: String,
}

impl AgentInfo {
    pub fn target_id(&self) -> String {
        format!("AMDGPU Agent (GPUID {})", self.driver_id)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueInfo {
    pub id: QueueId,
    pub agent: AgentId,
    pub driver_id: u64,
    pub kind: QueueKind,
    /// Packet numbers, which only an HSA queue has.
    pub read: Option<u64>,
    pub write: Option<u64>,
    /// The ring's size in bytes.
    pub size: u64,
    pub address: Address,
}

impl QueueInfo {
    pub fn target_id(&self) -> String {
        format!("AMDGPU Queue {}:{} (QID {})", self.agent, self.id, self.driver_id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueueKind {
    Hsa,
    Pm4,
    Dma,
    Xgmi,
    Unknown,
}

impl QueueKind {
    pub fn name(self) -> &'static str {
        match self {
            QueueKind::Hsa => "HSA",
            QueueKind::Pm4 => "PM4",
            QueueKind::Dma => "DMA",
            QueueKind::Xgmi => "XGMI",
            QueueKind::Unknown => "Unknown",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DispatchInfo {
    pub id: DispatchId,
    pub agent: AgentId,
    pub queue: QueueId,
    pub packet: u64,
    /// In work-items, so not HIP's `gridDim`.
    pub grid: Dim3,
    pub group_size: Dim3,
    pub barrier: bool,
    pub acquire: Option<FenceScope>,
    pub release: Option<FenceScope>,
    pub shared_bytes: u64,
    pub private_bytes: u64,
    pub descriptor: Address,
    pub arguments: Address,
    pub completion_signal: Address,
    pub entry: CodeAddress,
    /// Demangled, with its parameters.
    pub kernel: Option<String>,
}

impl DispatchInfo {
    pub fn target_id(&self) -> String {
        format!("AMDGPU Dispatch {}:{}:{} (PKID {})", self.agent, self.queue, self.id, self.packet)
    }

    pub fn fences(&self) -> impl Iterator<Item = Fence> {
        let barrier = self.barrier.then_some(Fence::Barrier);
        [barrier, self.acquire.map(Fence::Acquire), self.release.map(Fence::Release)].into_iter().flatten()
    }

    /// Such as `B|As|Ra`.
    pub fn fence_summary(&self) -> String {
        self.fences().map(Fence::abbreviation).collect::<Vec<_>>().join("|")
    }
}

/// How a dispatch is ordered against what comes before and after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fence {
    Barrier,
    Acquire(FenceScope),
    Release(FenceScope),
}

impl Fence {
    pub fn abbreviation(self) -> &'static str {
        match self {
            Fence::Barrier => "B",
            Fence::Acquire(FenceScope::Agent) => "Aa",
            Fence::Acquire(FenceScope::System) => "As",
            Fence::Release(FenceScope::Agent) => "Ra",
            Fence::Release(FenceScope::System) => "Rs",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FenceScope {
    Agent,
    System,
}
