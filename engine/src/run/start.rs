//! Turns a request to resume into a run.

use anyhow::{Context, Result, ensure};
use wavebreak_api::{
    CodeAddress, DispatchId, Event, Focus, FrameIndex, FrameKind, LaneMask, Motion, PlaceSpec, Signal,
    StepUnit, StepWidth, Task, TaskNumber,
};

use super::api_calls::CallStep;
use super::errand::Errand;
use super::into_kernel::IntoKernel;
use super::lanes::count_resident_launches;
use super::lockstep::Lockstep;
use super::scope::{Members, Scope};
use super::stepper::{Ending, Stepper, physical_frame, return_of};
use super::{Cause, Run};
use crate::breakpoint::{Locator, unknown_place};
use crate::code;
use crate::memory::Owner;
use crate::plan::{CodeKind, Plan, Return};
use crate::process::Process;
use crate::shared::Shared;

impl Run {
    /// For a process that is at its first instruction.
    pub fn from_entry(focus: Focus, stop_at_entry: bool) -> Run {
        let mut run = Run::new(focus);
        run.findings.extend(stop_at_entry.then_some((focus.task, Cause::Entry)));
        run
    }

    /// For a process that has just been seized, or a core file that may name a signal: it only reports the stop.
    pub fn as_found(focus: Focus, signal: Option<Signal>) -> Run {
        let mut run = Run::new(focus);
        run.findings.insert(focus.task, signal.map_or(Cause::Attached, Cause::Signal));
        run
    }

    /// For a process that runs because a relative does.
    pub fn alongside(process: &mut Process, shared: &mut Shared) -> Run {
        prepare(process, shared).unwrap_or_else(|error| shared.warn(format!("{error:#}")));
        let task = process.tasks().first().copied().unwrap_or(Task::Thread(TaskNumber(1)));
        Run::new(process.focus_on(task, LaneMask::default(), None))
    }

    /// Whether the host's threads move, which may wait for other processes.
    pub fn frees_host(&self) -> bool {
        self.scope.threads.admits_newcomers()
    }

    pub fn begin(process: &mut Process, shared: &mut Shared, focus: Focus, motion: Motion) -> Result<Run> {
        process.memory.target.live()?;
        process.explorer.has_stopped = true;
        prepare(process, shared)?;
        let mut run = Run::new(focus);
        let steps_into = matches!(motion, Motion::Step { unit: StepUnit::LineInto, .. });
        Run::forget_api_errors(shared);
        run.call_step = CallStep::plan(process, shared, focus, &motion)?;
        let (plan, ending) = match motion {
            _ if run.call_step.is_some() => (None, Ending::Stepped),
            Motion::Jump(place) => {
                jump(process, shared, focus, &place)?;
                return Ok(run);
            }
            Motion::Continue | Motion::FinishFrame => (None, Ending::Stepped),
            Motion::Deliver(signal) => {
                let state = process.state(focus.task)?;
                let is_own = signal.is_none() || signal == state.signal;
                ensure!(
                    is_own || !focus.task.is_wave(),
                    "A wave can only be given the signal that it stopped for."
                );
                state.signal = signal;
                (None, Ending::Stepped)
            }
            Motion::Step { unit, count } => {
                (Some(plan_steps(process, shared, focus, unit, count)?), Ending::Stepped)
            }
            Motion::ToWorkItem { dispatch, item } => {
                run.follow_dispatch(process, shared, dispatch, Some(item))?;
                (None, Ending::Stepped)
            }
            Motion::Finish if let Some(dispatch) = dispatch_of_kernel_frame(process, focus) => {
                run.follow_dispatch(process, shared, dispatch, None)?;
                (None, Ending::Stepped)
            }
            Motion::Finish => plan_finish(process, focus).map(|(plan, ending)| (Some(plan), ending))?,
            Motion::Until(place) => {
                (Some(plan_reach(process, shared, focus, place, false)?), Ending::Stepped)
            }
            Motion::Advance(place) => {
                (Some(plan_reach(process, shared, focus, place, true)?), Ending::Stepped)
            }
        };
        if let Some(plan) = plan {
            run.stepper = Some(Stepper::new(process, focus, plan, ending)?);
            if focus.task.is_wave() {
                run.set_width(shared.settings.step_width, process.pc(focus.task)?);
            } else if steps_into {
                run.errand = IntoKernel::begin(process, focus)?.map(Errand::IntoKernel);
            }
        }
        // They stay from one step of a thread to the next.
        if run.stepper.is_none() || focus.task.is_wave() {
            process.memory.lift(Owner::Escape);
        }
        // As in gdb, a breakpoint at the focused task's own pc does not stop it again.
        if process.has_task(focus.task) {
            process.state(focus.task)?.seen_at = Some(process.pc(focus.task)?);
        }
        Ok(run)
    }

    /// At every width the focused wave goes first.
    fn set_width(&mut self, width: StepWidth, pc: CodeAddress) {
        let threads = if matches!(width, StepWidth::Process | StepWidth::Group) {
            Members::all()
        } else {
            Members::only([])
        };
        self.scope = Scope { threads, waves: Members::only([self.origin.task]) };
        self.errand = (width != StepWidth::Wave).then(|| Errand::Lockstep(Lockstep::from(pc)));
    }
}

/// Applies what the user has changed during the stop.
fn prepare(process: &mut Process, shared: &mut Shared) -> Result<()> {
    withhold_signals(process, shared);
    process.track_known_libraries(shared);
    count_resident_launches(process, shared);
    super::nan::update_traps(process, shared)
}

/// What `handle` says now counts, not what it said at the stop.
fn withhold_signals(process: &mut Process, shared: &Shared) {
    for thread in process.threads.iter_mut() {
        thread.state.signal.take_if(|signal| !shared.settings.handling(*signal).pass);
    }
}

fn dispatch_of_kernel_frame(process: &mut Process, focus: Focus) -> Option<DispatchId> {
    let frame = process.frame(focus).ok()?;
    (frame.region().is_some() || (frame.id.in_kernel && frame.kind != FrameKind::Inlined)).then_some(())?;
    Some(process.machine(focus.task).ok()?.wave()?.info.position?.dispatch)
}

fn plan_steps(
    process: &mut Process,
    shared: &Shared,
    focus: Focus,
    unit: StepUnit,
    count: u32,
) -> Result<Plan> {
    let pc = process.pc(focus.task)?;
    let by_line = !matches!(unit, StepUnit::InstructionInto | StepUnit::InstructionOver);
    if by_line && let Some(to) = return_to_waiting_frame(process, focus) {
        return Ok(Plan::steps(unit, count, 0).after(to));
    }
    let is_at_call = process.modules.api_function_at(pc).is_some();
    if by_line && !is_at_call && code::position(&process.modules, pc).kind == CodeKind::WithoutLines {
        let name =
            process.modules.symbol_offset(pc.0).map_or_else(|| format!("at {pc}"), |symbol| symbol.name);
        let text = format!(
            "Single stepping until exit from function {name},\nwhich has no line number information."
        );
        text.lines().for_each(|line| shared.emit(Event::Notice(line.into())));
    }
    Ok(Plan::steps(unit, count, process.hidden_calls(focus.task)?))
}

/// The end of a wave leaves the focus on the frame that waits for the GPU, and steps go on from there.
fn return_to_waiting_frame(process: &mut Process, focus: Focus) -> Option<Return> {
    let callee = Focus { frame: FrameIndex(focus.frame.0.checked_sub(1)?), ..focus };
    process.host_frame().filter(|own| own.calls_runtime && own.focus == focus)?;
    return_of(process, callee)
}

fn plan_finish(process: &mut Process, focus: Focus) -> Result<(Plan, Ending)> {
    let frame = process.frame(focus)?;
    if frame.kind == FrameKind::Inlined {
        // First back into the function that holds it, if that has called another.
        let inner = (0..focus.frame.0).rev().map(|index| Focus { frame: FrameIndex(index), ..focus });
        let callee = inner
            .into_iter()
            .find(|&inner| process.frame(inner).is_ok_and(|frame| frame.kind != FrameKind::Inlined));
        let first = callee.and_then(|callee| return_of(process, callee));
        return Ok((Plan::finish_inlined(frame.id.inline_depth.into(), first), Ending::Returned(None)));
    }
    let has_caller = process.frame(Focus { frame: FrameIndex(focus.frame.0 + 1), ..focus }).is_ok();
    let to = return_of(process, focus)
        .filter(|_| has_caller)
        .context("\"finish\" not meaningful in the outermost frame.")?;
    let function = frame.module().cloned().zip(frame.function().cloned());
    Ok((Plan::finish(to), Ending::Returned(function)))
}

fn plan_reach(
    process: &mut Process,
    shared: &mut Shared,
    focus: Focus,
    place: PlaceSpec,
    in_callees: bool,
) -> Result<Plan> {
    let addresses = addresses_for(process, shared, focus, &place)?;
    let frame = physical_frame(process, focus).context("No stack.")?;
    Ok(Plan::reach(addresses, in_callees, return_of(process, Focus { frame: frame.index, ..focus })))
}

/// Only within the function: in another, the stack would be wrong.
fn jump(process: &mut Process, shared: &mut Shared, focus: Focus, place: &PlaceSpec) -> Result<()> {
    let addresses = addresses_for(process, shared, focus, place)?;
    let pc = process.pc(focus.task)?;
    let function_at = |address| code::position(&process.modules, address).function;
    let is_allowed = |&address: &CodeAddress| {
        matches!(place, PlaceSpec::Address { .. }) || function_at(address) == function_at(pc)
    };
    let target = addresses.into_iter().find(is_allowed);
    let target = target.with_context(|| {
        format!("{place} is not in this function; to go there all the same, jump to its *address.")
    })?;
    let machine = process.machine(focus.task)?;
    let register =
        machine.register_named("pc").or_else(|| machine.register_named("rip")).context("No registers.")?;
    machine.write_register(register, 0, &target.0.to_le_bytes())?;
    process.state(focus.task)?.seen_at = None;
    Ok(())
}

/// The place's instructions on the focused task's own side, host or GPU.
fn addresses_for(
    process: &mut Process,
    shared: &mut Shared,
    focus: Focus,
    place: &PlaceSpec,
) -> Result<Vec<CodeAddress>> {
    let mut locator = Locator::new(place.clone());
    if let PlaceSpec::Address { expression } = place {
        let address =
            process.inspect(focus, &mut shared.session, |context| context.evaluate_address(expression))?;
        locator.address = Some(CodeAddress(address.offset));
    }
    let (spots, awaited) = locator.find(&process.modules);
    ensure!(!spots.is_empty() || awaited.is_some(), unknown_place(place, &process.modules));

    let trap = process.trap_for(focus.task);
    let mut addresses = Vec::new();
    for spot in spots {
        if process.trap_at(spot.address, &shared.library)? == trap {
            addresses.push(spot.address);
        }
    }
    let (side, task) = if focus.task.is_wave() { ("the host", "wave") } else { ("a GPU", "thread") };
    ensure!(
        !addresses.is_empty(),
        "{place} runs on {side}, so this {task} cannot reach it; use \"tbreak\" and \"continue\"."
    );
    Ok(addresses)
}
