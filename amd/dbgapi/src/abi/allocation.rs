//! Memory that passes between the library and us. It comes from `malloc`; the receiver frees it.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::{ptr, slice};

use super::{Answer, CoreState, WatchpointList};
use crate::{Result, WatchpointId};

/// An owned pointer, null until the library stores one.
#[repr(transparent)]
pub struct Allocation<T>(*mut T);

impl<T: Copy> Allocation<T> {
    /// # Safety
    /// Unless it is null, the allocation holds `count` items.
    pub unsafe fn to_vec(&self, count: usize) -> Vec<T> {
        if self.0.is_null() {
            return Vec::new();
        }
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts(self.0, count) }.to_vec()
    }
}

impl Allocation<u8> {
    /// Null if there is no memory.
    pub fn copy_of(bytes: &[u8]) -> Self {
        // SAFETY: the copy fills a new block of the same size.
        unsafe {
            let block = libc::malloc(bytes.len()).cast::<u8>();
            if !block.is_null() {
                ptr::copy_nonoverlapping(bytes.as_ptr(), block, bytes.len());
            }
            Allocation(block)
        }
    }
}

impl<T> Default for Allocation<T> {
    fn default() -> Self {
        Allocation(ptr::null_mut())
    }
}

impl<T> Drop for Allocation<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or from `malloc`, and is ours alone.
        unsafe { libc::free(self.0.cast()) }
    }
}

impl<T> Answer for Allocation<T> {
    type Raw = Self;

    fn from_raw(raw: Self) -> Result<Self> {
        Ok(raw)
    }
}

/// An owned C string.
#[derive(Default)]
#[repr(transparent)]
pub struct Text(Allocation<u8>);

impl From<&CStr> for Text {
    fn from(text: &CStr) -> Text {
        Text(Allocation::copy_of(text.to_bytes_with_nul()))
    }
}

impl Answer for String {
    type Raw = Text;

    fn from_raw(Text(text): Text) -> Result<String> {
        if text.0.is_null() {
            return Ok(String::new());
        }
        // SAFETY: a `Text` ends in a zero byte.
        Ok(unsafe { CStr::from_ptr(text.0.cast()) }.to_string_lossy().into_owned())
    }
}

impl Answer for Vec<WatchpointId> {
    type Raw = WatchpointList;

    fn from_raw(list: WatchpointList) -> Result<Self> {
        // SAFETY: the library set both fields.
        Ok(unsafe { list.watchpoint_ids.to_vec(list.count) })
    }
}

impl Answer for Vec<u8> {
    type Raw = CoreState;

    fn from_raw(state: CoreState) -> Result<Self> {
        // SAFETY: the library set both fields.
        Ok(unsafe { state.data.to_vec(state.size) })
    }
}
