//! Finds a caller's registers in a stopped wave, from what is known at one instruction.

use anyhow::{Context as _, Result};
use wavebreak_api::Address;

use super::instruction::{FRAME_POINTER, RETURN_ADDRESS, STACK_POINTER};
use super::state::{Fact, StackOffset, State, Vector};
use crate::assembly::{Cell, EXEC, FIRST_AGPR, FIRST_VGPR, VCC};
use crate::location::amdgpu::{WORD_BITS, WORD_BYTES, WaveRegister, WaveShape};
use crate::location::{Frame, Location, Part, Unavailable};

#[derive(Debug)]
pub struct Snapshot {
    pub(super) state: State,
    pub(super) wave: WaveShape,
}

#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Slot(StackOffset),
    Register(Cell),
}

/// The lanes that were active when the function was entered.
struct EntryMask {
    lanes: u64,
    /// Otherwise there may have been more.
    is_complete: bool,
}

impl Snapshot {
    pub fn is_complete(&self) -> bool {
        let is_kept = |fact| self.state.scalars.contains(&fact) || self.spilled(fact).next().is_some();
        self.stack_register().is_some() && RETURN_ADDRESS.map(Fact::Entry).into_iter().all(is_kept)
    }

    /// One at a known distance from the CFA.
    fn stack_register(&self) -> Option<(Cell, u32)> {
        (STACK_POINTER..VCC).chain(0..STACK_POINTER).find_map(|cell| match self.state.scalar(cell) {
            Fact::Stack(offset) => Some((cell, offset.distance()?)),
            _ => None,
        })
    }

    pub fn cfa(&self, frame: &dyn Frame) -> Result<Address> {
        let (cell, distance) =
            self.stack_register().context("the function's code does not show where its frame is")?;
        let value = read_word(&self.register(cell, frame), frame)?;
        Ok(self.wave.stack_address(value.wrapping_sub(distance).into()))
    }

    pub fn return_address(&self, cfa: Address, frame: &dyn Frame) -> Result<u64> {
        let [low, high] = RETURN_ADDRESS.map(|cell| {
            let copy = self.copies(Fact::Entry(cell), cfa, frame).next();
            read_word(&copy.context("the function's code does not show where its return address is")?, frame)
        });
        Ok(u64::from(high?) << 32 | u64::from(low?))
    }

    /// Between the prologue and the epilogue of a function that has a frame pointer.
    pub fn has_frame_pointer(&self) -> bool {
        self.state.scalar(FRAME_POINTER) != Fact::Entry(FRAME_POINTER)
    }

    /// Where the caller's value of a register is, if the function has moved it.
    pub fn moved(&self, register: u64, cfa: Address, frame: &dyn Frame) -> Option<Location> {
        match self.wave.register(register) {
            WaveRegister::Exec => Some(match self.entry_mask(cfa, frame) {
                EntryMask { lanes, is_complete: true } => Location::implicit(&lanes.to_le_bytes()),
                _ => Unavailable::NotSaved.into(),
            }),
            WaveRegister::Sgpr(index) => self.moved_scalar(index as Cell, cfa, frame),
            WaveRegister::Vgpr(index) => self.moved_vector(FIRST_VGPR + index as Cell, cfa, frame),
            WaveRegister::Agpr(index) => self.moved_vector(FIRST_AGPR + index as Cell, cfa, frame),
            WaveRegister::Other => Some(Unavailable::NotSaved.into()),
        }
    }

    fn moved_scalar(&self, cell: Cell, cfa: Address, frame: &dyn Frame) -> Option<Location> {
        let entry = Fact::Entry(cell);
        if self.state.scalar(cell) == entry && self.spilled(entry).next().is_none() {
            return None;
        }
        Some(self.copies(entry, cfa, frame).next().unwrap_or_else(|| Unavailable::NotSaved.into()))
    }

    /// A saved copy comes before the register itself, because the epilogue will restore from it.
    fn moved_vector(&self, cell: Cell, cfa: Address, frame: &dyn Frame) -> Option<Location> {
        let own = self.state.vector(cell);
        let holder = |part: fn(&Vector) -> Option<Cell>| {
            let copy = self
                .holders()
                .find(|(holder, held)| *holder != Holder::Register(cell) && part(held) == Some(cell));
            copy.map(|(holder, _)| holder).or(part(&own).filter(|held| *held == cell).map(Holder::Register))
        };
        let (active, inactive) = (holder(|vector| vector.active), holder(|vector| vector.inactive));
        let locate = |holder: Option<Holder>| {
            holder.map_or_else(|| Unavailable::NotSaved.into(), |holder| self.locate(holder, cfa, frame))
        };
        if active == inactive {
            return (active != Some(Holder::Register(cell))).then(|| locate(active));
        }
        let (active, inactive, mask) = (locate(active), locate(inactive), self.entry_mask(cfa, frame));
        Some(Location::composite((0..self.wave.lanes).map(|lane| {
            let [active, inactive] =
                [&active, &inactive].map(|all| all.plus(lane * WORD_BYTES).narrowed(WORD_BITS));
            let location = match mask.lanes >> lane & 1 {
                1 => active,
                _ if mask.is_complete || hold_the_same(&active, &inactive, frame) => inactive,
                _ => Unavailable::NotSaved.into(),
            };
            Part { location, bits: WORD_BITS }
        })))
    }

    /// Nothing saves that mask, but every lane that a branch has disabled is in some mask that
    /// will enable it again.
    fn entry_mask(&self, cfa: Address, frame: &dyn Frame) -> EntryMask {
        let mut mask = EntryMask { lanes: 0, is_complete: !self.state.lost_a_mask };
        for half in 0..(self.wave.lanes / WORD_BITS) as u8 {
            for copy in self.copies(Fact::Mask(half), cfa, frame) {
                match read_word(&copy, frame) {
                    Ok(lanes) => mask.lanes |= u64::from(lanes) << (32 * half),
                    Err(_) => mask.is_complete = false,
                }
            }
        }
        mask
    }

    /// Every word that holds `fact`, the most lasting first.
    fn copies(&self, fact: Fact, cfa: Address, frame: &dyn Frame) -> impl Iterator<Item = Location> {
        let spilled = self.spilled(fact);
        let in_lanes =
            spilled.map(move |(holder, lane)| self.locate(holder, cfa, frame).plus(lane * WORD_BYTES));
        let holding = (0..VCC).chain(EXEC..FIRST_VGPR).filter(move |cell| self.state.scalar(*cell) == fact);
        in_lanes.chain(holding.map(|cell| self.register(cell, frame))).map(|copy| copy.narrowed(WORD_BITS))
    }

    fn spilled(&self, fact: Fact) -> impl Iterator<Item = (Holder, u64)> {
        self.holders().flat_map(move |(holder, held)| {
            let lanes = held.lanes.iter().filter(move |(_, held)| **held == fact);
            lanes.map(move |(lane, _)| (holder, u64::from(*lane)))
        })
    }

    fn holders(&self) -> impl Iterator<Item = (Holder, &Vector)> {
        let slots = self.state.slots.iter().map(|(slot, held)| (Holder::Slot(*slot), held));
        slots.chain(self.state.vectors.iter().map(|(cell, held)| (Holder::Register(*cell), held)))
    }

    fn locate(&self, holder: Holder, cfa: Address, frame: &dyn Frame) -> Location {
        match holder {
            Holder::Register(cell) => self.register(cell, frame),
            Holder::Slot(slot) => Location::memory(
                self.wave.stack_address(slot.from(self.wave.stack_register_value(cfa)).into()),
            ),
        }
    }

    fn register(&self, cell: Cell, frame: &dyn Frame) -> Location {
        let (register, offset) = match cell {
            ..VCC => (WaveRegister::Sgpr(cell.into()), 0),
            VCC..EXEC => (WaveRegister::Other, 0),
            EXEC..FIRST_VGPR => (WaveRegister::Exec, u64::from(cell - EXEC) * WORD_BYTES),
            FIRST_VGPR..FIRST_AGPR => (WaveRegister::Vgpr((cell - FIRST_VGPR).into()), 0),
            FIRST_AGPR.. => (WaveRegister::Agpr((cell - FIRST_AGPR).into()), 0),
        };
        let number = self.wave.number(register);
        number.map_or_else(|| Unavailable::NotSaved.into(), |number| frame.register(number).plus(offset))
    }
}

fn read_word(location: &Location, frame: &dyn Frame) -> Result<u32> {
    Ok(location.read_unsigned(frame.contents(), WORD_BYTES as usize)? as u32)
}

fn hold_the_same(one: &Location, other: &Location, frame: &dyn Frame) -> bool {
    matches!((read_word(one, frame), read_word(other, frame)), (Ok(one), Ok(other)) if one == other)
}
