//! One expression in each work-item of a dispatch that is on the GPU now.

use std::array::from_fn;

use anyhow::{Context as _, Result, bail};
use rustc_hash::FxHashSet;
use wavebreak_api::grid::{Grid, State};
use wavebreak_api::{Dim3, DispatchInfo, Focus, FrameIndex, LaneMask, Task, TaskNumber};
use wavebreak_inspect::{Context, Machine, Session, WaveExpression};

use super::{empty_grid, enter, mark};
use crate::gpu::Gpu;
use crate::process::Process;
use crate::shared::Shared;

const NO_KERNEL: &str = "No kernel is running; stop in one first, as \"catch launch\" does.";
/// How far out from a wave's own frame the names are looked for.
const MOST_FRAMES: u32 = 16;

pub fn multi_watch(process: &mut Process, shared: &mut Shared, focus: Focus, text: &str) -> Result<Grid> {
    let focus = if focus.task.is_wave() { focus } else { newest_wave(process)? };
    let dispatch = process.machine(focus.task)?.wave().and_then(|wave| wave.dispatch.clone());
    let dispatch =
        dispatch.context("This wave began before the debugger attached, so its coordinates are unknown.")?;
    let gpu = process.gpu.as_ref().context(NO_KERNEL)?;
    let waves: Vec<_> = gpu.waves_of(dispatch.id).map(|wave| wave.number).collect();
    let extent = extent(gpu, &dispatch);

    let mut expression = bind(process, &mut shared.session, focus, &waves, text)?;
    let mut grid = empty_grid(process, focus.task, &dispatch, extent, &expression)?;
    let (gpu, modules) = (process.gpu.as_ref().context(NO_KERNEL)?, &process.modules);
    for number in waves {
        shared.check_cancelled()?;
        // Each is looked at once, so none is worth keeping.
        let machine = &gpu.machine(number, modules)?;
        let wave = &machine.wave().context(NO_KERNEL)?.info;
        let focus = Some(process.focus_on(Task::Wave(number), LaneMask(1), None));
        let mut context = Context { machine, modules, frame: None, focus, session: &mut shared.session };
        let column = expression.evaluate(&mut context, wave.active)?;
        let idle = if column.is_some() { State::Inactive } else { State::OutOfScope };
        mark(&mut grid, wave, LaneMask(wave.used().0 & !wave.active.0), idle);
        enter(&mut grid, wave, wave.active, column);
    }
    match &grid.reason {
        Some(reason) if !grid.states().contains(&State::Value) => bail!("{reason}"),
        _ => Ok(grid),
    }
}

fn newest_wave(process: &Process) -> Result<Focus> {
    let waves = process.gpu.iter().flat_map(Gpu::waves);
    let newest = waves.min_by_key(|wave| std::cmp::Reverse(wave.info.position.map(|at| at.dispatch)));
    Ok(process.focus_on(Task::Wave(newest.context(NO_KERNEL)?.number), LaneMask::default(), None))
}

/// The whole grid or, if that is too large, the box around its work-groups that are on the GPU.
fn extent(gpu: &Gpu, dispatch: &DispatchInfo) -> [Dim3; 2] {
    if Grid::cells_in(dispatch.grid.map(u64::from)).is_ok() {
        return [[0; 3], dispatch.grid];
    }
    gpu.waves_of(dispatch.id).filter_map(|wave| wave.info.position).fold(
        [dispatch.grid, [0; 3]],
        |[first, end], at| {
            let start: Dim3 = from_fn(|axis| at.group[axis].saturating_mul(dispatch.group_size[axis]));
            [
                from_fn(|axis| first[axis].min(start[axis])),
                from_fn(|axis| end[axis].max(start[axis].saturating_add(at.group_size[axis]))),
            ]
        },
    )
}

/// In the focused frame if the text means anything there; else in a caller, or where another wave is.
fn bind(
    process: &mut Process,
    session: &mut Session,
    focus: Focus,
    waves: &[TaskNumber],
    text: &str,
) -> Result<WaveExpression> {
    let error = match process.bind(text, focus, session) {
        Ok(expression) => return Ok(expression),
        Err(error) => error,
    };
    let mut tried = FxHashSet::default();
    for task in [focus.task].into_iter().chain(waves.iter().copied().map(Task::Wave)) {
        if !tried.insert(process.pc(task)?) {
            continue;
        }
        let lanes = process.gpu()?.active_lanes(task.number())?;
        let innermost = process.focus_on(task, lanes, None);
        let mut frames = (0..MOST_FRAMES).map(|index| Focus { frame: FrameIndex(index), ..innermost });
        if let Some(expression) = frames.find_map(|focus| process.bind(text, focus, session).ok()) {
            return Ok(expression);
        }
    }
    Err(error)
}
