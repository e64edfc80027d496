//! The seccomp filter, and the descriptor on which the system calls that it catches arrive.
#![allow(unsafe_code)]

use std::mem::offset_of;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use libc::{BPF_JEQ, BPF_JGE, BPF_JSET, seccomp_data, sock_filter};
use nix::errno::Errno;
use nix::unistd::Pid;

const AUDIT_ARCH_X86_64: u32 = 0xc000_003e;
/// Without it, stopping a thread cancels a call that was already carried out, which then runs twice.
const WAIT_KILLABLE_RECV: u64 = 1 << 5;
/// Caller and server take turns, so they may as well share a core.
const SYNC_WAKE_UP: u64 = 1;

nix::ioctl_readwrite!(receive, b'!', 0, libc::seccomp_notif);
nix::ioctl_readwrite!(respond, b'!', 1, libc::seccomp_notif_resp);
nix::ioctl_write_ptr!(add_descriptor, b'!', 3, libc::seccomp_notif_addfd);
const SET_FLAGS: u64 = nix::request_code_write!(b'!', 4, 8);

/// A test on 32 bits of a system call.
struct Condition {
    offset: usize,
    mask: u32,
    comparison: u32,
    value: u32,
}

impl Condition {
    fn at(offset: usize, comparison: u32, value: u32) -> Condition {
        Condition { offset, mask: u32::MAX, comparison, value }
    }

    fn call(number: i64) -> Condition {
        Condition::at(offset_of!(seccomp_data, nr), BPF_JEQ, number as u32)
    }

    fn argument(index: usize, comparison: u32, value: u32) -> Condition {
        Condition::at(offset_of!(seccomp_data, args) + 8 * index, comparison, value)
    }
}

/// A call is caught if it meets all the conditions of one rule.
fn rules() -> Vec<Vec<Condition>> {
    let ioctl = |kind: u8| {
        let has_data = Condition::argument(1, BPF_JSET, 0xc000_0000);
        let is_of_kind = Condition { mask: 0xff00, ..Condition::argument(1, BPF_JEQ, u32::from(kind) << 8) };
        vec![Condition::call(libc::SYS_ioctl), has_data, is_of_kind]
    };
    let with_argument =
        |call, index, value| vec![Condition::call(call), Condition::argument(index, BPF_JEQ, value)];
    // An offset above a terabyte is surely an address in /proc/PID/mem.
    let writes_far = Condition::at(offset_of!(seccomp_data, args) + 8 * 3 + 4, BPF_JGE, 1 << 8);
    vec![
        vec![Condition::call(libc::SYS_openat)],
        vec![Condition::call(libc::SYS_open)],
        ioctl(crate::driver::KFD_IOCTLS),
        ioctl(crate::driver::DRM_IOCTLS),
        vec![Condition::call(libc::SYS_pwrite64), writes_far],
        with_argument(libc::SYS_ptrace, 0, libc::PTRACE_INTERRUPT),
        with_argument(libc::SYS_tgkill, 2, libc::SIGSTOP as u32),
        with_argument(libc::SYS_tkill, 1, libc::SIGSTOP as u32),
    ]
}

fn compile(rules: Vec<Vec<Condition>>) -> Vec<sock_filter> {
    const STEPS_PER_CONDITION: usize = 3;
    let step = |code: u32, k: u32| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let mut program = Vec::new();
    for mut rule in rules {
        rule.insert(0, Condition::at(offset_of!(seccomp_data, arch), BPF_JEQ, AUDIT_ARCH_X86_64));
        for (index, condition) in rule.iter().enumerate() {
            let to_next_rule = (rule.len() - 1 - index) * STEPS_PER_CONDITION + 1;
            program.extend([
                step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, condition.offset as u32),
                step(libc::BPF_ALU | libc::BPF_AND, condition.mask),
                sock_filter {
                    jf: to_next_rule as u8,
                    ..step(libc::BPF_JMP | condition.comparison, condition.value)
                },
            ]);
        }
        program.push(step(libc::BPF_RET, libc::SECCOMP_RET_USER_NOTIF));
    }
    program.push(step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW));
    program
}

/// Filters this thread and everything that it starts. Returns the descriptor for a [`Listener`].
pub fn install_filter() -> nix::Result<OwnedFd> {
    nix::sys::prctl::set_no_new_privs()?;
    let mut steps = compile(rules());
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // The filter is no sandbox, so it need not slow the program with defences against speculation.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW | WAIT_KILLABLE_RECV;
    // SAFETY: `program` outlives the call, which returns a new descriptor.
    unsafe {
        let descriptor = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
        Ok(OwnedFd::from_raw_fd(Errno::result(descriptor)? as i32))
    }
}

/// A system call whose thread waits for an answer. Only SIGKILL can disturb it meanwhile.
pub struct Caught {
    id: u64,
    pub thread: Pid,
    pub number: i64,
    pub arguments: [u64; 6],
}

pub struct Listener(OwnedFd);

impl Listener {
    pub fn new(descriptor: OwnedFd) -> Listener {
        // SAFETY: the argument is a number. Before Linux 6.6 this fails, and calls merely take longer.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), SET_FLAGS, SYNC_WAKE_UP) };
        Listener(descriptor)
    }

    /// Call it only when the descriptor is readable. The call may have been withdrawn since.
    pub fn next(&self) -> Option<Caught> {
        // SAFETY: the structure holds only integers, and the kernel wants it zeroed.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: `notice` outlives the call.
        unsafe { receive(self.0.as_raw_fd(), &mut notice) }.ok()?;
        let thread = Pid::from_raw(notice.pid as i32);
        Some(Caught { id: notice.id, thread, number: notice.data.nr.into(), arguments: notice.data.args })
    }

    pub fn answer(&self, call: &Caught, result: Result<u64, Errno>) {
        let error = result.err().map_or(0, |errno| -(errno as i32));
        self.send(libc::seccomp_notif_resp { id: call.id, val: result.unwrap_or(0) as i64, error, flags: 0 });
    }

    /// Lets the kernel carry out the call.
    pub fn pass(&self, call: &Caught) {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        self.send(libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags });
    }

    /// Answers an `open` that has these flags with a copy of `file`.
    pub fn answer_with_file(&self, call: &Caught, file: BorrowedFd, open_flags: u64) {
        let request = libc::seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: open_flags as u32 & libc::O_CLOEXEC as u32,
        };
        // SAFETY: `request` outlives the call.
        if let Err(errno) = unsafe { add_descriptor(self.0.as_raw_fd(), &request) } {
            self.answer(call, Err(errno));
        }
    }

    fn send(&self, mut response: libc::seccomp_notif_resp) {
        // SAFETY: `response` outlives the call. It fails only if the thread has been killed.
        let _ = unsafe { respond(self.0.as_raw_fd(), &mut response) };
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
