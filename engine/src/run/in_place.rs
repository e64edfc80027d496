//! Takes waves past a site without a displaced step: the site is lifted while all other waves stand still.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::poll::{PollFd, PollFlags, ppoll};
use wavebreak_api::{CodeAddress, TaskNumber};
use wavebreak_dbgapi::ResumeMode;

use super::Runner;

/// An instruction that takes longer, such as a barrier, ends with the site back and the others running.
const PATIENCE: Duration = Duration::from_millis(50);

/// The waves that wait at each site, and how each is to go on.
pub type Waiting = BTreeMap<CodeAddress, Vec<(TaskNumber, ResumeMode)>>;

impl Runner<'_> {
    pub(super) fn step_in_place(&mut self, waiting: Waiting) -> Result<()> {
        // One that is in a single step cannot get past a site by the way.
        self.process.gpu()?.request_stop(|wave| !wave.is_stepping())?;
        self.process.collect_gpu_news(self.shared)?;
        let memory = Rc::clone(&self.process.memory);
        for (site, waves) in waiting {
            memory.without_site(site, || self.step_together(site, &waves))??;
        }
        Ok(())
    }

    fn step_together(&mut self, site: CodeAddress, waves: &[(TaskNumber, ResumeMode)]) -> Result<()> {
        let gpu = self.process.gpu()?;
        waves.iter().try_for_each(|&(number, mode)| gpu.step_in_place(number, site, mode))?;
        gpu.let_go()?;
        let deadline = Instant::now() + PATIENCE;
        loop {
            self.process.collect_gpu_news(self.shared)?;
            let gpu = self.process.gpu()?;
            let is_moving = |&(number, _): &_| gpu.wave(number).is_ok_and(|wave| wave.is_running());
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() || !waves.iter().any(is_moving) {
                return Ok(());
            }
            // Taking in one wave's stop has held the others.
            gpu.let_go()?;
            let _ = ppoll(&mut [PollFd::new(gpu.notifier(), PollFlags::POLLIN)], Some(left.into()), None);
        }
    }
}
