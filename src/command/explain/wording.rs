//! How places, dispatches and sets of waves are written in every explanation.

use wavebreak_api::{
    Claim, CoordinateRange, DispatchOutline, LaneIdentity, NamedPlace, PlacedInstruction, WaveSet, WaveState,
};

use crate::command::describe;
use crate::counting::{counted, grouped, runs};
use crate::text::{Role, Text};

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
        let all = counted(grid.work_groups, "work-group");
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
        more => format!("{groups}/{indices} and {}", counted(more, "more work-group")),
    }
}

/// Their coordinates, and a thread to select, for the end of a line.
pub fn whereabouts(waves: &WaveSet) -> Text {
    let coordinates =
        Some(coordinates(waves)).filter(|text| !text.is_empty()).map(|text| format!("  {text}"));
    let first = waves.waves().next().map(|wave| format!("  [thread {wave}]"));
    Text::from(coordinates.unwrap_or_default()).with(Role::Note, first.unwrap_or_default())
}

pub fn certainty<T>(claim: &Claim<T>) -> &'static str {
    match claim {
        Claim::Exact(_) => "exact",
        Claim::Inferred(_) => "inferred",
        Claim::Unknown(_) => "unknown",
    }
}

/// The lines of one claim, under its subject and its certainty.
pub fn claim<T>(subject: &str, claim: &Claim<T>, lines: impl FnOnce(&T) -> Vec<Text>) -> Vec<Text> {
    let lines = match claim {
        Claim::Exact(value) | Claim::Inferred(value) => lines(value),
        Claim::Unknown(reason) => vec![Text::styled(Role::Note, reason)],
    };
    let headings = [(subject, certainty(claim))].into_iter().chain(std::iter::repeat(("", "")));
    let row = |((subject, certainty), line)| {
        Text::from("  ")
            .with(Role::Heading, format!("{subject:<12}"))
            .with(Role::Note, format!("{certainty:<10}"))
            .then(line)
    };
    headings.zip(lines).map(row).collect()
}

/// `work-item 300`, or `work-items 0-63,2,0`, by global ids; lanes where those are unknown.
pub fn work_items(lanes: impl Iterator<Item = LaneIdentity> + Clone) -> String {
    let plural = if lanes.clone().count() == 1 { "" } else { "s" };
    let Some(ids) = lanes.clone().map(|id| id.global).collect::<Option<Vec<_>>>() else {
        return format!("lane{plural} {}", runs(lanes.map(|id| id.lane.0)));
    };
    if ids.iter().all(|id| id[1..] == [0, 0]) {
        return format!("work-item{plural} {}", runs(ids.iter().map(|id| id[0])));
    }
    let ranges: Vec<_> = CoordinateRange::covering(ids).iter().map(ToString::to_string).collect();
    format!("work-item{plural} {}", ranges.join(" "))
}

/// `12 bytes`, `4 GiB` or `about 4.5 GiB`.
pub fn bytes(count: u64) -> String {
    let units = [("EiB", 60), ("PiB", 50), ("TiB", 40), ("GiB", 30), ("MiB", 20)];
    match units.into_iter().find(|(_, bits)| count >> bits > 0) {
        Some((unit, bits)) if count.trailing_zeros() >= bits => format!("{} {unit}", count >> bits),
        Some((unit, bits)) => format!("about {:.1} {unit}", count as f64 / (1u64 << bits) as f64),
        None => counted(count, "byte"),
    }
}

/// A place whose line is asked for.
pub fn placed(named: &NamedPlace) -> Text {
    place(named)
        .with(Role::Note, if named.source.is_none() { " (line unknown: no debug information)" } else { "" })
}

pub fn instruction(instruction: &PlacedInstruction) -> Text {
    Text::styled(Role::Address, instruction.address).plain(format!(": {}", instruction.text))
}
