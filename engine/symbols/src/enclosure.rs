//! What encloses a place in C++ source, and the names that each enclosure brings into scope.

use crate::dwarf::{Die, DieHandle};
use crate::{LocationList, Qualifier, Type, TypeKind, Variable};

/// Damaged entries may enclose each other.
const MOST_ENCLOSURES: usize = 32;

/// A block, function, class, namespace or compilation unit.
pub struct Enclosure(pub(crate) DieHandle);

pub enum TemplateParameter {
    Type(Type),
    Value(Box<Variable>),
}

impl Enclosure {
    /// Those around this function, innermost first, without the unit. A lambda's lead through the function that has it.
    pub fn outer(&self) -> Vec<Enclosure> {
        let outer = std::iter::successors(self.0.get(), |die| die.lineage().dies().last()?.container());
        outer.skip(1).take(MOST_ENCLOSURES).map(|die| Enclosure(die.handle())).collect()
    }

    /// That of a class or namespace that is outside all functions.
    pub fn name(&self) -> Option<String> {
        let is_global = !self.is_function() && !self.outer().iter().any(Enclosure::is_function);
        self.0.get().filter(|_| is_global)?.qualified_name()
    }

    pub fn class(&self) -> Option<Type> {
        self.0.get().filter(Die::is_named_type).map(|die| Type::of(&die))
    }

    fn is_function(&self) -> bool {
        self.0.get().is_some_and(|die| die.tag() == gimli::DW_TAG_subprogram)
    }

    pub fn template_parameter(&self, name: &str) -> Option<TemplateParameter> {
        let die = self.0.get().filter(|die| die.tag() != gimli::DW_TAG_namespace)?;
        let tags = &[gimli::DW_TAG_template_type_parameter, gimli::DW_TAG_template_value_parameter];
        let parameter = child_named(&die, tags, name)?;
        Some(match parameter.tag() {
            gimli::DW_TAG_template_type_parameter => {
                TemplateParameter::Type(Type::declared_by(&parameter.lineage()))
            }
            _ => TemplateParameter::Value(Variable::read(&parameter).into()),
        })
    }

    /// A function's constant or static, which a lambda in it uses without a capture.
    /// A constant that the compiler keeps in the function's frame has no place for the lambda.
    pub fn uncaptured_variable(&self, name: &str) -> Option<Variable> {
        let function = self.0.get().filter(|_| self.is_function())?;
        let variable = Variable::read(&child_named(&function, &[gimli::DW_TAG_variable], name)?);
        match variable.ty.kind() {
            _ if variable.constant.is_some() || variable.is_static() => Some(variable),
            TypeKind::Qualified { qualifier: Qualifier::Const, .. } => {
                Some(Variable { location: LocationList::Absent, ..variable })
            }
            _ => None,
        }
    }

    /// A type that a function declares.
    pub fn local_type(&self, name: &str) -> Option<Type> {
        let function = self.0.get().filter(|_| self.is_function())?;
        crate::function::type_declared_in(&function, name)
    }

    /// What `using` and namespace aliases here let `name` stand for.
    pub fn imports(&self, name: &str) -> Imports {
        let mut imports = Imports::default();
        let Some(die) = self.0.get() else { return imports };
        let (first, rest) = name.split_at(name.find([':', '<']).unwrap_or(name.len()));
        let tags = &[gimli::DW_TAG_imported_module, gimli::DW_TAG_imported_declaration];
        for import in die.lineage().dies().iter().flat_map(|die| die.children_tagged(tags)) {
            match import.imported_namespace() {
                Some(namespace) => imports.opened.push(format!("{namespace}::{name}")),
                None => imports.declared.extend(target_of(&import, first).map(|target| target + rest)),
            }
        }
        imports
    }
}

/// Full names.
#[derive(Default)]
pub struct Imports {
    /// By `using a::name` or `namespace name = a`, which hide the names further out.
    pub declared: Vec<String>,
    /// By `using namespace`, which does not.
    pub opened: Vec<String>,
}

fn child_named<'a>(parent: &Die<'a>, tags: &'static [gimli::DwTag], name: &str) -> Option<Die<'a>> {
    let lineage = parent.lineage();
    let mut children = lineage.dies().iter().flat_map(|die| die.children_tagged(tags));
    children.find(|child| child.lineage().name().as_deref() == Some(name))
}

/// The full name of what `import` brings in, if it does so as `name`.
fn target_of(import: &Die, name: &str) -> Option<String> {
    let target = import.reference(gimli::DW_AT_import)?;
    import.name().or_else(|| target.lineage().name()).filter(|imported| imported == name)?;
    // An alias may name another.
    let chain = std::iter::successors(Some(target), |alias| alias.reference(gimli::DW_AT_import));
    let target = chain.take(MOST_ENCLOSURES).last()?;
    // <math.h> imports `std::sqrt`, of which the program may have only the overload for `float`.
    let is_function = target.tag() == gimli::DW_TAG_subprogram;
    target.qualified_name().filter(|target| !(is_function && target.starts_with("std::")))
}
