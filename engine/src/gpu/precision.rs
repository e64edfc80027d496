//! Whether a wave stops at the instruction that faults, or some way after it.

use anyhow::Result;
use wavebreak_api::{PreciseMemory, Precision};
use wavebreak_dbgapi::{self as dbgapi, Error, StopReasons};

use super::Gpu;
use super::faults::ARITHMETIC;

const OF_MEMORY: StopReasons =
    StopReasons::MEMORY_VIOLATION.union(StopReasons::ADDRESS_ERROR).union(StopReasons::WATCHPOINT);

impl Gpu {
    pub fn precision(&self) -> Precision {
        self.precision
    }

    pub fn precise_memory(&self) -> PreciseMemory {
        match self.process.supports_precise_memory() {
            _ if self.precision.memory => PreciseMemory::On,
            Ok(true) => PreciseMemory::Off,
            Ok(false) | Err(_) => PreciseMemory::Unsupported,
        }
    }

    /// Returns a warning for each wish that cannot be met. Until the runtime has started, none can.
    pub fn set_precision(&mut self, wanted: Precision) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        if !self.has_runtime() {
            return Ok(warnings);
        }
        type Setter = fn(&dbgapi::Process, dbgapi::Precision) -> Result<(), Error>;
        let kinds: [(_, _, _, Setter); 2] = [
            ("memory", wanted.memory, &mut self.precision.memory, dbgapi::Process::set_memory_precision),
            (
                "alu-exceptions",
                wanted.arithmetic,
                &mut self.precision.arithmetic,
                dbgapi::Process::set_alu_exceptions_precision,
            ),
        ];
        for (name, on, in_effect, set) in kinds.into_iter().filter(|(_, on, in_effect, _)| on != *in_effect) {
            match set(&self.process, if on { dbgapi::Precision::Precise } else { dbgapi::Precision::None }) {
                Ok(()) => *in_effect = on,
                Err(Error::NotSupported) => {
                    warnings
                        .push(format!("\"amdgpu precise-{name}\" has no effect: a GPU here cannot do it."));
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(warnings)
    }

    /// The warning that is due when a wave that stopped for `reasons` may have run past their cause.
    pub fn imprecision(&self, reasons: StopReasons) -> Option<String> {
        let name = if reasons.intersects(OF_MEMORY) {
            (!self.precision.memory).then_some("memory")
        } else {
            let ran_freely = reasons.intersects(ARITHMETIC) && !reasons.contains(StopReasons::SINGLE_STEP);
            (ran_freely && !self.precision.arithmetic).then_some("alu-exceptions")
        }?;
        Some(format!(
            "The wave may have run past the instruction that stopped it; see \"show amdgpu precise-{name}\"."
        ))
    }
}
