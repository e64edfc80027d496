//! Every way out that is not `quit`: a signal or a panic ends a launched program, releases an attached
//! one, and restores the terminal.

use std::io::stdin;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{panic, process, thread};

use anyhow::Result;
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;
use wavebreak_engine::{Config, Engine};

use crate::guardian;

/// For a terminal whose link has stalled, or an engine that is stuck.
const PATIENCE: Duration = Duration::from_secs(3);
/// To leave before the engine has released a job would kill that.
const PATIENCE_FOR_RELEASE: Duration = Duration::from_secs(600);
const FATAL_SIGNALS: [i32; 7] = [SIGHUP, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];
const PANIC_STATUS: i32 = 101;

type Restore = Box<dyn FnOnce() + Send>;
static ENDING: AtomicBool = AtomicBool::new(false);
static HAS_ATTACHED: AtomicBool = AtomicBool::new(false);
/// With the terminal, which on the way out is no longer standard input.
static FIRST_MODES: Mutex<Option<(OwnedFd, Termios)>> = Mutex::new(None);
static CHANGING_MODES: Mutex<()> = Mutex::new(());
static RESTORES: Mutex<Vec<Restore>> = Mutex::new(Vec::new());

/// An engine that ends in good order whatever ends us, even SIGKILL. Call it before starting any thread.
pub fn start_engine(config: Config) -> Result<Engine> {
    start_engine_behind(config, |engine| engine)
}

/// Likewise, with something put before the engine.
pub fn start_engine_behind(config: Config, front: impl FnOnce(Engine) -> Engine) -> Result<Engine> {
    let lifeline = guardian::split()?;
    let engine = front(Engine::start(config)?);
    guard(&engine)?;
    engine.before_attach(|| {
        expect_release();
        guardian::leave_process_group();
    });
    let orphaned = engine.clone();
    thread::Builder::new().name("lifeline".into()).spawn(move || {
        lifeline.await_loss();
        ENDING.store(true, Ordering::SeqCst);
        guardian::stop_reading();
        end(&orphaned, 128 + SIGHUP);
    })?;
    Ok(engine)
}

/// From now on there may be a job that the engine has to release before we leave.
pub fn expect_release() {
    HAS_ATTACHED.store(true, Ordering::SeqCst);
}

/// Has `restore` run if a signal or a panic ends us. Later ones run first.
pub fn on_abrupt_exit(restore: impl FnOnce() + Send + 'static) {
    RESTORES.lock().unwrap_or_else(PoisonError::into_inner).push(Box::new(restore));
}

/// Takes charge of panics and of the signals that end a process. Call it before changing the terminal.
pub fn guard(engine: &Engine) -> Result<()> {
    if let Ok(modes) = tcgetattr(stdin()) {
        *FIRST_MODES.lock().unwrap_or_else(PoisonError::into_inner) =
            Some((stdin().as_fd().try_clone_to_owned()?, modes));
    }
    guard_against_panics(engine);
    // A file that outgrows its limit is then one more error.
    signal_hook::flag::register(SIGXFSZ, Default::default())?;
    end_on(&FATAL_SIGNALS, engine)
}

pub fn guard_against_panics(engine: &Engine) {
    let (report, panicked_engine) = (panic::take_hook(), engine.clone());
    panic::set_hook(Box::new(move |panic| {
        let engine = panicked_engine.clone();
        ENDING.store(true, Ordering::SeqCst);
        // The engine's own thread has to go on, since no other can release the program.
        let is_engine = thread::current().name() == Some(Engine::THREAD_NAME);
        let _ = aside(restore_terminal).recv_timeout(PATIENCE);
        report(panic);
        if !is_engine {
            end(&engine, PANIC_STATUS);
        }
        aside(move || end(&engine, PANIC_STATUS));
    }));
}

/// For when there is no command for it to interrupt.
pub fn end_on_sigint(engine: &Engine) -> Result<()> {
    end_on(&[SIGINT], engine)
}

fn end_on(signals: &[i32], engine: &Engine) -> Result<()> {
    // signal-hook installs its handlers with SA_RESTART, so no other thread's system call fails.
    let (mut signals, engine) = (Signals::new(signals)?, engine.clone());
    thread::Builder::new().name("shutdown".into()).spawn(move || {
        if let Some(signal) = signals.forever().next() {
            end(&engine, 128 + signal);
        }
    })?;
    Ok(())
}

/// Never returns once a signal or a panic has begun to end us. A command that fails because the
/// engine has gone must not lead to another prompt, or to another exit status.
pub fn stand_back_if_ending() {
    while ENDING.load(Ordering::SeqCst) {
        thread::park();
    }
}

/// Changes the terminal's modes, unless they have been restored for good. Then it never returns.
pub fn change_modes<T>(change: impl FnOnce() -> T) -> T {
    let turn = CHANGING_MODES.lock();
    if ENDING.load(Ordering::SeqCst) {
        drop(turn);
        loop {
            thread::park();
        }
    }
    change()
}

/// Neither the terminal nor the program waits for the other.
fn end(engine: &Engine, status: i32) -> ! {
    static FIRST: Mutex<()> = Mutex::new(());
    let _later_callers_wait = FIRST.lock();
    ENDING.store(true, Ordering::SeqCst);
    let engine = engine.clone();
    let (restored, ended) = (aside(restore_terminal), aside(move || engine.shut_down()));
    let _ =
        ended.recv_timeout(if HAS_ATTACHED.load(Ordering::SeqCst) { PATIENCE_FOR_RELEASE } else { PATIENCE });
    // Once more, since a prompt may have begun in the meantime.
    let _ = restored.recv_timeout(PATIENCE);
    let _ = aside(restore_terminal).recv_timeout(PATIENCE);
    process::exit(status)
}

fn restore_terminal() {
    guardian::ignore_job_control();
    let _turn = CHANGING_MODES.lock();
    let restores = std::mem::take(&mut *RESTORES.lock().unwrap_or_else(PoisonError::into_inner));
    restores.into_iter().rev().for_each(|restore| restore());
    if let Some((terminal, modes)) = FIRST_MODES.lock().unwrap_or_else(PoisonError::into_inner).as_ref()
        && tcgetattr(terminal).is_ok_and(|now| now != *modes)
    {
        let _ = tcsetattr(terminal, SetArg::TCSANOW, modes);
    }
}

/// Does `work` on a thread of its own. The channel closes when that is over, or cannot be had.
fn aside(work: impl FnOnce() + Send + 'static) -> Receiver<()> {
    let (alive, over) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || {
        work();
        drop(alive);
    });
    over
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hook ends the process, so the test runs itself again to be that process.
    #[test]
    fn a_panic_on_any_thread_restores_the_terminal_first() {
        const IN_CHILD: &str = "WAVEBREAK_TEST_PANIC";
        if std::env::var_os(IN_CHILD).is_some() {
            guard(&Engine::start(Default::default()).unwrap()).unwrap();
            on_abrupt_exit(|| eprintln!("restored"));
            let _ = thread::spawn(|| panic!("on purpose")).join();
            return;
        }
        let mut child = process::Command::new(std::env::current_exe().unwrap());
        let output =
            child.env(IN_CHILD, "1").args(["--nocapture", "a_panic_on_any_thread"]).output().unwrap();
        let report = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(PANIC_STATUS));
        assert!(report.starts_with("restored") && report.contains("on purpose"), "{report}");
    }

    /// The engine's thread is the tracer, so its own panic is the hard case.
    #[test]
    fn a_panic_of_the_engine_releases_an_attached_job() {
        const JOB: &str = "WAVEBREAK_TEST_JOB";
        if let Ok(pid) = std::env::var(JOB) {
            return panic_while_attached(pid.parse().unwrap());
        }
        let mut job = process::Command::new("cat").stdin(process::Stdio::piped()).spawn().unwrap();
        let mut debugger = process::Command::new(std::env::current_exe().unwrap());
        debugger.env(JOB, job.id().to_string()).args(["--nocapture", "a_panic_of_the_engine"]);
        let output = debugger.output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("on purpose"), "{output:?}");
        assert_eq!(job.wait().unwrap().code(), Some(0));
    }

    fn panic_while_attached(pid: u32) {
        use wavebreak_api::request::Attach;

        use crate::command::Startup;
        use crate::plain::{Report, run_batch};

        let engine = Engine::start(Default::default()).unwrap();
        guard(&engine).unwrap();
        let commands = vec![format!("attach {pid}"), "break exit".into()];
        let report = Report { as_json: false, programs_status: false };
        assert_eq!(
            run_batch(engine.clone(), &Startup { commands, ..Default::default() }, report).unwrap(),
            0
        );
        expect_release();
        engine.before_attach(|| panic!("on purpose"));
        engine.call(Attach { pid }).unwrap_err();
        stand_back_if_ending();
    }
}
