//! Finds `__shared__` variables, which upstream clang names but does not locate.
//!
//! LLVM lays a kernel's LDS out by a fixed rule. Where the variables that the debug information
//! names add up to the size in the kernel's metadata, none is missing, and the rule gives each address.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use wavebreak_api::{Address, Space};
use wavebreak_symbols::location::{Location, Unavailable};
use wavebreak_symbols::{Compiler, Function, Language, LocationList, Scope, Type, TypeKind, Variable};

use super::{Launch, Site};

/// The versions of clang whose layout the tests check. One variable alone needs no layout.
const KNOWN_VERSIONS: RangeInclusive<u32> = 21..=22;
/// LLVM aligns each variable for the widest access that it has room for, up to this.
const WIDEST_ACCESS: u64 = 16;
/// The optimiser may split an aggregate with up to this many parts into separate variables.
const MOST_SPLIT_PARTS: u64 = 16;
/// The size in the metadata is rounded up by less than this.
const ROUNDING: u64 = 8;
const MOST_DIMENSIONS: usize = 32;

const UNLOCATED: &str = "__shared__ at an address that only AMD's own compiler records";

#[derive(Clone, Copy)]
struct Shared<'a> {
    variable: &'a Variable,
    /// The inlined function that declares it.
    owner: Option<&'a str>,
    size: u64,
}

impl Site<'_> {
    /// `None` unless this is a `__shared__` local of the frame with no location.
    pub(super) fn shared_location(&self, variable: &Variable) -> Option<Location> {
        let frame = self.frame.filter(|_| self.machine.wave().is_some() && is_unlocated(variable))?;
        let function = frame.function().filter(|function| function.producer.compiler == Compiler::Llvm)?;
        let declared = declared_in(function, frame.id.in_kernel);
        let owner = frame.inlined_call().map(|call| call.name.as_str());
        let wanted = *declared.iter().find(|shared| shared.is(variable, owner))?;
        let launch = Launch::of(self.machine, self.modules).ok();
        let offset = launch.and_then(|launch| match declared[..] {
            [only] if only.size == launch.kernel.local_size && !may_be_split(only, function) => Some(0),
            _ if frame.id.in_kernel => offset_by_layout(wanted, declared, function, launch.kernel.local_size),
            _ => None,
        });
        let in_lds = |offset| Location::memory(Address { space: Space::Local, offset });
        Some(offset.map_or_else(|| Unavailable::because(UNLOCATED).into(), in_lds))
    }
}

impl Shared<'_> {
    fn is(&self, variable: &Variable, owner: Option<&str>) -> bool {
        let own = self.variable;
        (&own.name, &own.declaration, self.owner) == (&variable.name, &variable.declaration, owner)
    }

    fn alignment(&self) -> u64 {
        let widest = self.size.min(WIDEST_ACCESS).next_power_of_two();
        self.variable.alignment.filter(|alignment| *alignment <= u32::MAX.into()).unwrap_or(1).max(widest)
    }

    /// The part of its linkage name that tells it from its function's other variables.
    fn sort_name(&self, language: Language) -> String {
        let name = &self.variable.name;
        if language == Language::OpenCl { name.clone() } else { format!("{}{name}", name.len()) }
    }
}

fn is_unlocated(variable: &Variable) -> bool {
    !variable.is_parameter && !variable.is_declaration && !variable.has_storage()
}

/// Only an optimiser leaves a kernel without a frame, or a parameter without one fixed place.
fn is_optimised(function: &Function) -> bool {
    let is_fixed = |list: &LocationList| matches!(list, LocationList::Everywhere(_));
    let mut parameters = function.body.variables().iter().filter(|variable| variable.is_parameter);
    !is_fixed(&function.frame_base) || !parameters.all(|parameter| is_fixed(&parameter.location))
}

/// Those of the function and of what is inlined into it. Clang lists them before the parameters,
/// which is all that tells them from locals that were optimised away.
fn declared_in(function: &Function, is_kernel: bool) -> Vec<Shared<'_>> {
    let all_are_located = is_kernel && !is_optimised(function);
    let mut found: Vec<Shared> = Vec::new();
    let mut pending: Vec<&Scope> = vec![&function.body];
    while let Some(scope) = pending.pop() {
        pending.extend(scope.children());
        let (variables, owner) = (scope.variables(), scope.inlined.as_ref().map(|call| call.name.as_str()));
        let leading = variables.iter().position(|variable| variable.is_parameter);
        let count = leading.unwrap_or(if all_are_located { variables.len() } else { 0 });
        for variable in variables[..count].iter().filter(|variable| is_unlocated(variable)) {
            if !found.iter().any(|known| known.is(variable, owner)) {
                let size = variable.ty.size().unwrap_or(0).min(u32::MAX.into());
                found.push(Shared { variable, owner, size });
            }
        }
    }
    found
}

fn offset_by_layout(wanted: Shared, mut rest: Vec<Shared>, kernel: &Function, total: u64) -> Option<u64> {
    let is_doubtful = |one: &Shared| {
        // Between equals the linkage names decide, and an inlined function's is not known.
        let ties = |other: &Shared| other.size == one.size && other.owner != one.owner;
        may_be_split(*one, kernel) || may_be_overaligned(&one.variable.ty) || rest.iter().any(ties)
    };
    if !KNOWN_VERSIONS.contains(&kernel.producer.major_version) || rest.iter().any(is_doubtful) {
        return None;
    }
    let has_no_gap = rest.iter().map(|shared| shared.size).sum::<u64>() == total;
    let (mut end, mut found) = (0u64, None);
    while let Some((index, start)) = next_to_place(&rest, end, kernel.language) {
        let placed = rest.swap_remove(index);
        found = found.or(placed.is(wanted.variable, wanted.owner).then_some(start));
        end = start + placed.size;
    }
    // A small variable that we cannot see could lie in a gap, but would not move the large ones.
    let is_certain = has_no_gap || wanted.alignment() >= WIDEST_ACCESS;
    found.filter(|_| is_certain && (end..end + ROUNDING).contains(&total))
}

/// The one that needs the least padding; then the most aligned, the largest and the first by name.
fn next_to_place(rest: &[Shared], end: u64, language: Language) -> Option<(usize, u64)> {
    let start = |shared: &Shared| end.next_multiple_of(shared.alignment());
    let rank = |(_, shared): &(usize, &Shared)| {
        (start(shared), Reverse(shared.alignment()), Reverse(shared.size), shared.sort_name(language))
    };
    rest.iter().enumerate().min_by_key(rank).map(|(index, shared)| (index, start(shared)))
}

fn element_of(ty: &Type) -> Type {
    let inner = |ty: &Type| match ty.kind() {
        TypeKind::Array(array) if !array.is_vector => Some(array.element.stripped().clone()),
        _ => None,
    };
    let nested = std::iter::successors(Some(ty.stripped().clone()), inner);
    nested.take(MOST_DIMENSIONS).last().unwrap_or_else(Type::void)
}

fn may_be_split(shared: Shared, function: &Function) -> bool {
    let element = element_of(&shared.variable.ty);
    let element_size = element.size().unwrap_or(0).max(1);
    let is_aggregate = shared.size > element_size || matches!(element.kind(), TypeKind::Struct(_));
    let largest_part = element_size.min(WIDEST_ACCESS);
    is_aggregate && shared.size <= MOST_SPLIT_PARTS * largest_part && is_optimised(function)
}

/// A type's own `alignas` is not recorded with the variable.
fn may_be_overaligned(ty: &Type) -> bool {
    element_of(ty).size().is_none_or(|size| size.is_multiple_of(2 * WIDEST_ACCESS))
}
