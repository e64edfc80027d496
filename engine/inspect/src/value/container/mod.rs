//! Library types that stand for their contents: strings, containers, smart pointers and HIP's vectors.

mod hip;
mod standard;
mod walk;

use anyhow::{Result, bail};

pub use walk::Layout;

use super::types::{self, as_pointer};
use super::{Target, Type, Value};

pub enum Container {
    /// Its characters, as an array.
    String(Value),
    Collection(Collection),
    /// A smart pointer or an iterator.
    Pointer {
        title: String,
        pointer: Value,
    },
    /// An optional, a variant or an atomic.
    Holder {
        title: String,
        held: Option<Value>,
    },
}

pub struct Collection {
    /// Such as `std::map with 2 elements`; empty where the braces say enough.
    pub title: String,
    pub length: u64,
    pub element: Type,
    pub layout: Layout,
    pub labels: Labels,
}

/// What is written before each element.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Labels {
    None,
    Index,
    /// The elements are pairs.
    Key,
    Names(&'static [&'static str]),
}

impl Container {
    /// What `*` gives.
    pub fn held(self, target: &Target) -> Result<Value> {
        match self {
            Container::Pointer { pointer, .. } => target.dereference(&pointer),
            Container::Holder { held: Some(held), .. } => Ok(held),
            Container::Holder { title, held: None } => bail!("The {title} holds no value."),
            _ => bail!("Attempt to take contents of a non-pointer value."),
        }
    }

    pub fn length(&self) -> Option<u64> {
        match self {
            Container::String(characters) => types::as_array(&characters.ty)?.count(),
            Container::Collection(collection) => Some(collection.length),
            _ => None,
        }
    }

    /// The elements as one array, if they lie side by side.
    pub fn array(&self) -> Option<&Value> {
        match self {
            Container::String(array) => Some(array),
            Container::Collection(Collection { layout: Layout::Array(array), .. }) => Some(array),
            _ => None,
        }
    }

    pub fn is_short_vector(&self) -> bool {
        matches!(
            self,
            Container::Collection(Collection { labels: Labels::Names(_), layout: Layout::Array(_), .. })
        )
    }

    pub fn truth(&self, target: &Target) -> Result<Option<bool>> {
        Ok(match self {
            Container::Pointer { pointer, .. } => Some(!target.is_null(pointer)?),
            Container::Holder { held, .. } => Some(held.is_some()),
            _ => None,
        })
    }

    /// The element at a position, counted from 0.
    pub fn nth(&self, target: &Target, index: i128) -> Result<Value> {
        if let Container::Pointer { pointer, .. } = self
            && let Some(description) = as_pointer(&pointer.ty)
        {
            return target.dereference(&target.advanced(pointer, description, index)?);
        }
        let Some(length) = self.length() else { bail!("The value has no elements.") };
        if !(0..length.into()).contains(&index) && !target.types_only {
            bail!("Index {index} is out of range: there are {length} elements.");
        }
        match self {
            Container::Collection(collection) => collection.nth(target, index as u64),
            Container::String(characters) => {
                let first = target.dereference(characters)?;
                Ok(characters.part(first.ty.clone(), (index as u64).wrapping_mul(target.size_of(&first.ty)?)))
            }
            _ => unreachable!("only strings and collections have a length"),
        }
    }
}

impl Target<'_> {
    /// `None` for any type that is not one of the libraries'.
    pub fn container(&self, value: &Value) -> Result<Option<Container>> {
        if types::as_struct(&value.ty).is_none() {
            return Ok(None);
        }
        match hip::vector(value) {
            Some(collection) => Ok(Some(Container::Collection(collection))),
            None => standard::recognise(self, value),
        }
    }

    /// The halves of an element of a collection whose labels are keys.
    pub fn key_and_mapped(&self, pair: &Value) -> (Value, Value) {
        match types::as_struct(&pair.ty).map(|description| &description.members[..]) {
            Some([key, mapped]) => (pair.field(key), pair.field(mapped)),
            _ => unreachable!("the type of a map's elements is made here"),
        }
    }

    /// The element type and count of `float4` and its like.
    pub(super) fn vector_layout(&self, ty: &Type) -> Option<(Type, u64)> {
        hip::vector(&Value::of_bits(ty.clone(), 0)).map(|vector| (vector.element, vector.length))
    }
}
