//! A breakpoint has the same number in every rank that has it, and in the local engine.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use wavebreak_api::request::{ListBreakpoints, NumberNextBreakpoint, SetBreakpoint};
use wavebreak_api::{
    Breakpoint, BreakpointId, BreakpointSpec, Event, PlaceSpec, Query, Reply, Request, Trigger,
};

use super::Hub;
use super::job::Rank;
use super::peer::{Peer, Pending};
use crate::locked;

impl Hub {
    /// The selected rank judges it, and the rest of the set follow.
    pub(super) fn set_breakpoint(&self, request: SetBreakpoint) -> Result<Reply> {
        let (first, spec) = (self.selected_peer()?, request.spec.clone());
        let (id, set, is_whole_job) = self.with_job(|job| {
            (BreakpointId(job.last_breakpoint.0 + 1), job.set.clone(), job.set.0.len() == job.ranks.len())
        })?;
        let id = self.home.call(NumberNextBreakpoint { id })?;
        first.call(NumberNextBreakpoint { id });
        let reply = self.collect([first.call(request)]).remove(0).1?;
        if !means_the_same_everywhere(&spec) {
            return Ok(reply);
        }
        self.home.call(SetBreakpoint { focus: None, spec: spec.clone(), allow_pending: true })?;
        let others = self.peers(|rank| {
            rank.is_live() && set.0.contains(&rank.peer.hello.rank) && !Arc::ptr_eq(&rank.peer, &first)
        });
        self.warn_of_refusals(id, others.iter().map(|peer| copy(peer, id, &spec)));
        locked(&self.scopes).extend((!is_whole_job).then_some((id, set)));
        Ok(reply)
    }

    /// Gives the ranks of a new job the breakpoints that are for them.
    pub(super) fn copy_breakpoints(&self, peers: &[Arc<Peer>]) -> Result<()> {
        for Breakpoint { id, spec, .. } in self.home.call(ListBreakpoints {})? {
            let scope = locked(&self.scopes).get(&id).cloned();
            let within = peers
                .iter()
                .filter(|peer| scope.as_ref().is_none_or(|ranks| ranks.0.contains(&peer.hello.rank)));
            self.warn_of_refusals(id, within.map(|peer| copy(peer, id, &spec)));
        }
        Ok(())
    }

    fn warn_of_refusals(&self, id: BreakpointId, calls: impl Iterator<Item = Pending>) {
        let mut refusals =
            self.collect(calls).into_iter().filter_map(|(rank, answer)| Some((rank, answer.err()?)));
        if let Some((rank, failure)) = refusals.next() {
            let ranks = [rank].into_iter().chain(refusals.map(|(rank, _)| rank)).collect();
            let ranks = wavebreak_api::MemberKind::Rank.name(&ranks);
            self.listeners.emit(&Event::Warning(format!("Breakpoint {id} is not set in {ranks}. {failure}")));
        }
    }

    /// It is enough that someone has the breakpoint. The selected rank's answer counts most.
    pub(super) fn change_breakpoint(&self, request: Request) -> Result<Reply> {
        let selected = self.selected_peer()?.hello.rank;
        let mut answers =
            self.collect(self.peers(Rank::is_live).iter().map(|peer| peer.call(request.clone())));
        answers.push((u32::MAX, self.home.serve(request.clone())));
        answers.sort_by_key(|(rank, answer)| (answer.is_err(), *rank != selected));
        if let Request::DeleteBreakpoint(deletion) = request {
            self.with_job(|job| job.delete_breakpoint(deletion.id))?;
        }
        Ok(answers.swap_remove(0).1?)
    }

    /// As the selected rank has them, with those that are only for others.
    pub(super) fn list_breakpoints(&self) -> Result<Vec<Breakpoint>> {
        let mut breakpoints =
            ListBreakpoints::answer(self.ask_selected(ListBreakpoints {})?).unwrap_or_default();
        breakpoints.extend(self.home.call(ListBreakpoints {})?);
        breakpoints.sort_by_key(|breakpoint| breakpoint.id);
        breakpoints.dedup_by_key(|breakpoint| breakpoint.id);
        Ok(breakpoints)
    }

    /// Once a job has ended: of the breakpoints that it had, the local engine's are left.
    pub(super) fn announce_home_breakpoints(&self, mut of_job: BTreeSet<BreakpointId>) {
        for breakpoint in self.home.call(ListBreakpoints {}).unwrap_or_default() {
            of_job.remove(&breakpoint.id);
            self.listeners.emit(&Event::BreakpointChanged(Box::new(breakpoint)));
        }
        of_job.into_iter().for_each(|id| self.listeners.emit(&Event::BreakpointDeleted(id)));
    }
}

fn copy(peer: &Peer, id: BreakpointId, spec: &BreakpointSpec) -> Pending {
    peer.call(NumberNextBreakpoint { id });
    peer.call(SetBreakpoint { focus: None, spec: spec.clone(), allow_pending: true })
}

/// An address, a thread or a watched variable belongs to one process.
fn means_the_same_everywhere(spec: &BreakpointSpec) -> bool {
    spec.task.is_none() && !matches!(spec.trigger, Trigger::Watch(_) | Trigger::At(PlaceSpec::Address { .. }))
}
