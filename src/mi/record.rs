//! The syntax of MI's output: strings, tuples, lists and whole records.

use std::fmt::{self, Display};

use wavebreak_api::{Address, Space};

use crate::text::clean;

/// `name=value` pairs, in order.
#[derive(Clone, Default)]
pub struct Fields(Vec<String>);

impl Fields {
    pub fn new() -> Fields {
        Fields::default()
    }

    pub fn text(self, name: &str, value: impl Display) -> Fields {
        self.with(name, quoted(&value.to_string()))
    }

    /// Left out if there is none.
    pub fn maybe(self, name: &str, value: Option<impl Display>) -> Fields {
        value.into_iter().fold(self, |fields, value| fields.text(name, value))
    }

    pub fn tuple(self, name: &str, fields: Fields) -> Fields {
        self.with(name, fields.braced())
    }

    /// `name=["a","b"]`
    pub fn texts(self, name: &str, items: impl IntoIterator<Item = impl Display>) -> Fields {
        self.list(name, items.into_iter().map(|item| quoted(&item.to_string())))
    }

    /// `name=[{...},{...}]`
    pub fn tuples(self, name: &str, items: impl IntoIterator<Item = Fields>) -> Fields {
        self.list(name, items.into_iter().map(Fields::braced))
    }

    /// `name=[a=...,a=...]`
    pub fn field_list(self, name: &str, items: impl IntoIterator<Item = Fields>) -> Fields {
        self.list(name, items.into_iter().flat_map(|fields| fields.0))
    }

    /// `name={"a","b"}`, which is outside the grammar, but what older versions have.
    pub fn braced_texts(self, name: &str, items: &[String]) -> Fields {
        self.tuple(name, Fields(items.iter().map(|item| quoted(item)).collect()))
    }

    /// `{...}` with no name, of which the same is true.
    pub fn nameless(mut self, fields: Fields) -> Fields {
        self.0.push(fields.braced());
        self
    }

    pub fn and(mut self, more: Fields) -> Fields {
        self.0.extend(more.0);
        self
    }

    /// A line that begins with `opening`, such as `12^done` or `*stopped`.
    pub fn record(&self, opening: &str) -> String {
        if self.0.is_empty() { format!("{opening}\n") } else { format!("{opening},{}\n", self.0.join(",")) }
    }

    fn list(self, name: &str, items: impl Iterator<Item = String>) -> Fields {
        self.with(name, format!("[{}]", items.collect::<Vec<_>>().join(",")))
    }

    fn with(mut self, name: &str, value: String) -> Fields {
        self.0.push(format!("{name}={value}"));
        self
    }

    fn braced(self) -> String {
        format!("{{{}}}", self.0.join(","))
    }
}

#[derive(Clone, Copy)]
pub enum Stream {
    Console,
    Program,
    Log,
}

impl Stream {
    pub fn record(self, text: &str) -> String {
        let sign = match self {
            Stream::Console => '~',
            Stream::Program => '@',
            Stream::Log => '&',
        };
        format!("{sign}{}\n", quoted(text))
    }
}

/// A C string of nothing but printable ASCII. Its text is safe to show, too.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for byte in clean(text).bytes() {
        match byte {
            b'"' | b'\\' => quoted.extend(['\\', byte.into()]),
            b'\n' => quoted.push_str("\\n"),
            b'\t' => quoted.push_str("\\t"),
            b' '..=b'~' => quoted.push(byte.into()),
            _ => quoted.push_str(&format!("\\{byte:03o}")),
        }
    }
    quoted + "\""
}

/// An address with all its digits.
pub struct Padded(Address);

pub fn padded(address: impl Into<Address>) -> Padded {
    Padded(address.into())
}

impl Display for Padded {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.0.space {
            Space::Global => write!(formatter, "{:#018x}", self.0.offset),
            space => write!(formatter, "{}#{:#018x}", space.name(), self.0.offset),
        }
    }
}
