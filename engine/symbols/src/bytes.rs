//! Shared, immutable bytes: a mapped file or a buffer, and cheap views of their parts.
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use gimli::{EndianReader, LittleEndian};
use memmap2::{Advice, Mmap, MmapMut};

/// A part of some [`Storage`] that keeps it alive.
pub(crate) type Reader = EndianReader<LittleEndian, Storage>;

#[derive(Clone)]
pub(crate) enum Storage {
    Mapped(Arc<Mmap>),
    Buffer(Arc<Vec<u8>>),
}

impl Deref for Storage {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Storage::Mapped(map) => map,
            Storage::Buffer(buffer) => buffer,
        }
    }
}

// SAFETY: the bytes lie behind an `Arc` and are never changed, so moving a `Storage` does not move them.
unsafe impl gimli::StableDeref for Storage {}
// SAFETY: a clone shares the same `Arc`.
unsafe impl gimli::CloneStableDeref for Storage {}

impl fmt::Debug for Storage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} bytes", self.len())
    }
}

pub(crate) fn map(file: &File) -> io::Result<Reader> {
    // SAFETY: the file must not change while it is mapped, which the loader demands of programs too.
    // Linkers and package managers replace a file and leave the old one as it is.
    let map = unsafe { Mmap::map(file)? };
    Ok(Reader::new(Storage::Mapped(Arc::new(map)), LittleEndian))
}

/// Has `fill` write `size` bytes. Huge pages make that a tenth quicker for a large section.
pub(crate) fn filled(
    size: usize,
    fill: impl FnOnce(&mut [u8]) -> anyhow::Result<()>,
) -> anyhow::Result<Reader> {
    let mut map = MmapMut::map_anon(size)?;
    // It is only advice.
    let _ = map.advise(Advice::HugePage);
    fill(&mut map)?;
    Ok(Reader::new(Storage::Mapped(Arc::new(map.make_read_only()?)), LittleEndian))
}

pub(crate) fn own(buffer: Vec<u8>) -> Reader {
    Reader::new(Storage::Buffer(Arc::new(buffer)), LittleEndian)
}

pub(crate) fn empty() -> Reader {
    own(Vec::new())
}

/// `None` unless all of it lies inside.
pub(crate) fn part(bytes: &Reader, offset: u64, size: u64) -> Option<Reader> {
    let end = offset.checked_add(size).filter(|end| *end <= bytes.bytes().len() as u64)?;
    Some(bytes.range(offset as usize..end as usize))
}

/// The string at `offset`, without its terminating zero.
pub(crate) fn c_string(table: &[u8], offset: usize) -> Option<&[u8]> {
    let tail = table.get(offset..)?;
    Some(&tail[..memchr::memchr(0, tail)?])
}

pub(crate) fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
