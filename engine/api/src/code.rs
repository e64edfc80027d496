//! Places in the program's code: source lines, frames, instructions and modules.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Address, CodeAddress, FrameIndex, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceFile {
    /// As the compiler was given it, which is how gdb prints it.
    pub name: String,
    /// Where it was when it was compiled.
    pub path: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: SourceFile,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceText {
    pub lines: Vec<String>,
    /// The file has changed since the program was built, so its lines may not match.
    pub newer_than_program: bool,
}

/// A place in the code as a user names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlaceSpec {
    /// `function` or `file:function`.
    Function { name: String, file: Option<String> },
    /// `file:line`. The file may be any tail of its path.
    Line { file: String, line: u32 },
    /// `*expression`.
    Address { expression: String },
}

impl fmt::Display for PlaceSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            PlaceSpec::Function { name, file: None } => write!(formatter, "{name}"),
            PlaceSpec::Function { name, file: Some(file) } => write!(formatter, "{file}:{name}"),
            PlaceSpec::Line { file, line } => write!(formatter, "{file}:{line}"),
            PlaceSpec::Address { expression } => write!(formatter, "*{expression}"),
        }
    }
}

/// `<name+offset>`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SymbolOffset {
    /// Demangled, with its parameters.
    pub name: String,
    pub offset: u64,
}

/// An instruction's address, with what is known about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub address: CodeAddress,
    pub symbol: Option<SymbolOffset>,
    pub source: Option<SourceLine>,
    pub on_gpu: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub index: FrameIndex,
    pub pc: CodeAddress,
    /// The canonical frame address, where it is known.
    pub address: Option<Address>,
    pub kind: FrameKind,
    pub function: Option<String>,
    pub source: Option<SourceLine>,
    /// The pc is left out when the frame is shown: it is the first of its line, or addresses are hidden.
    pub at_line_start: bool,
    /// The library or code object, when it is not the program itself.
    pub module: Option<String>,
    pub arguments: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FrameKind {
    Call,
    Inlined,
    /// The kernel's entry into a signal handler.
    Signal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stack {
    pub frames: Vec<Frame>,
    pub end: StackEnd,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StackEnd {
    Outermost,
    /// The window ended before the stack did.
    More,
    /// Why the next caller cannot be known.
    Stopped(String),
}

/// Which instructions to disassemble.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CodeRange {
    /// The whole function around an address.
    Function(CodeAddress),
    Between {
        start: CodeAddress,
        end: CodeAddress,
    },
    /// Up to `before` instructions before `address`, and `after` from it on; fewer at a mapping's edge.
    Around {
        address: CodeAddress,
        before: usize,
        after: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub place: Place,
    pub bytes: Vec<u8>,
    pub text: String,
    /// Where a direct branch or call leads.
    pub target: Option<Place>,
}

/// The program, one of its libraries or a GPU code object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModuleInfo {
    /// A path, or a code object's URI.
    pub name: String,
    pub text_start: CodeAddress,
    pub text_end: CodeAddress,
    pub has_debug_info: bool,
    pub on_gpu: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModuleChoice {
    All,
    /// The program, GPU code, and libraries with debug information that are not the system's.
    Own,
    /// The program, and the libraries whose file names begin with one of these.
    Libraries(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProgramInfo {
    pub path: PathBuf,
    pub has_debug_info: bool,
    /// The first line of `main`, unless finding it would take long.
    pub main: Option<SourceLine>,
    /// The symbol of a Fortran main program, where `start` stops rather than in `main`.
    #[serde(default)]
    pub fortran_main: Option<String>,
    /// The GPU architectures that it holds code for.
    pub gpu_architectures: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SymbolKind {
    SourceFile,
    Function,
    Kernel,
    Variable,
    Type,
    /// One of Fortran's.
    Module,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SymbolInfo {
    pub kind: SymbolKind,
    pub name: String,
    pub source: Option<SourceLine>,
    /// As source code would have it, such as `static int twice(int)`.
    pub declaration: Option<String>,
    /// Given for what has no debug information.
    pub address: Option<CodeAddress>,
}

/// Where in the program's files an address lies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SymbolPlace {
    pub symbol: SymbolOffset,
    pub section: Option<String>,
    /// The library or code object, when it is not the program itself.
    pub module: Option<String>,
}

/// One run of a source line's instructions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineCode {
    pub start: Place,
    pub end: Place,
}

/// How a source file was compiled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compilation {
    pub directory: PathBuf,
    pub language: String,
    pub producer: String,
    pub dwarf_version: u16,
}
