//! Calls of Fortran procedures, which take most arguments by reference without their types saying so.

use anyhow::{Result, anyhow, ensure};
use wavebreak_symbols::{Function, Pointer, PointerKind, TypeKind, Variable};

use crate::value::types::{self, Scalar};
use crate::value::{Shape, Type, Value, fortran};

/// The type under which C would call `function` with these arguments.
pub fn calling_type(function: &Function, arguments: &[Value]) -> Result<Type> {
    let refusal =
        || anyhow!("{} takes a descriptor or a hidden argument, so it cannot be called.", function.name);
    let variables = function.body.variables();
    // Flang leaves a string argument out of the debug information, and only its length betrays it.
    ensure!(
        !variables.iter().any(|variable| variable.is_artificial && variable.name.starts_with('.')),
        refusal()
    );
    let parameters: Vec<_> = variables.iter().filter(|variable| variable.is_parameter).collect();
    let count = parameters.len();
    ensure!(!parameters.iter().any(|parameter| needs_more_than_an_address(parameter)), refusal());
    ensure!(
        arguments.len() == count,
        "The debug information gives {} {count} arguments, not {}.",
        function.name,
        arguments.len()
    );
    let passed = |(parameter, argument): (&Variable, &Value)| match types::as_array(&parameter.ty) {
        Some(array) => {
            let shape = Shape::of(&argument.ty).filter(|_| Shape::scattered(&argument.ty).is_none());
            let is_alike =
                |ty: &Type| (ty.size(), Scalar::of(ty)) == (array.element.size(), Scalar::of(&array.element));
            let fits = shape.is_some_and(|shape| is_alike(&shape.element));
            ensure!(
                fits,
                "{} must be a contiguous array of {}.",
                parameter.name,
                fortran::spelling(&array.element)
            );
            Ok(reference_to(&argument.ty))
        }
        None => match parameter.is_behind_an_address(function.entry) {
            Some(true) if is_same_number(&argument.ty, &parameter.ty) => Ok(reference_to(&argument.ty)),
            Some(true) => Ok(reference_to(&parameter.ty)),
            Some(false) => Ok(parameter.ty.clone()),
            None => Err(anyhow!("The debug information does not say how {} is passed.", parameter.name)),
        },
    };
    let passed: Result<_> = parameters.into_iter().zip(arguments).map(passed).collect();
    Ok(types::function_returning(function.return_type.clone(), passed?, false))
}

fn needs_more_than_an_address(parameter: &Variable) -> bool {
    let element = types::without_array(&parameter.ty);
    parameter.is_artificial
        || parameter.ty.data_location().is_some()
        || fortran::is_string(element)
        || fortran::is_indirect(element)
}

/// Such a variable is passed itself, so that the procedure can change it.
fn is_same_number(argument: &Type, parameter: &Type) -> bool {
    Scalar::of(argument).is_some_and(|scalar| Some(scalar) == Scalar::of(parameter))
        && argument.size() == parameter.size()
}

fn reference_to(target: &Type) -> Type {
    let reference = Pointer { target: target.clone(), kind: PointerKind::Reference, space: None };
    Type::unnamed(TypeKind::Pointer(reference))
}
