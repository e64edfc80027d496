//! Finds what an expression can name from anywhere: variables, functions, enumerators, types and namespaces.

use std::sync::Arc;

use super::Module;
use super::places::selects;
use crate::dwarf::{Die, EntryKind, FilePattern};
use crate::names::pattern::Name;
use crate::{Expression, FileAddress, Function, LocationList, Symbol, SymbolClass, Type, TypeKind, Variable};

#[derive(Clone, Debug)]
pub enum Global {
    Variable(Variable),
    Function(Arc<Function>),
    Enumerator {
        ty: Type,
        value: i128,
    },
    /// Something without debug information, and so without a type.
    Symbol(Symbol),
}

impl Global {
    /// Whether no other module could say more about it.
    pub(crate) fn is_complete(&self) -> bool {
        match self {
            Global::Variable(variable) => variable.has_storage() || !variable.is_declaration,
            Global::Function(_) | Global::Enumerator { .. } => true,
            Global::Symbol(_) => false,
        }
    }
}

/// The keyword before a type's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeTag {
    Any,
    /// `struct` or `class`.
    Struct,
    Union,
    Enum,
}

impl TypeTag {
    fn accepts(self, die: &Die) -> bool {
        match self {
            TypeTag::Any => true,
            TypeTag::Struct => matches!(die.tag(), gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type),
            TypeTag::Union => die.tag() == gimli::DW_TAG_union_type,
            TypeTag::Enum => die.tag() == gimli::DW_TAG_enumeration_type,
        }
    }
}

impl Module {
    /// By its full name. What the unit at `pc` defines comes first, then what is external.
    pub fn find_global(&self, name: &str, pc: Option<FileAddress>) -> Option<Global> {
        let wanted = Name::parse(name);
        let own = pc.and_then(|pc| self.best_global(&wanted, self.candidates_at(&wanted, pc)));
        if own.as_ref().is_some_and(Global::is_complete) {
            return own;
        }
        match self
            .best_global(&wanted, self.candidates(&wanted))
            .or_else(|| self.static_constant(&wanted, pc))
        {
            Some(global) if global.is_complete() => Some(global),
            declared => self.symbol_for(name, &wanted).map(Global::Symbol).or(declared),
        }
    }

    /// What gdb calls `'file.c'::name`.
    pub fn find_global_in_file(&self, name: &str, file: &str) -> Option<Global> {
        let (wanted, pattern) = (Name::parse(name), FilePattern::new(file));

        self.best_global(&wanted, self.candidates(&wanted).filter(|(_, die)| pattern.declares(die)))
    }

    /// Every overload and instantiation with this full name that has code of its own.
    pub fn find_overloads(&self, name: &str) -> Vec<Arc<Function>> {
        let rooted = format!("::{}", name.trim_start_matches("::"));
        let wanted = Name::parse(&rooted);
        let dies = self
            .candidates(&wanted)
            .filter(|(kind, die)| *kind == EntryKind::Function && selects(&wanted, die));
        let mut functions: Vec<_> = dies.filter_map(|(_, die)| self.function_of(&die)).collect();
        functions.sort_by_key(|function| function.entry);
        functions.dedup_by_key(|function| function.entry);
        functions
    }

    /// By its full name. What the unit at `pc` defines comes first.
    pub fn find_type(&self, name: &str, tag: TypeTag, pc: Option<FileAddress>) -> Option<Type> {
        let wanted = Name::parse(name);
        let is_wanted = |(kind, die): &(EntryKind, Die)| {
            *kind == EntryKind::Type && tag.accepts(die) && die.is_named(&wanted)
        };
        // In C a bare name means the typedef, even when a struct has that tag too.
        let own = pc.and_then(|pc| {
            self.candidates_at(&wanted, pc)
                .filter(is_wanted)
                .min_by_key(|(_, die)| die.tag() != gimli::DW_TAG_typedef)
        });
        own.or_else(|| self.candidates(&wanted).find(is_wanted)).map(|(_, die)| Type::of(&die))
    }

    pub fn has_namespace(&self, name: &str) -> bool {
        let wanted = Name::parse(name);
        self.candidates(&wanted).any(|(kind, die)| kind == EntryKind::Namespace && die.is_named(&wanted))
    }

    /// The unit at `pc`, as C++ looks names up in it.
    pub fn unit_enclosure(&self, pc: FileAddress) -> Option<crate::Enclosure> {
        Some(crate::Enclosure(self.units_at(pc).next()?.full().root()?.handle()))
    }

    pub(crate) fn find_definition(&self, name: &str) -> Option<Type> {
        self.debug_info_naming(&Name::parse(name))?.find_definition(name)
    }

    pub(super) fn candidates<'a>(&'a self, wanted: &Name) -> impl Iterator<Item = (EntryKind, Die<'a>)> {
        self.debug_info_naming(wanted).into_iter().flat_map(|info| info.candidates(wanted))
    }

    fn candidates_at<'a>(
        &'a self,
        wanted: &Name,
        pc: FileAddress,
    ) -> impl Iterator<Item = (EntryKind, Die<'a>)> {
        self.units_at(pc).take(1).flat_map(|unit| unit.full().named(wanted.hash()))
    }

    fn best_global<'a>(
        &self,
        wanted: &Name,
        candidates: impl Iterator<Item = (EntryKind, Die<'a>)>,
    ) -> Option<Global> {
        let mut best: Option<(u8, Global)> = None;
        for (kind, die) in candidates {
            let Some(global) = self.global(wanted, kind, &die) else { continue };
            let rank = match &global {
                Global::Variable(variable) if !variable.has_storage() => u8::from(!variable.is_declaration),
                Global::Variable(_) | Global::Function(_) if !die.lineage().flag(gimli::DW_AT_external) => 2,
                _ => return Some(global),
            };
            if best.as_ref().is_none_or(|(best_rank, _)| rank > *best_rank) {
                best = Some((rank, global));
            }
        }
        best.map(|(_, global)| global)
    }

    fn global(&self, wanted: &Name, kind: EntryKind, die: &Die) -> Option<Global> {
        let is_wanted =
            || die.is_named(wanted) || kind == EntryKind::Enumerator && is_named_through_enum(wanted, die);
        match kind {
            EntryKind::InlinedCall | EntryKind::Type | EntryKind::Namespace => None,
            _ if !is_wanted() => None,
            EntryKind::Variable => Some(Global::Variable(self.placed(die))),
            EntryKind::Function => {
                self.function_of(die).filter(|_| selects(wanted, die)).map(Global::Function)
            }
            EntryKind::Enumerator => Some(Global::Enumerator {
                ty: Type::of(&die.container()?),
                value: die.integer(gimli::DW_AT_const_value)?,
            }),
        }
    }

    fn function_of(&self, die: &Die) -> Option<Arc<Function>> {
        self.function_at(die.entry(&die.ranges())?)
    }

    /// A variable that is only declared, such as `stdout`, may still have its storage in this module.
    fn placed(&self, die: &Die) -> Variable {
        let mut variable = Variable::read(die);
        let is_defined_here = |symbol: &Symbol| symbol.class == SymbolClass::Data;
        if variable.is_declaration && !variable.has_storage() {
            let symbol = self.symbol_named(variable.linkage_name.as_ref().unwrap_or(&variable.name));
            if let Some(symbol) = symbol.filter(is_defined_here) {
                variable.location = LocationList::Everywhere(Expression::address(die, symbol.address));
            }
        }
        variable
    }

    /// A constant static member, which DWARF 4 lists only in its class.
    fn static_constant(&self, wanted: &Name, pc: Option<FileAddress>) -> Option<Global> {
        let class = self.find_type(&wanted.scope()?, TypeTag::Any, pc)?;
        let TypeKind::Struct(structure) = class.stripped().kind() else { return None };
        structure
            .static_members
            .iter()
            .map(|member| &member.variable)
            .find(|member| member.name == wanted.last())
            .cloned()
            .map(Global::Variable)
    }

    fn symbol_for(&self, name: &str, wanted: &Name) -> Option<Symbol> {
        self.symbol_named(name).or_else(|| {
            let mangled_part = Some(wanted.mangled_identifier()).filter(|part| !part.is_empty())?;
            let symbols = self.symbols()?.containing(&mangled_part, |name| name.starts_with(b"_Z"));
            symbols.into_iter().find(|symbol| {
                let found = Name::parse(&symbol.name);
                wanted.names(&found) && wanted.accepts_parameters(&found)
            })
        })
    }
}

/// C++ allows `Colour::red` for a plain enum too.
fn is_named_through_enum(wanted: &Name, enumerator: &Die) -> bool {
    let Some((scope, enumeration)) = wanted.scope().zip(enumerator.container()) else { return false };
    enumerator.name().as_deref() == Some(wanted.last()) && enumeration.is_named(&Name::parse(&scope))
}
