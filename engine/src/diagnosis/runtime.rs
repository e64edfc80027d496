//! Starts ROCm's runtime in this process, so that a debugger around it can see whether the two agree.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub const RUNTIME_FILE: &str = "libhsa-runtime64.so.1";

/// The status that `hsa_init` gave; `None` if the file is no runtime that can be loaded.
pub fn start_runtime(file: &Path) -> Option<u32> {
    let file = CString::new(file.as_os_str().as_bytes()).ok()?;
    // SAFETY: the names end in zeros, and the HSA specification fixes the type of `hsa_init`.
    unsafe {
        let library = libc::dlopen(file.as_ptr(), libc::RTLD_NOW);
        let function = (!library.is_null()).then(|| libc::dlsym(library, c"hsa_init".as_ptr()))?;
        let start = std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn() -> u32>>(function)?;
        Some(start())
    }
}
