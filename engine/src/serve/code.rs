//! Instructions and modules.

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::*;
use wavebreak_api::{CodeAddress, CodeRange, Instruction, ModuleInfo};
use wavebreak_symbols::{LoadedModule, ModuleMap};

use crate::code::Code;
use crate::debugger::Debugger;
use crate::host::disassemble::Syntax;
use crate::instruction::LONGEST_INSTRUCTION;
use crate::shared::Shared;

const MOST_INSTRUCTIONS: usize = 1 << 20;

impl Serve<Disassemble> for Debugger {
    fn serve(&mut self, Disassemble { focus, range }: Disassemble) -> Result<Vec<Instruction>> {
        let syntax = if self.shared.settings.intel_syntax { Syntax::Intel } else { Syntax::Att };
        self.with_code(focus, |code, shared| {
            let (start, end, count) = bounds(code, shared, range)?;
            let mut instructions = Vec::new();
            let mut address = start;
            while address < end && instructions.len() < count {
                shared.check_cancelled()?;
                ensure!(
                    instructions.len() < MOST_INSTRUCTIONS,
                    "That is over {MOST_INSTRUCTIONS} instructions; ask for fewer."
                );
                let decoded = match code.decode(address, syntax) {
                    Err(_) if !instructions.is_empty() => break,
                    decoded => decoded?,
                };
                let (place, target) =
                    (code.modules.place(address), decoded.flow.target().map(|to| code.modules.place(to)));
                address = address.plus(decoded.size());
                instructions.push(Instruction { place, bytes: decoded.bytes, text: decoded.text, target });
            }
            Ok(instructions)
        })
    }
}

/// Where a range starts, and the address and the count of instructions that end it.
fn bounds(code: &Code, shared: &Shared, range: CodeRange) -> Result<(CodeAddress, CodeAddress, usize)> {
    Ok(match range {
        CodeRange::Function(address) => {
            let (start, end) =
                function_bounds(code.modules, address).context("No function contains specified address.")?;
            (start, end, usize::MAX)
        }
        CodeRange::Between { start, end } => (start, end, usize::MAX),
        CodeRange::Around { address, before, after } => {
            let earlier = addresses_before(code, shared, address, before.min(MOST_INSTRUCTIONS))?;
            let start = earlier.first().copied().unwrap_or(address);
            (start, CodeAddress(u64::MAX), after.saturating_add(earlier.len()))
        }
    })
}

fn function_bounds(modules: &ModuleMap, address: CodeAddress) -> Option<(CodeAddress, CodeAddress)> {
    let loaded = modules.at(address)?;
    let symbol = loaded.symbol_at(address)?;
    let start = loaded.to_run_time(symbol.address);
    // A symbol from assembly may have no size.
    Some((start, start.plus(symbol.size).max(address.plus(1))))
}

/// The last `count` instructions before `address`. Instructions can only be told apart going forward, so
/// this starts from a function's entry or, failing that, from wherever decoding arrives at `address`.
fn addresses_before(
    code: &Code,
    shared: &Shared,
    address: CodeAddress,
    count: usize,
) -> Result<Vec<CodeAddress>> {
    let mut found = Vec::new();
    let mut end = address;
    while found.len() < count {
        let reach = (LONGEST_INSTRUCTION * (count - found.len() + 1)) as u64;
        let entry = function_bounds(code.modules, end.minus(1)).map(|(entry, _)| entry);
        let guesses = (1..=reach.min(end.0)).rev().map(|distance| end.minus(distance));
        let mut runs = entry.into_iter().chain(guesses).map(|start| run_between(code, shared, start, end));
        let Some(mut run) = runs.find_map(Result::transpose).transpose()? else { break };
        end = run[0];
        run.append(&mut found);
        found = run;
    }
    Ok(found.split_off(found.len().saturating_sub(count)))
}

/// The instructions from `start`, if one of them ends exactly at `end`.
fn run_between(
    code: &Code,
    shared: &Shared,
    start: CodeAddress,
    end: CodeAddress,
) -> Result<Option<Vec<CodeAddress>>> {
    let mut run = Vec::new();
    let mut address = start;
    while address < end {
        shared.check_cancelled()?;
        let Ok(decoded) = code.decode(address, Syntax::Att) else { return Ok(None) };
        run.push(address);
        address = address.plus(decoded.size());
    }
    Ok((address == end && !run.is_empty()).then_some(run))
}

impl Serve<ListModules> for Debugger {
    fn serve(&mut self, _: ListModules) -> Result<Vec<ModuleInfo>> {
        let describe = |loaded: &LoadedModule| ModuleInfo {
            name: loaded.name.clone(),
            text_start: loaded.to_run_time(loaded.module.text_range().start),
            text_end: loaded.to_run_time(loaded.module.text_range().end),
            has_debug_info: loaded.module.has_debug_info(),
            on_gpu: loaded.module.is_gpu_code(),
        };
        Ok(self.modules().iter().map(describe).collect())
    }
}
