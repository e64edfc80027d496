//! What a stopped thread's registers say about the system call that it is in.

use std::mem::offset_of;

use libc::user_regs_struct;
use nix::sys::ptrace as trace;
use nix::unistd::Pid;

use super::ptrace;

/// The kernel's own results for a call that it will restart.
const RESTART_CODES: std::ops::RangeInclusive<i64> = -516..=-512;
/// The one that gives EINTR if a signal's handler runs first.
const RESTART_UNLESS_HANDLED: i64 = -514;
/// `PTRACE_EVENTMSG_SYSCALL_EXIT`. Kernels before 5.3 do not tell.
const RETURN_MESSAGE: i64 = 2;

/// These give EINTR at any stop, some only with a timeout, and have then done nothing.
const NOT_RESTARTED: [i64; 20] = [
    libc::SYS_epoll_wait,
    libc::SYS_epoll_pwait,
    libc::SYS_epoll_pwait2,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_rt_sigtimedwait,
    libc::SYS_io_getevents,
    libc::SYS_io_uring_enter,
    libc::SYS_accept,
    libc::SYS_accept4,
    libc::SYS_read,
    libc::SYS_readv,
    libc::SYS_recvfrom,
    libc::SYS_recvmsg,
    libc::SYS_recvmmsg,
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_sendmmsg,
];

/// Whether it is at a call's entry, or at an event within one.
pub fn is_under_way(tid: Pid) -> nix::Result<bool> {
    // A call's result is ENOSYS until it has one, but that may also be its result.
    if result(&ptrace::registers(tid)?) != Some(-i64::from(libc::ENOSYS)) {
        return Ok(false);
    }
    Ok(match trace::getsiginfo(tid)?.si_code {
        ptrace::SYSCALL_STOP => trace::getevent(tid)? != RETURN_MESSAGE,
        code => (libc::PTRACE_EVENT_FORK..=libc::PTRACE_EVENT_EXIT).contains(&(code >> 8)),
    })
}

/// Whether the kernel, and not the instruction at the pc, is what runs next.
pub fn goes_on_in_kernel(tid: Pid) -> nix::Result<bool> {
    let will_restart = result(&ptrace::registers(tid)?).is_some_and(|code| RESTART_CODES.contains(&code));
    Ok(will_restart || is_under_way(tid)?)
}

/// Keeps our stops, and signals that only a tracer gets, from failing a wait. Its timeout starts afresh.
pub fn restart_if_interrupted(tid: Pid) -> nix::Result<()> {
    let registers = ptrace::registers(tid)?;
    if result(&registers) == Some(-i64::from(libc::EINTR))
        && NOT_RESTARTED.contains(&(registers.orig_rax as i64))
    {
        ptrace::set_register(tid, offset_of!(user_regs_struct, rax), RESTART_UNLESS_HANDLED as u64)?;
    }
    Ok(())
}

/// For a thread that reports a new child: whether that has the same memory.
pub fn has_shared_memory(creator: Pid) -> nix::Result<bool> {
    let registers = ptrace::registers(creator)?;
    let flags = match registers.orig_rax as i64 {
        libc::SYS_clone => registers.rdi as i64,
        libc::SYS_clone3 => trace::read(creator, registers.rdi as trace::AddressType)?,
        _ => 0,
    };
    Ok(flags & i64::from(libc::CLONE_VM) != 0)
}

fn result(registers: &user_regs_struct) -> Option<i64> {
    (registers.orig_rax as i64 >= 0).then_some(registers.rax as i64)
}
