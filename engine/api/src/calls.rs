//! Calls of OpenCL, OpenGL and HIP: their kinds, their errors and their statistics.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    OpenCl,
    /// With OpenGL ES, EGL and GLX.
    OpenGl,
    /// With hiprtc.
    Hip,
}

impl Api {
    pub fn name(self) -> &'static str {
        match self {
            Api::OpenCl => "OpenCL",
            Api::OpenGl => "OpenGL",
            Api::Hip => "HIP",
        }
    }

    /// The word after `catch`, which with `$_` before it also names the variable that holds the error.
    pub fn error_word(self) -> &'static str {
        match self {
            Api::OpenCl => "clerr",
            Api::OpenGl => "glerr",
            Api::Hip => "hiperr",
        }
    }
}

/// What a function does. It may be of several kinds, or of none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Draw,
    /// Gives a vertex, or one of its attributes, by itself.
    Vertex,
    StateChange,
    Get,
    Transfer,
    Launch,
    Synchronise,
    /// Makes, keeps or frees an object or memory.
    Resource,
    /// Concerns a shader, program, module or kernel.
    Program,
    Texture,
    Matrix,
    Deprecated,
}

impl CallKind {
    pub const NAMED: [(CallKind, &str); 12] = [
        (CallKind::Draw, "draw"),
        (CallKind::Vertex, "vertex"),
        (CallKind::StateChange, "state change"),
        (CallKind::Get, "get"),
        (CallKind::Transfer, "transfer"),
        (CallKind::Launch, "launch"),
        (CallKind::Synchronise, "synchronise"),
        (CallKind::Resource, "resource"),
        (CallKind::Program, "program"),
        (CallKind::Texture, "texture"),
        (CallKind::Matrix, "matrix"),
        (CallKind::Deprecated, "deprecated"),
    ];

    pub fn name(self) -> &'static str {
        CallKind::NAMED[self as usize].1
    }
}

/// A call that failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApiError {
    pub api: Api,
    pub function: String,
    /// Each name with its value as it was at the call.
    pub arguments: Vec<(String, String)>,
    /// Of the call. The thread stops after it, which may be on the next line.
    pub source: Option<crate::SourceLine>,
    pub code: i64,
    /// Absent if the tables know no such error.
    pub name: Option<String>,
}

/// What a call acts in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ApiContext {
    /// By its handle.
    OpenGl(u64),
    OpenCl(u64),
    /// The thread's current device.
    Hip(u32),
}

impl fmt::Display for ApiContext {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ApiContext::OpenGl(handle) => write!(formatter, "OpenGL context {handle:#x}"),
            ApiContext::OpenCl(handle) => write!(formatter, "OpenCL context {handle:#x}"),
            ApiContext::Hip(device) => write!(formatter, "HIP device {device}"),
        }
    }
}

/// The calls that end a frame: names of functions, and of families such as `swap`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrameTerminators(pub Vec<String>);

impl Default for FrameTerminators {
    fn default() -> FrameTerminators {
        FrameTerminators(vec!["swap".into()])
    }
}

/// Each list has its largest entry first, but for the batches, which go by style and size.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ApiStatistics {
    pub is_counting: bool,
    pub contexts: Vec<CountedContext>,
    /// The one that the rest is about; `None` is every call, in a context or not.
    pub context: Option<u32>,
    /// How many have ended.
    pub frames: u64,
    pub all_calls: Count,
    pub calls: Vec<FunctionCount>,
    pub types: Vec<KindCount>,
    pub batches: Vec<BatchCount>,
    /// Sentences on what the numbers leave out, or on why counting is slow.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CountedContext {
    /// From 1, in the order of their first calls.
    pub number: u32,
    pub context: ApiContext,
    pub calls: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub total: u64,
    /// Of all calls, batches or vertices, from 0 to 1.
    pub share: f64,
    /// Both are absent until a frame has ended.
    pub last_frame: Option<u64>,
    pub frame_average: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FunctionCount {
    pub function: String,
    pub types: Vec<CallKind>,
    pub calls: Count,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KindCount {
    /// `None` stands for the functions that are of no kind.
    pub kind: Option<CallKind>,
    pub calls: Count,
}

/// The batches of one style whose sizes lie between the same two powers of two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchCount {
    pub style: BatchStyle,
    /// In vertices, as seen.
    pub smallest: u64,
    pub largest: u64,
    pub batches: Count,
    pub vertices: Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BatchStyle {
    /// From `glBegin` to `glEnd`.
    Immediate,
    Arrays,
    Indexed,
    /// Its size is that of all its instances together.
    Instanced,
    /// Each of a call's draws is a batch.
    MultiDraw,
}

impl BatchStyle {
    pub fn name(self) -> &'static str {
        match self {
            BatchStyle::Immediate => "immediate",
            BatchStyle::Arrays => "arrays",
            BatchStyle::Indexed => "indexed",
            BatchStyle::Instanced => "instanced",
            BatchStyle::MultiDraw => "multi-draw",
        }
    }
}
