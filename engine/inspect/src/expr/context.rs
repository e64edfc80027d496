//! What the engine asks of expressions, and the answers as plain data.

use anyhow::{Error, Result, anyhow};
use wavebreak_api::{self as api, Address, Focus, Language, MemoryDump, PrintOptions, Purpose, Window};
use wavebreak_symbols::location::Unavailable;
use wavebreak_symbols::{Function, LoadedModule, ModuleMap};

use super::children::{self, Named};
use super::evaluate::Evaluator;
use super::scope::{self, Scope};
use super::session::Session;
use super::tree::Expression;
use super::{abi, c, fortran};
use crate::value::{Number, Style, Target, Value, check_format, types};
use crate::{Machine, StackFrame};

/// Where an expression is evaluated. With no process, the machine reads the program's file.
pub struct Context<'a> {
    pub machine: &'a dyn Machine,
    pub modules: &'a ModuleMap,
    pub frame: Option<&'a StackFrame>,
    pub focus: Option<Focus>,
    pub session: &'a mut Session,
}

/// What is not Fortran may still be C, as a cast or `threadIdx.x` is.
pub(super) fn parse(text: &str, scope: &Scope, is_fortran: bool) -> Result<Expression> {
    match is_fortran.then(|| fortran::parse(text, scope)) {
        Some(Err(error)) if !error.is::<fortran::Ambiguous>() => c::parse(text, scope).map_err(|_| error),
        Some(parsed) => parsed,
        None => c::parse(text, scope),
    }
}

/// gdb's words for an operation on a value that is not known.
pub(super) fn explain(error: Error) -> Error {
    match error.downcast_ref() {
        Some(Unavailable::OptimizedOut | Unavailable::NotSaved) => anyhow!("value has been optimized out"),
        Some(reason) => anyhow!("value is not available: {reason}"),
        None => error,
    }
}

impl<'a> Context<'a> {
    pub fn evaluate(&mut self, text: &str, options: &PrintOptions, purpose: Purpose) -> Result<api::Value> {
        check_format(options.format)?;
        let value = self.value(text, purpose)?;
        let named = Named { name: text.to_owned(), expression: text.to_owned(), value };
        match purpose {
            Purpose::Print => self.recorded(named, options).map(|value| self.noting_launch_value(value)),
            _ => self.try_describe(&named, options, Style::Alone),
        }
    }

    pub fn evaluate_address(&mut self, text: &str) -> Result<Address> {
        self.with_parsed(text, Purpose::Execute, |evaluator, expression| evaluator.address(expression))
    }

    pub fn evaluate_bytes(&mut self, text: &str) -> Result<Vec<u8>> {
        let value = self.value(text, Purpose::Execute)?;
        let target = self.target();
        target.bytes(&target.referent(value)?)
    }

    pub fn children(
        &mut self,
        text: &str,
        window: Window,
        options: &PrintOptions,
    ) -> Result<Vec<api::Value>> {
        let value = self.value(text, Purpose::Observe)?;
        let children = children::list(&self.target(), text, &value, window).map_err(explain)?;
        Ok(children.iter().map(|named| self.describe(named, options, Style::Listed)).collect())
    }

    /// Leaves the last address in `$_` and its contents in `$__`.
    pub fn examine(
        &mut self,
        address: Address,
        count: i64,
        format: char,
        size: Option<u8>,
    ) -> Result<MemoryDump> {
        let target = self.target();
        let (dump, last) = target.examine(address, count, format, size)?;
        if let Some(last) = last {
            self.session.set("_", last.address_of()?);
            self.session.set("__", target.snapshot(&last).unwrap_or_else(|_| Value::void()));
        }
        Ok(dump)
    }

    /// What `function` has just returned, in the focused lane; it is added to the history.
    pub fn returned_value(
        &mut self,
        module: &LoadedModule,
        function: &Function,
    ) -> Result<Option<api::Value>> {
        let (target, ty) = (self.target(), &function.return_type);
        let value = match target.lane.filter(|_| module.module.is_gpu_code()) {
            _ if types::is_void(ty) => return Ok(None),
            _ if abi::is_reshaped(&module.module, function) => {
                let reason = format!("cannot be determined: {}", abi::RESHAPED);
                Value::unavailable(ty.clone(), Unavailable::because(reason))
            }
            Some(lane) => abi::amdgpu::returned(&target, lane, ty, function.producer.compiler)?,
            None => abi::x86_64::returned(&target, ty, &abi::x86_64::result_registers(self.machine)?)?,
        };
        let mut described = self.recorded(
            Named { name: function.name.clone(), expression: String::new(), value },
            &PrintOptions::default(),
        )?;
        described.expression = described.history.map(|number| format!("${number}")).unwrap_or_default();
        Ok(Some(api::Value { assignable: false, ..described }))
    }

    /// The host registers, with their contents, in which the frame's function would return this value.
    pub fn return_registers(&mut self, text: &str) -> Result<Vec<(crate::RegisterId, Vec<u8>)>> {
        let (target, value) = (self.target(), self.value(text, Purpose::Execute)?);
        let is_reshaped = |function: &Function| {
            let loaded = self.frame.and_then(|frame| self.modules.at(frame.lookup_pc()));
            loaded.is_some_and(|loaded| abi::is_reshaped(&loaded.module, function))
        };
        match self.frame.and_then(StackFrame::function) {
            Some(function) if types::is_void(&function.return_type) => Ok(Vec::new()),
            Some(function) if is_reshaped(function) => Err(anyhow!(
                "Cannot return a value from {}: {}; build it with -O0.",
                function.name,
                abi::RESHAPED
            )),
            Some(function) => abi::x86_64::returning(&target, &target.cast(&value, &function.return_type)?),
            None => abi::x86_64::returning(&target, &value),
        }
    }

    pub(super) fn target(&self) -> Target<'a> {
        let lane = self.focus.and_then(|focus| focus.lane);
        let is_fortran = match self.session.language {
            Some(chosen) => chosen == Language::Fortran,
            None => {
                scope::is_fortran(self.modules, self.frame.and_then(StackFrame::function).map(|it| &**it))
            }
        };
        Target {
            machine: self.machine,
            modules: self.modules,
            frame: self.frame,
            lane,
            types_only: false,
            is_fortran,
        }
    }

    /// The one that expressions are in: the user's choice, or else the frame's.
    pub fn language(&self) -> Language {
        match self.session.language {
            Some(chosen) => chosen,
            None if self.target().is_fortran => Language::Fortran,
            None if self.scope().is_cplusplus() => Language::Cpp,
            None => Language::C,
        }
    }

    pub(super) fn scope(&self) -> Scope<'a> {
        Scope::new(
            self.modules,
            self.frame.map(StackFrame::lookup_pc),
            self.frame.map_or(0, |frame| frame.inline_level),
        )
    }

    pub(super) fn evaluator(&mut self, purpose: Purpose, is_cplusplus: bool) -> Evaluator<'_> {
        let may_change = purpose != Purpose::Observe;
        Evaluator {
            target: self.target(),
            session: self.session,
            focus: self.focus,
            may_change,
            is_cplusplus,
            depth: 0,
        }
    }

    pub(super) fn with_parsed<T>(
        &mut self,
        text: &str,
        purpose: Purpose,
        action: impl FnOnce(&mut Evaluator, &Expression) -> Result<T>,
    ) -> Result<T> {
        let mut scope = self.scope();
        let (is_cplusplus, is_fortran) = (scope.is_cplusplus(), self.target().is_fortran);
        let evaluator = std::cell::RefCell::new(self.evaluator(purpose, is_cplusplus));
        let type_of = |operand: &Expression| evaluator.borrow_mut().type_of(operand);
        scope.type_of = Some(&type_of);
        let expression = parse(if text.trim().is_empty() { "$" } else { text }, &scope, is_fortran)?;
        action(&mut evaluator.borrow_mut(), &expression).map_err(explain)
    }

    pub(super) fn value(&mut self, text: &str, purpose: Purpose) -> Result<Value> {
        self.with_parsed(text, purpose, |evaluator, expression| evaluator.evaluate(expression))
    }

    fn recorded(&mut self, named: Named, options: &PrintOptions) -> Result<api::Value> {
        let described = self.try_describe(&named, options, Style::Alone)?;
        let history = Some(self.session.record(self.target().snapshot(&named.value)?));
        Ok(api::Value { history, ..described })
    }

    /// A value that cannot be read says so in place of its contents.
    pub(super) fn describe(&self, named: &Named, options: &PrintOptions, style: Style) -> api::Value {
        self.try_describe(named, options, style).unwrap_or_else(|error| api::Value {
            text: format!("<error reading variable: {error}>"),
            ..self.heading(named)
        })
    }

    fn try_describe(&self, named: &Named, options: &PrintOptions, style: Style) -> Result<api::Value> {
        let target = self.target();
        let text = target.print(&named.value, options, style)?;
        let referent = target.referent(named.value.clone()).unwrap_or_else(|_| named.value.clone());
        let available = referent.missing().is_none();
        let is_arithmetic = types::as_pointer(&referent.ty).is_none();
        let number = target.number(&referent).ok().flatten().filter(|_| is_arithmetic);
        Ok(api::Value {
            text,
            available,
            number: number.map(|number| Number::to_real(number).to_f64()),
            address: referent.address(),
            children: if available && style != Style::Brief {
                children::count(&target, &referent)
            } else {
                0
            },
            shape: children::shape(&target, &referent),
            assignable: referent.is_assignable() && !named.expression.is_empty(),
            ..self.heading(named)
        })
    }

    fn heading(&self, Named { name, expression, value }: &Named) -> api::Value {
        api::Value {
            name: name.clone(),
            expression: expression.clone(),
            type_name: self.target().type_name(&value.ty),
            ..api::Value::default()
        }
    }
}
