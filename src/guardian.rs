//! Keeps the tracer out of reach of a SIGKILL, which would leave its breakpoints in an attached job.
//!
//! The process that the user started forks at once. Its child is the debugger, and it only stands in
//! for that: it passes signals on, and stops and ends as the debugger does. If the stand-in is killed,
//! the debugger ends in good order. If the debugger is killed or stopped, the stand-in restores the terminal,
//! and takes the breakpoints out of a job that it has left behind. Before an attach the debugger also leaves the
//! process group, which `kill -9 %1` and `timeout` aim at; the stand-in then lends it the terminal when it needs that.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, Read};
use std::process;
use std::sync::atomic::{AtomicI32, Ordering};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::libc;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, kill, killpg, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd, siginfo};
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{
    ForkResult, Pid, dup2_stdin, fork, getpgid, getpgrp, getsid, setpgid, tcgetpgrp, tcsetpgrp, write,
};
use wavebreak_api::Exit;
use wavebreak_engine::rescue;

use crate::terminal_modes;

/// Any other signal that ends a process ends the stand-in, and so the debugger.
const HEEDED: [Signal; 10] =
    [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH];

static STAND_IN: AtomicI32 = AtomicI32::new(0);

/// The debugger's sight of its stand-in.
pub struct Lifeline(PipeReader);

impl Lifeline {
    /// Returns when the stand-in has been killed.
    pub fn await_loss(mut self) {
        // Nothing is ever written, so this ends only with the pipe.
        let _ = self.0.read_to_end(&mut Vec::new());
    }
}

/// Returns only in the debugger. Call it before starting any thread.
pub fn split() -> Result<Lifeline> {
    let (lifeline, held_end) = io::pipe()?;
    let stand_in = Pid::this();
    rescue::prepare()?;
    let heeded = SigSet::from_iter(HEEDED);
    let mask = heeded.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    // Inherited as ignored, it would hide the debugger's end.
    set_disposition(SIGCHLD, SigHandler::SigDfl);
    let signals = SignalFd::with_flags(&heeded, SfdFlags::SFD_CLOEXEC)?;
    // In a pipeline the terminal may be another's to change, such as a pager's.
    let is_ours = io::stdout().is_terminal() && tcgetpgrp(io::stdin()) == Ok(getpgrp());
    let first_modes = tcgetattr(io::stdin()).ok().filter(|_| is_ours);
    // SAFETY: there is only one thread, so the child inherits no lock that is held.
    if let ForkResult::Parent { child } = unsafe { fork() }.context("cannot start a process")? {
        StandIn { debugger: child, terminal: File::open("/dev/tty").ok(), first_modes }.serve(&signals);
    }
    drop(held_end);
    STAND_IN.store(stand_in.as_raw(), Ordering::SeqCst);
    // A debugger that is stopped must wake to see that it is alone.
    nix::sys::prctl::set_pdeathsig(SIGCONT)?;
    mask.thread_set_mask()?;
    Ok(Lifeline(lifeline))
}

pub fn leave_process_group() {
    // This fails only for the leader of a session, which a child is not.
    let _ = setpgid(Pid::from_raw(0), Pid::from_raw(0));
    [SIGTTIN, SIGTTOU]
        .into_iter()
        .for_each(|signal| set_disposition(signal, SigHandler::Handler(await_terminal)));
}

/// Stops as usual, but only while there is a stand-in to continue us: once that is killed, the shell
/// takes the terminal at once, and we have a job to release.
extern "C" fn await_terminal(number: libc::c_int) {
    let Ok(signal) = Signal::try_from(number) else { return };
    if Pid::parent().as_raw() != STAND_IN.load(Ordering::SeqCst) {
        return ignore_job_control();
    }
    let errno = Errno::last_raw();
    set_disposition(signal, SigHandler::SigDfl);
    suffer(signal);
    set_disposition(signal, SigHandler::Handler(await_terminal));
    Errno::set_raw(errno);
}

/// A read of the terminal that began before the shell took that back would get the user's next line.
pub fn stop_reading() {
    if File::open("/dev/null").is_ok_and(|nothing| dup2_stdin(nothing).is_ok()) {
        let main_thread = Pid::this().as_raw();
        // SAFETY: it takes no pointers. The engine handles this signal, so the read starts again, and ends.
        unsafe { libc::syscall(libc::SYS_tgkill, main_thread, main_thread, libc::SIGCHLD) };
    }
}

/// For the way out, when the shell may have taken the terminal back: touching it must not stop us.
pub fn ignore_job_control() {
    [SIGTSTP, SIGTTIN, SIGTTOU].into_iter().for_each(|signal| set_disposition(signal, SigHandler::SigIgn));
}

/// Ends this process by `signal`, without a core file that would replace a more useful one.
pub fn die_of(signal: i32) -> ! {
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    if let Ok(signal) = Signal::try_from(signal) {
        set_disposition(signal, SigHandler::SigDfl);
        suffer(signal);
    }
    process::exit(128 + signal)
}

/// Whether a signal has missed `child`, which is in our process group, as far as can be told.
pub fn was_ours_alone(signal: &siginfo, child: Pid) -> bool {
    match signal.ssi_code {
        // The terminal signals a whole group, but tells only the session's leader of a hang-up.
        libc::SI_KERNEL => signal.ssi_signo == SIGHUP as u32 && getsid(None) == Ok(Pid::this()),
        _ => signal.ssi_pid as i32 != child.as_raw(),
    }
}

/// Unlike nix, this knows real-time signals.
pub fn await_child(child: Pid) -> nix::Result<Exit> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    Errno::result(unsafe { libc::waitpid(child.as_raw(), &mut status, 0) })?;
    Ok(match libc::WIFSIGNALED(status) {
        true => Exit::Signal(wavebreak_api::Signal(libc::WTERMSIG(status))),
        false => Exit::Code(libc::WEXITSTATUS(status)),
    })
}

/// Calls fail here only when the debugger or the terminal has gone, of which a signal tells next.
struct StandIn {
    debugger: Pid,
    terminal: Option<File>,
    first_modes: Option<Termios>,
}

impl StandIn {
    fn serve(&self, signals: &SignalFd) -> ! {
        loop {
            match signals.read_signal() {
                Ok(Some(signal)) if signal.ssi_signo == SIGCHLD as u32 => self.follow_debugger(),
                Ok(Some(signal)) => self.pass_on(&signal),
                Ok(None) | Err(Errno::EINTR) => {}
                Err(_) => process::exit(1),
            }
        }
    }

    fn follow_debugger(&self) {
        match waitpid(self.debugger, Some(WaitPidFlag::WNOHANG | WaitPidFlag::WUNTRACED)) {
            Ok(WaitStatus::Stopped(_, SIGTTIN | SIGTTOU)) if self.is_apart() && self.lend_terminal() => {
                self.wake_debugger();
            }
            Ok(WaitStatus::Stopped(_, signal)) => {
                let debuggers_modes = self.take_terminal_back();
                suffer(signal);
                if let Some((terminal, modes)) = self.own_terminal().zip(debuggers_modes) {
                    let _ = tcsetattr(terminal, SetArg::TCSANOW, &modes);
                }
                self.wake_debugger();
            }
            Ok(WaitStatus::Exited(_, code)) => {
                self.take_terminal_back();
                process::exit(code)
            }
            Ok(WaitStatus::Signaled(_, signal, _)) => {
                let _ = rescue::lift_traps();
                // The line editor changes the modes and the screen one after the other.
                if self.take_terminal_back().is_none() {
                    self.restore_screen();
                }
                die_of(signal as i32)
            }
            Ok(_) => {}
            Err(_) => process::exit(1),
        }
    }

    fn pass_on(&self, signal: &siginfo) {
        let Ok(kind) = Signal::try_from(signal.ssi_signo as i32) else { return };
        if was_ours_alone(signal, self.debugger) || self.is_apart() {
            let _ = kill(self.debugger, kind);
        }
    }

    fn is_apart(&self) -> bool {
        getpgid(Some(self.debugger)) == Ok(self.debugger)
    }

    fn wake_debugger(&self) {
        let _ = if self.is_apart() { killpg(self.debugger, SIGCONT) } else { kill(self.debugger, SIGCONT) };
    }

    fn lend_terminal(&self) -> bool {
        self.pass_terminal(getpgrp(), self.debugger)
    }

    /// If a signal has given the debugger no time to restore it, this does, and returns the modes that it found.
    fn take_terminal_back(&self) -> Option<Termios> {
        self.pass_terminal(self.debugger, getpgrp());
        let (terminal, first_modes) = self.own_terminal().zip(self.first_modes.as_ref())?;
        let modes = tcgetattr(terminal).ok().filter(|modes| modes != first_modes)?;
        self.restore_screen();
        let _ = tcsetattr(terminal, SetArg::TCSANOW, first_modes);
        Some(modes)
    }

    fn restore_screen(&self) {
        if self.first_modes.is_some() && self.own_terminal().is_some() {
            let _ = write(io::stdout(), terminal_modes::UNDO_ALL.concat().as_bytes());
        }
    }

    /// `None` while the shell has it.
    fn own_terminal(&self) -> Option<&File> {
        self.terminal.as_ref().filter(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))
    }

    fn pass_terminal(&self, from: Pid, to: Pid) -> bool {
        let is_passed = |terminal| tcgetpgrp(terminal) == Ok(from) && tcsetpgrp(terminal, to).is_ok();
        self.terminal.as_ref().is_some_and(is_passed)
    }
}

/// Lets a signal take its default course with this process, blocked or not.
fn suffer(signal: Signal) {
    let only = SigSet::from(signal);
    let _ = raise(signal);
    let _ = only.thread_unblock();
    let _ = only.thread_block();
}

fn set_disposition(signal: Signal, disposition: SigHandler) {
    // SAFETY: our one handler makes only system calls that are safe in a handler.
    let _ = unsafe { nix::sys::signal::signal(signal, disposition) };
}
