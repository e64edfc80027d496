//! A job of many members, be they MPI ranks or followed processes, seen as one.

mod compare;
pub mod hang;
pub mod merged;
pub mod ranks;

use anyhow::Result;
use serde::Serialize;
use wavebreak_api::request::ListProcesses;
use wavebreak_api::{Query, Survey};

use super::Interpreter;
use super::entry::{Area, Command, Completion, Setting};

pub const AREA: Area = Area { name: "job", title: "MPI ranks", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("info ranks", "", ranks::list).help("Group all ranks by where they are, the smallest group first."),
    Command::new("rank", "[N [COMMAND]]", ranks::select).help(
        "Select one rank, and apply commands to it alone.\n`ranks all` widens the set again, and keeps looking at this rank.",
    ),
    Command::new("ranks", "[all|N,N-N... [COMMAND]]", ranks::select).help(
        "Choose the ranks that commands apply to.\n\
         `continue`, `break`, `stacks`, `waves`, `hang` and `compare` act on the whole set; others look at one \
         rank of it. With a command, run just that on those ranks, and print equal outputs once.",
    ),
    Command::new("compare", "EXPRESSION", compare::compare).completes(Completion::Expression).help(
        "Compare an expression across ranks or inferiors, the odd one first.\n\
         Each evaluates it in its own call of the selected function, and on a GPU in the same work-item.",
    ),
];

const SETTINGS: &[Setting] = &[Setting {
    name: "gather-time",
    usage: "SECONDS",
    help: "How long a stop waits for the next rank to stop too; 2 at first.\nThose that still run are then interrupted.",
    set: |interpreter, seconds| {
        let seconds = interpreter.integer(super::arguments::required(seconds, "a number of seconds")?)?;
        interpreter.change_settings(|settings| settings.gather_seconds = Some(seconds))
    },
    show: |interpreter| {
        let seconds = interpreter.settings()?.gather_time().as_secs();
        Ok(format!("A stop waits {seconds} s for the next rank."))
    },
}];

impl Interpreter {
    /// Whether an overview is of more than the selected process.
    pub(super) fn has_many_members(&self) -> bool {
        match self.selection.get().ranks {
            Some(ranks) => ranks.set.0.len() > 1,
            None => {
                self.naming().is_qualified
                    && self.engine.call(ListProcesses {}).is_ok_and(|all| all.len() > 1)
            }
        }
    }

    /// As [`Interpreter::call`], to each member.
    pub(super) fn survey<Q>(&mut self, request: Q) -> Result<Survey<Q::Answer>>
    where
        Q: Query + Clone,
        Q::Answer: Serialize,
    {
        let survey = self.engine.ask_each(request.clone())?;
        self.record_reply(request.into(), &survey);
        Ok(survey)
    }
}
