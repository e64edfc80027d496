//! What can be asked about each kind of handle, with the type of the answer.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::functions::{GetInfo, List, ProcessList};
use super::{Allocation, Answer, Functions, Plain, Status};
use crate::handle::*;
use crate::{Library, Result};

pub struct Query<Id, T> {
    function: fn(&Functions) -> GetInfo<Id>,
    number: u32,
    answer: PhantomData<T>,
}

macro_rules! queries {
    ($($subject:ident($id:ty, $function:ident, $prefix:literal) { $($name:ident: $answer:ty = $number:literal,)* })*) => {
        $(pub mod $subject {
            use super::*;
            $(pub const $name: Query<$id, $answer> =
                Query { function: |api| api.$function, number: $number, answer: PhantomData };)*
        })*

        #[cfg(test)]
        pub const CONSTANTS: &[(&str, &str, i64)] = &[$($(($prefix, stringify!($name), $number),)*)*];
    };
}

queries! {
    architecture(ArchitectureId, architecture_get_info, "ARCHITECTURE_INFO") {
        NAME: String = 1,
        ELF_AMDGPU_MACHINE: u32 = 2,
        LARGEST_INSTRUCTION_SIZE: usize = 3,
        MINIMUM_INSTRUCTION_ALIGNMENT: u64 = 4,
        BREAKPOINT_INSTRUCTION_SIZE: usize = 5,
        BREAKPOINT_INSTRUCTION: Allocation<u8> = 6,
        BREAKPOINT_INSTRUCTION_PC_ADJUST: u64 = 7,
        PC_REGISTER: RegisterId = 8,
    }
    process(ProcessId, process_get_info, "PROCESS_INFO") {
        NOTIFIER: i32 = 1,
        WATCHPOINT_COUNT: usize = 2,
        WATCHPOINT_SHARE: crate::WatchpointSharing = 3,
        PRECISE_MEMORY_SUPPORTED: bool = 4,
        PRECISE_ALU_EXCEPTIONS_SUPPORTED: bool = 5,
        CORE_STATE: Vec<u8> = 7,
    }
    code_object(CodeObjectId, code_object_get_info, "CODE_OBJECT_INFO") {
        URI_NAME: String = 2,
        LOAD_ADDRESS: u64 = 3,
    }
    agent(AgentId, agent_get_info, "AGENT_INFO") {
        NAME: String = 2,
        ARCHITECTURE: ArchitectureId = 3,
        STATE: crate::AgentState = 4,
        PCI_DOMAIN: u16 = 5,
        PCI_SLOT: u16 = 6,
        PCI_VENDOR_ID: u32 = 7,
        PCI_DEVICE_ID: u32 = 8,
        EXECUTION_UNIT_COUNT: usize = 9,
        MAX_WAVES_PER_EXECUTION_UNIT: usize = 10,
        OS_ID: u64 = 11,
    }
    queue(QueueId, queue_get_info, "QUEUE_INFO") {
        AGENT: AgentId = 1,
        ARCHITECTURE: ArchitectureId = 3,
        TYPE: crate::QueueType = 4,
        STATE: crate::QueueState = 5,
        ERROR_REASON: crate::Exceptions = 6,
        ADDRESS: u64 = 7,
        SIZE: u64 = 8,
        OS_ID: u64 = 9,
    }
    dispatch(DispatchId, dispatch_get_info, "DISPATCH_INFO") {
        QUEUE: QueueId = 1,
        AGENT: AgentId = 2,
        ARCHITECTURE: ArchitectureId = 4,
        OS_QUEUE_PACKET_ID: u64 = 5,
        BARRIER: bool = 6,
        ACQUIRE_FENCE: crate::FenceScope = 7,
        RELEASE_FENCE: crate::FenceScope = 8,
        GRID_DIMENSIONS: u32 = 9,
        WORKGROUP_SIZES: [u16; 3] = 10,
        GRID_SIZES: [u32; 3] = 11,
        PRIVATE_SEGMENT_SIZE: u64 = 12,
        GROUP_SEGMENT_SIZE: u64 = 13,
        KERNEL_ARGUMENT_SEGMENT_ADDRESS: u64 = 14,
        KERNEL_DESCRIPTOR_ADDRESS: u64 = 15,
        KERNEL_CODE_ENTRY_ADDRESS: u64 = 16,
        KERNEL_COMPLETION_ADDRESS: u64 = 17,
    }
    work_group(WorkGroupId, workgroup_get_info, "WORKGROUP_INFO") {
        DISPATCH: DispatchId = 1,
        QUEUE: QueueId = 2,
        AGENT: AgentId = 3,
        ARCHITECTURE: ArchitectureId = 5,
        WORKGROUP_COORD: [u32; 3] = 6,
    }
    wave(WaveId, wave_get_info, "WAVE_INFO") {
        STATE: crate::WaveState = 1,
        STOP_REASON: crate::StopReasons = 2,
        WATCHPOINTS: Vec<WatchpointId> = 3,
        WORKGROUP: WorkGroupId = 4,
        DISPATCH: DispatchId = 5,
        QUEUE: QueueId = 6,
        AGENT: AgentId = 7,
        ARCHITECTURE: ArchitectureId = 9,
        PC: u64 = 10,
        EXEC_MASK: u64 = 11,
        WORKGROUP_COORD: [u32; 3] = 12,
        WAVE_NUMBER_IN_WORKGROUP: u32 = 13,
        LANE_COUNT: usize = 14,
    }
    watchpoint(WatchpointId, watchpoint_get_info, "WATCHPOINT_INFO") {
        ADDRESS: u64 = 2,
        SIZE: u64 = 3,
    }
    register_class(RegisterClassId, architecture_register_class_get_info, "REGISTER_CLASS_INFO") {
        NAME: String = 2,
    }
    register(RegisterId, register_get_info, "REGISTER_INFO") {
        ARCHITECTURE: ArchitectureId = 1,
        NAME: String = 2,
        SIZE: usize = 3,
        TYPE: String = 4,
        DWARF: u64 = 5,
        PROPERTIES: crate::RegisterProperties = 6,
    }
    address_space(AddressSpaceId, address_space_get_info, "ADDRESS_SPACE_INFO") {
        NAME: String = 1,
        ADDRESS_SIZE: u64 = 2,
        NULL_ADDRESS: u64 = 3,
        ACCESS: crate::AddressSpaceAccess = 4,
        DWARF: u64 = 5,
    }
    event(EventId, event_get_info, "EVENT_INFO") {
        WAVE: WaveId = 3,
        BREAKPOINT: BreakpointId = 4,
        CLIENT_THREAD: usize = 5,
        RUNTIME_STATE: crate::RuntimeState = 6,
        QUEUE: QueueId = 7,
    }
}

/// Before 0.77, which put a new query ahead of it.
pub const OLD_CORE_STATE: Query<ProcessId, Vec<u8>> = Query { number: 6, ..process::CORE_STATE };

impl Library {
    pub(crate) fn get<Id, T: Answer>(&self, subject: Id, query: Query<Id, T>) -> Result<T> {
        self.answer(|api, raw: &mut T::Raw| {
            let (size, raw) = (size_of_val(raw), std::ptr::from_mut(raw).cast());
            // SAFETY: the table above gives the answer's type, and the library checks its size.
            unsafe { (query.function)(api)(subject, query.number, size, raw) }
        })
    }

    /// Makes a call that has one result.
    pub(crate) fn answer<T: Answer>(
        &self,
        call: impl FnOnce(&Functions, &mut T::Raw) -> Status,
    ) -> Result<T> {
        let mut raw = T::Raw::default();
        self.call(|api| call(api, &mut raw))?;
        T::from_raw(raw)
    }

    pub(crate) fn list<Owner, Id: Plain>(
        &self,
        owner: Owner,
        function: fn(&Functions) -> List<Owner, Id>,
    ) -> Result<Vec<Id>> {
        let (mut count, mut items) = (0, Allocation::default());
        self.call(|api| function(api)(owner, &mut count, &mut items))?;
        // SAFETY: the library set both.
        Ok(unsafe { items.to_vec(count) })
    }

    pub(crate) fn process_list<Id: Plain>(
        &self,
        process: ProcessId,
        function: fn(&Functions) -> ProcessList<Id>,
    ) -> Result<Vec<Id>> {
        let (mut count, mut items) = (0, Allocation::default());
        self.call(|api| function(api)(process, &mut count, &mut items, None))?;
        // SAFETY: the library set both.
        Ok(unsafe { items.to_vec(count) })
    }
}
