//! The layouts of libstdc++'s and libc++'s types.
//!
//! Offsets are used rather than members' names: the ABIs fix the offsets while the names change between
//! releases, and clang leaves out the members of `std::string` altogether.

use anyhow::{Result, anyhow, ensure};
use wavebreak_api::Address;
use wavebreak_symbols::{Struct, StructKeyword, TemplateArgument, TypeKind};

use super::walk::{Layout, Links, MOST_NODES, Walk};
use super::{Collection, Container, Labels};
use crate::value::types::{self, BUILTIN};
use crate::value::{Target, Type, Value};

/// No container has this many bytes; one that claims to is not constructed yet.
const IMPOSSIBLE_SIZE: u64 = 1 << 47;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Library {
    Gnu,
    Llvm,
}

/// An object of a class template of the standard library.
struct Object<'a> {
    target: &'a Target<'a>,
    value: &'a Value,
    class: &'a Type,
    library: Library,
    /// Without its namespaces and arguments.
    template: &'a str,
}

pub fn recognise(target: &Target, value: &Value) -> Result<Option<Container>> {
    let Some((library, template)) = types::template_name(&value.ty).and_then(split_namespace) else {
        return Ok(None);
    };
    // Looking for a string's definition would index every library, to no purpose.
    let is_string = template.starts_with("basic_string");
    let class = if is_string { value.ty.stripped().clone() } else { target.modules.resolve(&value.ty) };
    let object = Object { target, value, class: &class, library, template };
    if object.has_stateful_allocator() || class.is_declaration() && !is_string {
        return Ok(None);
    }
    Ok(Some(match template {
        "basic_string" | "basic_string_view" => object.string()?,
        "vector" if types::is_bool(&object.argument(0)?) => object.bit_vector()?,
        "vector" => object.vector()?,
        "array" => object.array()?,
        "span" | "initializer_list" => object.span()?,
        "deque" => object.deque()?,
        "list" => object.list()?,
        "forward_list" => object.forward_list()?,
        "map" | "multimap" | "set" | "multiset" => object.tree()?,
        "unordered_map" | "unordered_multimap" | "unordered_set" | "unordered_multiset" => {
            object.hash_table()?
        }
        "stack" | "queue" | "priority_queue" => return object.adaptor(),
        "pair" => object.pair()?,
        "tuple" => object.tuple(),
        "unique_ptr" => object.unique_pointer()?,
        "shared_ptr" | "weak_ptr" => object.shared_pointer()?,
        "__normal_iterator" | "__wrap_iter" => {
            object.pointer(String::new(), value.part(object.argument(0)?, 0))
        }
        "optional" => object.optional()?,
        "variant" if !object.arguments().is_empty() => object.variant()?,
        "atomic" => {
            Container::Holder { title: object.title()?, held: Some(value.part(object.argument(0)?, 0)) }
        }
        _ => return Ok(None),
    }))
}

fn split_namespace(name: &str) -> Option<(Library, &str)> {
    let (namespace, template) = name.rsplit_once("::")?;
    match namespace {
        "std" | "std::__cxx11" | "__gnu_cxx" => Some((Library::Gnu, template)),
        "std::__1" => Some((Library::Llvm, template)),
        _ => None,
    }
}

fn counted(length: u64) -> String {
    format!("{length} element{}", if length == 1 { "" } else { "s" })
}

impl Object<'_> {
    fn arguments(&self) -> &[TemplateArgument] {
        types::as_struct(self.class).map_or(&[], |class| &class.template_arguments)
    }

    fn argument(&self, index: usize) -> Result<Type> {
        let argument = self.arguments().get(index).map(|argument| argument.ty.clone());
        argument
            .ok_or_else(|| anyhow!("The debug information lacks the arguments of std::{}.", self.template))
    }

    fn has_stateful_allocator(&self) -> bool {
        let is_allocator = |argument: &TemplateArgument| {
            argument.name.as_deref().is_some_and(|name| name.starts_with("_Alloc"))
        };
        let mut allocators = self.arguments().iter().filter(|argument| is_allocator(argument));
        self.class.name().is_some_and(|name| name.contains("polymorphic_allocator"))
            || allocators.any(|allocator| {
                !allocator.ty.is_declaration() && allocator.ty.size().is_some_and(|size| size > 1)
            })
    }

    fn title(&self) -> Result<String> {
        Ok(format!("std::{}<{}>", self.template, self.argument(0)?))
    }

    /// `gnu` in libstdc++ and `llvm` in libc++.
    fn either<T>(&self, gnu: T, llvm: T) -> T {
        if self.library == Library::Gnu { gnu } else { llvm }
    }

    fn size(&self) -> Result<u64> {
        self.target.size_of(self.class)
    }

    fn number(&self, ty: &Type, offset: u64) -> Result<u64> {
        self.target.bits(&self.value.part(ty.clone(), offset)).map(|bits| bits as u64)
    }

    fn word(&self, offset: u64) -> Result<u64> {
        self.number(&BUILTIN.unsigned_long, offset)
    }

    fn address(&self, offset: u64) -> Result<Address> {
        self.target.pointed_address(&self.value.part(BUILTIN.unsigned_long.clone(), offset))
    }

    fn check(&self, is_sane: bool) -> Result<()> {
        ensure!(is_sane, "the std::{} is not constructed, or is damaged", self.template);
        Ok(())
    }

    fn array_at(&self, element: &Type, start: Address, length: u64) -> Result<Value> {
        self.check(length.saturating_mul(self.target.size_of(element)?) < IMPOSSIBLE_SIZE)?;
        Ok(Value::in_memory(element.array_of(length), start))
    }

    fn collection(
        &self,
        title: String,
        length: u64,
        element: Type,
        layout: Layout,
        labels: Labels,
    ) -> Result<Container> {
        self.check(length < IMPOSSIBLE_SIZE)?;
        Ok(Container::Collection(Collection { title, length, element, layout, labels }))
    }

    fn pointer(&self, title: String, pointer: Value) -> Container {
        Container::Pointer { title, pointer }
    }

    fn string(&self) -> Result<Container> {
        let name = self.class.name().unwrap_or_default();
        let character = name.split(['<', ',', '>']).nth(1).and_then(|character| BUILTIN.named(character));
        let character = character.cloned().map_or_else(|| self.argument(0), Ok)?;
        let (start, length) = match self.library {
            _ if self.template == "basic_string_view" => {
                (self.address(self.either(8, 0))?, self.word(self.either(0, 8))?)
            }
            Library::Gnu if name.starts_with("std::__cxx11") => (self.address(0)?, self.word(8)?),
            // The copy-on-write string of the old ABI has its length before its characters.
            Library::Gnu => (
                self.address(0)?,
                self.target.pointer_at(self.address(0)?.plus(24u64.wrapping_neg()))?.offset,
            ),
            Library::Llvm => match self.number(&BUILTIN.unsigned_char, 0)? {
                tag if tag & 1 == 1 => (self.address(16)?, self.word(8)?),
                tag => {
                    self.check(tag >> 1 < 24)?;
                    let inside =
                        self.value.part(character.array_of(tag >> 1), self.target.size_of(&character)?);
                    return Ok(Container::String(inside));
                }
            },
        };
        self.array_at(&character, start, length).map(Container::String)
    }

    fn vector(&self) -> Result<Container> {
        let element = self.argument(0)?;
        let (start, end, limit) = (self.word(0)?, self.word(8)?, self.word(16)?);
        let size = self.target.size_of(&element)?.max(1);
        self.check(start <= end && end <= limit)?;
        let (length, capacity) = ((end - start) / size, (limit - start) / size);
        let layout = Layout::Array(self.array_at(&element, self.address(0)?, length)?);
        self.collection(
            format!("std::vector of length {length}, capacity {capacity}"),
            length,
            element,
            layout,
            Labels::None,
        )
    }

    fn bit_vector(&self) -> Result<Container> {
        let bits_up_to =
            |offset| Ok::<_, anyhow::Error>(self.word(offset)?.wrapping_sub(self.word(0)?).wrapping_mul(8));
        let (length, capacity) = match self.library {
            Library::Gnu => {
                (bits_up_to(16)?.wrapping_add(self.number(&BUILTIN.unsigned, 24)?), bits_up_to(32)?)
            }
            Library::Llvm => (self.word(8)?, self.word(16)?.wrapping_mul(64)),
        };
        let title = format!("std::vector<bool> of length {length}, capacity {capacity}");
        self.collection(title, length, BUILTIN.bool.clone(), Layout::Bits(self.address(0)?), Labels::None)
    }

    fn constant_argument(&self, index: usize) -> u64 {
        self.arguments().get(index).and_then(|argument| argument.value).unwrap_or(0) as u64
    }

    fn array(&self) -> Result<Container> {
        let (element, length) = (self.argument(0)?, self.constant_argument(1));
        let layout = Layout::Array(self.value.retyped(element.array_of(length)));
        self.collection(String::new(), length, element, layout, Labels::None)
    }

    fn span(&self) -> Result<Container> {
        let element = self.argument(0)?;
        let length = if self.size()? > 8 { self.word(8)? } else { self.constant_argument(1) };
        let layout = Layout::Array(self.array_at(&element, self.address(0)?, length)?);
        self.collection(
            format!("std::{} of length {length}", self.template),
            length,
            element,
            layout,
            Labels::None,
        )
    }

    fn deque(&self) -> Result<Container> {
        let element = self.argument(0)?;
        let size = self.target.size_of(&element)?.max(1);
        let per_block = self.either((512 / size).max(1), (4096 / size).max(16));
        let distance = |from, to| Ok::<_, anyhow::Error>(self.word(to)?.wrapping_sub(self.word(from)?));
        let (table, skipped, length) = match self.library {
            // Two iterators, at 16 and 48, each of: element, block's start, block's end, table entry.
            Library::Gnu => {
                let skipped = distance(24, 16)? / size;
                let end =
                    (distance(40, 72)? / 8).wrapping_mul(per_block).wrapping_add(distance(56, 48)? / size);
                (self.address(40)?, skipped, end.wrapping_sub(skipped))
            }
            Library::Llvm => (self.address(8)?, self.word(32)?, self.word(40)?),
        };
        let layout = Layout::Blocks { table, per_block, skipped };
        self.collection(format!("std::deque with {}", counted(length)), length, element, layout, Labels::None)
    }

    /// A container of nodes, each with `header` bytes before its element.
    fn nodes(&self, length: u64, first: Address, header: u64, links: Links) -> Result<Container> {
        let (element, labels) = match self.template.ends_with("map") {
            true => (self.pair_type()?, Labels::Key),
            false => (self.argument(0)?, Labels::Index),
        };
        let value_offset = header.next_multiple_of(self.target.alignment_of(&element));
        let title = format!("std::{} with {}", self.template, counted(length));
        self.collection(title, length, element, Layout::Nodes { first, value_offset, links }, labels)
    }

    /// The debug information need not name a map's `value_type`, so it is laid out here.
    fn pair_type(&self) -> Result<Type> {
        let (key, mapped) = (self.argument(0)?, self.argument(1)?);
        self.check(self.target.size_of(&key)?.max(self.target.size_of(&mapped)?) < IMPOSSIBLE_SIZE)?;
        let offset = self.target.size_of(&key)?.next_multiple_of(self.target.alignment_of(&mapped));
        let size = offset + self.target.size_of(&mapped)?;
        let name = format!("std::pair<const {key}, {mapped}>");
        let packed =
            types::record(&name, StructKeyword::Struct, [("first".into(), key), ("second".into(), mapped)]);
        let mut description: Struct = types::as_struct(&packed).expect("a record is a struct").clone();
        description.members[1].bit_offset = offset * 8;
        Ok(Type::new(Some(&name), Some(size), TypeKind::Struct(description)))
    }

    fn list(&self) -> Result<Container> {
        let next = self.either(0, 8);
        self.nodes(self.word(16)?, self.address(next)?, 16, Links::List { next })
    }

    fn forward_list(&self) -> Result<Container> {
        let (first, links) = (self.address(0)?, Links::List { next: 0 });
        let (mut walk, mut node, mut length) = (Walk::new(links), first, 0);
        while node.offset != 0 {
            self.check(length < MOST_NODES)?;
            (node, length) = (walk.step_from(self.target, node)?, length + 1);
        }
        self.nodes(length, first, 8, links)
    }

    /// In libstdc++ a comparator or a hasher comes first, so the rest is found from the end.
    fn before_end(&self, bytes: u64) -> Result<u64> {
        self.size().map(|size| size.wrapping_sub(bytes))
    }

    fn tree(&self) -> Result<Container> {
        match self.library {
            Library::Gnu => {
                let (length, leftmost) =
                    (self.word(self.before_end(8)?)?, self.address(self.before_end(24)?)?);
                self.nodes(length, leftmost, 32, Links::Tree { parent: 8, left: 16, right: 24 })
            }
            Library::Llvm => self.nodes(
                self.word(16)?,
                self.address(0)?,
                25,
                Links::Tree { left: 0, right: 8, parent: 16 },
            ),
        }
    }

    fn hash_table(&self) -> Result<Container> {
        let first = self.either(self.before_end(40)?, 16);
        self.nodes(
            self.word(first.wrapping_add(8))?,
            self.address(first)?,
            self.either(8, 16),
            Links::List { next: 0 },
        )
    }

    fn named(&self, object: &Value, name: &str) -> Result<Value> {
        let member = self.target.member(object, name)?;
        member.ok_or_else(|| anyhow!("This library's std::{} is not understood; try print/r.", self.template))
    }

    fn adaptor(&self) -> Result<Option<Container>> {
        let wrapped = self.named(self.value, "c")?;
        let is_sequence = types::template_name(&wrapped.ty)
            .is_some_and(|name| ["vector", "deque", "list"].contains(&types::short_name(name)));
        let mut inner = if is_sequence { self.target.container(&wrapped)? } else { None };
        if let Some(Container::Collection(collection)) = &mut inner {
            collection.title = format!("std::{} wrapping: {}", self.template, collection.title);
        }
        Ok(inner)
    }

    fn values(&self, title: &str, values: Vec<Value>, labels: Labels) -> Container {
        let (title, length, element) = (title.to_owned(), values.len() as u64, Type::void());
        Container::Collection(Collection { title, length, element, layout: Layout::Values(values), labels })
    }

    fn pair(&self) -> Result<Container> {
        let halves = vec![self.named(self.value, "first")?, self.named(self.value, "second")?];
        Ok(self.values("", halves, Labels::Names(&["first", "second"])))
    }

    /// Each element is in a base class whose first template argument is its index.
    fn tuple(&self) -> Container {
        let implementation = self.either(None, self.named(self.value, "__base_").ok());
        let leaf = |part: Value| {
            let template = types::short_name(types::template_name(&part.ty)?);
            let class =
                types::as_struct(&part.ty).filter(|_| matches!(template, "_Head_base" | "__tuple_leaf"))?;
            let [index, element, ..] = &class.template_arguments[..] else { return None };
            Some((index.value?, part.part(element.ty.clone(), 0)))
        };
        let parts = self.target.subobjects(implementation.as_ref().unwrap_or(self.value));
        let mut leaves: Vec<_> = parts.into_iter().filter_map(leaf).collect();
        leaves.sort_by_key(|(index, _)| *index);
        self.values(
            "std::tuple containing",
            leaves.into_iter().map(|(_, value)| value).collect(),
            Labels::Index,
        )
    }

    /// What a smart pointer holds, `offset` bytes in.
    fn raw_pointer(&self, offset: u64) -> Result<Value> {
        let owned = self.argument(0)?;
        let pointee = types::without_array(&owned);
        Ok(self.value.part(pointee.pointer_to(None), offset))
    }

    fn unique_pointer(&self) -> Result<Container> {
        Ok(self.pointer(self.title()?, self.raw_pointer(self.either(self.before_end(8)?, 0))?))
    }

    fn shared_pointer(&self) -> Result<Container> {
        let control = self.address(8)?;
        let count =
            |ty: &Type, offset| self.target.integer(&Value::in_memory(ty.clone(), control.plus(offset)));
        let (owners, references) = match self.library {
            _ if control.offset == 0 => {
                return Ok(self.pointer(format!("{} (empty)", self.title()?), self.raw_pointer(0)?));
            }
            Library::Gnu => (count(&BUILTIN.int, 8)?, count(&BUILTIN.int, 12)?),
            Library::Llvm => (count(&BUILTIN.long, 8)? + 1, count(&BUILTIN.long, 16)? + 1),
        };
        let pointer = self.raw_pointer(0)?;
        // The owners together hold one reference.
        Ok(match owners {
            0 => self.pointer(
                format!("{} (expired, weak count {references})", self.title()?),
                Value::of_bits(pointer.ty, 0),
            ),
            _ => self.pointer(
                format!("{} (use count {owners}, weak count {})", self.title()?, references - 1),
                pointer,
            ),
        })
    }

    fn optional(&self) -> Result<Container> {
        let held = self.argument(0)?;
        let engaged = self.target.types_only || self.number(&BUILTIN.bool, self.target.size_of(&held)?)? != 0;
        Ok(Container::Holder { title: self.title()?, held: engaged.then(|| self.value.part(held, 0)) })
    }

    fn variant(&self) -> Result<Container> {
        let index = match self.library {
            Library::Gnu => self.named(self.value, "_M_index")?,
            Library::Llvm => self.named(&self.named(self.value, "__impl_")?, "__index")?,
        };
        let index = self.target.bits(&index)? as usize;
        Ok(match self.argument(index) {
            Ok(held) => Container::Holder {
                title: format!("std::variant [index {index}]"),
                held: Some(self.value.part(held, 0)),
            },
            Err(_) => Container::Holder { title: "std::variant".into(), held: None },
        })
    }
}
