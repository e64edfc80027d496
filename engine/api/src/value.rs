//! Values of variables and expressions, ready to be shown.

use serde::{Deserialize, Serialize};

use crate::Address;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Value {
    /// A variable's or member's name, an element's `[index]`, or the expression as typed.
    pub name: String,
    /// Gives this value again in the same frame: for watching, assigning, and listing children.
    pub expression: String,
    pub type_name: String,
    /// As gdb prints it; for a value that cannot be known, the reason in angle brackets.
    pub text: String,
    pub available: bool,
    /// Present for an arithmetic value.
    pub number: Option<f64>,
    /// Where it is, if it is in memory.
    pub address: Option<Address>,
    /// How many members or elements it has; 1 for a pointer that can be followed.
    pub children: u64,
    pub shape: ValueShape,
    pub assignable: bool,
    /// `N` of `$N`, if it was added to the value history.
    pub history: Option<usize>,
}

/// What kind of children a value has, if it has any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ValueShape {
    #[default]
    Scalar,
    Pointer,
    Array,
    Structure,
    /// A library's type that is shown as its contents, such as a `std::vector`.
    Container,
}

/// An argument in a dispatch's argument block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelArgument {
    pub offset: u64,
    pub size: u64,
    pub value: Value,
}

/// One of Fortran's, as a procedure declares it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommonBlock {
    pub name: String,
    pub variables: Vec<Value>,
}

/// How values are written: gdb's `set print` and a format letter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PrintOptions {
    /// The letter of `print/x`.
    pub format: Option<char>,
    pub pretty: bool,
    /// `None` is unlimited.
    pub max_elements: Option<usize>,
    pub repeat_threshold: Option<usize>,
    /// `set print object`: show an object as the class that it really has.
    pub dynamic_types: bool,
    /// Show the number in a pointer or reference, and not only what it leads to.
    pub addresses: bool,
    pub static_members: bool,
    /// End a `char` array at its first zero.
    pub null_stop: bool,
    pub array_indexes: bool,
    /// `set output-radix 16`.
    pub hexadecimal: bool,
    /// Show a library's types member by member rather than as their contents.
    pub raw: bool,
}

impl Default for PrintOptions {
    fn default() -> PrintOptions {
        PrintOptions {
            format: None,
            pretty: false,
            max_elements: Some(200),
            repeat_threshold: Some(10),
            dynamic_types: false,
            addresses: true,
            static_members: true,
            null_stop: false,
            array_indexes: false,
            hexadecimal: false,
            raw: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VariableKind {
    Arguments,
    Locals,
}

/// What an evaluation may do besides giving a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// `print`: may change the program, and adds the value to the history.
    Print,
    /// `set var` and `output`: may change the program.
    Execute,
    /// A pane or a hover: assignments and calls are refused.
    Observe,
}

/// How much to say about a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TypeDetail {
    /// `whatis`.
    Name,
    /// `ptype`.
    Definition,
    /// `ptype/o`: with offsets and sizes.
    Layout,
}

/// The names that are not found by searching a module's symbols.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NameKind {
    /// The frame's variables, the members of `this` and HIP's built-in variables.
    Local,
    /// Registers and convenience variables, without their `$`.
    Dollar,
    /// Only the convenience variables that have a value.
    Convenience,
    /// What may follow `.` or `->` after this expression.
    MemberOf(String),
}

/// The output of `x`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemoryDump {
    pub rows: Vec<MemoryRow>,
    /// Where a bare `x` goes on.
    pub next: Address,
    /// Why it ended early.
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemoryRow {
    pub address: Address,
    pub symbol: Option<crate::SymbolOffset>,
    pub cells: Vec<String>,
}
