//! The identity of a frame, by which stepping tells a call from a return.

use wavebreak_api::{Address, CodeAddress, Space};

/// The same at every instruction of one call, its prologue and epilogue included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameId {
    /// The stack pointer before the call, or `None` if the function could not be unwound.
    pub cfa: Option<Address>,
    /// The entry of the function, or of this copy of it if it is inlined; 0 if it has no symbol.
    pub function: CodeAddress,
    /// 0 in the physical function, 1 in a call inlined into it, and so on.
    pub inline_depth: u16,
    /// The physical function is a kernel. One that needs no stack has the same CFA as its callees.
    pub in_kernel: bool,
}

impl FrameId {
    /// Whether this frame is deeper in the stack than `other`; `false` where that is unknown.
    pub fn is_inner_to(self, other: FrameId) -> bool {
        if self.in_kernel != other.in_kernel {
            return other.in_kernel;
        }
        let (Some(own), Some(others)) = (self.cfa, other.cfa) else { return false };
        if own == others {
            self.inline_depth > other.inline_depth
        } else if own.space == Space::Global {
            own.offset < others.offset
        } else {
            own.offset > others.offset
        }
    }
}
