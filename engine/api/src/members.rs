//! A job of several members: the processes that one engine follows, or the ranks of an MPI program.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemberKind {
    Inferior,
    Rank,
    /// Its number is its pid.
    Process,
}

impl MemberKind {
    /// `rank 5`, or `ranks 0-4, 6, 7`.
    pub fn name(self, members: &Members) -> String {
        let [one, several] = match self {
            MemberKind::Inferior => ["inferior", "inferiors"],
            MemberKind::Rank => ["rank", "ranks"],
            MemberKind::Process => ["process", "processes"],
        };
        format!("{} {members}", if members.0.len() == 1 { one } else { several })
    }
}

/// The numbers of some ranks or inferiors.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Members(pub BTreeSet<u32>);

impl Members {
    /// Each distinct value with those that have it: the fewest first, and otherwise as they came.
    pub fn group<T: PartialEq>(values: impl IntoIterator<Item = (u32, T)>) -> Vec<(Members, T)> {
        let mut groups: Vec<(Members, T)> = Vec::new();
        for (member, value) in values {
            match groups.iter_mut().find(|(_, known)| *known == value) {
                Some((members, _)) => drop(members.0.insert(member)),
                None => groups.push((Members::from_iter([member]), value)),
            }
        }
        groups.sort_by_key(|(members, _)| members.0.len());
        groups
    }
}

impl FromIterator<u32> for Members {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Members {
        Members(numbers.into_iter().collect())
    }
}

impl fmt::Display for Members {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let numbers: Vec<u32> = self.0.iter().copied().collect();
        let runs = numbers.chunk_by(|one, next| one + 1 == *next).map(|run| match run {
            [first, _, .., last] => format!("{first}-{last}"),
            _ => run.iter().map(u32::to_string).collect::<Vec<_>>().join(", "),
        });
        formatter.write_str(&runs.collect::<Vec<_>>().join(", "))
    }
}

/// What each member of a job answered to one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Survey<T> {
    pub kind: MemberKind,
    pub answers: Vec<(u32, Result<T, Failure>)>,
}
