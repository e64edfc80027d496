//! Puts one question to many ranks at once.

use std::collections::HashMap;

use anyhow::Result;
use wavebreak_api::request::GetPosition;
use wavebreak_api::{Failure, MemberKind, Members, Query, RankGroup, RankState, Reply, Request, Survey};

use super::Hub;
use super::job::{Rank, State};

impl Hub {
    /// A rank that cannot be asked is listed with the reason.
    pub(super) fn ask_set(&self, request: &Request) -> Result<Survey<Reply>> {
        let (mut calls, mut answers) = (Vec::new(), Vec::new());
        self.with_job(|job| {
            for &number in &job.set.0 {
                let rank = &job.ranks[&number];
                match absence(rank).filter(|state| *state != RankState::Running || job.run.is_none()) {
                    Some(state) => answers.push((number, Err(Failure::Other(state.to_string())))),
                    None => calls.push(rank.peer.call(request.clone())),
                }
            }
        })?;
        answers.extend(self.collect(calls));
        answers.sort_by_key(|(rank, _)| *rank);
        Ok(Survey { kind: MemberKind::Rank, answers })
    }

    /// Every rank of the job, the smallest group first.
    pub(super) fn group(&self) -> Result<Vec<RankGroup>> {
        let stopped = self.peers(|rank| rank.stop().is_some());
        let answers = self.collect(stopped.iter().map(|peer| peer.call(GetPosition {})));
        let mut positions: HashMap<_, _> = answers
            .into_iter()
            .filter_map(|(rank, answer)| Some((rank, GetPosition::answer(answer.ok()?)?)))
            .collect();
        self.with_job(|job| {
            let mut groups: Vec<RankGroup> = Vec::new();
            for (&number, rank) in &job.ranks {
                let stopped = || RankState::Stopped(positions.remove(&number).unwrap_or_default());
                let state = absence(rank).unwrap_or_else(stopped);
                let index = groups.iter().position(|group| group.state == state).unwrap_or_else(|| {
                    groups.push(RankGroup { state, ranks: Members::default(), nodes: Default::default() });
                    groups.len() - 1
                });
                groups[index].ranks.0.insert(number);
                groups[index].nodes.insert(rank.peer.hello.node.clone());
            }
            groups.sort_by_key(|group| group.ranks.0.len());
            groups
        })
    }
}

/// `None` for a rank that is stopped.
fn absence(rank: &Rank) -> Option<RankState> {
    match rank.state {
        State::Stopped(_) => None,
        State::Running => Some(RankState::Running),
        State::Exited(exit) => Some(RankState::Exited(exit)),
        State::Lost => Some(RankState::Lost),
    }
}
