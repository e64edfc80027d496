//! What a wave's faults and traps are to the user, and to the runtime.

use wavebreak_api::Signal;
use wavebreak_dbgapi::{Exceptions, StopReasons};

pub(super) const ARITHMETIC: StopReasons = StopReasons::FP_INPUT_DENORMAL
    .union(StopReasons::FP_DIVIDE_BY_0)
    .union(StopReasons::FP_OVERFLOW)
    .union(StopReasons::FP_UNDERFLOW)
    .union(StopReasons::FP_INEXACT)
    .union(StopReasons::FP_INVALID_OPERATION)
    .union(StopReasons::INT_DIVIDE_BY_0);

/// In ROCgdb's order of priority. ROCgdb gives the last two no signal; a wave cannot go on from either.
const FAULTS: [(StopReasons, i32, Exceptions); 8] = [
    (StopReasons::ADDRESS_ERROR, libc::SIGBUS, Exceptions::WAVE_ADDRESS_ERROR),
    (StopReasons::MEMORY_VIOLATION, libc::SIGSEGV, Exceptions::WAVE_MEMORY_VIOLATION),
    (StopReasons::ILLEGAL_INSTRUCTION, libc::SIGILL, Exceptions::WAVE_ILLEGAL_INSTRUCTION),
    (ARITHMETIC, libc::SIGFPE, Exceptions::WAVE_MATH_ERROR),
    (StopReasons::DEBUG_TRAP, libc::SIGTRAP, Exceptions::empty()),
    (StopReasons::TRAP, libc::SIGTRAP, Exceptions::WAVE_TRAP),
    (StopReasons::ASSERT_TRAP, libc::SIGABRT, Exceptions::WAVE_ABORT),
    (StopReasons::ECC_ERROR.union(StopReasons::FATAL_HALT), libc::SIGBUS, Exceptions::WAVE_ABORT),
];

pub(super) fn fault(reasons: StopReasons) -> Option<(Signal, Exceptions)> {
    FAULTS.iter().find(|fault| fault.0.intersects(reasons)).map(|fault| (Signal(fault.1), fault.2))
}

/// The signal that a wave's stop is reported as, if it is a fault or trap.
pub fn signal_for(reasons: StopReasons) -> Option<Signal> {
    fault(reasons).map(|(signal, _)| signal)
}
