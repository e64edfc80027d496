//! Registers and their contents.

use serde::{Deserialize, Serialize};

use crate::SymbolOffset;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Register {
    /// Without the `$`.
    pub name: String,
    pub group: RegisterGroup,
    pub shape: RegisterShape,
    /// Little-endian; absent when the focused frame's value was not saved.
    pub bytes: Option<Vec<u8>>,
    /// What a code pointer points to.
    pub symbol: Option<SymbolOffset>,
    /// The variables of the focused frame that live in it.
    pub variables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RegisterGroup {
    /// The host's integer registers, which a bare `info registers` shows.
    General,
    /// x87.
    Float,
    /// A wave's pc, exec, vcc, status and the like.
    Special,
    Scalar,
    /// A wave's VGPRs; the host's SSE and AVX registers.
    Vector,
    Accumulator,
    /// What only the trap handler or the operating system cares about.
    System,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RegisterShape {
    Signed,
    Unsigned,
    CodePointer,
    DataPointer,
    /// x87's 80 bits.
    Float,
    Flags(Vec<FlagField>),
    /// One bit for each lane.
    LaneMask,
    /// 32 bits for each lane.
    PerLane,
    /// SSE and AVX: elements of any width.
    Packed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlagField {
    pub name: String,
    pub first_bit: u8,
    pub width: u8,
}
