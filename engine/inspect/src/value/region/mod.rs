//! The variables of a Fortran offloaded region, which neither compiler describes well enough to be read as it says.
//!
//! Both leave the bounds of explicit-shape arrays in the procedure around the region, which on a GPU
//! does not exist. Flang also describes no variable in a loop's body, and some nowhere.

mod flang;
mod launcher;

use wavebreak_symbols::location::Unavailable;
use wavebreak_symbols::{Compiler, Language, LoadedModule, Type, Variable};

pub use self::flang::NOT_IN_REGION;
pub use self::launcher::Launcher;
use super::{Shape, Target, Value, types};
use crate::StackFrame;

/// A region is a few parts deep, with the runtime between them.
const MOST_CALLERS: usize = 32;

const BOUNDS_IN_OTHER_THREAD: &str = "its bounds are in the thread that came to the directive";
const BOUNDS_ON_HOST: &str =
    "the GPU's code has no bounds for it, and no host thread that waits for the region has them at hand";

impl Target<'_> {
    /// `None` if the frame is no Fortran region's, or if the debug information can be taken at its word.
    pub(super) fn region_variable(&self, module: &LoadedModule, variable: &Variable) -> Option<Value> {
        let frame = self.frame?;
        let function = frame.function().filter(|function| function.language == Language::Fortran)?;
        frame.region().filter(|_| variable.constant.is_none())?;
        match function.producer.compiler {
            Compiler::Gcc => self.gfortran_array(module, variable),
            _ => self.flang_variable(module, variable),
        }
    }

    /// A dummy array has become a pointer to its elements.
    fn gfortran_array(&self, module: &LoadedModule, variable: &Variable) -> Option<Value> {
        let elements = &types::as_pointer(&variable.ty)?.target;
        types::as_array(elements).filter(|array| array.data_location.is_none())?;
        let site = self.site(module);
        let address = self.pointed_address(&Value::at(variable.ty.clone(), site.locate(variable))).ok()?;
        let array = Value::in_memory(elements.clone(), address);
        if self.lane.is_some() || Shape::of(elements).is_some() {
            return Some(self.with_bounds(array, &variable.name, module));
        }
        // On the host the bounds do have a place, but it is relative to the procedure's frame.
        Some(match self.type_in_procedure(&variable.name, module) {
            Some(ty) => array.retyped(ty),
            None => Value::unavailable(array.ty, Unavailable::because(BOUNDS_IN_OTHER_THREAD)),
        })
    }

    fn type_in_procedure(&self, name: &str, module: &LoadedModule) -> Option<Type> {
        let entry = module.module.symbol_named(&self.frame?.region()?.host_symbol)?.address;
        let frame = self.callers(self.frame?).find(|frame| frame.id.function == module.to_run_time(entry))?;
        let scopes = frame.scopes();
        let variable =
            scopes.iter().flat_map(|scope| scope.variables()).find(|variable| variable.name == name)?;
        Some(Target { frame: Some(&frame), ..*self }.variable(module, variable).ty)
    }

    /// From the frame itself outward, with those that a backtrace folds away.
    fn callers(&self, frame: &StackFrame) -> impl Iterator<Item = StackFrame> {
        let caller = |callee: &StackFrame| callee.physical_caller(self.machine, self.modules);
        std::iter::successors(Some(frame.clone()), caller).take(MOST_CALLERS)
    }

    /// An array whose place is known, with the bounds that the host has for it unless its own are complete.
    fn with_bounds(&self, array: Value, name: &str, module: &LoadedModule) -> Value {
        let own = self.settled(array.clone(), self.site(module));
        let is_complete = Shape::is_known(&own.ty);
        let has_descriptor = array.ty.data_location().is_some();
        if is_complete || has_descriptor || types::as_array(&array.ty).is_none() || array.missing().is_some()
        {
            return own;
        }
        match self.launcher().and_then(|launcher| launcher.array_type(name)) {
            Some(ty) => array.retyped(ty.clone()),
            None if Shape::of(&own.ty).is_none() || own.missing().is_some() => {
                Value::unavailable(own.ty, Unavailable::because(BOUNDS_ON_HOST))
            }
            None => own,
        }
    }

    fn launcher(&self) -> Option<&Launcher> {
        self.machine.wave()?.launcher.as_deref()
    }
}
