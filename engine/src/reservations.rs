//! Finds the addresses that a process has merely reserved.
//!
//! `/proc` reads them as zeros and takes writes to them. But the GPU's runtime lays memory over such ranges that
//! only the GPU has (`hipMemMap`, `hipIpcOpenMemHandle`), and keeps others as guards where the GPU faults.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use wavebreak_api::Mapping;

use crate::host::PAGE;
use crate::host::live::Live;

/// Beyond this many pages, reading the process's mappings is quicker than asking about each.
const MOST_PROBES: usize = 256;

/// Each test is slower than the one before, and is needed more seldom.
#[derive(Default)]
pub struct Reservations {
    are_heeded: Cell<bool>,
    probes: Cell<usize>,
    inaccessible: Ranges,
    never_written: Ranges,
}

#[derive(Default)]
struct Ranges(RefCell<Option<Vec<Range<u64>>>>);

impl Reservations {
    /// Without a GPU, zeros are what is there.
    pub fn heed(&self) {
        self.are_heeded.set(true);
    }

    pub fn forget(&self) {
        self.probes.take();
        self.inaccessible.0.take();
        self.never_written.0.take();
    }

    /// How many of the `bytes` that were read at `address` come before the first reserved page.
    pub fn true_length(&self, live: &Live, address: u64, bytes: &[u8]) -> usize {
        if !self.are_heeded.get() {
            return bytes.len();
        }
        let mut length = 0;
        while length < bytes.len() {
            let start = address.wrapping_add(length as u64);
            let end = bytes.len().min(length + (PAGE - start % PAGE) as usize);
            if bytes[length..end].iter().all(|&byte| byte == 0) && self.contain(live, start) {
                break;
            }
            length = end;
        }
        length
    }

    /// The first reserved one of `length` bytes at `address`.
    pub fn first_in(&self, live: &Live, address: u64, length: usize) -> Option<u64> {
        let pages = (address / PAGE * PAGE..address.saturating_add(length as u64)).step_by(PAGE as usize);
        pages.map(|page| page.max(address)).find(|&start| self.are_heeded.get() && self.contain(live, start))
    }

    fn contain(&self, live: &Live, address: u64) -> bool {
        let never_written = || {
            live.usages().into_iter().filter(|usage| !usage.is_changed).map(|usage| usage.mapping).collect()
        };
        self.probes.update(|probes| probes + 1);
        (self.probes.get() > MOST_PROBES || !live.is_plain_memory(address))
            && self.inaccessible.contain(address, || live.mappings())
            && self.never_written.contain(address, never_written)
    }
}

impl Ranges {
    /// Of the mappings that `list` gives, only nameless ones without access count.
    fn contain(&self, address: u64, list: impl FnOnce() -> Vec<Mapping>) -> bool {
        let is_reserved = |mapping: &Mapping| mapping.file.is_empty() && mapping.permissions == "---p";
        let find = || list().into_iter().filter(is_reserved).map(|mapping| mapping.range).collect();
        let mut ranges = self.0.borrow_mut();
        let ranges = ranges.get_or_insert_with(find);
        ranges.get(ranges.partition_point(|range| range.end <= address)).is_some_and(|it| it.start <= address)
    }
}
