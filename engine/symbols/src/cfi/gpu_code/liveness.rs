//! Which registers a function still reads after each of its calls.

use rustc_hash::FxHashMap;

use super::instruction::{Action, Instruction};
use crate::assembly::{CELLS, Cell};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct CellSet([u64; CELLS as usize / 64]);

impl CellSet {
    pub fn contains(&self, cell: Cell) -> bool {
        self.0[usize::from(cell / 64)] >> (cell % 64) & 1 == 1
    }

    fn insert(&mut self, cell: Cell) {
        self.0[usize::from(cell / 64)] |= 1 << (cell % 64);
    }

    fn remove(&mut self, cell: Cell) {
        self.0[usize::from(cell / 64)] &= !(1 << (cell % 64));
    }

    fn union(self, other: CellSet) -> CellSet {
        CellSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

/// By the address of the call.
pub(super) fn live_after_calls(instructions: &[Instruction]) -> FxHashMap<u64, CellSet> {
    let targets = instructions.iter().filter_map(Instruction::target);
    let mut at_targets: FxHashMap<u64, CellSet> =
        targets.map(|target| (target, CellSet::default())).collect();
    let mut after_calls = FxHashMap::default();
    let mut changed = instructions.iter().any(|instruction| instruction.action == Action::Call);
    while std::mem::take(&mut changed) {
        let mut live = CellSet::default();
        for instruction in instructions.iter().rev() {
            if !instruction.falls_through() {
                live = CellSet::default();
            }
            if let Some(target) = instruction.target() {
                live = live.union(at_targets[&target]);
            }
            if instruction.action == Action::Call {
                after_calls.insert(instruction.address, live);
            }
            if instruction.action != Action::WriteLane {
                instruction.written().for_each(|cell| live.remove(cell));
            }
            instruction.read().for_each(|cell| live.insert(cell));
            if let Some(known) = at_targets.get_mut(&instruction.address) {
                changed |= std::mem::replace(known, live) != live;
            }
        }
    }
    after_calls
}
