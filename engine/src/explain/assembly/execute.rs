//! What one instruction does to registers, as far as that can be told.

use wavebreak_api::{AccessKind, Lane, LaneMask};
use wavebreak_symbols::assembly::{Cell, EXEC, FIRST_VGPR, Operand, Operation, SCC, VCC};

use super::access::Access;
use super::arithmetic;
use super::float::Format;

use super::registers::{Lanes, Registers, UNKNOWN};

/// Every cell that it writes, each with its new values as far as they can be known.
pub fn execute(operation: &Operation, registers: &Registers) -> Vec<(Cell, Lanes)> {
    let outcome = match Access::of(operation) {
        Some(access) => load(operation, &access, registers),
        None if operation.is_comparison() => compare(operation, registers),
        None if let Some(format) = Format::of(operation) => {
            let results = format.calculate(operation, registers).zip(operation.results.first());
            results.map(|(values, result)| split(result.cells(), values))
        }
        None => calculate(operation, registers),
    };
    let (known, exec) = (outcome.unwrap_or_default(), registers.exec());
    let write = |cell| {
        let new = known.iter().find(|(own, _)| *own == cell).map_or(UNKNOWN, |(_, values)| *values);
        if cell < FIRST_VGPR {
            return (cell, new);
        }
        let old = registers.cell(cell);
        (
            cell,
            std::array::from_fn(|lane| if exec?.contains(Lane(lane as u8)) { new[lane] } else { old[lane] }),
        )
    };
    operation.written().map(write).collect()
}

/// What an addition to a register, as of a loop's counter, found there. `before` lacks just that register.
pub fn undo(operation: &Operation, before: &Registers, after: &Registers) -> Option<Vec<(Cell, Lanes)>> {
    let sum = operation.results.first()?;
    let is_in_place = operation.sources.iter().filter(|source| source.cells() == sum.cells()).count() == 1;
    let now = Some(after.values(sum)).filter(|_| is_in_place && operation.name.contains("_add"))?;
    let from = |start: u64| {
        let mut registers = before.clone();
        split(sum.cells(), [Some(start); 64])
            .into_iter()
            .for_each(|(cell, values)| registers.set(cell, values));
        calculate(operation, &registers)?.into_iter().for_each(|(cell, values)| registers.set(cell, values));
        Some(registers.values(sum))
    };
    let (from_zero, from_one, active) = (from(0)?, from(1)?, before.exec()?);
    let earlier = |lane: usize| match (from_zero[lane], from_one[lane]) {
        _ if sum.is_vector() && !active.contains(Lane(lane as u8)) => None,
        (Some(added), Some(more)) => {
            (more.wrapping_sub(added) as u32 == 1).then_some(now[lane]?.wrapping_sub(added))
        }
        // The carry into an upper half is lost. That half seldom changes, and a replay shows it if it did.
        _ => now[lane].filter(|_| operation.takes_carry()),
    };
    Some(split(sum.cells(), std::array::from_fn(earlier)))
}

fn load(operation: &Operation, access: &Access, registers: &Registers) -> Option<Vec<(Cell, Lanes)>> {
    let is_unusual = ["d16", "sbyte", "sshort", "_i8", "_i16", "read2", "2addr"]
        .iter()
        .any(|part| operation.name.contains(part));
    let cells = operation.results.first().filter(|_| access.kind == AccessKind::Read && !is_unusual)?.cells();
    let mut loaded: Vec<_> = cells.map(|cell| (cell, UNKNOWN)).collect();
    for (lane, address) in access.addresses(registers)? {
        let mut bytes = vec![0; 4 * loaded.len()];
        if registers.machine.read_memory(address, Some(lane), bytes.get_mut(..access.size as usize)?).is_err()
        {
            continue;
        }
        for ((cell, values), word) in loaded.iter_mut().zip(bytes.as_chunks().0) {
            let lanes = if *cell < FIRST_VGPR { 0..64 } else { usize::from(lane.0)..usize::from(lane.0) + 1 };
            values[lanes].fill(Some(u32::from_le_bytes(*word).into()));
        }
    }
    Some(loaded)
}

fn compare(operation: &Operation, registers: &Registers) -> Option<Vec<(Cell, Lanes)>> {
    let ([left, right], (unit, name)) =
        (operation.sources.as_slice().as_array()?, operation.name.split_once('_')?);
    let (left, right) = (registers.values(left), registers.values(right));
    let holds = |lane: usize| arithmetic::compare(name, left[lane]?, right[lane]?);
    if unit == "s" {
        return Some(vec![(SCC, [holds(0).map(u64::from); 64])]);
    }
    let mask = gather(registers, holds);
    let exec = operation.writes_exec().then_some(EXEC..EXEC + 2);
    Some(
        operation
            .results
            .iter()
            .map(Operand::cells)
            .chain(exec)
            .flat_map(|cells| split(cells, mask))
            .collect(),
    )
}

fn calculate(operation: &Operation, registers: &Registers) -> Option<Vec<(Cell, Lanes)>> {
    let (unit, name) = operation.name.split_once('_')?;
    let copies_pair = name == "pk_mov_b32"
        && operation.has("op_sel:[0,1]")
        && operation.sources.first() == operation.sources.get(1);
    let function = match name {
        _ if copies_pair => arithmetic::function("mov_b64"),
        // The scalar one takes its field in another way.
        "bfe_u32" if unit == "s" => None,
        _ => arithmetic::function(name).filter(|_| operation.is_plain()),
    }?;
    let sources = sources_of(operation, registers);
    let outcome = |lane: usize| Some(function([sources[0][lane]?, sources[1][lane]?, sources[2][lane]?]));
    let values = std::array::from_fn(|lane| Some(outcome(lane)?.0));
    let first = operation.results.first()?.cells();
    let mut writes = match operation.writes_exec() {
        true => {
            [split(first, [registers.exec().map(|exec| exec.0); 64]), split(EXEC..EXEC + 2, values)].concat()
        }
        false => split(first, values),
    };
    if let Some(carries) = operation.results.get(1) {
        writes.extend(split(carries.cells(), gather(registers, |lane| Some(outcome(lane)?.1))));
    }
    writes.push((SCC, [outcome(0).map(|(_, flag)| flag.into()); 64]));
    Some(writes)
}

/// With those that go unnamed, and with a mask as each lane's own bit.
fn sources_of(operation: &Operation, registers: &Registers) -> [Lanes; 3] {
    let mut sources = [0, 1, 2]
        .map(|index| operation.sources.get(index).map_or([Some(0); 64], |source| registers.values(source)));
    if operation.name.starts_with("v_") && (operation.takes_carry() || operation.name.contains("cndmask")) {
        let mask = operation.sources.get(2).map_or(registers.mask(VCC), |_| sources[2][0].map(LaneMask));
        sources[2] = std::array::from_fn(|lane| Some(mask?.contains(Lane(lane as u8)).into()));
    } else if operation.read().any(|cell| cell == SCC) {
        sources[2] = registers.cell(SCC);
    } else if operation.writes_exec() {
        sources[1] = [registers.exec().map(|exec| exec.0); 64];
    }
    sources
}

/// A bit for each lane that executes, as a scalar.
fn gather(registers: &Registers, bit: impl Fn(usize) -> Option<bool>) -> Lanes {
    let add = |mask: u64, lane: Lane| Some(mask | u64::from(bit(lane.0.into())?) << lane.0);
    [registers.exec().and_then(|exec| exec.lanes().try_fold(0, add)); 64]
}

pub fn split(cells: std::ops::Range<Cell>, values: Lanes) -> Vec<(Cell, Lanes)> {
    let half = |shift: u32| values.map(|value| Some(value? >> shift & u64::from(u32::MAX)));
    cells.zip([half(0), half(32)]).collect()
}
