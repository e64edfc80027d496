//! Locates variables, by giving the DWARF evaluator a frame's registers, base and caller.

use std::cell::Cell;

use anyhow::{Context as _, Result, anyhow, ensure};
use wavebreak_api::{Address, Lane, Space};
use wavebreak_symbols::location::amdgpu::{self, WaveShape};
use wavebreak_symbols::location::{Contents, Frame, Inputs, Location, Subject, Unavailable};
use wavebreak_symbols::{
    CommonMember, Expression, FileAddress, LoadedModule, LocationList, ModuleMap, Variable,
};

use super::view::wave_shape;
use super::{LaneView, StackFrame, entry_value, thread_local};
use crate::Machine;

/// How many expressions the location of one variable may lead to, through callers and other variables.
const MOST_EXPRESSIONS: u32 = 64;

/// Everything that a variable's location can depend on.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub machine: &'a dyn Machine,
    pub modules: &'a ModuleMap,
    /// A global needs none.
    pub frame: Option<&'a StackFrame>,
    /// The one that describes the variable.
    pub module: &'a LoadedModule,
    pub lane: Option<Lane>,
}

impl Site<'_> {
    /// What goes wrong becomes the reason of an undefined location.
    pub fn locate(&self, variable: &Variable) -> Location {
        or_reason(self.evaluation(&Cell::new(0)).locate(variable))
    }

    /// For a bound or a length that may be kept in the descriptor at `object`.
    pub fn locate_within(&self, variable: &Variable, object: &Location) -> Location {
        or_reason(Evaluation { object: Some(object), ..self.evaluation(&Cell::new(0)) }.locate(variable))
    }

    /// For a bound, a virtual base and their like. A computed number comes as an address.
    pub fn evaluate(&self, expression: &Expression, object: Option<Location>) -> Location {
        self.evaluate_with(expression, Inputs { initial: object.clone(), object, ..Inputs::default() })
    }

    pub fn evaluate_with(&self, expression: &Expression, inputs: Inputs) -> Location {
        or_reason(self.evaluation(&Cell::new(0)).evaluate(expression, inputs))
    }

    /// What a parameter held when its function was entered, if the caller says what it passed.
    pub fn locate_on_entry(&self, parameter: &Variable) -> Location {
        let entry = self.frame.filter(|frame| frame.id.inline_depth == 0).and_then(StackFrame::function);
        match entry.and_then(|function| parameter.location.at(function.entry)?.register()) {
            Some(register) => or_reason(entry_value::passed_in(self.evaluation(&Cell::new(0)), register)),
            None => Unavailable::OptimizedOut.into(),
        }
    }

    /// This thread's copy of what lies at `offset` in the module's thread-local storage.
    pub fn thread_local(&self, offset: u64) -> Result<Address> {
        thread_local::address(self.machine, self.modules, self.module, offset)
    }

    fn evaluation<'a>(&'a self, spent: &'a Cell<u32>) -> Evaluation<'a> {
        let view = LaneView { machine: self.machine, lane: self.lane };
        Evaluation { site: *self, view, spent, survives_call: false, object: None }
    }
}

fn or_reason(location: Result<Location>) -> Location {
    location.unwrap_or_else(|error| Unavailable::from_error(error).into())
}

#[derive(Clone, Copy)]
pub(super) struct Evaluation<'a> {
    pub site: Site<'a>,
    view: LaneView<'a>,
    spent: &'a Cell<u32>,
    /// The expression still holds when the frame's callee has returned, so no callee harms its registers.
    survives_call: bool,
    object: Option<&'a Location>,
}

impl<'a> Evaluation<'a> {
    pub fn in_frame(self, frame: &'a StackFrame, module: &'a LoadedModule) -> Evaluation<'a> {
        Evaluation { site: Site { frame: Some(frame), module, ..self.site }, survives_call: false, ..self }
    }

    /// For a call's argument, which a compiler describes only by what that call leaves alone.
    pub fn across_call(self) -> Evaluation<'a> {
        Evaluation { survives_call: true, ..self }
    }

    pub fn evaluate(&self, expression: &Expression, mut inputs: Inputs) -> Result<Location> {
        ensure!(self.spent.replace(self.spent.get() + 1) < MOST_EXPRESSIONS, Unavailable::OptimizedOut);
        inputs.subject.without_stack = self.site.frame.is_some_and(|frame| {
            frame.id.in_kernel && frame.function().is_some_and(|function| !is_present(&function.frame_base))
        });
        expression.evaluate(self, inputs)
    }

    pub fn frame(&self) -> Result<&'a StackFrame> {
        self.site.frame.context("No frame selected.")
    }

    fn pc(&self) -> FileAddress {
        self.site.frame.map_or(FileAddress(u64::MAX), |frame| self.site.module.to_file(frame.lookup_pc()))
    }

    /// AMD's LLVM of ROCm 7.2 puts `__constant__` variables at address 0.
    fn is_misplaced(&self, variable: &Variable, location: &Location) -> bool {
        self.wave().is_some() && !variable.is_parameter && location.address() == Some(Address::global(0))
    }

    fn by_symbol(&self, variable: &Variable) -> Option<Location> {
        let loaded = self.site.module;
        let symbol = loaded.module.symbol_named(variable.linkage_name.as_ref().unwrap_or(&variable.name))?;
        Some(Location::memory(loaded.to_run_time(symbol.address).into()))
    }

    /// A library uses the program's copy of a block, if that has one.
    fn in_common_block(&self, member: &CommonMember) -> Option<Location> {
        const UNPLACED: &str =
            "gfortran gives this common block no layout; read it from a file with no offloaded region";
        let own = self.site.module;
        let program = self.site.modules.program().filter(|_| !own.module.is_gpu_code());
        let mut holders = program.into_iter().chain([own]);
        let (loaded, block) =
            holders.find_map(|loaded| Some((loaded, loaded.module.symbol_named(&member.block)?)))?;
        Some(match member.offset_in(&block) {
            Some(offset) => {
                let address = FileAddress(block.address.0.checked_add(offset)?);
                Location::memory(loaded.to_run_time(address).into())
            }
            None => Unavailable::because(UNPLACED).into(),
        })
    }

    /// Clang's ranges include a call that overwrites the register, and end just after it.
    fn at_pc(&self, list: &LocationList, subject: Subject) -> Option<Result<Location>> {
        let expression = list.at(self.pc())?;
        let after_call = self.site.frame.and_then(|frame| list.at(self.site.module.to_file(frame.pc)));
        let survives_call = after_call.is_some_and(|after| after.bytes() == expression.bytes());
        Some(
            Evaluation { survives_call, ..*self }
                .evaluate(expression, Inputs { subject, object: self.object.cloned(), initial: None }),
        )
    }
}

fn is_present(list: &LocationList) -> bool {
    !matches!(list, LocationList::Absent)
}

impl Frame for Evaluation<'_> {
    fn contents(&self) -> &dyn Contents {
        &self.view
    }

    fn wave(&self) -> Option<WaveShape> {
        const USUAL_LANES: u32 = 64;
        let architecture = self.site.module.module.gpu_architecture()?;
        wave_shape(self.site.machine).or_else(|| Some(WaveShape::new(architecture, USUAL_LANES)))
    }

    fn lane(&self) -> Option<Lane> {
        self.site.lane
    }

    fn register(&self, number: u64) -> Location {
        let Some(frame) = self.site.frame else { return Unavailable::because("no frame is selected").into() };
        let activation = &frame.activation;
        if number == amdgpu::FRAME_POINTER
            && activation.code.unwinder.as_ref().is_ok_and(|unwinder| unwinder.lacks_frame_pointer())
        {
            return Unavailable::because("no frame in the prologue or epilogue").into();
        }
        let location = match self.survives_call {
            true => activation.kept_register(self.view, number),
            false => activation.promised_register(self.view, number),
        };
        if location == Unavailable::NotSaved.into() { Unavailable::OptimizedOut.into() } else { location }
    }

    fn register_on_entry(&self, number: u64) -> Location {
        or_reason(self.frame().map(|frame| frame.activation.register_on_entry(self.view, number)))
    }

    fn bias(&self) -> u64 {
        self.site.module.bias
    }

    fn cfa(&self) -> Result<Address> {
        let activation = &self.frame()?.activation;
        ensure!(!activation.has_left_the_stack(), Unavailable::OptimizedOut);
        activation.cfa.clone().map_err(|reason| anyhow!("{reason}"))
    }

    fn frame_base(&self) -> Result<Location> {
        let frame = self.frame()?;
        let list = &frame.function().context("The function has no debug information.")?.frame_base;
        if frame.id.in_kernel && !is_present(list) {
            return Ok(Location::memory(Address { space: Space::PrivateLane, offset: 0 }));
        }
        let subject = Subject { is_frame_base: true, ..Subject::default() };
        let base = self.at_pc(list, subject).ok_or(Unavailable::OptimizedOut)??;
        // As a frame base, a register stands for the address that it holds. A wave's has become that already.
        match list.at(self.pc()).and_then(Expression::register) {
            Some(_) if self.wave().is_none() => {
                Ok(Location::memory(Address::global(base.read_unsigned(&self.view, 8)?)))
            }
            _ => Ok(base),
        }
    }

    fn argument(&self, register: u64) -> Result<Location> {
        entry_value::passed_in(*self, register)
    }

    fn thread_local(&self, offset: u64) -> Result<Address> {
        self.site.thread_local(offset)
    }

    fn locate(&self, variable: &Variable) -> Result<Location> {
        if let Some(bytes) = &variable.constant {
            return Ok(Location::implicit(bytes));
        }
        if self.wave().is_some() && variable.location.is_untracked_register() {
            return Ok(Unavailable::because("optimized: GCC does not say when its register holds it").into());
        }
        let subject = Subject { size: variable.ty.size(), ..Subject::default() };
        let found = match self.at_pc(&variable.location, subject).transpose()? {
            Some(location) if self.is_misplaced(variable, &location) => self.by_symbol(variable),
            Some(location) => Some(location),
            None => self.site.launch_value(variable).or_else(|| self.site.shared_location(variable)),
        };
        let found = found.or_else(|| self.in_common_block(variable.common.as_ref()?));
        Ok(found.ok_or(Unavailable::OptimizedOut)?)
    }

    fn pointer_to(&self, address: Address) -> Result<u64> {
        match address.space {
            Space::Global | Space::Generic => Ok(address.offset),
            _ => Ok(self.site.machine.convert_address(address, self.site.lane, Space::Generic)?.offset),
        }
    }
}
