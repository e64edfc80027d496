//! An ioctl as the driver sees it, apart from how it was caught.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use bytemuck::Pod;
use nix::errno::Errno;
use nix::unistd::Pid;

use crate::memory::HostMemory;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> FileId {
        FileId { device: metadata.dev(), inode: metadata.ino() }
    }
}

pub struct Call {
    pub file: FileId,
    pub thread: Pid,
    pub request: u32,
    pub argument: u64,
    /// Since the first attempt.
    pub waited: Duration,
    /// The call should give up waiting, as it would on a signal.
    pub interrupted: bool,
}

pub enum Unfinished {
    Failed(Errno),
    /// Make the same call again when the driver has news, or after this time.
    Blocked {
        at_most: Duration,
    },
}

impl From<Errno> for Unfinished {
    fn from(errno: Errno) -> Unfinished {
        Unfinished::Failed(errno)
    }
}

pub type Outcome<T = ()> = Result<T, Unfinished>;

impl Call {
    pub fn kind(&self) -> u8 {
        (self.request >> 8) as u8
    }

    pub fn number(&self) -> u8 {
        self.request as u8
    }

    /// Waits in a way that can be interrupted.
    pub fn wait<T>(&self, at_most: Duration) -> Outcome<T> {
        Err(if self.interrupted { Errno::EINTR.into() } else { Unfinished::Blocked { at_most } })
    }

    pub fn arguments<'a>(&self, memory: &'a HostMemory) -> Arguments<'a> {
        let size = (self.request >> 16 & 0x3fff) as usize;
        Arguments { memory, address: self.argument, size, returned: self.request >> 31 != 0 }
    }
}

/// The structure that an ioctl points at. Its size comes from the request, since structures grow between versions.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub memory: &'a HostMemory,
    address: u64,
    size: usize,
    returned: bool,
}

impl Arguments<'_> {
    pub fn get<T: Pod>(&self) -> Result<T, Errno> {
        let mut value = T::zeroed();
        self.memory
            .read(self.address, &mut bytemuck::bytes_of_mut(&mut value)[..self.size.min(size_of::<T>())])?;
        Ok(value)
    }

    pub fn put<T: Pod>(&self, value: T) -> Outcome {
        if self.returned {
            self.memory.write_within(self.address, &value, self.size as u32)?;
        }
        Ok(())
    }

    /// What follows a `Header`.
    pub fn after<Header>(self) -> Self {
        let skipped = size_of::<Header>();
        Arguments { address: self.address + skipped as u64, size: self.size.saturating_sub(skipped), ..self }
    }
}
