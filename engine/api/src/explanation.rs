//! What is worked out about a memory fault, a NaN and a launch, none of which the GPU tells.

use serde::{Deserialize, Serialize};

use crate::{
    Address, CodeAddress, Dim3, DispatchOutline, Focus, Lane, NamedPlace, Signal, Stack, TaskNumber,
    WavePosition,
};

/// A statement, with how sure it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Claim<T> {
    Exact(T),
    /// It is what best fits the evidence.
    Inferred(T),
    /// With the reason.
    Unknown(String),
}

impl<T> Claim<T> {
    pub fn new(value: T, is_exact: bool) -> Claim<T> {
        if is_exact { Claim::Exact(value) } else { Claim::Inferred(value) }
    }

    pub fn value(&self) -> Option<&T> {
        match self {
            Claim::Exact(value) | Claim::Inferred(value) => Some(value),
            Claim::Unknown(_) => None,
        }
    }

    pub fn is_exact(&self) -> bool {
        matches!(self, Claim::Exact(_))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultExplanation {
    pub signal: Signal,
    /// A guilty work-item, if one is known, and else a wave that faulted.
    pub focus: Focus,
    pub architecture: String,
    pub dispatch: Claim<DispatchOutline>,
    /// The kernel's, as names and values.
    pub arguments: Vec<(String, String)>,
    pub access: Claim<MemoryAccess>,
    /// Of the first few waves that faulted there, the focus's first.
    pub work_items: Claim<Vec<GuiltyWave>>,
    /// The focus's address.
    pub address: Claim<BadAddress>,
    pub nearest: Claim<Landmark>,
    /// What the wave's other lanes reach, or the address is based on, if that is not the nearest.
    pub intended: Option<Landmark>,
    /// How many faulted at this access, those in `work_items` included,
    pub waves: usize,
    /// and how many at another.
    pub waves_elsewhere: usize,
    pub precise_memory: PreciseMemory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PreciseMemory {
    On,
    /// Another run could have it.
    Off,
    Unsupported,
}

/// An instruction, and where it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlacedInstruction {
    pub address: CodeAddress,
    /// Outside HIP's own headers.
    pub place: NamedPlace,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemoryAccess {
    pub instruction: PlacedInstruction,
    pub kind: AccessKind,
    /// In bytes, for each lane.
    pub size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AccessKind {
    Read,
    Write,
    /// Reads and writes.
    Atomic,
    /// The wave has jumped there.
    Execute,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GuiltyWave {
    pub wave: TaskNumber,
    pub position: Option<WavePosition>,
    pub lanes: Vec<GuiltyLane>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GuiltyLane {
    pub id: LaneIdentity,
    pub address: Address,
}

/// A lane, and its work-item where the wave's coordinates are known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaneIdentity {
    pub lane: Lane,
    pub in_group: Option<Dim3>,
    pub global: Option<Dim3>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BadAddress {
    pub address: Address,
    pub flaw: AddressFlaw,
}

/// From the most certain cause of a fault to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AddressFlaw {
    Unmapped,
    /// No memory can have it.
    OutOfRange,
    /// Beyond a work-group's LDS or a lane's scratch memory.
    BeyondSegment,
    Misaligned,
    ReadOnly,
    /// The host has it, but seems not to have given it to the GPU.
    HostOnly,
}

/// Something with a name, and where an address lies from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landmark {
    /// Such as `argument x`.
    pub name: String,
    pub start: Address,
    /// From `start` to the end of what holds it.
    pub extent: Option<Extent>,
    /// The address less `start`.
    pub distance: i64,
    /// The one that `start` lies in, if the explorer knows it.
    pub allocation: Option<crate::KnownAllocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    /// As the program asked for it.
    Allocation(u64),
    /// The runtime rounds up, and may put several allocations in one.
    Mapping(u64),
}

impl Extent {
    pub fn bytes(self) -> u64 {
        let (Extent::Allocation(bytes) | Extent::Mapping(bytes)) = self;
        bytes
    }
}

/// The instruction that made a NaN out of numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NanOrigin {
    pub instruction: Claim<PlacedInstruction>,
    pub lanes: Vec<NanLane>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NanLane {
    pub id: LaneIdentity,
    /// Each as the instruction spells it, with its value.
    pub operands: Vec<(String, Claim<String>)>,
}

/// The host's call that launched a dispatch, as it was then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedLaunch {
    pub thread: TaskNumber,
    /// Among the recorded launches of its kernel, from 1. Unknown where the call does not name a kernel.
    pub ordinal: Option<u64>,
    pub stack: Stack,
}
