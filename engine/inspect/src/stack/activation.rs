//! One physical call: its pc, its frame address, and the way to its registers and its caller.
//!
//! It holds no registers. Each is found when it is asked for, by following the callees' rules
//! inward, so a deep stack takes little memory and a write reaches the place that is restored from.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use wavebreak_api::{Address, CodeAddress, Lane, Space, StackEnd};
use wavebreak_symbols::ModuleMap;
use wavebreak_symbols::cfi::{Unwinder, x86};
use wavebreak_symbols::location::amdgpu::WaveShape;
use wavebreak_symbols::location::{Contents, Frame, Location, Unavailable};

use super::code::Code;
use super::tail_call;
use super::view::{LaneView, wave_shape};

/// How many rules may wait for each other's registers. Compiled code needs a handful.
const DEEPEST_RECOVERY: u32 = 48;
const LONGEST_X86_CALL: usize = 7;

/// Gives what [`Code::at`] does, perhaps from a cache.
pub(super) type CodeSource<'a> = &'a mut dyn FnMut(CodeAddress, bool) -> Rc<Code>;

pub(super) struct Activation {
    pub pc: CodeAddress,
    /// The pc is a return address, as opposed to the next instruction of a stopped or interrupted function.
    pub is_calling: bool,
    pub code: Rc<Code>,
    /// Or why it is unknown.
    pub cfa: Result<Address, Box<str>>,
    /// 0 if it is on the stack; else how many tail calls led from it to `callee`, which took its place.
    tail_calls: usize,
    callee: Option<Rc<Activation>>,
    /// Where the caller's registers are, as far as that has been asked. Only a wave's are costly to find.
    moved: RefCell<Vec<(u64, Location)>>,
}

impl Activation {
    pub fn new(
        view: LaneView,
        pc: CodeAddress,
        is_calling: bool,
        code: Rc<Code>,
        callee: Option<Rc<Activation>>,
    ) -> Rc<Activation> {
        let cfa = Err(Box::default());
        let mut activation =
            Activation { pc, is_calling, code, cfa, tail_calls: 0, callee, moved: RefCell::default() };
        activation.cfa = match &activation.code.unwinder {
            Ok(unwinder) => {
                unwinder.cfa(&activation.rules(view, &Cell::new(0))).map_err(|error| error.to_string().into())
            }
            Err(_) if activation.code.is_kernel => Ok(Address { space: Space::PrivateWave, offset: 0 }),
            Err(reason) => Err(reason.as_str().into()),
        };
        Rc::new(activation)
    }

    /// An address within the instruction that this is at: for a caller, the call and not what follows.
    pub fn lookup_pc(&self) -> CodeAddress {
        self.pc.minus(self.is_calling.into())
    }

    pub fn is_innermost(&self) -> bool {
        self.callee.is_none()
    }

    pub fn is_signal_frame(&self) -> bool {
        self.code.unwinder.as_ref().is_ok_and(|unwinder| unwinder.is_signal_frame())
    }

    pub fn has_left_the_stack(&self) -> bool {
        self.tail_calls > 0
    }

    /// The function that called this one or, where that is known, that ended by jumping to it.
    pub fn logical_caller(
        self: &Rc<Self>,
        view: LaneView,
        modules: &ModuleMap,
        code_at: CodeSource,
    ) -> Result<Rc<Activation>, StackEnd> {
        let (caller, callee) = (self.physical_caller(view, modules, code_at)?, self.on_stack());
        let (Some(call), Some(module), Some(function)) =
            (&caller.code.call, &caller.code.module, &callee.code.function)
        else {
            return Ok(caller);
        };
        let Some(&pc) = tail_call::between(call, module, function, modules).get(self.tail_calls) else {
            return Ok(caller);
        };
        Ok(Rc::new(Activation {
            pc,
            is_calling: true,
            code: code_at(pc.minus(1), true),
            cfa: callee.cfa.clone(),
            tail_calls: self.tail_calls + 1,
            callee: Some(callee.clone()),
            moved: RefCell::default(),
        }))
    }

    /// The function that this one returns to.
    pub fn physical_caller(
        self: &Rc<Self>,
        view: LaneView,
        modules: &ModuleMap,
        code_at: CodeSource,
    ) -> Result<Rc<Activation>, StackEnd> {
        let callee = self.on_stack();
        let pc = callee.return_address(view, modules)?;
        let is_calling = !callee.is_signal_frame();
        let code = code_at(pc.minus(is_calling.into()), is_calling);
        let caller = Activation::new(view, pc, is_calling, code, Some(callee.clone()));
        callee.check_order(&caller, view)?;
        Ok(caller)
    }

    fn on_stack(self: &Rc<Self>) -> &Rc<Activation> {
        self.callee.as_ref().filter(|_| self.has_left_the_stack()).unwrap_or(self)
    }

    fn return_address(&self, view: LaneView, modules: &ModuleMap) -> Result<CodeAddress, StackEnd> {
        if self.code.is_kernel {
            return Err(StackEnd::Outermost);
        }
        let (unwinder, cfa) = self.unwinding().map_err(|reason| StackEnd::Stopped(reason.to_owned()))?;
        let found = unwinder.return_address(cfa, &self.rules(view, &Cell::new(0)));
        let address = found.map_err(|error| match error.downcast_ref::<Unavailable>() {
            Some(_) => StackEnd::Stopped("the return address was not saved".to_owned()),
            None => StackEnd::Stopped(error.to_string()),
        })?;
        let address = CodeAddress(address.ok_or(StackEnd::Outermost)?);
        match self.objection_to(address, view, modules) {
            _ if self.is_signal_frame() => Ok(address),
            _ if address.0 == 0 && view.machine.wave().is_none() && !self.code.is_assumed => {
                Err(StackEnd::Outermost)
            }
            Some(objection) => Err(StackEnd::Stopped(objection)),
            None => Ok(address),
        }
    }

    /// Why this cannot be where the function will return to.
    fn objection_to(&self, address: CodeAddress, view: LaneView, modules: &ModuleMap) -> Option<String> {
        let is_loaded = || modules.at(address.minus(1)).is_some();
        if view.machine.wave().is_some() {
            return (!is_loaded()).then(|| format!("the return address {address} is in no code object"));
        }
        let mut before = [0; LONGEST_X86_CALL];
        let mut is_readable =
            || view.read_memory(address.minus(before.len() as u64).into(), &mut before).is_ok();
        if !self.code.is_assumed {
            let is_code = is_loaded() || is_readable();
            return (!is_code)
                .then(|| format!("the return address {address} is not mapped (corrupt stack?)"));
        }
        let follows_call = is_readable() && x86::ends_in_call(&before);
        (!follows_call && !returns_from_signal(address, modules))
            .then(|| "the code has neither call frame information nor a frame pointer".to_owned())
    }

    /// A signal handler may run on a stack of its own; otherwise callers lie in one direction.
    fn check_order(&self, caller: &Activation, view: LaneView) -> Result<(), StackEnd> {
        let (Ok(own), Ok(callers)) = (&self.cfa, &caller.cfa) else { return Ok(()) };
        let objection = if own == callers && self.code.entry == caller.code.entry {
            "previous frame identical to this frame (corrupt stack?)"
        } else if self.is_signal_frame() || caller.is_signal_frame() || own == callers {
            return Ok(());
        } else if (callers.offset < own.offset) != view.machine.wave().is_some() {
            "previous frame inner to this frame (corrupt stack?)"
        } else {
            return Ok(());
        };
        Err(StackEnd::Stopped(objection.to_owned()))
    }

    fn unwinding(&self) -> Result<(&Unwinder, Address), &str> {
        let cfa = *self.cfa.as_ref().map_err(|reason| &**reason)?;
        Ok((self.code.unwinder.as_ref().map_err(String::as_str)?, cfa))
    }

    /// Where a register is, if the compiler counted on the callees to leave it alone.
    pub fn kept_register(&self, view: LaneView, number: u64) -> Location {
        self.rules(view, &Cell::new(0)).register(number)
    }

    /// Where a register is, if the calling convention promises that it is anywhere.
    pub fn promised_register(&self, view: LaneView, number: u64) -> Location {
        let is_preserved = match wave_shape(view.machine) {
            Some(wave) => wave.is_preserved(number),
            None => x86::PRESERVED.contains(&number),
        };
        if is_preserved || !self.is_calling { self.kept_register(view, number) } else { not_saved() }
    }

    pub fn register_on_entry(&self, view: LaneView, number: u64) -> Location {
        self.rules(view, &Cell::new(0)).register_on_entry(number)
    }

    fn rules<'a>(&'a self, view: LaneView<'a>, depth: &'a Cell<u32>) -> Rules<'a> {
        Rules { activation: self, view, depth }
    }

    fn callees(&self) -> impl Iterator<Item = &Activation> {
        std::iter::successors(self.callee.as_deref(), |activation| activation.callee.as_deref())
    }

    fn remembered(&self, number: u64) -> Option<Location> {
        self.moved.borrow().iter().find(|(known, _)| *known == number).map(|(_, location)| location.clone())
    }
}

impl Drop for Activation {
    /// Without recursion, which a long chain would overflow our own stack with.
    fn drop(&mut self) {
        let mut next = self.callee.take();
        while let Some(mut callee) = next.and_then(Rc::into_inner) {
            next = callee.callee.take();
        }
    }
}

fn not_saved() -> Location {
    Unavailable::NotSaved.into()
}

fn returns_from_signal(address: CodeAddress, modules: &ModuleMap) -> bool {
    let unwinder = modules
        .at(address)
        .and_then(|loaded| loaded.module.unwinder_from_table(loaded.to_file(address)).ok()?);
    unwinder.is_some_and(|unwinder| unwinder.is_signal_frame())
}

/// An activation as its own unwinding rules see it.
#[derive(Clone, Copy)]
struct Rules<'a> {
    activation: &'a Activation,
    view: LaneView<'a>,
    depth: &'a Cell<u32>,
}

impl<'a> Rules<'a> {
    fn of(self, activation: &'a Activation) -> Rules<'a> {
        Rules { activation, ..self }
    }

    fn moved(self, number: u64) -> Option<Location> {
        let Ok((unwinder, cfa)) = self.activation.unwinding() else { return Some(not_saved()) };
        if self.depth.get() >= DEEPEST_RECOVERY {
            return Some(not_saved());
        }
        self.depth.update(|depth| depth + 1);
        let location = unwinder.moved(number, cfa, &self);
        self.depth.update(|depth| depth - 1);
        // A signal handler keeps nothing for the code that it interrupted, such as its SSE registers.
        location.or_else(|| unwinder.is_signal_frame().then(not_saved))
    }

    fn innermost(self, number: u64) -> Location {
        let missing =
            || Unavailable::because(format!("there is no register with DWARF number {number}")).into();
        self.view.machine.dwarf_register(number).map_or_else(missing, Location::register)
    }

    /// A wave's rule often builds on the same register one frame in, so work outward and remember.
    fn wave_register(self, number: u64) -> Location {
        let unknown: Vec<_> =
            self.activation.callees().take_while(|callee| callee.remembered(number).is_none()).collect();
        let known = self.activation.callees().nth(unknown.len()).and_then(|callee| callee.remembered(number));
        let mut location = known.unwrap_or_else(|| self.innermost(number));
        for callee in unknown.into_iter().rev() {
            location = self.of(callee).moved(number).unwrap_or(location);
            callee.moved.borrow_mut().push((number, location.clone()));
        }
        location
    }
}

impl Frame for Rules<'_> {
    fn contents(&self) -> &dyn Contents {
        &self.view
    }

    fn wave(&self) -> Option<WaveShape> {
        wave_shape(self.view.machine)
    }

    fn lane(&self) -> Option<Lane> {
        self.view.lane
    }

    fn register(&self, number: u64) -> Location {
        if self.view.machine.wave().is_some() {
            return self.wave_register(number);
        }
        if number == x86::RETURN_ADDRESS && !self.activation.is_innermost() {
            return Location::implicit(&self.activation.pc.0.to_le_bytes());
        }
        let moved = self.activation.callees().find_map(|callee| self.of(callee).moved(number));
        moved.unwrap_or_else(|| self.innermost(number))
    }

    fn register_on_entry(&self, number: u64) -> Location {
        let remembered = self.activation.remembered(number);
        remembered.or_else(|| self.moved(number)).unwrap_or_else(|| self.register(number))
    }

    fn bias(&self) -> u64 {
        self.activation.code.module.as_ref().map_or(0, |loaded| loaded.bias)
    }
}
