//! Runs a command on the simulated GPU.
//!
//! Three processes take part. The *front* is the one that the user started: towards the shell it stands for
//! the command. Its child, the *server*, simulates the GPU. The command is the server's child, because Yama
//! lets only an ancestor reach a process's memory. If the front or the server dies, the other clears up.

mod command;
mod intercept;
mod seccomp;
mod server;
mod system;

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

use anyhow::{Context, Result, bail};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl::set_child_subreaper;
use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd, siginfo};
use nix::unistd::{Pid, getpid, getsid};

use crate::hardware::{Hardware, Options};
use crate::procfs;
use crate::topology::Topology;
use command::Invocation;

/// Holds the architecture's name in the environment of every command on the simulator.
pub const LABEL_VARIABLE: &str = "WAVEBREAK_SIMULATED_GPU";

/// Signals that are meant for the command. Neither the front nor the server acts on them.
const RELAYED: [Signal; 12] = {
    use Signal::*;
    [
        SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT,
        SIGWINCH,
    ]
};

/// The first byte of the server's only message to the front.
const ENDED: u8 = 0;
const FAILED: u8 = 1;

/// Runs `command` to its end, and then ends every process that it left behind.
///
/// If a signal ended the command, the same signal ends this process. The caller must have only one thread.
pub fn run(options: Options, command: &[OsString]) -> Result<ExitCode> {
    let hardware = Hardware::new(options)?;
    if let Some(outer) = std::env::var_os(LABEL_VARIABLE) {
        let outer = outer.to_string_lossy();
        bail!(
            "already on a simulated {}, and simulators do not nest; leave out `sim` or --sim",
            outer.escape_debug()
        );
    }
    let signal_mask = SigSet::from_iter(RELAYED).thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let status =
        supervise(hardware, &Invocation { command, architecture: hardware.architecture, signal_mask })?;
    if let Some(signal) = status.signal() {
        system::die_of(signal);
    }
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

fn supervise(hardware: Hardware, invocation: &Invocation) -> Result<ExitStatus> {
    let topology = Topology::create(&hardware)
        .context("cannot create the simulated GPU's files; set TMPDIR to a directory that can be written")?;
    let (front_end, server_end) = UnixStream::pair()?;
    let front = getpid();
    set_child_subreaper(true)?;
    let Some(server) = system::fork().context("cannot start the simulator")? else {
        drop(front_end);
        be_the_server(hardware, invocation, topology, front, server_end);
    };
    drop(server_end);
    let ending = relay_signals(&front_end, server).and_then(|()| read_ending(&front_end));
    if ending.is_err() {
        system::ask_descendants_to_end();
    }
    system::end_descendants();
    ending
}

fn be_the_server(
    hardware: Hardware,
    invocation: &Invocation,
    topology: Topology,
    front: Pid,
    mut link: UnixStream,
) -> ! {
    let ending = server::serve(hardware, invocation, &topology, front, &link);
    drop(topology);
    let message = match ending {
        Ok(status) => [&[ENDED][..], &status.into_raw().to_ne_bytes()].concat(),
        Err(error) => [&[FAILED], format!("{error:#}").as_bytes()].concat(),
    };
    // Writing fails if the front is dead. If it is alive it may be stopped, as the command was.
    if link.write_all(&message).is_ok() {
        let _ = kill(front, Signal::SIGCONT);
    }
    std::process::exit(0)
}

/// Passes signals to the server, one byte each, until it has something to say.
fn relay_signals(mut link: &UnixStream, server: Pid) -> Result<()> {
    let signals = SignalFd::with_flags(&SigSet::from_iter(RELAYED), SfdFlags::SFD_NONBLOCK)?;
    loop {
        let mut sources =
            [link.as_fd(), signals.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
        match poll(&mut sources, PollTimeout::NONE) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        if sources[0].any() == Some(true) {
            return Ok(());
        }
        if let Some(signal) = signals.read_signal()?.filter(|signal| missed_the_command(signal, server)) {
            // If the server has gone, the next poll says so.
            let _ = link.write_all(&[signal.ssi_signo as u8]);
        }
    }
}

/// The terminal and the command itself signal the whole process group, which the command is in.
fn missed_the_command(signal: &siginfo, server: Pid) -> bool {
    if signal.ssi_code == libc::SI_KERNEL {
        // A hang-up goes to the session's leader alone.
        let is_hang_up = matches!(signal.ssi_signo as i32, libc::SIGHUP | libc::SIGCONT);
        return is_hang_up && getsid(None) == Ok(getpid());
    }
    let sender = Pid::from_raw(signal.ssi_pid as i32);
    sender != server && procfs::parent_of(sender) != Some(server)
}

fn read_ending(mut link: &UnixStream) -> Result<ExitStatus> {
    let mut message = Vec::new();
    // A signal that the server never read turns the end of the stream into an error.
    let _ = link.read_to_end(&mut message);
    match message[..] {
        [ENDED, a, b, c, d] => Ok(ExitStatus::from_raw(i32::from_ne_bytes([a, b, c, d]))),
        [FAILED, ref reason @ ..] => bail!("{}", String::from_utf8_lossy(reason)),
        _ => bail!("the simulated GPU died, so the command was ended"),
    }
}
