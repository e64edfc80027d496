//! The structures and numbers of `linux/kfd_ioctl.h`. A structure may stop before fields that are not used.

use bytemuck::{Pod, Zeroable};

macro_rules! structures {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
        pub struct $name { $(pub $field: $type),* }
    )*};
}
pub(crate) use structures;

pub mod request {
    pub const GET_VERSION: u8 = 0x01;
    pub const CREATE_QUEUE: u8 = 0x02;
    pub const DESTROY_QUEUE: u8 = 0x03;
    pub const SET_MEMORY_POLICY: u8 = 0x04;
    pub const GET_CLOCK_COUNTERS: u8 = 0x05;
    pub const UPDATE_QUEUE: u8 = 0x07;
    pub const CREATE_EVENT: u8 = 0x08;
    pub const DESTROY_EVENT: u8 = 0x09;
    pub const SET_EVENT: u8 = 0x0a;
    pub const RESET_EVENT: u8 = 0x0b;
    pub const WAIT_EVENTS: u8 = 0x0c;
    pub const SET_SCRATCH_BACKING_VA: u8 = 0x11;
    pub const GET_TILE_CONFIG: u8 = 0x12;
    pub const SET_TRAP_HANDLER: u8 = 0x13;
    pub const GET_PROCESS_APERTURES: u8 = 0x14;
    pub const ACQUIRE_VM: u8 = 0x15;
    pub const ALLOCATE_MEMORY: u8 = 0x16;
    pub const FREE_MEMORY: u8 = 0x17;
    pub const MAP_MEMORY: u8 = 0x18;
    pub const UNMAP_MEMORY: u8 = 0x19;
    pub const SET_CU_MASK: u8 = 0x1a;
    pub const ALLOCATE_QUEUE_GWS: u8 = 0x1e;
    pub const SVM: u8 = 0x20;
    pub const SET_XNACK_MODE: u8 = 0x21;
    pub const AVAILABLE_MEMORY: u8 = 0x23;
    pub const RUNTIME_ENABLE: u8 = 0x25;
    pub const DEBUG_TRAP: u8 = 0x26;
}

pub mod debug_operation {
    pub const ENABLE: u32 = 0;
    pub const DISABLE: u32 = 1;
    pub const SEND_RUNTIME_EVENT: u32 = 2;
    pub const SET_EXCEPTIONS_ENABLED: u32 = 3;
    pub const SET_LAUNCH_OVERRIDE: u32 = 4;
    pub const SET_LAUNCH_MODE: u32 = 5;
    pub const SUSPEND_QUEUES: u32 = 6;
    pub const RESUME_QUEUES: u32 = 7;
    pub const SET_WATCH: u32 = 8;
    pub const CLEAR_WATCH: u32 = 9;
    pub const SET_FLAGS: u32 = 10;
    pub const QUERY_EVENT: u32 = 11;
    pub const QUERY_EXCEPTION: u32 = 12;
    pub const QUEUE_SNAPSHOT: u32 = 13;
    pub const DEVICE_SNAPSHOT: u32 = 14;
}

/// Sets of exceptions. The exception with code N is bit N - 1.
pub mod exception {
    pub const fn with_code(code: u32) -> u64 {
        1 << (code - 1)
    }

    pub const WAVE_ABORT: u64 = with_code(1);
    pub const BAD_DIMENSIONS: u64 = with_code(16);
    pub const BAD_LDS_SIZE: u64 = with_code(17);
    pub const BAD_CODE: u64 = with_code(18);
    pub const UNSUPPORTED_PACKET: u64 = with_code(20);
    pub const BAD_WORK_GROUP_SIZE: u64 = with_code(21);
    pub const BAD_REGISTER_COUNT: u64 = with_code(22);
    pub const UNSUPPORTED_VENDOR_PACKET: u64 = with_code(23);
    pub const QUEUE_NEW: u64 = with_code(31);
    pub const QUEUE_DELETED: u64 = with_code(32);
    pub const PAGE_FAULT: u64 = with_code(33);
    pub const RUNTIME: u64 = with_code(48);

    /// Those that the trap handler reports: abort, trap, arithmetic, illegal instruction, memory, aperture.
    pub const OF_WAVES: u64 = with_code(7) - 1;
    pub const OF_QUEUES: u64 = QUEUE_DELETED - 1;
    pub const OF_DEVICES: u64 = RUNTIME - QUEUE_DELETED;
}

pub mod memory_flag {
    pub const VRAM: u32 = 1 << 0;
    pub const USERPTR: u32 = 1 << 2;
    pub const DOORBELL: u32 = 1 << 3;
    pub const PUBLIC: u32 = 1 << 29;
    pub const WRITABLE: u32 = 1 << 31;
}

pub const PM4_QUEUE: u32 = 0;
pub const AQL_QUEUE: u32 = 2;

structures! {
    Version { major: u32, minor: u32 }
    ClockCounters { gpu: u64, cpu: u64, system: u64, system_frequency: u64 }
    Apertures { lds: [u64; 2], scratch: [u64; 2], gpu_memory: [u64; 2] }
    DeviceApertures { apertures: Apertures, gpu_id: u32, padding: u32 }
    GetApertures { entries: u64, count: u32, padding: u32 }
    SetTrapHandler { code: u64, data: u64, gpu_id: u32, padding: u32 }

    AllocateMemory { address: u64, size: u64, handle: u64, offset: u64, gpu_id: u32, flags: u32 }
    MapMemory { handle: u64, gpu_ids: u64, count: u32, succeeded: u32 }
    AvailableMemory { bytes: u64, gpu_id: u32, padding: u32 }

    CreateQueue {
        ring: u64, write_index: u64, read_index: u64, doorbell_offset: u64, ring_size: u32, gpu_id: u32,
        kind: u32, percentage: u32, priority: u32, id: u32, end_of_pipe_buffer: [u64; 2],
        save_area: u64, save_area_size: u32, control_stack_size: u32,
    }
    UpdateQueue { ring: u64, id: u32, ring_size: u32, percentage: u32, priority: u32 }

    CreateEvent { page: u64, trigger_data: u32, kind: u32, auto_reset: u32, node: u32, id: u32, slot: u32 }
    WaitEvents { entries: u64, count: u32, for_all: u32, timeout_milliseconds: u32, result: u32 }
    WaitEntry { data: [u64; 4], extension: u64, id: u32, padding: u32 }
    PageFault {
        not_present: u32, read_only: u32, no_execute: u32, imprecise: u32, address: u64, gpu_id: u32, kind: u32,
    }

    RuntimeEnable { r_debug: u64, mode: u32, capabilities: u32 }
    RuntimeInfo { r_debug: u64, enabled: u32, wants_coordinates: u32 }

    DebugHeader { pid: u32, operation: u32 }
    DebugEnable { exceptions: u64, runtime_info: u64, runtime_info_size: u32, notifier: u32 }
    DebugEvent { exceptions: u64, gpu_id: u32, queue_id: u32 }
    LaunchOverride { mode: u32, traps: u32, which: u32 }
    QueueList { ids: u64, count: u32, unused: u32 }
    SuspendQueues { clear: u64, queues: QueueList }
    SetWatch { address: u64, mode: u32, mask: u32, gpu_id: u32, id: u32 }
    ClearWatch { gpu_id: u32, id: u32 }
    QueryException { info: u64, info_size: u32, source_id: u32, code: u32, clear: u32 }
    Snapshot { clear: u64, entries: u64, count: u32, entry_size: u32 }
    QueueEntry {
        exceptions: u64, ring: u64, write_index: u64, read_index: u64, save_area: u64, id: u32, gpu_id: u32,
        ring_size: u32, kind: u32, save_area_size: u32, reserved: u32,
    }
    DeviceEntry {
        exceptions: u64, apertures: Apertures, gpu_id: u32, location_id: u32, vendor_id: u32, device_id: u32,
        revision: u32, subsystem: [u32; 2], firmware_version: u32, target_version: u32, simds: u32,
        waves_per_simd: u32, arrays: u32, arrays_per_engine: u32, dies: u32, capability: u32,
        debug_properties: u32,
    }
}
