//! What lets an attached job outlive a SIGKILL of its tracer, which gets no chance to tidy up.
//!
//! A job that waits for the user holds no host traps or watchpoints. Beside that, the engine keeps a list of
//! both in a file that the process which forked it shares, so that this one can take them out.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::unistd::Pid;
use wavebreak_api::Origin;

use crate::debugger::Debugger;
use crate::host::live::Live;
use crate::host::untraced;
use crate::process::Process;

static LIST: OnceLock<File> = OnceLock::new();

/// A trap is no longer than a GPU's word.
type TrapBytes = [u8; 4];

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Patch {
    address: u64,
    pid: i32,
    /// With none, it stands for the debug registers.
    length: u32,
    planted: TrapBytes,
    original: TrapBytes,
}

impl Patch {
    fn all_in(process: &Process) -> Vec<Patch> {
        let pid = process.threads.pid.as_raw();
        let padded = |bytes: &[u8]| std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0));
        let mut patches = process.memory.map_traps(|address, planted, original| Patch {
            address,
            pid,
            length: planted.len() as u32,
            planted: padded(planted),
            original: padded(original),
        });
        patches.extend(process.threads.are_watching().then(|| Patch { pid, ..Patch::zeroed() }));
        patches
    }

    /// The list may be a little behind, so other bytes than the trap's are left alone.
    fn undo(&self) {
        let pid = Pid::from_raw(self.pid);
        if self.length == 0 {
            return drop(untraced::clear_debug_registers(pid));
        }
        let Ok(job) = Live::open(pid) else { return };
        let (mut found, length) = (TrapBytes::default(), self.length as usize);
        if job.read(self.address, &mut found[..length]) == length && found == self.planted {
            // If this fails, the job has ended.
            let _ = job.write(self.address, &self.original[..length]);
        }
    }
}

/// Call before forking the process that starts the engine.
pub fn prepare() -> io::Result<()> {
    let list = memfd_create("traps", MFdFlags::MFD_CLOEXEC)?;
    LIST.get_or_init(|| list.into());
    Ok(())
}

/// Call as soon as that process has been killed. A job that has reached a trap meanwhile is lost.
pub fn lift_traps() -> io::Result<()> {
    let Some(list) = LIST.get() else { return Ok(()) };
    let mut patches = vec![Patch::zeroed(); list.metadata()?.len() as usize / size_of::<Patch>()];
    list.read_exact_at(bytemuck::cast_slice_mut(&mut patches), 0)?;
    patches.iter().for_each(Patch::undo);
    Ok(())
}

#[derive(Default)]
pub(crate) struct Precautions {
    listed: Vec<Patch>,
}

impl Precautions {
    /// The engine spends nearly all of its time asleep, and so is most likely to be killed then.
    pub fn during(&mut self, debugger: &mut Debugger, sleep: impl FnOnce(&Debugger)) {
        let attached = debugger.family_processes().filter(|process| process.origin == Origin::Attached);
        self.list(attached.flat_map(Patch::all_in).collect());
        let is_waiting = debugger.run.is_none();
        let Some(job) = debugger.process.as_mut().filter(|job| is_waiting && job.origin == Origin::Attached)
        else {
            return sleep(debugger);
        };
        // If this fails, the job is ending, which the next wake-up tells.
        let _ = job.threads.make_safe_to_lose();
        let memory = job.memory.clone();
        memory.clear_host_traps(&memory);
        sleep(debugger);
        memory.restore_host_traps();
    }

    fn list(&mut self, patches: Vec<Patch>) {
        let Some(list) = LIST.get().filter(|_| patches != self.listed) else { return };
        let bytes: &[u8] = bytemuck::cast_slice(&patches);
        // After a failure it is tried again before the next sleep.
        if list.write_all_at(bytes, 0).and_then(|()| list.set_len(bytes.len() as u64)).is_ok() {
            self.listed = patches;
        }
    }
}
