//! Which lanes a breakpoint applies to, before its condition is tried.

use anyhow::Result;
use wavebreak_api::{BreakpointId, BreakpointSpec, Catch, LaneMask, Task, TaskNumber, Trigger};

use super::errand::Errand;
use super::{Run, Runner};
use crate::process::Process;
use crate::shared::Shared;

impl Run {
    /// The lanes of `task` that may stop the run at a breakpoint. While a work-item is being followed,
    /// no other takes the focus from it. A thread is a wave of one lane here.
    fn heeded_lanes(&self, task: Task) -> LaneMask {
        let followed = match &self.errand {
            _ if !task.is_wave() => return LaneMask(1),
            Some(Errand::Dispatch(run)) => Some(self.origin).filter(|_| !run.is_search()),
            _ if self.stepper.is_some() && self.origin.task.is_wave() => Some(self.origin),
            _ => return LaneMask(u64::MAX),
        };
        followed.filter(|focus| focus.task == task).and_then(|focus| focus.lane).into_iter().collect()
    }
}

impl Runner<'_> {
    /// Call for every arrival at one of the breakpoint's sites, since this also counts launches.
    pub(super) fn candidate_lanes(&mut self, id: BreakpointId, task: Task) -> Result<LaneMask> {
        let BreakpointSpec { work_item, launch, .. } = self.shared.breakpoints.get(id)?.spec;
        if !task.is_wave() {
            return Ok(LaneMask((work_item.is_none() && launch.is_none()).into()));
        }
        if !self.is_in_chosen_launch(id, task.number())? {
            return Ok(LaneMask::default());
        }
        let gpu = self.process.gpu()?;
        let (wave, active) = (gpu.wave(task.number())?, gpu.active_lanes(task.number())?);
        let only = |item| wave.lane_of(item).filter(|&lane| active.contains(lane)).into_iter().collect();
        let lanes = work_item.map_or(active, only);
        Ok(if self.heeds(id, task, lanes)? { lanes } else { LaneMask::default() })
    }

    /// `catch launch` stops each launch once, in the wave that comes first.
    pub(super) fn is_in_chosen_launch(&mut self, id: BreakpointId, wave: TaskNumber) -> Result<bool> {
        let spec = &self.shared.breakpoints.get(id)?.spec;
        let stops_once = matches!(spec.trigger, Trigger::Catch(Catch::Launch(_))) && spec.work_item.is_none();
        let Some(gpu) = self.process.gpu.as_mut().filter(|_| stops_once || spec.launch.is_some()) else {
            return Ok(true);
        };
        Ok(gpu.tally(id, wave, &self.process.modules).is_some_and(|launch| {
            spec.launch.is_none_or(|wanted| wanted == launch.ordinal)
                && (!stops_once || launch.first_wave == wave)
        }))
    }

    /// A message is printed, or a value captured, for any lane, since that stops nothing.
    pub(super) fn heeds(&mut self, id: BreakpointId, task: Task, lanes: LaneMask) -> Result<bool> {
        let spec = &self.shared.breakpoints.get(id)?.spec;
        let prints = spec.message.is_some() || spec.capture.is_some();
        Ok(!lanes.is_empty() && (prints || lanes.0 & self.run.heeded_lanes(task).0 != 0))
    }
}

/// A launch that is under way when a breakpoint is set is the first that it counts.
pub fn count_resident_launches(process: &mut Process, shared: &mut Shared) {
    let Some(gpu) = &mut process.gpu else { return };
    let counts = |spec: &BreakpointSpec| {
        spec.launch.is_some() || matches!(spec.trigger, Trigger::Catch(Catch::Launch(_)))
    };
    for (id, _) in shared.breakpoints.iter_mut().filter(|(_, entry)| counts(&entry.spec)) {
        for number in gpu.waves().map(|wave| wave.number).collect::<Vec<_>>() {
            gpu.tally(id, number, &process.modules);
        }
    }
}
