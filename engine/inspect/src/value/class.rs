//! Members, base classes and dynamic types, as the Itanium C++ ABI lays them out.

use anyhow::{Result, bail};
use wavebreak_api::Address;
use wavebreak_symbols::location::{Location, Unavailable};
use wavebreak_symbols::{
    BaseClass, BaseOffset, Global, Member, ModuleMap, StaticMember, Struct, Type, TypeTag, Variable,
};

use super::types::{self, BUILTIN};
use super::{Contents, Target, Value};

/// Bounds a walk over base classes and anonymous members, which damaged types could make endless.
const MOST_SUBOBJECTS: usize = 512;
/// Where a vtable keeps the distance back to the complete object, from where objects point into it.
const OFFSET_TO_TOP: u64 = 16u64.wrapping_neg();

impl Value {
    pub fn field(&self, member: &Member) -> Value {
        let mut field = self.part(member.ty.clone(), member.bit_offset / 8);
        if let Some(width) = member.bit_size {
            field.contents = Contents::At(field.location().plus_bits(member.bit_offset % 8));
            field.bit_size = Some(width.min(128) as u32);
        }
        field
    }
}

impl Target<'_> {
    pub fn base(&self, object: &Value, base: &BaseClass) -> Value {
        let expression = match &base.offset {
            BaseOffset::Bytes(offset) => return object.part(base.ty.clone(), *offset),
            BaseOffset::Computed(expression) => expression,
        };
        let located = object.address().zip(self.modules.program()).and_then(|(address, module)| {
            let found = self.site(module).evaluate(expression, Some(Location::memory(address))).address()?;
            Some(Address { offset: found.offset, ..address })
        });
        match located {
            Some(address) => Value::in_memory(base.ty.clone(), address),
            None => Value::unavailable(
                base.ty.clone(),
                object.missing().unwrap_or(Unavailable::because("invalid address")),
            ),
        }
    }

    /// The object and all its bases, nearest first, each with its type resolved.
    pub fn subobjects(&self, object: &Value) -> Vec<Value> {
        let resolved = |value: Value| Value { ty: self.modules.resolve(&value.ty), ..value };
        let mut found = vec![resolved(object.clone())];
        let mut virtual_bases = Vec::new();
        for next in 0..MOST_SUBOBJECTS {
            let Some(current) = found.get(next).cloned() else { break };
            for base in types::as_struct(&current.ty).map_or(&[][..], |description| &description.bases) {
                if base.is_virtual {
                    if virtual_bases.iter().any(|seen| types::is_same(seen, &base.ty)) {
                        continue;
                    }
                    virtual_bases.push(base.ty.clone());
                }
                found.push(resolved(self.base(&current, base)));
            }
        }
        found
    }

    /// The part of `object` that is of the class `wanted`.
    pub fn upcast(&self, object: &Value, wanted: &Type) -> Option<Value> {
        let wanted = self.modules.resolve(wanted);
        self.subobjects(object).into_iter().find(|subobject| types::is_same(&subobject.ty, &wanted))
    }

    /// A data member, inherited and static ones included. `Base::name` picks one that is hidden.
    pub fn member(&self, object: &Value, name: &str) -> Result<Option<Value>> {
        let Some((class, name)) = name.rsplit_once("::") else {
            return self.member_within(object, name, &mut { MOST_SUBOBJECTS });
        };

        match self.subobjects(object).into_iter().find(|part| types::is_called(&part.ty, class)) {
            Some(part) => self.member(&part, name),
            None => Ok(None),
        }
    }

    fn member_within(&self, object: &Value, name: &str, budget: &mut usize) -> Result<Option<Value>> {
        let class = self.modules.resolve(&object.ty);
        let (Some(description), 1..) = (types::as_struct(&class), *budget) else { return Ok(None) };
        *budget -= 1;
        if let Some(member) = description.members.iter().find(|member| member.name.as_deref() == Some(name)) {
            return Ok(Some(self.field(object, member)));
        }
        if let Some(member) = description.static_members.iter().find(|member| member.variable.name == name) {
            return Ok(Some(self.static_member(&class, &member.variable)));
        }
        for anonymous in description.members.iter().filter(|member| member.name.is_none()) {
            if let Some(found) = self.member_within(&object.field(anonymous), name, budget)? {
                return Ok(Some(found));
            }
        }
        let mut inherited: Option<Value> = None;
        for base in &description.bases {
            let Some(found) = self.member_within(&self.base(object, base), name, budget)? else { continue };
            if inherited.as_ref().is_some_and(|other| other.location() != found.location()) {
                bail!(
                    "Request for member '{name}' is ambiguous in type '{class}'; write it as BASE::{name}."
                );
            }
            inherited = Some(found);
        }
        Ok(inherited)
    }

    pub fn static_member(&self, class: &Type, variable: &Variable) -> Value {
        let pc = self.frame.map(|frame| frame.lookup_pc());
        let definition = || self.modules.find_global(&format!("{}::{}", class.name()?, variable.name), pc);
        if let Some(constant) = &variable.constant {
            return Value::of_bytes(variable.ty.clone(), constant);
        }
        match definition() {
            Some((module, Global::Variable(defined))) => self.variable(module, &defined),
            _ => Value::unavailable(variable.ty.clone(), Unavailable::OptimizedOut),
        }
    }

    /// The named data members that `object.NAME` can reach, those of its bases first.
    pub fn fields(&self, object: &Value) -> Vec<Field> {
        let mut fields = Vec::new();
        for subobject in self.subobjects(object) {
            let mut own = Vec::new();
            self.collect_fields(&subobject, &mut own, &mut { MOST_SUBOBJECTS });
            for field in &mut own {
                if fields.iter().flatten().any(|nearer: &Field| nearer.name == field.name) {
                    field.name = format!(
                        "{}::{}",
                        types::short_name(subobject.ty.name().unwrap_or_default()),
                        field.name
                    );
                }
            }
            fields.push(own);
        }
        fields.into_iter().rev().flatten().collect()
    }

    fn collect_fields(&self, object: &Value, fields: &mut Vec<Field>, budget: &mut usize) {
        let (Some(description), 1..) = (types::as_struct(&object.ty), *budget) else { return };
        *budget -= 1;
        for member in description.members.iter().filter(|member| !is_vtable_pointer(member)) {
            match &member.name {
                Some(name) => fields.push(Field { name: name.clone(), value: self.field(object, member) }),
                None => self.collect_fields(&object.field(member), fields, budget),
            }
        }
    }

    pub fn is_polymorphic(&self, ty: &Type) -> bool {
        let has_vtable = |part: &Value| {
            types::as_struct(&part.ty).is_some_and(|class| class.members.iter().any(is_vtable_pointer))
        };
        self.subobjects(&Value::unavailable(ty.clone(), Unavailable::OptimizedOut)).iter().any(has_vtable)
    }

    pub fn vtable(&self, object: &Value) -> Result<Address> {
        self.bits(&object.part(BUILTIN.unsigned_long.clone(), 0)).map(|bits| Address::global(bits as u64))
    }

    /// The whole object that this one is a base of, if its vtable tells.
    pub fn most_derived(&self, object: &Value) -> Option<Value> {
        let address = object.address().filter(|_| self.is_polymorphic(&object.ty))?;
        let reading = Target { types_only: false, ..*self };
        let vtable = reading.vtable(object).ok()?;
        let symbol = self.modules.symbol_offset(vtable.offset)?;
        let pc = Some(wavebreak_api::CodeAddress(vtable.offset));
        let class = self.modules.find_type(symbol.name.strip_prefix("vtable for ")?, TypeTag::Any, pc)?;
        let to_top =
            reading.bits(&Value::in_memory(BUILTIN.long.clone(), vtable.plus(OFFSET_TO_TOP))).ok()?;
        Some(Value::in_memory(class, address.plus(to_top as u64)))
    }
}

pub struct Field {
    pub name: String,
    pub value: Value,
}

pub enum Declared<'a> {
    Member(&'a Member),
    Static(&'a StaticMember),
}

/// Ordinary and static members, in the order of their declaration.
pub fn declared_members(description: &Struct) -> Vec<Declared<'_>> {
    let mut declared: Vec<_> = description.members.iter().map(Declared::Member).collect();
    for member in description.static_members.iter().rev() {
        declared.insert(member.position.min(declared.len()), Declared::Static(member));
    }
    declared
}

pub fn is_vtable_pointer(member: &Member) -> bool {
    member.is_artificial && member.name.as_deref().is_some_and(|name| name.starts_with("_vptr"))
}

/// Whether `object.name` would be a data member or a method.
pub fn declares_member(modules: &ModuleMap, class: &Type, name: &str) -> bool {
    let mut pending = vec![class.clone()];
    for _ in 0..MOST_SUBOBJECTS {
        let Some(class) = pending.pop().map(|class| modules.resolve(&class)) else { break };
        let Some(description) = types::as_struct(&class) else { continue };
        if description.members.iter().any(|member| member.name.as_deref() == Some(name))
            || description.static_members.iter().any(|member| member.variable.name == name)
            || class
                .methods()
                .iter()
                .any(|method| method.name == name && !types::is_constructor(&class, method))
        {
            return true;
        }
        pending.extend(
            description.members.iter().filter(|member| member.name.is_none()).map(|member| member.ty.clone()),
        );
        pending.extend(description.bases.iter().map(|base| base.ty.clone()));
    }
    false
}

/// The full names of a class's bases and of theirs, each before its own bases.
pub fn base_names(modules: &ModuleMap, class: &Type) -> Vec<String> {
    let mut classes = vec![modules.resolve(class)];
    for index in 0..MOST_SUBOBJECTS {
        let Some(class) = classes.get(index).cloned() else { break };
        let bases = types::as_struct(&class).into_iter().flat_map(|description| &description.bases);
        classes.extend(bases.map(|base| modules.resolve(&base.ty)));
    }
    classes.iter().skip(1).filter_map(|base| Some(base.stripped().name()?.to_owned())).collect()
}
