//! What many waves, or all the lanes of one, have in common.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::request::{EvaluateAcrossWave, GroupWaves, Serve};
use wavebreak_api::*;

use crate::code::Code;
use crate::debugger::Debugger;
use crate::process::Process;
use crate::shared::Shared;

const BARRIER_SIZE: u64 = 4;

/// Where a wave is, and why.
type Standing = (WaveState, Option<SourceLine>, Option<String>);

impl Serve<GroupWaves> for Debugger {
    fn serve(&mut self, _: GroupWaves) -> Result<Vec<WaveGroup>> {
        let (process, shared) = self.stopped()?;
        // Thousands of waves share a few addresses, and only the first at each is looked at closely.
        let mut standings = FxHashMap::default();
        let mut groups = BTreeMap::new();
        for task in process.tasks().into_iter().filter(|task| task.is_wave()) {
            shared.check_cancelled()?;
            let number = task.number();
            let (pc, wave) = (process.gpu()?.pc(number)?, process.gpu()?.wave(number)?);
            let (info, state) = (wave.info.clone(), wave.state);
            let standing = match standings.entry((pc, state.seen_at, state.signal, state.hidden_calls)) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(standing(process, shared, task, pc)?),
            };
            let dispatch = info.position.map(|position| position.dispatch);
            let (waves, lanes, _) = groups
                .entry((info.agent, info.queue, dispatch, standing.clone()))
                .or_insert((Vec::new(), 0, info.size));
            waves.push(number);
            *lanes += process.gpu()?.active_lanes(number)?.count() as usize;
        }
        let describe =
            |((agent, queue, dispatch, (state, source, function)), (waves, active_lanes, wave_size))| {
                let waves: Vec<TaskNumber> = waves;
                let kernel = process.describe_task(Task::Wave(waves[0]), false)?.name;
                Ok(WaveGroup {
                    agent,
                    queue,
                    dispatch,
                    kernel,
                    wave_size,
                    state,
                    function,
                    source,
                    waves,
                    active_lanes,
                })
            };
        groups.into_iter().map(describe).collect()
    }
}

fn standing(process: &mut Process, shared: &Shared, task: Task, pc: CodeAddress) -> Result<Standing> {
    let frame = process.frame(process.focus_on(task, LaneMask::default(), None))?.describe(&process.modules);
    let (machine, state) = (process.machine(task)?, *process.state(task)?);
    let code = Code {
        modules: &process.modules,
        machine: &*machine,
        library: &shared.library,
        usual_architecture: None,
    };
    let has_arrived = state.seen_at == Some(pc);
    let state = match state.signal {
        Some(signal) => WaveState::Signal(signal),
        None if has_arrived && process.memory.has_site(pc) => WaveState::Breakpoint,
        // A waiting wave's pc is at the barrier on some GPUs, and just behind it on others.
        None if code.is_barrier(pc) || !has_arrived && code.is_barrier(pc.minus(BARRIER_SIZE)) => {
            WaveState::Barrier
        }
        None => WaveState::Paused,
    };
    Ok((state, frame.source, frame.function))
}

impl Serve<EvaluateAcrossWave> for Debugger {
    fn serve(
        &mut self,
        EvaluateAcrossWave { focus, expression }: EvaluateAcrossWave,
    ) -> Result<Vec<Option<f64>>> {
        let (process, shared) = self.stopped()?;
        let active = process.gpu()?.active_lanes(focus.task.number())?;
        let mut numbers = vec![None; process.gpu()?.wave(focus.task.number())?.info.size as usize];
        for lane in active.lanes() {
            shared.check_cancelled()?;
            let value =
                process.inspect(Focus { lane: Some(lane), ..focus }, &mut shared.session, |context| {
                    context.evaluate(&expression, &PrintOptions::default(), Purpose::Observe)
                });
            numbers[usize::from(lane.0)] = value.ok().and_then(|value| value.number);
        }
        Ok(numbers)
    }
}
