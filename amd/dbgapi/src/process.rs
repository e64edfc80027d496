//! Attaching to the GPU side of a process, and the settings that hold for all of it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::os::fd::{BorrowedFd, RawFd};
use std::rc::Rc;

use crate::abi::callbacks::{Attachment, Target};
use crate::abi::query::{self, process};
use crate::handle::ProcessId;
use crate::{AgentState, Client, Error, Library, Result};

/// The release that brought precise arithmetic exceptions, and renumbered the process's queries.
const PRECISE_ALU_MINOR: u32 = 77;

enumeration! {
    pub enum Progress = "PROGRESS" {
        Normal = 0,
        /// The library may leave queues suspended between calls, which makes many calls cheap.
        /// A wave that is resumed or stepped may then not move until progress is normal again.
        NoForward = 1,
    }
}

enumeration! {
    pub enum WaveCreation = "WAVE_CREATION" {
        Normal = 0,
        Stop = 1,
    }
}

enumeration! {
    /// Whether a wave stops at the instruction that caused an exception, or runs faster and later.
    pub enum Precision = "MEMORY_PRECISION" {
        None = 0,
        Precise = 1,
    }
}

/// The GPU side of one process. Dropping it detaches, which lets every stopped wave go.
pub struct Process {
    pub(crate) library: Library,
    pub(crate) id: ProcessId,
    notifier: RawFd,
    attached: bool,
    frozen: Cell<bool>,
    _client: Rc<dyn Client>,
}

impl Library {
    /// The calling thread must be tracing `pid`. With no GPU driver this succeeds, with no agents.
    pub fn attach(&self, pid: i32, client: Rc<dyn Client>) -> Result<Process> {
        self.attach_to(Target::Live { pid }, client)
    }

    /// Opens a core file, given what [`Process::core_state`] once returned.
    pub fn open_core(&self, state: Vec<u8>, client: Rc<dyn Client>) -> Result<Process> {
        self.attach_to(Target::Core { state }, client)
    }

    fn attach_to(&self, target: Target, client: Rc<dyn Client>) -> Result<Process> {
        self.take_failure();
        let attachment = self.keep(Attachment { target, client: Rc::downgrade(&client) });
        // SAFETY: the attachment outlives the library's use of it.
        let id = self.answer(|api, id| unsafe { (api.process_attach)(attachment, id) })?;
        let frozen = Cell::new(false);
        let mut process =
            Process { library: self.clone(), id, notifier: 0, attached: true, frozen, _client: client };
        process.notifier = self.get(id, process::NOTIFIER)?;
        Ok(process)
    }
}

impl Process {
    pub fn library(&self) -> &Library {
        &self.library
    }

    /// As dropping does, but says if it failed.
    pub fn detach(mut self) -> Result<()> {
        self.detach_once()
    }

    fn detach_once(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.attached) {
            return Ok(());
        }
        let detached = self.library.call(|api| (api.process_detach)(self.id));
        self.library.take_failure();
        if detached.is_err() {
            // The library keeps what is left of the process, and crashes when it comes to destroy that.
            crate::abi::skip_exit_handlers();
        }
        detached
    }

    /// Readable when there may be events. Call [`Process::clear_notifier`], then take them all.
    pub fn notifier(&self) -> BorrowedFd<'_> {
        // SAFETY: the library keeps it open until we detach.
        unsafe { BorrowedFd::borrow_raw(self.notifier) }
    }

    pub fn clear_notifier(&self) {
        let mut bytes = [0u8; 256];
        // SAFETY: the buffer has that length. The library opened the pipe as non-blocking.
        while unsafe { libc::read(self.notifier, bytes.as_mut_ptr().cast(), bytes.len()) } > 0 {}
    }

    pub fn set_progress(&self, progress: Progress) -> Result<()> {
        self.library.call(|api| (api.process_set_progress)(self.id, progress))
    }

    pub fn set_wave_creation(&self, creation: WaveCreation) -> Result<()> {
        self.library.call(|api| (api.process_set_wave_creation)(self.id, creation))
    }

    pub fn supports_precise_memory(&self) -> Result<bool> {
        Ok(self.library.get(self.id, process::PRECISE_MEMORY_SUPPORTED)?
            && self.driver_may_grant_precision()?)
    }

    /// Fails with [`Error::NotSupported`] unless every agent can do it.
    pub fn set_memory_precision(&self, precision: Precision) -> Result<()> {
        if precision == Precision::Precise && !self.supports_precise_memory()? {
            return Err(Error::NotSupported);
        }
        self.library.call(|api| (api.set_memory_precision)(self.id, precision))
    }

    pub fn supports_precise_alu_exceptions(&self) -> Result<bool> {
        Ok(self.library.version().minor >= PRECISE_ALU_MINOR
            && self.library.get(self.id, process::PRECISE_ALU_EXCEPTIONS_SUPPORTED)?
            && self.driver_may_grant_precision()?)
    }

    /// Fails with [`Error::NotSupported`] unless the library and every agent can do it.
    pub fn set_alu_exceptions_precision(&self, precision: Precision) -> Result<()> {
        if precision == Precision::Precise && !self.supports_precise_alu_exceptions()? {
            return Err(Error::NotSupported);
        }
        let set = self.library.functions().set_alu_exceptions_precision;
        set.map_or(Ok(()), |set| self.library.call(|_| set(self.id, precision)))
    }

    /// The library considers only the agents that it supports. The driver refuses unless all can be precise,
    /// and the library takes that as fatal.
    fn driver_may_grant_precision(&self) -> Result<bool> {
        Ok(!self.has_agent(|agent| agent.state != AgentState::Supported)?)
    }

    /// Writes all of the GPU's state back to memory, for a core file. Waves and their creation
    /// must be stopped, and progress off.
    pub fn freeze(&self) -> Result<()> {
        self.library.call(|api| (api.process_freeze)(self.id)).map(|()| self.frozen.set(true))
    }

    pub fn unfreeze(&self) -> Result<()> {
        self.library.call(|api| (api.process_unfreeze)(self.id)).map(|()| self.frozen.set(false))
    }

    /// What a core file needs besides memory. The process must be frozen.
    pub fn core_state(&self) -> Result<Vec<u8>> {
        // The library would report this as a fatal error.
        if !self.frozen.get() {
            return Err(Error::ProcessNotFrozen);
        }
        let is_old = self.library.version().minor < PRECISE_ALU_MINOR;
        self.library.get(self.id, if is_old { query::OLD_CORE_STATE } else { process::CORE_STATE })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Nobody is left to tell; `detach` is for those who want to know.
        let _ = self.detach_once();
    }
}
