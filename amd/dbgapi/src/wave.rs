//! Waves: where they are, why they stopped, and stopping, stepping and resuming them.

use crate::abi::query::{architecture, wave};
use crate::error::none_if;
use crate::{
    AgentId, ArchitectureId, DispatchId, DisplacedSteppingId, Error, Process, QueueId, Result, WatchpointId,
    WaveId, WorkGroupId,
};

enumeration! {
    pub enum WaveState = "WAVE_STATE" {
        Run = 1,
        SingleStep = 2,
        /// Only once [`Process::next_event`] has returned the wave's stop.
        Stop = 3,
    }
}

enumeration! {
    pub enum ResumeMode = "RESUME_MODE" {
        Normal = 0,
        SingleStep = 1,
    }
}

bit_set! {
    /// Empty for a wave that stopped only because it was asked to.
    pub struct StopReasons = "WAVE_STOP_REASON" {
        BREAKPOINT = 0,
        WATCHPOINT = 1,
        SINGLE_STEP = 2,
        FP_INPUT_DENORMAL = 3,
        FP_DIVIDE_BY_0 = 4,
        FP_OVERFLOW = 5,
        FP_UNDERFLOW = 6,
        FP_INEXACT = 7,
        FP_INVALID_OPERATION = 8,
        INT_DIVIDE_BY_0 = 9,
        DEBUG_TRAP = 10,
        ASSERT_TRAP = 11,
        TRAP = 12,
        MEMORY_VIOLATION = 13,
        ADDRESS_ERROR = 14,
        ILLEGAL_INSTRUCTION = 15,
        ECC_ERROR = 16,
        FATAL_HALT = 17,
    }
}

bit_set! {
    /// What a resumed wave passes on to the runtime, or what put a queue in error.
    pub struct Exceptions = "EXCEPTION" {
        WAVE_ABORT = 0,
        WAVE_TRAP = 1,
        WAVE_MATH_ERROR = 2,
        WAVE_ILLEGAL_INSTRUCTION = 3,
        WAVE_MEMORY_VIOLATION = 4,
        WAVE_ADDRESS_ERROR = 5,
        PACKET_DISPATCH_DIM_INVALID = 16,
        PACKET_DISPATCH_GROUP_SEGMENT_SIZE_INVALID = 17,
        PACKET_DISPATCH_CODE_INVALID = 18,
        PACKET_UNSUPPORTED = 20,
        PACKET_DISPATCH_WORKGROUP_SIZE_INVALID = 21,
        PACKET_DISPATCH_REGISTER_COUNT_TOO_LARGE = 22,
        PACKET_VENDOR_UNSUPPORTED = 23,
        QUEUE_PREEMPTION_ERROR = 31,
    }
}

/// What does not change in a wave's life. The optional fields are unknown for a wave that began
/// before the attach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wave {
    pub id: WaveId,
    pub agent: AgentId,
    pub queue: QueueId,
    pub architecture: ArchitectureId,
    pub dispatch: Option<DispatchId>,
    pub work_group: Option<WorkGroupId>,
    pub work_group_coordinates: Option<[u32; 3]>,
    pub number_in_work_group: Option<u32>,
    pub lane_count: usize,
}

impl Process {
    /// Suspends every queue for the moment, to find the waves that have begun or ended.
    pub fn waves(&self) -> Result<Vec<WaveId>> {
        self.library.process_list(self.id, |api| api.process_wave_list)
    }

    pub fn wave(&self, id: WaveId) -> Result<Wave> {
        let library = &self.library;
        Ok(Wave {
            id,
            agent: library.get(id, wave::AGENT)?,
            queue: library.get(id, wave::QUEUE)?,
            architecture: library.get(id, wave::ARCHITECTURE)?,
            dispatch: none_if(Error::NotAvailable, library.get(id, wave::DISPATCH))?,
            work_group: none_if(Error::NotAvailable, library.get(id, wave::WORKGROUP))?,
            work_group_coordinates: none_if(Error::NotAvailable, library.get(id, wave::WORKGROUP_COORD))?,
            number_in_work_group: none_if(
                Error::NotAvailable,
                library.get(id, wave::WAVE_NUMBER_IN_WORKGROUP),
            )?,
            lane_count: library.get(id, wave::LANE_COUNT)?,
        })
    }

    pub fn wave_state(&self, id: WaveId) -> Result<WaveState> {
        self.library.get(id, wave::STATE)
    }

    /// This and the next three need a stopped wave.
    pub fn wave_stop_reasons(&self, id: WaveId) -> Result<StopReasons> {
        self.library.get(id, wave::STOP_REASON)
    }

    /// After a breakpoint this lies past it, by the architecture's `breakpoint_pc_adjust`.
    pub fn wave_pc(&self, id: WaveId) -> Result<u64> {
        self.library.get(id, wave::PC)
    }

    pub fn wave_exec(&self, id: WaveId) -> Result<u64> {
        self.library.get(id, wave::EXEC_MASK)
    }

    /// The watchpoints that stopped the wave.
    pub fn wave_watchpoints(&self, id: WaveId) -> Result<Vec<WatchpointId>> {
        self.library.get(id, wave::WATCHPOINTS)
    }

    /// Only asks: an event then says that the wave has stopped, or has ended.
    pub fn stop_wave(&self, id: WaveId) -> Result<()> {
        self.library.call(|api| (api.wave_stop)(id))
    }

    pub fn resume_wave(&self, id: WaveId, mode: ResumeMode, exceptions: Exceptions) -> Result<()> {
        self.library.call(|api| (api.wave_resume)(id, mode, exceptions.bits()))
    }

    /// Prepares a wave whose pc is at a breakpoint to be single-stepped with the breakpoint left in
    /// place. `original` holds the bytes that the breakpoint replaced.
    #[allow(unsafe_code)]
    pub fn start_displaced_step(&self, id: WaveId, original: &[u8]) -> Result<DisplacedSteppingId> {
        let library = &self.library;
        let architecture = library.get(id, wave::ARCHITECTURE)?;
        if original.len() < library.get(architecture, architecture::BREAKPOINT_INSTRUCTION_SIZE)? {
            return Err(Error::InvalidArgument);
        }
        // SAFETY: the library reads as many bytes as a breakpoint has.
        library.answer(|api, step| unsafe { (api.displaced_stepping_start)(id, original.as_ptr(), step) })
    }

    /// Brings the pc back from the buffer, whether or not the step was taken.
    pub fn complete_displaced_step(&self, id: WaveId, step: DisplacedSteppingId) -> Result<()> {
        self.library.call(|api| (api.displaced_stepping_complete)(id, step))
    }
}
