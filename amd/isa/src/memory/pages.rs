//! The only code that touches raw memory: mappings, and bounds-checked windows onto them.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::Pod;

/// A range of GPU addresses that stays mapped for `'a`.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    pub(super) start: u64,
    pub(super) size: u64,
    pub(super) writable: bool,
    pages: Option<NonNull<u8>>,
    mapping: PhantomData<&'a ()>,
}

impl<'a> Region<'a> {
    /// A region that is also mapped into this process, at `pages`.
    ///
    /// # Safety
    /// For all of `'a`, `size` bytes at `pages` must be readable and writable, and no Rust reference may
    /// point into them.
    pub unsafe fn shared(start: u64, size: u64, writable: bool, pages: NonNull<u8>) -> Region<'a> {
        Region { start, size, writable, pages: Some(pages), mapping: PhantomData }
    }

    /// A region that only [`Device::read`](crate::Device::read) and `write` can reach.
    pub const fn copied(start: u64, size: u64, writable: bool) -> Region<'a> {
        Region { start, size, writable, pages: None, mapping: PhantomData }
    }

    #[inline(always)]
    pub(super) fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.size
    }

    #[inline(always)]
    pub(super) fn window(&self) -> Option<Window<'a>> {
        Some(Window { start: self.pages?, size: self.size, shared: true, bytes: PhantomData })
    }
}

/// Bytes that other threads and processes may be changing. Every access fails softly when out of bounds.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    start: NonNull<u8>,
    size: u64,
    shared: bool,
    bytes: PhantomData<&'a mut [u8]>,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned<T>(T);

impl<'a> Window<'a> {
    #[inline(always)]
    pub fn over(bytes: &'a mut [u8]) -> Window<'a> {
        Window {
            size: bytes.len() as u64,
            start: NonNull::from(bytes).cast(),
            shared: false,
            bytes: PhantomData,
        }
    }

    #[inline(always)]
    fn pointer<T>(self, offset: u64) -> Option<*mut Unaligned<T>> {
        let starts = (self.size + 1).saturating_sub(size_of::<T>() as u64);
        if offset < starts { Some(self.start.as_ptr().wrapping_add(offset as usize).cast()) } else { None }
    }

    /// Reads with one host instruction, so that a value that another wave writes is never seen torn.
    #[inline(always)]
    pub fn get<T: Pod>(self, offset: u64) -> Option<T> {
        // SAFETY: in bounds, of alignment 1, and any bytes are a `T`.
        Some(unsafe { self.pointer::<T>(offset)?.read_volatile() }.0)
    }

    #[inline(always)]
    pub fn put<T: Pod>(self, offset: u64, value: T) -> Option<()> {
        // SAFETY: in bounds, of alignment 1, and no reference points there.
        unsafe { self.pointer::<T>(offset)?.write_volatile(Unaligned(value)) };
        Some(())
    }

    /// Reads many dwords, with no promise that they are all of one moment.
    #[inline(always)]
    pub fn get_block<const N: usize>(self, offset: u64, dwords: &mut [u32; N]) -> Option<()> {
        // SAFETY: as in `get`.
        *dwords = unsafe { self.pointer::<[u32; N]>(offset)?.read() }.0;
        Some(())
    }

    #[inline(always)]
    pub fn put_block<const N: usize>(self, offset: u64, dwords: &[u32; N]) -> Option<()> {
        // SAFETY: as in `put`.
        unsafe { self.pointer::<[u32; N]>(offset)?.write(Unaligned(*dwords)) };
        Some(())
    }

    /// Atomically replaces a dword, and returns the old one.
    pub fn update_dword(self, offset: u64, update: impl Fn(u32) -> u32) -> Option<u32> {
        let pointer = self.pointer::<u32>(offset)?.cast::<u32>();
        if self.shared && pointer.is_aligned() {
            // SAFETY: in bounds and aligned.
            return Some(unsafe { AtomicU32::from_ptr(pointer) }.update(SeqCst, SeqCst, update));
        }
        let old = self.get(offset)?;
        self.put(offset, update(old)).and(Some(old))
    }

    pub fn update_qword(self, offset: u64, update: impl Fn(u64) -> u64) -> Option<u64> {
        let pointer = self.pointer::<u64>(offset)?.cast::<u64>();
        if self.shared && pointer.is_aligned() {
            // SAFETY: in bounds and aligned.
            return Some(unsafe { AtomicU64::from_ptr(pointer) }.update(SeqCst, SeqCst, update));
        }
        let old = self.get(offset)?;
        self.put(offset, update(old)).and(Some(old))
    }
}
