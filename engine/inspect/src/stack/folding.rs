//! Which frames a backtrace leaves out, so that an offloaded region is the one frame that its source suggests.

use super::StackFrame;

/// The host's OpenMP and OpenACC runtimes.
const RUNTIME_LIBRARIES: [&str; 3] = ["/libomp.", "/libomptarget.", "/libgomp."];

/// `callee` is the last frame that is shown.
pub(super) fn is_folded(frame: &StackFrame, callee: &StackFrame) -> bool {
    let Some(loaded) = frame.module() else { return false };
    let is_device_runtime = || loaded.module.is_device_runtime(loaded.to_file(frame.lookup_pc()));
    match (frame.region(), callee.region()) {
        (Some(own), Some(inner)) => std::ptr::eq(own, inner),
        (None, Some(inner)) if inner.is_fallback => {
            RUNTIME_LIBRARIES.iter().any(|library| loaded.name.contains(library))
        }
        _ => is_device_runtime(),
    }
}
