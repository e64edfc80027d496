//! The values of names, members and elements.

use anyhow::{Result, anyhow, bail, ensure};
use wavebreak_api::{Address, FrameIndex};
use wavebreak_symbols::{Function, LoadedModule, SymbolClass, TypeKind};

use super::evaluate::Evaluator;
use super::scope::{Scope, Symbol};
use super::tree::{BinaryOperator, Comparison};
use crate::CallStack;
use crate::value::types::{self, Scalar};
use crate::value::{Container, Labels, Target, Type, Value};

/// How far up the stack `function::variable` looks.
const MOST_FRAMES: u32 = 10_000;
/// `p.x` follows pointers to pointers, as in gdb.
const MOST_INDIRECTIONS: usize = 16;

pub fn function_value(loaded: &LoadedModule, function: &Function) -> Value {
    Value::in_memory(function.ty.clone(), loaded.to_run_time(function.entry).into())
}

fn untyped_function() -> Type {
    let returns =
        Type::new(Some("<unknown return type>"), None, TypeKind::Unknown("no debug information".into()));
    types::unprototyped(Some("<text variable, no debug info>"), returns)
}

impl Evaluator<'_> {
    pub fn symbol(&mut self, symbol: &Symbol) -> Result<Value> {
        if let Symbol::Untyped(_, untyped) = symbol {
            let is_usable = untyped.class.is_code() || self.target.types_only;
            ensure!(is_usable, "'{}' has unknown type; cast it to its declared type", untyped.name);
        }
        self.place_of(symbol)
    }

    /// As [`Evaluator::symbol`], but a variable may be of unknown type.
    pub fn place_of(&mut self, symbol: &Symbol) -> Result<Value> {
        match symbol {
            Symbol::Variable(module, variable) => Ok(self.target.variable(module, variable)),
            Symbol::OnEntry(module, parameter) => {
                Ok(Value::at(parameter.ty.clone(), self.target.site(module).locate_on_entry(parameter)))
            }
            Symbol::InFrameOf(module, function, name) => self.in_frame_of(module, function, name),
            Symbol::Function(module, function) => Ok(function_value(module, function)),
            Symbol::ApiArgument(parameter) => super::api_call::argument(&self.target, parameter),
            Symbol::WorkItem(variable) => variable.value(&self.target),
            Symbol::WorkItemFunction(function) => Err(function.misuse()),
            Symbol::Untyped(module, untyped) => {
                let data = || {
                    Type::new(
                        Some("<data variable, no debug info>"),
                        Some(1),
                        TypeKind::Unknown("no debug information".into()),
                    )
                };
                Ok(match untyped.class {
                    SymbolClass::ThreadLocal => {
                        Value::in_memory(data(), self.target.site(module).thread_local(untyped.address.0)?)
                    }
                    SymbolClass::Data => Value::in_memory(data(), module.to_run_time(untyped.address).into()),
                    _ => Value::in_memory(untyped_function(), module.to_run_time(untyped.address).into()),
                })
            }
        }
    }

    /// A cast gives a variable without debug information its type.
    pub fn untyped_as(&mut self, symbol: &Symbol, ty: &Type) -> Result<Option<Value>> {
        match symbol {
            Symbol::Untyped(_, untyped) if !untyped.class.is_code() => {
                Ok(Some(self.place_of(symbol)?.retyped(ty.clone())))
            }
            _ => Ok(None),
        }
    }

    fn in_frame_of(&mut self, module: &LoadedModule, function: &Function, name: &str) -> Result<Value> {
        let Target { machine, modules, lane, frame, .. } = self.target;
        let selected = frame.ok_or_else(|| anyhow!("No frame selected."))?.index.0;
        let mut stack = CallStack::new(lane, 0);
        let frames =
            (selected..MOST_FRAMES).map_while(|index| stack.frame(machine, modules, FrameIndex(index)));
        for frame in frames.filter(|frame| function.contains(module.to_file(frame.lookup_pc()))) {
            let scope = Scope::new(modules, Some(frame.lookup_pc()), frame.inline_level);
            // A contained procedure never sees the block that it is called from.
            let of_host = function.body.variables().iter().filter(|_| scope.is_fortran());
            if let Some(variable) = of_host.chain(scope.locals()).find(|variable| variable.name == name) {
                return Ok(Target { frame: Some(&frame), ..self.target }.variable(module, variable));
            }
        }
        bail!("No frame is currently executing in block {}.", function.name)
    }

    /// The struct that `.name` or `->name` applies to, behind any pointers.
    pub fn object(&mut self, mut value: Value) -> Result<Value> {
        let is_direct = types::as_pointer(&value.ty).is_none();
        for _ in 0..MOST_INDIRECTIONS {
            value = match value.ty.stripped().kind() {
                TypeKind::Struct(_) => return Ok(value),
                TypeKind::Pointer(pointer) if !types::is_void(&pointer.target) => {
                    self.target.dereference(&value)?
                }
                TypeKind::Array(_) => self.target.dereference(&value)?,
                _ => break,
            };
        }
        bail!(
            "Attempt to extract a component of a value that is not a structure{}.",
            if is_direct { "" } else { " pointer" }
        )
    }

    /// What a smart pointer, an iterator or an optional leads to.
    pub fn behind(&mut self, object: &Value) -> Result<Option<Value>> {
        let held = match self.target.container(object)? {
            Some(container @ (Container::Pointer { .. } | Container::Holder { .. })) => {
                Some(container.held(&self.target)?)
            }
            _ => self.target.most_derived(object).filter(|whole| !types::is_same(&whole.ty, &object.ty)),
        };
        Ok(held.and_then(|held| self.object(held).ok()))
    }

    pub fn member(&mut self, value: Value, name: &str) -> Result<Value> {
        if let Some(vector) = types::as_vector(&value.ty) {
            return self.swizzle(&value, vector, name);
        }
        let mut object = self.object(value)?;
        for _ in 0..MOST_INDIRECTIONS {
            if let Some(member) = self.data_member(&object, name)? {
                return Ok(member);
            }
            if let Some(method) = self.method_value(&object, name)? {
                return Ok(method);
            }
            match self.behind(&object)? {
                Some(inner) => object = inner,
                None => break,
            }
        }
        let class = self.target.modules.resolve(&object.ty);
        ensure!(
            !class.is_declaration(),
            "Type {class} is incomplete, so it has no member {name}; clang's -fstandalone-debug would describe it."
        );
        bail!("There is no member{} named {name}.", if self.is_cplusplus { " or method" } else { "" })
    }

    /// GCC gives a closure's captures two leading underscores.
    pub fn data_member(&mut self, object: &Value, name: &str) -> Result<Option<Value>> {
        if let Some(member) = self.target.member(object, name)? {
            return Ok(Some(member));
        }
        if let Ok(Some(Container::Collection(collection))) = self.target.container(object)
            && let Labels::Names(names) = collection.labels
            && let Some(index) = names.iter().position(|component| *component == name)
        {
            return collection.nth(&self.target, index as u64).map(Some);
        }
        let is_closure = object.ty.stripped().name().is_none_or(|class| class.contains("<lambda("));
        if is_closure { self.target.member(object, &format!("__{name}")) } else { Ok(None) }
    }

    pub fn pointed_member(&mut self, object: Value, pointer: Value) -> Result<Value> {
        let TypeKind::MemberPointer { class, target } = pointer.ty.stripped().kind() else {
            bail!("non-pointer-to-member value used in pointer-to-member construct")
        };
        let object = self.object(object)?;
        let object = self
            .target
            .upcast(&object, class)
            .ok_or_else(|| anyhow!("`{class}' is not a base class of `{}'.", object.ty))?;
        let word = self.target.bits(&pointer)? as u64;
        match types::as_function(target) {
            None => Ok(object.part(target.clone(), word)),
            Some(_) if word & 1 == 0 => Ok(Value::in_memory(target.clone(), Address::global(word))),
            Some(_) => Ok(Value::in_memory(target.clone(), self.virtual_function(&object, word / 8)?)),
        }
    }

    pub fn index(&mut self, value: Value, index: Value) -> Result<Value> {
        let target = self.target;
        match value.ty.stripped().kind() {
            TypeKind::Array(array) => return target.element(&value, array, self.subscript(&index)?),
            TypeKind::Pointer(pointer) => {
                return target.dereference(&target.advanced(&value, pointer, self.subscript(&index)?)?);
            }
            _ => {}
        }
        match target.container(&value)? {
            Some(Container::Collection(map)) if map.labels == Labels::Key && target.types_only => {
                Ok(target.key_and_mapped(&map.nth(&target, 0)?).1)
            }
            Some(Container::Collection(map)) if map.labels == Labels::Key => {
                self.find_key(&map, &index)?.ok_or_else(|| anyhow!("The map has no such key."))
            }
            Some(container) => container.nth(&target, self.subscript(&index)?),
            None => (self.overloaded("[]", &[value.clone(), index])?)
                .ok_or_else(|| anyhow!("cannot subscript something of type `{}'", value.ty)),
        }
    }

    pub fn subscript(&self, index: &Value) -> Result<i128> {
        ensure!(
            matches!(Scalar::of(&index.ty), Some(Scalar::Integer { .. })),
            "Array subscript is not an integer."
        );
        self.target.integer(index)
    }

    /// What a map holds under `wanted`, or a set's equal element.
    pub fn find_key(
        &mut self,
        collection: &crate::value::Collection,
        wanted: &Value,
    ) -> Result<Option<Value>> {
        let target = self.target;
        for element in collection.elements(&target, 0) {
            let element = element?;
            let (key, mapped) = if collection.labels == Labels::Key {
                target.key_and_mapped(&element)
            } else {
                (element.clone(), element)
            };
            if target.is_true(&self.binary(BinaryOperator::Compare(Comparison::Equal), &key, wanted)?)? {
                return Ok(Some(mapped));
            }
        }
        Ok(None)
    }
}
