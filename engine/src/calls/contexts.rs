//! Which context a call acts in. That follows from the results of earlier calls.

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::{Api, ApiContext, TaskNumber};
use wavebreak_calls::{Function, FunctionId};

use super::ReturnedCall;
use super::statistics::Record;
use crate::host::ptrace;
use crate::process::Process;
use crate::shared::Shared;

pub const SET_DEVICE: &str = "hipSetDevice";
/// The objects of OpenCL that belong to one context. Events do too, but following each would slow every enqueue.
const OPENCL_OBJECTS: [&str; 5] = ["cl_command_queue", "cl_program", "cl_kernel", "cl_mem", "cl_sampler"];

/// Threads go by their thread pointers, which are what a counter can tell.
#[derive(Default)]
pub struct Contexts {
    threads: FxHashMap<u64, Current>,
    /// The context of each object of OpenCL's.
    owners: FxHashMap<u64, u64>,
    /// A thread may have chosen a device unseen.
    has_lost_devices: bool,
}

struct Current {
    thread: TaskNumber,
    opengl: Option<u64>,
    device: Option<u32>,
}

#[derive(Clone, Copy)]
enum Effect {
    MakesCurrent,
    SetsDevice,
    CreatesContext,
    CreatesObject,
    CreatesKernels,
}

fn effect_of(id: FunctionId) -> Option<Effect> {
    Some(match id.name() {
        "eglMakeCurrent" | "eglReleaseThread" | "glXMakeCurrent" | "glXMakeContextCurrent" => {
            Effect::MakesCurrent
        }
        "glXMakeCurrentReadSGI" => Effect::MakesCurrent,
        SET_DEVICE => Effect::SetsDevice,
        "clCreateKernelsInProgram" => Effect::CreatesKernels,
        name if !name.contains("Create") && !matches!(name, "clLinkProgram" | "clCloneKernel") => {
            return None;
        }
        _ => match id.function().result.0 {
            "EGLContext" | "GLXContext" | "cl_context" => Effect::CreatesContext,
            result if OPENCL_OBJECTS.contains(&result) => Effect::CreatesObject,
            _ => return None,
        },
    })
}

pub fn is_followed(id: FunctionId) -> bool {
    effect_of(id).is_some()
}

impl Contexts {
    pub fn of_call(&self, record: &Record, function: &Function) -> Option<ApiContext> {
        match function.api {
            Api::OpenGl => self.of_opengl(record.thread),
            Api::OpenCl => self.owner(function, record.arguments[0]).map(ApiContext::OpenCl),
            Api::Hip => {
                let chosen = self.threads.get(&record.thread).and_then(|current| current.device);
                chosen.or((!self.has_lost_devices).then_some(0)).map(ApiContext::Hip)
            }
        }
    }

    pub fn of_opengl(&self, thread: u64) -> Option<ApiContext> {
        self.threads.get(&thread)?.opengl.map(ApiContext::OpenGl)
    }

    /// That of an OpenCL function's first argument.
    fn owner(&self, function: &Function, handle: u64) -> Option<u64> {
        match function.parameters.first()?.ty.0 {
            "cl_context" => (handle != 0).then_some(handle),
            ty if OPENCL_OBJECTS.contains(&ty) => self.owners.get(&handle).copied(),
            _ => None,
        }
    }

    pub fn threads(&self) -> impl Iterator<Item = TaskNumber> {
        self.threads.values().map(|current| current.thread)
    }

    pub fn forget_thread(&mut self, thread: TaskNumber) {
        self.threads.retain(|_, current| current.thread != thread);
    }

    pub fn lose_devices(&mut self) {
        self.has_lost_devices = true;
        self.threads.values_mut().for_each(|current| current.device = None);
    }

    pub fn forget_unless(&mut self, is_awaited: impl Fn(&str) -> bool) {
        if !self.threads.is_empty() && !is_awaited("eglMakeCurrent") {
            self.threads.values_mut().for_each(|current| current.opengl = None);
        }
        if !self.owners.is_empty() && !is_awaited("clCreateBuffer") {
            self.owners.clear();
        }
    }

    fn current(&mut self, pointer: u64, thread: TaskNumber) -> &mut Current {
        self.threads.entry(pointer).or_insert(Current { thread, opengl: None, device: None })
    }

    fn add_objects(&mut self, call: &ReturnedCall, objects: impl IntoIterator<Item = u64>) {
        if let Some(context) = self.owner(call.function, call.arguments[0]) {
            self.owners.extend(objects.into_iter().map(|object| (object, context)));
        }
    }
}

impl Process {
    pub(super) fn follow_contexts(&mut self, shared: &mut Shared, call: &ReturnedCall) -> Result<()> {
        /// Bounds a number that is the program's.
        const MOST_KERNELS: u64 = 1 << 16;

        let Some(effect) = effect_of(call.function.id) else { return Ok(()) };
        // The calls before this one belong to what was.
        self.count_all_recorded_calls(shared)?;
        let pointer = ptrace::registers(self.threads.numbered(call.thread)?.tid)?.fs_base;
        let contexts = &mut self.calls.contexts;
        match (effect, call.result) {
            (Effect::MakesCurrent, 1..) => {
                contexts.current(pointer, call.thread).opengl =
                    call.argument("ctx").filter(|&handle| handle != 0);
            }
            (Effect::SetsDevice, 0) => {
                contexts.current(pointer, call.thread).device = Some(call.arguments[0] as u32)
            }
            (Effect::CreatesContext, handle @ 1..) => {
                // The handle may be that of one which has been destroyed.
                let kind =
                    if call.function.api == Api::OpenGl { ApiContext::OpenGl } else { ApiContext::OpenCl };
                shared.statistics.retire(kind(handle));
                self.calls.flags.forget_context(handle);
            }
            (Effect::CreatesObject, handle @ 1..) => contexts.add_objects(call, [handle]),
            (Effect::CreatesKernels, 0) => {
                let [room, list, made] = ["num_kernels", "kernels", "num_kernels_ret"]
                    .map(|name| call.argument(name).unwrap_or(0));
                let count = self.memory.read_u64(made).map_or(room, |made| room.min(u64::from(made as u32)));
                let slots = (0..count.min(MOST_KERNELS)).map(|index| list.wrapping_add(8 * index));
                contexts.add_objects(call, slots.map_while(|slot| self.memory.read_u64(slot).ok()));
            }
            _ => {}
        }
        Ok(())
    }
}
