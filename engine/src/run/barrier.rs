//! Keeps a wave that is stepped alone from waiting for ever at a barrier.
//!
//! The barrier may lie deep in a call that is being stepped over, so it is found by looking at a
//! wave that takes long. Its work-group is then released, and held again just behind the barrier.

use std::time::{Duration, Instant};

use anyhow::Result;
use wavebreak_api::{CodeAddress, Event, Task, TaskNumber};

use super::stepper::Awaiting;
use super::{Runner, Scope};
use crate::code::Code;
use crate::memory::Owner;

const FIRST_WAIT: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_millis(250);
const BARRIER_SIZE: u64 = 4;

/// When to look at the wave next.
#[derive(Clone, Copy)]
pub struct Probe {
    pub due: Instant,
    wait: Duration,
}

impl Probe {
    pub fn new() -> Probe {
        Probe::after(FIRST_WAIT)
    }

    fn after(wait: Duration) -> Probe {
        Probe { due: Instant::now() + wait, wait }
    }
}

impl Runner<'_> {
    /// This also finds out that the wave has ended, of which there is no event while it runs freely.
    pub(super) fn probe_stepped_wave(&mut self) -> Result<()> {
        let Some(stepper) = &mut self.run.stepper else { return Ok(()) };
        let Some(probe) = stepper.probe.filter(|probe| probe.due <= Instant::now()) else { return Ok(()) };
        stepper.probe = Some(Probe::after(LONGEST_WAIT.min(2 * probe.wait)));
        let number = stepper.focus.task.number();
        self.process.gpu()?.request_stop(|wave| wave.number == number)?;
        self.process.collect_gpu_news(self.shared)?;
        let Ok(wave) = self.process.gpu()?.wave(number) else { return Ok(()) };
        if wave.is_running() || wave.halt.is_some() {
            return Ok(());
        }

        let seen_at = wave.state.seen_at;
        let pc = self.process.gpu()?.pc(number)?;
        if matches!(stepper.awaiting, Awaiting::Step { from } if from != pc) {
            stepper.awaiting = Awaiting::Decision;
        }
        // A wave that has been seen behind a barrier is through it.
        let waits_at = [Some(pc), (seen_at != Some(pc)).then(|| pc.minus(BARRIER_SIZE))];
        let machine = self.process.machine(Task::Wave(number))?;
        let code = Code {
            modules: &self.process.modules,
            machine: &*machine,
            library: &self.shared.library,
            usual_architecture: None,
        };
        match waits_at.into_iter().flatten().find(|&address| code.is_barrier(address)) {
            Some(barrier) => self.release_group(number, barrier),
            None => Ok(()),
        }
    }

    fn release_group(&mut self, number: TaskNumber, barrier: CodeAddress) -> Result<()> {
        let Scope::Waves(moving) = &mut self.run.scope else { return Ok(()) };
        let gpu = self.process.gpu()?;
        let stepped = gpu.wave(number)?;
        let trap = stepped.architecture.trap.clone();
        *moving =
            gpu.waves().filter(|wave| wave.shares_group_with(stepped)).map(|wave| wave.number).collect();
        let others = moving.len() - 1;
        if others > 0 && !std::mem::replace(&mut self.run.told_of_barrier, true) {
            let waves = if others == 1 { "wave".into() } else { format!("{others} waves") };
            self.shared.emit(Event::Notice(format!(
                "[At a barrier: letting the other {waves} of this work-group run up to it]"
            )));
        }
        self.process.memory.plant(barrier.plus(BARRIER_SIZE), &trap, Owner::Barrier)
    }
}
