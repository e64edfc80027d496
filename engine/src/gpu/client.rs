//! What the debug library may do to the process from inside our calls to it.

use std::rc::Rc;

use wavebreak_api::CodeAddress;
use wavebreak_dbgapi::{BreakpointId, Refused};

use crate::memory::{Memory, Owner, Trap};

pub struct Client(pub Rc<Memory>);

impl wavebreak_dbgapi::Client for Client {
    fn insert_breakpoint(&self, breakpoint: BreakpointId, address: u64) -> Result<(), Refused> {
        self.0.plant(CodeAddress(address), &Trap::Host, Owner::DebugLibrary(breakpoint)).map_err(|_| Refused)
    }

    fn remove_breakpoint(&self, breakpoint: BreakpointId) -> Result<(), Refused> {
        self.0.lift(Owner::DebugLibrary(breakpoint));
        Ok(())
    }

    fn read_memory(&self, address: u64, buffer: &mut [u8]) -> usize {
        self.0.read_fresh(address, buffer)
    }

    fn write_memory(&self, address: u64, bytes: &[u8]) -> usize {
        self.0.write(address, bytes).map_or(0, |()| bytes.len())
    }
}
