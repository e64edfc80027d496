//! Listing and choosing ranks, and running a command on some of them.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::{Backtrace, GetPosition, GroupRanks, SelectRanks};
use wavebreak_api::{Focus, MemberKind, Members, Position, RankGroup, RankState, StepWidth, Stop, Window};

use crate::command::explain::wording;
use crate::command::{Interpreter, breakpoints, running, table, watchpoints};
use crate::text::{Role, Text};

/// More than any machine has, and few enough to list.
const MOST_RANKS: u32 = 1 << 20;
const DEEPEST_LIBRARY_CALL: usize = 64;
const MOST_NODES: usize = 3;
const MOST_GROUPS_AT_A_STOP: usize = 6;
/// Beside those that resume or set breakpoints.
const COMMANDS_FOR_A_SET: [&str; 4] = ["compare", "hang", "stacks", "waves"];

/// What follows the ranks in `rank 5 is in read, from main at a.c:9`.
pub fn state_text(state: &RankState) -> Text {
    let RankState::Stopped(Position { cause, place, call, kernel }) = state else {
        return state.to_string().into();
    };
    let cause = Text::from(cause.as_ref().map(|cause| format!("{cause} ")).unwrap_or_default()).plain("in ");
    let call = call.iter().fold(cause, |text, call| text.with(Role::Function, call).plain(", from "));
    let kernel = kernel.as_ref().map(|kernel| format!("; {kernel} is on the GPU"));
    call.then(wording::place(place)).plain(kernel.unwrap_or_default())
}

fn group_line(group: &RankGroup) -> Text {
    Text::styled(Role::Heading, MemberKind::Rank.name(&group.ranks))
        .plain(": ")
        .then(state_text(&group.state))
}

pub fn list(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    for group in interpreter.call(GroupRanks {})? {
        let mut nodes: Vec<_> = group.nodes.iter().take(MOST_NODES).cloned().collect();
        nodes.extend(group.nodes.len().checked_sub(MOST_NODES + 1).map(|more| format!("{} more", more + 1)));
        let is_selected =
            interpreter.selection.get().ranks.is_some_and(|ranks| group.ranks.0.contains(&ranks.rank));
        let line = Text::from(if is_selected { "* " } else { "  " }).then(group_line(&group));
        interpreter.say(line.with(Role::Note, format!("  [on {}]", nodes.join(", "))));
    }
    Ok(())
}

pub fn select(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (list, command) =
        match text.strip_prefix("all").filter(|rest| !rest.starts_with(char::is_alphanumeric)) {
            Some(rest) => ("all", rest),
            None => text.split_at(
                text.find(|c: char| !c.is_ascii_digit() && !" ,-".contains(c)).unwrap_or(text.len()),
            ),
        };
    if text.is_empty() {
        // It says why there are none.
        interpreter.engine.call(GroupRanks {})?;
    } else {
        let set = (list != "all").then(|| parse_set(interpreter, list)).transpose()?;
        if !command.trim().is_empty() {
            return apply(interpreter, set, command.trim());
        }
        interpreter.choose_ranks(set, None)?;
        let frame = interpreter.selected_frame()?;
        interpreter.point_at(frame.source.as_ref());
        interpreter.show_frame(&frame);
    }
    let ranks = interpreter.selection.get().ranks.context("The job has ended.")?;
    let set = MemberKind::Rank.name(&ranks.set);
    interpreter.say(format!("[Looking at rank {}; commands apply to {set} of {}]", ranks.rank, ranks.size));
    Ok(())
}

fn parse_set(interpreter: &mut Interpreter, list: &str) -> Result<Members> {
    let ranges = interpreter.ids(&list.replace(',', " "))?.0;
    ensure!(!ranges.is_empty(), "Give ranks, such as 0-3,7 or \"all\".");
    ensure!(ranges.iter().all(|range| *range.end() < MOST_RANKS), "No job has more than {MOST_RANKS} ranks.");
    Ok(ranges.into_iter().flatten().collect())
}

/// The set and the focus are kept, unless the command has moved the job.
fn apply(interpreter: &mut Interpreter, set: Option<Members>, command: &str) -> Result<()> {
    let before = interpreter.selection.get();
    let first = interpreter.choose_ranks(set, None)?;
    let outcome =
        if acts_on_a_set(command) { interpreter.run(command) } else { run_in_each(interpreter, command) };
    let now = interpreter.selection.get();
    let Some((earlier, ranks)) = before.ranks.zip(now.ranks) else { return outcome };
    if acts_on_a_set(command) && now.stop.as_ref() != Some(&first) {
        let set = earlier.set.0.into_iter().chain([ranks.rank]).collect();
        return outcome.and(interpreter.choose_ranks(Some(set), Some(ranks.rank)).map(drop));
    }
    interpreter.choose_ranks(Some(earlier.set), Some(earlier.rank))?;
    interpreter.selection.update(|selected| (selected.focus, selected.line) = (before.focus, before.line));
    outcome
}

fn acts_on_a_set(line: &str) -> bool {
    let mut acting =
        [running::AREA, breakpoints::AREA, watchpoints::AREA].into_iter().flat_map(|area| area.commands);
    table::find(line).is_ok_and(|(found, _)| {
        COMMANDS_FOR_A_SET.contains(&found.name) || acting.any(|command| command.name == found.name)
    })
}

fn run_in_each(interpreter: &mut Interpreter, command: &str) -> Result<()> {
    let mut outputs = Vec::new();
    for rank in interpreter.selection.get().ranks.map(|ranks| ranks.set.0).unwrap_or_default() {
        interpreter.check_interrupt()?;
        let (output, outcome) = match interpreter.choose_ranks(Some(Members::from_iter([rank])), None) {
            Ok(_) => interpreter.capture(command),
            Err(error) => (Text::default(), Err(error)),
        };
        let failure = outcome.err().map(|error| format!("{error:#}\n"));
        outputs.push((rank, output.with(Role::Note, failure.unwrap_or_default())));
    }
    for (ranks, output) in
        Members::group(outputs).into_iter().filter(|(_, output)| *output != Text::default())
    {
        interpreter.say(Text::styled(Role::Heading, MemberKind::Rank.name(&ranks)).plain(":"));
        interpreter.print(output);
    }
    Ok(())
}

impl Interpreter {
    /// `None` is all ranks, and the one that is selected if it is among them.
    fn choose_ranks(&mut self, set: Option<Members>, rank: Option<u32>) -> Result<Arc<Stop>> {
        let before = self.selection.get();
        let stop = Arc::new(self.engine.call(SelectRanks { set, rank })?);
        self.take_events();
        let rank_of = |selected: &crate::command::Selected| selected.ranks.as_ref().map(|ranks| ranks.rank);
        if let Some(kept) = before.stop.clone().filter(|_| rank_of(&before) == rank_of(&self.selection.get()))
        {
            return Ok(kept);
        }
        let focus = self.own_frame(stop.focus).unwrap_or(stop.focus);
        self.selection.update(|selected| (selected.stop, selected.focus) = (Some(stop.clone()), Some(focus)));
        Ok(stop)
    }

    /// A rank that was interrupted is mostly deep in MPI, and its own variables are further out.
    fn own_frame(&self, focus: Focus) -> Option<Focus> {
        let place = self.engine.call(GetPosition {}).ok()?.place;
        let window = Window { first: 0, limit: DEEPEST_LIBRARY_CALL };
        let frames = self.engine.call(Backtrace { focus, window, with_arguments: false }).ok()?.frames;
        let own = frames
            .iter()
            .find(|frame| (&frame.function, &frame.source) == (&place.function, &place.source))?;
        Some(Focus { frame: own.index, ..focus })
    }

    pub(in crate::command) fn steps_all_ranks(&self) -> bool {
        self.settings().is_ok_and(|settings| settings.step_width == StepWidth::Group)
    }

    /// After a stop that other ranks had a part in.
    pub(in crate::command) fn summarise_ranks(&mut self) {
        let groups = self.engine.call(GroupRanks {}).unwrap_or_default();
        for group in groups.iter().take(MOST_GROUPS_AT_A_STOP) {
            self.say(Text::from("[").then(group_line(group)).plain("]"));
        }
        if groups.len() > MOST_GROUPS_AT_A_STOP {
            self.say(Text::styled(Role::Note, "[\"info ranks\" lists the rest]"));
        }
    }
}
