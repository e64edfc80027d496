//! Starts the command under the filter.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Error, Result, anyhow};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use nix::unistd::Pid;
use wavebreak_isa::Architecture;

use super::LABEL_VARIABLE;
use super::seccomp::{self, Listener};

pub struct Invocation<'a> {
    pub command: &'a [OsString],
    pub architecture: Architecture,
    /// The mask from before the supervisor blocked anything.
    pub signal_mask: SigSet,
}

impl Invocation<'_> {
    pub fn start(&self) -> Result<(Pid, Listener)> {
        let (program, arguments) =
            self.command.split_first().context("no command to run; name one after `--`")?;
        let mut command = Command::new(program);
        command.args(arguments).env(LABEL_VARIABLE, self.architecture.name());
        // Makes the runtime take host memory from the driver, so that both sides can use atomics on it.
        command.env("HSA_USERPTR_FOR_PAGED_MEM", "0");

        let (receiver, sender) = UnixStream::pair()?;
        let signal_mask = self.signal_mask;
        let prepare = move || {
            prctl::set_pdeathsig(Signal::SIGKILL)?;
            send_descriptor(&sender, &seccomp::install_filter()?)?;
            Ok(signal_mask.thread_set_mask()?)
        };
        // SAFETY: the server has only one thread so far, so the child may do anything before it execs.
        let spawned = unsafe { command.pre_exec(prepare) }.spawn();
        drop(command);

        match (spawned, receive_descriptor(&receiver)) {
            (Ok(child), Some(listener)) => Ok((Pid::from_raw(child.id() as i32), Listener::new(listener))),
            (Ok(_), None) => Err(anyhow!("the command was killed before it started")),
            (Err(error), Some(_)) => Err(Error::new(error).context(format!("cannot run {program:?}"))),
            (Err(error), None) => Err(explain_refused_filter(error)),
        }
    }
}

fn explain_refused_filter(error: io::Error) -> Error {
    match error.raw_os_error() {
        Some(libc::EINVAL | libc::ENOSYS) => {
            anyhow!("this kernel is too old for the simulator's seccomp filter; it needs Linux 5.19 or later")
        }
        Some(libc::EBUSY) => anyhow!(
            "another simulator or a sandbox already answers system calls here through seccomp, and the kernel \
             allows only one; run outside it"
        ),
        _ => {
            Error::new(error).context("cannot install the simulator's seccomp filter; is it forbidden here?")
        }
    }
}

fn send_descriptor(socket: &UnixStream, descriptor: &OwnedFd) -> nix::Result<usize> {
    let descriptors = [descriptor.as_raw_fd()];
    let rights = [ControlMessage::ScmRights(&descriptors)];
    sendmsg::<()>(socket.as_raw_fd(), &[IoSlice::new(&[0])], &rights, MsgFlags::empty(), None)
}

fn receive_descriptor(socket: &UnixStream) -> Option<OwnedFd> {
    let mut byte = [0];
    let mut data = [IoSliceMut::new(&mut byte)];
    let mut control = nix::cmsg_space!(RawFd);
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut data, Some(&mut control), MsgFlags::empty()).ok()?;
    let ControlMessageOwned::ScmRights(descriptors) = message.cmsgs().ok()?.next()? else { return None };
    // SAFETY: the kernel has just given us this descriptor, and nothing else owns it.
    descriptors.first().map(|&descriptor| unsafe { OwnedFd::from_raw_fd(descriptor) })
}
