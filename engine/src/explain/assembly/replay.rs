//! What registers held before each of the last instructions that a wave ran.
//!
//! Optimised code soon overwrites an address, often with the very load that uses it. A register that has
//! not been written since is simply read. The others are worked out again, forward, from such registers,
//! from memory and from the launch; and if that disagrees with any register as it is now, it is not believed.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use wavebreak_api::Lane;
use wavebreak_inspect::Machine;
use wavebreak_symbols::assembly::{Cell, EXEC, FIRST_VGPR, Operand, Operation, SCC};

use super::access::Access;
use super::execute::{execute, split, undo};
use super::float::Format;
use super::listing::Trail;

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
    /// Of several ways, those that the registers allow; if they allow none, all.
    pub fn plausible(machine: &'a dyn Machine, trails: &'a [Trail]) -> Vec<(&'a Trail, Past<'a>)> {
        let mut pasts: Vec<_> =
            trails.iter().map(|trail| (trail, Past { machine, trail, replayed: OnceCell::new() })).collect();
        if pasts.len() > 1 && pasts.iter().any(|(_, past)| !past.replayed().is_empty()) {
            pasts.retain(|(_, past)| !past.replayed().is_empty());
        }
        pasts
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
        self.replayed().get(index - Past::recent(self.trail).start).cloned().unwrap_or(intact)
    }

    fn replayed(&self) -> &[Registers<'a>] {
        self.replayed.get_or_init(|| self.replay().unwrap_or_default())
    }

    fn intact_before(&self, index: usize) -> Registers<'a> {
        let mut registers = Registers::now(self.machine);
        let operations = self.trail[index..self.trail.len() - 1].iter().flat_map(|step| &step.operations);
        operations.flat_map(Operation::written).for_each(|cell| registers.set(cell, UNKNOWN));
        registers
    }

    /// The indices of the steps that have written each cell.
    fn writers(&self) -> FxHashMap<Cell, Vec<usize>> {
        let mut writers: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, step) in self.trail[..self.trail.len() - 1].iter().enumerate() {
            step.operations
                .iter()
                .flat_map(Operation::written)
                .for_each(|cell| writers.entry(cell).or_default().push(index));
        }
        writers
    }

    /// What cells held until they were last written, each with the step from which on they did.
    fn undone(&self, writers: &FxHashMap<Cell, Vec<usize>>) -> Vec<(usize, Cell, Lanes)> {
        let mut undone = Vec::new();
        for index in Past::recent(self.trail).rev().skip(1) {
            let (before, after) = (self.intact_before(index), self.intact_before(index + 1));
            for (cell, values) in self.trail[index]
                .operations
                .iter()
                .filter_map(|operation| undo(operation, &before, &after))
                .flatten()
            {
                let previous = writers[&cell].iter().rfind(|&&writer| writer < index);
                undone.push((previous.map_or(0, |writer| writer + 1), cell, values));
            }
        }
        undone
    }

    fn at_start(&self, writers: &FxHashMap<Cell, Vec<usize>>) -> Option<Registers<'a>> {
        let mut registers = self.intact_before(0);
        for (cell, values) in at_launch(self.machine, self.trail).into_iter().flatten() {
            if writers.contains_key(&cell) {
                registers.set(cell, values);
            } else if contradicts(&values, &registers.cell(cell)) {
                return None;
            }
        }
        Some(registers)
    }

    fn replay(&self) -> Option<Vec<Registers<'a>>> {
        let writers = self.writers();
        let (mut registers, undone) = (self.at_start(&writers)?, self.undone(&writers));
        let mut recent = Vec::new();
        for (index, step) in self.trail.iter().enumerate() {
            for (_, cell, values) in undone.iter().filter(|(from, ..)| *from == index) {
                let known = registers.cell(*cell);
                registers.set(*cell, std::array::from_fn(|lane| known[lane].or(values[lane])));
            }
            if Past::recent(self.trail).contains(&index) {
                recent.push(registers.clone());
            }
            let writes: Vec<_> =
                step.operations.iter().flat_map(|operation| execute(operation, &registers)).collect();
            for (cell, values) in writes.into_iter().filter(|_| index + 1 < self.trail.len()) {
                if writers[&cell].last() != Some(&index) || cell == SCC {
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
    cells.push((FIRST_VGPR, std::array::from_fn(packed)));
    Some(cells)
}
