//! Explains a memory fault, of which the GPU tells only the wave: finds the access whose addresses are bad.

use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::*;
use wavebreak_inspect::Machine;

use super::assembly::{Access, Past, Step, Trail};
use super::landmarks::Landmarks;
use super::{Census, places};
use crate::gpu::Wave;
use crate::process::Process;
use crate::shared::Shared;

/// So many waves are looked into; the others are only counted.
const MOST_EXAMINED: usize = 16;
const MOST_LISTED: usize = 4;

/// How well an access accounts for the fault, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Suspicion {
    Certain,
    Likely,
    /// Its addresses are lost.
    Unchecked,
    Possible,
}

struct Suspect {
    wave: Task,
    step: Rc<Step>,
    kind: AccessKind,
    size: u32,
    suspicion: Suspicion,
    /// Its addresses and lanes were read rather than worked out.
    is_intact: bool,
    guilty: Vec<(Lane, BadAddress)>,
    /// An address that it was meant to stay near.
    anchor: Option<Address>,
}

/// Of the focused wave if that has faulted, and else of the first that has.
pub fn explain_fault(
    process: &mut Process,
    shared: &mut Shared,
    focus: Option<Focus>,
) -> Result<Option<FaultExplanation>> {
    let Some(gpu) = &process.gpu else { return Ok(None) };
    let mut faulted: Vec<&Wave> =
        gpu.waves().filter(|wave| wave.signal().is_some_and(Signal::is_memory_fault)).collect();
    faulted.sort_by_key(|wave| focus.is_none_or(|focus| focus.task != Task::Wave(wave.number)));
    let Some(&first) = faulted.first() else { return Ok(None) };
    let signal = first.signal().unwrap_or(Signal(libc::SIGSEGV));
    let peers = faulted.iter().filter(|wave| wave.packet() == first.packet()).take(MOST_EXAMINED);
    let peers: Vec<_> = peers.map(|wave| Task::Wave(wave.number)).collect();
    let faulted: Vec<_> = faulted.iter().map(|wave| Task::Wave(wave.number)).collect();
    let precise_memory = gpu.precise_memory();

    let first = process.describe_task(peers[0], false)?.focus;
    let landmarks = Landmarks::around(process, &mut shared.session, first);
    let mut suspects = Vec::new();
    for wave in peers {
        shared.check_cancelled()?;
        suspects.extend(examine(process, wave, &landmarks, precise_memory == PreciseMemory::On)?);
    }
    suspects.sort_by_key(|suspect| suspect.suspicion);

    let no_access = || "no recent instruction reaches memory".to_string();
    let mut explanation = FaultExplanation {
        signal,
        focus: first,
        architecture: process
            .machine(first.task)?
            .wave()
            .map(|wave| wave.architecture.clone())
            .unwrap_or_default(),
        dispatch: dispatch_of(process, shared, first.task)?,
        arguments: landmarks.arguments.clone(),
        access: Claim::Unknown(no_access()),
        work_items: Claim::Unknown(no_access()),
        address: Claim::Unknown(no_access()),
        nearest: Claim::Unknown("there is no address to go by".into()),
        intended: None,
        waves: 1,
        waves_elsewhere: faulted.len() - 1,
        precise_memory,
    };
    if let Some(chief) = suspects.first() {
        explanation.waves = count_near(process, &faulted, chief.step.address)?;
        explanation.waves_elsewhere = faulted.len() - explanation.waves;
        describe_access(process, shared, chief, &mut explanation)?;
        describe_guilt(process, &landmarks, &suspects, &mut explanation)?;
    }
    Ok(Some(explanation))
}

fn dispatch_of(process: &Process, shared: &Shared, wave: Task) -> Result<Claim<DispatchOutline>> {
    let mut dispatches = Census::take(process, shared)?.dispatches.into_iter();
    let own =
        dispatches.find(|residents| residents.waves.iter().any(|resident| resident.number == wave.number()));
    Ok(own.map_or(Claim::Unknown("the wave has ended".into()), |own| {
        let is_exact = own.outline.grid.is_some();
        Claim::new(own.outline, is_exact)
    }))
}

/// The access that best accounts for the wave's fault.
fn examine(
    process: &mut Process,
    wave: Task,
    landmarks: &Landmarks,
    is_precise: bool,
) -> Result<Option<Suspect>> {
    let (machine, pc) = (process.machine(wave)?, process.pc(wave)?);
    if process.modules.at(pc).is_none() {
        return Ok(wild_jump(&*machine, wave, pc, landmarks));
    }
    let trails = process.trails_to(wave, pc);
    let best_of = |(trail, past): (&Trail, Past)| {
        let here = trail.len() - 1;
        // A precise fault stops the wave at the access, or just behind it.
        let recent = if is_precise { here.saturating_sub(1)..trail.len() } else { Past::recent(trail) };
        let suspects =
            recent.filter_map(|index| Some((here - index, judge(&past, trail, index, wave, landmarks)?)));
        // The first bad access is the one that faulted; of those in doubt, the last that was carried out.
        suspects.min_by_key(|(steps_back, suspect)| match suspect.suspicion {
            Suspicion::Certain | Suspicion::Likely => (suspect.suspicion, here - steps_back),
            Suspicion::Unchecked | Suspicion::Possible => (suspect.suspicion, *steps_back),
        })
    };
    // On a way that the wave did not take, stale registers make any access look bad. A stop comes soon
    // after its cause, so the nearest one is believed.
    let rank = |(steps_back, suspect): &(usize, Suspect)| {
        (suspect.suspicion.max(Suspicion::Likely), *steps_back, suspect.suspicion)
    };
    let suspects = Past::plausible(&*machine, &trails).into_iter().filter_map(best_of);
    Ok(suspects.min_by_key(rank).map(|(_, suspect)| suspect))
}

fn judge(past: &Past, trail: &Trail, index: usize, wave: Task, landmarks: &Landmarks) -> Option<Suspect> {
    let step = &trail[index];
    let access = step.operations.iter().find_map(Access::of).filter(|access| !access.is_local())?;
    let registers = past.before(index, access.operands());
    let mut suspect = Suspect {
        wave,
        step: Rc::clone(step),
        kind: access.kind,
        size: access.size,
        suspicion: Suspicion::Unchecked,
        is_intact: registers.is_exec_intact()
            && access.operands().all(|operand| registers.is_intact(operand)),
        guilty: Vec::new(),
        anchor: access.base(&registers).map(Address::global),
    };
    let Some(addresses) = access.addresses(&registers) else { return Some(suspect) };
    let suspicion = |bad: &BadAddress| match bad.flaw {
        // A lane that may not have taken part may hold anything.
        _ if registers.exec().is_none() && bad.flaw == AddressFlaw::OutOfRange => Suspicion::Possible,
        AddressFlaw::HostOnly if landmarks.may_be_shared(bad.address) => Suspicion::Possible,
        AddressFlaw::HostOnly | AddressFlaw::BeyondSegment => Suspicion::Likely,
        _ if registers.exec().is_none() => Suspicion::Likely,
        _ => Suspicion::Certain,
    };
    for &(lane, address) in &addresses {
        let flaw = landmarks.flaw(registers.machine, address, access.kind, access.size);
        suspect.guilty.extend(flaw.map(|flaw| (lane, BadAddress { address, flaw })));
    }
    suspect.suspicion = suspect.guilty.iter().map(|(_, bad)| suspicion(bad)).min()?;
    suspect.guilty.retain(|(_, bad)| suspicion(bad) == suspect.suspicion);
    let innocent = addresses.iter().find(|(lane, _)| suspect.guilty.iter().all(|(guilty, _)| guilty != lane));
    suspect.anchor = suspect.anchor.or(innocent.map(|&(_, address)| address));
    Some(suspect)
}

fn wild_jump(machine: &dyn Machine, wave: Task, pc: CodeAddress, landmarks: &Landmarks) -> Option<Suspect> {
    let flaw = landmarks.flaw(machine, pc.into(), AccessKind::Execute, 4)?;
    let lanes = machine.wave()?.info.active.lanes();
    Some(Suspect {
        wave,
        step: Rc::new(Step { address: pc, size: 0, text: String::new(), operations: Vec::new() }),
        kind: AccessKind::Execute,
        size: 4,
        suspicion: Suspicion::Certain,
        is_intact: true,
        guilty: lanes.map(|lane| (lane, BadAddress { address: pc.into(), flaw })).collect(),
        anchor: None,
    })
}

/// How many of `waves` are at `access`, or have just passed it.
fn count_near(process: &mut Process, waves: &[Task], access: CodeAddress) -> Result<usize> {
    let mut known = FxHashMap::default();
    let has_passed = |trail: &Trail| trail[Past::recent(trail)].iter().any(|step| step.address == access);
    let mut count = 0;
    for &wave in waves {
        let pc = process.pc(wave)?;
        let is_near = || pc == access || process.trails_to(wave, pc).iter().any(has_passed);
        count += usize::from(*known.entry(pc).or_insert_with(is_near));
    }
    Ok(count)
}

fn describe_access(
    process: &mut Process,
    shared: &Shared,
    chief: &Suspect,
    explanation: &mut FaultExplanation,
) -> Result<()> {
    let instruction = places::of_step(process, shared, chief.wave, &chief.step)?;
    let is_pinned = explanation.precise_memory == PreciseMemory::On || chief.kind == AccessKind::Execute;
    let access = MemoryAccess { instruction, kind: chief.kind, size: chief.size };
    explanation.access = Claim::new(access, is_pinned && chief.suspicion <= Suspicion::Likely);
    Ok(())
}

/// `suspects` begin with the chief one.
fn describe_guilt(
    process: &mut Process,
    landmarks: &Landmarks,
    suspects: &[Suspect],
    explanation: &mut FaultExplanation,
) -> Result<()> {
    let chief = &suspects[0];
    let Some(&(lane, bad)) = chief.guilty.first() else {
        let lost = "the registers that held its address have been overwritten since";
        (explanation.work_items, explanation.address) =
            (Claim::Unknown(lost.into()), Claim::Unknown(lost.into()));
        return Ok(());
    };
    let alike = suspects
        .iter()
        .filter(|other| other.step.address == chief.step.address && other.suspicion == chief.suspicion);
    let waves =
        alike.take(MOST_LISTED).map(|suspect| guilty_wave(process, suspect)).collect::<Result<_>>()?;
    let is_exact = explanation.access.is_exact() && chief.is_intact && chief.suspicion == Suspicion::Certain;
    explanation.focus = process.focus_on(chief.wave, [lane].into_iter().collect(), None);
    explanation.work_items = Claim::new(waves, is_exact);
    explanation.address = Claim::new(bad, is_exact);

    let nearest = landmarks.nearest(process, bad.address);
    let intended = chief.anchor.and_then(|anchor| landmarks.holding(process, anchor));
    let distance = |landmark: &Landmark| bad.address.offset.wrapping_sub(landmark.start.offset) as i64;
    explanation.intended = intended
        .filter(|intended| nearest.as_ref().is_none_or(|nearest| nearest.start != intended.start))
        .map(|intended| Landmark { distance: distance(&intended), ..intended });
    let nothing = || Claim::Unknown("no argument or allocation is known in that memory".into());
    explanation.nearest = nearest.map_or_else(nothing, |nearest| Claim::new(nearest, is_exact));
    Ok(())
}

fn guilty_wave(process: &mut Process, suspect: &Suspect) -> Result<GuiltyWave> {
    let machine = process.machine(suspect.wave)?;
    let lane = |&(lane, bad): &(Lane, BadAddress)| GuiltyLane {
        id: places::of_lane(&*machine, lane),
        address: bad.address,
    };
    Ok(GuiltyWave {
        wave: suspect.wave.number(),
        position: machine.wave().and_then(|wave| wave.info.position),
        lanes: suspect.guilty.iter().map(lane).collect(),
    })
}
