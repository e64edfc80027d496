//! What a process has on its GPUs: code objects, agents, queues, dispatches and work-groups.

use crate::abi::query::{agent, code_object, dispatch, queue, work_group};
use crate::error::none_if;
use crate::{
    AgentId, ArchitectureId, CodeObjectId, DispatchId, Error, Exceptions, Process, QueueId, Result,
    WorkGroupId,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeObject {
    pub id: CodeObjectId,
    /// `file://PATH#offset=N&size=N` or `memory://PID#offset=N&size=N`, percent-encoded.
    pub uri: String,
    /// Added, wrapping, to an address in the file to give the address in memory.
    pub load_bias: u64,
}

enumeration! {
    pub enum AgentState = "AGENT_STATE" {
        Supported = 1,
        NotSupported = 2,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    pub id: AgentId,
    pub name: String,
    /// `None` for a GPU that the library does not know.
    pub architecture: Option<ArchitectureId>,
    pub state: AgentState,
    pub pci_domain: u16,
    /// Bus, device and function in bits 15:8, 7:3 and 2:0.
    pub pci_slot: u16,
    pub pci_vendor_id: u32,
    pub pci_device_id: u32,
    /// SIMD units, not compute units.
    pub execution_units: usize,
    pub waves_per_execution_unit: usize,
    pub os_id: u64,
}

enumeration! {
    pub enum QueueType = "OS_QUEUE_TYPE" {
        Unknown = 0,
        HsaAql = 1,
        AmdPm4 = 257,
        AmdSdma = 513,
        AmdSdmaXgmi = 514,
    }
}

enumeration! {
    pub enum QueueState = "QUEUE_STATE" {
        Valid = 1,
        Error = 2,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Queue {
    pub id: QueueId,
    pub agent: AgentId,
    pub architecture: ArchitectureId,
    pub kind: QueueType,
    /// This and `errors` are `None` where the library has not implemented them, as in 0.77.
    pub state: Option<QueueState>,
    pub errors: Option<Exceptions>,
    /// Of the ring of packets.
    pub address: u64,
    pub size: u64,
    pub os_id: u64,
    /// The packets not yet done with, by id. `None` for a kind of queue that has no such ids.
    pub pending_packets: Option<std::ops::Range<u64>>,
}

enumeration! {
    pub enum FenceScope = "DISPATCH_FENCE_SCOPE" {
        None = 0,
        Agent = 1,
        System = 2,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch {
    pub id: DispatchId,
    pub queue: QueueId,
    pub agent: AgentId,
    pub architecture: ArchitectureId,
    pub packet_id: u64,
    pub barrier: bool,
    pub acquire_fence: FenceScope,
    pub release_fence: FenceScope,
    pub dimensions: u32,
    /// In work-items, as is `grid_size`.
    pub work_group_size: [u16; 3],
    pub grid_size: [u32; 3],
    pub private_segment_size: u64,
    pub group_segment_size: u64,
    pub kernel_arguments: u64,
    pub kernel_descriptor: u64,
    pub kernel_entry: u64,
    /// 0 if there is none.
    pub completion_signal: u64,
}

/// The optional fields are unknown for work that began before the attach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkGroup {
    pub id: WorkGroupId,
    pub dispatch: Option<DispatchId>,
    pub queue: QueueId,
    pub agent: AgentId,
    pub architecture: ArchitectureId,
    pub coordinates: Option<[u32; 3]>,
}

impl Process {
    pub fn code_objects(&self) -> Result<Vec<CodeObjectId>> {
        self.library.process_list(self.id, |api| api.process_code_object_list)
    }

    pub fn code_object(&self, id: CodeObjectId) -> Result<CodeObject> {
        Ok(CodeObject {
            id,
            uri: self.library.get(id, code_object::URI_NAME)?,
            load_bias: self.library.get(id, code_object::LOAD_ADDRESS)?,
        })
    }

    pub fn agents(&self) -> Result<Vec<AgentId>> {
        self.library.process_list(self.id, |api| api.process_agent_list)
    }

    pub fn agent(&self, id: AgentId) -> Result<Agent> {
        let library = &self.library;
        Ok(Agent {
            id,
            name: library.get(id, agent::NAME)?,
            architecture: none_if(Error::NotAvailable, library.get(id, agent::ARCHITECTURE))?,
            state: library.get(id, agent::STATE)?,
            pci_domain: library.get(id, agent::PCI_DOMAIN)?,
            pci_slot: library.get(id, agent::PCI_SLOT)?,
            pci_vendor_id: library.get(id, agent::PCI_VENDOR_ID)?,
            pci_device_id: library.get(id, agent::PCI_DEVICE_ID)?,
            execution_units: library.get(id, agent::EXECUTION_UNIT_COUNT)?,
            waves_per_execution_unit: library.get(id, agent::MAX_WAVES_PER_EXECUTION_UNIT)?,
            os_id: library.get(id, agent::OS_ID)?,
        })
    }

    pub(crate) fn has_agent(&self, chosen: impl Fn(&Agent) -> bool) -> Result<bool> {
        self.agents()?.into_iter().try_fold(false, |found, id| Ok(found || chosen(&self.agent(id)?)))
    }

    pub fn queues(&self) -> Result<Vec<QueueId>> {
        self.library.process_list(self.id, |api| api.process_queue_list)
    }

    pub fn queue(&self, id: QueueId) -> Result<Queue> {
        let library = &self.library;
        Ok(Queue {
            id,
            agent: library.get(id, queue::AGENT)?,
            architecture: library.get(id, queue::ARCHITECTURE)?,
            kind: library.get(id, queue::TYPE)?,
            state: none_if(Error::NotImplemented, library.get(id, queue::STATE))?,
            errors: none_if(Error::NotImplemented, library.get(id, queue::ERROR_REASON))?,
            address: library.get(id, queue::ADDRESS)?,
            size: library.get(id, queue::SIZE)?,
            os_id: library.get(id, queue::OS_ID)?,
            pending_packets: self.pending_packets(id)?,
        })
    }

    fn pending_packets(&self, queue: QueueId) -> Result<Option<std::ops::Range<u64>>> {
        let (mut read, mut write, mut size) = (0, 0, 0);
        let listed =
            self.library.call(|api| (api.queue_packet_list)(queue, &mut read, &mut write, &mut size, None));
        Ok(none_if(Error::NotSupported, listed)?.map(|()| read..write))
    }

    pub fn dispatches(&self) -> Result<Vec<DispatchId>> {
        self.library.process_list(self.id, |api| api.process_dispatch_list)
    }

    pub fn dispatch(&self, id: DispatchId) -> Result<Dispatch> {
        let library = &self.library;
        let completion_signal =
            none_if(Error::NotSupported, library.get(id, dispatch::KERNEL_COMPLETION_ADDRESS))?;
        Ok(Dispatch {
            id,
            queue: library.get(id, dispatch::QUEUE)?,
            agent: library.get(id, dispatch::AGENT)?,
            architecture: library.get(id, dispatch::ARCHITECTURE)?,
            packet_id: library.get(id, dispatch::OS_QUEUE_PACKET_ID)?,
            barrier: library.get(id, dispatch::BARRIER)?,
            acquire_fence: library.get(id, dispatch::ACQUIRE_FENCE)?,
            release_fence: library.get(id, dispatch::RELEASE_FENCE)?,
            dimensions: library.get(id, dispatch::GRID_DIMENSIONS)?,
            work_group_size: library.get(id, dispatch::WORKGROUP_SIZES)?,
            grid_size: library.get(id, dispatch::GRID_SIZES)?,
            private_segment_size: library.get(id, dispatch::PRIVATE_SEGMENT_SIZE)?,
            group_segment_size: library.get(id, dispatch::GROUP_SEGMENT_SIZE)?,
            kernel_arguments: library.get(id, dispatch::KERNEL_ARGUMENT_SEGMENT_ADDRESS)?,
            kernel_descriptor: library.get(id, dispatch::KERNEL_DESCRIPTOR_ADDRESS)?,
            kernel_entry: library.get(id, dispatch::KERNEL_CODE_ENTRY_ADDRESS)?,
            completion_signal: completion_signal.unwrap_or(0),
        })
    }

    pub fn work_groups(&self) -> Result<Vec<WorkGroupId>> {
        self.library.process_list(self.id, |api| api.process_workgroup_list)
    }

    pub fn work_group(&self, id: WorkGroupId) -> Result<WorkGroup> {
        let library = &self.library;
        let dispatch = none_if(Error::NotAvailable, library.get(id, work_group::DISPATCH))?;
        Ok(WorkGroup {
            id,
            // The header promises an error for an unknown dispatch, but 0.77 gives the null handle.
            dispatch: dispatch.filter(|&dispatch| dispatch != DispatchId::default()),
            queue: library.get(id, work_group::QUEUE)?,
            agent: library.get(id, work_group::AGENT)?,
            architecture: library.get(id, work_group::ARCHITECTURE)?,
            coordinates: none_if(Error::NotAvailable, library.get(id, work_group::WORKGROUP_COORD))?,
        })
    }
}
