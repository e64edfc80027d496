//! The members and elements of a value, for a tree of variables.

use anyhow::Result;
use wavebreak_api::{PrintOptions, ValueShape, Window};

use super::c::lexer::is_word_character;
use crate::value::types::{self, Scalar};
use crate::value::{Collection, Container, Labels, Shape, Style, Target, Value};

/// The most that one request lists.
const MOST_CHILDREN: usize = 100_000;

/// A value, with what it is called in a list and the expression that gives it again.
pub struct Named {
    pub name: String,
    pub expression: String,
    pub value: Value,
}

enum Children {
    None,
    /// What a pointer or an optional leads to.
    Held(Value),
    Elements(Value, u64),
    Collection(Collection),
    Members(Value),
}

fn classify(target: &Target, value: &Value) -> Result<Children> {
    let value = target.referent(value.clone())?;
    if let Some(pointer) = types::as_pointer(&value.ty) {
        return Ok(if types::points_to_data(pointer) && !target.is_null(&value)? {
            Children::Held(target.dereference(&value)?)
        } else {
            Children::None
        });
    }
    if let Some(count) = types::as_array(&value.ty).and_then(|array| array.count()) {
        return Ok(Children::Elements(value, count));
    }
    Ok(match target.container(&value)? {
        Some(Container::Collection(collection)) => Children::Collection(collection),
        Some(Container::String(characters)) => return classify(target, &characters),
        Some(Container::Pointer { pointer, .. }) => return classify(target, &pointer),
        Some(Container::Holder { held, .. }) => held.map_or(Children::None, Children::Held),
        None if types::as_struct(&value.ty).is_some() && Scalar::of(&value.ty).is_none() => {
            Children::Members(value)
        }
        None => Children::None,
    })
}

pub fn shape(target: &Target, value: &Value) -> ValueShape {
    match &value.ty {
        ty if types::as_pointer(ty).is_some() => ValueShape::Pointer,
        ty if types::as_array(ty).is_some() => ValueShape::Array,
        ty if types::as_struct(ty).is_none() || Scalar::of(ty).is_some() => ValueShape::Scalar,
        _ if matches!(target.container(value), Ok(Some(_))) => ValueShape::Container,
        _ => ValueShape::Structure,
    }
}

pub fn count(target: &Target, value: &Value) -> u64 {
    match classify(target, value) {
        Ok(Children::None) | Err(_) => 0,
        Ok(Children::Held(_)) => 1,
        Ok(Children::Elements(_, count)) => count,
        Ok(Children::Collection(collection)) => collection.length,
        Ok(Children::Members(object)) => target.fields(&object).len() as u64,
    }
}

pub fn list(target: &Target, parent: &str, value: &Value, window: Window) -> Result<Vec<Named>> {
    let window = Window { limit: window.limit.min(MOST_CHILDREN), ..window };
    let (marks, selector) = if target.is_fortran { ("%(,:)", '%') } else { (".[]", '.') };
    let is_postfix =
        parent.chars().all(|character| is_word_character(character) || marks.contains(character));
    let parent = if is_postfix { parent.to_owned() } else { format!("({parent})") };
    let member = |name: String, value| Named { expression: format!("{parent}{selector}{name}"), name, value };
    let element = |index: u64, value| Named {
        name: format!("[{index}]"),
        expression: format!("{parent}[{index}]"),
        value,
    };
    match classify(target, value)? {
        Children::None => Ok(Vec::new()),
        Children::Held(value) => Ok(window
            .of([Named { name: format!("*{parent}"), expression: format!("*{parent}"), value }])
            .collect()),
        Children::Members(object) => {
            Ok(window.of(target.fields(&object)).map(|field| member(field.name, field.value)).collect())
        }
        Children::Elements(value, count)
            if target.is_fortran
                && let Some(shape) = Shape::of(&value.ty) =>
        {
            let element = |position| {
                let indices: Vec<_> = shape.indices(position).map(|index| index.to_string()).collect();
                let name = format!("({})", indices.join(","));
                Named { expression: format!("{parent}{name}"), name, value: shape.nth(&value, position) }
            };
            Ok(window.of(0..count).map(element).collect())
        }
        Children::Elements(value, count) => {
            let array = types::as_array(&value.ty).expect("only an array has elements");
            window
                .of(0..count)
                .map(|index| Ok(element(index, target.element(&value, array, index.into())?)))
                .collect()
        }
        Children::Collection(collection) => {
            let first = window.first as u64;
            let child = |(index, value): (u64, Result<Value>)| match collection.labels {
                Labels::None | Labels::Index => Ok(element(index, value?)),
                Labels::Names(names) => Ok(member(names[index as usize].to_owned(), value?)),
                Labels::Key => {
                    let (key, value) = target.key_and_mapped(&value?);
                    let name = format!("[{}]", target.print(&key, &PrintOptions::default(), Style::Listed)?);
                    Ok(Named { name, expression: format!("$_nth({parent}, {index}).second"), value })
                }
            };
            (first..collection.length)
                .zip(collection.elements(target, first))
                .take(window.limit)
                .map(child)
                .collect()
        }
    }
}
