//! Fills grids: from the waves of a dispatch, at once or as they pass, and from files.

mod capture;
mod multi_watch;
pub mod npy;

use std::array::from_fn;

use anyhow::Result;
use wavebreak_api::grid::{Axes, Grid, State};
use wavebreak_api::{Dim3, DispatchInfo, Focus, Lane, LaneMask, Task, WaveInfo};
use wavebreak_inspect::{Column, Context, Launch, Session, WaveExpression};

pub use capture::Capture;
pub use multi_watch::multi_watch;

use crate::process::Process;

impl Process {
    /// `None` where the expression is out of scope.
    pub fn evaluate_in_wave(
        &mut self,
        expression: &mut WaveExpression,
        task: Task,
        lanes: LaneMask,
        session: &mut Session,
    ) -> Result<Option<Column>> {
        let (machine, focus) = (self.machine(task)?, Some(self.focus_on(task, lanes, None)));
        let modules = &self.modules;
        expression.evaluate(&mut Context { machine: &*machine, modules, frame: None, focus, session }, lanes)
    }

    pub fn bind(&mut self, text: &str, focus: Focus, session: &mut Session) -> Result<WaveExpression> {
        self.inspect(focus, session, |context| WaveExpression::bind(text, context))
    }
}

/// For the work-items from `first` up to `end`, of the dispatch that `wave` belongs to.
fn empty_grid(
    process: &mut Process,
    wave: Task,
    dispatch: &DispatchInfo,
    [first, end]: [Dim3; 2],
    expression: &WaveExpression,
) -> Result<Grid> {
    let DispatchInfo { id, grid, group_size, .. } = *dispatch;
    let (kernel, machine) = (process.describe_task(wave, false)?.name, process.machine(wave)?);
    // A kernel that is not given the offset has no use for it.
    let launch = Launch::of(&*machine, &process.modules).ok();
    let global_offset = from_fn(|axis| {
        launch.as_ref().and_then(|launch| launch.global_offset(&*machine, axis).ok()).unwrap_or(0)
    });
    let axes = Axes::WorkItems { dispatch: id, kernel, grid, group_size, global_offset };
    let shape = from_fn(|axis| end[axis].saturating_sub(first[axis]).into());
    let mut grid = Grid::new(axes, shape, expression.element, expression.type_name.clone())?;
    grid.origin = first.map(i64::from);
    Ok(grid)
}

/// Neighbouring lanes whose work-items are neighbouring cells.
struct Run {
    lane: usize,
    cell: usize,
    length: usize,
}

fn for_each_run(
    grid: &mut Grid,
    wave: &WaveInfo,
    mut lanes: LaneMask,
    mut visit: impl FnMut(&mut Grid, Run),
) {
    let Some(position) = wave.position else { return };
    while !lanes.is_empty() {
        let lane = lanes.0.trailing_zeros();
        let Some(item) = wave.work_item(Lane(lane as u8)) else { return };
        let length = (lanes.0 >> lane).trailing_ones().min(position.group_size[0].max(1) - item[0]);
        if let Some(cell) = grid.cell_like(wave, Lane(lane as u8)) {
            visit(grid, Run { lane: lane as usize, cell, length: length as usize });
        }
        lanes.0 &= !LaneMask::first_n(lane + length).0;
    }
}

fn mark(grid: &mut Grid, wave: &WaveInfo, lanes: LaneMask, state: State) {
    for_each_run(grid, wave, lanes, |grid, run| grid.set_missing(run.cell, run.length, state));
}

/// Enters what came of evaluating `lanes`.
fn enter(grid: &mut Grid, wave: &WaveInfo, lanes: LaneMask, column: Option<Column>) {
    let Some(Column { bytes, known, error }) = column else {
        return mark(grid, wave, lanes, State::OutOfScope);
    };
    let size = grid.element.size();
    for_each_run(grid, wave, known, |grid, run| {
        grid.set_values(run.cell, &bytes[run.lane * size..][..run.length * size]);
    });
    if let Some(error) = error {
        mark(grid, wave, LaneMask(lanes.0 & !known.0), State::Unavailable);
        grid.reason.get_or_insert_with(|| format!("{error:#}"));
    }
}
