//! What many waves, or all the lanes of one, have in common.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::request::{EvaluateAcrossWave, GroupWaves, Serve};
use wavebreak_api::*;

use crate::code::Code;
use crate::debugger::Debugger;
use crate::process::Process;
use crate::shared::Shared;

const BARRIER_SIZE: u64 = 4;
/// HIP's headers nest their calls only a few deep.
const MOST_SKIPPED_FRAMES: u32 = 8;

/// Where a wave is, and why.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Standing {
    state: WaveState,
    source: Option<SourceLine>,
    function: Option<String>,
}

impl Serve<GroupWaves> for Debugger {
    fn serve(&mut self, _: GroupWaves) -> Result<Vec<WaveGroup>> {
        let (process, shared) = self.stopped()?;
        // Thousands of waves share a few addresses, and only the first at each is looked at closely.
        let mut known: FxHashMap<_, Standing> = FxHashMap::default();
        let mut groups = BTreeMap::new();
        for task in process.tasks().into_iter().filter(|task| task.is_wave()) {
            shared.check_cancelled()?;
            let (number, gpu) = (task.number(), process.gpu()?);
            let (pc, lanes, wave) = (gpu.pc(number)?, gpu.active_lanes(number)?, gpu.wave(number)?);
            let (info, state) = (wave.info.clone(), wave.state);
            let situation = (pc, state.seen_at, state.signal, state.hidden_calls);
            let standing = match known.get(&situation) {
                Some(standing) => standing.clone(),
                None => {
                    let frame = users_frame(process, shared, task)?;
                    let state = state_of(process, shared, task, pc)?;
                    let standing = Standing { state, source: frame.source, function: frame.function };
                    // A function that was really called may have another caller in the next wave.
                    known.extend((frame.pc == pc).then(|| (situation, standing.clone())));
                    standing
                }
            };
            let dispatch = info.position.map(|position| position.dispatch);
            let group = match groups.entry((info.agent, info.queue, dispatch, standing.clone())) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(empty_group(&info, process.describe_task(task, false)?.name, standing))
                }
            };
            group.waves.push(number);
            group.active_lanes += lanes.count() as usize;
        }
        Ok(groups.into_values().collect())
    }
}

fn empty_group(wave: &WaveInfo, kernel: String, Standing { state, source, function }: Standing) -> WaveGroup {
    WaveGroup {
        agent: wave.agent,
        queue: wave.queue,
        dispatch: wave.position.map(|position| position.dispatch),
        kernel,
        wave_size: wave.size,
        state,
        function,
        source,
        waves: Vec::new(),
        active_lanes: 0,
    }
}

/// The innermost frame that stepping would stop in: `__syncthreads()` is where it is called.
fn users_frame(process: &mut Process, shared: &Shared, task: Task) -> Result<Frame> {
    let focus = process.focus_on(task, LaneMask::default(), None);
    for frame in (0..MOST_SKIPPED_FRAMES).map(FrameIndex) {
        let Ok(frame) = process.try_frame(Focus { frame, ..focus })? else { break };
        let frame = frame.describe(&process.modules);
        if !shared.skips.covers(frame.function.as_deref().unwrap_or_default(), frame.source.as_ref()) {
            return Ok(frame);
        }
    }
    Ok(process.frame(focus)?.describe(&process.modules))
}

fn state_of(process: &mut Process, shared: &Shared, task: Task, pc: CodeAddress) -> Result<WaveState> {
    let (machine, state) = (process.machine(task)?, *process.state(task)?);
    let code = Code {
        modules: &process.modules,
        machine: &*machine,
        library: &shared.library,
        usual_architecture: None,
    };
    let has_arrived = state.seen_at == Some(pc);
    Ok(match state.signal {
        Some(signal) => WaveState::Signal(signal),
        None if has_arrived && process.memory.has_site(pc) => WaveState::Breakpoint,
        // A waiting wave's pc is at the barrier on some GPUs, and just behind it on others.
        None if code.is_barrier(pc) || !has_arrived && code.is_barrier(pc.minus(BARRIER_SIZE)) => {
            WaveState::Barrier
        }
        None => WaveState::Paused,
    })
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
