//! Calls of the program's own functions, methods and operators, on the host.

use anyhow::{Result, anyhow, bail, ensure};
use wavebreak_api::{Address, CodeAddress};
use wavebreak_symbols::{Language, Method, Signature, SymbolClass, TypeKind};

use super::abi::is_passed_by_reference;
use super::abi::x86_64::{self, Arguments};
use super::access::function_value;
use super::evaluate::Evaluator;
use super::scope::{Scope, Symbol};
use super::tree::Expression;
use crate::value::types::{self, BUILTIN, Scalar};
use crate::value::{Home, Type, Value};

/// A method, and the part of the object that it is called on.
struct Bound {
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
                let name = function
                    .name
                    .split('<')
                    .next()
                    .filter(|_| function.name.ends_with('>'))
                    .unwrap_or(&function.name);
                let overloads = module.module.find_overloads(name);
                let candidates = std::iter::once(function).chain(&overloads);
                let best = best_overload(candidates, |candidate| self.distance(&candidate.ty, &arguments));
                function_value(module, best.unwrap_or(function))
            }
            _ => self.operand(callee)?,
        };
        self.call_value(function, &arguments, cast)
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
    fn methods(&self, object: &Value, name: &str) -> Vec<Bound> {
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
            let bind = |method: &Method| Bound {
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
        let fit = |bound: &&Bound| {
            Some((self.code_of(bound).is_err(), self.distance(&bound.method.ty, arguments)?))
        };
        let Some(best) = best_overload(methods.iter(), fit) else {
            bail!("Cannot resolve method {}::{name} to any overloaded instance", object.ty.stripped())
        };
        self.invoke(&self.code_of(best)?, Some(&best.object), arguments, None).map(Some)
    }

    fn code_of(&self, Bound { method, object }: &Bound) -> Result<Value> {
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

    /// How much the arguments must be converted; `None` if they cannot be.
    fn distance(&self, function: &Type, arguments: &[Value]) -> Option<u32> {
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

    fn invoke(
        &mut self,
        function: &Value,
        this: Option<&Value>,
        arguments: &[Value],
        cast: Option<&Type>,
    ) -> Result<Value> {
        let Some(signature) = types::as_function(&function.ty) else {
            bail!("Invalid data type for function to be called.")
        };
        let entry = CodeAddress(self.target.as_address(function)?.offset);
        let returns = match (signature.returns.kind(), cast) {
            (TypeKind::Unknown(_), Some(cast)) => cast,
            (TypeKind::Unknown(_), None) => {
                let name = self
                    .target
                    .modules
                    .symbol_offset(entry.0)
                    .map_or_else(|| format!("at {entry}"), |symbol| symbol.name);
                bail!("'{name}' has unknown return type; cast the call to its declared return type")
            }
            _ => &signature.returns,
        };
        if self.target.types_only {
            return Ok(Value::in_memory(returns.clone(), Address::default()));
        }
        self.check_can_call(entry)?;
        let this = this.filter(|_| signature.has_this);
        let arguments = self.converted(
            signature,
            &signature.parameters[usize::from(this.is_some()).min(signature.parameters.len())..],
            arguments,
        )?;
        // An object that may point into itself has to outlive the call's stack.
        let kept = is_passed_by_reference(&self.target, returns)
            .then(|| self.allocate(self.target.size_of(returns)?))
            .transpose()?;

        let mut call = Arguments::new(self.target, self.resolved(entry)?)?;
        if Arguments::returns_in_memory(&self.target, returns)? {
            let (size, alignment) = (self.target.size_of(returns)?, self.target.alignment_of(returns));
            let result = kept.unwrap_or_else(|| call.reserve(size, alignment));
            call.push(&Value::pointer(returns, result))?;
        }
        if let Some(this) = this {
            call.push_reference(this)?;
        }
        for (argument, is_reference) in &arguments {
            if *is_reference { call.push_reference(argument)? } else { call.push(argument)? }
        }
        let registers = call.call()?;
        if types::is_void(returns) {
            return Ok(Value::void());
        }
        let result = x86_64::returned(&self.target, returns, &registers)?;
        Ok(if kept.is_some() {
            result
        } else {
            Value { home: Home::Nowhere, ..self.target.snapshot(&result)? }
        })
    }

    fn check_can_call(&self, entry: CodeAddress) -> Result<()> {
        self.check_may_change()?;
        ensure!(self.focus.is_some(), "You can't do that without a process to debug.");
        ensure!(!self.target.modules.place(entry).on_gpu, "Device functions cannot be called.");
        ensure!(
            self.target.lane.is_none(),
            "Functions cannot be called from a GPU wave; select a host thread first."
        );
        Ok(())
    }

    /// Each argument as its parameter's type, and whether it is passed by reference.
    fn converted(
        &mut self,
        signature: &Signature,
        parameters: &[Type],
        arguments: &[Value],
    ) -> Result<Vec<(Value, bool)>> {
        ensure!(arguments.len() >= parameters.len(), "Too few arguments in function call.");
        let takes_more = signature.is_variadic || !signature.is_prototyped;
        ensure!(arguments.len() == parameters.len() || takes_more, "Too many arguments in function call.");
        let mut converted = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            let argument = self.in_program(argument.clone())?;
            converted.push(
                match parameters.get(index).map(|parameter| (parameter, types::as_reference(parameter))) {
                    Some((_, Some(reference))) if types::is_same(&argument.ty, &reference.target) => {
                        (argument, true)
                    }
                    Some((_, Some(reference))) => (self.target.assigned(&argument, &reference.target)?, true),
                    Some((parameter, None)) => (self.target.assigned(&argument, parameter)?, false),
                    None if matches!(Scalar::of(&argument.ty), Some(Scalar::Float(_)))
                        && argument.width() < 64 =>
                    {
                        (self.target.cast(&argument, &BUILTIN.double)?, false)
                    }
                    None => (self.target.decayed(argument)?, false),
                },
            );
        }
        Ok(converted)
    }

    /// An indirect function, as `strlen` is, first has to be asked where it is.
    fn resolved(&self, entry: CodeAddress) -> Result<CodeAddress> {
        let symbol = self.target.modules.at(entry).and_then(|loaded| loaded.symbol_at(entry));
        match symbol.map(|symbol| symbol.class) {
            Some(SymbolClass::IndirectFunction) => {
                Ok(CodeAddress(Arguments::new(self.target, entry)?.call()?.integers[0]))
            }
            _ => Ok(entry),
        }
    }

    /// Copies a string or an array that only the debugger has to the program's heap, so that it has an address.
    pub fn in_program(&mut self, value: Value) -> Result<Value> {
        let is_array = types::as_array(&value.ty).is_some_and(|array| !array.is_vector);
        if !is_array
            || value.address().is_some()
            || matches!(value.home, Home::Program)
            || self.target.types_only
        {
            return Ok(value);
        }
        let bytes = self.target.bytes(&value)?;
        let address = self.allocate(bytes.len() as u64)?;
        self.target.machine.write_memory(address, None, &bytes)?;
        Ok(Value::in_memory(value.ty, address))
    }

    fn allocate(&mut self, size: u64) -> Result<Address> {
        ensure!(
            self.focus.is_some(),
            "evaluation of this expression requires the target program to be active"
        );
        let malloc = self.target.modules.iter().find_map(|loaded| loaded.address_of("malloc"));
        let malloc = malloc.ok_or_else(|| {
            anyhow!("evaluation of this expression requires the program to have a function \"malloc\".")
        })?;
        self.check_can_call(malloc)?;
        let mut call = Arguments::new(self.target, malloc)?;
        call.push(&Value::size_t(size))?;
        let address = call.call()?.integers[0];
        ensure!(address != 0, "No memory available to program: call to malloc failed");
        Ok(Address::global(address))
    }
}

/// The first of those that fit best.
fn best_overload<T, Rank: Ord>(
    candidates: impl Iterator<Item = T>,
    rank: impl Fn(&T) -> Option<Rank>,
) -> Option<T> {
    candidates
        .filter_map(|candidate| Some((rank(&candidate)?, candidate)))
        .min_by(|left, right| left.0.cmp(&right.0))
        .map(|(_, best)| best)
}
