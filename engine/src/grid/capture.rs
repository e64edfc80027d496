//! What a capture has recorded of the waves that passed it.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use wavebreak_api::grid::Grid;
use wavebreak_api::{CodeAddress, LaneMask, QueueId, Task};
use wavebreak_inspect::{Session, WaveExpression};

use super::{empty_grid, enter};
use crate::gpu::Packet;
use crate::process::Process;

/// It keeps the latest launch, and for each work-item the last time that it passed.
#[derive(Default)]
pub struct Capture {
    pub grid: Option<Arc<Grid>>,
    /// Why it has given up.
    pub failure: Option<String>,
    /// The process and the launch that the grid is of.
    launch: Option<(u32, Packet)>,
    /// The last launch seen on each queue of each process. Launches on several may pass at once.
    latest: FxHashMap<(u32, QueueId), u64>,
    expressions: FxHashMap<CodeAddress, WaveExpression>,
}

impl Capture {
    pub fn record(
        &mut self,
        text: &str,
        process: &mut Process,
        session: &mut Session,
        (task, lanes): (Task, LaneMask),
    ) -> Result<()> {
        let (machine, packet) = (process.machine(task)?, process.gpu()?.wave(task.number())?.packet());
        let known = machine.wave().and_then(|wave| Some((&wave.info, wave.dispatch.as_ref()?, packet?)));
        let (wave, dispatch, packet) = known
            .context("The launch began before the debugger attached, so its coordinates are unknown.")?;
        if !self.follows(process.pid(), packet) {
            return Ok(());
        }
        let expression = match self.expressions.entry(machine.pc()?) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(bind(text, process, session, task, lanes)?),
        };
        let grid = match &mut self.grid {
            Some(grid) => grid,
            None => self.grid.insert(Arc::new(empty_grid(
                process,
                task,
                dispatch,
                [[0; 3], dispatch.grid],
                expression,
            )?)),
        };
        ensure!(grid.element == expression.element, "`{text}' has several types in one kernel; cast it.");
        enter(Arc::make_mut(grid), wave, lanes, process.evaluate_in_wave(expression, task, lanes, session)?);
        Ok(())
    }

    /// Whether this launch is the one to record. A new one takes the place of the last.
    fn follows(&mut self, pid: u32, packet: Packet) -> bool {
        if self.latest.get(&(pid, packet.queue)).is_none_or(|&latest| packet.number > latest) {
            self.latest.insert((pid, packet.queue), packet.number);
            self.expressions.clear();
            (self.launch, self.grid, self.failure) = (Some((pid, packet)), None, None);
        }
        self.launch == Some((pid, packet))
    }
}

/// As for a condition, the names may be those of a call that the place is inlined into.
fn bind(
    text: &str,
    process: &mut Process,
    session: &mut Session,
    task: Task,
    lanes: LaneMask,
) -> Result<WaveExpression> {
    let mut focus = process.focus_on(task, lanes, None);
    let mut bound = process.bind(text, focus, session);
    while bound.is_err() && process.frame(focus)?.inlined_call().is_some() {
        focus.frame.0 += 1;
        bound = process.bind(text, focus, session).or(bound);
    }
    bound
}
