//! One model of types for C, C++ and Fortran.
//!
//! A [`Type`] is a cheap handle whose description is read on first use, so types may refer to each other
//! in circles. Damaged information can make any of these chains endless: bound every walk.

mod read;
mod spelling;

use std::fmt;
use std::sync::{Arc, OnceLock};

use wavebreak_api::{SourceLine, Space};

use crate::dwarf::DieHandle;
use crate::{Expression, Language, Variable};

/// No real type has more typedefs, qualifiers, pointers and dimensions in a row.
const LONGEST_CHAIN: usize = 64;
const POINTER_SIZE: u64 = 8;

#[derive(Clone)]
pub struct Type(Arc<Node>);

struct Node {
    /// `None` for a type that the debugger made up.
    die: Option<DieHandle>,
    name: OnceLock<Option<String>>,
    description: OnceLock<Description>,
    methods: OnceLock<Vec<Method>>,
}

struct Description {
    kind: TypeKind,
    stated_size: Option<u64>,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Void,
    Base(BaseKind),
    Pointer(Pointer),
    /// To a data member, or to a method when `target` is a function.
    MemberPointer {
        class: Type,
        target: Type,
    },
    Qualified {
        qualifier: Qualifier,
        target: Type,
    },
    Typedef(Type),
    /// A struct, class, union or Fortran derived type.
    Struct(Struct),
    Enum(Enum),
    Array(Array),
    Function(Signature),
    /// Fortran's `character(len)`; the length is in bytes.
    String {
        length: Option<Bound>,
    },
    /// Why the type cannot be understood.
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaseKind {
    Boolean,
    Signed,
    Unsigned,
    SignedChar,
    UnsignedChar,
    /// `char8_t`, `char16_t` and `char32_t`.
    Unicode,
    /// The size and the name (`long double`, `__float128`, `__bf16`) tell the format.
    Float,
    Complex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qualifier {
    Const,
    Volatile,
    Restrict,
    Atomic,
}

#[derive(Clone, Debug)]
pub struct Pointer {
    pub target: Type,
    pub kind: PointerKind,
    /// When the compiler names one. Otherwise it is global on the host and generic on a GPU.
    pub space: Option<Space>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointerKind {
    Pointer,
    Reference,
    RvalueReference,
}

#[derive(Clone, Debug)]
pub struct Struct {
    pub keyword: StructKeyword,
    /// Nothing but the name is known here: see [`crate::ModuleMap::resolve`].
    pub is_declaration: bool,
    pub bases: Vec<BaseClass>,
    pub members: Vec<Member>,
    pub static_members: Vec<StaticMember>,
    /// With parameter packs flattened.
    pub template_arguments: Vec<TemplateArgument>,
    /// Whether calls pass it by hidden reference, when the compiler says.
    pub passed_by_reference: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StructKeyword {
    Struct,
    Class,
    Union,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Public,
    Protected,
    Private,
}

#[derive(Clone, Debug)]
pub struct BaseClass {
    pub ty: Type,
    pub offset: BaseOffset,
    pub is_virtual: bool,
    pub access: Access,
}

#[derive(Clone, Debug)]
pub enum BaseOffset {
    Bytes(u64),
    /// Yields the base's address when the object's address is pushed first.
    Computed(Expression),
}

#[derive(Clone, Debug)]
pub struct Member {
    /// `None` for an anonymous struct or union.
    pub name: Option<String>,
    pub ty: Type,
    /// From the start of the object to the member's lowest bit.
    pub bit_offset: u64,
    /// Set for a bit-field.
    pub bit_size: Option<u64>,
    /// Made by the compiler, as the vtable pointer is.
    pub is_artificial: bool,
    pub access: Access,
}

#[derive(Clone, Debug)]
pub struct StaticMember {
    /// Its location is known only for a constant: see [`crate::ModuleMap::find_global`].
    pub variable: Variable,
    /// How many ordinary members are declared before it.
    pub position: usize,
    pub access: Access,
}

#[derive(Clone, Debug)]
pub struct Method {
    pub name: String,
    pub linkage_name: Option<String>,
    /// A function type.
    pub ty: Type,
    pub is_virtual: bool,
    pub vtable_slot: Option<u64>,
    pub is_artificial: bool,
    /// Written `= default` in the class, or `= delete`.
    pub is_defaulted_or_deleted: bool,
    pub access: Access,
}

#[derive(Clone, Debug)]
pub struct TemplateArgument {
    pub name: Option<String>,
    /// The argument itself, or the type of its value.
    pub ty: Type,
    pub value: Option<i128>,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub underlying: Option<Type>,
    pub is_signed: bool,
    /// `enum class`.
    pub is_scoped: bool,
    pub enumerators: Vec<Enumerator>,
}

#[derive(Clone, Debug)]
pub struct Enumerator {
    /// Without its scope.
    pub name: String,
    pub value: i128,
}

#[derive(Clone, Debug)]
pub struct Array {
    pub element: Type,
    /// In source order. A row-major array has exactly one: `int[2][3]` is an array of arrays.
    pub dimensions: Vec<Dimension>,
    pub is_column_major: bool,
    /// A SIMD vector, such as `float __attribute__((vector_size(16)))`.
    pub is_vector: bool,
    /// Where the elements are, when the object itself is only a descriptor.
    pub data_location: Option<Expression>,
    /// Zero when a Fortran allocatable has no storage.
    pub allocated: Option<Bound>,
    /// Zero when a Fortran pointer points nowhere.
    pub associated: Option<Bound>,
}

#[derive(Clone, Debug)]
pub struct Dimension {
    pub lower: Bound,
    pub extent: Extent,
    pub byte_stride: Option<Bound>,
}

#[derive(Clone, Debug)]
pub enum Extent {
    Count(Bound),
    /// The last index.
    Upper(Bound),
    Unknown,
}

/// A number that may be known only at run time.
#[derive(Clone, Debug)]
pub enum Bound {
    Constant(i64),
    /// The value that this leaves on the stack; it may push the object's address.
    Expression(Expression),
    /// The value of this variable.
    Variable(Arc<Variable>),
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub returns: Type,
    /// With `this` first when `has_this` is set.
    pub parameters: Vec<Type>,
    pub has_this: bool,
    pub is_variadic: bool,
    pub is_prototyped: bool,
}

impl Type {
    /// A type that no debug information describes. The size may be left out where it follows from the kind.
    pub fn new(name: Option<&str>, size: Option<u64>, kind: TypeKind) -> Type {
        Type(Arc::new(Node {
            die: None,
            name: name.map(str::to_owned).into(),
            description: Description { kind, stated_size: size }.into(),
            methods: OnceLock::new(),
        }))
    }

    /// One whose size follows from its kind.
    pub fn unnamed(kind: TypeKind) -> Type {
        Type::new(None, None, kind)
    }

    pub fn void() -> Type {
        Type::new(Some("void"), None, TypeKind::Void)
    }

    pub fn base(name: &str, kind: BaseKind, size: u64) -> Type {
        Type::new(Some(name), Some(size), TypeKind::Base(kind))
    }

    pub fn pointer_to(&self, space: Option<Space>) -> Type {
        let pointer = Pointer { target: self.clone(), kind: PointerKind::Pointer, space };
        Type::unnamed(TypeKind::Pointer(pointer))
    }

    pub fn array_of(&self, count: u64) -> Type {
        let extent = Extent::Count(Bound::Constant(count as i64));
        let dimension = Dimension { lower: Bound::Constant(0), extent, byte_stride: None };
        Type::unnamed(TypeKind::Array(Array::row_major(self.clone(), dimension)))
    }

    pub fn kind(&self) -> &TypeKind {
        &self.description().kind
    }

    /// With its namespaces and template arguments, and without a keyword. [`fmt::Display`] spells any type.
    pub fn name(&self) -> Option<&str> {
        self.0.name.get_or_init(|| self.die()?.qualified_name().map(spelling::customary)).as_deref()
    }

    /// In bytes. `None` for void, a function, run-time bounds, or a type that its module only declares.
    pub fn size(&self) -> Option<u64> {
        let (mut ty, mut count) = (self.clone(), 1u64);
        for _ in 0..LONGEST_CHAIN {
            if let Some(size) = ty.description().stated_size {
                return size.checked_mul(count);
            }
            ty = match ty.kind() {
                TypeKind::Pointer(pointer) => return pointer.size().checked_mul(count),
                TypeKind::MemberPointer { target, .. } => {
                    let is_method = matches!(target.stripped().kind(), TypeKind::Function(_));
                    return count.checked_mul(POINTER_SIZE * if is_method { 2 } else { 1 });
                }
                TypeKind::Qualified { target, .. } | TypeKind::Typedef(target) => target.clone(),
                TypeKind::Enum(enumeration) => enumeration.underlying.clone()?,
                TypeKind::Array(array) => {
                    count = count.checked_mul(array.count()?)?;
                    array.element.clone()
                }
                TypeKind::Struct(_) => ty.definition_in_module()?,
                _ => return None,
            };
        }
        None
    }

    /// Without its outer typedefs and qualifiers.
    pub fn stripped(&self) -> &Type {
        let mut ty = self;
        for _ in 0..LONGEST_CHAIN {
            match ty.kind() {
                TypeKind::Qualified { target, .. } | TypeKind::Typedef(target) => ty = target,
                _ => return ty,
            }
        }
        static CIRCULAR: OnceLock<Type> = OnceLock::new();
        CIRCULAR.get_or_init(|| Type::unknown("it is defined as itself"))
    }

    pub fn is_declaration(&self) -> bool {
        matches!(self.kind(), TypeKind::Struct(Struct { is_declaration: true, .. }))
    }

    /// The member functions that a struct declares.
    pub fn methods(&self) -> &[Method] {
        self.0.methods.get_or_init(|| self.die().map(|die| read::methods(&die)).unwrap_or_default())
    }

    /// A type or typedef declared inside this struct, such as `value_type`.
    pub fn nested_type(&self, name: &str) -> Option<Type> {
        read::nested_type(&self.die()?, name)
    }

    /// Where the elements or the characters are, when the object itself is only a descriptor.
    pub fn data_location(&self) -> Option<Expression> {
        let ty = self.stripped();
        match ty.kind() {
            TypeKind::Array(array) => array.data_location.clone(),
            _ => Expression::of(&ty.die()?, gimli::DW_AT_data_location),
        }
    }

    /// That of an assumed-rank array, whose one dimension describes each, given its number.
    pub fn rank(&self) -> Option<Bound> {
        read::bound(&self.stripped().die()?, gimli::DW_AT_rank)
    }

    pub fn declaration(&self) -> Option<SourceLine> {
        self.die()?.declaration()
    }

    /// `None` for a made-up type, or one that units of any language may share.
    pub fn language(&self) -> Option<Language> {
        self.die()?.unit.stated_language()
    }

    /// The same handle, which is cheaper and stricter than comparing spellings.
    pub fn is_identical_to(&self, other: &Type) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn unknown(reason: &str) -> Type {
        Type::unnamed(TypeKind::Unknown(reason.to_owned()))
    }

    fn die(&self) -> Option<crate::dwarf::Die<'_>> {
        self.0.die.as_ref()?.get()
    }

    fn description(&self) -> &Description {
        self.0.description.get_or_init(|| read::describe(self.die()))
    }

    /// The definition of a declared struct, from another unit of the same module.
    pub(crate) fn definition_in_module(&self) -> Option<Type> {
        self.0.die.as_ref()?.info().find_definition(self.name()?)
    }
}

impl Pointer {
    /// Local and private addresses have 32 bits.
    pub fn size(&self) -> u64 {
        match self.space {
            Some(Space::Local | Space::PrivateLane | Space::PrivateWave) => 4,
            _ => POINTER_SIZE,
        }
    }
}

impl Array {
    pub fn row_major(element: Type, dimension: Dimension) -> Array {
        Array {
            element,
            dimensions: vec![dimension],
            is_column_major: false,
            is_vector: false,
            data_location: None,
            allocated: None,
            associated: None,
        }
    }

    /// The number of elements in all dimensions, when every bound is constant.
    pub fn count(&self) -> Option<u64> {
        self.dimensions.iter().try_fold(1u64, |count, dimension| count.checked_mul(dimension.count()?))
    }
}

impl Dimension {
    /// When the bounds are constant.
    pub fn count(&self) -> Option<u64> {
        let count = match (&self.lower, &self.extent) {
            (_, Extent::Count(Bound::Constant(count))) => *count,
            (Bound::Constant(lower), Extent::Upper(Bound::Constant(upper))) => {
                upper.checked_sub(*lower)?.checked_add(1)?
            }
            _ => return None,
        };
        Some(count.max(0) as u64)
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Type({self})")
    }
}
