//! The lines of `stacks` and `waves` for many members at once. Each has sent only its summary.

use std::collections::BTreeMap;

use wavebreak_api::{DispatchWaves, Members, NamedPlace, StackNode, Survey};

use crate::command::explain::{self, wording};
use crate::counting::counted;
use crate::text::{Role, Text};

/// Those that have not answered, by their reason.
pub fn absentees<T>(survey: &Survey<T>) -> impl Iterator<Item = Text> {
    let failures =
        survey.answers.iter().filter_map(|(member, answer)| Some((*member, answer.as_ref().err()?)));
    let line =
        |(members, failure)| Text::styled(Role::Note, format!("{}: {failure}", survey.kind.name(&members)));
    Members::group(failures).into_iter().map(line)
}

pub fn answers<T>(survey: &Survey<T>) -> impl Iterator<Item = (u32, &T)> {
    survey.answers.iter().filter_map(|(member, answer)| Some((*member, answer.as_ref().ok()?)))
}

struct Branch {
    node: StackNode,
    members: Members,
    callees: Vec<usize>,
}

pub fn stack_lines(survey: &Survey<Vec<StackNode>>) -> Vec<Text> {
    let (mut branches, mut roots) = (Vec::<Branch>::new(), Vec::new());
    let mut known: BTreeMap<(Option<usize>, &NamedPlace), usize> = BTreeMap::new();
    for (member, nodes) in answers(survey) {
        let mut callers: Vec<usize> = Vec::new();
        for node in nodes {
            callers.truncate(node.depth);
            let caller = callers.last().copied();
            let index = *known.entry((caller, &node.place)).or_insert_with(|| {
                let (index, node) = (branches.len(), StackNode { threads: 0, waves: 0, ..node.clone() });
                caller.map_or(&mut roots, |caller| &mut branches[caller].callees).push(index);
                branches.push(Branch { node, members: Members::default(), callees: Vec::new() });
                index
            });
            let branch = &mut branches[index];
            (branch.node.threads, branch.node.waves) =
                (branch.node.threads + node.threads, branch.node.waves + node.waves);
            branch.members.0.insert(member);
            callers.push(index);
        }
    }

    // Each node before those that it calls, and the odd ones out first. Members are named where they part.
    let (mut nodes, mut notes) = (Vec::new(), Vec::new());
    let rarest_last = |indices: &[usize], caller: Option<usize>| {
        let mut indices = indices.to_vec();
        indices.sort_by_key(|&index| branches[index].members.0.len());
        indices.into_iter().rev().map(move |index| (index, caller))
    };
    let mut waiting: Vec<_> = rarest_last(&roots, None).collect();
    while let Some((index, caller)) = waiting.pop() {
        let Branch { node, members, callees } = &branches[index];
        let have_parted = caller.is_none_or(|caller| branches[caller].members != *members);
        notes.push(if have_parted { format!("  [{}]", survey.kind.name(members)) } else { String::new() });
        nodes.push(node.clone());
        waiting.extend(rarest_last(callees, Some(index)));
    }
    explain::tree_lines(&nodes, |index| notes[index].clone()).into_iter().chain(absentees(survey)).collect()
}

pub fn wave_lines(survey: &Survey<Vec<DispatchWaves>>) -> Vec<Text> {
    let mut merged: BTreeMap<_, (Members, usize)> = BTreeMap::new();
    for (member, dispatches) in answers(survey) {
        for group in dispatches.iter().flat_map(|dispatch| &dispatch.groups) {
            let (members, waves) = merged.entry((group.state, &group.stack)).or_default();
            members.0.insert(member);
            *waves += group.waves.count;
        }
    }
    let mut groups: Vec<_> = merged.into_iter().collect();
    groups.sort_by_key(|(_, (members, waves))| (members.0.len(), *waves));

    let mut lines = Vec::new();
    for ((state, stack), (members, waves)) in groups {
        let heading = Text::styled(Role::Heading, survey.kind.name(&members)).plain(format!(
            ": {} {} in ",
            counted(waves, "wave"),
            wording::state(state)
        ));
        let beginnings = [heading].into_iter().chain(std::iter::repeat(Text::from("    from ")));
        lines.extend(beginnings.zip(stack).map(|(beginning, place)| beginning.then(wording::place(place))));
    }
    let idle: Members =
        answers(survey).filter(|(_, dispatches)| dispatches.is_empty()).map(|(member, _)| member).collect();
    lines.extend(
        (!idle.0.is_empty())
            .then(|| Text::styled(Role::Heading, survey.kind.name(&idle)).plain(": no waves")),
    );
    lines.into_iter().chain(absentees(survey)).collect()
}
