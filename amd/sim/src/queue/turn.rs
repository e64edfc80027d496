//! One turn of one work-group on a worker: running its waves, and sending them to the trap handler.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;
use wavebreak_isa::wave::{mode, sgpr, status, trapsts};
use wavebreak_isa::{
    Access, Architecture, CodeCache, Environment, Exit, Fault, FaultKind, Interpreter, Wave,
};

use super::Interrupt;
use super::conditions::Conditions;
use super::launch::Launch;
use super::work_group::{Member, Progress, WorkGroup};
use crate::abi::exception;
use crate::hardware::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::memory::View;

/// Instructions that a wave runs before the next in its work-group does.
const SLICE: u32 = 1024;
const SLICES_PER_TURN: u32 = 2;
/// A turn is worth the lock that it takes if it is at least this many instructions.
const SHORTEST_TURN: u32 = 8192;
const LONGEST_SHUFFLED_SLICE: u32 = 128;
/// The trap handler runs to its end within a slice. It needs fewer than a hundred instructions.
const TRAP_HANDLER_ALLOWANCE: u32 = 1024;
const LATEST_REPORT: u32 = 6;
/// Below these bits, the interrupt that the trap handler raises has the queue's doorbell.
const EXCEPTIONS_SHIFT: u32 = 10;

pub struct Turn {
    pub executed: u32,
    /// The waves did little but sleep.
    pub dozed: bool,
    pub(super) launch: Arc<Launch>,
    pub(super) group: WorkGroup,
    pub(super) code: CodeCache,
    pub(super) code_version: u64,
    pub(super) interrupts: Vec<Interrupt>,
    conditions: Conditions,
    random: Option<Rng>,
}

impl Turn {
    pub(super) fn new(
        launch: Arc<Launch>,
        group: WorkGroup,
        conditions: Conditions,
        random: Option<Rng>,
        code: CodeCache,
        code_version: u64,
    ) -> Turn {
        Turn {
            executed: 0,
            dozed: false,
            launch,
            group,
            code,
            code_version,
            interrupts: Vec::new(),
            conditions,
            random,
        }
    }

    /// Runs the work-group, and if it ends in time, those that follow it in its place.
    pub fn run(&mut self) {
        let Turn { launch, group, conditions, .. } = self;
        let length = match &mut self.random {
            Some(random) => random.u32(1..SHORTEST_TURN / 2),
            None => (SLICES_PER_TURN * SLICE * launch.waves_per_group()).max(SHORTEST_TURN),
        };
        let environment = Environment {
            shared_aperture: SHARED_APERTURE,
            private_aperture: PRIVATE_APERTURE,
            doorbell_id: launch.origin.doorbell_id,
            watchpoints: conditions.debug.watchpoints,
        };
        let view = View::new(&launch.space);
        let mut runner = Runner {
            interpreter: Interpreter::new(&view, &mut self.code, environment),
            conditions,
            grid_arrivals: &launch.grid_arrivals,
            reports_late: launch.hardware.unkind && !conditions.debug.precise_memory,
            random: self.random.as_mut(),
            interrupts: &mut self.interrupts,
            executed: 0,
        };
        while runner.executed < length && !self.dozed && !launch.recalled.load(Ordering::Relaxed) {
            let has_waves = !group.is_vacant() || launch.start_next(group, conditions);
            if !has_waves || !group.can_run() {
                break;
            }
            self.dozed = runner.run_each_wave(group) == Activity::Dozed;
        }
        self.executed = runner.executed;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    Dozed,
    Worked,
}

struct Runner<'a> {
    interpreter: Interpreter<'a>,
    conditions: &'a Conditions,
    grid_arrivals: &'a AtomicU64,
    reports_late: bool,
    random: Option<&'a mut Rng>,
    interrupts: &'a mut Vec<Interrupt>,
    executed: u32,
}

impl Runner<'_> {
    fn run_each_wave(&mut self, group: &mut WorkGroup) -> Activity {
        let first = self.random.as_mut().map_or(0, |random| random.usize(..group.members.len()));
        let (earlier, later) = group.members.split_at_mut(first);
        let mut activity = Activity::Dozed;
        for member in later.iter_mut().chain(earlier).filter(|member| member.can_run()) {
            activity = activity.max(self.run_slice(member, &mut group.lds));
        }
        group.open_barrier_if_all_arrived();
        activity
    }

    fn run_slice(&mut self, member: &mut Member, lds: &mut [u8]) -> Activity {
        if let Progress::AtGridBarrier(opens_at) = member.progress {
            if self.grid_arrivals.load(Ordering::Acquire) < opens_at {
                return Activity::Dozed;
            }
            member.progress = Progress::Going;
        }
        let mut budget = self.random.as_mut().map_or(SLICE, |random| random.u32(1..=LONGEST_SHUFFLED_SLICE));
        while budget > 0 && member.progress == Progress::Going && !member.wave.is_halted() {
            match self.interpret(&mut member.wave, lds, &mut budget) {
                Exit::Sleep => return Activity::Dozed,
                Exit::BudgetSpent | Exit::Halted => {}
                Exit::End => member.progress = Progress::Ended,
                exit @ (Exit::Barrier | Exit::GridBarrier { .. } | Exit::Interrupt { .. }) => {
                    self.carry_out(member, exit)
                }
                Exit::Trap { id } => self.trap(&mut member.wave, id),
                Exit::Stepped | Exit::Arithmetic => self.trap(&mut member.wave, 0),
                Exit::Watch => {
                    self.overshoot(member, lds);
                    self.trap(&mut member.wave, 0);
                }
                Exit::Fault { fault, next_pc } => self.fault(member, lds, fault, next_pc),
                Exit::Illegal { instruction } => {
                    self.complain(format!("cannot execute {instruction} at {:#x}", member.wave.pc));
                    member.wave.trapsts |= trapsts::ILLEGAL_INSTRUCTION;
                    self.trap(&mut member.wave, 0);
                }
            }
        }
        Activity::Worked
    }

    fn interpret(&mut self, wave: &mut Wave, lds: &mut [u8], budget: &mut u32) -> Exit {
        let before = *budget;
        let exit = self.interpreter.run(wave, lds, budget);
        self.executed += (before - *budget).max(1);
        exit
    }

    /// Finishes the instructions whose effect reaches beyond the wave.
    fn carry_out(&mut self, member: &mut Member, exit: Exit) {
        match exit {
            Exit::Barrier => member.progress = Progress::AtBarrier,
            Exit::GridBarrier { others } => {
                let arrivals = 1 + self.grid_arrivals.fetch_add(1, Ordering::AcqRel);
                member.progress = Progress::AtGridBarrier(arrivals.next_multiple_of(1 + u64::from(others)));
            }
            Exit::Interrupt { payload } => self.interrupts.push(Interrupt::Event(payload)),
            _ => {}
        }
    }

    fn complain(&mut self, message: String) {
        self.interrupts.push(Interrupt::Complaint(message));
    }

    fn fault(&mut self, member: &mut Member, lds: &mut [u8], fault: Fault, next_pc: u64) {
        if self.reports_late && fault.access != Access::Execute {
            member.wave.pc = next_pc;
            self.overshoot(member, lds);
        }
        member.wave.trapsts |= trapsts::MEMORY_VIOLATION;
        if fault.kind != FaultKind::Address {
            member.wave.trapsts |= trapsts::PAGE_FAULT;
            self.interrupts.push(Interrupt::PageFault(fault));
        }
        self.trap(&mut member.wave, 0);
    }

    /// Hardware runs on while an access is under way, and so learns of its fate some instructions later.
    fn overshoot(&mut self, member: &mut Member, lds: &mut [u8]) {
        let runs_on = self.reports_late && member.wave.mode & mode::SINGLE_STEP == 0;
        let Some(random) = self.random.as_mut().filter(|_| runs_on) else { return };
        let mut budget = random.u32(1..=LATEST_REPORT);
        // The other exits leave the pc at their instruction or a mark in TRAPSTS, so nothing is lost.
        let exit = self.interpret(&mut member.wave, lds, &mut budget);
        self.carry_out(member, exit);
    }

    /// Runs the runtime's own trap handler, entering it as the kernel's first-level handler does.
    fn trap(&mut self, wave: &mut Wave, id: u8) {
        const DEBUGGER_ATTACHED: u32 = 1 << 23;
        let Some(handler) = self.conditions.trap_handler else { return self.abandon(wave) };
        wave.set_sgpr_pair(sgpr::TTMP, wave.pc & ((1 << 48) - 1) | u64::from(id) << 48);
        wave.sgprs[sgpr::TTMP + 12] = wave.status;
        wave.set_sgpr_pair(sgpr::TTMP + 14, handler.data);
        let flags =
            &mut wave.sgprs[sgpr::TTMP + if wave.architecture == Architecture::Gfx942 { 13 } else { 11 }];
        *flags = *flags & !DEBUGGER_ATTACHED | if self.conditions.debugged { DEBUGGER_ATTACHED } else { 0 };
        wave.status |= status::PRIV;
        wave.pc = handler.code;

        // One instruction at a time, so as to stop exactly where the handler returns.
        for _ in 0..TRAP_HANDLER_ALLOWANCE {
            match self.interpret(wave, &mut [], &mut 1) {
                _ if !wave.in_trap_handler() => return,
                Exit::BudgetSpent | Exit::Sleep => {}
                Exit::Interrupt { payload } => {
                    let exceptions = u64::from(payload >> EXCEPTIONS_SHIFT) & exception::OF_WAVES;
                    self.interrupts.push(Interrupt::Exceptions(exceptions));
                }
                _ => break,
            }
        }
        self.abandon(wave);
    }

    fn abandon(&mut self, wave: &mut Wave) {
        self.complain(format!("a wave is halted at {:#x}, for want of a trap handler that works", wave.pc));
        wave.status = wave.status & !status::PRIV | status::HALT;
        self.interrupts.push(Interrupt::Exceptions(exception::WAVE_ABORT));
    }
}
