//! Finds a variable of one of flang's regions: in the callers that are folded away, or as it was mapped.

use wavebreak_api::Address;
use wavebreak_symbols::location::{Location, Unavailable};
use wavebreak_symbols::{
    Array, Bound, Dimension, Extent, LoadedModule, LocationList, Type, TypeKind, Variable,
};

use crate::StackFrame;
use crate::value::{Target, Value, types};

const COPY_NOT_DESCRIBED: &str =
    "flang does not say which copy is in use; it does under \"target teams distribute parallel do\"";
pub const NOT_IN_REGION: &str = "not in this region, or flang does not say where; name it in a map clause";

impl Target<'_> {
    pub(super) fn flang_variable(&self, module: &LoadedModule, variable: &Variable) -> Option<Value> {
        let own = self.frame?;
        let (own_module, parts) = (own.module()?, self.parts_around(own));
        let described = self.find_in(&parts, &variable.name).filter(|_| !variable.is_external);
        let (ty, location) = match described {
            // A nested construct has copies that are described nowhere, and makes the kernel describe the wrong one.
            Some((part, found))
                if part.id.in_kernel && found.is_parameter && own.region()?.parts().count() > 1 =>
            {
                return Some(Value::unavailable(found.ty, Unavailable::because(COPY_NOT_DESCRIBED)));
            }
            Some((part, found)) => (found.ty.clone(), part.locate(self.machine, self.modules, &found)),
            None if variable.is_external && variable.has_storage() && module.module.is_gpu_code() => {
                return None;
            }
            None => match self.mapped_address(variable) {
                Some(address) => (variable.ty.clone(), Location::memory(address)),
                None if variable.is_external || own.lane.is_none() => return None,
                None => {
                    return Some(Value::unavailable(
                        variable.ty.clone(),
                        Unavailable::because(NOT_IN_REGION),
                    ));
                }
            },
        };
        let value = Value::at(self.with_passed_bounds(&ty, &parts).unwrap_or(ty), location);
        Some(self.with_bounds(value, &variable.name, own_module))
    }

    /// The frame, and then those of its callers that belong to the same region.
    fn parts_around(&self, frame: &StackFrame) -> Vec<StackFrame> {
        let entry = |frame: &StackFrame| Some(frame.region()?.entry);
        self.callers(frame).filter(|outer| entry(outer) == entry(frame)).collect()
    }

    /// The innermost that has a place for the variable.
    fn find_in<'p>(&self, parts: &'p [StackFrame], name: &str) -> Option<(&'p StackFrame, Variable)> {
        parts.iter().find_map(|part| {
            let mut variables = part.scopes().into_iter().flat_map(|scope| scope.variables());
            let found = variables.find(|variable| variable.name == name)?;
            let pc = part.module()?.to_file(part.lookup_pc());
            let place = found.location.at(pc).or_else(|| found.location.spill_slot_before(pc))?;
            Some((part, Variable { location: LocationList::Everywhere(place.clone()), ..found.clone() }))
        })
    }

    /// The type names the kernel's copies of the bounds, which are gone. A nested part has its own.
    fn with_passed_bounds(&self, ty: &Type, parts: &[StackFrame]) -> Option<Type> {
        let array = types::as_array(ty).filter(|array| array.data_location.is_none())?;
        let passed = |bound: &Bound| {
            let Bound::Variable(variable) = bound else { return Some(bound.clone()) };
            let (part, found) = self.find_in(parts, &variable.name)?;
            let value = Value::at(found.ty.clone(), part.locate(self.machine, self.modules, &found));
            Some(Bound::Constant(Target { types_only: false, ..*self }.integer(&value).ok()? as i64))
        };
        let dimension = |dimension: &Dimension| {
            let extent = match &dimension.extent {
                Extent::Count(count) => Extent::Count(passed(count)?),
                Extent::Upper(upper) => Extent::Upper(passed(upper)?),
                Extent::Unknown => Extent::Unknown,
            };
            Some(Dimension { lower: passed(&dimension.lower)?, extent, ..dimension.clone() })
        };
        let dimensions = array.dimensions.iter().map(dimension).collect::<Option<_>>()?;
        Some(Type::unnamed(TypeKind::Array(Array { dimensions, ..array.clone() })))
    }

    /// Where the GPU's copy of a host's variable is or, for an array with a descriptor, that of the descriptor.
    fn mapped_address(&self, variable: &Variable) -> Option<Address> {
        let of_module = || {
            let name = variable.linkage_name.as_ref().filter(|_| variable.is_external)?;
            self.modules.on_host().find_map(|loaded| Some(loaded.address_of(name)?.0))
        };
        self.launcher()?.device_address(&variable.name, of_module())
    }
}
