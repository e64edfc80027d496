//! A thread on which random commands can do no harm. The kernel lets it, and the threads that it starts,
//! compute and read, but not start or signal a process, change a file or open a connection.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{env, panic, thread};

use seccompiler::SeccompCmpArgLen::Dword;
use seccompiler::SeccompCmpOp::MaskedEq;
use seccompiler::{BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule, TargetArch};

/// As much as the debugger's main thread has.
const STACK_SIZE: usize = 8 << 20;

#[rustfmt::skip]
const HARMLESS: &[libc::c_long] = {
    use libc::*;
    &[
        SYS_brk, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap,
        SYS_clock_gettime, SYS_clock_nanosleep, SYS_futex, SYS_poll, SYS_ppoll, SYS_sched_yield,
        SYS_exit, SYS_exit_group, SYS_prctl, SYS_rseq, SYS_set_robust_list, SYS_sigaltstack,
        SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
        SYS_getcwd, SYS_getpid, SYS_getrandom, SYS_getrusage, SYS_gettid, SYS_sched_getaffinity,
        SYS_fstat, SYS_getdents64, SYS_newfstatat, SYS_readlink, SYS_statx,
        SYS_close, SYS_fcntl, SYS_lseek, SYS_pread64, SYS_read, SYS_recvfrom, SYS_sendto, SYS_write,
        SYS_eventfd2, SYS_pipe2, SYS_socketpair, SYS_wait4, SYS_waitid,
    ]
};

type Work = Box<dyn FnOnce() + Send>;

struct Confined {
    work: Sender<Work>,
    /// The end of each piece of work, or a panic on any confined thread.
    ends: Receiver<Result<(), String>>,
}

static CONFINED: LazyLock<Mutex<Confined>> = LazyLock::new(|| Mutex::new(start()));

/// A panic is repeated on the calling thread, where the fuzzer can save its input.
pub fn confined<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (confined, (answer, answered)) =
        (CONFINED.lock().unwrap_or_else(PoisonError::into_inner), mpsc::channel());
    confined.work.send(Box::new(move || drop(answer.send(work())))).expect("an earlier input has panicked");
    confined.ends.recv().unwrap().unwrap_or_else(|panic| panic!("a confined thread {panic}"));
    answered.recv().unwrap()
}

fn start() -> Confined {
    let ((work, to_do), (end, ends)) = (mpsc::channel::<Work>(), mpsc::channel());
    let (usual_hook, panics) = (panic::take_hook(), end.clone());
    panic::set_hook(Box::new(move |panic| match is_confined() {
        true => drop(panics.send(Err(panic.to_string()))),
        false => usual_hook(panic),
    }));
    let serve = move || {
        let confinement = filter().and_then(|filter| Ok(seccompiler::apply_filter(&filter)?));
        for work in to_do {
            let done = confinement.as_ref().map(|()| work());
            let _ = end.send(done.map_err(|error| format!("cannot be had: {error}")));
        }
    };
    thread::Builder::new().stack_size(STACK_SIZE).spawn(serve).unwrap();
    Confined { work, ends }
}

fn is_confined() -> bool {
    env::set_current_dir(".").is_err()
}

fn filter() -> anyhow::Result<BpfProgram> {
    let having = |argument, mask: libc::c_int, bits: libc::c_int| {
        SeccompRule::new(vec![SeccompCondition::new(
            argument,
            Dword,
            MaskedEq((mask as u32).into()),
            bits as u64,
        )?])
    };
    let mut allowed: BTreeMap<_, _> = HARMLESS.iter().map(|&call| (call, Vec::new())).collect();
    allowed.insert(
        libc::SYS_openat,
        vec![having(2, libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC, libc::O_RDONLY)?],
    );
    allowed.insert(libc::SYS_ioctl, vec![having(1, !0, libc::FIONBIO as libc::c_int)?]);
    allowed.insert(libc::SYS_clone, vec![having(0, libc::CLONE_THREAD, libc::CLONE_THREAD)?]);
    // This error makes the C library try `clone` in place of `clone3`, whose flags a filter cannot see.
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    Ok(SeccompFilter::new(allowed, refusal, SeccompAction::Allow, TargetArch::x86_64)?.try_into()?)
}
