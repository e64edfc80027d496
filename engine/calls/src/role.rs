//! What a call means beyond itself: for vertex batches, errors, frames and finding other functions.

use wavebreak_api::{Api, BatchStyle, CallKind};

use crate::{Function, FunctionId, Place};

/// The words that stand for several frame terminators, each with its functions.
pub const FRAME_FAMILIES: [(&str, &[&str]); 5] = [
    (
        "swap",
        &[
            "glXSwapBuffers",
            "glXSwapBuffersMscOML",
            "eglSwapBuffers",
            "eglSwapBuffersWithDamageEXT",
            "eglSwapBuffersWithDamageKHR",
        ],
    ),
    ("flush", &["glFlush", "clFlush"]),
    ("finish", &["glFinish", "clFinish"]),
    ("clear", &["glClear"]),
    ("wait", &["clWaitForEvents", "hipDeviceSynchronize", "hipStreamSynchronize"]),
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Role {
    pub batching: Option<Batching>,
    pub failing: Option<Failing>,
    /// OpenGL allows it between `glBegin` and `glEnd`.
    pub fits_in_primitive: bool,
}

/// Numbers are those of integer argument registers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Batching {
    Begin,
    Vertex,
    /// A vertex if it is attribute 0.
    Attribute,
    End,
    Draw {
        style: BatchStyle,
        count: usize,
        instances: Option<usize>,
    },
    MultiDraw {
        counts: usize,
        draws: usize,
    },
    /// Only the GPU knows its size.
    Indirect,
}

/// How a call tells that it has failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failing {
    ByResult,
    /// Through the pointer that is this parameter; if that is null, only by returning null.
    ByParameter(usize),
    /// It sets the flag that `glGetError` reads and clears.
    ByFlag,
}

impl Role {
    pub(crate) fn of(function: &Function) -> Role {
        let fits_in_primitive = function.kinds.contains(&CallKind::Vertex)
            || matches!(function.name, "glCallList" | "glCallLists" | "glEnd" | "glPrimitiveRestartNV");
        Role { batching: batching(function), failing: failing(function), fits_in_primitive }
    }
}

impl FunctionId {
    /// For a function that gives the address of another, the parameter that names that one.
    pub fn name_parameter(self) -> Option<usize> {
        match self.name() {
            "glXGetProcAddress" | "glXGetProcAddressARB" | "eglGetProcAddress" => Some(0),
            "clGetExtensionFunctionAddress" => Some(0),
            "clGetExtensionFunctionAddressForPlatform" => Some(1),
            _ => None,
        }
    }

    /// The functions that a word in the list of frame terminators stands for.
    pub fn terminators(word: &str) -> Vec<FunctionId> {
        match FRAME_FAMILIES.iter().find(|(family, _)| *family == word) {
            Some((_, names)) => names.iter().copied().filter_map(FunctionId::named).collect(),
            None => FunctionId::named(word).into_iter().collect(),
        }
    }
}

fn batching(function: &Function) -> Option<Batching> {
    let name = function.name.strip_prefix("gl")?;
    let register = |names: &[&str]| {
        let position = names.iter().find_map(|name| function.position_of(name))?;
        if let Place::Integer(register) = function.parameters[position].place { Some(register) } else { None }
    };
    if function.kinds.contains(&CallKind::Vertex) {
        let is_vertex =
            name.contains("Vertex") || name.starts_with("Eval") || name.starts_with("ArrayElement");
        return is_vertex.then_some(if name.starts_with("VertexAttrib") {
            Batching::Attribute
        } else {
            Batching::Vertex
        });
    }
    Some(match name {
        "Begin" => Batching::Begin,
        "End" => Batching::End,
        _ if !function.kinds.contains(&CallKind::Draw) => return None,
        _ if name.contains("Indirect") || name.contains("TransformFeedback") => Batching::Indirect,
        _ if !name.contains("Array") && !name.contains("Element") => return None,
        _ if name.starts_with("Multi") => Batching::MultiDraw {
            counts: register(&["count"])?,
            draws: register(&["drawcount", "primcount"])?,
        },
        _ => {
            let instances = register(&["instancecount", "primcount"]);
            let plain = if name.contains("Element") { BatchStyle::Indexed } else { BatchStyle::Arrays };
            let style = if instances.is_some() { BatchStyle::Instanced } else { plain };
            Batching::Draw { style, count: register(&["count"])?, instances }
        }
    })
}

fn failing(function: &Function) -> Option<Failing> {
    match (function.api, function.result.0) {
        (Api::OpenGl, _) => {
            let is_of_window_system = function.name.starts_with("glX") || function.name.starts_with("egl");
            (!is_of_window_system && function.name != "glGetError").then_some(Failing::ByFlag)
        }
        (Api::OpenCl, "cl_int") => Some(Failing::ByResult),
        (Api::OpenCl, _) => function.position_of("errcode_ret").map(Failing::ByParameter),
        // These only repeat an earlier call's error.
        (Api::Hip, _) if function.name.contains("LastError") => None,
        (Api::Hip, result) => matches!(result, "hipError_t" | "hiprtcResult").then_some(Failing::ByResult),
    }
}
