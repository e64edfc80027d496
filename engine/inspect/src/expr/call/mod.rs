//! Calls of the program's own functions, methods and operators, on the host.

mod invoke;
mod overload;

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use wavebreak_api::Address;
use wavebreak_symbols::{Function, Language, LoadedModule, Method, TypeKind};

use self::overload::best_overload;
use super::access::function_value;
use super::evaluate::Evaluator;
use super::scope::{Scope, Symbol};
use super::tree::Expression;
use crate::value::types::{self, BUILTIN, Scalar};
use crate::value::{Type, Value};

/// A method, and the part of the object that it is called on.
struct BoundMethod {
    method: Method,
    object: Value,
}

impl Evaluator<'_> {
    /// `cast` gives the result's type where the debug information does not.
    pub fn call(
        &mut self,
        callee: &Expression,
        arguments: &[Expression],
        cast: Option<&Type>,
    ) -> Result<Value> {
        let arguments = self.operands(arguments)?;
        let function = match callee {
            Expression::Dollar(name) if let Some(result) = self.convenience_function(name, &arguments)? => {
                return Ok(result);
            }
            Expression::Symbol(Symbol::WorkItemFunction(function)) => {
                return function.call(&self.target, &arguments);
            }
            Expression::Member(object, name) => {
                let object = self.operand(object)?;
                return self.call_member(object, name, &arguments);
            }
            Expression::PointedMember(object, pointer) => {
                let (object, pointer) = (self.operand(object)?, self.operand(pointer)?);
                return self.call_pointed_member(object, pointer, &arguments);
            }
            Expression::Symbol(Symbol::Function(module, function))
                if function.language == Language::Fortran =>
            {
                function_value(module, function).retyped(super::fortran::calling_type(function, &arguments)?)
            }
            Expression::Symbol(Symbol::Function(module, function)) => {
                self.fittest(module, function, &arguments)
            }
            _ => self.operand(callee)?,
        };
        self.call_value(function, &arguments, cast)
    }

    /// Of `function` and those that share its name, the one that fits the arguments best.
    fn fittest(&self, module: &LoadedModule, function: &Arc<Function>, arguments: &[Value]) -> Value {
        let template = function.name.split('<').next().filter(|_| function.name.ends_with('>'));
        let overloads = module.module.find_overloads(template.unwrap_or(&function.name));
        let candidates = std::iter::once(function).chain(&overloads);
        let best = best_overload(candidates, |candidate| self.distance(&candidate.ty, arguments));
        function_value(module, best.unwrap_or(function))
    }

    fn call_value(&mut self, callee: Value, arguments: &[Value], cast: Option<&Type>) -> Result<Value> {
        if types::as_struct(&callee.ty).is_some() {
            return self.call_member(callee, "operator()", arguments);
        }
        let function =
            if types::as_pointer(&callee.ty).is_some() { self.target.dereference(&callee)? } else { callee };
        self.invoke(&function, None, arguments, cast)
    }

    fn call_member(&mut self, value: Value, name: &str, arguments: &[Value]) -> Result<Value> {
        let mut object = self.object(value)?;
        for _ in 0..2 {
            if let Some(result) = self.library_method(&object, name, arguments)? {
                return Ok(result);
            }
            if let Some(result) = self.call_method(&object, name, arguments)? {
                return Ok(result);
            }
            if let Some(member) = self.data_member(&object, name)? {
                return self.call_value(member, arguments, None);
            }
            let Some(inner) = self.behind(&object)? else { break };
            object = inner;
        }
        bail!("Couldn't find method {}::{name}", object.ty.stripped())
    }

    fn call_pointed_member(&mut self, object: Value, pointer: Value, arguments: &[Value]) -> Result<Value> {
        let function = self.pointed_member(object.clone(), pointer.clone())?;
        let (TypeKind::MemberPointer { class, .. }, Some(_)) =
            (pointer.ty.stripped().kind(), types::as_function(&function.ty))
        else {
            return self.call_value(function, arguments, None);
        };
        let object = self.object(object)?;
        let adjustment = (self.target.bits(&pointer)? >> 64) as u64;
        let this = self.target.upcast(&object, class).unwrap_or(object).part(class.clone(), adjustment);
        self.invoke(&function, Some(&this), arguments, None)
    }

    /// The methods of this name in the nearest class that has any.
    fn methods(&self, object: &Value, name: &str) -> Vec<BoundMethod> {
        let (class, name) = name.rsplit_once("::").map_or((None, name), |(class, name)| (Some(class), name));
        let is_meant = |part: &Value| class.is_none_or(|class| types::is_called(&part.ty, class));
        let declared = |part: Value| {
            let is_named = |method: &&Method| {
                method
                    .name
                    .strip_prefix(name)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('<') && rest.ends_with('>'))
            };
            // A qualified name turns the virtual call off.
            let bind = |method: &Method| BoundMethod {
                method: Method { is_virtual: method.is_virtual && class.is_none(), ..method.clone() },
                object: part.clone(),
            };
            part.ty.methods().iter().filter(is_named).map(bind).collect::<Vec<_>>()
        };
        self.target
            .subobjects(object)
            .into_iter()
            .filter(is_meant)
            .map(declared)
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    /// `object.method`, without a call.
    pub fn method_value(&mut self, object: &Value, name: &str) -> Result<Option<Value>> {
        self.methods(object, name).first().map(|bound| self.code_of(bound)).transpose()
    }

    fn call_method(&mut self, object: &Value, name: &str, arguments: &[Value]) -> Result<Option<Value>> {
        let methods = self.methods(object, name);
        if methods.is_empty() {
            return Ok(None);
        }
        let fit = |bound: &&BoundMethod| {
            Some((self.code_of(bound).is_err(), self.distance(&bound.method.ty, arguments)?))
        };
        let Some(best) = best_overload(methods.iter(), fit) else {
            bail!("Cannot resolve method {}::{name} to any overloaded instance", object.ty.stripped())
        };
        self.invoke(&self.code_of(best)?, Some(&best.object), arguments, None).map(Some)
    }

    fn code_of(&self, BoundMethod { method, object }: &BoundMethod) -> Result<Value> {
        let by_name = || {
            let name = method.linkage_name.as_ref()?;
            self.target.modules.on_host().find_map(|loaded| loaded.address_of(name)).map(Address::from)
        };
        let address = match method.vtable_slot.filter(|_| method.is_virtual) {
            _ if self.target.types_only => Address::default(),
            Some(slot) => self.virtual_function(object, slot)?,
            None => by_name()
                .or_else(|| self.local_method(method, object))
                .ok_or_else(|| anyhow!("Cannot evaluate function -- may be inlined"))?,
        };
        Ok(Value::in_memory(method.ty.clone(), address))
    }

    /// The methods of a local class, such as a lambda's, may be declared without a linkage name.
    fn local_method(&self, method: &Method, object: &Value) -> Option<Address> {
        let takes_object = |ty: &Type| {
            let this =
                types::as_function(ty).and_then(|signature| types::as_pointer(signature.parameters.first()?));
            this.is_some_and(|this| this.target.stripped().is_identical_to(&object.ty))
        };
        let loaded = self.target.modules.at(self.target.frame?.lookup_pc())?;
        let entries = loaded.module.find_function(&method.name, None).into_iter().map(|found| found.address);
        let function = entries
            .filter_map(|address| loaded.module.function_at(address))
            .find(|function| takes_object(&function.ty))?;
        Some(loaded.to_run_time(function.entry).into())
    }

    pub fn virtual_function(&self, object: &Value, slot: u64) -> Result<Address> {
        let entry = self.target.vtable(object)?.plus(slot.wrapping_mul(8));
        self.target.as_address(&Value::in_memory(BUILTIN.unsigned_long.clone(), entry))
    }

    /// The program's own `operator`, if an operand is of a class that is not shown as its contents.
    pub fn overloaded(&mut self, operator: &str, operands: &[Value]) -> Result<Option<Value>> {
        let is_class = |value: &&Value| {
            types::as_struct(&value.ty).is_some()
                && Scalar::of(&value.ty).is_none()
                && matches!(self.target.container(value), Ok(None))
        };
        let Some(class) = operands.iter().find(is_class) else { return Ok(None) };
        let name = format!("operator{operator}");
        if let Some(result) = self.call_method(&operands[0], &name, &operands[1..])? {
            return Ok(Some(result));
        }
        let namespaces = types::enclosing_scopes(class.ty.stripped().name().unwrap_or_default());
        let names: Vec<_> =
            namespaces.iter().map(|namespace| format!("{namespace}::{name}")).chain([name.clone()]).collect();
        let scope = Scope::new(self.target.modules, self.target.frame.map(|frame| frame.lookup_pc()), 0);
        let Some(loaded) = scope.module() else { return Ok(None) };
        let candidates = names.iter().flat_map(|name| loaded.module.find_overloads(name));
        match best_overload(candidates, |candidate| self.distance(&candidate.ty, operands)) {
            Some(function) => self.invoke(&function_value(loaded, &function), None, operands, None).map(Some),
            None => Ok(None),
        }
    }
}
