//! Finding a work-item on the GPU, and how exactly waves stop.

use anyhow::{Context, Result};
use wavebreak_api::request::*;
use wavebreak_api::{Dim3, DispatchInfo, Focus, Precision, Task, TaskInfo, Whereabouts, WorkItem};

use crate::debugger::Debugger;
use crate::gpu::Gpu;

impl Serve<FindWorkItem> for Debugger {
    fn serve(&mut self, FindWorkItem { dispatch: id, item }: FindWorkItem) -> Result<Whereabouts> {
        let dispatch = self.serve(ListDispatches {})?.into_iter().find(|dispatch| dispatch.id == id);
        let dispatch = dispatch.with_context(|| format!("Dispatch {id} has ended."))?;
        let (group, _) =
            item.within(dispatch.grid, dispatch.group_size).with_context(|| outside(item, &dispatch))?;

        let (process, _) = self.stopped()?;
        let holder = process.gpu()?.waves_of(id).find_map(|wave| Some((wave.number, wave.lane_of(item)?)));
        if let Some((number, lane)) = holder {
            let task = process.describe_task(Task::Wave(number), false)?;
            let focus = Focus { lane: Some(lane), ..task.focus };
            return Ok(Whereabouts::Resident(Box::new(TaskInfo { focus, ..task })));
        }
        let groups: Vec<_> =
            process.gpu()?.waves_of(id).filter_map(|wave| Some(wave.info.position?.group)).collect();
        let order = |[x, y, z]: Dim3| [z, y, x];
        Ok(match groups.contains(&group) {
            true => Whereabouts::Finished,
            false => {
                Whereabouts::Absent { overtaken: groups.iter().any(|&other| order(other) > order(group)) }
            }
        })
    }
}

fn outside(item: WorkItem, dispatch: &DispatchInfo) -> String {
    let [grid, groups, size] =
        [dispatch.grid, dispatch.groups(), dispatch.group_size].map(|[x, y, z]| format!("[{x},{y},{z}]"));
    format!("Work-item {item} is outside the grid of {grid} work-items: {groups} work-groups of {size}.")
}

impl Serve<GetPrecision> for Debugger {
    fn serve(&mut self, _: GetPrecision) -> Result<Precision> {
        let gpu = self.process.as_ref().and_then(|process| process.gpu.as_ref());
        Ok(gpu.map(Gpu::precision).unwrap_or_default())
    }
}
