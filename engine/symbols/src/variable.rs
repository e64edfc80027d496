//! Variables, parameters and named constants.

use gimli::{AttributeValue, DwAt, DwOp};
use wavebreak_api::SourceLine;

use crate::dwarf::Die;
use crate::{CommonMember, Language, LocationList, Type, is_outlined};

/// `DW_AT_LLVM_memory_space`, and its value for a work-group's memory.
const MEMORY_SPACE: DwAt = DwAt(0x3e0f);
const GROUP_MEMORY: u64 = 3;

#[derive(Clone, Debug)]
pub struct Variable {
    /// Without its scope; empty for an unnamed parameter.
    pub name: String,
    pub linkage_name: Option<String>,
    pub ty: Type,
    pub location: LocationList,
    /// For one that has no location, its part in a common block.
    pub common: Option<CommonMember>,
    /// A value that the compiler gave in place of a location: little-endian, and at least as long as the type.
    pub constant: Option<Vec<u8>>,
    pub declaration: Option<SourceLine>,
    /// When the source asks for one.
    pub alignment: Option<u64>,
    pub is_parameter: bool,
    /// Made by the compiler, as `this` is.
    pub is_artificial: bool,
    /// Defined elsewhere, as `extern int x;` is.
    pub is_declaration: bool,
    /// Visible outside its unit.
    pub is_external: bool,
    /// The compiler says that it is `__shared__`, which only AMD's does.
    pub is_shared: bool,
}

impl Variable {
    pub(crate) fn read(die: &Die) -> Variable {
        let lineage = die.lineage();
        let location = match LocationList::of(die, gimli::DW_AT_location) {
            // A static local of an inlined function has its location in the abstract instance.
            LocationList::Absent => lineage
                .holder(gimli::DW_AT_location)
                .map_or(LocationList::Absent, |holder| LocationList::of(holder, gimli::DW_AT_location)),
            location => location,
        };
        Variable {
            name: source_name(die, lineage.name().unwrap_or_default()),
            linkage_name: lineage.linkage_name(),
            ty: Type::declared_by(&lineage),
            common: matches!(location, LocationList::Absent).then(|| CommonMember::of(die)).flatten(),
            location,
            constant: lineage.holder(gimli::DW_AT_const_value).and_then(constant_bytes),
            declaration: lineage.declaration(),
            alignment: die.unsigned(gimli::DW_AT_alignment),
            is_parameter: die.tag() == gimli::DW_TAG_formal_parameter,
            is_artificial: lineage.flag(gimli::DW_AT_artificial),
            is_declaration: die.flag(gimli::DW_AT_declaration),
            is_external: lineage.flag(gimli::DW_AT_external),
            is_shared: die.unsigned(MEMORY_SPACE) == Some(GROUP_MEMORY),
        }
    }

    /// Whether it lies at a fixed address, and so needs no frame.
    pub fn is_static(&self) -> bool {
        let LocationList::Everywhere(place) = &self.location else { return false };
        place
            .bytes()
            .first()
            .is_some_and(|&first| matches!(DwOp(first), gimli::DW_OP_addr | gimli::DW_OP_addrx))
    }

    /// Whether it has a value or a place anywhere.
    pub fn has_storage(&self) -> bool {
        self.constant.is_some() || !matches!(self.location, LocationList::Absent)
    }
}

/// In an offloaded region, gfortran has an assumed-shape array `v` only as `v.0`.
fn source_name(die: &Die, name: String) -> String {
    let is_outlined =
        || die.container().and_then(|part| part.qualified_name()).is_some_and(|part| is_outlined(&part));
    match name.strip_suffix(".0") {
        Some(array) if die.source_language() == Language::Fortran && is_outlined() => array.to_owned(),
        _ => name,
    }
}

fn constant_bytes(die: &Die) -> Option<Vec<u8>> {
    match die.value(gimli::DW_AT_const_value)? {
        AttributeValue::Block(bytes) => Some(bytes.to_vec()),
        value => match die.integer(gimli::DW_AT_const_value) {
            Some(number) => Some(number.to_le_bytes().to_vec()),
            None => Some([die.unit.bytes(&value)?, b"\0"].concat()),
        },
    }
}
