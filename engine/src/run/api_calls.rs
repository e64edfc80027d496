//! Stops at API calls: those that fail, the next one, and the one that ends a frame.

use anyhow::{Result, ensure};
use wavebreak_api::{Api, Caught, CodeAddress, Event, Focus, Motion, StepUnit, Task};

use super::{Cause, Run, Runner};
use crate::calls::{Arrival, Goal};
use crate::memory::Owner;
use crate::process::Process;
use crate::shared::Shared;

/// A run that moves by API calls.
#[derive(Clone, Copy)]
pub struct CallStep {
    goal: Goal,
    /// Any thread may end a frame.
    thread: Option<Task>,
    left: u32,
}

impl CallStep {
    /// At an API call, `next` and `finish` move by calls and frames. Without frames, `finish` is as ever.
    pub fn plan(
        process: &mut Process,
        shared: &Shared,
        focus: Focus,
        motion: &Motion,
    ) -> Result<Option<CallStep>> {
        let is_in_thread = !focus.task.is_wave() && focus.frame.0 == 0;
        let is_at_call = is_in_thread
            && process.pc(focus.task).is_ok_and(|pc| process.modules.api_function_at(pc).is_some());
        let terminators = &shared.settings.frame_terminators;
        let to_frame_end = Some(CallStep { goal: Goal::FrameEnd, thread: None, left: 1 });
        Ok(match *motion {
            Motion::Step { unit: StepUnit::LineOver, count } if is_at_call => {
                Some(CallStep { goal: Goal::AnyCall, thread: Some(focus.task), left: count })
            }
            Motion::Finish if is_at_call && process.has_frames(terminators) => {
                shared.emit(Event::Notice("Run till the end of the frame.".into()));
                to_frame_end
            }
            Motion::FinishFrame => {
                ensure!(
                    process.has_frames(terminators),
                    "The program has loaded nothing that ends a frame ({}); see \"help set frame-terminators\".",
                    terminators.0.join(", ")
                );
                to_frame_end
            }
            _ => None,
        })
    }
}

impl Run {
    /// `$_hiperr` and its kin hold an error only at the stop for it.
    pub(super) fn forget_api_errors(shared: &mut Shared) {
        [Api::OpenCl, Api::OpenGl, Api::Hip]
            .into_iter()
            .for_each(|api| shared.session.remove(&error_variable(api)));
    }
}

impl Runner<'_> {
    pub(super) fn tend_calls(&mut self) -> Result<()> {
        self.process.tend_calls(self.shared, self.run.call_step.map(|step| step.goal))
    }

    /// A task has come to `pc`. Returns whether it is really there, and not on an errand for a catchpoint.
    pub(super) fn meet_api_call(&mut self, task: Task, pc: CodeAddress, is_stepped: bool) -> Result<bool> {
        let owners = self.process.memory.owners(pc);
        if owners.contains(&Owner::ApiReturn) {
            match self.process.meet_return(self.shared, task.number(), is_stepped)? {
                Arrival::Ordinary => {}
                Arrival::Diverted => return Ok(false),
                Arrival::Failed(error) => {
                    self.shared.session.set_integer(&error_variable(error.api), Some(error.code as i32));
                    if !self.test_catchpoints(task, &Caught::ApiError(error))? {
                        Run::forget_api_errors(self.shared);
                    }
                }
            }
        }
        Ok(true)
    }

    /// The thread is at a site of the run's goal. A breakpoint there takes precedence.
    pub(super) fn meet_call_step(&mut self, task: Task) -> Result<()> {
        let step = self.run.call_step.as_mut().filter(|step| step.thread.is_none_or(|own| own == task));
        if let Some(step) = step
            && self.process.is_programs_call(task)?
        {
            step.left = step.left.saturating_sub(1);
            if step.left == 0 {
                self.run.findings.entry(task).or_insert(Cause::ApiCall);
            }
        }
        Ok(())
    }
}

fn error_variable(api: Api) -> String {
    format!("_{}", api.error_word())
}
