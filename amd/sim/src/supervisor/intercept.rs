//! Decides what becomes of each caught system call.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, IoSliceMut};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use super::seccomp::{Caught, Listener};
use crate::driver::{Call, Driver, FileId, Unfinished};
use crate::hardware::FIRST_RENDER_MINOR;
use crate::memory::FILE_NAME;
use crate::procfs;
use crate::topology::Topology;

/// Longer than any of the driver's paths.
const PATH_BYTES: usize = 128;
const OWN_MAPS: &str = "/proc/self/maps";

/// A thread in a held call can neither stop nor take a signal, so the call is interrupted now and then and
/// the runtime repeats it. That is done soon after a debugger has begun to stop threads, and otherwise seldom.
const SHORTEST_HOLD: Duration = Duration::from_micros(100);
const LONGEST_HOLD: Duration = Duration::from_millis(25);

/// An ioctl that cannot finish yet.
struct Held {
    caught: Caught,
    file: FileId,
    since: Instant,
    retry_at: Instant,
    interrupt_at: Instant,
}

pub struct Interceptor<'a> {
    listener: &'a Listener,
    topology: &'a Topology,
    held: Vec<Held>,
    last_stop_request: Instant,
}

impl<'a> Interceptor<'a> {
    pub fn new(listener: &'a Listener, topology: &'a Topology) -> Self {
        Interceptor { listener, topology, held: Vec::new(), last_stop_request: Instant::now() }
    }

    pub fn serve_next(&mut self, driver: &mut Driver) {
        let Some(caught) = self.listener.next() else { return };
        match (caught.number, caught.arguments) {
            (libc::SYS_openat, [_, path, flags, ..]) | (libc::SYS_open, [path, flags, ..]) => {
                self.open(driver, &caught, path, flags);
            }
            (libc::SYS_ioctl, _) => self.ioctl(driver, caught),
            (libc::SYS_pwrite64, _) => match write_hidden_memory(driver, &caught) {
                Some(written) => self.listener.answer(&caught, Ok(written)),
                None => self.listener.pass(&caught),
            },
            _ => self.make_way_for_stop(&caught),
        }
    }

    /// Tries again the held calls that may now finish, and tells how long the rest can wait.
    pub fn retry_held(&mut self, driver: &mut Driver) -> Option<Duration> {
        let anything_happened = driver.take_news();
        let now = Instant::now();
        let due: Vec<_> =
            self.held.extract_if(.., |held| anything_happened || held.retry_at <= now).collect();
        for held in due {
            self.attempt(driver, held, now);
        }
        self.held.iter().map(|held| held.retry_at.saturating_duration_since(now)).min()
    }

    fn open(&self, driver: &mut Driver, caught: &Caught, path: u64, flags: u64) {
        let Some(path) = read_path(caught.thread, path) else { return self.listener.pass(caught) };
        let opened = if driver.is_device(&path) {
            driver.open(caught.thread)
        } else if let Some(stand_in) = self.topology.stand_in(&path) {
            File::open(stand_in).map(Into::into)
        } else if let Some(maps) =
            (path == Path::new(OWN_MAPS)).then(|| maps_with_device(caught.thread)).flatten()
        {
            maps.map(Into::into)
        } else {
            return self.listener.pass(caught);
        };
        match opened {
            Ok(file) => self.listener.answer_with_file(caught, file.as_fd(), flags),
            Err(error) => self.listener.answer(caught, Err(errno_of(&error))),
        }
    }

    fn ioctl(&mut self, driver: &mut Driver, caught: Caught) {
        let file = fs::metadata(descriptor_path(&caught)).map(|metadata| FileId::of(&metadata));
        let Some(file) = file.ok().filter(|&file| driver.owns(file)) else {
            return self.listener.pass(&caught);
        };
        let now = Instant::now();
        let interrupt_at = now + (now - self.last_stop_request).clamp(SHORTEST_HOLD, LONGEST_HOLD);
        self.attempt(driver, Held { caught, file, since: now, retry_at: now, interrupt_at }, now);
    }

    fn attempt(&mut self, driver: &mut Driver, held: Held, now: Instant) {
        let call = Call {
            file: held.file,
            thread: held.caught.thread,
            request: held.caught.arguments[1] as u32,
            argument: held.caught.arguments[2],
            waited: now - held.since,
            interrupted: held.interrupt_at <= now,
        };
        match driver.ioctl(&call) {
            Ok(value) => self.listener.answer(&held.caught, Ok(value.into())),
            Err(Unfinished::Failed(errno)) => self.listener.answer(&held.caught, Err(errno)),
            Err(Unfinished::Blocked { at_most }) => {
                let timeout = now + at_most.min(LONGEST_HOLD);
                let retry_at = if call.interrupted { timeout } else { timeout.min(held.interrupt_at) };
                self.held.push(Held { retry_at, ..held });
            }
        }
    }

    /// A debugger is about to stop a thread, which may be in a held call.
    fn make_way_for_stop(&mut self, caught: &Caught) {
        self.listener.pass(caught);
        let now = Instant::now();
        self.last_stop_request = now;
        for held in &mut self.held {
            (held.retry_at, held.interrupt_at) = (now, now);
        }
    }
}

/// The runtime knows what belongs in a GPU core file by the name that it is mapped under. `None` if the
/// process maps nothing of ours.
fn maps_with_device(thread: Pid) -> Option<io::Result<File>> {
    let maps = fs::read_to_string(format!("/proc/{thread}/maps")).ok()?;
    let (ours, device) =
        (format!("/memfd:{FILE_NAME} (deleted)"), format!("/dev/dri/renderD{FIRST_RENDER_MINOR}"));
    maps.contains(&ours).then(|| {
        let file = File::from(memfd_create("maps", MFdFlags::MFD_CLOEXEC)?);
        file.write_all_at(maps.replace(&ours, &device).as_bytes(), 0).map(|()| file)
    })
}

fn errno_of(error: &io::Error) -> Errno {
    error.raw_os_error().map_or(Errno::EIO, Errno::from_raw)
}

/// The file that the call's first argument names.
fn descriptor_path(caught: &Caught) -> String {
    format!("/proc/{}/fd/{}", caught.thread, caught.arguments[0] as i32)
}

/// Reads up to the first unmapped page.
fn read_memory(thread: Pid, address: u64, bytes: &mut [u8]) -> Option<usize> {
    let remote = RemoteIoVec { base: address as usize, len: bytes.len() };
    process_vm_readv(thread, &mut [IoSliceMut::new(bytes)], &[remote]).ok()
}

fn read_path(thread: Pid, address: u64) -> Option<PathBuf> {
    let mut bytes = [0; PATH_BYTES];
    let length = read_memory(thread, address, &mut bytes)?;
    let end = bytes[..length].iter().position(|&byte| byte == 0)?;
    Some(OsStr::from_bytes(&bytes[..end]).into())
}

/// The real driver lets `/proc/PID/mem` write VRAM that the process maps without access, such as scratch. The
/// kernel refuses that for our shared file, so the write is made here.
fn write_hidden_memory(driver: &Driver, caught: &Caught) -> Option<u64> {
    const MOST_AT_ONCE: u64 = 1 << 20;
    let [_, source, length, address, ..] = caught.arguments;
    let mut candidates = driver.hidden_allocations_at(address).peekable();
    candidates.peek()?;
    let target = process_behind(&fs::read_link(descriptor_path(caught)).ok()?)?;
    let (_, allocation) = candidates.find(|&(process, _)| procfs::is_thread_of(target, process))?;

    let room = allocation.size - (address - allocation.address);
    let mut bytes = vec![0; length.min(room).min(MOST_AT_ONCE) as usize];
    let length = read_memory(caught.thread, source, &mut bytes)?;
    allocation.write(address, &bytes[..length]).ok()?;
    Some(length as u64)
}

/// The thread that `/proc/PID/mem` or `/proc/PID/task/TID/mem` belongs to.
fn process_behind(path: &Path) -> Option<Pid> {
    let directory = path.strip_prefix("/proc").ok().filter(|rest| rest.ends_with("mem"))?.parent()?;
    Some(Pid::from_raw(directory.file_name()?.to_str()?.parse().ok()?))
}
