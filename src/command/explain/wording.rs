//! How places, dispatches and sets of waves are written in every explanation.

use wavebreak_api::{DispatchOutline, NamedPlace, WaveSet, WaveState};

use crate::command::describe;
use crate::text::{Role, Text};
pub use crate::tui::wording::{counted, grouped};

const MOST_RANGES: usize = 3;

/// `blur at stencil.hip:23`, `blur+120` or `poll from libc.so.6`.
pub fn place(place: &NamedPlace) -> Text {
    let name = Text::styled(Role::Function, place.function.as_deref().unwrap_or("??"));
    match (&place.source, place.offset, &place.library) {
        (Some(source), ..) => name.plain(" at ").then(describe::source_line(source)),
        (_, Some(offset), _) => name.plain(format!("+{offset}")),
        (.., Some(library)) => name.plain(" from ").with(Role::File, library),
        _ => name,
    }
}

/// `blur, dispatch 3 (agent 1, queue 2)`.
pub fn dispatch(outline: &DispatchOutline) -> Text {
    let id = outline.grid.map_or("unknown".into(), |grid| grid.dispatch.to_string());
    Text::styled(Role::Function, &outline.kernel)
        .plain(format!(", dispatch {id} (agent {}, queue {})", outline.agent, outline.queue))
}

/// `96 waves; 24 of 1,024 work-groups are on the GPU`.
pub fn residency(outline: &DispatchOutline) -> String {
    let groups = outline.grid.map_or("their work-groups are unknown".into(), |grid| {
        let verb = if grid.resident_work_groups == 1 { "is" } else { "are" };
        let all = counted(grid.work_groups as usize, "work-group");
        format!("{} of {all} {verb} on the GPU", grouped(grid.resident_work_groups))
    });
    format!("{}; {groups}", counted(outline.waves, "wave"))
}

pub fn state(state: WaveState) -> String {
    match state {
        WaveState::Signal(signal) => signal.name(),
        WaveState::Breakpoint => "at breakpoint".into(),
        WaveState::Barrier => "at barrier".into(),
        WaveState::Paused => "stopped".into(),
    }
}

/// `(0-23,0,0)/1-3`; nothing where coordinates are unknown.
pub fn coordinates(waves: &WaveSet) -> String {
    let shown = &waves.ranges[..waves.ranges.len().min(MOST_RANGES)];
    let groups: Vec<_> = shown.iter().map(|range| format!("({range})")).collect();
    let (groups, indices) = (groups.join(""), runs(waves.indices_in_group.iter().copied()));
    match (waves.work_groups as u64).saturating_sub(shown.iter().map(|range| range.count()).sum()) {
        _ if shown.is_empty() => String::new(),
        0 => format!("{groups}/{indices}"),
        more => format!("{groups}/{indices} and {}", counted(more as usize, "more work-group")),
    }
}

/// `0-2,5` of numbers that are in order.
pub fn runs(numbers: impl IntoIterator<Item = u32>) -> String {
    let numbers: Vec<_> = numbers.into_iter().collect();
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|number, next| number + 1 == *next).map(run).collect::<Vec<_>>().join(",")
}
