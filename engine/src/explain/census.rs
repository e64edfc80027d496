//! Every wave of a stopped process, by dispatch, with where it stands.

use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::*;

use super::places;
use super::wave_stacks::{Standing, Standings};
use crate::gpu::{Gpu, Wave};
use crate::process::Process;
use crate::shared::Shared;

const MOST_RANGES: usize = 8;

/// Where a dispatch is unknown, the outermost frame still tells its kernel.
type Key = (AgentId, QueueId, Result<DispatchId, String>);

#[derive(Default)]
pub struct Census {
    /// By agent, queue and dispatch.
    pub dispatches: Vec<Residents>,
}

/// The waves that one dispatch has on its GPU, in the order of their numbers.
pub struct Residents {
    pub outline: DispatchOutline,
    pub waves: Vec<Resident>,
    /// How many work-groups of the grid come after the last of these.
    pub later_work_groups: u64,
}

pub struct Resident {
    pub number: TaskNumber,
    pub position: Option<WavePosition>,
    pub pc: CodeAddress,
    pub active: LaneMask,
    pub standing: Rc<Standing>,
}

impl Census {
    pub fn take(process: &Process, shared: &Shared) -> Result<Census> {
        let Some(gpu) = &process.gpu else { return Ok(Census::default()) };
        let mut standings = Standings::default();
        let mut dispatches: Vec<(Key, &Wave, Vec<Resident>)> = Vec::new();
        for wave in gpu.waves() {
            shared.check_cancelled()?;
            let (pc, active) = gpu.pc_and_lanes(wave)?;
            let standing = standings.of(process, shared, gpu, wave, pc)?;
            let WaveInfo { agent, queue, position, .. } = wave.info;
            let key =
                (agent, queue, position.map(|position| position.dispatch).ok_or_else(|| standing.kernel()));
            let index = dispatches.iter().rposition(|(known, ..)| *known == key).unwrap_or_else(|| {
                dispatches.push((key, wave, Vec::new()));
                dispatches.len() - 1
            });
            dispatches[index].2.push(Resident { number: wave.number, position, pc, active, standing });
        }
        dispatches.sort_by(|(one, ..), (other, ..)| one.cmp(other));
        let residents = |(_, first, waves): (Key, &Wave, Vec<Resident>)| Residents {
            outline: outline(process, gpu, first, &waves),
            later_work_groups: gpu
                .dispatch_of(first.number, &process.modules)
                .map_or(0, |dispatch| later_work_groups(&dispatch, &waves)),
            waves,
        };
        Ok(Census { dispatches: dispatches.into_iter().map(residents).collect() })
    }

    pub fn summary(&self) -> Vec<DispatchWaves> {
        let summarise = |residents: &Residents| {
            let mut groups: Vec<_> = residents.alike().iter().map(|waves| describe_alike(waves)).collect();
            groups.sort_by_key(|group| (group.waves.count, group.state, group.waves.numbers[0]));
            DispatchWaves { dispatch: residents.outline.clone(), groups }
        };
        self.dispatches.iter().map(summarise).collect()
    }
}

impl Residents {
    /// Those that have the same standing, together.
    pub fn alike(&self) -> Vec<Vec<&Resident>> {
        let mut groups: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for run in self.waves.chunk_by(|wave, next| Rc::ptr_eq(&wave.standing, &next.standing)) {
            groups.entry(Rc::as_ptr(&run[0].standing)).or_default().extend(run);
        }
        groups.into_values().collect()
    }
}

impl Resident {
    pub fn work_group(&self) -> Option<Dim3> {
        Some(self.position?.group)
    }

    pub fn is_at_barrier(&self) -> bool {
        self.standing.state == WaveState::Barrier
    }
}

impl Standing {
    fn kernel(&self) -> String {
        self.stack.last().and_then(|place| place.function.clone()).unwrap_or_else(|| "??".into())
    }
}

fn describe_alike(waves: &[&Resident]) -> AlikeWaves {
    let Standing { state, stack } = Standing::clone(&waves[0].standing);
    let active_lanes = waves.iter().map(|wave| wave.active.count() as usize).sum();
    AlikeWaves { state, stack, waves: wave_set(waves), active_lanes }
}

/// `waves` are in the order of their numbers.
pub fn wave_set(waves: &[&Resident]) -> WaveSet {
    let runs = waves.chunk_by(|wave, next| wave.number.0 + 1 == next.number.0);
    let mut ranges = work_groups(waves.iter().copied());
    let work_groups = ranges.iter().map(|range| range.count() as usize).sum();
    ranges.truncate(MOST_RANGES);
    let indices = waves.iter().filter_map(|wave| 1u64.checked_shl(wave.position?.index_in_group));
    WaveSet {
        count: waves.len(),
        numbers: runs.map(|run| (run[0].number, run[run.len() - 1].number)).collect(),
        work_groups,
        ranges,
        indices_in_group: LaneMask(indices.fold(0, |all, one| all | one))
            .lanes()
            .map(|bit| bit.0.into())
            .collect(),
    }
}

fn work_groups<'a>(waves: impl Iterator<Item = &'a Resident>) -> Vec<CoordinateRange> {
    CoordinateRange::covering(waves.filter_map(Resident::work_group))
}

fn later_work_groups(dispatch: &DispatchInfo, waves: &[Resident]) -> u64 {
    let [width, height, depth] = dispatch.groups().map(u128::from);
    let last = waves.iter().filter_map(Resident::work_group).map(|[x, y, z]| (z, y, x)).max();
    let last = last.map(|(z, y, x)| (u128::from(z) * height + u128::from(y)) * width + u128::from(x));
    last.map_or(0, |last| (width * height * depth).saturating_sub(last + 1).try_into().unwrap_or(u64::MAX))
}

fn outline(process: &Process, gpu: &Gpu, first: &Wave, waves: &[Resident]) -> DispatchOutline {
    let WaveInfo { agent, queue, size, position, .. } = first.info;
    let dispatch = position.and(gpu.dispatch_of(first.number, &process.modules));
    let kernel = dispatch.as_ref().map(|dispatch| places::kernel_name(&process.modules, dispatch.entry));
    let grid = dispatch.map(|dispatch| GridOutline {
        dispatch: dispatch.id,
        packet: dispatch.packet,
        group_size: dispatch.group_size,
        work_groups: dispatch.groups().into_iter().map(u64::from).fold(1, u64::saturating_mul),
        resident_work_groups: work_groups(waves.iter()).iter().map(CoordinateRange::count).sum(),
        waves: dispatch.total_waves(first.info.capacity()),
    });
    let kernel = kernel.unwrap_or_else(|| waves[0].standing.kernel());
    DispatchOutline { kernel, agent, queue, waves: waves.len(), wave_size: size, grid }
}
