//! What one process says of itself when it is asked along with the others of a job.

use anyhow::{Context, Result, bail};
use wavebreak_api::request::*;
use wavebreak_api::{
    BreakpointId, ComparedValue, Focus, FrameIndex, Likeness, Position, Purpose, RankGroup, Stop, StopReason,
    Whereabouts, WorkItem,
};

use crate::debugger::Debugger;
use crate::explain::places;
use crate::process::Process;

const NO_RANKS: &str = "This is no MPI job; start one with: wavebreak --mpi -- mpirun -n 8 PROGRAM";

impl Serve<GroupRanks> for Debugger {
    fn serve(&mut self, _: GroupRanks) -> Result<Vec<RankGroup>> {
        bail!(NO_RANKS)
    }
}

impl Serve<SelectRanks> for Debugger {
    fn serve(&mut self, _: SelectRanks) -> Result<Stop> {
        bail!(NO_RANKS)
    }
}

impl Serve<NumberNextBreakpoint> for Debugger {
    fn serve(&mut self, NumberNextBreakpoint { id }: NumberNextBreakpoint) -> Result<BreakpointId> {
        Ok(self.shared.breakpoints.skip_to(id))
    }
}

impl Serve<GetPosition> for Debugger {
    fn serve(&mut self, _: GetPosition) -> Result<Position> {
        let (process, _) = self.stopped()?;
        let focus = own_focus(process)?;
        let place = places::of_frame(&*process.frame(focus)?);
        let reason =
            process.own_stop.as_ref().map(|(_, reason)| reason).filter(|reason| !reason.is_arrival());
        let cause = reason.map(StopReason::cause);
        if focus.task.is_wave() {
            return Ok(Position { cause, place, call: None, kernel: None });
        }
        let wave = process.tasks().into_iter().find(|task| task.is_wave());
        let kernel = wave.map(|wave| process.describe_task(wave, false)).transpose()?.map(|wave| wave.name);
        Ok(Position { cause, place, call: places::callee_of(process, focus), kernel })
    }
}

impl Serve<EvaluateLike> for Debugger {
    fn serve(&mut self, EvaluateLike { like, expression, options }: EvaluateLike) -> Result<ComparedValue> {
        let Likeness { function, work_item } = like;
        let starts = match work_item {
            Some(item) => vec![self.focus_of_work_item(item)?],
            None => host_focuses(self.stopped()?.0),
        };
        let (process, _) = self.stopped()?;
        let found = starts.iter().find_map(|&start| frame_in(process, start, function.as_deref()?));
        let nearest = if work_item.is_some() {
            starts.first().copied()
        } else {
            process.host_frame().map(|own| own.focus)
        };
        let focus = found.or(nearest).or(starts.first().copied()).context("It has no thread left.")?;
        let elsewhere = process.frame(focus)?.name().filter(|_| found.is_none());
        let value =
            self.inspect(Some(focus), |context| context.evaluate(&expression, &options, Purpose::Observe))?;
        Ok(ComparedValue { value, elsewhere })
    }
}

impl Debugger {
    /// In the dispatch that stopped, or else in any.
    fn focus_of_work_item(&mut self, item: WorkItem) -> Result<Focus> {
        let (process, _) = self.stopped()?;
        let stopped = process.own_stop.as_ref().map(|(focus, _)| focus.task);
        let wave =
            stopped.into_iter().chain(process.tasks()).find(|&task| task.is_wave() && process.has_task(task));
        let wave = process.machine(wave.context("It has no waves on a GPU.")?)?;
        let position =
            wave.wave().and_then(|wave| wave.info.position).context("Its waves' coordinates are unknown.")?;
        match self.serve(FindWorkItem { dispatch: position.dispatch, item })? {
            Whereabouts::Resident(task) => Ok(task.focus),
            _ => bail!("Its work-item {item} is not on the GPU."),
        }
    }
}

/// Where it stopped, if that was for a reason of its own; otherwise, where the program's own code waits.
fn own_focus(process: &mut Process) -> Result<Focus> {
    let stopped = process.own_stop.as_ref().map(|(focus, _)| *focus);
    let own = stopped.or_else(|| process.host_frame().map(|own| own.focus));
    own.or_else(|| host_focuses(process).first().copied()).context("It has no thread left.")
}

/// The thread that stopped comes first.
fn host_focuses(process: &Process) -> Vec<Focus> {
    let stopped = process.own_stop.as_ref().map(|(focus, _)| focus.task).filter(|task| !task.is_wave());
    stopped
        .into_iter()
        .chain(process.host_threads())
        .map(|task| process.focus_on(task, Default::default(), None))
        .collect()
}

fn frame_in(process: &mut Process, start: Focus, function: &str) -> Option<Focus> {
    const DEEPEST_SEARCH: usize = 256;

    let mut frames = process.frames(Focus { frame: FrameIndex(0), ..start }).take(DEEPEST_SEARCH);
    frames.find(|(_, frame)| frame.name().as_deref() == Some(function)).map(|(focus, _)| focus)
}
