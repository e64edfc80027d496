//! The wider steps: once the focused wave has arrived, the others follow it and are held at its pc.
//!
//! A wave whose way does not lead there is held where that becomes certain, so none runs off.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use wavebreak_api::{CodeAddress, Focus, FrameIndex, FrameKind, StepWidth, Task};
use wavebreak_symbols::LoadedModule;

use super::probe::Probe;
use super::scope::Members;
use super::stepper::Awaiting;
use super::{Cause, Runner};
use crate::instruction::Flow;
use crate::memory::Owner;

/// The step ends without the waves that are still on their way when none has come for this long.
const PATIENCE: Duration = Duration::from_secs(3);
const MOST_FRAMES: usize = 64;
const MOST_INSTRUCTIONS: usize = 1 << 20;

pub struct Lockstep {
    /// Where the focused wave began.
    start: CodeAddress,
    following: Option<Following>,
}

struct Following {
    /// The focused wave's, which is reported when the others have come.
    arrival: Cause,
    /// The waves of its kernel that have not.
    awaited: Vec<Task>,
    last_progress: Instant,
    probe: Probe,
}

impl Lockstep {
    pub fn from(start: CodeAddress) -> Lockstep {
        Lockstep { start, following: None }
    }

    pub fn deadline(&self) -> Option<Instant> {
        Some(self.following.as_ref()?.probe.due)
    }
}

impl Runner<'_> {
    /// The other waves that the step width lets move with `task`.
    pub(super) fn waves_in_width(&mut self, task: Task) -> Result<Vec<Task>> {
        let gpu = self.process.gpu()?;
        let agent = gpu.wave(task.number())?.info.agent;
        let chosen = gpu.waves().filter(|wave| match self.shared.settings.step_width {
            StepWidth::Wave => false,
            StepWidth::Agent => wave.info.agent == agent,
            StepWidth::Process | StepWidth::Group => true,
        });
        Ok(chosen.map(|wave| Task::Wave(wave.number)).filter(|&other| other != task).collect())
    }

    pub(super) fn tend_lockstep(&mut self, mut lockstep: Lockstep) -> Result<Option<Lockstep>> {
        let task = self.run.origin.task;
        if lockstep.following.is_none() && self.run.findings.len() == 1 {
            let Some(Cause::Arrived(_)) = self.run.findings.get(&task) else { return Ok(None) };
            let awaited = self.release_followers(lockstep.start)?;
            lockstep.following = self.run.findings.remove(&task).map(|arrival| Following {
                arrival,
                awaited,
                last_progress: Instant::now(),
                probe: Probe::new(),
            });
        }
        let Some(following) = &mut lockstep.following else { return Ok(Some(lockstep)) };
        if self.run.interrupted || !self.run.findings.is_empty() || self.have_followed(following)? {
            self.run.findings.insert(task, following.arrival.clone());
            return Ok(None);
        }
        Ok(Some(lockstep))
    }

    /// Returns those to wait for. Waves of other kernels only run for as long as that takes.
    fn release_followers(&mut self, start: CodeAddress) -> Result<Vec<Task>> {
        let task = self.run.origin.task;
        if let Some(stepper) = &mut self.run.stepper {
            (stepper.awaiting, stepper.probe) = (Awaiting::Others, None);
        }
        self.process.gpu()?.request_stop(|_| true)?;
        self.process.collect_gpu_news(self.shared)?;
        self.process.memory.lift(Owner::Plan);
        self.process.memory.lift(Owner::Hold);

        let approaches = self.approaches()?;
        for site in approaches.iter().flat_map(Approach::ends) {
            if let Ok(trap) = self.process.trap_at(site, &self.shared.library) {
                self.process.memory.plant(site, &trap, Owner::Hold)?;
            }
        }
        let mut followers = Vec::new();
        for other in self.waves_in_width(task)? {
            let pc = self.process.pc(other)?;
            let is_past = approaches.iter().any(|approach| approach.is_over_at(pc));
            if !is_past || pc == start {
                followers.push(other);
            }
        }
        self.run.scope.waves = Members::only(followers.iter().copied());
        // Some may have stopped by themselves just now.
        self.run.busy = true;

        let Some(gpu) = &self.process.gpu else { return Ok(Vec::new()) };
        let kernel = |wave: Task| gpu.wave_name(wave.number(), &self.process.modules).ok();
        let own_kernel = kernel(task);
        followers.retain(|&other| kernel(other) == own_kernel);
        Ok(followers)
    }

    /// The ways to the pc of each of the focused wave's frames, in every GPU's copy of the code.
    fn approaches(&mut self) -> Result<Vec<Approach>> {
        let focus = self.run.origin;
        let frames = self
            .process
            .frames(Focus { frame: FrameIndex(0), ..focus })
            .take(MOST_FRAMES)
            .map(|(_, frame)| frame);
        let goals: Vec<_> =
            frames.filter(|frame| frame.kind != FrameKind::Inlined).map(|frame| frame.pc).collect();
        let code = self.process.code(focus.task, &self.shared.library)?;
        let modules = code.modules;
        let mut approaches = Vec::new();
        for (goal, own) in goals.into_iter().filter_map(|goal| Some((goal, modules.at(goal)?))) {
            for copy in modules.iter().filter(|copy| copy.name == own.name) {
                let goal = copy.to_run_time(own.to_file(goal));
                approaches
                    .push(Approach::to(goal, function_around(copy, goal), |address| code.flow(address)));
            }
        }
        Ok(approaches)
    }

    /// Whether each awaited wave is held, has ended, or waits at a barrier for one that is held.
    fn have_followed(&mut self, following: &mut Following) -> Result<bool> {
        let looks = following.probe.take_turn();
        if looks {
            self.process.gpu()?.request_stop(|_| true)?;
            self.process.collect_gpu_news(self.shared)?;
            self.judge_waves()?;
        }
        let count = following.awaited.len();
        following.awaited.retain(|&wave| self.run.scope.includes(wave) && self.process.has_task(wave));
        if following.awaited.len() < count {
            following.last_progress = Instant::now();
        }
        let is_blocked = |&wave: &Task| looks && self.is_in_barrier(wave).unwrap_or(false);
        Ok(following.awaited.iter().all(is_blocked)
            || (looks && following.last_progress.elapsed() > PATIENCE))
    }
}

fn function_around(loaded: &LoadedModule, address: CodeAddress) -> Range<CodeAddress> {
    let symbol = loaded.module.symbol_at(loaded.to_file(address));
    symbol.map_or(address..address, |symbol| {
        let entry = loaded.to_run_time(symbol.address);
        entry..entry.plus(symbol.size)
    })
}

/// The part of a function from which one of its instructions can be reached.
struct Approach {
    goal: CodeAddress,
    function: Range<CodeAddress>,
    /// The instructions that may lead to the goal, without it.
    way: FxHashSet<CodeAddress>,
    /// The first instructions off that way.
    turnings: Vec<CodeAddress>,
}

impl Approach {
    fn to(
        goal: CodeAddress,
        function: Range<CodeAddress>,
        flow: impl Fn(CodeAddress) -> Option<(u64, Flow)>,
    ) -> Approach {
        let mut predecessors: FxHashMap<CodeAddress, Vec<CodeAddress>> = FxHashMap::default();
        let mut address = function.start;
        for _ in 0..MOST_INSTRUCTIONS {
            let Some((size, flow)) = function.contains(&address).then(|| flow(address)).flatten() else {
                break;
            };
            let next = address.plus(size);
            let successors = match flow {
                Flow::Next | Flow::Call(_) => [Some(next), None],
                Flow::Jump(target) => [Some(target), None],
                Flow::Branch(target) => [Some(target), Some(next)],
                Flow::Unknown => [None, None],
            };
            successors.into_iter().flatten().for_each(|to| predecessors.entry(to).or_default().push(address));
            address = next;
        }

        let mut way = FxHashSet::default();
        let mut frontier = vec![goal];
        while let Some(to) = frontier.pop() {
            let sources = predecessors.remove(&to).unwrap_or_default();
            frontier.extend(sources.into_iter().filter(|&from| from != goal && way.insert(from)));
        }
        predecessors.retain(|_, sources| sources.iter().any(|from| way.contains(from)));
        Approach { goal, function, way, turnings: predecessors.into_keys().collect() }
    }

    fn ends(&self) -> impl Iterator<Item = CodeAddress> {
        self.turnings.iter().copied().chain([self.goal])
    }

    fn is_over_at(&self, pc: CodeAddress) -> bool {
        self.function.contains(&pc) && !self.way.contains(&pc)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wave_is_held_at_the_goal_or_where_it_can_no_longer_get_there() {
        // if (..) { while (..) {..} 3: goal; } 5: return
        let branch = |to| Flow::Branch(CodeAddress(to));
        let code = [branch(5), Flow::Call(None), branch(1), Flow::Next, Flow::Next, Flow::Unknown];
        let flow = |address: CodeAddress| Some((1, code[address.0 as usize]));
        let approach = Approach::to(CodeAddress(3), CodeAddress(0)..CodeAddress(6), flow);
        assert_eq!(approach.ends().collect::<Vec<_>>(), [5, 3].map(CodeAddress));
        assert_eq!((0..8).filter(|&pc| approach.is_over_at(CodeAddress(pc))).collect::<Vec<_>>(), [3, 4, 5]);
    }
}
