//! Survives a crash inside the library.
//!
//! The driver takes debug calls only from the tracer, so the library cannot have a process of its own, and
//! the tracer's death would take the debugged program with it. A fault or an abort during a call therefore
//! ends only that call: the signal's handler resumes the thread where the call would have returned.
#![allow(unsafe_code)]

use std::arch::asm;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::{self, offset_of};
use std::ptr;
use std::sync::OnceLock;

const SIGNALS: [(c_int, &str); 5] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
];
const ALLOCATOR_PATIENCE_SECONDS: libc::time_t = 10;

/// For each of `SIGNALS`.
static EARLIER_ACTIONS: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

thread_local! {
    /// Null unless the library's code is running on this thread.
    static LANDING: Cell<*const Landing> = const { Cell::new(ptr::null()) };
}

/// Where a call returns to, with the registers that `asm!` cannot declare as lost.
#[derive(Default)]
#[repr(C)]
struct Landing {
    rip: i64,
    rsp: i64,
    rbp: i64,
    rbx: i64,
}

/// Runs `call`, or returns the name of the signal that has cut it short. Nothing that it owned is dropped then.
pub fn survive<T>(call: impl FnOnce() -> T) -> Result<T, &'static str> {
    EARLIER_ACTIONS.get_or_init(|| SIGNALS.map(|(signal, _)| handle(signal)));
    let (mut call, mut result) = (Some(call), None);
    let signal = run_with_landing(&mut || result = call.take().map(|call| call()));
    result.ok_or_else(|| {
        die_if_allocator_is_locked();
        // The library's destructors would meet whatever it has left half done.
        super::skip_exit_handlers();
        SIGNALS[index_of(signal)].1
    })
}

/// For our own code that the library calls, which may hold anything and so is never cut short.
pub fn outside_library<T>(callback: impl FnOnce() -> T) -> T {
    let landing = LANDING.replace(ptr::null());
    let result = callback();
    LANDING.set(landing);
    result
}

/// Returns the signal, if there was one.
fn run_with_landing(mut work: &mut dyn FnMut()) -> c_int {
    extern "C" fn run(work: &mut &mut dyn FnMut(), landing: *const Landing) -> c_int {
        LANDING.set(landing);
        work();
        0
    }
    let mut landing = Landing::default();
    let signal;
    // SAFETY: this is a call by the C convention. If `on_signal` ends it, the registers in `landing` are put
    // back, and all others are declared as lost. The frames that are skipped hold nothing to drop.
    unsafe {
        asm!(
            "lea rax, [rip + 2f]",
            "mov [rsi + {rip}], rax",
            "mov [rsi + {rsp}], rsp",
            "mov [rsi + {rbp}], rbp",
            "mov [rsi + {rbx}], rbx",
            "call {run}",
            "2:",
            rip = const offset_of!(Landing, rip),
            rsp = const offset_of!(Landing, rsp),
            rbp = const offset_of!(Landing, rbp),
            rbx = const offset_of!(Landing, rbx),
            run = sym run,
            in("rdi") &raw mut work,
            in("rsi") &raw mut landing,
            out("eax") signal,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("C"),
        );
    }
    LANDING.set(ptr::null());
    signal
}

/// Returns what the signal did until now.
fn handle(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, and `on_signal` has the form that `SA_SIGINFO` asks for.
    unsafe {
        let [mut ours, mut earlier]: [libc::sigaction; 2] = mem::zeroed();
        ours.sa_sigaction = on_signal as *const () as usize;
        // The fault may be that the stack is full.
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(signal, &ours, &mut earlier);
        earlier
    }
}

extern "C" fn on_signal(signal: c_int, details: &libc::siginfo_t, context: &mut libc::ucontext_t) {
    let was_sent = details.si_code <= 0;
    // SAFETY: a signal that was sent names its sender.
    let is_own_doing = !was_sent || unsafe { details.si_pid() == libc::getpid() };
    // SAFETY: a landing outlives the call that it is set for.
    match unsafe { LANDING.replace(ptr::null()).as_ref() }.filter(|_| is_own_doing) {
        Some(&Landing { rip, rsp, rbp, rbx }) => {
            let registers = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP, libc::REG_RBX, libc::REG_RAX];
            for (register, value) in registers.into_iter().zip([rip, rsp, rbp, rbx, signal.into()]) {
                context.uc_mcontext.gregs[register as usize] = value;
            }
        }
        // SAFETY: both calls are safe in a handler. A fault comes again by itself, for the earlier action.
        None => unsafe {
            let earlier = EARLIER_ACTIONS.get().map_or(mem::zeroed(), |actions| actions[index_of(signal)]);
            libc::sigaction(signal, &earlier, ptr::null_mut());
            if was_sent {
                libc::raise(signal);
            }
        },
    }
}

fn index_of(signal: c_int) -> usize {
    SIGNALS.iter().position(|&(known, _)| known == signal).unwrap_or_default()
}

/// A crash inside `malloc` leaves its lock taken. Our end lets an attached job go on; our hang would not.
fn die_if_allocator_is_locked() {
    // SAFETY: zeros are valid for both structures, and each pointer outlives its call. The C library's own
    // `timer_create` may allocate.
    unsafe {
        let (mut event, mut expiry): (libc::sigevent, libc::itimerspec) = mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, libc::SIGKILL);
        expiry.it_value.tv_sec = ALLOCATOR_PATIENCE_SECONDS;
        let mut timer: c_int = -1;
        libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &event, &mut timer);
        libc::syscall(libc::SYS_timer_settime, timer, 0, &expiry, ptr::null_mut::<c_void>());
        // This takes the lock of each thread's heap in turn: a block may be freed by any thread.
        libc::mallinfo();
        libc::syscall(libc::SYS_timer_delete, timer);
    }
}
