//! Why a wave stopped running.

use crate::Access;

/// The pc is past the instruction concerned, unless a variant says that it is at it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    BudgetSpent,
    /// `s_endpgm`. The pc is at it.
    End,
    /// Run the wave again once its whole work-group has arrived.
    Barrier,
    /// `ds_gws_barrier`. Run the wave again once this many other waves of its dispatch have arrived.
    GridBarrier {
        others: u32,
    },
    /// The wave is waiting for something: let others run.
    Sleep,
    /// STATUS.HALT is set, outside the trap handler.
    Halted,
    /// `s_trap`. The pc is at it.
    Trap {
        id: u8,
    },
    /// `s_sendmsg` raised an interrupt, whose payload is m0.
    Interrupt {
        payload: u32,
    },
    /// One instruction ran under MODE's single-step bit. TRAPSTS is up to date.
    Stepped,
    /// An access hit a watchpoint, and MODE asks for a trap. TRAPSTS is up to date.
    Watch,
    /// An arithmetic exception that MODE enables. TRAPSTS is up to date.
    Arithmetic,
    /// The pc is at the instruction, and TRAPSTS is unchanged. To report the fault late, go on at `next_pc`.
    Fault {
        fault: Fault,
        next_pc: u64,
    },
    /// No such instruction, or one that is not simulated. The pc is at it, and TRAPSTS is unchanged.
    Illegal {
        instruction: Box<str>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub address: u64,
    pub access: Access,
    pub kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// A page fault: nothing is mapped there.
    Unmapped,
    /// A page fault: the page may not be written.
    ReadOnly,
    /// An address error: outside every aperture, beyond the work-group's LDS, or a misaligned atomic.
    Address,
}
