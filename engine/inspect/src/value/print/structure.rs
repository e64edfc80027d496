//! Structs, unions and classes.

use anyhow::Result;
use wavebreak_symbols::{Member, Struct, Type, Variable};

use super::Printer;
use crate::value::class::{Declared, declared_members, is_vtable_pointer};
use crate::value::{Value, types};

impl Printer<'_> {
    pub(super) fn structure(&mut self, value: &Value) -> Result<()> {
        if let Some(reason) = value.missing() {
            return Err(reason.into());
        }
        if !self.options.raw
            && let Some(container) = self.target.container(value)?
        {
            return self.container(container);
        }
        self.class(value, &mut Vec::new());
        Ok(())
    }

    /// A virtual base is shown only where it is first met.
    fn class(&mut self, value: &Value, virtual_bases: &mut Vec<Type>) {
        let class = self.target.modules.resolve(&value.ty);
        match (types::as_struct(&class), value.missing()) {
            (_, Some(reason)) => self.put(format_args!("<{reason}>")),
            (Some(description), _) if !description.is_declaration => self.braced(|printer| {
                printer.bases(value, description, virtual_bases);
                printer.members(value, &class, description);
            }),
            _ => self.put("<incomplete type>"),
        }
    }

    fn bases(&mut self, value: &Value, description: &Struct, virtual_bases: &mut Vec<Type>) {
        for base in &description.bases {
            if base.is_virtual {
                if virtual_bases.iter().any(|seen| types::is_same(seen, &base.ty)) {
                    continue;
                }
                virtual_bases.push(base.ty.clone());
            }
            self.begin_item(true);
            self.put(format_args!("<{}> = ", base.ty.stripped().name().unwrap_or_default()));
            self.class(&self.target.base(value, base), virtual_bases);
            self.put(", ");
        }
    }

    fn members(&mut self, value: &Value, class: &Type, description: &Struct) {
        let mut members = declared_members(description);
        members.retain(|member| self.options.static_members || matches!(member, Declared::Member(_)));
        if members.is_empty() {
            return self.put("<No data fields>");
        }
        if self.options.pretty && !description.bases.is_empty() {
            self.begin_item(true);
            self.put(format_args!("members of {}:", class.name().unwrap_or_default()));
        }
        for (index, member) in members.into_iter().enumerate() {
            self.begin_item(index == 0);
            match member {
                Declared::Member(member) => self.member(value, member),
                Declared::Static(member) => self.static_member(class, &member.variable),
            }
        }
        self.end_items();
    }

    fn member(&mut self, object: &Value, member: &Member) {
        if let Some(name) = &member.name {
            self.put(format_args!("{name} = "));
        }
        let format = self.format;
        self.format = format.filter(|_| !is_vtable_pointer(member));
        self.value(&self.target.field(object, member));
        self.format = format;
    }

    fn static_member(&mut self, class: &Type, variable: &Variable) {
        self.put(format_args!("static {} = ", variable.name));
        let value = self.target.static_member(class, variable);
        if value.address().is_some() && self.open_statics.contains(&value.address()) {
            return self.put("<same as static member of an already seen type>");
        }
        self.open_statics.push(value.address());
        self.value(&value);
        self.open_statics.pop();
    }
}
