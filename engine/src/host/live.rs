//! A living process as `/proc` shows it: its memory, its mappings, and the files behind them.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::IoSliceMut;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use wavebreak_api::Mapping;

use super::PAGE;
use super::mappings::{self, Usage};

/// What the kernel adds to the name of a file that has been removed, or replaced by another.
pub const DELETED: &str = " (deleted)";

pub struct Live {
    pid: Pid,
    memory: File,
    /// The mappings of files that had been replaced when we first looked.
    replaced: OnceCell<Vec<Mapping>>,
}

impl Live {
    pub fn open(pid: Pid) -> Result<Live> {
        let memory = File::options().read(true).write(true).open(format!("/proc/{pid}/mem"));
        let memory = memory.with_context(|| format!("Cannot open the memory of process {pid}"))?;
        Ok(Live { pid, memory, replaced: OnceCell::new() })
    }

    /// Reads some of the bytes, and none only if the first cannot be read.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        let length = first_piece(address, bytes.len());
        self.memory.read_at(&mut bytes[..length], address).unwrap_or(0)
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> std::io::Result<()> {
        let (first, rest) = bytes.split_at(first_piece(address, bytes.len()));
        self.memory.write_all_at(first, address)?;
        self.memory.write_all_at(rest, address.wrapping_add(first.len() as u64))
    }

    /// Whether it is no device's, and the process itself may read it.
    pub fn is_plain_memory(&self, address: u64) -> bool {
        let remote = RemoteIoVec { base: address as usize, len: 1 };
        process_vm_readv(self.pid, &mut [IoSliceMut::new(&mut [0])], &[remote]).is_ok()
    }

    pub fn auxiliary_vector(&self) -> Result<Vec<u8>> {
        fs::read(self.entry("auxv")).context("Cannot read how the program was loaded")
    }

    pub fn mappings(&self) -> Vec<Mapping> {
        mappings::all(self.pid)
    }

    pub fn program(&self) -> PathBuf {
        let path = fs::read_link(self.entry("exe")).unwrap_or_default();
        path.to_str().and_then(|name| name.strip_suffix(DELETED)).map(PathBuf::from).unwrap_or(path)
    }

    pub fn command_line(&self) -> String {
        let words = fs::read(self.entry("cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&words).trim_end_matches('\0').replace('\0', " ")
    }

    pub fn directory(&self) -> PathBuf {
        fs::read_link(self.entry("cwd")).unwrap_or_default()
    }

    pub fn usages(&self) -> Vec<Usage> {
        mappings::usages(self.pid)
    }

    /// Whether any page of `range` is in memory or swapped out, as far as can be told.
    pub fn has_pages_in(&self, range: Range<u64>) -> bool {
        const PRESENT_OR_SWAPPED: u64 = 0b11 << 62;
        let mut entries = vec![0u64; ((range.end - range.start) / PAGE) as usize];
        let at = range.start / PAGE * size_of::<u64>() as u64;
        let read = |map: File| map.read_exact_at(bytemuck::cast_slice_mut(&mut entries), at);
        File::open(self.entry("pagemap")).and_then(read).is_err()
            || entries.iter().any(|entry| entry & PRESENT_OR_SWAPPED != 0)
    }

    /// A long job outlives rebuilds and upgrades, and may be in a container: the name alone is not enough.
    pub fn locate(&self, name: &Path, address: Option<u64>) -> Result<PathBuf> {
        if let Some(mapping) = self.replaced_mapping(name, address) {
            if Path::new(mapping.file.trim_end_matches(DELETED)) == self.program() {
                return Ok(self.entry("exe"));
            }
            let kept = self.entry(&format!("map_files/{:x}-{:x}", mapping.range.start, mapping.range.end));
            ensure!(File::open(&kept).is_ok(), "it has been removed or replaced since it was loaded");
            return Ok(kept);
        }
        let Ok(below_root) = name.strip_prefix("/") else { return Ok(self.entry("cwd").join(name)) };
        let its_own = self.entry("root").join(below_root);
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        Ok(if identity(&its_own) == identity(name) { name.into() } else { its_own })
    }

    fn replaced_mapping(&self, name: &Path, address: Option<u64>) -> Option<&Mapping> {
        let find = || self.mappings().into_iter().filter(|mapping| mapping.file.ends_with(DELETED)).collect();
        self.replaced.get_or_init(find).iter().find(|mapping| match address {
            Some(address) => mapping.range.contains(&address),
            None => Path::new(mapping.file.trim_end_matches(DELETED)) == name,
        })
    }

    fn entry(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }
}

/// Linux hands a transfer to the GPU's driver 4096 bytes at a time, aligned or not. The driver refuses a piece
/// that runs off an allocation, and takes a whole one for contiguous in VRAM, which it need not be. So no
/// piece may span two pages.
fn first_piece(address: u64, length: usize) -> usize {
    match address % PAGE {
        0 => length,
        within => length.min((PAGE - within) as usize),
    }
}
