//! Makes one call: converts its arguments, lays them out and fetches its result.

use anyhow::{Result, anyhow, bail, ensure};
use wavebreak_api::{Address, CodeAddress};
use wavebreak_symbols::{Signature, SymbolClass, TypeKind};

use crate::expr::abi::x86_64::{self, Arguments};
use crate::expr::abi::{RESHAPED, is_passed_by_reference, is_reshaped};
use crate::expr::evaluate::Evaluator;
use crate::value::types::{self, BUILTIN, Scalar};
use crate::value::{Home, Type, Value};

impl Evaluator<'_> {
    pub(super) fn invoke(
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
        let returns = self.result_type(signature, cast, entry)?;
        if self.target.types_only {
            return Ok(Value::in_memory(returns.clone(), Address::default()));
        }
        self.check_can_call(entry)?;
        if let Some(loaded) = self.target.modules.at(entry)
            && let Some(callee) = loaded.function_at(entry).filter(|it| is_reshaped(&loaded.module, it))
        {
            bail!("Cannot call {}: {RESHAPED}; build it with -O0.", callee.name);
        }
        let this = this.filter(|_| signature.has_this);
        let parameters = signature.parameters.get(this.is_some().into()..).unwrap_or_default();
        let arguments = self.converted(signature, parameters, arguments)?;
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

    fn result_type<'t>(
        &self,
        signature: &'t Signature,
        cast: Option<&'t Type>,
        entry: CodeAddress,
    ) -> Result<&'t Type> {
        let TypeKind::Unknown(_) = signature.returns.kind() else { return Ok(&signature.returns) };
        cast.ok_or_else(|| {
            let symbol = self.target.modules.symbol_offset(entry.0);
            let name = symbol.map_or_else(|| format!("at {entry}"), |symbol| symbol.name);
            anyhow!("'{name}' has unknown return type; cast the call to its declared return type")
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
