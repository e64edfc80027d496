//! The functions of the runtimes that launch a kernel.

use wavebreak_api::CodeAddress;
use wavebreak_symbols::ModuleMap;

pub const OPENCL: &str = "libOpenCL.";
const LAUNCHING_FUNCTIONS: [(&str, &[&str]); 4] = [
    (
        "libamdhip64.",
        &[
            "hipLaunchKernel",
            "hipLaunchKernel_spt",
            "hipExtLaunchKernel",
            "hipLaunchCooperativeKernel",
            "hipModuleLaunchKernel",
            "hipModuleLaunchCooperativeKernel",
            "hipExtModuleLaunchKernel",
            "hipGraphLaunch",
        ],
    ),
    (OPENCL, &["clEnqueueNDRangeKernel", "clEnqueueTask"]),
    ("libomptarget.", &["__tgt_target_kernel", "__tgt_target_kernel_nowait"]),
    ("libgomp.", &["GOMP_target_ext", "GOACC_parallel_keyed"]),
];

/// Those that are loaded, by name and entry.
pub fn launching_functions(modules: &ModuleMap) -> Vec<(&'static str, CodeAddress)> {
    let mut found = Vec::new();
    for (library, names) in LAUNCHING_FUNCTIONS {
        for loaded in modules.iter().filter(|loaded| loaded.name.contains(library)) {
            let entry = |&name| Some((name, loaded.address_of(name)?));
            found.extend(names.iter().filter_map(entry));
        }
    }
    found
}
