//! A dispatch's arguments as values, with the best names and types that its code object gives.

use anyhow::Result;
use wavebreak_api::{self as api, PrintOptions};
use wavebreak_symbols::KernelArgument;

use super::children::Named;
use super::tree::Expression;
use super::{Context, c};
use crate::Launch;
use crate::value::{Style, Type, Value, types};

impl Context<'_> {
    /// As they were at the launch, from any frame of a wave.
    pub fn kernel_arguments(&self, options: &PrintOptions) -> Result<Vec<api::KernelArgument>> {
        let launch = Launch::of(self.machine, self.modules)?;
        let (arguments, parameters) = (&launch.kernel.arguments, launch.parameters());
        let spellings =
            Some(parameter_types(&launch.kernel.name)).filter(|list| list.len() == arguments.len());
        let describe = |(index, argument): (usize, &KernelArgument)| {
            let parameter = parameters.as_ref().map(|parameters| parameters[index]);
            let spelling = spellings.as_ref().map(|spellings| spellings[index]);
            let name = parameter.map(|parameter| parameter.name.clone()).filter(|name| !name.is_empty());
            let name = name.or(argument.name.clone()).unwrap_or_else(|| format!("arg{}", index + 1));
            let ty = parameter.map(|parameter| parameter.ty.clone()).or_else(|| self.named_type(spelling?));
            let ty = ty.filter(|ty| ty.size() == Some(argument.size));
            let is_raw = ty.is_none() && !argument.is_pointer();
            let options =
                PrintOptions { format: options.format.or(is_raw.then_some('x')), ..options.clone() };
            let address = launch.address_of(argument);
            let value = Value::in_memory(ty.clone().unwrap_or_else(|| raw_type(argument)), address);
            let named = Named { name, expression: format!("{{{}}} {address}", value.ty), value };
            let mut value = self.describe(&named, &options, Style::Listed);
            if let Some(spelling) = spelling.filter(|_| ty.is_none()) {
                value.type_name = spelling.to_owned();
            }
            api::KernelArgument { offset: argument.offset, size: argument.size, value }
        };
        Ok(arguments.iter().enumerate().map(describe).collect())
    }

    /// The kernel may since have changed a parameter that only the argument block still has.
    pub(super) fn noting_launch_value(&self, mut value: api::Value) -> api::Value {
        let scope = self.scope();
        let variable = scope.locals().find(|variable| variable.name == value.name.trim());
        if let Some((variable, module)) = variable.zip(scope.module())
            && self.target().site(module).gives_launch_value(variable)
        {
            value.text += " <at launch>";
        }
        value
    }

    fn named_type(&self, spelling: &str) -> Option<Type> {
        match c::parse(spelling, &self.scope()).ok()? {
            Expression::Type(ty) => Some(ty),
            _ => None,
        }
    }
}

/// The parameters at the end of a demangled name.
fn parameter_types(signature: &str) -> Vec<&str> {
    let (mut found, mut depth, mut end) = (Vec::new(), 0, signature.len().saturating_sub(1));
    for (position, letter) in signature.char_indices().rev().take_while(|_| signature.ends_with(')')) {
        depth += i32::from(")>]}".contains(letter)) - i32::from("(<[{".contains(letter));
        if depth == 0 || (depth == 1 && letter == ',') {
            found.insert(0, signature[position + 1..end].trim());
            end = position;
        }
        if depth == 0 {
            break;
        }
    }
    found
}

fn raw_type(argument: &KernelArgument) -> Type {
    let word = |size| types::sized_integer(size, false);
    match argument.size {
        8 if argument.is_pointer() => Type::void().pointer_to(None),
        size @ (1 | 2 | 4 | 8) => word(size),
        size if size.is_multiple_of(4) => word(4).array_of(size / 4),
        size => word(1).array_of(size),
    }
}
