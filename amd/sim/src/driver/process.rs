//! What the driver keeps for one process, and the ioctls that its runtime makes.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use nix::errno::Errno;
use nix::unistd::Pid;

use super::allocations::Allocations;
use super::call::{Arguments, Call, FileId, Outcome};
use super::debug::Debugging;
use super::events::Events;
use crate::abi::{self, Apertures, CreateEvent, PageFault, RuntimeInfo, request};
use crate::hardware::{self, Hardware, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::memory::{AddressSpace, HostMemory, Pages};
use crate::procfs;
use crate::queue::{Queue, TrapHandler};

/// The debug interface arrived in 1.13, and the ages of events in 1.14.
const VERSION: abi::Version = abi::Version { major: 1, minor: 14 };
const DOORBELL_PAGE_BYTES: u64 = 8192;

pub const APERTURES: Apertures = Apertures {
    lds: [SHARED_APERTURE, SHARED_APERTURE + u32::MAX as u64],
    scratch: [PRIVATE_APERTURE, PRIVATE_APERTURE + u32::MAX as u64],
    gpu_memory: [16 << 20, (1 << 47) - 1],
};

/// What a process has on one GPU.
pub struct Gpu {
    pub space: Arc<AddressSpace>,
    pub doorbells: Arc<Pages>,
    pub trap_handler: Option<TrapHandler>,
    /// The first that has not been cleared.
    pub page_fault: Option<PageFault>,
}

pub struct Process {
    pub hardware: Hardware,
    pub pid: Pid,
    pub file: FileId,
    pub memory: Arc<HostMemory>,
    pub allocations: Allocations,
    pub gpus: Vec<Gpu>,
    pub queues: BTreeMap<u32, Queue>,
    pub events: Events,
    pub runtime: RuntimeInfo,
    /// The runtime has announced a change, and its call has not yet returned.
    pub runtime_is_announcing: bool,
    pub debugging: Option<Debugging>,
}

impl Process {
    pub fn new(hardware: Hardware, pid: Pid, thread: Pid) -> io::Result<Process> {
        let mut allocations = Allocations::new()?;
        let new_gpu = |_| {
            let doorbells = allocations.new_pages(DOORBELL_PAGE_BYTES)?;
            Ok(Gpu { space: Arc::default(), doorbells, trap_handler: None, page_fault: None })
        };
        let gpus = (0..hardware.gpus).map(new_gpu).collect::<io::Result<_>>()?;
        Ok(Process {
            hardware,
            pid,
            file: FileId::of(&allocations.file().metadata()?),
            memory: Arc::new(HostMemory::open(thread)?),
            allocations,
            gpus,
            queues: BTreeMap::new(),
            events: Events::default(),
            runtime: RuntimeInfo::default(),
            runtime_is_announcing: false,
            debugging: None,
        })
    }

    pub fn ioctl(&mut self, call: &Call, arguments: Arguments) -> Outcome {
        match call.number() {
            request::GET_VERSION => arguments.put(VERSION),
            request::GET_CLOCK_COUNTERS => arguments.put(clock_counters()),
            request::GET_PROCESS_APERTURES => self.get_apertures(arguments),
            request::SET_TRAP_HANDLER => self.set_trap_handler(arguments.get()?),
            request::SET_XNACK_MODE => set_xnack_mode(arguments),
            request::RUNTIME_ENABLE => self.announce_runtime(call, arguments),

            request::AVAILABLE_MEMORY => arguments.put(self.available_memory(arguments.get()?)?),
            request::ALLOCATE_MEMORY => arguments.put(self.allocate(arguments.get()?)?),
            request::FREE_MEMORY => self.free(arguments.get()?),
            request::MAP_MEMORY => self.change_mappings(arguments, AddressSpace::map),
            request::UNMAP_MEMORY => self.change_mappings(arguments, AddressSpace::unmap),

            request::CREATE_QUEUE => arguments.put(self.create_queue(arguments.get()?)?),
            request::UPDATE_QUEUE => self.update_queue(arguments.get()?),
            request::DESTROY_QUEUE => self.destroy_queue(call, arguments.get()?),

            request::CREATE_EVENT => arguments.put(self.create_event(arguments.get()?)?),
            request::DESTROY_EVENT => self.events.destroy(arguments.get()?),
            request::SET_EVENT => self.events.set(arguments.get()?),
            request::RESET_EVENT => self.events.reset(arguments.get()?),
            request::WAIT_EVENTS => self.events.wait(call, arguments),

            // These set up caches, tiling and the placing of waves, none of which a program can observe here.
            request::ACQUIRE_VM
            | request::SET_MEMORY_POLICY
            | request::SET_SCRATCH_BACKING_VA
            | request::GET_TILE_CONFIG
            | request::SET_CU_MASK
            | request::ALLOCATE_QUEUE_GWS => Ok(()),
            // What a kernel built without shared virtual memory says.
            request::SVM => Err(Errno::EPERM.into()),
            number => {
                procfs::tell(self.pid, &format!("the driver's ioctl {number:#04x} is not simulated"));
                Err(Errno::ENOTTY.into())
            }
        }
    }

    pub fn gpu_with_id(&self, id: u32) -> Result<usize, Errno> {
        self.hardware.gpu_with_id(id).ok_or(Errno::EINVAL)
    }

    /// HIP's own complaint about this comes late, and names neither architecture.
    pub fn warn_of_other_architecture(&self) {
        let program = PathBuf::from(format!("/proc/{}/exe", self.pid));
        if let Some(message) = crate::offload::mismatch(&program, self.hardware.architecture) {
            procfs::tell(self.pid, &message);
        }
    }

    fn get_apertures(&self, arguments: Arguments) -> Outcome {
        let request: abi::GetApertures = arguments.get()?;
        let entry =
            |gpu| abi::DeviceApertures { apertures: APERTURES, gpu_id: hardware::gpu_id(gpu), padding: 0 };
        let entries: Vec<_> = (0..self.gpus.len()).map(entry).take(request.count as usize).collect();
        arguments.memory.write_array(request.entries, &entries)?;
        let count = if request.count == 0 { self.gpus.len() } else { entries.len() };
        arguments.put(abi::GetApertures { count: count as u32, ..request })
    }

    fn set_trap_handler(&mut self, request: abi::SetTrapHandler) -> Outcome {
        let gpu = self.gpu_with_id(request.gpu_id)?;
        self.gpus[gpu].trap_handler =
            (request.code != 0).then_some(TrapHandler { code: request.code, data: request.data });
        Ok(())
    }

    /// The first request names the allocation that is to be the event page.
    fn create_event(&mut self, request: CreateEvent) -> Outcome<CreateEvent> {
        if request.page != 0 {
            self.events.use_page(self.allocations.with_handle(request.page)?.clone())?;
        }
        self.events.create(request)
    }
}

fn clock_counters() -> abi::ClockCounters {
    let system = hardware::system_nanoseconds();
    abi::ClockCounters { gpu: hardware::gpu_clock(), cpu: system, system, system_frequency: 1_000_000_000 }
}

/// A negative mode only asks. Page faults cannot be retried here, so the mode stays off.
fn set_xnack_mode(arguments: Arguments) -> Outcome {
    if arguments.get::<i32>()? > 0 { Err(Errno::EPERM.into()) } else { arguments.put(0_i32) }
}
