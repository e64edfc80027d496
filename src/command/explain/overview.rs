//! The lines of `waves` and `stacks`.

use wavebreak_api::{AlikeWaves, DispatchWaves, StackNode};

use super::wording;
use crate::counting::counted;
use crate::text::{Role, Text};

const MOST_CALLERS: usize = 8;

pub fn wave_lines(dispatches: &[DispatchWaves]) -> Vec<Text> {
    if dispatches.is_empty() {
        return vec!["No waves are on a GPU.".into()];
    }
    let mut lines = Vec::new();
    for DispatchWaves { dispatch, groups } in dispatches {
        lines.push(wording::dispatch(dispatch).plain(format!(": {}", wording::residency(dispatch))));
        let width = groups.iter().map(|group| counted(group.waves.count, "wave").len()).max().unwrap_or(0);
        lines.extend(groups.iter().flat_map(|group| group_lines(group, width)));
    }
    lines
}

fn group_lines(group: &AlikeWaves, width: usize) -> Vec<Text> {
    let Some((innermost, callers)) = group.stack.split_first() else { return Vec::new() };
    let (count, state) = (counted(group.waves.count, "wave"), wording::state(group.state));
    let heading = Text::from(format!("  {count:<width$}  {state} in "))
        .then(wording::place(innermost))
        .then(wording::whereabouts(&group.waves));
    let indented = || Text::from(" ".repeat(width + 6));
    let shown = callers
        .iter()
        .take(MOST_CALLERS)
        .map(|caller| indented().plain("from ").then(wording::place(caller)));
    let more = callers.len().checked_sub(MOST_CALLERS).filter(|&more| more > 0);
    let more = more.map(|more| indented().with(Role::Note, format!("and {}", counted(more, "more frame"))));
    [heading].into_iter().chain(shown).chain(more).collect()
}

pub fn stack_lines(nodes: &[StackNode]) -> Vec<Text> {
    let is_leaf = |index: usize| nodes.get(index + 1).is_none_or(|next| next.depth <= nodes[index].depth);
    tree_lines(nodes, |index| match is_leaf(index) {
        true => format!("  [thread {}]", nodes[index].first.number()),
        false => String::new(),
    })
}

/// A line for each node, with the `note` for its index. Only where stacks part are they indented, so a deep one stays on the screen.
pub fn tree_lines(nodes: &[StackNode], note: impl Fn(usize) -> String) -> Vec<Text> {
    let count = |node: &StackNode| match (node.threads, node.waves) {
        (threads, 0) => counted(threads, "thread"),
        (0, waves) => counted(waves, "wave"),
        (threads, waves) => format!("{}, {}", counted(threads, "thread"), counted(waves, "wave")),
    };
    let width = nodes.iter().map(|node| count(node).len()).max().unwrap_or(0);
    // For each caller of the node at hand: its tasks, and what its callees' lines begin with.
    let mut callers: Vec<(usize, String)> = Vec::new();
    let mut lines = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        callers.truncate(node.depth);
        let tasks = node.threads + node.waves;
        let later = &nodes[index + 1..];
        let has_sibling =
            later.iter().find(|next| next.depth <= node.depth).is_some_and(|next| next.depth == node.depth);
        let (label, mark, continuation) = match callers.last() {
            None => (count(node), "", "  "),
            Some(&(all, _)) if all == tasks => (String::new(), "", ""),
            Some(_) if has_sibling => (count(node), "├ ", "│   "),
            Some(_) => (count(node), "└ ", "    "),
        };
        let margin = callers.last().map(|(_, margin)| margin.clone()).unwrap_or_default();
        let line = Text::from(format!("{label:<width$}  ")).with(Role::Note, format!("{margin}{mark}"));
        lines.push(line.then(wording::place(&node.place)).with(Role::Note, note(index)));
        callers.push((tasks, margin + continuation));
    }
    lines
}
