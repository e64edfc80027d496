//! The stacks of thousands of waves, for the price of unwinding a few.
//!
//! Unwinding depends only on the pc and on what it reads. So the reads for one wave are noted, and
//! another wave at that pc has the same stack if they give the same bytes. In a kernel's own code,
//! where most waves are, there are none.

use std::cell::LazyCell;
use std::rc::Rc;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use wavebreak_api::{CodeAddress, FrameIndex, NamedPlace, Signal, TaskNumber, WaveState};
use wavebreak_inspect::{CallStack, Machine, Premises, Recorder};

use super::places;
use crate::code;
use crate::gpu::{Gpu, Wave};
use crate::instruction::{BARRIER_SIZE, LONGEST_INSTRUCTION};
use crate::process::Process;
use crate::shared::Shared;

const MOST_FRAMES: u32 = 256;
/// Where each wave's stack has an address of its own, no precedent ever fits.
const MOST_PRECEDENTS: usize = 16;

/// Where a wave is, and why.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Standing {
    pub state: WaveState,
    /// Innermost first, and never empty.
    pub stack: Vec<NamedPlace>,
}

/// All that a standing depends on, but for what unwinding reads.
#[derive(PartialEq, Eq, Hash)]
struct Situation {
    pc: CodeAddress,
    has_arrived: bool,
    signal: Option<Signal>,
    hidden_calls: Option<usize>,
    /// Registers are numbered for each kernel.
    kernel: Option<CodeAddress>,
}

struct Precedent {
    premises: Premises,
    standing: Rc<Standing>,
}

/// Equal standings are one allocation, so their addresses tell them apart.
#[derive(Default)]
pub struct Standings {
    precedents: FxHashMap<Situation, Vec<Precedent>>,
    distinct: FxHashMap<Standing, Rc<Standing>>,
}

impl Standings {
    pub fn of_number(
        &mut self,
        process: &Process,
        shared: &Shared,
        number: TaskNumber,
    ) -> Result<Rc<Standing>> {
        let gpu = process.gpu.as_ref().context("There are no waves.")?;
        self.of(process, shared, gpu, gpu.wave(number)?, gpu.pc(number)?)
    }

    pub fn of(
        &mut self,
        process: &Process,
        shared: &Shared,
        gpu: &Gpu,
        wave: &Wave,
        pc: CodeAddress,
    ) -> Result<Rc<Standing>> {
        let situation = Situation {
            pc,
            has_arrived: wave.state.seen_at == Some(pc),
            signal: wave.signal(),
            hidden_calls: wave.state.hidden_calls.filter(|&(at, _)| at == pc).map(|(_, count)| count),
            kernel: wave.kernel_entry(),
        };
        let machine = LazyCell::new(|| gpu.machine(wave.number, &process.modules));
        let fits = |precedent: &&Precedent| {
            precedent.premises.hold_lazily(
                |register, offset, bytes| gpu.read_register(wave, register, offset, bytes),
                || machine.as_ref().ok().map(|machine| machine as &dyn Machine),
            )
        };
        if let Some(precedent) = self.precedents.get(&situation).into_iter().flatten().find(fits) {
            return Ok(Rc::clone(&precedent.standing));
        }

        let machine = gpu.machine(wave.number, &process.modules)?;
        let (state, at) = state_of(process, wave, &situation);
        let hidden_calls = match state {
            WaveState::Barrier => 0,
            _ => situation
                .hidden_calls
                .unwrap_or_else(|| code::position(&process.modules, at).calls_beginning()),
        };
        let (mut stack, premises) = unwind(process, &machine, at, hidden_calls);
        places::drop_skipped(&mut stack, &shared.skips);
        if state == WaveState::Paused {
            // Without lines, waves that merely run would make a group for each instruction.
            stack[0].offset = None;
        }
        let standing =
            self.distinct.entry(Standing { state, stack }).or_insert_with_key(|new| Rc::new(new.clone()));
        let precedents = self.precedents.entry(situation).or_default();
        if precedents.len() < MOST_PRECEDENTS {
            precedents.push(Precedent { premises, standing: Rc::clone(standing) });
        }
        Ok(Rc::clone(standing))
    }
}

/// With the instruction that the wave is to be shown at.
fn state_of(process: &Process, wave: &Wave, situation: &Situation) -> (WaveState, CodeAddress) {
    let &Situation { pc, has_arrived, signal, .. } = situation;
    let is_barrier = |address: CodeAddress| {
        let mut bytes = [0; LONGEST_INSTRUCTION];
        let count = process.memory.read_some(address.0, &mut bytes);
        count > 0 && wave.architecture.is_barrier(&bytes[..count], address)
    };
    let before = pc.minus(BARRIER_SIZE);
    match signal {
        Some(signal) => (WaveState::Signal(signal), pc),
        None if has_arrived && process.memory.has_site(pc) => (WaveState::Breakpoint, pc),
        // A waiting wave's pc is at the barrier on some GPUs, and just behind it on others.
        None if !has_arrived && is_barrier(before) => (WaveState::Barrier, before),
        None if is_barrier(pc) => (WaveState::Barrier, pc),
        None => (WaveState::Paused, pc),
    }
}

/// The stack that the wave would have at `pc`, and the reads that it rests on.
pub fn unwind(
    process: &Process,
    machine: &dyn Machine,
    pc: CodeAddress,
    hidden_calls: usize,
) -> (Vec<NamedPlace>, Premises) {
    let recorder = Recorder::at(machine, pc);
    let lane = machine.wave().and_then(|wave| wave.info.active.lanes().next()).unwrap_or_default();
    let mut calls = CallStack::new(Some(lane), hidden_calls);
    let frames: Vec<_> = (0..MOST_FRAMES)
        .map_while(|index| calls.frame(&recorder, &process.modules, FrameIndex(index)))
        .collect();
    let mut stack: Vec<_> = frames.iter().map(|frame| places::of_frame(frame)).collect();
    stack.resize(stack.len().max(1), NamedPlace::default());
    let has_no_caller = frames.first().is_some_and(|frame| frame.id.in_kernel);
    (stack, if has_no_caller { Premises::default() } else { recorder.take() })
}
