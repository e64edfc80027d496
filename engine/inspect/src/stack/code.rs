//! What is known about the code at a frame's pc, whichever thread or wave is there.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use wavebreak_api::{Address, CodeAddress};
use wavebreak_symbols::cfi::Unwinder;
use wavebreak_symbols::cfi::x86::Layout;
use wavebreak_symbols::location::amdgpu::WaveShape;
use wavebreak_symbols::{
    CallSite, Compiler, FORTRAN_MAIN_SYMBOLS, FileAddress, Function, InlinedCall, LoadedModule, ModuleMap,
    Symbol,
};

use super::view::wave_shape;
use crate::Machine;

/// How far into a function with no call frame information its stack is followed.
const LONGEST_FOLLOWED: u64 = 64 << 10;
const LONGEST_X86_INSTRUCTION: usize = 15;

#[derive(Debug)]
pub(super) struct Code {
    pub module: Option<LoadedModule>,
    pub function: Option<Arc<Function>>,
    /// Of the physical function; 0 if it is unknown.
    pub entry: CodeAddress,
    /// Innermost first.
    pub inlined: Vec<InlinedCall>,
    /// The call that the pc lies in, if the compiler has described it.
    pub call: Option<CallSite>,
    /// The API function whose first instruction this is.
    pub api_function: Option<wavebreak_calls::FunctionId>,
    pub is_kernel: bool,
    /// The wave's OpenCL kernel does nothing but call this, so this is shown as the kernel.
    pub is_kernel_body: bool,
    pub is_main: bool,
    /// Or why there is none.
    pub unwinder: Result<Arc<Unwinder>, String>,
    /// The unwinder rests on convention alone, so what it finds must be checked.
    pub is_assumed: bool,
}

impl Code {
    /// `pc` is where a thread or wave stands or, if `is_calling`, the last byte of a call.
    pub fn at(machine: &dyn Machine, modules: &ModuleMap, pc: CodeAddress, is_calling: bool) -> Code {
        let loaded = modules.at(pc);
        let function = loaded.and_then(|loaded| loaded.function_at(pc));
        let symbol = loaded.and_then(|loaded| loaded.symbol_at(pc));
        let mut code = Code {
            module: loaded.cloned(),
            function,
            entry: CodeAddress(0),
            inlined: Vec::new(),
            call: None,
            api_function: modules.api_function_at(pc).filter(|_| !is_calling),
            is_kernel: false,
            is_kernel_body: false,
            is_main: false,
            unwinder: Err(format!("no code object is loaded at {pc}")),
            is_assumed: false,
        };
        if let Some(loaded) = loaded {
            code.identify(loaded, loaded.to_file(pc), symbol.as_ref());
            code.is_kernel_body = code.function.as_ref().is_some_and(|own| is_kernel_body(machine, own));
            let after = Some(loaded.to_file(pc.plus(1)));
            let mut calls =
                code.function.iter().filter(|_| is_calling).flat_map(|function| function.call_sites());
            code.call = calls.find(|call| call.return_address == after).cloned();
        }
        let unwinder = match (wave_shape(machine), loaded) {
            (Some(wave), Some(loaded)) => code.wave_unwinder(machine, loaded, wave, loaded.to_file(pc)),
            (Some(_), None) => return code,
            (None, _) => code.host_unwinder(machine, pc, symbol.as_ref(), is_calling),
        };
        Code { unwinder: unwinder.map_err(|error| error.to_string()), ..code }
    }

    fn identify(&mut self, loaded: &LoadedModule, pc: FileAddress, symbol: Option<&Symbol>) {
        let module = &loaded.module;
        let entry = self.function.as_ref().map(|function| function.entry);
        let entry = entry.or(symbol.map(|symbol| symbol.address)).or_else(|| module.unwound_function_at(pc));
        self.entry = entry.map_or(CodeAddress(0), |entry| loaded.to_run_time(entry));
        self.inlined = self.function.iter().flat_map(|function| function.inlined_at(pc)).cloned().collect();
        let Some(name) = symbol.map(|symbol| &symbol.linkage_name) else { return };
        if module.is_gpu_code() {
            self.is_kernel = module.kernel_descriptor(name).is_some();
        } else {
            self.is_main =
                name == "main" || name == "main.cold" || FORTRAN_MAIN_SYMBOLS.contains(&name.as_str());
        }
    }

    /// The code comes before AMD's tables, which misplace a realigned frame and on gfx11 leave out saves.
    fn wave_unwinder(
        &self,
        machine: &dyn Machine,
        loaded: &LoadedModule,
        wave: WaveShape,
        pc: FileAddress,
    ) -> Result<Arc<Unwinder>> {
        let table = loaded.module.unwinder_from_table(pc);
        let is_gcc =
            self.function.as_ref().is_some_and(|function| function.producer.compiler == Compiler::Gcc);
        if self.is_kernel || is_gcc {
            return table?.context("the function has no call frame information");
        }
        let disassemble = |address| {
            let instruction = machine.disassemble(loaded.to_run_time(address)).ok()?;
            Some((instruction.size, instruction.text))
        };
        match (table, loaded.module.unwinder_from_code(pc, wave, &disassemble)) {
            (_, Ok(code)) if code.is_complete() => Ok(code),
            (Ok(Some(table)), _) => Ok(table),
            (_, code) => code,
        }
    }

    fn host_unwinder(
        &mut self,
        machine: &dyn Machine,
        pc: CodeAddress,
        symbol: Option<&Symbol>,
        is_calling: bool,
    ) -> Result<Arc<Unwinder>> {
        if let Some(loaded) = &self.module
            && let Some(table) = loaded.module.unwinder_from_table(loaded.to_file(pc))?
        {
            return Ok(table);
        }
        if self.api_function.is_some() {
            return Ok(Arc::new(Unwinder::from(&Layout::on_entry())));
        }
        self.is_assumed = true;
        let start =
            self.module.as_ref().zip(symbol).map(|(loaded, symbol)| loaded.to_run_time(symbol.address));
        let followed = start.and_then(|start| follow(machine, start, pc));
        Ok(Arc::new(Unwinder::from(&followed.unwrap_or_else(|| assume(machine, pc, is_calling)))))
    }
}

fn is_kernel_body(machine: &dyn Machine, function: &Function) -> bool {
    let kernel = machine.wave().and_then(|wave| wave.dispatch.as_ref()?.kernel.as_ref());
    kernel.is_some_and(|kernel| function.is_body_of(kernel))
}

fn follow(machine: &dyn Machine, start: CodeAddress, pc: CodeAddress) -> Option<Layout> {
    let length = pc.0.checked_sub(start.0).filter(|length| *length <= LONGEST_FOLLOWED)? as usize;
    let mut bytes = vec![0; length];
    machine.read_memory(start.into(), None, &mut bytes).ok()?;
    let mut offset = 0;
    Some(Layout::after(std::iter::from_fn(|| {
        let size = machine.disassemble(start.plus(offset as u64)).ok()?.size.max(1) as usize;
        offset += size;
        bytes.get(offset - size..offset)
    })))
}

fn assume(machine: &dyn Machine, pc: CodeAddress, is_calling: bool) -> Layout {
    let mut bytes = [0; LONGEST_X86_INSTRUCTION];
    if is_calling {
        return Layout::assumed_before(&[]);
    }
    match machine.read_some(Address::from(pc), None, &mut bytes) {
        // A call through a bad pointer, which has pushed its return address and nothing else.
        0 => Layout::on_entry(),
        count => Layout::assumed_before(&bytes[..count]),
    }
}
