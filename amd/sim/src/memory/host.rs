//! The ordinary memory of a process, reached through `/proc`.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use bytemuck::Pod;
use nix::errno::Errno;
use nix::unistd::Pid;

/// Bound to one program image: after an exit or an exec it reaches nothing, even if the pid lives on.
pub struct HostMemory {
    file: File,
}

impl HostMemory {
    pub fn open(thread: Pid) -> io::Result<HostMemory> {
        Ok(HostMemory { file: File::options().read(true).write(true).open(format!("/proc/{thread}/mem"))? })
    }

    /// An unmapped address gives an error while the image lives, and end of file afterwards.
    pub fn is_gone(&self) -> bool {
        matches!(self.file.read_at(&mut [0], 0), Ok(0))
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Errno> {
        self.file.read_exact_at(bytes, address).map_err(|_| Errno::EFAULT)
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Errno> {
        self.file.write_all_at(bytes, address).map_err(|_| Errno::EFAULT)
    }

    /// Reads `count` values. A count above `limit` is invalid.
    pub fn read_array<T: Pod>(&self, address: u64, count: u32, limit: u32) -> Result<Vec<T>, Errno> {
        if count > limit {
            return Err(Errno::EINVAL);
        }
        let mut values = vec![T::zeroed(); count as usize];
        self.read(address, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    pub fn write_array<T: Pod>(&self, address: u64, values: &[T]) -> Result<(), Errno> {
        self.write(address, bytemuck::cast_slice(values))
    }

    /// Writes as much of `value` as the caller has `room` for.
    pub fn write_within<T: Pod>(&self, address: u64, value: &T, room: u32) -> Result<(), Errno> {
        self.write(address, &bytemuck::bytes_of(value)[..size_of::<T>().min(room as usize)])
    }
}
