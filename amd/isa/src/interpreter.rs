//! The loop that runs a wave.

use crate::code_cache::Key;
use crate::decode::{self, DecodeError, MAX_DWORDS};
use crate::execute::{Machine, Stop};
use crate::host::vectorised;
use crate::wave::{mode, sgpr, trapsts};
use crate::{Access, Architecture, CodeCache, Device, Environment, Exit, Fault, Wave};

/// Runs waves of one queue. It remembers the regions that they touch, so keep it for many runs.
pub struct Interpreter<'a> {
    code: &'a mut CodeCache,
    machine: Machine<'a>,
}

/// How a stretch of instructions ended.
struct Stretch {
    executed: u32,
    stop: Stop,
    pc: u64,
}

impl<'a> Interpreter<'a> {
    pub fn new(device: &'a dyn Device, code: &'a mut CodeCache, environment: Environment) -> Self {
        Interpreter { code, machine: Machine::new(device, environment) }
    }

    /// Runs `wave`, whose work-group owns `lds`, taking one from `budget` for each instruction.
    pub fn run(&mut self, wave: &mut Wave, lds: &mut [u8], budget: &mut u32) -> Exit {
        let exit = self.run_to_exit(wave, lds, budget);
        wave.refresh_status();
        exit
    }

    #[inline(always)]
    fn run_to_exit(&mut self, wave: &mut Wave, lds: &mut [u8], budget: &mut u32) -> Exit {
        if !wave.is_halted() && std::mem::take(&mut wave.step_pending) && is_stepping(wave) {
            return finish_step(wave);
        }
        while !wave.is_halted() {
            if *budget == 0 {
                return Exit::BudgetSpent;
            }
            let stepping = is_stepping(wave);
            let allowed = if stepping { 1 } else { *budget };
            let Stretch { executed, stop, pc } = self.run_stretch(wave, lds, allowed);
            *budget -= executed;
            if let Some(exit) = self.exit_for(stop, wave, pc, stepping) {
                return exit;
            }
        }
        Exit::Halted
    }

    /// The inner loop. It runs only what has been decoded, and checks nothing that instructions do not report.
    #[inline(always)]
    fn run_stretch(&mut self, wave: &mut Wave, lds: &mut [u8], allowed: u32) -> Stretch {
        let (code, machine) = (&*self.code, &mut self.machine);
        vectorised(
            machine.wide,
            machine,
            #[inline(always)]
            move |machine| {
                let (mut executed, mut index, size) = (0, 0, wave.size);
                while executed < allowed {
                    let key = Key::new(wave.pc, size);
                    let Some(instruction) = code.at(index, key) else {
                        let Some(found) = code.index_of(key) else {
                            return Stretch { executed, stop: Stop::Undecoded, pc: wave.pc };
                        };
                        index = found;
                        continue;
                    };
                    (executed, index, wave.pc) = (executed + 1, index + 1, instruction.next_pc);
                    if let Err(stop) = machine.execute(&instruction.action, wave, lds) {
                        return Stretch { executed, stop, pc: instruction.pc };
                    }
                }
                Stretch { executed, stop: Stop::Attention, pc: wave.pc }
            },
        )
    }

    /// `pc` is that of the instruction that stopped the wave.
    fn exit_for(&mut self, stop: Stop, wave: &mut Wave, pc: u64, stepping: bool) -> Option<Exit> {
        let next_pc = wave.pc;
        match stop {
            Stop::Attention | Stop::Undecoded => {}
            Stop::Barrier | Stop::GridBarrier(_) | Stop::Sleep | Stop::Interrupt => {
                wave.step_pending = stepping
            }
            Stop::End | Stop::Trap(_) | Stop::Fault(_) | Stop::Unsupported => {
                wave.pc = pc;
                self.machine.take_exceptions();
            }
        }
        Some(match stop {
            Stop::Attention => return self.after_instruction(wave, stepping),
            Stop::Undecoded => return self.decode_next(wave).err(),
            Stop::End => Exit::End,
            Stop::Barrier => Exit::Barrier,
            Stop::GridBarrier(others) => Exit::GridBarrier { others },
            Stop::Sleep => Exit::Sleep,
            Stop::Interrupt => Exit::Interrupt { payload: wave.sgprs[sgpr::M0] },
            Stop::Trap(id) => Exit::Trap { id },
            Stop::Fault(fault) => Exit::Fault { fault, next_pc },
            Stop::Unsupported => self.unsupported(wave),
        })
    }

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
            stepped
        }
    }

    #[cold]
    fn decode_next(&mut self, wave: &Wave) -> Result<(), Exit> {
        let (dwords, fault) = read_code(&mut self.machine, wave.pc);
        match (decode::decode(wave.architecture, wave.size, wave.pc, &dwords), fault) {
            (Ok(instruction), _) => {
                self.code.insert(Key::new(wave.pc, wave.size), instruction);
                Ok(())
            }
            (Err(DecodeError::Truncated), Some(fault)) => Err(Exit::Fault { fault, next_pc: wave.pc }),
            (Err(error), _) => Err(Exit::Illegal { instruction: error.to_string().into() }),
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
