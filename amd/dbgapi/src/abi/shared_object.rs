//! Opens a shared object and finds its functions by name and symbol version.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

/// Never closed: the LLVM behind the library leaves exit handlers that point into it.
pub struct SharedObject(NonNull<c_void>);

/// Has `exit` end the process before the destructors of the libraries that are loaded now.
pub fn skip_exit_handlers() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn leave(status: c_int, _: *mut c_void) {
        // SAFETY: it takes no pointers, and Rust has flushed its streams before it calls `exit`.
        unsafe { libc::_exit(status) }
    }
    // SAFETY: the handler does not use its argument.
    unsafe { on_exit(leave, std::ptr::null_mut()) };
}

impl SharedObject {
    /// The error is the loader's own message, which names the file.
    pub fn open(path: &Path) -> Result<SharedObject, String> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: this runs the library's initialisers, which is what the user chose it for.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL) };
        NonNull::new(handle).map(SharedObject).ok_or_else(|| {
            // SAFETY: after a failed `dlopen` this thread has a message.
            unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into_owned()
        })
    }

    /// Finds `name` as it was defined in version 0.`minor` of the interface.
    ///
    /// # Safety
    /// `F` is a function pointer with the signature of that version.
    pub unsafe fn function<F: Copy>(&self, name: &str, minor: u32) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        let name = CString::new(name).ok()?;
        let version = CString::new(format!("AMD_DBGAPI_0.{minor}")).ok()?;
        // SAFETY: the handle is open and both strings end in a zero byte.
        let address = unsafe { libc::dlvsym(self.0.as_ptr(), name.as_ptr(), version.as_ptr()) };
        // SAFETY: the caller's promise.
        (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
    }
}
