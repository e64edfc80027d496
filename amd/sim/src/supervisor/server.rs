//! The server's loop: system calls, doorbells, and the life of the command.

use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use anyhow::{Result, bail};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{Pid, setpgid};

use super::command::Invocation;
use super::intercept::Interceptor;
use super::seccomp::Listener;
use super::system;
use crate::driver::{Driver, Tally};
use crate::hardware::Hardware;
use crate::topology::Topology;
use crate::workers::Workers;

/// Starts the command, and serves it and its descendants until it ends. Then ends those too.
pub fn serve(
    hardware: Hardware,
    invocation: &Invocation,
    topology: &Topology,
    front: Pid,
    link: &UnixStream,
) -> Result<ExitStatus> {
    prctl::set_child_subreaper(true)?;
    let child_signal = SigSet::from(Signal::SIGCHLD);
    child_signal.thread_block()?;
    let children = SignalFd::with_flags(&child_signal, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
    let tally = Tally::from_environment()?;
    let (command, listener) = invocation.start()?;
    // In a group of its own the server outlives a SIGKILL of the job, and clears up.
    setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
    exit_on_any_panic();

    let ending = Workers::start(Driver::new(hardware, tally)).map_err(Into::into).and_then(|workers| {
        answer_calls(&workers, &listener, topology, &Family { front, link, command, children })
    });
    if ending.as_ref().ok().is_none_or(|status| status.signal() == Some(libc::SIGKILL)) {
        // Nobody answers their calls any more.
        drop(listener);
        system::ask_descendants_to_end();
    }
    // Otherwise while the listener is open, or they would see their calls fail and complain.
    system::end_descendants();
    ending
}

/// The processes on either side of the server.
struct Family<'a> {
    front: Pid,
    link: &'a UnixStream,
    command: Pid,
    children: SignalFd,
}

fn answer_calls(
    workers: &Workers,
    listener: &Listener,
    topology: &Topology,
    family: &Family,
) -> Result<ExitStatus> {
    let Family { front, link, command, ref children } = *family;
    let mut interceptor = Interceptor::new(listener, topology);
    let mut timeout = None;
    loop {
        let mut sources = [listener.as_fd(), workers.bell().as_fd(), children.as_fd(), link.as_fd()]
            .map(|source| PollFd::new(source, PollFlags::POLLIN));
        match ppoll(&mut sources, timeout, None) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        let [call, bell, child, message] =
            sources.map(|source| source.revents().unwrap_or(PollFlags::empty()));
        if !message.is_empty() {
            pass_signal_on(link, command)?;
        }
        if !child.is_empty() {
            children.read_signal()?;
            if let Some(status) = follow_command(command, front) {
                return Ok(status);
            }
        }
        if !bell.is_empty() {
            workers.bell().read()?;
        }

        let mut driver = workers.lock_driver();
        if call.contains(PollFlags::POLLIN) {
            interceptor.serve_next(&mut driver);
        }
        driver.advance();
        workers.get_going(&mut driver);
        let next_retry = interceptor.retry_held(&mut driver);
        timeout = [driver.next_look(), next_retry].into_iter().flatten().min().map(Into::into);
    }
}

/// A worker that died would leave its waves running for ever. The front clears up.
fn exit_on_any_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(1);
    }));
}

fn pass_signal_on(mut link: &UnixStream, command: Pid) -> Result<()> {
    let mut signal = [0];
    if link.read(&mut signal)? == 0 {
        bail!("the supervisor was killed");
    }
    Ok(kill(command, Signal::try_from(i32::from(signal[0]))?)?)
}

/// Reaps children, and stops and continues the front along with the command, so that the shell sees the job do so.
fn follow_command(command: Pid, front: Pid) -> Option<ExitStatus> {
    while let Ok(Some((child, status))) = system::changed_child() {
        if child != command {
            continue;
        }
        // If the front is dead, the loop hears of it next.
        let _ = match status.stopped_signal() {
            Some(_) => kill(front, Signal::SIGSTOP),
            None if status.continued() => kill(front, Signal::SIGCONT),
            None => return Some(status),
        };
    }
    None
}
