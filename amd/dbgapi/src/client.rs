//! What the library asks of the debugger.

use crate::BreakpointId;

/// The client could not do what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refused;

/// The host side of one process.
///
/// The library calls these from inside our calls to it, so they must not need anything that such
/// a caller has borrowed, and cannot call the library. A panic in one goes on once the library
/// has returned.
pub trait Client {
    /// Hits are then told to [`Process::report_breakpoint_hit`](crate::Process::report_breakpoint_hit).
    fn insert_breakpoint(&self, breakpoint: BreakpointId, address: u64) -> Result<(), Refused>;

    fn remove_breakpoint(&self, breakpoint: BreakpointId) -> Result<(), Refused>;

    /// Returns how many leading bytes were read. The library asks for all of a core file's memory, and before
    /// 0.78 for what it cannot reach of a live process's through `/proc/PID/mem`.
    fn read_memory(&self, address: u64, buffer: &mut [u8]) -> usize;

    /// Returns how many leading bytes were written.
    fn write_memory(&self, address: u64, bytes: &[u8]) -> usize;
}
