//! The loop that runs a wave.

use crate::{CodeCache, Device, Environment, Exit, Wave};

/// Runs waves of one queue. It remembers the regions that they touch, so keep it for many runs.
pub struct Interpreter<'a> {
    _parts: (&'a dyn Device, &'a mut CodeCache, Environment),
}

impl<'a> Interpreter<'a> {
    pub fn new(device: &'a dyn Device, code: &'a mut CodeCache, environment: Environment) -> Self {
        Interpreter { _parts: (device, code, environment) }
    }

    /// Runs `wave`, whose work-group owns `lds`, taking one from `budget` for each instruction.
    pub fn run(&mut self, wave: &mut Wave, _lds: &mut [u8], _budget: &mut u32) -> Exit {
        Exit::Illegal { instruction: format!("the instruction at {:#x}", wave.pc).into() }
    }
}
