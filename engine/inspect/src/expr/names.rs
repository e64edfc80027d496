//! The names that an expression can use here, for completion, and the types that they have.

use anyhow::Result;
use wavebreak_api::{NameKind, Purpose, TypeDetail};
use wavebreak_symbols::location::Unavailable;
use wavebreak_symbols::{Member, TypeKind};

use super::Context;
use super::evaluate::Evaluator;
use super::functions::CONVENIENCE_FUNCTIONS;
use super::gpu::{WAVE_VARIABLES, WorkItemVariable};
use super::opencl::WORK_ITEM_FUNCTIONS;
use super::tree::Expression;
use crate::value::{Container, Labels, Value, definition, fortran, types};

impl Context<'_> {
    /// `whatis` and `ptype`, of an expression or of a type's name. Nothing is evaluated.
    pub fn describe_type(&mut self, text: &str, detail: TypeDetail) -> Result<String> {
        if self.target().is_fortran && detail != TypeDetail::Layout {
            return self.describe_fortran_type(text, detail).map(|spelling| format!("type = {spelling}"));
        }
        let (ty, was_named) = self.with_parsed(text, Purpose::Observe, |evaluator, expression| {
            Ok((evaluator.type_of(expression)?, matches!(expression, Expression::Type(_))))
        })?;
        Ok(match (detail, ty.kind()) {
            (TypeDetail::Name, TypeKind::Typedef(target)) if was_named => format!("type = {target}"),
            (TypeDetail::Name, _) => format!("type = {ty}"),
            (TypeDetail::Definition, _) => definition::definition(self.modules, &ty),
            (TypeDetail::Layout, _) => definition::layout(self.modules, &ty),
        })
    }

    /// Bounds are a part of the type, so the program is read where that changes nothing.
    fn describe_fortran_type(&mut self, text: &str, detail: TypeDetail) -> Result<String> {
        let value = self.with_parsed(text, Purpose::Observe, |evaluator, expression| {
            let only_type = |ty| Value::unavailable(ty, Unavailable::OptimizedOut);
            evaluator.evaluate(expression).or_else(|_| evaluator.type_of(expression).map(only_type))
        })?;
        let target = self.target();
        let member_type = |member: &Member| match types::as_struct(&value.ty) {
            Some(_) => target.field(&value, member).ty,
            None => member.ty.clone(),
        };
        Ok(match detail {
            TypeDetail::Name => fortran::spelling(&value.ty),
            _ => fortran::definition(self.modules, &value.ty, member_type),
        })
    }

    pub fn names(&mut self, kind: &NameKind) -> Result<Vec<String>> {
        match kind {
            NameKind::Local => Ok(self.local_names()),
            NameKind::Dollar => Ok(self.dollar_names()),
            NameKind::Convenience => Ok(self.convenience_names().map(str::to_owned).collect()),
            NameKind::MemberOf(text) => self.with_parsed(text, Purpose::Observe, |evaluator, expression| {
                evaluator.target.types_only = true;
                let value = evaluator.operand(expression)?;
                evaluator.member_names(value)
            }),
        }
    }

    fn local_names(&mut self) -> Vec<String> {
        let mut names: Vec<_> = self.scope().locals().map(|variable| variable.name.clone()).collect();
        if self.machine.wave().is_some() {
            names.extend(WorkItemVariable::ALL.map(|(name, _)| name.to_owned()));
            names.extend(WORK_ITEM_FUNCTIONS.map(|function| function.name.to_owned()));
        }
        if names.iter().any(|name| name == "this") {
            names.extend(self.names(&NameKind::MemberOf("this".into())).unwrap_or_default());
        }
        names
    }

    fn dollar_names(&self) -> Vec<String> {
        let registers = self.machine.registers().iter().map(|register| register.name.as_str());
        let fixed = ["pc", "sp", "fp"].into_iter().chain(CONVENIENCE_FUNCTIONS);
        registers.chain(fixed).chain(self.convenience_names()).map(str::to_owned).collect()
    }

    fn convenience_names(&self) -> impl Iterator<Item = &str> {
        let of_waves = WAVE_VARIABLES.into_iter().filter(|_| self.machine.wave().is_some());
        self.session.variable_names().chain(["_thread", "_gthread", "_inferior"]).chain(of_waves)
    }
}

impl Evaluator<'_> {
    fn member_names(&mut self, value: Value) -> Result<Vec<String>> {
        let object = self.object(value)?;
        let object = self.behind(&object)?.unwrap_or(object);
        if let Some(Container::Collection(collection)) = self.target.container(&object)?
            && let Labels::Names(names) = collection.labels
        {
            return Ok(names.iter().map(|name| name.to_string()).collect());
        }
        let mut names: Vec<_> = self.target.fields(&object).into_iter().map(|field| field.name).collect();
        for part in self.target.subobjects(&object) {
            let class = part.ty.name().map(types::short_name);
            let is_ordinary = |name: &&String| {
                Some(name.as_str()) != class && !name.starts_with('~') && !name.starts_with("operator")
            };
            names.extend(part.ty.methods().iter().map(|method| &method.name).filter(is_ordinary).cloned());
            if let TypeKind::Struct(description) = part.ty.kind() {
                names.extend(description.static_members.iter().map(|member| member.variable.name.clone()));
            }
        }
        Ok(names)
    }
}
