//! The explorer's tree as front ends get it.

use std::collections::BTreeMap;

use anyhow::Result;
use wavebreak_api::request::{Explore, Serve};
use wavebreak_api::*;
use wavebreak_symbols::{LoadedModule, ModuleMap};

use super::INTERESTS;
use super::amd_opencl::kernel_name;
use super::objects::Object;
use super::tracking::Tracking;
use crate::breakpoint::RUNTIME_KERNEL_PREFIX;
use crate::debugger::Debugger;
use crate::process::Process;

const MOST_KERNELS: usize = 200;
/// With one of these, HIP numbers only some GPUs, and in any order.
const DEVICE_CHOICES: [&str; 2] = ["_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL="];

impl Serve<Explore> for Debugger {
    fn serve(&mut self, _: Explore) -> Result<Exploration> {
        if self.process.is_none() {
            return Ok(Exploration::default());
        }
        let (process, shared) = self.stopped()?;
        process.review_tracking(shared.settings.object_tracking, Tracking::late);
        process.explore()
    }
}

impl Process {
    fn explore(&self) -> Result<Exploration> {
        let is_core = self.origin == Origin::Core;
        let in_use = INTERESTS
            .iter()
            .zip(&self.explorer.tracking)
            .filter_map(|(interest, tracking)| Some((interest.api, tracking.as_ref()?)));
        let gap = |(api, tracking): (Api, &Tracking)| {
            Some((api, if is_core { TrackingGap::CoreFile } else { tracking.gap? }))
        };
        let mut objects = self.tracked_objects();
        if in_use.clone().any(|(api, _)| api == Api::Hip) {
            self.complete_devices(&mut objects)?;
            objects.extend(hip_modules(&self.modules, self.explorer.objects.count(ObjectKind::Kernel)));
        }
        objects.sort_by_key(|object| object.id);
        Ok(Exploration { objects, gaps: in_use.filter_map(gap).collect() })
    }

    /// An object's id is greater than its holder's, so those that it holds are described before it.
    fn tracked_objects(&self) -> Vec<ApiObject> {
        let mut held: BTreeMap<Option<ObjectId>, Vec<ApiObject>> = BTreeMap::new();
        for (&id, object) in self.explorer.objects.all.iter().rev() {
            let mut children = held.remove(&Some(id)).unwrap_or_default();
            children.reverse();
            held.entry(object.holder)
                .or_default()
                .push(ApiObject { children, ..self.describe_object(id, object) });
        }
        held.into_values().flatten().collect()
    }

    fn describe_object(&self, id: ObjectId, object: &Object) -> ApiObject {
        let mut detail = object.detail.clone();
        match &mut detail {
            ObjectDetail::Memory(memory) => memory.address = self.address_of(object),
            ObjectDetail::Kernel { name, source } => {
                if name.is_empty() {
                    *name = self.opencl_kernel_name(object.handle).unwrap_or_default();
                }
                *source = self.source_of_kernel(name, object.holder);
            }
            ObjectDetail::OpenGlContext { current_in, .. } => {
                current_in.take_if(|thread| object.is_doubtful || !self.has_task(Task::Thread(*thread)));
            }
            _ => {}
        }
        let life = match object {
            Object { is_doubtful: true, .. } => ObjectLife::Unconfirmed,
            Object { references: 0, .. } => ObjectLife::Released,
            _ => ObjectLife::Alive,
        };
        ApiObject {
            handle: (id.kind != ObjectKind::Device).then_some(object.handle),
            made_by: object.made_at.as_ref().map(|site| site.describe(&self.modules)),
            life,
            ..untracked(object.api, id, detail)
        }
    }

    /// Of a `cl_kernel`, whether or not that was tracked.
    pub fn opencl_kernel_name(&self, handle: u64) -> Option<String> {
        let kernels = || self.modules.on_gpu().flat_map(|loaded| loaded.module.kernels());
        kernel_name(&self.memory, handle, |name| kernels().any(|kernel| kernel.linkage_name == name))
    }

    /// Programs may each have a kernel of this name, so it has to be in its own program's source.
    fn source_of_kernel(&self, name: &str, program: Option<ObjectId>) -> Option<SourceLine> {
        let ObjectDetail::Program { source, .. } = &self.explorer.objects.all.get(&program?)?.detail else {
            return None;
        };
        let is_built_from = |loaded: &&LoadedModule| {
            source.as_ref().is_some_and(|source| loaded.module.unit_of(source).is_some())
        };
        let on_gpu = self.modules.on_gpu();
        on_gpu.filter(is_built_from).find_map(|loaded| declaration(loaded, name))
    }

    /// Adds the devices that have no objects, and says which GPU each is.
    fn complete_devices(&self, objects: &mut Vec<ApiObject>) -> Result<()> {
        let agents = self.gpu.as_ref().map(|gpu| gpu.agents()).transpose()?.unwrap_or_default();
        let gpus: Vec<_> = agents.into_iter().map(|agent| (agent.name, agent.architecture)).collect();
        let (are_in_order, are_alike) = (self.sees_every_gpu(), gpus.iter().all(|gpu| *gpu == gpus[0]));
        for number in 0..if are_in_order { gpus.len() } else { gpus.len().min(1) } {
            let id = ObjectId { kind: ObjectKind::Device, number: number as u64 };
            if objects.iter().all(|object| object.id != id) {
                objects.push(untracked(Api::Hip, id, ObjectDetail::Device { gpu: None }));
            }
        }
        for object in objects {
            if let ObjectDetail::Device { gpu } = &mut object.detail {
                *gpu = gpus.get(object.id.number as usize).filter(|_| are_in_order || are_alike).cloned();
            }
        }
        Ok(())
    }

    fn sees_every_gpu(&self) -> bool {
        let environment =
            (self.origin != Origin::Core).then(|| std::fs::read(format!("/proc/{}/environ", self.pid())));
        environment.and_then(Result::ok).is_some_and(|bytes| {
            let text = String::from_utf8_lossy(&bytes);
            !DEVICE_CHOICES.iter().any(|choice| text.contains(choice))
        })
    }
}

fn untracked(api: Api, id: ObjectId, detail: ObjectDetail) -> ApiObject {
    ApiObject { id, api, handle: None, detail, made_by: None, life: ObjectLife::Alive, children: Vec::new() }
}

fn declaration(loaded: &LoadedModule, kernel: &str) -> Option<SourceLine> {
    loaded.module.function_at(loaded.module.symbol_named(kernel)?.address)?.declaration.clone()
}

/// The loaded code objects, once each though every GPU has a copy. Their kernels are numbered after OpenCL's.
fn hip_modules(modules: &ModuleMap, mut last_kernel: u64) -> Vec<ApiObject> {
    let mut found: Vec<ApiObject> = Vec::new();
    let mut seen = rustc_hash::FxHashSet::default();
    for loaded in modules.iter() {
        let Some(architecture) = loaded.module.gpu_architecture() else { continue };
        let kernels = loaded.module.kernels();
        let is_others = |kernel: &wavebreak_symbols::Kernel| {
            kernel.is_opencl || kernel.name.starts_with(RUNTIME_KERNEL_PREFIX)
        };
        if kernels.iter().any(is_others) || !seen.insert(&loaded.name) {
            continue;
        }
        let (mut children, mut first_file) = (Vec::new(), None);
        for kernel in kernels.iter().take(MOST_KERNELS) {
            last_kernel += 1;
            let source = declaration(loaded, &kernel.linkage_name);
            first_file = first_file.or_else(|| Some(source.as_ref()?.file.clone()));
            let id = ObjectId { kind: ObjectKind::Kernel, number: last_kernel };
            children.push(untracked(
                Api::Hip,
                id,
                ObjectDetail::Kernel { name: kernel.name.clone(), source },
            ));
        }
        let detail = ObjectDetail::Module {
            file: crate::gpu::file_of_code_object(&loaded.name).map(|path| path.display().to_string()),
            architecture: architecture.into(),
            source: first_file,
            kernels: kernels.len(),
        };
        let id = ObjectId { kind: ObjectKind::Module, number: found.len() as u64 + 1 };
        found.push(ApiObject { children, ..untracked(Api::Hip, id, detail) });
    }
    found
}
