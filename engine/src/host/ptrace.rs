//! The ptrace and wait calls that nix lacks, or has only for signals below the real-time range.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_uint, c_void};
use std::mem::{offset_of, transmute};

use libc::user_regs_struct;
use nix::errno::Errno;
use nix::unistd::Pid;
use wavebreak_api::{Exit, Signal};

/// The register set of `xsave`, which holds x87, SSE and AVX.
const NT_X86_XSTATE: usize = 0x202;
/// Larger than any processor's `xsave` area, AMX included.
const XSAVE_CAPACITY: usize = 16 << 10;

/// What `PTRACE_O_TRACESYSGOOD` marks the entry to a system call with, and the return.
pub const SYSCALL_STOP: c_int = libc::SIGTRAP | 0x80;

thread_local! {
    /// One stop asks for the same thread's registers many times. Whatever changes them goes through this file.
    static LAST_READ: Cell<Option<(Pid, user_regs_struct)>> = const { Cell::new(None) };
}

/// A traced thread's change of state, from `waitpid`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Ended(Exit),
    /// About to receive this signal.
    Signal(Signal),
    /// One of `PTRACE_EVENT_*`.
    Event(c_int),
    Syscall,
}

#[derive(Clone, Copy)]
pub enum Wait {
    Block,
    Poll,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Run,
    SingleStep,
    /// Until the next entry to or exit from a system call.
    ToSyscall,
}

/// The next change among `tid`, or else among all that this thread traces.
pub fn wait(tid: Option<Pid>, wait: Wait) -> nix::Result<Option<(Pid, Status)>> {
    let flags = libc::__WALL | libc::__WNOTHREAD | if let Wait::Poll = wait { libc::WNOHANG } else { 0 };
    let mut status = 0;
    loop {
        // SAFETY: `status` is a valid place for the result.
        match Errno::result(unsafe { libc::waitpid(tid.map_or(-1, Pid::as_raw), &mut status, flags) }) {
            Ok(0) => return Ok(None),
            Ok(tid) => {
                LAST_READ.set(None);
                return Ok(Some((Pid::from_raw(tid), decode(status))));
            }
            Err(Errno::EINTR) => {}
            Err(error) => return Err(error),
        }
    }
}

fn decode(status: c_int) -> Status {
    if libc::WIFEXITED(status) {
        Status::Ended(Exit::Code(libc::WEXITSTATUS(status)))
    } else if libc::WIFSIGNALED(status) {
        Status::Ended(Exit::Signal(Signal(libc::WTERMSIG(status))))
    } else if status >> 16 != 0 {
        Status::Event(status >> 16)
    } else if libc::WSTOPSIG(status) == SYSCALL_STOP {
        Status::Syscall
    } else {
        Status::Signal(Signal(libc::WSTOPSIG(status)))
    }
}

/// A thread that was killed meanwhile is no error: `wait` is about to report its end.
pub fn resume(tid: Pid, pace: Pace, signal: Option<Signal>) -> nix::Result<()> {
    let kind = match pace {
        Pace::Run => libc::PTRACE_CONT,
        Pace::SingleStep => libc::PTRACE_SINGLESTEP,
        Pace::ToSyscall => libc::PTRACE_SYSCALL,
    };
    let signal = signal.map_or(0, |signal| signal.0 as usize);
    LAST_READ.set(None);
    // SAFETY: these requests take a number, not a pointer.
    match unsafe { request(kind, tid, 0, signal as *mut c_void) } {
        Err(Errno::ESRCH) => Ok(()),
        result => result,
    }
}

/// Whether [`resume`] can give the thread a signal. After an event or an interruption, the kernel drops it.
pub fn takes_signal(tid: Pid) -> bool {
    !nix::sys::ptrace::getsiginfo(tid).is_ok_and(|stop| stop.si_code > libc::SI_KERNEL)
}

/// To one thread, whose id cannot pass to another while we trace it.
pub fn send(tid: Pid, signal: Signal) -> nix::Result<()> {
    // SAFETY: this call takes two numbers.
    Errno::result(unsafe { libc::syscall(libc::SYS_tkill, tid.as_raw(), signal.0) }).map(drop)
}

/// If a signal such as SIGSTOP has stopped the thread, leaves it so until SIGCONT. Returns whether that is so.
pub fn keep_suspended(tid: Pid) -> bool {
    let is_suspended = nix::sys::ptrace::getsiginfo(tid)
        .is_ok_and(|stop| stop.si_code >> 8 == libc::PTRACE_EVENT_STOP && stop.si_signo != libc::SIGTRAP);
    // SAFETY: this request takes no data.
    is_suspended && unsafe { request(libc::PTRACE_LISTEN, tid, 0, std::ptr::null_mut()) }.is_ok()
}

pub fn detach(tid: Pid, signal: Option<Signal>) -> nix::Result<()> {
    LAST_READ.set(None);
    // SAFETY: this request takes a number, not a pointer.
    unsafe {
        request(libc::PTRACE_DETACH, tid, 0, signal.map_or(0, |signal| signal.0 as usize) as *mut c_void)
    }
}

/// The blocked signals: bit N-1 stands for signal N.
pub fn signal_mask(tid: Pid) -> nix::Result<u64> {
    let mut mask = 0u64;
    // SAFETY: the kernel writes as many bytes as `mask` has.
    unsafe { request(libc::PTRACE_GETSIGMASK, tid, size_of::<u64>(), (&raw mut mask).cast()) }?;
    Ok(mask)
}

pub fn set_signal_mask(tid: Pid, mut mask: u64) -> nix::Result<()> {
    // SAFETY: the kernel reads as many bytes as `mask` has.
    unsafe { request(libc::PTRACE_SETSIGMASK, tid, size_of::<u64>(), (&raw mut mask).cast()) }
}

pub fn registers(tid: Pid) -> nix::Result<user_regs_struct> {
    if let Some((_, registers)) = LAST_READ.get().filter(|&(known, _)| known == tid) {
        return Ok(registers);
    }
    nix::sys::ptrace::getregs(tid).inspect(|&registers| LAST_READ.set(Some((tid, registers))))
}

pub fn set_registers(tid: Pid, registers: user_regs_struct) -> nix::Result<()> {
    LAST_READ.set(None);
    nix::sys::ptrace::setregs(tid, registers)
}

/// `offset` is that of a field of `user_regs_struct`.
pub fn set_register(tid: Pid, offset: usize, value: u64) -> nix::Result<()> {
    let known =
        LAST_READ.take().filter(|&(known, _)| known == tid && offset == offset_of!(user_regs_struct, rip));
    nix::sys::ptrace::write_user(tid, offset as *mut c_void, value as i64)?;
    // The kernel takes any pc as it is, unlike flags and segments.
    LAST_READ.set(known.map(|(_, registers)| (tid, user_regs_struct { rip: value, ..registers })));
    Ok(())
}

/// The bytes of `user_regs_struct`.
pub fn general_state(tid: Pid) -> nix::Result<Vec<u8>> {
    // SAFETY: it is made of integers alone, with no padding.
    Ok(unsafe { transmute::<user_regs_struct, [u8; size_of::<user_regs_struct>()]>(registers(tid)?) }.into())
}

pub fn extended_state(tid: Pid) -> nix::Result<Vec<u8>> {
    read_register_set(tid, NT_X86_XSTATE, XSAVE_CAPACITY)
}

pub fn set_extended_state(tid: Pid, state: &mut [u8]) -> nix::Result<()> {
    transfer_register_set(libc::PTRACE_SETREGSET, tid, NT_X86_XSTATE, state).map(drop)
}

fn read_register_set(tid: Pid, set: usize, capacity: usize) -> nix::Result<Vec<u8>> {
    let mut state = vec![0; capacity];
    let length = transfer_register_set(libc::PTRACE_GETREGSET, tid, set, &mut state)?;
    state.truncate(length);
    Ok(state)
}

fn transfer_register_set(kind: c_uint, tid: Pid, set: usize, state: &mut [u8]) -> nix::Result<usize> {
    let mut span = libc::iovec { iov_base: state.as_mut_ptr().cast(), iov_len: state.len() };
    // SAFETY: `span` describes `state`, and the kernel stays within it.
    unsafe { request(kind, tid, set, (&raw mut span).cast()) }?;
    Ok(span.iov_len)
}

/// # Safety
/// `data` must be what the request of this `kind` expects.
unsafe fn request(kind: c_uint, tid: Pid, address: usize, data: *mut c_void) -> nix::Result<()> {
    // SAFETY: the caller's promise.
    Errno::result(unsafe { libc::ptrace(kind, tid.as_raw(), address, data) }).map(drop)
}
