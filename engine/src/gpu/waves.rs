//! The table of waves: finding, stopping and resuming them.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::{Context, Result};
use wavebreak_api::{AgentId, CodeAddress, LaneMask, QueueId, Signal, TaskNumber, WaveId, WaveInfo};
use wavebreak_dbgapi::{
    self as dbgapi, DisplacedSteppingId, Error, Exceptions, ResumeMode, StopReasons, WaveCreation,
};
use wavebreak_inspect::Launcher;
use wavebreak_symbols::ModuleMap;

use super::dispatches::Dispatch;
use super::faults::{fault, signal_for};
use super::out_of_line::spare_code;
use super::{Architecture, Gpu};
use crate::detours::Detour;
use crate::memory::Owner;
use crate::task::TaskState;

pub struct Wave {
    pub number: TaskNumber,
    pub architecture: Rc<Architecture>,
    /// Without its active lanes.
    pub info: WaveInfo,
    /// Not yet dealt with. A wave is never resumed with one.
    pub halt: Option<StopReasons>,
    pub state: TaskState,
    pub nan_trap: Option<super::nan_trap::NanTrap>,
    pub(super) id: dbgapi::WaveId,
    pub(super) dispatch: Option<Rc<Dispatch>>,
    /// At its launch, without the debug library knowing.
    pub(super) may_be_halted: bool,
    motion: Motion,
    displaced: Option<DisplacedSteppingId>,
    /// The one that it was last resumed on, which may be long over.
    detour: Option<Detour>,
    /// The site that it is being stepped from in place.
    leaving: Option<CodeAddress>,
    /// What `state.signal` stands for.
    exceptions: Exceptions,
}

#[derive(Clone, Copy, PartialEq)]
enum Motion {
    Stopped,
    Running,
    Stepping,
    /// Stepping only to get past a site.
    Passing,
}

impl Wave {
    pub fn is_running(&self) -> bool {
        self.motion != Motion::Stopped
    }

    /// What it has stopped for, whether or not that has been reported yet.
    pub fn signal(&self) -> Option<Signal> {
        self.state.signal.or_else(|| signal_for(self.halt?))
    }

    pub fn is_stepping(&self) -> bool {
        matches!(self.motion, Motion::Stepping | Motion::Passing)
    }

    /// What the host knows of its dispatch, once that has been looked for.
    pub fn launcher(&self) -> Option<&OnceCell<Option<Rc<Launcher>>>> {
        Some(&self.dispatch.as_ref()?.launcher)
    }

    fn set_pc(&self, process: &dbgapi::Process, pc: CodeAddress) -> Result<()> {
        Ok(process.write_register(self.id, self.architecture.facts.pc_register, 0, &pc.0.to_le_bytes())?)
    }

    fn end_detour(&mut self, process: &dbgapi::Process) -> Result<()> {
        let Some(detour) = self.detour.take() else { return Ok(()) };
        let Some(origin) = detour.origin_of(CodeAddress(process.wave_pc(self.id)?)) else { return Ok(()) };
        self.state.seen_at = Some(origin).filter(|&origin| origin == detour.site);
        self.set_pc(process, origin)
    }

    pub fn shares_group_with(&self, other: &Wave) -> bool {
        let group = |wave: &Wave| wave.info.position.map(|position| (position.dispatch, position.group));
        // Where groups are unknown, any wave of the queue may be in it.
        self.info.queue == other.info.queue && group(self) == group(other)
    }
}

impl Gpu {
    pub fn waves(&self) -> impl Iterator<Item = &Wave> {
        self.waves.values()
    }

    pub fn has_wave(&self, number: TaskNumber) -> bool {
        self.waves.contains_key(&number)
    }

    pub fn wave(&self, number: TaskNumber) -> Result<&Wave> {
        self.waves.get(&number).with_context(|| format!("Thread {number} is a wave that has ended."))
    }

    pub fn wave_mut(&mut self, number: TaskNumber) -> Result<&mut Wave> {
        self.waves.get_mut(&number).with_context(|| format!("Thread {number} is a wave that has ended."))
    }

    pub fn pc(&self, number: TaskNumber) -> Result<CodeAddress> {
        Ok(CodeAddress(self.process.wave_pc(self.wave(number)?.id)?))
    }

    pub fn active_lanes(&self, number: TaskNumber) -> Result<LaneMask> {
        let wave = self.wave(number)?;
        // GCC branches for the whole wave, and sets the mask only for the instruction at hand.
        if wave.info.is_one_work_item {
            return Ok(wave.info.used());
        }
        Ok(LaneMask(self.process.wave_exec(wave.id)? & wave.info.used().0))
    }

    /// For going through all waves, which need not be looked up then.
    pub fn pc_and_lanes(&self, wave: &Wave) -> Result<(CodeAddress, LaneMask)> {
        let (pc, exec) = (self.process.wave_pc(wave.id)?, self.process.wave_exec(wave.id)?);
        Ok((CodeAddress(pc), LaneMask(exec & wave.info.used().0)))
    }

    /// Drops the waves that have ended, and numbers new ones in the order of their grid.
    pub fn refresh_waves(&mut self) -> Result<()> {
        self.hold()?;
        let present: rustc_hash::FxHashSet<_> = self.list(dbgapi::Process::waves)?.into_iter().collect();
        self.waves.retain(|_, wave| present.contains(&wave.id));
        self.wave_numbers.retain(|id, _| present.contains(id));
        self.dispatches.retain(|_, dispatch| Rc::strong_count(dispatch) > 1);

        let unknown = present.iter().filter(|id| !self.wave_numbers.contains_key(id));
        let mut new = unknown.map(|&id| self.process.wave(id)).collect::<Result<Vec<_>, _>>()?;
        new.sort_by_key(|wave| {
            let group = wave.work_group_coordinates.map(|[x, y, z]| [z, y, x]);
            (wave.agent.0, wave.dispatch.map(|id| id.0), group, wave.number_in_work_group, wave.id.0)
        });
        new.iter().try_for_each(|wave| self.add_wave(wave))
    }

    fn add_wave(&mut self, found: &dbgapi::Wave) -> Result<()> {
        let dispatch = found.dispatch.map(|id| self.shared_dispatch(id)).transpose()?;
        let wave = Wave {
            number: self.numbers.next(),
            architecture: self.library.architecture(found.architecture)?,
            info: WaveInfo {
                id: WaveId(found.id.0),
                agent: AgentId(found.agent.0),
                queue: QueueId(found.queue.0),
                position: dispatch.as_ref().and_then(|dispatch| dispatch.position_of(found)),
                size: found.lane_count as u32,
                active: LaneMask::default(),
                is_one_work_item: dispatch.as_ref().is_some_and(|dispatch| dispatch.wave_is_work_item),
            },
            halt: None,
            state: TaskState::default(),
            nan_trap: None,
            id: found.id,
            may_be_halted: dispatch.as_ref().is_some_and(|dispatch| dispatch.preloads_arguments),
            dispatch,
            motion: Motion::Running,
            displaced: None,
            detour: None,
            leaving: None,
            exceptions: Exceptions::empty(),
        };
        self.wave_numbers.insert(wave.id, wave.number);
        self.waves.insert(wave.number, wave);
        Ok(())
    }

    /// Either the wave has ended, or it was stopped in the middle of a single step.
    pub(super) fn note_termination(&mut self, id: dbgapi::WaveId) -> Result<()> {
        if self.process.wave_state(id).is_ok_and(|state| state == dbgapi::WaveState::Stop) {
            return self.note_stop(id);
        }
        if let Some(number) = self.wave_numbers.remove(&id) {
            self.waves.remove(&number);
        }
        Ok(())
    }

    pub(super) fn note_stop(&mut self, id: dbgapi::WaveId) -> Result<()> {
        self.hold()?;
        if !self.wave_numbers.contains_key(&id) {
            self.refresh_waves()?;
        }
        let Some(wave) = self.wave_numbers.get(&id).and_then(|number| self.waves.get_mut(number)) else {
            return Ok(());
        };
        if let Some(step) = wave.displaced.take() {
            self.process.complete_displaced_step(id, step)?;
        }
        wave.end_detour(&self.process)?;
        let leaving = wave.leaving.take();
        let mut reasons = self.process.wave_stop_reasons(id)?;
        if self.memory.target.core().is_some() {
            // What a debugger had stopped it for was dealt with before the core was written.
            reasons -= StopReasons::SINGLE_STEP | StopReasons::BREAKPOINT | StopReasons::WATCHPOINT;
        }
        if reasons.contains(StopReasons::SINGLE_STEP) {
            wave.state.seen_at = None;
            reasons.set(StopReasons::SINGLE_STEP, wave.motion == Motion::Stepping);
        }
        if reasons.contains(StopReasons::BREAKPOINT) {
            let facts = &wave.architecture.facts;
            let site = CodeAddress(self.process.wave_pc(id)?).minus(facts.breakpoint_pc_adjust);
            if self.memory.is_programs_own_trap(site, &wave.architecture.trap) {
                reasons = (reasons - StopReasons::BREAKPOINT) | StopReasons::DEBUG_TRAP;
            } else {
                wave.set_pc(&self.process, site)?;
            }
            // The site was back before the wave had moved, so its step is still to be made.
            if leaving == Some(site) {
                reasons -= StopReasons::BREAKPOINT | StopReasons::SINGLE_STEP;
                wave.state.seen_at = Some(site);
            }
        }
        if reasons.contains(StopReasons::ASSERT_TRAP) {
            // Some trap handlers leave the pc past the trap, which may be on another line or in another function.
            let pc = CodeAddress(self.process.wave_pc(id)?);
            let before = pc.minus(wave.architecture.trap.bytes().len() as u64);
            if !wave.architecture.is_trap(&self.memory, pc) && wave.architecture.is_trap(&self.memory, before)
            {
                wave.set_pc(&self.process, before)?;
            }
        }
        wave.exceptions = fault(reasons).map_or(wave.exceptions, |(_, exceptions)| exceptions);
        wave.halt = Some(reasons).filter(|reasons| !reasons.is_empty());
        // Last, so that a stop which a failure has kept from being noted can be noted again.
        wave.motion = Motion::Stopped;
        Ok(())
    }

    /// A wave that was found stopped, and for no reason of its own, makes no event.
    pub fn note_unannounced_stops(&mut self) -> Result<()> {
        let silent: Vec<_> = self.waves().filter(|wave| wave.is_running()).map(|wave| wave.id).collect();
        for id in silent {
            if self.process.wave_state(id) == Ok(dbgapi::WaveState::Stop) {
                self.note_stop(id)?;
            }
        }
        Ok(())
    }

    /// Before we have stepped any or given them a site, such stops are another debugger's.
    pub fn has_waves_stopped_by_debugger(&self) -> bool {
        let debuggers = StopReasons::BREAKPOINT | StopReasons::SINGLE_STEP;
        self.waves()
            .any(|wave| self.process.wave_stop_reasons(wave.id).is_ok_and(|it| it.intersects(debuggers)))
    }

    pub fn has_fault(&self) -> bool {
        self.waves().any(|wave| wave.halt.and_then(signal_for).is_some())
    }

    /// Asks the chosen waves to stop, and keeps new ones from starting. Their events follow at once.
    pub fn request_stop(&mut self, chosen: impl Fn(&Wave) -> bool) -> Result<()> {
        self.hold()?;
        self.set_creation(WaveCreation::Stop)?;
        self.refresh_waves()?;
        self.ask_to_stop(chosen)
    }

    pub(super) fn ask_to_stop(&self, chosen: impl Fn(&Wave) -> bool) -> Result<()> {
        for wave in self.waves.values().filter(|wave| wave.is_running() && chosen(wave)) {
            match self.process.stop_wave(wave.id) {
                Ok(()) | Err(Error::WaveStopped | Error::WaveOutstandingStop | Error::InvalidWaveId) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Before a detach: tells the runtime of each fault, or its wave would stay halted and the job hang.
    pub fn pass_faults_on(&mut self) -> Result<()> {
        for wave in self.waves.values_mut().filter(|wave| !wave.is_running()) {
            let has_faulted = wave.state.signal.is_some() || wave.halt.and_then(signal_for).is_some();
            if has_faulted && !wave.exceptions.is_empty() {
                self.process.resume_wave(wave.id, ResumeMode::Normal, wave.exceptions)?;
                wave.motion = Motion::Running;
            }
        }
        Ok(())
    }

    /// Moves a wave that has been seen at a breakpoint to a copy of that instruction, if there can be one.
    /// Call just before it is resumed.
    pub fn take_detour(&mut self, number: TaskNumber, modules: &ModuleMap) -> Result<()> {
        self.hold()?;
        let Some(wave) = self.waves.get_mut(&number).filter(|wave| wave.state.signal.is_none()) else {
            return Ok(());
        };
        // The sites of steps come and go, and would soon fill the room for copies.
        let is_lasting =
            |&site: &_| self.memory.owners(site).iter().any(|owner| matches!(owner, Owner::User(_)));
        let Some(site) = wave.state.seen_at.filter(is_lasting) else { return Ok(()) };
        if self.process.wave_pc(wave.id)? == site.0 {
            wave.detour = self.detours.around(
                site,
                &self.memory,
                || spare_code(modules.at(site)?),
                |bytes, copy| wave.architecture.move_instruction(bytes, site, copy),
            );
        }
        let Some(detour) = wave.detour else { return Ok(()) };
        wave.state.seen_at = None;
        wave.set_pc(&self.process, detour.copy)
    }

    /// Past a site where it has been seen, the wave goes by one displaced step, and stops with no `halt`.
    /// If every buffer for that is taken it stays as it is, to be resumed when another step has ended.
    /// If no such step can be made, it stays and the site is returned, for [`Gpu::step_in_place`].
    pub fn resume(
        &mut self,
        number: TaskNumber,
        mode: ResumeMode,
        may_displace: bool,
    ) -> Result<Option<CodeAddress>> {
        self.hold()?;
        let stepping = mode == ResumeMode::SingleStep;
        let seen_at = self.wave(number)?.state.seen_at;
        let may_be_at_site = stepping || seen_at.is_some_and(|site| self.memory.has_site(site));
        let pc = may_be_at_site.then(|| self.pc(number)).transpose()?;
        let site = pc.filter(|&pc| (stepping || seen_at == Some(pc)) && self.memory.has_site(pc));

        let (process, memory) = (Rc::clone(&self.process), Rc::clone(&self.memory));
        let wave = self.wave_mut(number)?;
        let exceptions =
            if wave.state.signal.take().is_some() { wave.exceptions } else { Exceptions::empty() };
        let (mode, motion) = match site.filter(|_| exceptions.is_empty()) {
            Some(site) if !may_displace => return Ok(Some(site)),
            Some(site) => {
                let mut original = vec![0; wave.architecture.trap.bytes().len()];
                memory.read_some(site.0, &mut original);
                wave.displaced = match process.start_displaced_step(wave.id, &original) {
                    Err(Error::DisplacedSteppingBufferNotAvailable) => {
                        let will_be_free = self.waves().any(|other| other.displaced.is_some());
                        return Ok((!will_be_free).then_some(site));
                    }
                    // The library can neither move nor imitate it.
                    Err(Error::IllegalInstruction) => return Ok(Some(site)),
                    started => Some(started?),
                };
                (ResumeMode::SingleStep, if stepping { Motion::Stepping } else { Motion::Passing })
            }
            None => {
                wave.state.seen_at = None;
                (mode, if stepping { Motion::Stepping } else { Motion::Running })
            }
        };
        self.set_going(number, mode, exceptions)?;
        self.wave_mut(number)?.motion = motion;
        Ok(None)
    }

    /// Executes the instruction at a site that has been lifted.
    pub fn step_in_place(&mut self, number: TaskNumber, site: CodeAddress, mode: ResumeMode) -> Result<()> {
        self.hold()?;
        self.set_going(number, ResumeMode::SingleStep, Exceptions::empty())?;
        let wave = self.wave_mut(number)?;
        wave.motion = if mode == ResumeMode::SingleStep { Motion::Stepping } else { Motion::Passing };
        wave.leaving = Some(site);
        Ok(())
    }

    fn set_going(&mut self, number: TaskNumber, mode: ResumeMode, exceptions: Exceptions) -> Result<()> {
        self.lift_launch_halt(number)?;
        Ok(self.process.resume_wave(self.wave(number)?.id, mode, exceptions)?)
    }
}
