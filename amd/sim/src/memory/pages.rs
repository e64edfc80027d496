//! Pages shared with a process, and the only code here that touches them.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use memmap2::{MmapOptions, MmapRaw};
use nix::fcntl::{FallocateFlags, fallocate};
use nix::sys::memfd::{MFdFlags, memfd_create};
use wavebreak_isa::{Device, Region};

use super::{AddressSpace, Allocation, Storage};

pub const FILE_NAME: &str = "simulated-gpu";
/// The file is sparse and offsets are never used twice, so it is simply made too long to run out.
const FILE_BYTES: u64 = 1 << 60;
/// The runtime finds the page of doorbells by masking an offset, and needs this alignment.
const ALIGNMENT: u64 = 8192;

/// The file that a process gets when it opens the GPU. What it maps from there, the simulator maps too.
pub struct PageFile {
    file: Arc<File>,
    next_offset: u64,
}

impl PageFile {
    pub fn create() -> io::Result<PageFile> {
        let file = File::from(memfd_create(FILE_NAME, MFdFlags::MFD_CLOEXEC)?);
        file.set_len(FILE_BYTES)?;
        Ok(PageFile { file: Arc::new(file), next_offset: ALIGNMENT })
    }

    pub fn file(&self) -> &Arc<File> {
        &self.file
    }

    /// Zeroed pages, which take memory only once they are touched.
    pub fn allocate(&mut self, size: u64) -> io::Result<Arc<Pages>> {
        let offset = self.next_offset;
        let map = MmapOptions::new().offset(offset).len(size as usize).map_raw(&*self.file)?;
        self.next_offset += size.next_multiple_of(ALIGNMENT);
        Ok(Arc::new(Pages { map, file: self.file.clone(), offset }))
    }
}

pub struct Pages {
    map: MmapRaw,
    file: Arc<File>,
    /// In the [`PageFile`].
    pub offset: u64,
}

impl Pages {
    pub fn size(&self) -> u64 {
        self.map.len() as u64
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Option<()> {
        let source = self.pointer(offset, bytes.len())?;
        // SAFETY: the range is mapped, and `bytes` cannot lie in it because no reference to it is handed out.
        unsafe { source.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Some(())
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Option<()> {
        let destination = self.pointer(offset, bytes.len())?;
        // SAFETY: as in `read`.
        unsafe { destination.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Some(())
    }

    pub fn word(&self, offset: u64) -> Option<&AtomicU64> {
        let word = self.pointer(offset, 8)?.cast::<u64>();
        // SAFETY: the word is aligned, and mapped for as long as `self` lives.
        word.is_aligned().then(|| unsafe { AtomicU64::from_ptr(word) })
    }

    fn pointer(&self, offset: u64, length: usize) -> Option<*mut u8> {
        let end = offset.checked_add(length as u64)?;
        (end <= self.size()).then(|| self.map.as_mut_ptr().wrapping_add(offset as usize))
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let mode = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
        // Failing only keeps the memory until the process ends.
        let _ = fallocate(&*self.file, mode, self.offset as i64, self.size() as i64);
    }
}

/// An address space as running waves see it. What they have touched stays alive even if it is freed meanwhile.
pub struct View<'a> {
    space: &'a AddressSpace,
    touched: RefCell<Vec<Arc<Allocation>>>,
}

impl<'a> View<'a> {
    pub fn new(space: &'a AddressSpace) -> View<'a> {
        View { space, touched: RefCell::default() }
    }

    fn with_allocation<T>(&self, address: u64, action: impl FnOnce(&Allocation) -> Option<T>) -> Option<T> {
        let mut touched = self.touched.borrow_mut();
        match touched.iter().find(|allocation| allocation.holds(address, 1)) {
            Some(allocation) => action(allocation),
            None => action(touched.push_mut(self.space.find(address, 1).ok()?)),
        }
    }
}

impl Device for View<'_> {
    fn region(&self, address: u64) -> Option<Region<'_>> {
        self.with_allocation(address, |&Allocation { address, size, writable, ref storage }| match storage {
            Storage::Pinned(..) => Some(Region::copied(address, size, writable)),
            Storage::Shared(pages) => {
                let start = NonNull::new(pages.pointer(0, size as usize)?)?;
                // SAFETY: `touched` keeps these `size` bytes mapped while `self` lives, and both addresses
                // are those of pages.
                address.is_multiple_of(8).then(|| unsafe { Region::shared(address, size, writable, start) })
            }
        })
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.with_allocation(address, |allocation| allocation.read(address, bytes).ok()).is_some()
    }

    fn write(&self, address: u64, bytes: &[u8]) -> bool {
        self.with_allocation(address, |allocation| allocation.write(address, bytes).ok()).is_some()
    }

    fn clock(&self) -> u64 {
        crate::hardware::gpu_clock()
    }
}
