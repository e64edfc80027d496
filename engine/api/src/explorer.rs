//! The objects that a program has made through OpenCL, OpenGL and HIP.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Address, Api, SourceFile, SourceLine, TaskNumber};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exploration {
    /// Contexts, devices and modules, each with what it holds.
    pub objects: Vec<ApiObject>,
    /// The APIs in use of which objects may be missing.
    pub gaps: Vec<(Api, TrackingGap)>,
}

impl Exploration {
    /// Every object with its depth, each before those that it holds.
    pub fn flattened(&self) -> Vec<(usize, &ApiObject)> {
        let mut pending: Vec<_> = self.objects.iter().rev().map(|object| (0, object)).collect();
        let mut flat = Vec::new();
        while let Some((depth, object)) = pending.pop() {
            pending.extend(object.children.iter().rev().map(|child| (depth + 1, child)));
            flat.push((depth, object));
        }
        flat
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrackingGap {
    /// `set track-objects off`.
    Off,
    /// It began when the program may have had objects already.
    BeganLate,
    /// It ended after so many calls, as they came fast enough to slow the program.
    GaveUp { calls: u64 },
    /// A core file has no record of calls.
    CoreFile,
}

/// When the calls that make and free objects are followed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObjectTracking {
    /// For as long as that does not slow the program.
    #[default]
    Auto,
    On,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObjectKind {
    Context,
    Device,
    Queue,
    Stream,
    Program,
    Module,
    Kernel,
    Buffer,
    Allocation,
}

impl ObjectKind {
    pub const NAMED: [(&str, ObjectKind); 9] = [
        ("context", ObjectKind::Context),
        ("device", ObjectKind::Device),
        ("queue", ObjectKind::Queue),
        ("stream", ObjectKind::Stream),
        ("program", ObjectKind::Program),
        ("module", ObjectKind::Module),
        ("kernel", ObjectKind::Kernel),
        ("buffer", ObjectKind::Buffer),
        ("allocation", ObjectKind::Allocation),
    ];
}

/// Each kind is numbered from 1 in the order of its making, but HIP's devices as HIP numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId {
    pub kind: ObjectKind,
    pub number: u64,
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", ObjectKind::NAMED[self.kind as usize].0, self.number)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApiObject {
    pub id: ObjectId,
    pub api: Api,
    /// What the program knows it by.
    pub handle: Option<u64>,
    pub detail: ObjectDetail,
    /// Absent if its making was not seen.
    pub made_by: Option<ApiCallSite>,
    pub life: ObjectLife,
    pub children: Vec<ApiObject>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApiCallSite {
    pub function: String,
    /// In the program's own code, outside the API's headers.
    pub source: Option<SourceLine>,
}

impl fmt::Display for ApiCallSite {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.function)?;
        let Some(SourceLine { file, line }) = &self.source else { return Ok(()) };
        write!(formatter, " at {}:{line}", file.name.rsplit('/').next().unwrap_or_default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObjectLife {
    Alive,
    /// The program has let go of it, and it lasts as long as what it holds.
    Released,
    /// It was alive when tracking stopped.
    Unconfirmed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObjectDetail {
    OpenClContext,
    OpenGlContext {
        /// `EGL` or `GLX`.
        interface: String,
        shares_with: Option<ObjectId>,
        current_in: Option<TaskNumber>,
    },
    Device {
        /// Its name and architecture, where it is certain which GPU has this number.
        gpu: Option<(String, String)>,
    },
    /// A queue or a stream, with the properties that it was given.
    Queue {
        properties: Vec<String>,
    },
    Program {
        /// Absent for a binary, and for what was linked.
        source: Option<SourceFile>,
        state: BuildState,
        /// The program's own.
        options: String,
    },
    Module {
        /// Absent for one that was loaded from memory.
        file: Option<String>,
        architecture: String,
        source: Option<SourceFile>,
        /// Only the first few hundred are listed.
        kernels: usize,
    },
    Kernel {
        name: String,
        source: Option<SourceLine>,
    },
    /// A buffer or an allocation.
    Memory(ObjectMemory),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BuildState {
    NotBuilt,
    Compiled,
    Built,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObjectMemory {
    /// What a kernel is given for it. Absent for an image, and while no device holds it.
    pub address: Option<Address>,
    /// In bytes. Absent for an image.
    pub size: Option<u64>,
    /// Such as `read-only` or `managed`.
    pub properties: Vec<String>,
}

/// A buffer or an allocation, as the explanation of a fault names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownAllocation {
    pub id: ObjectId,
    pub start: Address,
    /// In bytes.
    pub size: u64,
    pub made_by: Option<ApiCallSite>,
    pub freed_by: Option<ApiCallSite>,
}
