//! `catch nan`: each wave is made to trap as it begins its kernel, and each trap is looked into.

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::{
    BreakpointId, Catch, Caught, CodeAddress, HitDetail, LaneMask, Task, TaskNumber, Trigger,
};
use wavebreak_dbgapi::StopReasons;

use super::{Hit, Runner};
use crate::explain::{clamping_instruction, find_nan, kernel_name};
use crate::process::Process;
use crate::shared::Shared;

/// The enabled catchpoints that apply to the kernel at `entry`; where that is unknown, those for any kernel.
fn catchpoints(process: &Process, shared: &Shared, entry: Option<CodeAddress>) -> Vec<BreakpointId> {
    let is_in_kernel = |address: CodeAddress| {
        process
            .modules
            .symbol_offset(address.0)
            .is_some_and(|symbol| Some(address.minus(symbol.offset)) == entry)
    };
    let applying = shared.breakpoints.enabled().filter(|(_, breakpoint)| match &breakpoint.spec.trigger {
        Trigger::Catch(Catch::Nan(kernel)) if entry.is_none() => kernel.is_none(),
        Trigger::Catch(Catch::Nan(_)) => {
            breakpoint.locations.iter().any(|location| is_in_kernel(location.spot.address))
        }
        _ => false,
    });
    applying.map(|(id, _)| id).collect()
}

/// For the waves that are under way when a catchpoint comes or goes.
pub fn update_traps(process: &mut Process, shared: &mut Shared) -> Result<()> {
    let Some(gpu) = &process.gpu else { return Ok(()) };
    let (mut wanted, mut lacking) = (FxHashMap::default(), Vec::new());
    for wave in gpu.waves().filter(|wave| !wave.is_running()) {
        let entry = wave.kernel_entry();
        let is_wanted =
            *wanted.entry(entry).or_insert_with(|| !catchpoints(process, shared, entry).is_empty());
        lacking.extend((is_wanted && wave.nan_trap.is_none()).then_some(wave.number));
    }
    process.gpu()?.trap_nans_in(|wave| wanted[&wave.kernel_entry()])?;
    lacking.into_iter().try_for_each(|wave| make_trap(process, shared, wave))
}

fn make_trap(process: &mut Process, shared: &mut Shared, number: TaskNumber) -> Result<()> {
    let Some(entry) = process.gpu()?.wave(number)?.kernel_entry() else {
        shared.warn_once("Waves that began before the debugger attached cannot trap on a NaN.".into());
        return Ok(());
    };
    let Some(instruction) = clamping_instruction(process, Task::Wave(number), entry) else {
        return process.gpu()?.trap_nans(number);
    };
    shared.warn_once(format!(
        "{} cannot trap on a NaN: the GPU would then keep a NaN that \"{instruction}\" now turns into 0.",
        kernel_name(&process.modules, entry)
    ));
    Ok(())
}

impl Runner<'_> {
    /// The wave is at the beginning of a kernel.
    pub(super) fn meet_nan_catchpoint(&mut self, id: BreakpointId, wave: Task) -> Result<()> {
        match wave.is_wave() && self.is_in_chosen_launch(id, wave.number())? {
            true => make_trap(self.process, self.shared, wave.number()),
            false => Ok(()),
        }
    }

    /// Deals with a trap that was ours, and returns the other reasons that the wave has stopped for.
    pub(super) fn judge_nan(&mut self, number: TaskNumber, reasons: StopReasons) -> Result<StopReasons> {
        let (task, gpu) = (Task::Wave(number), self.process.gpu()?);
        let Some(trap) =
            gpu.wave(number)?.nan_trap.filter(|_| reasons.contains(StopReasons::FP_INVALID_OPERATION))
        else {
            return Ok(reasons);
        };
        let (pc, wave) = (gpu.pc(number)?, gpu.wave_mut(number)?);
        let (entry, others) = (wave.kernel_entry(), reasons - StopReasons::FP_INVALID_OPERATION);
        wave.halt = Some(others);
        wave.nan_trap.iter_mut().for_each(|trap| trap.last_pc = Some(pc));

        let Some(origin) = find_nan(self.process, self.shared, task, trap.last_pc)? else {
            return Ok(others);
        };
        let guilty: LaneMask = origin.lanes.iter().map(|lane| lane.id.lane).collect();
        let mut hits = Vec::new();
        for id in catchpoints(self.process, self.shared, entry) {
            let candidates = self.candidate_lanes(id, task)?;
            let lanes = if guilty.is_empty() { candidates } else { LaneMask(guilty.0 & candidates.0) };
            if !lanes.is_empty() {
                let (focus, detail) = (
                    self.process.focus_on(task, lanes, None),
                    HitDetail::Caught(Caught::Nan(origin.clone().into())),
                );
                hits.extend(
                    self.test_event(id, task, focus, detail)?.map(|hit| Hit { lanes: Some(lanes), ..hit }),
                );
            }
        }
        self.record_hits(task, hits);
        Ok(others)
    }
}
