//! What a name can mean in Fortran, where a procedure also sees its host's names and those that it uses.

use std::collections::VecDeque;

use gimli::DwOp;

use crate::dwarf::{Die, DieHandle, EntryKind};
use crate::function::variable_dies;
use crate::names::pattern::Name;
use crate::{FileAddress, LocationList, Variable};

/// A block in a procedure in a procedure in a module, and what a compiler outlines from that.
const DEEPEST_HOST: usize = 8;
/// How many modules are followed through each other's `use` statements.
const MOST_USED_MODULES: usize = 256;

/// A block, a procedure, a main program or a module.
pub struct ScopingUnit(pub(crate) DieHandle);

impl ScopingUnit {
    /// The procedures and the module around it, innermost first.
    pub fn hosts(&self) -> Vec<ScopingUnit> {
        let hosts = std::iter::successors(self.0.get().as_ref().and_then(host), host);
        hosts.take(DEEPEST_HOST).map(|die| ScopingUnit(die.handle())).collect()
    }

    /// Where a procedure's code begins.
    pub fn entry(&self) -> Option<FileAddress> {
        self.0.get().and_then(|die| die.entry(&die.ranges()))
    }

    /// One of a procedure's own. A module's variables are globals: see [`ScopingUnit::full_names`].
    pub fn variable(&self, name: &str) -> Option<Variable> {
        let die = self.0.get().filter(|die| die.tag() != gimli::DW_TAG_module)?;
        let is_named = |die: &Die| die.lineage().name().as_deref() == Some(name);
        variable_dies(&die).into_iter().find(is_named).map(|die| Variable::read(&die))
    }

    /// Each by its name, with its variables.
    pub fn common_blocks(&self) -> Vec<(String, Vec<Variable>)> {
        let blocks =
            self.0.get().into_iter().flat_map(|die| die.children_tagged(&[gimli::DW_TAG_common_block]));
        let variables = |block: &Die| variable_dies(block).iter().map(Variable::read).collect();
        blocks.map(|block| (block.lineage().name().unwrap_or_default(), variables(&block))).collect()
    }

    /// Those of [`ScopingUnit::full_names`] that leave no doubt: its own, and what it names in a `use`.
    pub fn stated_names(&self, name: &str) -> Vec<String> {
        let Some(unit) = self.0.get() else { return Vec::new() };
        let own = unit.qualified_name().map(|own| format!("{own}::{name}"));
        let named = imports(&unit).into_iter().filter(|import| import.imported_namespace().is_none());
        own.into_iter().chain(named.filter_map(|import| imported_as(&import, name))).collect()
    }

    /// The full names, such as `physics::gravity`, that `name` may stand for here, the nearest first.
    pub fn full_names(&self, name: &str) -> Vec<String> {
        let (mut names, mut used) = (Vec::new(), Vec::new());
        let mut pending: VecDeque<_> = self.0.get().into_iter().collect();
        while let Some(unit) = pending.pop_front() {
            names.extend(unit.qualified_name().map(|own| format!("{own}::{name}")));
            for import in imports(&unit) {
                match import.imported_namespace() {
                    Some(_) if renames(&import, name) => {}
                    Some(module) if used.len() < MOST_USED_MODULES && !used.contains(&module) => {
                        pending.extend(definition(&import, &module));
                        used.push(module);
                    }
                    Some(_) => {}
                    None => names.extend(imported_as(&import, name)),
                }
            }
        }
        names
    }
}

impl Variable {
    /// Whether a parameter is passed as its address, by where the compiler says that it is found on entry.
    pub fn is_behind_an_address(&self, entry: FileAddress) -> Option<bool> {
        // Flang begins to describe a parameter only after the prologue.
        let earliest = match &self.location {
            LocationList::Ranges(ranges) => ranges.first().map(|(_, expression)| expression),
            _ => None,
        };
        let bytes = self.location.at(entry).or(earliest)?.bytes();
        let is_in_frame =
            |base: DwOp| [gimli::DW_OP_fbreg, gimli::DW_OP_breg6, gimli::DW_OP_breg7].contains(&base);
        match (DwOp(*bytes.first()?), DwOp(*bytes.last()?)) {
            (base, last) if is_in_frame(base) => Some(last == gimli::DW_OP_deref),
            (first, _) if (gimli::DW_OP_breg0.0..=gimli::DW_OP_breg31.0).contains(&first.0) => Some(true),
            (first, _) if (gimli::DW_OP_reg0.0..=gimli::DW_OP_reg31.0).contains(&first.0) => Some(false),
            _ => None,
        }
    }
}

fn host<'a>(die: &Die<'a>) -> Option<Die<'a>> {
    die.container().or_else(|| die.lineage().dies().last()?.container())
}

/// The `use` statements, with the renamings that lie within them.
fn imports<'a>(unit: &Die<'a>) -> Vec<Die<'a>> {
    let within = |die: &Die<'a>| {
        die.children_tagged(&[gimli::DW_TAG_imported_module, gimli::DW_TAG_imported_declaration])
    };
    let statements: Vec<_> = unit.lineage().dies().iter().flat_map(within).collect();
    statements.iter().flat_map(within).chain(statements.iter().cloned()).collect()
}

/// What `use module, only: name` or `name => other` brings in.
fn imported_as(import: &Die, name: &str) -> Option<String> {
    let imported = import.reference(gimli::DW_AT_import)?;
    (import.name().or_else(|| imported.name())? == name).then(|| imported.qualified_name())?
}

/// After `use module, other => name`, `name` no longer means the module's.
fn renames(statement: &Die, name: &str) -> bool {
    statement.children_tagged(&[gimli::DW_TAG_imported_declaration]).any(|renaming| {
        let original = renaming.reference(gimli::DW_AT_import).and_then(|imported| imported.name());
        original.as_deref() == Some(name) && renaming.name().is_some_and(|new| new != name)
    })
}

/// A module of another file is only declared where it is used.
fn definition<'a>(import: &Die<'a>, name: &str) -> Option<Die<'a>> {
    let is_defined = |module: &Die| !module.flag(gimli::DW_AT_declaration);
    let declared = import.reference(gimli::DW_AT_import)?;
    if is_defined(&declared) {
        return Some(declared);
    }
    let wanted = Name::parse(name);
    let mut candidates = import.unit.info.candidates(&wanted);
    let found = candidates
        .find(|(kind, die)| *kind == EntryKind::Namespace && is_defined(die) && die.is_named(&wanted));
    Some(found.map_or(declared, |(_, module)| module))
}
