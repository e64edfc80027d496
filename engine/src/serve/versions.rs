//! The versions of what a process runs on.

use std::collections::BTreeSet;

use anyhow::Result;
use wavebreak_api::Component;
use wavebreak_api::request::{ListAgents, ListVersions, Serve};

use crate::debugger::Debugger;

const KERNEL_FILES: [(&str, &str); 2] =
    [("Linux", "/proc/sys/kernel/osrelease"), ("amdgpu", "/sys/module/amdgpu/version")];
/// The version is the rest of the file's name.
const RUNTIME_FILES: [(&str, &str); 3] =
    [("HIP", "/libamdhip64.so."), ("OpenCL", "/libamdocl64.so."), ("ROCr", "/libhsa-runtime64.so.")];

impl Serve<ListVersions> for Debugger {
    fn serve(&mut self, _: ListVersions) -> Result<Vec<Component>> {
        let mut found = Vec::new();
        for (name, path) in KERNEL_FILES {
            found.extend(std::fs::read_to_string(path).map(|version| (name, version.trim().to_string())));
        }
        let mappings =
            self.process.as_ref().map(|process| process.memory.target.mappings()).unwrap_or_default();
        for (name, start) in RUNTIME_FILES {
            found.extend(
                mappings.iter().find_map(|it| Some((name, it.file.split_once(start)?.1.to_string()))),
            );
        }
        if self.process.as_ref().is_some_and(|process| process.gpu.is_some()) {
            found.push(("amd-dbgapi", self.shared.library.get()?.version().to_string()));
        }
        let gpus =
            self.serve(ListAgents {})?.into_iter().map(|gpu| format!("{} ({})", gpu.architecture, gpu.name));
        found.extend(gpus.collect::<BTreeSet<_>>().into_iter().map(|kind| ("GPU", kind)));
        Ok(found.into_iter().map(|(name, version)| Component { name: name.into(), version }).collect())
    }
}
