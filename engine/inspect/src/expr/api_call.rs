//! The arguments of an OpenCL, OpenGL or HIP function at its first instruction, typed by our own tables.

use anyhow::{Context as _, Result, ensure};
use wavebreak_api::{Address, PrintOptions};
use wavebreak_calls::{CType, Constant, Function, Parameter, Place, Shape};
use wavebreak_symbols::location::{Location, Part};
use wavebreak_symbols::{BaseKind, Enum, Enumerator, StructKeyword, TypeKind};

use super::Context;
use super::children::Named;
use crate::value::types::{self, BUILTIN};
use crate::value::{Style, Target, Type, Value};
use crate::{Machine, named_register};

/// In the order of [`Place::Integer`].
const ARGUMENT_REGISTERS: [&str; 6] = ["rdi", "rsi", "rdx", "rcx", "r8", "r9"];
const WORD: u64 = 8;

/// Where an argument is, while the thread is at the function's first instruction.
pub fn locate_argument(machine: &dyn Machine, parameter: &Parameter) -> Result<Location> {
    let register = |name: &str| machine.register_named(name).context("No registers.");
    Ok(match parameter.place {
        Place::Integer(first) if parameter.ty.size() > WORD => {
            let part =
                |name| register(name).map(|id| Part { location: Location::register(id), bits: WORD * 8 });
            Location::composite([part(ARGUMENT_REGISTERS[first])?, part(ARGUMENT_REGISTERS[first + 1])?])
        }
        Place::Integer(number) => Location::register(register(ARGUMENT_REGISTERS[number])?),
        Place::Vector(number) => Location::register(register(&format!("xmm{number}"))?),
        Place::Stack(offset) => Location::memory(
            Address::global(u64::from_le_bytes(named_register(machine, "rsp")?)).plus(offset),
        ),
    })
}

pub fn argument(target: &Target, parameter: &Parameter) -> Result<Value> {
    let is_innermost = target.frame.is_some_and(|frame| frame.index.0 == 0);
    ensure!(is_innermost, "\"{}\" is known only while the call is about to begin.", parameter.name);
    Ok(with_constants(
        target,
        parameter,
        Value::at(type_of(parameter.ty), locate_argument(target.machine, parameter)?),
    ))
}

/// Such as `GL_TRIANGLES`, which as a macro is in no debug information.
pub fn constant(name: &str) -> Option<Value> {
    let Constant { value, .. } = Constant::named(name)?;
    Some(Value::of_bits(
        BUILTIN.integer(if value > i32::MAX.into() { 8 } else { 4 }, true).clone(),
        value as u128,
    ))
}

impl Context<'_> {
    /// The bytes of each argument. The thread is at the function's first instruction.
    pub fn read_api_arguments(&self, function: &Function) -> Result<Vec<Vec<u8>>> {
        let read = |parameter: &Parameter| {
            let bytes = BUILTIN.char.array_of(parameter.ty.size());
            self.target().bytes(&Value::at(bytes, locate_argument(self.machine, parameter)?))
        };
        function.parameters.iter().map(read).collect()
    }

    /// Each parameter's name, with the text of what [`Context::read_api_arguments`] gave for it.
    pub fn describe_api_arguments(
        &self,
        function: &Function,
        arguments: &[Vec<u8>],
    ) -> Vec<(String, String)> {
        let options = PrintOptions { addresses: !self.session.hides_addresses, ..PrintOptions::default() };
        let describe = |(parameter, bytes): (&Parameter, &Vec<u8>)| {
            let value =
                with_constants(&self.target(), parameter, Value::of_bytes(type_of(parameter.ty), bytes));
            let named = Named { name: parameter.name.into(), expression: String::new(), value };
            let described = self.describe(&named, &options, Style::Listed);
            (described.name, described.text)
        };
        function.parameters.iter().zip(arguments).map(describe).collect()
    }

    pub(super) fn api_arguments(&self, function: &Function) -> Vec<Named> {
        let named = |parameter: &Parameter| {
            let value = argument(&self.target(), parameter).ok()?;
            Some(Named { name: parameter.name.into(), expression: parameter.name.into(), value })
        };
        function.parameters.iter().filter_map(named).collect()
    }
}

/// Makes an integer an enumeration, if its parameter takes constants.
fn with_constants(target: &Target, parameter: &Parameter, value: Value) -> Value {
    let Shape::Integer { size, is_signed } = parameter.ty.shape() else { return value };
    let constants = target.integer(&value).map(|number| parameter.constants_for(number as i64));
    let enumerator = |Constant { name, value }| Enumerator { name: name.into(), value: value.into() };
    let enumerators: Vec<_> = constants.into_iter().flatten().map(enumerator).collect();
    if enumerators.is_empty() {
        return value;
    }
    let underlying = Some(types::sized_integer(size, is_signed));
    let enumeration = TypeKind::Enum(Enum { underlying, is_signed, is_scoped: false, enumerators });
    value.retyped(alias(parameter.ty, Type::new(None, Some(size), enumeration)))
}

fn type_of(ty: CType) -> Type {
    let (name, underlying) = (ty.bare().0, ty.underlying().0);
    let plain = match ty.shape() {
        Shape::Pointer(target) => type_of(target).pointer_to(None),
        Shape::Array(element, count) => type_of(element).array_of(count),
        Shape::Record(members) => {
            let members = members.into_iter().map(|(name, ty)| (name.into(), type_of(ty)));
            return types::record(name, StructKeyword::Struct, members);
        }
        Shape::Opaque => return if name == "void" { Type::void() } else { alias(ty, Type::void()) },
        // A small number is no character, unless it is called one.
        Shape::Integer { size: 1, is_signed } if !name.contains("char") && name != "bool" => {
            Type::base(name, if is_signed { BaseKind::Signed } else { BaseKind::Unsigned }, 1)
        }
        _ => BUILTIN.named(underlying).cloned().unwrap_or_else(Type::void),
    };
    if name == underlying { plain } else { alias(ty, plain) }
}

fn alias(ty: CType, target: Type) -> Type {
    Type::new(Some(ty.bare().0), None, TypeKind::Typedef(target))
}
