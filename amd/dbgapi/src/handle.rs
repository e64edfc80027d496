//! The library's names for things. None is used twice, so a stale one gives an error.

use std::fmt;

macro_rules! handles {
    ($($(#[$meta:meta])* $visibility:vis $name:ident,)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        $visibility struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl crate::abi::Plain for $name {}
    )*};
}

handles! {
    pub AddressSpaceId,
    pub AgentId,
    pub ArchitectureId,
    /// A host breakpoint that the library asked its client for.
    pub BreakpointId,
    pub CodeObjectId,
    pub DispatchId,
    pub DisplacedSteppingId,
    pub EventId,
    pub(crate) ProcessId,
    pub QueueId,
    pub RegisterClassId,
    pub RegisterId,
    pub WatchpointId,
    pub WaveId,
    pub WorkGroupId,
}

impl AddressSpaceId {
    /// The memory that the host sees too. It has this handle on every architecture.
    pub const GLOBAL: AddressSpaceId = AddressSpaceId(1);
}
