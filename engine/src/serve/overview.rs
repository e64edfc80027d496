//! What many waves, or all the lanes of one, have in common.

use std::collections::BTreeMap;

use anyhow::Result;
use wavebreak_api::request::{EvaluateAcrossWave, GroupWaves, MergeStacks, Serve, SummariseWaves};
use wavebreak_api::*;

use crate::debugger::Debugger;
use crate::explain::{Census, merge_stacks};

impl Serve<SummariseWaves> for Debugger {
    fn serve(&mut self, _: SummariseWaves) -> Result<Vec<DispatchWaves>> {
        let (process, shared) = self.stopped()?;
        Ok(Census::take(process, shared)?.summary())
    }
}

impl Serve<MergeStacks> for Debugger {
    fn serve(&mut self, _: MergeStacks) -> Result<Vec<StackNode>> {
        let (process, shared) = self.stopped()?;
        merge_stacks(process, shared)
    }
}

impl Serve<GroupWaves> for Debugger {
    fn serve(&mut self, _: GroupWaves) -> Result<Vec<WaveGroup>> {
        let (process, shared) = self.stopped()?;
        let mut groups = BTreeMap::new();
        for DispatchWaves { dispatch, groups: by_stack } in Census::take(process, shared)?.summary() {
            let DispatchOutline { agent, queue, wave_size, .. } = dispatch;
            let dispatch = dispatch.grid.map(|grid| grid.dispatch);
            for AlikeWaves { state, stack, waves, active_lanes } in by_stack {
                let NamedPlace { function, source, .. } = stack[0].clone();
                let kernel =
                    process.gpu.as_ref().map(|gpu| gpu.wave_name(waves.numbers[0].0, &process.modules));
                let key = (agent, queue, dispatch, state, source.clone(), function.clone());
                let group = groups.entry(key).or_insert(WaveGroup {
                    agent,
                    queue,
                    dispatch,
                    kernel: kernel.transpose()?.unwrap_or_default(),
                    wave_size,
                    state,
                    function,
                    source,
                    waves: Vec::new(),
                    active_lanes: 0,
                });
                group.waves.extend(waves.waves());
                group.waves.sort();
                group.active_lanes += active_lanes;
            }
        }
        Ok(groups.into_values().collect())
    }
}

impl Serve<EvaluateAcrossWave> for Debugger {
    fn serve(
        &mut self,
        EvaluateAcrossWave { focus, expression }: EvaluateAcrossWave,
    ) -> Result<Vec<Option<f64>>> {
        let (process, shared) = self.stopped()?;
        let active = process.gpu()?.active_lanes(focus.task.number())?;
        let mut numbers = vec![None; process.gpu()?.wave(focus.task.number())?.info.size as usize];
        let Ok(mut expression) = process.bind(&expression, focus, &mut shared.session) else {
            return Ok(numbers);
        };
        let element = expression.element;
        let column = process.evaluate_in_wave(&mut expression, focus.task, active, &mut shared.session)?;
        if let Some(column) = column.filter(|_| element != grid::Element::Pointer) {
            for lane in column.known.lanes().map(|lane| usize::from(lane.0)) {
                numbers[lane] = Some(element.decode(&column.bytes[lane * element.size()..]).real());
            }
        }
        Ok(numbers)
    }
}
