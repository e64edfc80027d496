//! Every way out that is not `quit`: a signal or a panic ends the program and restores the terminal.

use std::io::stdin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;
use std::{panic, process, thread};

use anyhow::Result;
use nix::sys::termios::{SetArg, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use wavebreak_engine::Engine;

use crate::command::Interrupter;

/// The engine's own thread may be the one that panicked, and then never answers.
const ENGINE_PATIENCE: Duration = Duration::from_secs(3);
const PANIC_STATUS: i32 = 101;

type Restore = Box<dyn FnOnce() + Send>;
static ENDING: AtomicBool = AtomicBool::new(false);
static RESTORES: Mutex<Vec<Restore>> = Mutex::new(Vec::new());

/// Has `restore` run if a signal or a panic ends us. Later ones run first.
pub fn on_abrupt_exit(restore: impl FnOnce() + Send + 'static) {
    RESTORES.lock().unwrap_or_else(PoisonError::into_inner).push(Box::new(restore));
}

/// Takes charge of panics and of the signals that end a process. Call it before changing the terminal.
pub fn guard(engine: &Engine) -> Result<()> {
    if let Ok(modes) = tcgetattr(stdin()) {
        on_abrupt_exit(move || {
            // A background job that set the modes would be stopped for it.
            if tcgetattr(stdin()).is_ok_and(|now| now != modes) {
                let _ = tcsetattr(stdin(), SetArg::TCSANOW, &modes);
            }
        });
    }

    let (report, panicked_engine) = (panic::take_hook(), engine.clone());
    panic::set_hook(Box::new(move |panic| {
        restore_terminal();
        report(panic);
        shut_down(&panicked_engine);
        process::exit(PANIC_STATUS);
    }));

    // signal-hook installs its handlers with SA_RESTART, so no other thread's system call fails.
    let (mut signals, engine) = (Signals::new([SIGHUP, SIGQUIT, SIGTERM])?, engine.clone());
    thread::Builder::new().name("shutdown".into()).spawn(move || {
        if let Some(signal) = signals.forever().next() {
            restore_terminal();
            shut_down(&engine);
            process::exit(128 + signal);
        }
    })?;
    Ok(())
}

/// Makes SIGINT stop the program rather than end us.
pub fn interrupt_on_sigint(interrupter: Interrupter) -> Result<()> {
    let mut signals = Signals::new([SIGINT])?;
    let forward = move || signals.forever().for_each(|_| interrupter.interrupt());
    thread::Builder::new().name("interrupt".into()).spawn(forward)?;
    Ok(())
}

/// Never returns once a signal or a panic has begun to end us. A command that fails because the
/// engine has gone must not lead to another prompt, or to another exit status.
pub fn stand_back_if_ending() {
    while ENDING.load(Ordering::SeqCst) {
        thread::park();
    }
}

fn restore_terminal() {
    ENDING.store(true, Ordering::SeqCst);
    let restores = std::mem::take(&mut *RESTORES.lock().unwrap_or_else(PoisonError::into_inner));
    restores.into_iter().rev().for_each(|restore| restore());
}

fn shut_down(engine: &Engine) {
    let (engine, (done, finished)) = (engine.clone(), mpsc::channel());
    let _ = thread::Builder::new().spawn(move || {
        engine.cancel();
        engine.shut_down();
        done.send(())
    });
    let _ = finished.recv_timeout(ENGINE_PATIENCE);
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
}
