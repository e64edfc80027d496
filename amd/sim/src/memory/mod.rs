//! The memory of one process as a GPU sees it.

mod host;
mod pages;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError, RwLock};

use bytemuck::Pod;

pub use host::HostMemory;
pub use pages::{FILE_NAME, PageFile, Pages, View};

pub enum Storage {
    /// Pages that the process and the simulator both map.
    Shared(Arc<Pages>),
    /// The process's own memory at an address, pinned for the GPU.
    Pinned(Arc<HostMemory>, u64),
}

pub struct Allocation {
    pub address: u64,
    pub size: u64,
    pub writable: bool,
    pub storage: Storage,
}

/// An address that the GPU cannot reach.
#[derive(Clone, Copy, Debug)]
pub struct Unmapped(pub u64);

impl Allocation {
    pub fn holds(&self, address: u64, length: usize) -> bool {
        let offset = address.wrapping_sub(self.address);
        offset < self.size && length as u64 <= self.size - offset
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Unmapped> {
        let offset = address.wrapping_sub(self.address);
        match &self.storage {
            Storage::Shared(pages) => pages.read(offset, bytes),
            Storage::Pinned(memory, start) => memory.read(start.wrapping_add(offset), bytes).ok(),
        }
        .ok_or(Unmapped(address))
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Unmapped> {
        let offset = address.wrapping_sub(self.address);
        match &self.storage {
            Storage::Shared(pages) => pages.write(offset, bytes),
            Storage::Pinned(memory, start) => memory.write(start.wrapping_add(offset), bytes).ok(),
        }
        .ok_or(Unmapped(address))
    }

    /// Replaces the 64-bit word at `address`, atomically unless it is pinned.
    pub fn update(&self, address: u64, change: impl Fn(u64) -> u64) -> Result<(), Unmapped> {
        if let Storage::Shared(pages) = &self.storage {
            let word = pages.word(address.wrapping_sub(self.address)).ok_or(Unmapped(address))?;
            word.update(Ordering::SeqCst, Ordering::SeqCst, change);
            return Ok(());
        }
        let old = self.load(address)?;
        self.write(address, &change(old).to_ne_bytes())
    }

    /// Reads a word that the host may be changing. Later reads see what the host wrote before it.
    pub fn load(&self, address: u64) -> Result<u64, Unmapped> {
        if let Storage::Shared(pages) = &self.storage {
            let word = pages.word(address.wrapping_sub(self.address)).ok_or(Unmapped(address))?;
            return Ok(word.load(Ordering::Acquire));
        }
        let mut bytes = [0; 8];
        self.read(address, &mut bytes)?;
        Ok(u64::from_ne_bytes(bytes))
    }
}

/// The page table of one process on one GPU.
#[derive(Default)]
pub struct AddressSpace {
    by_address: RwLock<BTreeMap<u64, Arc<Allocation>>>,
}

impl AddressSpace {
    pub fn map(&self, allocation: &Arc<Allocation>) {
        let mut table = self.by_address.write().unwrap_or_else(PoisonError::into_inner);
        table.insert(allocation.address, allocation.clone());
    }

    pub fn unmap(&self, allocation: &Arc<Allocation>) {
        let mut table = self.by_address.write().unwrap_or_else(PoisonError::into_inner);
        if table.get(&allocation.address).is_some_and(|mapped| Arc::ptr_eq(mapped, allocation)) {
            table.remove(&allocation.address);
        }
    }

    /// The allocation that holds all of `length` bytes at `address`.
    pub fn find(&self, address: u64, length: usize) -> Result<Arc<Allocation>, Unmapped> {
        let table = self.by_address.read().unwrap_or_else(PoisonError::into_inner);
        let below = table.range(..=address).next_back().map(|(_, allocation)| allocation);
        below.filter(|allocation| allocation.holds(address, length)).cloned().ok_or(Unmapped(address))
    }

    pub fn get<T: Pod>(&self, address: u64) -> Result<T, Unmapped> {
        let mut value = T::zeroed();
        self.find(address, size_of::<T>())?.read(address, bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    pub fn load(&self, address: u64) -> Result<u64, Unmapped> {
        self.find(address, 8)?.load(address)
    }

    pub fn update(&self, address: u64, change: impl Fn(u64) -> u64) -> Result<(), Unmapped> {
        self.find(address, 8)?.update(address, change)
    }

    pub fn store(&self, address: u64, value: u64) -> Result<(), Unmapped> {
        self.update(address, |_| value)
    }
}
