//! Carries out the plan of a step on a real thread or wave.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use wavebreak_api::{CodeAddress, Focus, FrameIndex, FrameKind, Task, TaskInfo};
use wavebreak_inspect::{FrameId, Machine, StackFrame};
use wavebreak_symbols::{Function, LoadedModule};

use super::probe::Probe;
use super::{Cause, Runner, regions};
use crate::code;
use crate::instruction::Flow;
use crate::memory::Owner;
use crate::plan::{Action, Plan, Position, RegionSites, Return, View};
use crate::process::Process;
use crate::shared::Shared;

pub struct Stepper {
    /// In its innermost frame.
    pub focus: Focus,
    /// A wave as it was at the start, to name it once it has ended.
    wave: Option<TaskInfo>,
    plan: Plan,
    pub awaiting: Awaiting,
    pub ending: Ending,
    pub first_frame: FrameId,
    pub first_pc: CodeAddress,
    /// For a wave.
    pub probe: Option<Probe>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Awaiting {
    /// The plan's next action.
    Decision,
    /// The end of one instruction.
    Step { from: CodeAddress },
    /// The return of a signal's handler, which has to come before the next instruction,
    Handler { to: CodeAddress, stack_pointer: u64 },
    /// and then the turn to execute that.
    Instruction,
    /// One of the plan's sites.
    Sites,
    /// It has arrived, and waits for the run's errand.
    Others,
}

/// How the arrival is reported.
pub enum Ending {
    Stepped,
    /// With the value that this function returned.
    Returned(Option<(LoadedModule, Arc<Function>)>),
}

impl Stepper {
    pub fn new(process: &mut Process, focus: Focus, plan: Plan, ending: Ending) -> Result<Stepper> {
        let focus = Focus { frame: FrameIndex(0), ..focus };
        Ok(Stepper {
            focus,
            wave: focus.task.is_wave().then(|| process.describe_task(focus.task, false)).transpose()?,
            plan,
            awaiting: Awaiting::Decision,
            ending,
            first_frame: process.frame(focus)?.id,
            first_pc: process.pc(focus.task)?,
            probe: None,
        })
    }
}

impl Runner<'_> {
    /// Asks the plan what is next, if it is its turn. Returns whether there is anything new to judge.
    pub(super) fn drive_stepper(&mut self) -> Result<bool> {
        let Some(stepper) = &mut self.run.stepper else { return Ok(false) };
        let task = stepper.focus.task;
        let known_action = match stepper.awaiting {
            Awaiting::Decision => stepper.plan.blind_action(),
            Awaiting::Instruction => Some(Action::Step),
            _ => return Ok(false),
        };
        let (pc, action) = match known_action {
            Some(action) => (self.process.pc(task)?, action),
            None => {
                let view = TaskView::new(self.process, self.shared, stepper.focus)?;
                (view.pc, stepper.plan.on_stop(&view))
            }
        };
        stepper.probe = task.is_wave().then(Probe::new);

        let sites = match action {
            Action::Done(arrival) => {
                self.run.findings.insert(task, Cause::Arrived(arrival));
                return Ok(true);
            }
            Action::Step
                if let Some(stack_pointer) = make_way_for_signal(self.process, self.shared, task, pc)? =>
            {
                stepper.awaiting = Awaiting::Handler { to: pc, stack_pointer };
                vec![pc]
            }
            Action::Step => {
                stepper.awaiting = Awaiting::Step { from: pc };
                Vec::new()
            }
            Action::RunTo(sites) => {
                stepper.awaiting = Awaiting::Sites;
                sites
            }
        };
        self.process.memory.lift_unless(Owner::Plan, |address| sites.contains(&address));
        let trap = self.process.trap_for(task);
        for site in sites {
            // A branch that leads nowhere faults by itself, if it is ever taken.
            if self.process.trap_at(site, &self.shared.library).is_ok_and(|found| found == trap) {
                self.process.memory.plant(site, &trap, Owner::Plan).context("Cannot step")?;
            }
        }
        match (task, stepper.awaiting) {
            (Task::Thread(number), Awaiting::Step { .. }) => {
                let tid = self.process.threads.numbered(number)?.tid;
                self.process.single_step(self.shared, tid, pc)?;
                Ok(true)
            }
            (Task::Thread(_), _) => self.watch_for_escapes().map(|()| false),
            (Task::Wave(_), _) => Ok(false),
        }
    }

    /// Returns whether the task is back at an instruction that it was judged at before a handler ran.
    pub(super) fn note_handlers_return(&mut self, task: Task, pc: CodeAddress) -> Result<bool> {
        let Some(stepper) = self.run.stepper.as_mut().filter(|stepper| stepper.focus.task == task) else {
            return Ok(false);
        };
        let Awaiting::Handler { to, stack_pointer } = stepper.awaiting else { return Ok(false) };
        // The handler may pass the same code.
        if pc == to && self.process.threads.numbered(task.number())?.stack_pointer()? == stack_pointer {
            stepper.awaiting = Awaiting::Instruction;
        }
        Ok(pc == to)
    }

    /// The stepped thread has come out of a `longjmp`, or into a handler of an exception.
    pub(super) fn note_landing(&mut self) -> Result<()> {
        self.process.memory.lift(Owner::Landing);
        let Some(stepper) = &mut self.run.stepper else { return Ok(()) };
        if stepper.plan.on_escape(&TaskView::new(self.process, self.shared, stepper.focus)?) {
            (stepper.awaiting, stepper.ending) = (Awaiting::Decision, Ending::Stepped);
        }
        Ok(())
    }

    /// The end of a wave answers its step. A thread's does not: the rest of the program runs on.
    pub(super) fn notice_stepper_gone(&mut self) {
        let Some(stepper) = self.run.stepper.take_if(|stepper| !self.process.has_task(stepper.focus.task))
        else {
            return;
        };
        self.process.memory.lift(Owner::Plan);
        if let Some(wave) = stepper.wave {
            self.run.findings.insert(stepper.focus.task, Cause::WaveEnded(Box::new(wave)));
        }
    }
}

/// If a step has put a signal off, has the thread run into a site at its own pc, so that it takes the signal on the
/// way. Returns its stack pointer then.
fn make_way_for_signal(
    process: &mut Process,
    shared: &Shared,
    task: Task,
    pc: CodeAddress,
) -> Result<Option<u64>> {
    let Task::Thread(number) = task else { return Ok(None) };
    if !process.threads.numbered(number)?.has_put_off_signal || process.trap_at(pc, &shared.library).is_err()
    {
        return Ok(None);
    }
    let thread = process.threads.numbered(number)?;
    thread.state.seen_at = None;
    thread.stack_pointer().map(Some)
}

/// The focused frame or, if that is an inlined call, the function that holds it.
pub fn physical_frame(process: &mut Process, focus: Focus) -> Option<Rc<StackFrame>> {
    // A region may have been inlined into a part of itself that is folded away.
    let (_, found) = process
        .frames(focus)
        .find(|(_, frame)| frame.kind != FrameKind::Inlined || frame.region().is_some())?;
    Some(Rc::new(found.physical()))
}

/// How the focused frame, which is not an inlined call, returns.
pub fn return_of(process: &mut Process, focus: Focus) -> Option<Return> {
    let (machine, frame) = (process.machine(focus.task).ok()?, process.frame(focus).ok()?);
    let caller = match frame.region() {
        // Through the frames that are folded away.
        Some(region) if region.is_fallback => {
            process.frame(Focus { frame: FrameIndex(focus.frame.0 + 1), ..focus }).ok()?.physical()
        }
        _ => frame.physical_caller(&*machine, &process.modules)?,
    };
    Some(Return { address: caller.pc, frame: caller.id, from: Some(frame.id) })
}

struct TaskView<'a> {
    process: RefCell<&'a mut Process>,
    shared: &'a Shared,
    machine: Rc<dyn Machine>,
    focus: Focus,
    pc: CodeAddress,
    frame: Rc<StackFrame>,
}

impl<'a> TaskView<'a> {
    fn new(process: &'a mut Process, shared: &'a Shared, focus: Focus) -> Result<TaskView<'a>> {
        let machine = process.machine(focus.task)?;
        let frame = physical_frame(process, focus).context("No stack.")?;
        Ok(TaskView { process: RefCell::new(process), shared, pc: machine.pc()?, machine, focus, frame })
    }
}

impl View for TaskView<'_> {
    fn pc(&self) -> CodeAddress {
        self.pc
    }

    fn is_active(&self) -> bool {
        self.machine.wave().zip(self.focus.lane).is_none_or(|(wave, lane)| wave.info.active.contains(lane))
    }

    fn frame(&self) -> FrameId {
        self.frame.id
    }

    fn caller(&self) -> Option<Return> {
        return_of(&mut self.process.borrow_mut(), Focus { frame: self.frame.index, ..self.focus })
    }

    fn position(&self, address: CodeAddress) -> Position {
        code::position_for_step(&self.process.borrow().modules, address, &self.shared.skips)
    }

    fn instruction(&self, address: CodeAddress) -> Option<(u64, Flow)> {
        self.process.borrow_mut().code(self.focus.task, &self.shared.library).ok()?.flow(address)
    }

    fn region_sites(&self, enters: bool) -> RegionSites {
        let focus = Focus { frame: self.frame.index, ..self.focus };
        regions::sites_for_step(&mut self.process.borrow_mut(), focus, self.pc, enters)
    }

    fn after_prologue(&self, entry: CodeAddress) -> CodeAddress {
        let process = self.process.borrow();
        process
            .modules
            .at(entry)
            .map_or(entry, |loaded| loaded.to_run_time(loaded.module.after_prologue(loaded.to_file(entry))))
    }
}
