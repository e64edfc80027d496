//! The loop that runs a wave.

use crate::decode::{self, DecodeError, MAX_DWORDS};
use crate::execute::{Machine, Stop};
use crate::host::vectorised;
use crate::instruction::Instruction;
use crate::wave::{mode, sgpr, status, trapsts};
use crate::{Access, Architecture, CodeCache, Device, Environment, Exit, Fault, Wave};

/// Runs waves of one queue. It remembers the regions that they touch, so keep it for many runs.
pub struct Interpreter<'a> {
    code: &'a mut CodeCache,
    machine: Machine<'a>,
}

impl<'a> Interpreter<'a> {
    pub fn new(device: &'a dyn Device, code: &'a mut CodeCache, environment: Environment) -> Self {
        Interpreter { code, machine: Machine::new(device, environment) }
    }

    /// Runs `wave`, whose work-group owns `lds`, taking one from `budget` for each instruction.
    pub fn run(&mut self, wave: &mut Wave, lds: &mut [u8], budget: &mut u32) -> Exit {
        let exit = vectorised(
            self.machine.wide,
            self,
            #[inline(always)]
            |this| this.run_to_exit(wave, lds, budget),
        );
        wave.refresh_status();
        exit
    }

    #[inline(always)]
    fn run_to_exit(&mut self, wave: &mut Wave, lds: &mut [u8], budget: &mut u32) -> Exit {
        if wave.is_halted() {
            return Exit::Halted;
        }
        if std::mem::take(&mut wave.step_pending) && is_stepping(wave) {
            return finish_step(wave);
        }
        while *budget > 0 {
            *budget -= 1;
            let (pc, stepping) = (wave.pc, is_stepping(wave));
            let instruction = match self.code.slot(pc, wave.size) {
                Some(instruction) => instruction,
                slot => match fetch(&mut self.machine, wave) {
                    Ok(instruction) => slot.insert(instruction),
                    Err(exit) => return exit,
                },
            };
            wave.pc = pc.wrapping_add(instruction.length.into());
            if let Err(stop) = self.machine.execute(&instruction.action, wave, lds) {
                return self.leave(stop, wave, pc, stepping);
            }
            if (stepping | self.machine.has_exceptions() | (wave.status & status::HALT != 0))
                && let Some(exit) = self.after_instruction(wave, stepping)
            {
                return exit;
            }
        }
        Exit::BudgetSpent
    }

    #[cold]
    fn after_instruction(&mut self, wave: &mut Wave, stepping: bool) -> Option<Exit> {
        const WATCH_ENABLED: u32 = trapsts::WATCH[0];
        let (arithmetic, watch_hits) = self.machine.take_exceptions();
        wave.trapsts |= arithmetic | watch_hits;
        let enabled = if wave.in_trap_handler() { 0 } else { wave.mode >> mode::EXCEPTIONS_SHIFT };
        let stepped = stepping.then(|| finish_step(wave));
        if watch_hits != 0 && enabled & WATCH_ENABLED != 0 {
            Some(Exit::Watch)
        } else if arithmetic & enabled != 0 {
            Some(Exit::Arithmetic)
        } else {
            stepped.or(wave.is_halted().then_some(Exit::Halted))
        }
    }

    /// `pc` is that of the instruction that stopped the wave.
    fn leave(&mut self, stop: Stop, wave: &mut Wave, pc: u64, stepping: bool) -> Exit {
        let next_pc = wave.pc;
        if matches!(stop, Stop::Barrier | Stop::Sleep | Stop::Interrupt) {
            wave.step_pending = stepping;
        } else {
            wave.pc = pc;
            self.machine.take_exceptions();
        }
        match stop {
            Stop::End => Exit::End,
            Stop::Barrier => Exit::Barrier,
            Stop::Sleep => Exit::Sleep,
            Stop::Interrupt => Exit::Interrupt { payload: wave.sgprs[sgpr::M0] },
            Stop::Trap(id) => Exit::Trap { id },
            Stop::Fault(fault) => Exit::Fault { fault, next_pc },
            Stop::Unsupported => self.unsupported(wave),
        }
    }

    #[cold]
    fn unsupported(&mut self, wave: &Wave) -> Exit {
        let (dwords, _) = read_code(&mut self.machine, wave.pc);
        let listing = decode::disassemble(wave.architecture, wave.size, &dwords);
        let text = listing.map_or_else(|error| error.to_string(), |listing| listing.text);
        Exit::Illegal { instruction: format!("{text} (not simulated for these operand values)").into() }
    }
}

#[inline(always)]
fn is_stepping(wave: &Wave) -> bool {
    wave.mode & mode::SINGLE_STEP != 0 && !wave.in_trap_handler()
}

fn finish_step(wave: &mut Wave) -> Exit {
    wave.trapsts |= match wave.architecture {
        Architecture::Gfx90a => 0,
        Architecture::Gfx942 => trapsts::GFX942_AFTER_INSTRUCTION,
        Architecture::Gfx1100 => trapsts::AFTER_INSTRUCTION,
    };
    Exit::Stepped
}

#[cold]
fn fetch(machine: &mut Machine, wave: &Wave) -> Result<Box<Instruction>, Exit> {
    let (dwords, fault) = read_code(machine, wave.pc);
    match (decode::decode(wave.architecture, wave.size, wave.pc, &dwords), fault) {
        (Ok(instruction), _) => Ok(Box::new(instruction)),
        (Err(DecodeError::Truncated), Some(fault)) => Err(Exit::Fault { fault, next_pc: wave.pc }),
        (Err(error), _) => Err(Exit::Illegal { instruction: error.to_string().into() }),
    }
}

/// As much of the longest instruction as is mapped, and the fault that ended it.
fn read_code(machine: &mut Machine, pc: u64) -> (Vec<u32>, Option<Fault>) {
    let mut dwords = Vec::with_capacity(MAX_DWORDS);
    for index in 0..MAX_DWORDS as u64 {
        let mut dword = [0];
        match machine.memory.read((pc & !3).wrapping_add(4 * index), &mut dword, Access::Execute) {
            Ok(()) => dwords.extend(dword),
            Err(fault) => return (dwords, Some(fault)),
        }
    }
    (dwords, None)
}
