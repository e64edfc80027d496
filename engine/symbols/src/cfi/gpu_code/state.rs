//! What is known, at one instruction, about a function's registers and spill slots.

use std::collections::BTreeMap;

use super::instruction::{
    Action, FRAME_POINTER, Instruction, Logic, RETURN_ADDRESS, STACK_POINTER, StackAccess,
};
use super::liveness::CellSet;
use crate::assembly::{CELLS, Cell, EXEC, FIRST_VGPR, OperandKind};
use crate::location::amdgpu::{WORD_BYTES, WaveShape};

/// The VGPRs below this one carry arguments, so a copy of one is not a save.
const FIRST_SAVED_VGPR: Cell = FIRST_VGPR + 32;

/// What an SGPR, or one lane of a VGPR, holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fact {
    Unknown,
    /// What this SGPR held when the function was entered.
    Entry(Cell),
    Stack(StackOffset),
    Constant(u32),
    /// This half of a mask that has only lanes which were active on entry.
    Mask(u8),
    /// The lanes that such a mask lacks.
    OtherLanes,
}

/// A distance from the stack pointer on entry, in that register's units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StackOffset {
    /// What was added, and then the mask that was applied, to align the frame.
    realignment: Option<(u32, u32)>,
    offset: u32,
}

/// What a VGPR, an AGPR or a spill slot holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Vector {
    /// The register whose value on entry is in the lanes that were active then.
    pub active: Option<Cell>,
    /// The same for the other lanes.
    pub inactive: Option<Cell>,
    /// Spilled SGPRs.
    pub lanes: BTreeMap<u8, Fact>,
}

#[derive(Clone, Debug)]
pub(super) struct State {
    pub scalars: [Fact; FIRST_VGPR as usize],
    /// Only those that have been written.
    pub vectors: BTreeMap<Cell, Vector>,
    pub slots: BTreeMap<StackOffset, Vector>,
    /// Lanes have been enabled from a mask that was not followed.
    pub lost_a_mask: bool,
}

impl Fact {
    const NO_LANES: Fact = Fact::Constant(0);
    const ALL_LANES: Fact = Fact::Constant(u32::MAX);

    fn join(self, other: Fact) -> Fact {
        match (self, other) {
            _ if self == other => self,
            (mask @ Fact::Mask(_), Fact::NO_LANES) | (Fact::NO_LANES, mask @ Fact::Mask(_)) => mask,
            _ => Fact::Unknown,
        }
    }

    fn plus(self, other: Fact) -> Fact {
        match (self, other) {
            (Fact::Stack(stack), Fact::Constant(amount)) | (Fact::Constant(amount), Fact::Stack(stack)) => {
                Fact::Stack(stack.plus(amount))
            }
            _ => Fact::Unknown,
        }
    }

    fn negated(self) -> Fact {
        match self {
            Fact::Constant(amount) => Fact::Constant(amount.wrapping_neg()),
            _ => Fact::Unknown,
        }
    }

    fn combine(self, logic: Logic, other: Fact, half: u8) -> Fact {
        let is_mask = |fact| fact == Fact::Mask(half) || fact == Fact::NO_LANES;
        match (logic, self, other) {
            (Logic::And, Fact::Stack(StackOffset { realignment: None, offset }), Fact::Constant(mask)) => {
                Fact::Stack(StackOffset { realignment: Some((offset, mask)), offset: 0 })
            }
            (Logic::And, ..) if is_mask(self) || is_mask(other) => Fact::Mask(half),
            (Logic::AndNot, ..) if is_mask(self) => Fact::Mask(half),
            (Logic::Or | Logic::Xor, ..) if is_mask(self) && is_mask(other) => Fact::Mask(half),
            (Logic::Or, Fact::ALL_LANES, _) => Fact::ALL_LANES,
            (Logic::Xor, Fact::ALL_LANES, Fact::Mask(_)) => Fact::OtherLanes,
            (Logic::Xor, Fact::ALL_LANES, Fact::OtherLanes) => Fact::Mask(half),
            _ => Fact::Unknown,
        }
    }
}

impl StackOffset {
    fn plus(self, amount: u32) -> StackOffset {
        StackOffset { offset: self.offset.wrapping_add(amount), ..self }
    }

    /// Its value, given the stack pointer on entry.
    pub fn from(self, entry: u32) -> u32 {
        let base = self.realignment.map_or(entry, |(added, mask)| entry.wrapping_add(added) & mask);
        base.wrapping_add(self.offset)
    }

    pub fn distance(self) -> Option<u32> {
        self.realignment.is_none().then_some(self.offset)
    }
}

impl Vector {
    fn untouched(cell: Cell) -> Vector {
        Vector { active: Some(cell), inactive: Some(cell), lanes: BTreeMap::new() }
    }

    fn join(&self, other: &Vector) -> Vector {
        let joined = |(lane, fact): (&u8, &Fact)| Some((*lane, fact.join(*other.lanes.get(lane)?)));
        Vector {
            active: self.active.filter(|_| self.active == other.active),
            inactive: self.inactive.filter(|_| self.inactive == other.inactive),
            lanes: self.lanes.iter().filter_map(joined).filter(|(_, fact)| *fact != Fact::Unknown).collect(),
        }
    }

    /// What this becomes when the lanes that `exec` enables are copied from `source`.
    ///
    /// Registers are saved and restored under the mask that the function was entered with, its
    /// complement, or all lanes.
    fn overwritten(self, source: &Vector, exec: Fact) -> Vector {
        let active = source.active.filter(|cell| *cell >= FIRST_SAVED_VGPR);
        match exec {
            Fact::ALL_LANES => source.clone(),
            Fact::Mask(_) => Vector { active, inactive: self.inactive, ..Vector::default() },
            Fact::OtherLanes => {
                Vector { active: self.active, inactive: source.inactive, ..Vector::default() }
            }
            _ => Vector::default(),
        }
    }
}

impl State {
    pub fn on_entry() -> State {
        let mut scalars = std::array::from_fn(|cell| Fact::Entry(cell as Cell));
        scalars[usize::from(STACK_POINTER)] = Fact::Stack(StackOffset::default());
        scalars[usize::from(EXEC)..].copy_from_slice(&[Fact::Mask(0), Fact::Mask(1)]);
        State { scalars, vectors: BTreeMap::new(), slots: BTreeMap::new(), lost_a_mask: false }
    }

    pub fn scalar(&self, cell: Cell) -> Fact {
        self.scalars.get(usize::from(cell)).copied().unwrap_or(Fact::Unknown)
    }

    pub fn vector(&self, cell: Cell) -> Vector {
        self.vectors.get(&cell).cloned().unwrap_or_else(|| Vector::untouched(cell))
    }

    /// Keeps only what holds on both paths, and says whether anything was given up.
    pub fn join(&mut self, other: &State) -> bool {
        let scalars = std::array::from_fn(|cell| self.scalars[cell].join(other.scalars[cell]));
        let written = self.vectors.keys().chain(other.vectors.keys());
        let vectors = written.map(|&cell| (cell, self.vector(cell).join(&other.vector(cell)))).collect();
        let in_both =
            |(slot, held): (&StackOffset, &Vector)| Some((*slot, held.join(other.slots.get(slot)?)));
        let slots = self.slots.iter().filter_map(in_both).collect();
        let changed = scalars != self.scalars || vectors != self.vectors || slots != self.slots;
        (self.scalars, self.vectors, self.slots) = (scalars, vectors, slots);
        changed
    }

    /// `live_after` is needed for a call only.
    pub fn execute(&mut self, instruction: &Instruction, live_after: Option<&CellSet>, wave: WaveShape) {
        let target = instruction.operand(0).cells();
        let (first, second) = (instruction.operand(1), instruction.operand(2));
        match instruction.action {
            Action::Move => self.assign(instruction, |state, half| state.operand(first, half)),
            Action::Add => self.assign(instruction, |state, half| {
                state.operand(first, half).plus(state.operand(second, half))
            }),
            Action::Subtract => self.assign(instruction, |state, half| {
                state.operand(first, half).plus(state.operand(second, half).negated())
            }),
            Action::Not => self.assign(instruction, |state, half| {
                Fact::ALL_LANES.combine(Logic::Xor, state.operand(first, half), half)
            }),
            Action::Logic(logic) => self.assign(instruction, |state, half| {
                state.operand(first, half).combine(logic, state.operand(second, half), half)
            }),
            Action::SaveExec(logic) => {
                for (cell, half) in target.zip(0..2) {
                    let (operand, exec) = (self.operand(first, half), self.exec(half));
                    self.set(cell, exec);
                    self.set(EXEC + Cell::from(half), operand.combine(logic, exec, half));
                }
            }
            Action::Compare => self
                .assign(instruction, |state, half| Fact::Unknown.combine(Logic::And, state.exec(half), half)),
            Action::ReadLane => self.assign(instruction, |state, _| state.lane(first, second)),
            Action::WriteLane => self.write_lane(target.start, self.operand(first, 0), second),
            Action::CopyVector => {
                let source = first.cells().next().map(|cell| self.vector(cell)).unwrap_or_default();
                self.write_vector(target.start, &source);
            }
            Action::Spill(access) => self.spill(instruction, access, wave),
            Action::Reload(access) => self.reload(instruction, access, wave),
            _ => instruction.written().for_each(|cell| self.set(cell, Fact::Unknown)),
        }
        if let Some(live) = live_after {
            self.forget_what_a_callee_may_overwrite(live);
        }
    }

    fn exec(&self, half: u8) -> Fact {
        self.scalar(EXEC + Cell::from(half))
    }

    fn operand(&self, operand: &OperandKind, half: u8) -> Fact {
        match operand {
            OperandKind::Integer(constant) => Fact::Constant((constant >> (32 * half)) as u32),
            _ => operand.cells().nth(half.into()).map_or(Fact::Unknown, |cell| self.scalar(cell)),
        }
    }

    fn lane(&self, vector: &OperandKind, lane: &OperandKind) -> Fact {
        let fact = || self.vectors.get(&vector.cells().next()?)?.lanes.get(&(lane.integer()? as u8));
        fact().copied().unwrap_or(Fact::Unknown)
    }

    /// Sets each half of the instruction's result.
    fn assign(&mut self, instruction: &Instruction, result: impl Fn(&State, u8) -> Fact) {
        let facts = [result(self, 0), result(self, 1)];
        instruction.operand(0).cells().zip(facts).for_each(|(cell, fact)| self.set(cell, fact));
    }

    fn set(&mut self, cell: Cell, fact: Fact) {
        match cell {
            ..EXEC => self.scalars[usize::from(cell)] = fact,
            EXEC..FIRST_VGPR => self.set_exec((cell - EXEC) as u8, fact),
            FIRST_VGPR.. => {
                let inactive = self.vector(cell).inactive.filter(|_| matches!(self.exec(0), Fact::Mask(_)));
                self.vectors.insert(cell, Vector { inactive, ..Vector::default() });
            }
        }
    }

    /// Outside the few instructions that work on a whole wave, no lane runs that was inactive on entry.
    fn set_exec(&mut self, half: u8, fact: Fact) {
        let is_followed = matches!(fact, Fact::Mask(_) | Fact::OtherLanes | Fact::Constant(_));
        self.lost_a_mask |= !is_followed;
        let is_mask = !is_followed || fact == Fact::NO_LANES;
        self.scalars[usize::from(EXEC) + usize::from(half)] = if is_mask { Fact::Mask(half) } else { fact };
    }

    fn write_lane(&mut self, cell: Cell, fact: Fact, lane: &OperandKind) {
        let mut lanes = self.vectors.remove(&cell).unwrap_or_default().lanes;
        match (lane.integer(), fact) {
            (Some(lane), Fact::Entry(_) | Fact::Mask(_) | Fact::NO_LANES) => {
                lanes.extend([(lane as u8, fact)])
            }
            (Some(lane), _) => lanes.retain(|held, _| *held != lane as u8),
            (None, _) => lanes.clear(),
        }
        self.vectors.insert(cell, Vector { lanes, ..Vector::default() });
    }

    fn write_vector(&mut self, cell: Cell, source: &Vector) {
        if (FIRST_VGPR..CELLS).contains(&cell) {
            self.vectors.insert(cell, self.vector(cell).overwritten(source, self.exec(0)));
        }
    }

    /// Each register that an access moves, with its slot if that is known.
    fn accessed(
        &self,
        instruction: &Instruction,
        access: StackAccess,
        wave: WaveShape,
    ) -> impl Iterator<Item = (Cell, Option<StackOffset>)> + use<> {
        let base = self.scalar(access.base);
        let offsets =
            (0..).map(move |word: u32| (access.offset as u32).wrapping_add(word * WORD_BYTES as u32));
        instruction.operand(access.data).cells().zip(offsets).map(move |(cell, offset)| match base {
            Fact::Stack(base) => (cell, Some(base.plus(offset.wrapping_mul(wave.stack_scale as u32)))),
            _ => (cell, None),
        })
    }

    fn spill(&mut self, instruction: &Instruction, access: StackAccess, wave: WaveShape) {
        for (cell, slot) in self.accessed(instruction, access, wave) {
            let Some(slot) = slot else { return };
            let held =
                self.slots.remove(&slot).unwrap_or_default().overwritten(&self.vector(cell), self.exec(0));
            if held != Vector::default() {
                self.slots.insert(slot, held);
            }
        }
    }

    fn reload(&mut self, instruction: &Instruction, access: StackAccess, wave: WaveShape) {
        for (cell, slot) in self.accessed(instruction, access, wave) {
            let held = slot.and_then(|slot| self.slots.get(&slot)).cloned().unwrap_or_default();
            self.write_vector(cell, &held);
            // From here on, a change to the caller's value must go to the register.
            if let Some(slot) = slot.filter(|_| held.active == Some(cell) || held.inactive == Some(cell)) {
                self.slots.remove(&slot);
            }
        }
    }

    /// The compiler knows which registers each callee leaves alone, and so does whatever it reads later.
    fn forget_what_a_callee_may_overwrite(&mut self, live: &CellSet) {
        for (cell, fact) in (0..EXEC).zip(&mut self.scalars) {
            let is_kept = live.contains(cell) || [STACK_POINTER, FRAME_POINTER].contains(&cell);
            if !is_kept && *fact != Fact::Entry(cell) {
                *fact = Fact::Unknown;
            }
        }
        // A function that never returns does not read its return address again, but keeps it.
        let is_return_address = |fact: &Fact| RETURN_ADDRESS.map(Fact::Entry).contains(fact);
        for (_, vector) in self.vectors.iter_mut().filter(|(cell, _)| !live.contains(**cell)) {
            vector.lanes.retain(|_, fact| is_return_address(fact));
        }
    }
}
