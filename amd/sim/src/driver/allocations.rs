//! The ioctls that allocate memory and map it on GPUs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::sync::Arc;

use nix::errno::Errno;

use super::call::{Arguments, Outcome};
use super::process::{APERTURES, Process};
use crate::abi::{AllocateMemory, AvailableMemory, MapMemory, memory_flag};
use crate::hardware::VRAM_BYTES;
use crate::memory::{AddressSpace, Allocation, PageFile, Pages, Storage};

const PAGE_BYTES: u64 = 4096;

struct Entry {
    allocation: Arc<Allocation>,
    gpu: usize,
    flags: u32,
}

pub struct Allocations {
    pages: PageFile,
    by_handle: BTreeMap<u64, Entry>,
    last_handle: u64,
}

impl Allocations {
    pub fn new() -> io::Result<Allocations> {
        Ok(Allocations { pages: PageFile::create()?, by_handle: BTreeMap::new(), last_handle: 0 })
    }

    pub fn file(&self) -> &Arc<File> {
        self.pages.file()
    }

    pub fn new_pages(&mut self, size: u64) -> io::Result<Arc<Pages>> {
        self.pages.allocate(size)
    }

    pub fn with_handle(&self, handle: u64) -> Result<&Arc<Allocation>, Errno> {
        self.by_handle.get(&handle).map(|entry| &entry.allocation).ok_or(Errno::EINVAL)
    }

    /// VRAM that is not public, which the runtime maps without access.
    pub fn hidden_at(&self, address: u64) -> Option<&Allocation> {
        let is_hidden =
            |entry: &&Entry| entry.flags & (memory_flag::VRAM | memory_flag::PUBLIC) == memory_flag::VRAM;
        let mut hidden = self.by_handle.values().filter(is_hidden).map(|entry| &*entry.allocation);
        hidden.find(|allocation| allocation.holds(address, 1))
    }

    fn free_vram(&self, gpu: usize) -> u64 {
        let in_vram =
            self.by_handle.values().filter(|entry| entry.gpu == gpu && entry.flags & memory_flag::VRAM != 0);
        VRAM_BYTES.saturating_sub(in_vram.map(|entry| entry.allocation.size).sum())
    }
}

impl Process {
    pub fn available_memory(&self, request: AvailableMemory) -> Outcome<AvailableMemory> {
        Ok(AvailableMemory {
            bytes: self.allocations.free_vram(self.gpu_with_id(request.gpu_id)?),
            ..request
        })
    }

    pub fn allocate(&mut self, request: AllocateMemory) -> Outcome<AllocateMemory> {
        let AllocateMemory { address, flags, .. } = request;
        let gpu = self.gpu_with_id(request.gpu_id)?;
        if !(1..APERTURES.gpu_memory[1]).contains(&request.size) || !address.is_multiple_of(PAGE_BYTES) {
            return Err(Errno::EINVAL.into());
        }
        let size = request.size.next_multiple_of(PAGE_BYTES);
        let storage = self.new_storage(gpu, size, &request)?;
        let offset = match &storage {
            Storage::Shared(pages) => pages.offset,
            Storage::Pinned(..) => request.offset,
        };
        let allocation =
            Arc::new(Allocation { address, size, writable: flags & memory_flag::WRITABLE != 0, storage });
        self.allocations.last_handle += 1;
        let handle = self.allocations.last_handle;
        self.allocations.by_handle.insert(handle, Entry { allocation, gpu, flags });
        Ok(AllocateMemory { handle, offset, ..request })
    }

    fn new_storage(&mut self, gpu: usize, size: u64, request: &AllocateMemory) -> Result<Storage, Errno> {
        let is = |kind| request.flags & kind != 0;
        if is(memory_flag::USERPTR) {
            // The request's offset is the address in the process. Pinning needs memory to be there.
            for end in [request.offset, request.offset.wrapping_add(size - 1)] {
                self.memory.read(end, &mut [0])?;
            }
            Ok(Storage::Pinned(self.memory.clone(), request.offset))
        } else if is(memory_flag::DOORBELL) {
            Ok(Storage::Shared(self.gpus[gpu].doorbells.clone()))
        } else if is(memory_flag::VRAM) && size > self.allocations.free_vram(gpu) {
            Err(Errno::ENOMEM)
        } else {
            self.allocations.new_pages(size).map(Storage::Shared).map_err(|_| Errno::ENOMEM)
        }
    }

    pub fn free(&mut self, handle: u64) -> Outcome {
        let entry = self.allocations.by_handle.remove(&handle).ok_or(Errno::EINVAL)?;
        self.gpus.iter().for_each(|gpu| gpu.space.unmap(&entry.allocation));
        Ok(())
    }

    pub fn change_mappings(
        &self,
        arguments: Arguments,
        change: fn(&AddressSpace, &Arc<Allocation>),
    ) -> Outcome {
        const MOST_GPUS: u32 = 64;
        let request: MapMemory = arguments.get()?;
        let allocation = self.allocations.with_handle(request.handle)?;
        for id in arguments.memory.read_array(request.gpu_ids, request.count, MOST_GPUS)? {
            change(&self.gpus[self.gpu_with_id(id)?].space, allocation);
        }
        arguments.put(MapMemory { succeeded: request.count, ..request })
    }
}
