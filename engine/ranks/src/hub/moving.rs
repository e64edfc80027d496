//! Which ranks a request to resume moves, and which rank and set are selected.

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::{GetSettings, Resume, SelectRanks};
use wavebreak_api::{Event, Failure, Members, Motion, StepWidth, Stop};

use super::Hub;
use super::job::{Job, Rank, State};
use super::peer::Pending;

impl Hub {
    /// The selected rank goes first, so that a motion which it refuses moves nobody.
    pub(super) fn resume(&self, request: Resume) -> Result<()> {
        let in_lockstep = self.home.call(GetSettings {})?.step_width == StepWidth::Group;
        let for_others = match &request.motion {
            Motion::Continue | Motion::Deliver(_) | Motion::Jump(_) => Some(Motion::Continue),
            Motion::ToWorkItem { .. } => None,
            step => in_lockstep.then(|| step.clone()),
        };
        let first = self.with_job(|job| job.reserve_run(request.clone(), for_others.is_some()))??;
        if let (_, Err(failure)) = self.collect([first]).remove(0) {
            self.with_job(|job| job.run = None)?;
            bail!(failure);
        }
        self.listeners.emit(&Event::Running { process: request.focus.process });
        let others = self.with_job(|job| job.resume_others(for_others))?;
        for (rank, answer) in self.collect(others) {
            if let Err(failure) = answer {
                self.listeners.emit(&Event::Warning(format!("Rank {rank} stays where it is. {failure}")));
            }
        }
        self.with_job(Job::open_run)
    }

    /// Returns the stop of the rank that is now selected.
    pub(super) fn select(&self, SelectRanks { set, rank }: SelectRanks) -> Result<Stop> {
        self.with_job(|job| {
            ensure!(job.run.is_none(), Failure::Running);
            let set = set.unwrap_or_else(|| job.those(|_| true));
            if let Some(unknown) = set.0.iter().chain(&rank).find(|number| !job.ranks.contains_key(number)) {
                bail!("There is no rank {unknown}; the job has ranks 0 to {}.", job.ranks.len() - 1);
            }
            let stop_of = |number: u32| Some((number, job.ranks[&number].stop()?.clone()));
            let kept = set.0.get(&job.selected).into_iter().chain(&set.0).copied();
            let chosen = rank.map_or_else(|| kept.clone().find_map(stop_of), stop_of);
            let (number, stop) =
                chosen.context("No such rank is stopped; \"info ranks\" says what became of each.")?;
            job.set = set;
            job.select(number);
            job.announce_change();
            Ok(stop)
        })?
    }
}

impl Job {
    fn reserve_run(&mut self, request: Resume, with_set: bool) -> Result<Pending> {
        ensure!(self.run.is_none(), Failure::Running);
        let stopped = self.those(|rank| rank.stop().is_some());
        let is_moved = |number: &u32| *number == self.selected || (with_set && self.set.0.contains(number));
        let moved: Members = stopped.0.into_iter().filter(is_moved).collect();
        self.form_run(moved);
        Ok(self.ranks[&self.selected].peer.call(request))
    }

    fn resume_others(&mut self, motion: Option<Motion>) -> Vec<Pending> {
        let others =
            self.set.0.iter().filter(|&&number| number != self.selected).map(|number| &self.ranks[number]);
        let resume = |rank: &Rank| {
            let State::Stopped(stop) = &rank.state else { return None };
            Some(rank.peer.call(Resume { focus: stop.focus, motion: motion.clone()? }))
        };
        others.filter_map(resume).collect()
    }
}
