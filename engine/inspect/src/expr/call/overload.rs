//! Chooses among functions of one name, by how much their arguments would have to be converted.

use crate::expr::evaluate::Evaluator;
use crate::value::types::{self, Scalar};
use crate::value::{Type, Value};

impl Evaluator<'_> {
    /// How much the arguments must be converted; `None` if they cannot be.
    pub(super) fn distance(&self, function: &Type, arguments: &[Value]) -> Option<u32> {
        let signature = types::as_function(function)?;
        let parameters = signature.parameters.get(signature.has_this.into()..)?;
        let fits = parameters.len() == arguments.len()
            || signature.is_variadic && parameters.len() < arguments.len();
        fits.then(|| {
            parameters
                .iter()
                .zip(arguments)
                .map(|(parameter, argument)| self.conversion(argument, parameter))
                .sum()
        })?
    }

    fn conversion(&self, argument: &Value, parameter: &Type) -> Option<u32> {
        let wanted = types::without_reference(parameter);
        let pointee = types::as_pointer(&argument.ty)
            .map(|pointer| &pointer.target)
            .or(types::as_array(&argument.ty).map(|array| &array.element));
        match (Scalar::of(&argument.ty), Scalar::of(wanted)) {
            _ if types::is_same(&argument.ty, wanted) => Some(0),
            _ if let (Some(given), Some(pointer)) = (pointee, types::as_pointer(wanted)) => {
                Some(if types::is_same(given, &pointer.target) { 0 } else { 4 })
            }
            (Some(Scalar::Integer { .. }), Some(Scalar::Integer { .. }))
            | (Some(Scalar::Float(_)), Some(Scalar::Float(_))) => {
                Some(if argument.ty.size() <= wanted.size() { 1 } else { 2 })
            }
            (Some(Scalar::Pointer), Some(_)) | (Some(Scalar::Integer { .. }), Some(Scalar::Pointer)) => {
                Some(8)
            }
            (Some(Scalar::Float(_)), Some(Scalar::Pointer)) => None,
            (Some(_), Some(_)) => Some(3),
            (_, Some(Scalar::Pointer)) => types::as_function(&argument.ty).map(|_| 1),
            _ => self.target.upcast(argument, wanted).map(|_| 3),
        }
    }
}

/// The first of those that fit best.
pub(super) fn best_overload<T, Rank: Ord>(
    candidates: impl Iterator<Item = T>,
    rank: impl Fn(&T) -> Option<Rank>,
) -> Option<T> {
    candidates
        .filter_map(|candidate| Some((rank(&candidate)?, candidate)))
        .min_by(|left, right| left.0.cmp(&right.0))
        .map(|(_, best)| best)
}
