//! Turns debugging information entries into types.

use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, DwAt};
use wavebreak_api::Space;

use super::{
    Access, Array, BaseClass, BaseKind, BaseOffset, Bound, Description, Dimension, Enum, Enumerator, Extent,
    Member, Method, Node, Pointer, PointerKind, Qualifier, Signature, StaticMember, Struct, StructKeyword,
    TemplateArgument, Type, TypeKind,
};
use crate::dwarf::{Die, Lineage};
use crate::{Compiler, Expression, Language, Variable};

/// `DW_AT_LLVM_address_space`.
const ADDRESS_SPACE: DwAt = DwAt(0x3e10);
const DAMAGED: &str = "its debug information is damaged or missing";
const MOST_DIMENSIONS: usize = 32;

impl Type {
    /// The type that `die` describes, or the function type of a function.
    pub(crate) fn of(die: &Die) -> Type {
        let in_type_unit = die.reference(gimli::DW_AT_signature);
        let die = in_type_unit.as_ref().unwrap_or(die);
        let new = || {
            let (name, description, methods) = (OnceLock::new(), OnceLock::new(), OnceLock::new());
            if die.tag() == gimli::DW_TAG_subprogram {
                name.get_or_init(|| None);
            }
            Type(Arc::new(Node { die: Some(die.handle()), name, description, methods }))
        };
        die.unit.info.types().by_die.entry(die.id()).or_insert_with(new).clone()
    }

    /// The type that an entry's `DW_AT_type` names.
    pub(crate) fn referred_to_by(die: &Die) -> Type {
        match die.reference(gimli::DW_AT_type) {
            Some(target) => Type::of(&target),
            None if die.has(gimli::DW_AT_type) => Type::unknown(DAMAGED),
            None => Type::void(),
        }
    }

    /// The same, for an entry that may leave it to its origin or its declaration.
    pub(crate) fn declared_by(lineage: &Lineage) -> Type {
        lineage.holder(gimli::DW_AT_type).map_or_else(Type::void, Type::referred_to_by)
    }
}

pub(super) fn describe(die: Option<Die>) -> Description {
    let Some(die) = die else {
        return Description { kind: TypeKind::Unknown(DAMAGED.to_owned()), stated_size: None };
    };
    let stated_size = die.unsigned(gimli::DW_AT_byte_size).filter(|_| !die.flag(gimli::DW_AT_declaration));
    match kind(&die) {
        // What compilers say of a string whose length they do not describe.
        TypeKind::String { .. } if stated_size == Some(0) => {
            Description { kind: TypeKind::String { length: None }, stated_size: None }
        }
        kind => Description { kind, stated_size },
    }
}

fn kind(die: &Die) -> TypeKind {
    let target = || Type::referred_to_by(die);
    let qualified = |qualifier| TypeKind::Qualified { qualifier, target: target() };
    let pointer = |kind| TypeKind::Pointer(Pointer { target: target(), kind, space: address_space(die) });
    match die.tag() {
        gimli::DW_TAG_base_type => base(die),
        gimli::DW_TAG_pointer_type => pointer(PointerKind::Pointer),
        gimli::DW_TAG_reference_type => pointer(PointerKind::Reference),
        gimli::DW_TAG_rvalue_reference_type => pointer(PointerKind::RvalueReference),
        gimli::DW_TAG_ptr_to_member_type => match die.reference(gimli::DW_AT_containing_type) {
            Some(class) => TypeKind::MemberPointer { class: Type::of(&class), target: target() },
            None => TypeKind::Unknown(DAMAGED.to_owned()),
        },
        gimli::DW_TAG_const_type => qualified(Qualifier::Const),
        gimli::DW_TAG_volatile_type => qualified(Qualifier::Volatile),
        gimli::DW_TAG_restrict_type => qualified(Qualifier::Restrict),
        gimli::DW_TAG_atomic_type => qualified(Qualifier::Atomic),
        gimli::DW_TAG_typedef | gimli::DW_TAG_template_alias => TypeKind::Typedef(target()),
        gimli::DW_TAG_structure_type => TypeKind::Struct(structure(die, StructKeyword::Struct)),
        gimli::DW_TAG_class_type => TypeKind::Struct(structure(die, StructKeyword::Class)),
        gimli::DW_TAG_union_type => TypeKind::Struct(structure(die, StructKeyword::Union)),
        gimli::DW_TAG_enumeration_type => TypeKind::Enum(enumeration(die)),
        gimli::DW_TAG_array_type => TypeKind::Array(array(die)),
        gimli::DW_TAG_subroutine_type | gimli::DW_TAG_subprogram => TypeKind::Function(signature(die)),
        gimli::DW_TAG_string_type => TypeKind::String { length: string_length(die) },
        gimli::DW_TAG_unspecified_type if die.name().is_some_and(|name| name.contains("nullptr")) => {
            pointer(PointerKind::Pointer)
        }
        // What the assembler gives as the result of each of its functions.
        gimli::DW_TAG_unspecified_type if die.name().is_none() => {
            TypeKind::Unknown("it is not specified".into())
        }
        gimli::DW_TAG_unspecified_type => TypeKind::Void,
        tag => TypeKind::Unknown(format!("{tag} is not supported")),
    }
}

fn base(die: &Die) -> TypeKind {
    let Some(AttributeValue::Encoding(encoding)) = die.value(gimli::DW_AT_encoding) else {
        return TypeKind::Unknown(DAMAGED.to_owned());
    };
    TypeKind::Base(match encoding {
        gimli::DW_ATE_boolean => BaseKind::Boolean,
        gimli::DW_ATE_signed => BaseKind::Signed,
        gimli::DW_ATE_unsigned | gimli::DW_ATE_address => BaseKind::Unsigned,
        gimli::DW_ATE_signed_char => BaseKind::SignedChar,
        gimli::DW_ATE_unsigned_char | gimli::DW_ATE_ASCII => BaseKind::UnsignedChar,
        gimli::DW_ATE_UTF | gimli::DW_ATE_UCS => BaseKind::Unicode,
        gimli::DW_ATE_float => BaseKind::Float,
        gimli::DW_ATE_complex_float => BaseKind::Complex,
        _ => return TypeKind::Unknown(format!("{encoding} is not supported")),
    })
}

fn address_space(die: &Die) -> Option<Space> {
    const RENUMBERED_IN: u32 = 22;
    if let Some(number) = die.unsigned(ADDRESS_SPACE) {
        return Space::from_dwarf_number(number);
    }
    let class = die.unsigned(gimli::DW_AT_address_class)?;
    let producer = die.unit.producer();
    match class {
        _ if producer.compiler != Compiler::Llvm || producer.major_version >= RENUMBERED_IN => {
            Space::from_dwarf_number(class)
        }
        1 => Some(Space::PrivateLane),
        2 => Some(Space::Local),
        _ => None,
    }
}

fn structure(die: &Die, keyword: StructKeyword) -> Struct {
    let mut structure = Struct {
        keyword,
        is_declaration: die.flag(gimli::DW_AT_declaration),
        bases: Vec::new(),
        members: Vec::new(),
        static_members: Vec::new(),
        template_arguments: Vec::new(),
        passed_by_reference: die
            .unsigned(gimli::DW_AT_calling_convention)
            .map(|convention| convention == u64::from(gimli::DW_CC_pass_by_reference.0)),
    };
    for child in die.children() {
        let is_static = child.flag(gimli::DW_AT_declaration);
        match child.tag() {
            gimli::DW_TAG_member if !is_static => structure.members.push(member(&child, die)),
            // Clang describes the vtable as a static member that the program does not have.
            gimli::DW_TAG_member | gimli::DW_TAG_variable if !child.flag(gimli::DW_AT_artificial) => {
                let (variable, position) = (Variable::read(&child), structure.members.len());
                structure.static_members.push(StaticMember {
                    variable,
                    position,
                    access: access(&child, die),
                })
            }
            gimli::DW_TAG_inheritance => structure.bases.push(base_class(&child, die)),
            gimli::DW_TAG_GNU_template_parameter_pack => {
                structure.template_arguments.extend(child.children().filter_map(|it| template_argument(&it)))
            }
            _ => structure.template_arguments.extend(template_argument(&child)),
        }
    }
    structure
}

fn access(die: &Die, owner: &Die) -> Access {
    match die.value(gimli::DW_AT_accessibility) {
        Some(AttributeValue::Accessibility(gimli::DW_ACCESS_public)) => Access::Public,
        Some(AttributeValue::Accessibility(gimli::DW_ACCESS_protected)) => Access::Protected,
        None if owner.tag() != gimli::DW_TAG_class_type => Access::Public,
        _ => Access::Private,
    }
}

/// A constant, which old producers wrap in an expression of one operation.
fn constant_operand(die: &Die, attribute: DwAt) -> Option<u64> {
    die.unsigned(attribute).or_else(|| {
        let mut operations = die.value(attribute)?.exprloc_value()?.operations(die.unit.encoding());
        match (operations.next().ok()??, operations.next().ok()?) {
            (
                gimli::Operation::PlusConstant { value } | gimli::Operation::UnsignedConstant { value },
                None,
            ) => Some(value),
            _ => None,
        }
    })
}

fn member(die: &Die, owner: &Die) -> Member {
    let ty = Type::referred_to_by(die);
    let bit_size = die.unsigned(gimli::DW_AT_bit_size);
    let storage_start = constant_operand(die, gimli::DW_AT_data_member_location).unwrap_or(0).wrapping_mul(8);
    // Before DWARF 4, bits were counted from the most significant end of a storage unit.
    let old_bit_offset = || {
        let from_top = die.integer(gimli::DW_AT_bit_offset)? as u64;
        let storage_bits = die.unsigned(gimli::DW_AT_byte_size)?.wrapping_mul(8);
        Some(storage_start.wrapping_add(storage_bits).wrapping_sub(from_top).wrapping_sub(bit_size?))
    };
    Member {
        name: die.name(),
        ty,
        bit_offset: die
            .unsigned(gimli::DW_AT_data_bit_offset)
            .or_else(old_bit_offset)
            .unwrap_or(storage_start),
        bit_size,
        is_artificial: die.flag(gimli::DW_AT_artificial),
        access: access(die, owner),
    }
}

fn base_class(die: &Die, owner: &Die) -> BaseClass {
    let location = gimli::DW_AT_data_member_location;
    let computed = || Expression::of(die, location).map(BaseOffset::Computed);
    BaseClass {
        ty: Type::referred_to_by(die),
        offset: constant_operand(die, location)
            .map(BaseOffset::Bytes)
            .or_else(computed)
            .unwrap_or(BaseOffset::Bytes(0)),
        is_virtual: is_virtual(die),
        access: access(die, owner),
    }
}

fn is_virtual(die: &Die) -> bool {
    die.unsigned(gimli::DW_AT_virtuality).is_some_and(|virtuality| virtuality != 0)
}

fn template_argument(die: &Die) -> Option<TemplateArgument> {
    matches!(die.tag(), gimli::DW_TAG_template_type_parameter | gimli::DW_TAG_template_value_parameter).then(
        || TemplateArgument {
            name: die.name(),
            ty: Type::referred_to_by(die),
            value: die.integer(gimli::DW_AT_const_value),
        },
    )
}

pub(super) fn methods(owner: &Die) -> Vec<Method> {
    let method = |die: Die| {
        Some(Method {
            name: die.name()?,
            linkage_name: die.lineage().linkage_name(),
            ty: Type::of(&die),
            is_virtual: is_virtual(&die),
            vtable_slot: constant_operand(&die, gimli::DW_AT_vtable_elem_location),
            is_artificial: die.flag(gimli::DW_AT_artificial),
            is_defaulted_or_deleted: die.flag(gimli::DW_AT_deleted)
                || die.unsigned(gimli::DW_AT_defaulted) == Some(1),
            access: access(&die, owner),
        })
    };
    owner.children().filter(|child| child.tag() == gimli::DW_TAG_subprogram).filter_map(method).collect()
}

pub(super) fn nested_type(owner: &Die, name: &str) -> Option<Type> {
    let is_wanted = |child: &Die| child.is_named_type() && child.lineage().name().as_deref() == Some(name);
    owner.children().find(is_wanted).map(|child| Type::of(&child))
}

fn enumeration(die: &Die) -> Enum {
    let enumerator =
        |die: Die| Some(Enumerator { name: die.name()?, value: die.integer(gimli::DW_AT_const_value)? });
    let enumerators: Vec<_> = die.children().filter_map(enumerator).collect();
    // Read from the entries, since asking a type for its kind could lead back to this one.
    let chain = std::iter::successors(Some(die.clone()), |die| die.reference(gimli::DW_AT_type));
    let encoding = chain.take(super::LONGEST_CHAIN).find_map(|die| die.value(gimli::DW_AT_encoding));
    Enum {
        underlying: die.has(gimli::DW_AT_type).then(|| Type::referred_to_by(die)),
        is_signed: match encoding {
            Some(AttributeValue::Encoding(encoding)) => {
                matches!(encoding, gimli::DW_ATE_signed | gimli::DW_ATE_signed_char)
            }
            _ => enumerators.iter().any(|enumerator| enumerator.value < 0),
        },
        is_scoped: die.flag(gimli::DW_AT_enum_class),
        enumerators,
    }
}

fn array(die: &Die) -> Array {
    let is_fortran = die.unit.language() == Language::Fortran;
    let subranges = die.children_tagged(&[gimli::DW_TAG_subrange_type, gimli::DW_TAG_generic_subrange]);
    let mut dimensions: Vec<_> =
        subranges.take(MOST_DIMENSIONS).map(|it| dimension(&it, is_fortran)).collect();
    if dimensions.is_empty() {
        dimensions.push(Dimension { lower: Bound::Constant(0), extent: Extent::Unknown, byte_stride: None });
    }
    let ordering = die.unsigned(gimli::DW_AT_ordering);
    let is_column_major =
        ordering.map_or(is_fortran, |ordering| ordering == u64::from(gimli::DW_ORD_col_major.0));
    let mut element = Type::referred_to_by(die);
    if !is_column_major {
        for inner in dimensions.drain(1..).rev() {
            element = Type::unnamed(TypeKind::Array(Array::row_major(element, inner)));
        }
    }
    Array {
        element,
        dimensions,
        is_column_major,
        is_vector: die.flag(gimli::DW_AT_GNU_vector),
        data_location: Expression::of(die, gimli::DW_AT_data_location),
        allocated: bound(die, gimli::DW_AT_allocated),
        associated: bound(die, gimli::DW_AT_associated),
    }
}

fn dimension(subrange: &Die, is_fortran: bool) -> Dimension {
    let count = bound(subrange, gimli::DW_AT_count).map(Extent::Count);
    Dimension {
        lower: bound(subrange, gimli::DW_AT_lower_bound).unwrap_or(Bound::Constant(is_fortran.into())),
        extent: count
            .or_else(|| bound(subrange, gimli::DW_AT_upper_bound).map(Extent::Upper))
            .unwrap_or(Extent::Unknown),
        byte_stride: bound(subrange, gimli::DW_AT_byte_stride),
    }
}

pub(super) fn bound(die: &Die, attribute: DwAt) -> Option<Bound> {
    let constant = die.integer(attribute).map(|number| Bound::Constant(number as i64));
    let variable = || Some(Bound::Variable(Arc::new(Variable::read(&die.reference(attribute)?))));
    constant.or_else(|| Expression::of(die, attribute).map(Bound::Expression)).or_else(variable)
}

/// An expression in `DW_AT_string_length` gives the place of the length, not the length.
fn string_length(die: &Die) -> Option<Bound> {
    const USUAL_SIZE: u64 = 8;
    if !die.has(gimli::DW_AT_string_length) {
        return bound(die, gimli::DW_AT_byte_size);
    }
    let size = die.unsigned(gimli::DW_AT_string_length_byte_size).unwrap_or(USUAL_SIZE);
    let variable = match die.reference(gimli::DW_AT_string_length) {
        Some(variable) => Variable::read(&variable),
        None => Variable {
            ty: Type::base("integer", BaseKind::Signed, size),
            location: crate::LocationList::of(die, gimli::DW_AT_string_length),
            ..Variable::read(die)
        },
    };
    Some(Bound::Variable(Arc::new(variable)))
}

fn signature(die: &Die) -> Signature {
    let lineage = die.lineage();
    // An optimised instance may have dropped parameters.
    let declared = lineage.dies().iter().find(|die| !die.has(gimli::DW_AT_abstract_origin)).unwrap_or(die);
    let children = declared.children().flat_map(|child| match child.tag() {
        gimli::DW_TAG_GNU_formal_parameter_pack => child.children().collect(),
        _ => vec![child],
    });
    let children: Vec<_> = children.collect();
    let parameters: Vec<_> =
        children.iter().filter(|child| child.tag() == gimli::DW_TAG_formal_parameter).collect();
    Signature {
        returns: Type::declared_by(&lineage),
        has_this: parameters.first().is_some_and(|first| first.flag(gimli::DW_AT_artificial)),
        parameters: parameters.into_iter().map(Type::referred_to_by).collect(),
        is_variadic: children.iter().any(|child| child.tag() == gimli::DW_TAG_unspecified_parameters),
        is_prototyped: lineage.flag(gimli::DW_AT_prototyped) || die.unit.language() != Language::C,
    }
}
