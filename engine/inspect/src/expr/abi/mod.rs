//! Calling conventions: where a function finds its arguments and leaves its result.

pub mod amdgpu;
pub mod x86_64;

use wavebreak_symbols::{BaseOffset, Function, Method, Module, StructKeyword, TypeKind};

use crate::value::types::{self, DEEPEST_TYPE};
use crate::value::{Target, Type};

/// No value that travels in registers has more parts.
const MOST_LEAVES: usize = 256;

pub const RESHAPED: &str = "the optimiser has changed the function's parameters or result";

/// Whether the function may not keep to the convention. LLVM says so; GCC only renames its symbol.
pub fn is_reshaped(module: &Module, function: &Function) -> bool {
    let is_clone =
        |name: &str| name.split('.').skip(1).any(|part| matches!(part, "isra" | "constprop" | "part"));
    function.has_private_convention
        || module.symbol_at(function.entry).is_some_and(|symbol| is_clone(&symbol.linkage_name))
}

/// A part of a value that is no struct and no array.
struct Leaf {
    ty: Type,
    bit_offset: u64,
    bit_size: Option<u64>,
}

/// Which members of a union count.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unions {
    AllMembers,
    /// The most aligned and then largest, which is how LLVM represents a union.
    StorageMember,
}

/// In the order of their declaration; `None` if there are too many.
fn leaves(target: &Target, ty: &Type, unions: Unions) -> Option<Vec<Leaf>> {
    let mut pending = vec![Leaf { ty: ty.clone(), bit_offset: 0, bit_size: None }];
    let mut found = Vec::new();
    for _ in 0..MOST_LEAVES {
        let Some(next) = pending.pop() else { return Some(found) };
        let ty = target.modules.resolve(&next.ty);
        let part = |ty: &Type, bits: u64, bit_size| Leaf {
            ty: ty.clone(),
            bit_offset: next.bit_offset.saturating_add(bits),
            bit_size,
        };
        let mut parts = Vec::new();
        match (ty.kind(), types::complex_part(&ty)) {
            (_, Some(half)) => parts.extend([0, half.size()? * 8].map(|bits| part(&half, bits, None))),
            (TypeKind::Array(array), _) if !array.is_vector => {
                let (count, width) = (
                    array.count().unwrap_or(0).min(MOST_LEAVES as u64),
                    array.element.size()?.checked_mul(8)?,
                );
                parts.extend((0..count).map(|index| part(&array.element, index.saturating_mul(width), None)));
            }
            (TypeKind::Struct(description), _) => {
                for base in &description.bases {
                    let BaseOffset::Bytes(offset) = base.offset else { return None };
                    parts.push(part(&base.ty, offset.saturating_mul(8), None));
                }
                parts.extend(
                    description
                        .members
                        .iter()
                        .map(|member| part(&member.ty, member.bit_offset, member.bit_size)),
                );
                if description.keyword == StructKeyword::Union && unions == Unions::StorageMember {
                    let rank = |leaf: &Leaf| (target.alignment_of(&leaf.ty), leaf.ty.size());
                    parts = parts.into_iter().rev().max_by_key(rank).into_iter().collect();
                }
            }
            _ => found.push(Leaf { ty, ..next }),
        }
        pending.extend(parts.into_iter().rev());
    }
    None
}

/// Whether C++ passes the type by hidden reference, as it must when copying it runs code.
pub fn is_passed_by_reference(target: &Target, ty: &Type) -> bool {
    let mut pending = vec![ty.clone()];
    for _ in 0..DEEPEST_TYPE * DEEPEST_TYPE {
        let Some(class) = pending.pop().map(|ty| target.modules.resolve(&ty)) else { break };
        pending.extend(types::as_array(&class).map(|array| array.element.clone()));
        let Some(description) = types::as_struct(&class) else { continue };
        match description.passed_by_reference {
            Some(true) => return true,
            Some(false) => continue,
            None if description.is_declaration || description.bases.iter().any(|base| base.is_virtual) => {
                return true;
            }
            None if class
                .methods()
                .iter()
                .any(|method| method.is_virtual || copies_or_destroys(&class, method)) =>
            {
                return true;
            }
            None => {}
        }
        pending.extend(description.bases.iter().map(|base| base.ty.clone()));
        pending.extend(description.members.iter().map(|member| member.ty.clone()));
    }
    false
}

fn copies_or_destroys(class: &Type, method: &Method) -> bool {
    let takes_own_class = || match types::as_function(&method.ty).map(|signature| &signature.parameters[..]) {
        Some([_, other]) => {
            types::as_reference(other).is_some_and(|other| types::is_same(&other.target, class))
        }
        _ => false,
    };
    let is_written = !method.is_artificial && !method.is_defaulted_or_deleted;
    is_written && (method.name.starts_with('~') || types::is_constructor(class, method) && takes_own_class())
}
