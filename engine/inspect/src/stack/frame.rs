//! One frame of a backtrace: a physical call, or a call that was inlined into one.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use wavebreak_api::{
    Address, CodeAddress, Frame, FrameIndex, FrameKind, Lane, RegisterGroup, SourceLine, Space,
};
use wavebreak_symbols::cfi::x86;
use wavebreak_symbols::location::{Location, Unavailable, amdgpu};
use wavebreak_symbols::{
    Function, InlinedCall, LoadedModule, ModuleMap, Region, Scope, Variable, is_outlined,
};

use super::activation::Activation;
use super::code::Code;
use super::{FrameId, LaneView, Site};
use crate::{Machine, RegisterDescription, RegisterId};

#[derive(Clone)]
pub struct StackFrame {
    pub index: FrameIndex,
    pub id: FrameId,
    pub pc: CodeAddress,
    pub kind: FrameKind,
    pub lane: Option<Lane>,
    /// How many inlined calls at the pc lie within this frame.
    pub inline_level: usize,
    pub(super) activation: Rc<Activation>,
}

impl StackFrame {
    pub(super) fn new(
        activation: Rc<Activation>,
        index: FrameIndex,
        lane: Option<Lane>,
        inline_level: usize,
    ) -> StackFrame {
        let code = &activation.code;
        let inlined = code.inlined.get(inline_level).zip(code.module.as_ref());
        // GCC keeps a wave's stack in global memory, but it grows upward like any other wave's.
        let on_gpu = |cfa: Address| match cfa.space {
            Space::Global if lane.is_some() => Address { space: Space::Generic, ..cfa },
            _ => cfa,
        };
        let id = FrameId {
            cfa: activation.cfa.as_ref().ok().copied().map(on_gpu),
            function: inlined.map_or(code.entry, |(call, loaded)| loaded.to_run_time(call.entry)),
            inline_depth: (code.inlined.len() - inline_level) as u16,
            in_kernel: code.is_kernel || code.is_kernel_body,
        };
        let kind = match inlined {
            Some(_) => FrameKind::Inlined,
            None if activation.is_signal_frame() => FrameKind::Signal,
            None => FrameKind::Call,
        };
        StackFrame { index, id, pc: activation.pc, kind, lane, inline_level, activation }
    }

    /// The address that lines, scopes and locations are looked up by: in a caller, within the call.
    pub fn lookup_pc(&self) -> CodeAddress {
        self.activation.lookup_pc()
    }

    pub fn module(&self) -> Option<&LoadedModule> {
        self.activation.code.module.as_ref()
    }

    /// The physical function, if it has debug information.
    pub fn function(&self) -> Option<&Arc<Function>> {
        self.activation.code.function.as_ref()
    }

    /// The call that this frame stands for, if that was inlined.
    pub fn inlined_call(&self) -> Option<&InlinedCall> {
        self.activation.code.inlined.get(self.inline_level)
    }

    /// The offloaded region that this frame is part of, and not a call that was inlined into it.
    pub fn region(&self) -> Option<&Region> {
        let loaded =
            self.module().filter(|_| self.inlined_call().is_none_or(|call| is_outlined(&call.name)))?;
        loaded.region_at(self.lookup_pc())
    }

    /// Innermost first; the last holds the parameters.
    pub fn scopes(&self) -> Vec<&Scope> {
        let (Some(function), Some(loaded)) = (self.function(), self.module()) else { return Vec::new() };
        function.frame_scopes(loaded.to_file(self.lookup_pc()), self.id.inline_depth.into())
    }

    pub fn view<'a>(&self, machine: &'a dyn Machine) -> LaneView<'a> {
        LaneView { machine, lane: self.lane }
    }

    /// The function that holds it, under the same index.
    pub fn physical(&self) -> StackFrame {
        StackFrame::new(self.activation.clone(), self.index, self.lane, self.activation.code.inlined.len())
    }

    /// The innermost frame at the place that the physical function returns to, also beyond `main`.
    pub fn physical_caller(&self, machine: &dyn Machine, modules: &ModuleMap) -> Option<StackFrame> {
        let caller =
            self.activation.physical_caller(self.view(machine), modules, &mut uncached(machine, modules));
        caller.ok().map(|caller| self.outer(caller))
    }

    /// The same, but a function that ended by jumping to this one counts too.
    pub(super) fn logical_caller(&self, machine: &dyn Machine, modules: &ModuleMap) -> Option<StackFrame> {
        let caller =
            self.activation.logical_caller(self.view(machine), modules, &mut uncached(machine, modules));
        caller.ok().map(|caller| self.outer(caller))
    }

    fn outer(&self, caller: Rc<Activation>) -> StackFrame {
        StackFrame::new(caller, FrameIndex(self.index.0 + u32::from(self.id.inline_depth) + 1), self.lane, 0)
    }

    pub fn describe(&self, modules: &ModuleMap) -> Frame {
        let is_program = |loaded: &&LoadedModule| {
            modules.program().is_some_and(|program| Arc::ptr_eq(&program.module, &loaded.module))
        };
        let is_vdso = |loaded: &&LoadedModule| self.lane.is_none() && loaded.module.path().is_none();
        let library = self.module().filter(|loaded| !is_program(loaded) && !is_vdso(loaded));
        Frame {
            index: self.index,
            pc: self.pc,
            address: self.id.cfa,
            kind: self.kind,
            function: self.name(),
            source: self.source(),
            at_line_start: self.inline_level > 0 || self.is_at_line_start(),
            module: library.map(|loaded| loaded.name.clone()),
            arguments: Vec::new(),
        }
    }

    /// The API function that is about to begin here.
    pub fn api_function(&self) -> Option<wavebreak_calls::FunctionId> {
        self.activation.code.api_function
    }

    pub fn name(&self) -> Option<String> {
        if let Some(function) = self.api_function() {
            return Some(function.name().into());
        }
        let loaded = self.module()?;
        if let Some(region) = self.region() {
            return Some(region.title());
        }
        let described =
            self.inlined_call().map(|call| &call.name).or(self.function().map(|function| &function.name));
        described.cloned().or_else(|| Some(loaded.symbol_at(self.lookup_pc())?.name))
    }

    pub fn source(&self) -> Option<SourceLine> {
        let loaded = self.module()?;
        match self.inline_level.checked_sub(1) {
            Some(inner) => self.activation.code.inlined[inner].call_site.clone(),
            None => loaded.module.source_at(loaded.to_file(self.lookup_pc())),
        }
    }

    fn is_at_line_start(&self) -> bool {
        let Some(loaded) = self.module().filter(|_| !self.activation.is_calling) else { return false };
        let pc = loaded.to_file(self.pc);
        loaded.module.line_at(pc).is_some_and(|row| row.range.start == pc && row.is_statement)
    }

    /// In a caller, a register that a callee was free to overwrite is "not saved".
    pub fn register_location(&self, machine: &dyn Machine, register: RegisterId) -> Location {
        if self.activation.is_innermost() {
            return Location::register(register);
        }
        let Some(description) = machine.registers().get(register.0) else {
            return Unavailable::NotSaved.into();
        };
        let pc = if machine.wave().is_some() { amdgpu::PC } else { x86::RETURN_ADDRESS };
        match description.dwarf_number {
            Some(number) if number == pc => Location::implicit(&self.pc.0.to_le_bytes()),
            Some(number) if machine.wave().is_some() || number < x86::RETURN_ADDRESS => {
                self.activation.promised_register(self.view(machine), number)
            }
            _ if is_of_whole_task(description) => Location::register(register),
            _ => Unavailable::NotSaved.into(),
        }
    }

    /// One of the variables in [`StackFrame::scopes`].
    pub fn locate(&self, machine: &dyn Machine, modules: &ModuleMap, variable: &Variable) -> Location {
        let Some(module) = self.module() else { return Unavailable::OptimizedOut.into() };
        Site { machine, modules, frame: Some(self), module, lane: self.lane }.locate(variable)
    }
}

fn uncached(machine: &dyn Machine, modules: &ModuleMap) -> impl FnMut(CodeAddress, bool) -> Rc<Code> {
    |pc, is_calling| Rc::new(Code::at(machine, modules, pc, is_calling))
}

/// It is the thread's or the wave's rather than a function's, so every frame has the same.
fn is_of_whole_task(register: &RegisterDescription) -> bool {
    const NAMES: [&str; 9] = ["cs", "ss", "ds", "es", "fs", "gs", "fs_base", "gs_base", "flat_scratch"];
    register.group == RegisterGroup::System || NAMES.contains(&register.name.as_str())
}

impl fmt::Debug for StackFrame {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "#{} {} {:?}", self.index, self.pc, self.id)
    }
}
