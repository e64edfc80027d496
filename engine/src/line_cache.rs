//! Keeps small reads of memory from each costing a system call.

use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Divides the page size, so a line is readable as a whole or not at all. It is smaller than a
/// page because the host reads a GPU's memory slowly.
const LINE: usize = 1024;
/// The cache starts afresh at 16 MiB.
const MOST_LINES: usize = 16 << 10;

/// `S` tells address spaces apart.
pub struct LineCache<S> {
    lines: RefCell<FxHashMap<(S, u64), Vec<u8>>>,
}

impl<S> Default for LineCache<S> {
    fn default() -> Self {
        LineCache { lines: RefCell::default() }
    }
}

impl<S: Copy + Eq + Hash> LineCache<S> {
    pub fn clear(&self) {
        self.lines.borrow_mut().clear();
    }

    /// Returns how many bytes could be read, as `fetch` does.
    pub fn read(
        &self,
        space: S,
        start: u64,
        bytes: &mut [u8],
        fetch: impl Fn(u64, &mut [u8]) -> usize,
    ) -> usize {
        if bytes.len() > LINE {
            return fetch(start, bytes);
        }
        let mut lines = self.lines.borrow_mut();
        if lines.len() >= MOST_LINES {
            lines.clear();
        }
        let mut count = 0;
        while count < bytes.len() {
            let address = start.wrapping_add(count as u64);
            let within = address as usize % LINE;
            let line_start = address - within as u64;
            let line = lines.entry((space, line_start)).or_insert_with(|| {
                let mut line = vec![0; LINE];
                let length = fetch(line_start, &mut line);
                line.truncate(length);
                line
            });
            let available = line.get(within..).unwrap_or_default();
            let length = available.len().min(bytes.len() - count);
            if length == 0 {
                break;
            }
            bytes[count..count + length].copy_from_slice(&available[..length]);
            count += length;
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_read_spans_lines_and_ends_where_memory_does() {
        const END: u64 = LINE as u64 + 3;
        let fetches = Cell::new(0);
        let fetch = |start: u64, bytes: &mut [u8]| {
            fetches.set(fetches.get() + 1);
            bytes.iter_mut().zip(start..END).map(|(byte, address)| *byte = address as u8).count()
        };
        let cache = LineCache::default();
        for _ in 0..2 {
            let mut bytes = [9; 8];
            assert_eq!(cache.read((), LINE as u64 - 2, &mut bytes, fetch), 5);
            assert_eq!(bytes, [254, 255, 0, 1, 2, 9, 9, 9]);
        }
        assert_eq!(fetches.get(), 2);
    }
}
