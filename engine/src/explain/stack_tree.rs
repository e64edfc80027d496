//! The stacks of all threads and waves as one tree.

use anyhow::Result;
use wavebreak_api::{LaneMask, NamedPlace, StackNode, Task};

use super::{Census, places};
use crate::process::Process;
use crate::shared::Shared;

/// A deeper stack loses its outermost frames.
const MOST_FRAMES: usize = 256;

/// A stack, outermost frame first, that `count` tasks of one kind have.
struct Path {
    places: Vec<NamedPlace>,
    first: Task,
    count: usize,
}

pub fn merge_stacks(process: &mut Process, shared: &Shared) -> Result<Vec<StackNode>> {
    let mut paths = Vec::new();
    for thread in process.host_threads() {
        shared.check_cancelled()?;
        let focus = process.focus_on(thread, LaneMask::default(), None);
        let frames = process.frames(focus).take(MOST_FRAMES);
        let mut places: Vec<_> = frames.map(|(_, frame)| places::of_frame(&frame)).collect();
        // Frames without names in one library tell no more than one of them does.
        places.dedup_by(|caller, callee| caller == callee && caller.function.is_none());
        places.reverse();
        paths.push(Path { places, first: thread, count: 1 });
    }
    for residents in Census::take(process, shared)?.dispatches {
        paths.extend(residents.alike().iter().map(|waves| Path {
            places: waves[0].standing.stack.iter().rev().cloned().collect(),
            first: Task::Wave(waves[0].number),
            count: waves.len(),
        }));
    }
    paths.sort_by(|one, other| one.places.cmp(&other.places));
    let mut nodes = Vec::new();
    list_callees(&paths, 0, &mut nodes);
    Ok(nodes)
}

/// `paths` are sorted, and have their first `depth` frames in common.
fn list_callees(paths: &[Path], depth: usize, nodes: &mut Vec<StackNode>) {
    let branches = paths.chunk_by(|one, other| one.places.get(depth) == other.places.get(depth));
    let mut branches: Vec<_> = branches.filter_map(|branch| Some((node(branch, depth)?, branch))).collect();
    branches.sort_by_key(|(node, _)| (node.first.is_wave(), node.threads + node.waves, node.first));
    for (node, branch) in branches {
        nodes.push(node);
        list_callees(branch, depth + 1, nodes);
    }
}

fn node(paths: &[Path], depth: usize) -> Option<StackNode> {
    let count =
        |waves| paths.iter().filter(|path| path.first.is_wave() == waves).map(|path| path.count).sum();
    Some(StackNode {
        depth,
        place: paths[0].places.get(depth)?.clone(),
        threads: count(false),
        waves: count(true),
        first: paths.iter().map(|path| path.first).min()?,
    })
}
