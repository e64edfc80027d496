//! One mapping of GPU addresses, and the only code that touches shared pages.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;

/// A range of GPU addresses that stays mapped for `'a`.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    pub start: u64,
    pub size: u64,
    pub writable: bool,
    pub pages: Option<NonNull<u8>>,
    mapping: PhantomData<&'a ()>,
}

impl<'a> Region<'a> {
    /// A region that is also mapped into this process, at `pages`.
    ///
    /// # Safety
    /// For all of `'a`, `size` bytes at `pages` must be readable and writable, and no Rust reference may
    /// point into them. `pages` and `start` must both be multiples of 8.
    pub unsafe fn shared(start: u64, size: u64, writable: bool, pages: NonNull<u8>) -> Region<'a> {
        Region { start, size, writable, pages: Some(pages), mapping: PhantomData }
    }

    /// A region that only [`Device::read`](crate::Device::read) and `write` can reach.
    pub fn copied(start: u64, size: u64, writable: bool) -> Region<'a> {
        Region { start, size, writable, pages: None, mapping: PhantomData }
    }
}
