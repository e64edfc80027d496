//! The variables of a Fortran offloaded region, which neither compiler describes well enough to be read as it says.
//!
//! Both leave the bounds of explicit-shape arrays in the procedure around the region, which on a GPU
//! does not exist. Flang also describes no variable in a loop's body, and some nowhere.

mod flang;
mod launcher;

use wavebreak_symbols::location::Unavailable;
use wavebreak_symbols::{Compiler, Language, LoadedModule, Variable};

pub use self::flang::NOT_IN_REGION;
pub use self::launcher::Launcher;
use super::{Shape, Target, Value, types};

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
        Some(self.with_bounds(Value::in_memory(elements.clone(), address), &variable.name, module))
    }

    /// An array whose place is known, with the bounds that the host has for it unless its own are complete.
    fn with_bounds(&self, array: Value, name: &str, module: &LoadedModule) -> Value {
        let own = self.settled(array.clone(), self.site(module));
        let is_complete = Shape::of(&own.ty).is_some_and(|shape| shape.count().is_some());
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
