//! A function as it lies in the file, with its tree of lexical blocks and inlined calls.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use gimli::UnitOffset;
use wavebreak_api::SourceLine;

use crate::dwarf::{Die, DieHandle};
use crate::names::demangle;
use crate::region::clang;
use crate::{Compiler, Expression, FileAddress, Language, LocationList, Producer, Type, Variable};

/// Scopes below this depth are left out, so that dropping the tree cannot overflow the stack.
const DEEPEST_SCOPE: usize = 200;
/// How the host's stand-in for a kernel is named. It only launches the kernel.
pub const KERNEL_STUB_PREFIX: &str = "__device_stub__";
/// Since clang 21 an OpenCL kernel only calls a function of this name and its own, which has its code.
pub(crate) const KERNEL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

#[derive(Debug)]
pub struct Function {
    /// With its namespaces and template arguments but not its parameters, as a backtrace shows it.
    pub name: String,
    pub linkage_name: Option<String>,
    pub entry: FileAddress,
    pub ranges: Vec<Range<FileAddress>>,
    pub declaration: Option<SourceLine>,
    /// A function type.
    pub ty: Type,
    /// Void when it returns nothing.
    pub return_type: Type,
    /// The compiler says that it has changed how the function takes its arguments or gives its result.
    pub has_private_convention: bool,
    pub frame_base: LocationList,
    pub language: Language,
    pub producer: Producer,
    /// The outermost scope, which holds the parameters.
    pub body: Scope,
    /// It is an OpenCL kernel whose code was inlined into it, and `body` is that code's scope.
    pub(crate) has_inlined_body: bool,
    call_sites: OnceLock<Vec<CallSite>>,
}

/// A function's body, a lexical block or an inlined call.
pub struct Scope {
    pub ranges: Vec<Range<FileAddress>>,
    pub inlined: Option<InlinedCall>,
    die: DieHandle,
    children: OnceLock<Vec<Scope>>,
    variables: OnceLock<Vec<Variable>>,
}

#[derive(Clone, Debug)]
pub struct InlinedCall {
    /// Spelt as [`Function::name`] is.
    pub name: String,
    pub call_site: Option<SourceLine>,
    pub entry: FileAddress,
    pub ranges: Vec<Range<FileAddress>>,
}

/// A call that a function makes, from which the values of the callee's parameters on entry follow.
#[derive(Clone, Debug)]
pub struct CallSite {
    /// Clang gives none for a tail call.
    pub return_address: Option<FileAddress>,
    /// The linkage name of the callee, or its plain name, when the call is direct.
    pub callee: Option<String>,
    /// Computes the callee's address, when the call is indirect.
    pub target: Option<Expression>,
    pub is_tail_call: bool,
    pub arguments: Vec<CallArgument>,
}

#[derive(Clone, Debug)]
pub struct CallArgument {
    /// Where the callee finds it: mostly a register.
    pub location: Expression,
    /// Its value, to be evaluated in the caller's frame.
    pub value: Expression,
}

pub(crate) fn is_kernel_stub(name: &str) -> bool {
    name.contains(KERNEL_STUB_PREFIX)
}

impl Function {
    /// `symbol_name` gives the linkage name at an address, for a function whose own name is lost.
    pub(crate) fn read(die: &Die, symbol_name: impl Fn(FileAddress) -> Option<String>) -> Option<Function> {
        let lineage = die.lineage();
        let body = Scope::new(die);
        let entry = die.entry(&body.ranges)?;
        let name = die.qualified_name();
        let linkage_name = lineage.linkage_name().or_else(|| name.is_none().then(|| symbol_name(entry))?);
        let inlined_body = name.as_deref().and_then(|name| inlined_kernel_body(die, name));
        let has_inlined_body = inlined_body.is_some();
        let body = Scope { die: inlined_body.as_ref().unwrap_or(die).handle(), ..body };
        Some(Function {
            name: name.unwrap_or_else(|| name_from_linkage(linkage_name.as_deref())),
            linkage_name,
            entry,
            ranges: body.ranges.clone(),
            declaration: lineage.declaration(),
            ty: Type::of(die),
            return_type: Type::declared_by(&lineage),
            has_private_convention: (lineage.holder(gimli::DW_AT_calling_convention))
                .and_then(|holder| holder.unsigned(gimli::DW_AT_calling_convention))
                == Some(gimli::DW_CC_nocall.0.into()),
            frame_base: LocationList::of(die, gimli::DW_AT_frame_base),
            language: die.source_language(),
            producer: die.unit.producer().clone(),
            body,
            has_inlined_body,
            call_sites: OnceLock::new(),
        })
    }

    pub fn contains(&self, pc: FileAddress) -> bool {
        self.body.contains(pc)
    }

    pub fn is_by_flang(&self) -> bool {
        self.language == Language::Fortran && self.producer.compiler != Compiler::Gcc
    }

    /// Whether this is the host function that launches the kernel of the same name.
    pub fn is_kernel_stub(&self) -> bool {
        is_kernel_stub(&self.name)
    }

    /// Whether this is the function that has the code of that OpenCL kernel.
    pub fn is_body_of(&self, kernel: &str) -> bool {
        self.linkage_name.as_ref().and_then(|name| name.strip_prefix(KERNEL_BODY_PREFIX)) == Some(kernel)
    }

    /// The scopes around `pc`, innermost first. The last is always the body.
    pub fn scopes_at(&self, pc: FileAddress) -> Vec<&Scope> {
        let mut scopes: Vec<_> =
            std::iter::successors(Some(&self.body), |scope| scope.child_at(pc)).take(DEEPEST_SCOPE).collect();
        scopes.reverse();
        scopes
    }

    /// The scopes of one frame at `pc`, innermost first; the last holds the parameters.
    /// An `inline_depth` of 0 is this function itself, 1 a call inlined into it, and so on.
    pub fn frame_scopes(&self, pc: FileAddress, inline_depth: usize) -> Vec<&Scope> {
        let scopes = self.scopes_at(pc);
        let frames = scopes.split_inclusive(|scope| scope.inlined.is_some());
        frames.rev().nth(inline_depth).unwrap_or_default().to_vec()
    }

    /// The inlined calls around `pc`, innermost first.
    pub fn inlined_at(&self, pc: FileAddress) -> Vec<&InlinedCall> {
        self.scopes_at(pc).into_iter().filter_map(|scope| scope.inlined.as_ref()).collect()
    }

    pub fn call_sites(&self) -> &[CallSite] {
        self.call_sites.get_or_init(|| {
            let Some(die) = self.body.die.get() else { return Vec::new() };
            let is_call = |tag| matches!(tag, gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site);
            die.descendants(is_call).map(|call| CallSite::read(&call)).collect()
        })
    }
}

fn inlined_kernel_body<'a>(kernel: &Die<'a>, name: &str) -> Option<Die<'a>> {
    if kernel.source_language() != Language::OpenCl {
        return None;
    }
    let wanted = Some(format!("{KERNEL_BODY_PREFIX}{name}"));
    let mut calls = kernel.children_tagged(&[gimli::DW_TAG_inlined_subroutine]);
    calls.find(|call| call.lineage().linkage_name() == wanted)
}

/// The name of the function of which `die` is an instance, with its namespaces.
pub(crate) fn function_name(die: &Die) -> String {
    die.qualified_name().unwrap_or_else(|| name_from_linkage(die.lineage().linkage_name().as_deref()))
}

fn name_from_linkage(linkage_name: Option<&str>) -> String {
    linkage_name.map_or_else(|| "??".to_owned(), demangle::without_parameters)
}

impl Scope {
    fn new(die: &Die) -> Scope {
        let ranges = die.ranges();
        let entry = die.entry(&ranges).filter(|_| die.tag() == gimli::DW_TAG_inlined_subroutine);
        let inlined = entry.map(|entry| InlinedCall {
            name: function_name(die),
            call_site: die.source_line(gimli::DW_AT_call_file, gimli::DW_AT_call_line),
            entry,
            ranges: ranges.clone(),
        });
        Scope { ranges, inlined, die: die.handle(), children: OnceLock::new(), variables: OnceLock::new() }
    }

    /// The blocks and inlined calls directly inside it.
    pub fn children(&self) -> &[Scope] {
        self.children.get_or_init(|| {
            let mut scopes = Vec::new();
            let mut parents: Vec<_> = self.die.get().into_iter().collect();
            while let Some(parent) = parents.pop() {
                for child in
                    parent.children_tagged(&[gimli::DW_TAG_lexical_block, gimli::DW_TAG_inlined_subroutine])
                {
                    match Scope::new(&child) {
                        scope if scope.ranges.is_empty() => parents.push(child),
                        scope => scopes.push(scope),
                    }
                }
            }
            scopes
        })
    }

    pub fn contains(&self, pc: FileAddress) -> bool {
        self.ranges.iter().any(|range| range.contains(&pc))
    }

    fn child_at(&self, pc: FileAddress) -> Option<&Scope> {
        self.children().iter().find(|child| child.contains(pc))
    }

    /// Parameters and locals in the order of their declaration, those optimised away included.
    pub fn variables(&self) -> &[Variable] {
        self.variables.get_or_init(|| {
            let Some(die) = self.die.get() else { return Vec::new() };
            let variables = variable_dies(&die).into_iter().map(|die| Variable::read(&die));
            let mut variables =
                variables.filter(|variable| variable.is_parameter || !variable.name.is_empty()).collect();
            clang::correct_variables(&mut variables);
            variables
        })
    }

    /// A type that is declared in this scope.
    pub fn local_type(&self, name: &str) -> Option<Type> {
        type_declared_in(&self.die.get()?, name)
    }

    /// This scope, as C++ looks names up in it.
    pub fn enclosure(&self) -> crate::Enclosure {
        crate::Enclosure(self.die.clone())
    }

    /// This scope, as Fortran looks names up in it.
    pub fn scoping_unit(&self) -> crate::ScopingUnit {
        crate::ScopingUnit(self.die.clone())
    }

    /// Of the function that it is the body or an inlined copy of.
    pub fn declaration(&self) -> Option<SourceLine> {
        self.die.get()?.declaration()
    }

    pub(crate) fn is(&self, die: &Die) -> bool {
        self.die.get().is_some_and(|own| own.id() == die.id())
    }

    pub(crate) fn offset(&self) -> UnitOffset {
        self.die.offset()
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Scope").field("ranges", &self.ranges).finish_non_exhaustive()
    }
}

pub(crate) fn type_declared_in(scope: &Die, name: &str) -> Option<Type> {
    let lineage = scope.lineage();
    let is_wanted = |child: &Die| child.is_named_type() && child.name().as_deref() == Some(name);
    lineage.dies().iter().flat_map(Die::children).find(is_wanted).map(|child| Type::of(&child))
}

/// An optimised instance may drop or reorder the variables of the abstract function that it stems from.
pub(crate) fn variable_dies<'a>(scope: &Die<'a>) -> Vec<Die<'a>> {
    let mut concrete = declared_in(scope, 0);
    let Some(origin) = scope.reference(gimli::DW_AT_abstract_origin) else { return concrete };
    let mut origins: Vec<_> =
        concrete.iter().map(|die| die.reference(gimli::DW_AT_abstract_origin).map(|die| die.id())).collect();
    let mut ordered = Vec::new();
    for declared in declared_in(&origin, 0) {
        let instance = origins.iter().position(|origin| *origin == Some(declared.id()));
        ordered.push(instance.map_or(declared, |index| {
            origins.remove(index);
            concrete.remove(index)
        }));
    }
    ordered.append(&mut concrete);
    ordered
}

fn declared_in<'a>(scope: &Die<'a>, depth: usize) -> Vec<Die<'a>> {
    let mut variables = Vec::new();
    for child in scope.children() {
        match child.tag() {
            gimli::DW_TAG_formal_parameter | gimli::DW_TAG_variable | gimli::DW_TAG_constant => {
                variables.push(child)
            }
            gimli::DW_TAG_GNU_formal_parameter_pack | gimli::DW_TAG_common_block if depth == 0 => {
                variables.append(&mut declared_in(&child, depth + 1))
            }
            _ => {}
        }
    }
    variables
}

impl CallSite {
    fn read(call: &Die) -> CallSite {
        let either =
            |die: &Die, standard, gnu| Expression::of(die, standard).or_else(|| Expression::of(die, gnu));
        let argument = |die: Die| {
            let value = either(&die, gimli::DW_AT_call_value, gimli::DW_AT_GNU_call_site_value)?;
            Some(CallArgument { location: Expression::of(&die, gimli::DW_AT_location)?, value })
        };
        let origin =
            call.reference(gimli::DW_AT_call_origin).or_else(|| call.reference(gimli::DW_AT_abstract_origin));
        CallSite {
            return_address: call
                .address(gimli::DW_AT_call_return_pc)
                .or_else(|| call.address(gimli::DW_AT_low_pc)),
            callee: origin.and_then(|origin| {
                let lineage = origin.lineage();
                lineage.linkage_name().or_else(|| lineage.name())
            }),
            target: either(call, gimli::DW_AT_call_target, gimli::DW_AT_GNU_call_site_target),
            is_tail_call: call.flag(gimli::DW_AT_call_tail_call) || call.flag(gimli::DW_AT_GNU_tail_call),
            arguments: call.children().filter_map(argument).collect(),
        }
    }
}
