//! The functions that the library calls. No panic unwinds through it.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::rc::Weak;
use std::slice;

use super::crash::outside_library;
use super::{Allocation, Answer, CoreState, LITTLE_ENDIAN, Status, Text};
use crate::{BreakpointId, Client, LogLevel, LogMessage, Refused};

enumeration! {
    pub enum ClientQuery = "CLIENT_PROCESS_INFO" {
        OsPid = 1,
        CoreState = 2,
    }
}

/// What the library knows a process by. It lives until the library is finalised.
pub struct Attachment {
    pub target: Target,
    pub client: Weak<dyn Client>,
}

pub enum Target {
    Live { pid: i32 },
    Core { state: Vec<u8> },
}

#[repr(C)]
pub struct Callbacks {
    pub allocate_memory: unsafe extern "C" fn(usize) -> *mut c_void,
    pub deallocate_memory: unsafe extern "C" fn(*mut c_void),
    pub client_process_get_info: unsafe extern "C" fn(&Attachment, u32, usize, *mut c_void) -> Status,
    pub insert_breakpoint: extern "C" fn(&Attachment, u64, BreakpointId) -> Status,
    pub remove_breakpoint: extern "C" fn(&Attachment, BreakpointId) -> Status,
    pub xfer_global_memory: unsafe extern "C" fn(&Attachment, u64, &mut usize, *mut u8, *const u8) -> Status,
    pub log_message: unsafe extern "C" fn(u32, *const c_char),
}

pub static CALLBACKS: Callbacks = Callbacks {
    allocate_memory: libc::malloc,
    deallocate_memory: libc::free,
    client_process_get_info,
    insert_breakpoint,
    remove_breakpoint,
    xfer_global_memory,
    log_message,
};

thread_local! {
    static PANIC: Cell<Option<Box<dyn Any + Send>>> = const { Cell::new(None) };
}

/// Goes on with a panic that a callback held back.
pub fn resume_panic() {
    if let Ok(Some(payload)) = PANIC.try_with(Cell::take)
        && !std::thread::panicking()
    {
        panic::resume_unwind(payload);
    }
}

fn hold_panic<T>(callback: impl FnOnce() -> T) -> Option<T> {
    let outcome = outside_library(|| panic::catch_unwind(AssertUnwindSafe(callback)));
    outcome.map_err(|payload| PANIC.set(Some(payload))).ok()
}

impl Attachment {
    fn ask<T>(&self, request: impl FnOnce(&dyn Client) -> T) -> Option<T> {
        hold_panic(|| Some(request(&*self.client.upgrade()?)))?
    }

    fn order(&self, request: impl FnOnce(&dyn Client) -> Result<(), Refused>) -> Status {
        if self.ask(request) == Some(Ok(())) { Status::SUCCESS } else { Status::ERROR }
    }
}

unsafe extern "C" fn client_process_get_info(
    attachment: &Attachment,
    query: u32,
    size: usize,
    value: *mut c_void,
) -> Status {
    match (ClientQuery::from_raw(query), &attachment.target) {
        // SAFETY: `value` has room for `size` bytes.
        (Ok(ClientQuery::OsPid), Target::Live { pid }) => unsafe { reply(*pid, size, value) },
        (Ok(ClientQuery::CoreState), Target::Core { state }) => {
            let data = Allocation::copy_of(state);
            // SAFETY: as above.
            unsafe { reply(CoreState { endianness: LITTLE_ENDIAN, size: state.len(), data }, size, value) }
        }
        _ => Status::ERROR_NOT_AVAILABLE,
    }
}

/// # Safety
/// `destination` has room for `size` bytes.
unsafe fn reply<T>(answer: T, size: usize, destination: *mut c_void) -> Status {
    if size != size_of::<T>() {
        return Status::ERROR_INVALID_ARGUMENT_COMPATIBILITY;
    }
    // SAFETY: the caller's promise.
    unsafe { destination.cast::<T>().write_unaligned(answer) };
    Status::SUCCESS
}

extern "C" fn insert_breakpoint(attachment: &Attachment, address: u64, breakpoint: BreakpointId) -> Status {
    attachment.order(|client| client.insert_breakpoint(breakpoint, address))
}

extern "C" fn remove_breakpoint(attachment: &Attachment, breakpoint: BreakpointId) -> Status {
    attachment.order(|client| client.remove_breakpoint(breakpoint))
}

unsafe extern "C" fn xfer_global_memory(
    attachment: &Attachment,
    address: u64,
    size: &mut usize,
    read_into: *mut u8,
    write_from: *const u8,
) -> Status {
    let wanted = *size;
    let moved = attachment.ask(|client| {
        if read_into.is_null() {
            // SAFETY: one of the two buffers is given, with `wanted` bytes.
            return client.write_memory(address, unsafe { slice::from_raw_parts(write_from, wanted) });
        }
        // SAFETY: as above; a slice must not hold uninitialised bytes, so they are cleared first.
        client.read_memory(address, unsafe {
            read_into.write_bytes(0, wanted);
            slice::from_raw_parts_mut(read_into, wanted)
        })
    });
    *size = moved.unwrap_or(0).min(wanted);
    // The library takes any other error as fatal.
    if *size == 0 && wanted != 0 { Status::ERROR_MEMORY_ACCESS } else { Status::SUCCESS }
}

unsafe extern "C" fn log_message(level: u32, text: *const c_char) {
    // SAFETY: the library passes a C string.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned();
    let level = LogLevel::from_raw(level).unwrap_or(LogLevel::Verbose);
    hold_panic(|| crate::log::record(LogMessage { level, text }));
}

/// Names an address in a disassembled instruction.
pub struct Symbolizer<'a>(pub &'a mut dyn FnMut(u64) -> Option<String>);

pub type Symbolize = unsafe extern "C" fn(&mut Symbolizer, u64, *mut Text) -> Status;

pub unsafe extern "C" fn symbolize(symbolizer: &mut Symbolizer, address: u64, text: *mut Text) -> Status {
    let name = hold_panic(|| (symbolizer.0)(address)).flatten().filter(|name| !name.is_empty());
    let Some(name) = name.and_then(|name| CString::new(name).ok()) else {
        return Status::ERROR_SYMBOL_NOT_FOUND;
    };
    // SAFETY: the library passes room for a pointer, and frees what is stored there.
    unsafe { text.write(Text::from(name.as_c_str())) };
    Status::SUCCESS
}
