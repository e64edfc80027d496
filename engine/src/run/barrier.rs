//! Keeps a wave that is stepped alone from waiting for ever: at a barrier, or for the runtime.
//!
//! The wait may lie deep in a call that is being stepped over, so it is found by looking at a wave
//! that takes long. At a barrier its work-group is released, and held again just behind the barrier.

use anyhow::Result;
use wavebreak_api::{CodeAddress, Event, RegisterShape, StepWidth, Task};

use super::Runner;
use super::scope::Members;
use super::stepper::Awaiting;
use crate::instruction::BARRIER_SIZE;
use crate::memory::Owner;

impl Runner<'_> {
    /// This also finds out that the wave has ended, of which there is no event while it runs freely.
    pub(super) fn probe_stepped_wave(&mut self) -> Result<()> {
        let Some(stepper) = &mut self.run.stepper else { return Ok(()) };
        let Some(probe) = &mut stepper.probe else { return Ok(()) };
        if !probe.take_turn() {
            return Ok(());
        }
        let (task, awaiting, is_slow) = (stepper.focus.task, stepper.awaiting, probe.has_waited_long());
        self.process.gpu()?.request_stop(|wave| wave.number == task.number())?;
        self.process.collect_gpu_news(self.shared)?;
        if !self
            .process
            .gpu()?
            .wave(task.number())
            .is_ok_and(|wave| !wave.is_running() && wave.halt.is_none())
        {
            return Ok(());
        }

        let pc = self.process.pc(task)?;
        let barrier = self.awaited_barrier(task, pc)?;
        if matches!(awaiting, Awaiting::Step { from } if from != pc) {
            self.end_cut_step(task, pc)?;
        }
        match barrier {
            Some(barrier) => self.release_group(task, barrier),
            None => self.release_helpers(task, is_slow),
        }
    }

    /// The probe came between an instruction and the end of its step. If that was a barrier, the step
    /// only ends when the wave is through, and a site at the pc tells when that is.
    fn end_cut_step(&mut self, task: Task, pc: CodeAddress) -> Result<()> {
        self.process.state(task)?.seen_at = None;
        self.run.stepper.iter_mut().for_each(|stepper| stepper.awaiting = Awaiting::Sites);
        self.process.memory.plant(pc, &self.process.trap_for(task), Owner::Plan)
    }

    fn awaited_barrier(&mut self, task: Task, pc: CodeAddress) -> Result<Option<CodeAddress>> {
        let is_waiting = self.is_in_barrier(task)?;
        // A GPU need not keep that flag for a stopped wave. One that has been seen behind a barrier is through it.
        let may_be_waiting = is_waiting || self.process.state(task)?.seen_at != Some(pc);
        let code = self.process.code(task, &self.shared.library)?;
        let candidates = [may_be_waiting.then(|| pc.minus(BARRIER_SIZE)), Some(pc)];
        Ok(candidates.into_iter().flatten().find(|&address| code.is_barrier(address)))
    }

    pub(super) fn is_in_barrier(&mut self, wave: Task) -> Result<bool> {
        let machine = self.process.machine(wave)?;
        let Some(status) = machine.register_named("status") else { return Ok(false) };
        let RegisterShape::Flags(fields) = &machine.registers()[status.0].shape else { return Ok(false) };
        let mut bytes = [0; 4];
        machine.read_register(status, 0, &mut bytes)?;
        let flag = fields.iter().find(|field| field.name == "IN_BARRIER");
        Ok(flag.is_some_and(|flag| u32::from_le_bytes(bytes) >> flag.first_bit & 1 == 1))
    }

    fn release_group(&mut self, task: Task, barrier: CodeAddress) -> Result<()> {
        let gpu = self.process.gpu()?;
        let stepped = gpu.wave(task.number())?;
        let group = gpu.waves().filter(|wave| wave.shares_group_with(stepped));
        let others: Vec<_> =
            group.map(|wave| Task::Wave(wave.number)).filter(|&other| other != task).collect();
        others.iter().for_each(|&other| self.run.scope.release(other));

        let is_news = self.shared.settings.step_width == StepWidth::Wave && !others.is_empty();
        if is_news && !std::mem::replace(&mut self.run.told_of_barrier, true) {
            let waves = if others.len() == 1 { "wave".into() } else { format!("{} waves", others.len()) };
            self.shared.emit(Event::Notice(format!(
                "[At a barrier: letting the other {waves} of this work-group run up to it]"
            )));
        }
        self.process.memory.plant(barrier.plus(BARRIER_SIZE), &self.process.trap_for(task), Owner::Hold)
    }

    /// A device `printf` or `assert` waits for a thread of the runtime. A wave that is slow even with
    /// those may wait for another wave, which a wider step lets go ahead of its turn.
    fn release_helpers(&mut self, task: Task, is_slow: bool) -> Result<()> {
        if matches!(&self.run.scope.threads, Members::Only(threads) if threads.is_empty()) {
            self.run.scope.threads = Members::only(self.process.runtime_threads());
        }
        if !is_slow {
            return Ok(());
        }
        for other in self.waves_in_width(task)? {
            if !self.run.scope.includes(other) && !self.is_at_plan_site(other)? {
                self.run.scope.release(other);
                self.run.waves_run_ahead = true;
            }
        }
        Ok(())
    }

    fn is_at_plan_site(&mut self, task: Task) -> Result<bool> {
        let pc = self.process.pc(task)?;
        Ok(self.process.memory.owners(pc).contains(&Owner::Plan))
    }
}
