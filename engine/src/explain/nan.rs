//! Finds the instruction that made a NaN, after a wave has trapped on an invalid operation.
//!
//! The GPU also traps where a NaN is only compared or converted, and within a division that ends well.

use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashSet;
use wavebreak_api::{Claim, CodeAddress, Lane, NanLane, NanOrigin, Task};
use wavebreak_inspect::Machine;
use wavebreak_symbols::LoadedModule;
use wavebreak_symbols::assembly::{Cell, Operand, Operation};

use super::assembly::{Format, Listing, Past, Step, Trail};
use super::places;
use crate::process::Process;
use crate::shared::Shared;

/// These begin an iteration whose special cases are set right by one of the next.
const ITERATION_STARTS: [&str; 2] = ["v_div_scale", "v_rsq_f64"];
const ITERATION_ENDS: [&str; 2] = ["v_div_fixup", "v_cndmask"];

/// What an instruction did, as far as NaNs go; the most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Finding {
    MadeOfNumbers,
    /// An operand is lost, and may have been a NaN already.
    Made,
    /// It may have trapped without making one.
    Harmless,
}

type Found = (Finding, Rc<Step>, Vec<NanLane>);

/// `None` if the trap was harmless. Nothing before `earlier_trap` is looked at again.
pub fn find_nan(
    process: &mut Process,
    shared: &Shared,
    wave: Task,
    earlier_trap: Option<CodeAddress>,
) -> Result<Option<NanOrigin>> {
    let (machine, pc) = (process.machine(wave)?, process.pc(wave)?);
    let findings = look_back(&*machine, &process.trails_to(wave, pc), earlier_trap);
    // What comes straight before the pc is trusted over a guess at something further back.
    let is_adjacent = |step: &Step| step.address.plus(step.size) == pc;
    let rank =
        |(finding, step, _): &Found| (!is_adjacent(step) && *finding != Finding::MadeOfNumbers, *finding);
    let Some((finding, step, lanes)) = findings.into_iter().min_by_key(rank) else {
        let reason = "the wave has run on since, and the NaN has left its register";
        return Ok(Some(NanOrigin { instruction: Claim::Unknown(reason.into()), lanes: Vec::new() }));
    };
    if finding == Finding::Harmless {
        return Ok(None);
    }
    let instruction = places::of_step(process, shared, wave, &step)?;
    Ok(Some(NanOrigin { instruction: Claim::new(instruction, finding == Finding::MadeOfNumbers), lanes }))
}

fn look_back(machine: &dyn Machine, trails: &[Trail], earlier_trap: Option<CodeAddress>) -> Vec<Found> {
    let mut findings: Vec<Found> = Vec::new();
    for (trail, past) in Past::plausible(machine, trails) {
        let within_iteration = within_iteration(trail);
        for index in Past::recent(trail).rev().skip(1) {
            let step = &trail[index];
            for operation in &step.operations {
                let found = match within_iteration.contains(&index) {
                    true => Some((Finding::Harmless, Vec::new())),
                    false => judge(machine, &past, index, operation),
                };
                findings.extend(found.map(|(finding, lanes)| (finding, Rc::clone(step), lanes)));
            }
            if earlier_trap == Some(step.address)
                || findings.iter().any(|found| found.0 == Finding::MadeOfNumbers)
            {
                break;
            }
        }
    }
    findings
}

/// The indices of the steps that work on an unfinished quotient or root.
fn within_iteration(trail: &Trail) -> FxHashSet<usize> {
    let (mut unfinished, mut indices) = (FxHashSet::<Cell>::default(), FxHashSet::default());
    for (index, step) in trail.iter().enumerate() {
        for operation in &step.operations {
            let is = |names: &[&str]| names.iter().any(|name| operation.name.starts_with(name));
            let continues = !is(&ITERATION_ENDS) && operation.read().any(|cell| unfinished.contains(&cell));
            if continues || is(&ITERATION_STARTS[..1]) {
                indices.insert(index);
            }
            for cell in operation.results.iter().take(1).flat_map(Operand::cells) {
                match continues || is(&ITERATION_STARTS) {
                    true => unfinished.insert(cell),
                    false => unfinished.remove(&cell),
                };
            }
        }
    }
    indices
}

fn judge(
    machine: &dyn Machine,
    past: &Past,
    index: usize,
    operation: &Operation,
) -> Option<(Finding, Vec<NanLane>)> {
    let format = Format::of(operation)?;
    let Some(result) =
        operation.results.first().filter(|_| !operation.is_comparison() && !operation.name.contains("cvt"))
    else {
        return Some((Finding::Harmless, Vec::new()));
    };
    let results = format.numbers(&past.before(index + 1, [result].into_iter()), result);
    let has_nan = |numbers: &Option<Vec<f64>>| numbers.iter().flatten().any(|number| number.is_nan());
    if !results.iter().any(has_nan) {
        return None;
    }
    // A division's last step has the unfinished quotient, then the denominator and the numerator.
    let sources: Vec<_> = match operation.name.starts_with("v_div_fixup") {
        true => operation.sources.iter().skip(1).rev().collect(),
        false => operation.sources.iter().collect(),
    };
    let registers = past.before(index, sources.iter().copied());
    let inputs: Vec<_> = sources.iter().map(|source| format.numbers(&registers, source)).collect();
    let inputs_of = |lane: Lane| inputs.iter().map(move |input| &input[usize::from(lane.0)]);
    let lanes: Vec<_> = registers
        .lanes()
        .filter(|&lane| has_nan(&results[usize::from(lane.0)]) && !inputs_of(lane).any(has_nan))
        .collect();
    let finding = match () {
        () if lanes.is_empty() => Finding::Harmless,
        () if lanes.iter().all(|&lane| inputs_of(lane).all(Option::is_some)) => Finding::MadeOfNumbers,
        () => Finding::Made,
    };
    let operand = |(source, numbers): (&&Operand, &Option<Vec<f64>>)| {
        let value =
            numbers.as_ref().map(|numbers| Claim::new(format.text(numbers), registers.is_intact(source)));
        (source.text.clone(), value.unwrap_or_else(|| Claim::Unknown("overwritten".into())))
    };
    let describe = |lane| NanLane {
        id: places::of_lane(machine, lane),
        operands: sources.iter().zip(inputs_of(lane)).map(operand).collect(),
    };
    Some((finding, lanes.into_iter().map(describe).collect()))
}

/// A GPU traps only with `DX10_CLAMP` off, and then an instruction that clamps keeps a NaN rather than making it 0.
/// So this gives such an instruction, if the kernel or anything that it may call has one.
pub fn clamping_instruction(process: &Process, wave: Task, kernel: CodeAddress) -> Option<String> {
    let own = process.listing_at(wave, kernel)?;
    own.clamping.get_or_init(|| find_clamping(process, wave, &own, process.modules.at(kernel)?)).clone()
}

fn find_clamping(process: &Process, wave: Task, own: &Rc<Listing>, loaded: &LoadedModule) -> Option<String> {
    const ALIGNMENT: u64 = 4;

    let (kernels, text): (Vec<_>, _) =
        (crate::gpu::kernel_entries(loaded).collect(), loaded.module.text_range());
    let mut address = loaded.to_run_time(text.start);
    let mut listings = vec![own.clone()];
    while own.has_calls() && address < loaded.to_run_time(text.end) {
        let symbol = loaded.symbol_at(address).filter(|symbol| loaded.to_run_time(symbol.address) == address);
        listings.extend(
            symbol
                .as_ref()
                .filter(|_| !kernels.contains(&address))
                .and_then(|_| process.listing_at(wave, address)),
        );
        address = address.plus(symbol.map_or(0, |symbol| symbol.size).max(ALIGNMENT));
    }
    let clamps = |operation: &Operation| operation.has("clamp") && Format::of(operation).is_some();
    let mut steps = listings.iter().flat_map(|listing| listing.steps());
    steps.find(|step| step.operations.iter().any(clamps)).map(|step| step.text.clone())
}
