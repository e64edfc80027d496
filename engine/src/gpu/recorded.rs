//! The GPU side of a core file: reading its waves back, and taking their state down for one.

use std::rc::Rc;

use anyhow::Result;
use wavebreak_dbgapi::{BreakpointId, Client, CoreState, Progress, Refused, WaveCreation};

use super::{DebugLibrary, Gpu};
use crate::host::loader::{self, R_DEBUG_BYTES};
use crate::memory::Memory;
use crate::task::TaskNumbers;

/// That of the `r_debug` of every runtime that writes core files.
const LIST_VERSION: u8 = 10;

impl Gpu {
    pub fn open_core(
        library: &Rc<DebugLibrary>,
        state: CoreState,
        memory: &Rc<Memory>,
        numbers: TaskNumbers,
    ) -> Result<Gpu> {
        let list = state.code_object_list;
        let lost_list = loader::read_list(memory, list).is_err().then_some(list);
        let client = Rc::new(Reader { memory: Rc::clone(memory), lost_list });
        let process = library.get()?.open_core(state.into_note(), client)?;
        // So that the library is never asked for either.
        let (progress, creation) = (Progress::NoForward, WaveCreation::Stop);
        let mut gpu = Gpu::new(process, library, memory, numbers);
        (gpu.progress, gpu.creation) = (progress, creation);
        Ok(gpu)
    }

    /// Runs `work` with the state of every wave in the process's memory, and with the note for a core
    /// file if the runtime has started. All waves are stopped.
    pub fn frozen<T>(&mut self, work: impl FnOnce(Option<Vec<u8>>) -> Result<T>) -> Result<T> {
        if !self.has_runtime() {
            return work(None);
        }
        self.request_stop(|_| true)?;
        self.process.freeze()?;
        let outcome = self.process.core_state().map_err(Into::into).and_then(|state| work(Some(state)));
        self.process.unfreeze()?;
        outcome
    }
}

struct Reader {
    memory: Rc<Memory>,
    /// Where the list of code objects was, if it is not in the core. The library does nothing without
    /// one, so it is shown an empty one.
    lost_list: Option<u64>,
}

impl Client for Reader {
    fn insert_breakpoint(&self, _: BreakpointId, _: u64) -> Result<(), Refused> {
        Err(Refused)
    }

    fn remove_breakpoint(&self, _: BreakpointId) -> Result<(), Refused> {
        Err(Refused)
    }

    fn read_memory(&self, address: u64, buffer: &mut [u8]) -> usize {
        // The library reads whole cache lines, so the list may be anywhere in the buffer.
        let end = address.saturating_add(buffer.len() as u64);
        let is_asked_for = |&list: &u64| list < end && address < list.saturating_add(R_DEBUG_BYTES);
        let Some(list) = self.lost_list.filter(is_asked_for) else {
            return self.memory.read_fresh(address, buffer);
        };
        (address..end)
            .zip(&mut *buffer)
            .for_each(|(at, byte)| *byte = if at == list { LIST_VERSION } else { 0 });
        buffer.len()
    }

    fn write_memory(&self, _: u64, _: &[u8]) -> usize {
        0
    }
}
