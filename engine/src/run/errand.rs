//! What a run has to see to on the GPU, beyond the plan of any one thread or wave.

use std::time::Instant;

use anyhow::Result;
use wavebreak_api::{CodeAddress, Task};

use super::Runner;
use super::dispatch::DispatchRun;
use super::into_kernel::IntoKernel;
use super::lockstep::Lockstep;
use crate::memory::Owner;

pub enum Errand {
    Lockstep(Lockstep),
    Dispatch(DispatchRun),
    IntoKernel(IntoKernel),
}

impl Errand {
    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Errand::Lockstep(lockstep) => lockstep.deadline(),
            Errand::Dispatch(dispatch) => Some(dispatch.deadline()),
            Errand::IntoKernel(step) => step.deadline(),
        }
    }
}

impl Runner<'_> {
    /// Call once all that have halted are judged. An errand may put off a finding, or make one.
    pub(super) fn tend_errand(&mut self) -> Result<()> {
        let Some(errand) = self.run.errand.take() else { return Ok(()) };
        self.run.errand = match errand {
            Errand::Lockstep(lockstep) => self.tend_lockstep(lockstep)?.map(Errand::Lockstep),
            Errand::Dispatch(dispatch) => self.tend_dispatch(dispatch)?.map(Errand::Dispatch),
            Errand::IntoKernel(step) => self.tend_step_into_kernel(step)?.map(Errand::IntoKernel),
        };
        if self.run.errand.is_none() {
            self.process.memory.lift(Owner::Errand);
        }
        Ok(())
    }

    /// The task is at one of the errand's sites.
    pub(super) fn meet_errand(&mut self, task: Task, pc: CodeAddress) -> Result<()> {
        let Some(mut errand) = self.run.errand.take() else { return Ok(()) };
        match &mut errand {
            Errand::Dispatch(dispatch) => self.meet_dispatch_run(dispatch, task, pc)?,
            Errand::IntoKernel(step) => self.meet_step_into_kernel(step, task)?,
            Errand::Lockstep(_) => {}
        }
        self.run.errand = Some(errand);
        Ok(())
    }
}
