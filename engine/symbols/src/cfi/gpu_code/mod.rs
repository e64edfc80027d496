//! Unwinds a GPU function by following what its instructions do, for want of call frame information.
//!
//! Clang 21 and 22 write none, and a wave's stack has no chain of frames. The saves are scattered
//! through an optimised function, so every path through it is followed, once, from its entry.

mod instruction;
mod liveness;
mod recover;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Context as _, Result, ensure};
use rustc_hash::FxHashMap;

use self::instruction::{Action, Instruction};
use self::liveness::CellSet;
pub use self::recover::Snapshot;
use self::state::State;
use super::Disassembler;
use crate::FileAddress;
use crate::location::amdgpu::WaveShape;

const LARGEST_FUNCTION: u64 = 16 << 20;
/// A block is visited again only when something is forgotten, which compiled code soon runs out of.
const MOST_VISITS_PER_BLOCK: usize = 64;
const SMALLEST_INSTRUCTION: u64 = 4;

pub(super) struct Analysis {
    wave: WaveShape,
    instructions: Vec<Instruction>,
    live_after_calls: FxHashMap<u64, CellSet>,
    /// The state before the first instruction of each block that can be reached, by its index.
    blocks: BTreeMap<usize, Option<State>>,
    lost_a_mask: bool,
}

impl Analysis {
    pub fn of(function: Range<u64>, wave: WaveShape, disassemble: Disassembler) -> Result<Analysis> {
        ensure!(function.end - function.start <= LARGEST_FUNCTION, "the function is too large to analyse");
        let mut instructions = disassemble_all(function, disassemble);
        resolve_long_jumps(&mut instructions);
        let live_after_calls = liveness::live_after_calls(&instructions);
        let mut analysis =
            Analysis { wave, instructions, live_after_calls, blocks: BTreeMap::new(), lost_a_mask: false };
        analysis.follow_every_path()?;
        Ok(analysis)
    }

    /// An address in the middle of a call stands for the time during which the callee runs.
    pub fn snapshot(&self, address: u64) -> Result<Snapshot> {
        let done = self.instructions.partition_point(|instruction| instruction.address < address);
        let current = self.index_of(address).unwrap_or(done.saturating_sub(1));
        let block = self.blocks.range(..=current).next_back();
        let reached = block.and_then(|(start, state)| Some((*start, state.clone()?)));
        let (start, mut state) = reached.context("no path through the function leads to its pc")?;
        self.instructions[start..done].iter().for_each(|instruction| self.execute(&mut state, instruction));
        state.lost_a_mask = self.lost_a_mask;
        Ok(Snapshot { state, wave: self.wave })
    }

    fn follow_every_path(&mut self) -> Result<()> {
        let starts = (0..self.instructions.len()).filter(|index| self.ends_block(*index)).flat_map(|index| {
            [Some(index + 1), self.instructions[index].target().and_then(|target| self.index_of(target))]
        });
        self.blocks = starts.flatten().map(|start| (start, None)).collect();
        self.blocks.insert(0, Some(State::on_entry()));
        let mut pending = BTreeSet::from([0]);
        for _ in 0..=self.blocks.len() * MOST_VISITS_PER_BLOCK {
            let Some(start) = pending.pop_first() else { break };
            pending.extend(self.follow_block(start));
        }
        ensure!(pending.is_empty(), "the function's paths are too tangled to follow");
        Ok(())
    }

    /// Returns the blocks that have to be followed because of it.
    fn follow_block(&mut self, start: usize) -> Vec<usize> {
        let end = self.blocks.range(start + 1..).next().map_or(self.instructions.len(), |(next, _)| *next);
        let block = &self.instructions[start..end];
        let (Some(mut state), Some(last)) = (self.blocks[&start].clone(), block.last()) else {
            return Vec::new();
        };
        block.iter().for_each(|instruction| self.execute(&mut state, instruction));
        self.lost_a_mask |= state.lost_a_mask;
        let successors =
            [last.falls_through().then_some(end), last.target().and_then(|target| self.index_of(target))];
        let enter = |successor: &usize| match self.blocks.get_mut(successor) {
            Some(Some(known)) => known.join(&state),
            Some(unreached) => unreached.replace(state.clone()).is_none(),
            None => false,
        };
        successors.into_iter().flatten().filter(enter).collect()
    }

    fn execute(&self, state: &mut State, instruction: &Instruction) {
        state.execute(instruction, self.live_after_calls.get(&instruction.address), self.wave);
    }

    fn ends_block(&self, index: usize) -> bool {
        matches!(self.instructions[index].action, Action::Jump(_) | Action::Branch(_) | Action::Leave)
    }

    fn index_of(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, |instruction| instruction.address).ok()
    }
}

/// What cannot be disassembled cannot be executed either, so a path ends there.
fn disassemble_all(function: Range<u64>, disassemble: Disassembler) -> Vec<Instruction> {
    let mut instructions = Vec::new();
    let mut address = function.start;
    while address < function.end {
        let (size, text) = disassemble(FileAddress(address)).unwrap_or_else(|| (0, "s_code_end".to_owned()));
        let size = size.max(SMALLEST_INSTRUCTION);
        instructions.push(Instruction::parse(address, size, &text));
        address = address.saturating_add(size);
    }
    instructions
}

/// A jump beyond 128 KiB is `s_getpc`, an addition to each half, and `s_setpc`. So is a tail call.
fn resolve_long_jumps(instructions: &mut [Instruction]) {
    const MOST_BETWEEN: usize = 8;
    for index in 0..instructions.len() {
        let pair = instructions[index].operand(0).clone();
        if instructions[index].action != Action::Leave || pair.cells().is_empty() {
            continue;
        }
        let before = &instructions[index.saturating_sub(MOST_BETWEEN)..index];
        let start =
            before.iter().rfind(|earlier| earlier.action == Action::GetPc && *earlier.operand(0) == pair);
        let addition = before.iter().rfind(|earlier| {
            earlier.action == Action::Add && earlier.operand(0).cells().start == pair.cells().start
        });
        if let (Some(start), Some(distance)) = (start, addition.and_then(|add| add.operand(2).integer())) {
            let origin = start.address.wrapping_add(SMALLEST_INSTRUCTION);
            instructions[index].action = Action::Jump(origin.wrapping_add_signed((distance as i32).into()));
        }
    }
}
