//! Addresses as a file states them, and tables of things that cover ranges of them.

use std::fmt;
use std::ops::Range;

/// An address before loading has added the module's bias.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileAddress(pub u64);

impl FileAddress {
    pub fn plus(self, bytes: u64) -> FileAddress {
        FileAddress(self.0.wrapping_add(bytes))
    }

    pub fn minus(self, bytes: u64) -> FileAddress {
        FileAddress(self.0.wrapping_sub(bytes))
    }

    pub(crate) fn span(self, size: u64) -> Range<FileAddress> {
        self..FileAddress(self.0.saturating_add(size))
    }
}

impl fmt::Debug for FileAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:#x}", self.0)
    }
}

/// Finds what covers an address. Ranges may overlap.
pub(crate) struct RangeTable<T> {
    entries: Vec<RangeEntry<T>>,
}

struct RangeEntry<T> {
    range: Range<FileAddress>,
    /// The highest end of this entry and all before it.
    reach: FileAddress,
    value: T,
}

impl<T> RangeTable<T> {
    /// Those that start last come first; among equals, those that were given first.
    pub(crate) fn at(&self, address: FileAddress) -> impl Iterator<Item = &T> {
        let before = &self.entries[..self.entries.partition_point(|entry| entry.range.start <= address)];
        let near = before.iter().rev().take_while(move |entry| entry.reach > address);
        near.filter(move |entry| entry.range.end > address).map(|entry| &entry.value)
    }
}

impl<T> FromIterator<(Range<FileAddress>, T)> for RangeTable<T> {
    fn from_iter<I: IntoIterator<Item = (Range<FileAddress>, T)>>(items: I) -> Self {
        let entry = |(range, value): (Range<FileAddress>, T)| RangeEntry { reach: range.end, range, value };
        let mut entries: Vec<_> = items.into_iter().map(entry).collect();
        entries.reverse();
        entries.sort_by_key(|entry| entry.range.start);
        let mut reach = FileAddress(0);
        for entry in &mut entries {
            reach = reach.max(entry.range.end);
            entry.reach = reach;
        }
        RangeTable { entries }
    }
}
