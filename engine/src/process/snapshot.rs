//! What has been read of stopped threads and waves. It holds until anything runs or is changed.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use anyhow::{Context as _, Result, ensure};
use rustc_hash::FxHashMap;
use wavebreak_api::{
    Focus, Frame, FrameIndex, Lane, LaneMask, StackEnd, Task, TaskDetail, TaskInfo, WaveInfo,
};
use wavebreak_inspect::{CallStack, Context, Machine, Session, StackFrame};

use super::Process;
use crate::code;
use crate::host::machine::ThreadMachine;

/// Going through every wave of a full GPU must not keep them all.
const MOST_KEPT: usize = 1024;

#[derive(Default)]
pub struct Snapshot {
    machines: FxHashMap<Task, Rc<dyn Machine>>,
    stacks: FxHashMap<(Task, Option<Lane>), CallStack>,
}

impl Process {
    pub fn forget(&mut self) {
        self.snapshot.machines.clear();
        self.snapshot.stacks.clear();
        self.memory.forget();
    }

    pub fn machine(&mut self, task: Task) -> Result<Rc<dyn Machine>> {
        if let Some(machine) = self.snapshot.machines.get(&task) {
            return Ok(Rc::clone(machine));
        }
        if let Task::Wave(number) = task {
            self.consult_launcher(number);
        }
        let machine: Rc<dyn Machine> = match (task, &self.gpu) {
            (Task::Wave(number), Some(gpu)) => Rc::new(gpu.machine(number, &self.modules)?),
            _ => {
                let thread = self.threads.numbered(task.number())?;
                let entry = self.modules.program().map(|program| program.to_run_time(program.module.entry()));
                Rc::new(ThreadMachine::new(
                    thread,
                    Rc::clone(&self.memory),
                    entry.unwrap_or_default(),
                    self.cancellation.clone(),
                )?)
            }
        };
        if self.snapshot.machines.len().max(self.snapshot.stacks.len()) >= MOST_KEPT {
            self.forget();
        }
        self.snapshot.machines.insert(task, Rc::clone(&machine));
        Ok(machine)
    }

    pub(super) fn machine_in_lane(&mut self, focus: Focus) -> Result<Rc<dyn Machine>> {
        let machine = self.machine(focus.task)?;
        if let Some((wave, lane)) = machine.wave().zip(focus.lane) {
            ensure!(u32::from(lane.0) < wave.info.size, "Lane {lane} does not exist on this thread.");
        }
        Ok(machine)
    }

    /// The focused frame, or how the stack ends before it.
    pub fn try_frame(&mut self, focus: Focus) -> Result<Result<Rc<StackFrame>, StackEnd>> {
        let machine = self.machine_in_lane(focus)?;
        let key = (focus.task, focus.lane);
        let hidden = if self.snapshot.stacks.contains_key(&key) { 0 } else { self.hidden_calls(focus.task)? };
        let stack = match self.snapshot.stacks.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(CallStack::new(focus.lane, hidden)),
        };
        let frame = stack.frame(&*machine, &self.modules, focus.frame);
        Ok(frame.ok_or_else(|| stack.end().unwrap_or(StackEnd::Outermost)))
    }

    pub fn frame(&mut self, focus: Focus) -> Result<Rc<StackFrame>> {
        self.try_frame(focus)?.ok().with_context(|| format!("No frame at level {}.", focus.frame))
    }

    /// From the focused frame outward, each with the focus on it.
    pub fn frames(&mut self, first: Focus) -> impl Iterator<Item = (Focus, Rc<StackFrame>)> {
        let focuses = (first.frame.0..).map(move |index| Focus { frame: FrameIndex(index), ..first });
        focuses.map_while(|focus| Some((focus, self.frame(focus).ok()?)))
    }

    /// How many of the innermost inlined calls are not shown as frames, since they have not begun.
    pub fn hidden_calls(&mut self, task: Task) -> Result<usize> {
        let pc = self.machine(task)?.pc()?;
        Ok(match self.state(task)?.hidden_calls {
            Some((address, count)) if address == pc => count,
            _ => code::position(&self.modules, pc).calls_beginning(),
        })
    }

    pub fn inspect<T>(
        &mut self,
        focus: Focus,
        session: &mut Session,
        work: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        let (machine, frame) = (self.machine(focus.task)?, self.frame(focus)?);
        work(&mut Context {
            machine: &*machine,
            modules: &self.modules,
            frame: Some(&frame),
            focus: Some(focus),
            session,
        })
    }

    pub fn describe_frame(&mut self, focus: Focus, session: &mut Session) -> Result<Frame> {
        self.inspect(focus, session, |context| context.describe_frame())
    }

    /// A task's innermost frame. For a wave, in `preferred` if that is among `lanes`, and else in the first.
    pub fn focus_on(&self, task: Task, lanes: LaneMask, preferred: Option<Lane>) -> Focus {
        let lane =
            preferred.filter(|&lane| lanes.contains(lane)).or(lanes.lanes().next()).unwrap_or_default();
        Focus { process: self.id, task, lane: task.is_wave().then_some(lane), frame: FrameIndex(0) }
    }

    /// Without its frame.
    pub fn describe_task(&mut self, task: Task, running: bool) -> Result<TaskInfo> {
        let (name, detail, lanes) = match (task, &self.gpu) {
            (Task::Wave(number), Some(gpu)) => {
                let active = if running { LaneMask::default() } else { gpu.active_lanes(number)? };
                let info = WaveInfo { active, ..gpu.wave(number)?.info.clone() };
                (gpu.wave_name(number, &self.modules)?, TaskDetail::Wave(info), active)
            }
            _ => {
                let thread = self.threads.numbered(task.number())?;
                (thread.name(), TaskDetail::Thread(thread.info()), LaneMask::default())
            }
        };
        Ok(TaskInfo { focus: self.focus_on(task, lanes, None), name, detail, running, frame: None })
    }

    /// In the order of their numbers.
    pub fn host_threads(&self) -> Vec<Task> {
        let mut threads: Vec<_> = self.threads.iter().map(|thread| Task::Thread(thread.number)).collect();
        threads.sort_by_key(|thread| thread.number());
        threads
    }

    /// The same, with the waves.
    pub fn tasks(&self) -> Vec<Task> {
        let waves = self.gpu.iter().flat_map(|gpu| gpu.waves()).map(|wave| Task::Wave(wave.number));
        let mut tasks: Vec<_> = self.host_threads().into_iter().chain(waves).collect();
        tasks.sort_by_key(|task| task.number());
        tasks
    }
}
