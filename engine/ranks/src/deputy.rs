//! Runs on a rank's node: serves the hub's requests from a local engine, and leaves as the rank did.

use std::env;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Context, Result};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;
use signal_hook::consts::{SIGALRM, SIGINT, SIGUSR1, SIGUSR2, SIGXCPU};
use wavebreak_api::request::{Detach, Interrupt, ListProcesses};
use wavebreak_api::{Event, Exit, Failure, Request, Signal};
use wavebreak_engine::{Engine, Unread};
use wavebreak_link::{FromRank, Hello, Invitation, Sender, ToRank};

use crate::tell;

/// Where each launcher puts a process's rank, and the number of ranks.
const RANK_VARIABLES: [(&str, &str); 5] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("RANK", "WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];
/// A launcher sends these to a rank's whole process group, and means the program.
const SIGNALS_FOR_THE_PROGRAM: [i32; 5] = [SIGALRM, SIGINT, SIGUSR1, SIGUSR2, SIGXCPU];

enum Work {
    Serve(u64, Box<Request>),
    Ended { pid: u32, exit: Exit },
    Leave,
    LinkLost,
}

/// Returns how the rank ended.
pub fn serve(engine: &Engine, program: PathBuf, arguments: &[String]) -> Result<Exit> {
    let hello = introduce(program, arguments)?;
    let invitation = env::var(Invitation::VARIABLE).ok().and_then(|text| Invitation::from_text(&text));
    let invitation = invitation
        .with_context(|| format!("the launcher has not passed {} on to this rank", Invitation::VARIABLE))?;
    let (mut sender, receiver) = invitation.accept().with_context(|| {
        format!("rank {} on {} cannot reach the debugger; give that --mpi-address", hello.rank, hello.node)
    })?;
    for signal in SIGNALS_FOR_THE_PROGRAM {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    sender.send(&FromRank::Hello(hello))?;

    let (sender, (queue, work)) = (Arc::new(Mutex::new(sender)), mpsc::channel());
    let (teller, ends) = (Arc::clone(&sender), queue.clone());
    let (sent_lines, lines_under_way) = mpsc::channel();
    engine.listen_as_printer(move |unread| {
        let message = FromRank::Event(unread.event.clone());
        if unread.holds_up_runs() {
            // Without a link, nobody is going to read it.
            let _ = sent_lines.send(unread);
        }
        tell(&teller, &message);
        if let FromRank::Event(Event::Exited { pid, exit, .. }) = message {
            let _ = ends.send(Work::Ended { pid, exit });
        }
        true
    });
    let cancelled = engine.clone();
    thread::Builder::new()
        .name("link".into())
        .spawn(move || take_orders(receiver, &queue, &cancelled, &lines_under_way))?;
    Ok(work_through(&work, engine, &sender))
}

fn introduce(program: PathBuf, arguments: &[String]) -> Result<Hello> {
    let number = |name| env::var(name).ok()?.parse().ok();
    let place = RANK_VARIABLES.iter().find_map(|(rank, size)| number(rank).zip(number(size)));
    let (rank, size) = place.context("the launcher has given this process no rank; use mpirun or srun")?;
    let node = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into();
    Ok(Hello {
        version: crate::VERSION.into(),
        rank,
        size,
        node,
        program,
        arguments: shell_words::join(arguments),
    })
}

/// A cancellation must not wait behind the request that it is for.
fn take_orders(
    mut link: wavebreak_link::Receiver,
    queue: &mpsc::Sender<Work>,
    engine: &Engine,
    lines_under_way: &Receiver<Unread>,
) {
    let last = loop {
        match link.receive() {
            Ok(ToRank::Call(number, request)) => drop(queue.send(Work::Serve(number, request))),
            Ok(ToRank::Cancel) => engine.cancel(),
            Ok(ToRank::Room(lines)) => lines_under_way.try_iter().take(lines).for_each(drop),
            Ok(ToRank::Leave) => break Work::Leave,
            Err(_) => break Work::LinkLost,
        }
    };
    let _ = queue.send(last);
}

fn work_through(work: &Receiver<Work>, engine: &Engine, sender: &Mutex<Sender>) -> Exit {
    for next in work {
        match next {
            Work::Serve(number, request) => tell(sender, &FromRank::Reply(number, engine.serve(*request))),
            // The hub ends the launcher first, which would otherwise report each rank's death.
            Work::Ended { exit: Exit::Killed, .. } => {}
            Work::Ended { pid, exit: Exit::Detached } => return await_end(pid),
            Work::Ended { exit, .. } => return exit,
            Work::Leave => break,
            Work::LinkLost if release(engine) => {}
            Work::LinkLost => break,
        }
    }
    Exit::Killed
}

/// With nobody left to resume it, the rank runs on by itself. Returns whether there was one.
fn release(engine: &Engine) -> bool {
    let events = engine.subscribe();
    let mut was_there = false;
    loop {
        let processes = engine.call(ListProcesses {}).unwrap_or_default();
        was_there |= !processes.is_empty();
        let _ = engine.call(Interrupt {});
        let mut outcomes = processes.iter().map(|process| engine.call(Detach { process: process.id }));
        if !outcomes.any(|outcome| outcome == Err(Failure::Running)) || events.recv().is_err() {
            return was_there;
        }
    }
}

/// The program is still our child, and the launcher wants its result from us.
fn await_end(pid: u32) -> Exit {
    match waitpid(Pid::from_raw(pid as i32), None) {
        Ok(WaitStatus::Exited(_, code)) => Exit::Code(code),
        Ok(WaitStatus::Signaled(_, signal, _)) => Exit::Signal(Signal(signal as i32)),
        _ => Exit::Killed,
    }
}
