//! The members of common blocks, which gfortran gives no location in a file that has an offloaded region.

use crate::dwarf::Die;
use crate::{BaseKind, Language, Symbol, SymbolClass, Type, TypeKind};

/// Unlike a named block, it may have another size in each file.
const BLANK_COMMON: &str = "__BLNK__";

#[derive(Clone, Debug)]
pub struct CommonMember {
    /// The linkage name of its block.
    pub block: String,
    /// Its offset and the block's size, if the members lie end to end. `None` where there may be padding.
    packed: Option<(u64, u64)>,
}

impl CommonMember {
    pub(crate) fn of(die: &Die) -> Option<CommonMember> {
        if !die.flag(gimli::DW_AT_external) || die.source_language() != Language::Fortran {
            return None;
        }
        let (block, index) =
            die.container()?.children_tagged(&[gimli::DW_TAG_common_block]).find_map(|block| {
                let index = block.children().position(|member| member.id() == die.id())?;
                Some((block, index))
            })?;
        let name = block.lineage().linkage_name().or_else(|| block.name())?;
        let types: Vec<_> = block.children().map(|member| Type::referred_to_by(&member)).collect();
        Some(CommonMember { packed: packed(&types, index).filter(|_| name != BLANK_COMMON), block: name })
    }

    /// Members that `equivalence` lays over each other add up to more than the block.
    pub fn offset_in(&self, block: &Symbol) -> Option<u64> {
        let (offset, size) = self.packed?;
        (block.class == SymbolClass::Data && block.size == size).then_some(offset)
    }
}

/// Padding could hide such an overlap, so all must be aligned alike.
fn packed(types: &[Type], index: usize) -> Option<(u64, u64)> {
    let first = alignment(types.first()?)?;
    let size_of = |types: &[Type]| types.iter().try_fold(0u64, |sum, ty| sum.checked_add(ty.size()?));
    let are_alike = types.iter().all(|ty| alignment(ty) == Some(first));
    size_of(&types[..index]).zip(size_of(types)).filter(|_| are_alike)
}

fn alignment(ty: &Type) -> Option<u64> {
    let element = match ty.stripped().kind() {
        TypeKind::Array(array) => array.element.stripped(),
        _ => ty.stripped(),
    };
    match element.kind() {
        TypeKind::Base(BaseKind::Complex) => Some(element.size()? / 2),
        TypeKind::Base(_) => element.size(),
        TypeKind::String { .. } => Some(1),
        _ => None,
    }
}
