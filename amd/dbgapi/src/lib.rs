//! Safe access to AMD's debug library, loaded at run time.
//!
//! [`Library`] answers what is true of an architecture; [`Process`] controls the GPU side of one
//! process. Neither can leave the thread that loaded the library, which must be the thread that
//! traces the process: the driver takes debug calls from no other. This crate knows no DWARF beyond
//! the numbers that the library itself translates.

#[macro_use]
mod macros;

mod abi;
mod architecture;
mod client;
mod core_state;
mod decodable;
mod device;
mod error;
mod event;
mod handle;
mod instruction;
mod library;
mod log;
mod memory;
mod process;
mod register;
mod version;
mod watchpoint;
mod wave;

pub use architecture::Architecture;
pub use client::{Client, Refused};
pub use core_state::CoreState;
pub use device::{
    Agent, AgentState, CodeObject, Dispatch, FenceScope, Queue, QueueState, QueueType, WorkGroup,
};
pub use error::{Error, LoadError, Result};
pub use event::{BreakpointAction, Event, EventKind, RuntimeState};
pub use handle::{
    AddressSpaceId, AgentId, ArchitectureId, BreakpointId, CodeObjectId, DispatchId, DisplacedSteppingId,
    EventId, QueueId, RegisterClassId, RegisterId, WatchpointId, WaveId, WorkGroupId,
};
pub use instruction::{Disassembly, Instruction, InstructionKind, RegisterPair};
pub use library::Library;
pub use log::{LogLevel, LogMessage};
pub use memory::{AddressSpace, AddressSpaceAccess, Converted, Dependency, Viewpoint};
pub use process::{Precision, Process, Progress, WaveCreation};
pub use register::{Register, RegisterProperties};
pub use version::Version;
pub use watchpoint::{Watchpoint, WatchpointKind, WatchpointSharing};
pub use wave::{Exceptions, ResumeMode, StopReasons, Wave, WaveState};
