//! The lines that explain a memory fault.

use wavebreak_api::{
    AccessKind, AddressFlaw, Claim, DispatchOutline, Extent, FaultExplanation, GuiltyWave, KnownAllocation,
    Landmark, MemoryAccess, PreciseMemory,
};

use super::wording::{self, bytes, claim};
use crate::counting::{counted, runs};
use crate::text::{Role, Text};

pub fn fault_lines(fault: &FaultExplanation) -> Vec<Text> {
    let intended =
        |intended| claim("meant for", &Claim::Inferred(intended), |&intended| vec![landmark(intended)]);
    let mut lines = [
        vec![format!("GPU memory fault on {}:", fault.architecture).into()],
        claim("kernel", &fault.dispatch, |dispatch| dispatch_lines(dispatch, &fault.arguments)),
        claim("access", &fault.access, access_lines),
        claim("guilty", &fault.work_items, |waves| waves.iter().map(guilty_line).collect()),
        claim("address", &fault.address, |bad| {
            vec![Text::styled(Role::Address, bad.address).plain(flaw(bad.flaw))]
        }),
        fault.intended.as_ref().map(intended).unwrap_or_default(),
        claim("nearest", &fault.nearest, |nearest| vec![landmark(nearest)]),
    ]
    .concat();
    lines.extend(remarks(fault).into_iter().flatten().map(|remark| format!("  {remark}").into()));
    lines
}

fn dispatch_lines(dispatch: &DispatchOutline, arguments: &[(String, String)]) -> Vec<Text> {
    let packet = dispatch.grid.map(|grid| format!(", packet {}", grid.packet)).unwrap_or_default();
    let arguments: Vec<_> = arguments.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let arguments = (!arguments.is_empty()).then(|| arguments.join(", ").into());
    [wording::dispatch(dispatch).plain(packet)].into_iter().chain(arguments).collect()
}

fn access_lines(MemoryAccess { instruction, kind, size }: &MemoryAccess) -> Vec<Text> {
    let verb = match kind {
        AccessKind::Read => "read",
        AccessKind::Write => "write",
        AccessKind::Atomic => "atomic update",
        AccessKind::Execute => return vec![Text::from("jump to ").with(Role::Address, instruction.address)],
    };
    let what = Text::from(format!("{verb} of {} in ", bytes((*size).into())));
    vec![what.then(wording::placed(&instruction.place)), wording::instruction(instruction)]
}

fn guilty_line(wave: &GuiltyWave) -> Text {
    let who = wording::work_items(wave.lanes.iter().map(|lane| lane.id));
    let group = wave
        .position
        .map(|position| position.group)
        .map(|[x, y, z]| format!(", in work-group ({x},{y},{z}),"));
    let lanes = runs(wave.lanes.iter().map(|lane| lane.id.lane.0));
    Text::from(format!("{who}{} at {}", group.unwrap_or_default(), addresses(wave)))
        .with(Role::Note, format!("  [thread {}, lane {lanes}]", wave.wave))
}

/// One address, a first one and a stride, or their bounds.
fn addresses(wave: &GuiltyWave) -> String {
    let all = || wave.lanes.iter().map(|lane| lane.address);
    let (Some(lowest), Some(highest)) = (all().min(), all().max()) else { return String::new() };
    let mut strides =
        wave.lanes.windows(2).map(|pair| pair[1].address.offset.wrapping_sub(pair[0].address.offset));
    match strides.next() {
        _ if lowest == highest => lowest.to_string(),
        Some(stride) if strides.all(|other| other == stride) => {
            format!("{} and on, {} apart", wave.lanes[0].address, stride as i64)
        }
        _ => format!("{lowest} to {highest}"),
    }
}

fn flaw(flaw: AddressFlaw) -> &'static str {
    match flaw {
        AddressFlaw::Unmapped => " is not mapped",
        AddressFlaw::OutOfRange => " is not mapped, and lies outside the address space",
        AddressFlaw::BeyondSegment => " is beyond the end of that memory",
        AddressFlaw::Misaligned => " is not aligned for an atomic update",
        AddressFlaw::ReadOnly => " is read-only",
        AddressFlaw::HostOnly => " is host memory, which a GPU reaches only once it is registered",
    }
}

fn landmark(Landmark { name, start, extent, distance, allocation }: &Landmark) -> Text {
    let beyond = extent.and_then(|extent| u64::try_from(*distance).ok()?.checked_sub(extent.bytes()));
    let relation = match (distance, beyond) {
        (..0, _) => format!("{} below", bytes(distance.unsigned_abs())),
        (_, Some(beyond)) => format!("{} past the end of", bytes(beyond)),
        (0, None) => "at".into(),
        (_, None) => format!("{} above", bytes(distance.unsigned_abs())),
    };
    let size = match extent {
        Some(Extent::Allocation(size)) => format!(", {}", bytes(*size)),
        Some(Extent::Mapping(size)) => format!(", with {} mapped from there", bytes(*size)),
        None => String::new(),
    };
    let history = allocation.as_ref().map(|allocation| history(allocation, name)).unwrap_or_default();
    Text::from(format!("{relation} ")).with(Role::Variable, name).plain(format!(" ({start}{size}){history}"))
}

/// `, in allocation 2, made by hipMalloc at a.hip:9`, without the part that `name` says.
fn history(KnownAllocation { id, made_by, freed_by, .. }: &KnownAllocation, name: &str) -> String {
    let parts = [
        (id.to_string() != name).then(|| format!(", in {id}")),
        made_by.as_ref().map(|call| format!(", made by {call}")),
        freed_by.as_ref().map(|call| format!(", freed by {call}")),
    ];
    parts.into_iter().flatten().collect()
}

fn remarks(fault: &FaultExplanation) -> [Option<String>; 3] {
    let more = fault.waves.saturating_sub(fault.work_items.value().map_or(1, Vec::len));
    let offer = match fault.precise_memory {
        _ if matches!(fault.access, Claim::Exact(_)) => None,
        PreciseMemory::On => None,
        PreciseMemory::Off => Some("\"fault -rerun\" runs the program again with precise memory"),
        PreciseMemory::Unsupported => Some("this GPU has no precise memory"),
    };
    [
        (more > 0).then(|| format!("{} faulted at the same place.", counted(more, "more wave"))),
        (fault.waves_elsewhere > 0).then(|| {
            format!("{} faulted elsewhere; \"waves\" lists all.", counted(fault.waves_elsewhere, "wave"))
        }),
        offer.map(|offer| format!("The position is imprecise, so this is the likely access; {offer}.")),
    ]
}
