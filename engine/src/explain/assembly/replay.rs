//! What registers held before each of the last instructions that a wave ran.
//!
//! Optimised code soon overwrites an address, often with the very load that uses it. A register that has
//! not been written since is simply read. The others are worked out again, forward, from such registers,
//! from memory and from the launch; and if that disagrees with any register as it is now, it is not believed.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use wavebreak_api::{AccessKind, Lane, LaneMask};
use wavebreak_inspect::Machine;

use super::access::Access;
use super::arithmetic;
use super::float::Format;
use super::listing::Trail;
use super::operation::{Cell, EXEC, FIRST_VECTOR, Operand, Operation, SCC, VCC};
use super::registers::{Lanes, Registers, UNKNOWN};

/// How far behind its pc the cause of a wave's stop is looked for.
const LATEST_REPORT: usize = 32;

pub struct Past<'a> {
    machine: &'a dyn Machine,
    trail: &'a Trail,
    /// Before each of the recent steps. Empty if it went wrong.
    replayed: OnceCell<Vec<Registers<'a>>>,
}

impl<'a> Past<'a> {
    pub fn new(machine: &'a dyn Machine, trail: &'a Trail) -> Past<'a> {
        Past { machine, trail, replayed: OnceCell::new() }
    }

    /// The indices of the steps that may have caused a stop at the last one.
    pub fn recent(trail: &Trail) -> std::ops::Range<usize> {
        trail.len().saturating_sub(LATEST_REPORT)..trail.len()
    }

    /// Before a recent step. Unless `needed` or exec have been overwritten, nothing is worked out.
    pub fn before<'o>(&self, index: usize, mut needed: impl Iterator<Item = &'o Operand>) -> Registers<'a> {
        let intact = self.intact_before(index);
        if intact.is_exec_intact() && needed.all(|operand| intact.is_intact(operand)) {
            return intact;
        }
        let replayed = self.replayed.get_or_init(|| self.replay().unwrap_or_default());
        replayed.get(index - Past::recent(self.trail).start).cloned().unwrap_or(intact)
    }

    fn intact_before(&self, index: usize) -> Registers<'a> {
        let mut registers = Registers::now(self.machine);
        let operations = self.trail[index..self.trail.len() - 1].iter().flat_map(|step| &step.operations);
        operations.flat_map(Operation::written).for_each(|cell| registers.set(cell, UNKNOWN));
        registers
    }

    fn replay(&self) -> Option<Vec<Registers<'a>>> {
        let executed = &self.trail[..self.trail.len() - 1];
        let mut last_writes = FxHashMap::default();
        for (index, step) in executed.iter().enumerate() {
            last_writes.extend(step.operations.iter().flat_map(Operation::written).map(|cell| (cell, index)));
        }
        let mut registers = self.intact_before(0);
        let at_launch = at_launch(self.machine, self.trail).into_iter().flatten();
        at_launch
            .filter(|(cell, _)| last_writes.contains_key(cell))
            .for_each(|(cell, values)| registers.set(cell, values));

        let mut recent = Vec::new();
        for (index, step) in self.trail.iter().enumerate() {
            if Past::recent(self.trail).contains(&index) {
                recent.push(registers.clone());
            }
            let writes: Vec<_> =
                step.operations.iter().flat_map(|operation| execute(operation, &registers)).collect();
            for (cell, values) in writes.into_iter().filter(|_| index < executed.len()) {
                if last_writes.get(&cell) != Some(&index) || cell == SCC {
                    registers.set(cell, values);
                    continue;
                }
                registers.settle(cell);
                // Memory may have changed since, a load may not have arrived, and rounding may differ.
                let is_sure = |operation: &Operation| {
                    Access::of(operation).is_none() && Format::of(operation).is_none()
                };
                if step.operations.iter().all(is_sure) && contradicts(&values, &registers.cell(cell)) {
                    return None;
                }
            }
        }
        Some(recent)
    }
}

fn contradicts(worked_out: &Lanes, actual: &Lanes) -> bool {
    worked_out.iter().zip(actual).any(|pair| matches!(pair, (Some(one), Some(other)) if one != other))
}

/// What a wave is launched with, if the trail goes back that far. The layout is in LLVM's "Kernel Descriptor".
fn at_launch(machine: &dyn Machine, trail: &Trail) -> Option<Vec<(Cell, Lanes)>> {
    const SETTINGS_OFFSET: u64 = 52;
    const SIZES_BEFORE_ARGUMENTS: [Cell; 3] = [4, 2, 2];
    const FIRST_GROUP_ID_BIT: usize = 7;

    let wave = machine.wave()?;
    let (dispatch, position) = wave.dispatch.as_ref().zip(wave.info.position)?;
    let mut bytes = [0; 8];
    machine
        .read_memory(dispatch.descriptor.plus(SETTINGS_OFFSET), None, &mut bytes)
        .ok()
        .filter(|()| trail[0].address == dispatch.entry)?;
    let settings = u64::from_le_bytes(bytes);
    let (has_setting, has_property) =
        (|bit: usize| settings >> bit & 1 == 1, |bit: usize| settings >> (32 + bit) & 1 == 1);

    let mut cells = split(EXEC..EXEC + 2, [Some(wave.info.used().0); 64]);
    if has_property(SIZES_BEFORE_ARGUMENTS.len()) {
        let first: Cell = (0..)
            .zip(SIZES_BEFORE_ARGUMENTS)
            .filter(|&(bit, _)| has_property(bit))
            .map(|(_, size)| size)
            .sum();
        cells.extend(split(first..first + 2, [Some(dispatch.arguments.offset); 64]));
    }
    let group_ids = (0..3)
        .filter(|axis| has_setting(FIRST_GROUP_ID_BIT + axis))
        .map(|axis| [Some(position.group[axis].into()); 64]);
    cells.extend(((settings >> 1 & 0x1f) as Cell..).zip(group_ids));
    let axes = 1 + (settings >> 11 & 3) as usize;
    let packed = |lane| {
        let item =
            wave.info.work_item(Lane(lane as u8)).filter(|_| wave.info.used().contains(Lane(lane as u8)))?;
        Some(item.iter().take(axes).rev().fold(0, |packed, &id| packed << 10 | u64::from(id)))
    };
    cells.push((FIRST_VECTOR, std::array::from_fn(packed)));
    Some(cells)
}

/// Every cell that it writes, each with its new values as far as they can be known.
fn execute(operation: &Operation, registers: &Registers) -> Vec<(Cell, Lanes)> {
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
        if cell < FIRST_VECTOR {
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
            let lanes =
                if *cell < FIRST_VECTOR { 0..64 } else { usize::from(lane.0)..usize::from(lane.0) + 1 };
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
    if ["cndmask", "addc_co", "subb_co", "_co_ci"].iter().any(|part| operation.name.contains(part)) {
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

fn split(cells: std::ops::Range<Cell>, values: Lanes) -> Vec<(Cell, Lanes)> {
    let half = |shift: u32| values.map(|value| Some(value? >> shift & u64::from(u32::MAX)));
    cells.zip([half(0), half(32)]).collect()
}
