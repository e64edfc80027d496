//! Sessions of random commands, keys, interrupts and kills, each drawn from a seed.
//!
//! None may panic or hang, leave a process behind or the terminal changed, or alter the result of a program
//! that it only looks at. docs/development.md says how to run more of them, and how to replay one.

mod commands;
mod keys;
mod plan;
mod processes;
mod session;

use std::panic::catch_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, thread};

use plan::Plan;
use session::Session;

/// Between them: both front ends, host and GPU, launch and attach, both conducts and several endings.
const USUAL_SEEDS: [u64; 4] = [5, 6, 10, 17];
/// How many commands and keys a session has, by default and when many are asked for.
const SHORT_SESSION: usize = 120;
const LONG_SESSION: usize = 1000;
/// A session spends much of its time waiting.
const SESSIONS_AT_ONCE: usize = 6;

#[test]
fn nothing_that_is_typed_or_killed_does_harm() {
    let number = |name| env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    match (number("WAVEBREAK_TEST_RANDOM_SEED"), number("WAVEBREAK_TEST_RANDOM_ACTIONS")) {
        (None, None) => USUAL_SEEDS.into_iter().for_each(|seed| drive(seed, SHORT_SESSION)),
        (Some(seed), None) => drive(seed, LONG_SESSION),
        (first, Some(actions)) => {
            let first = first.unwrap_or_else(|| fastrand::u32(..).into());
            drive_many(first..first + actions.div_ceil(LONG_SESSION as u64));
        }
    }
}

fn drive_many(seeds: std::ops::Range<u64>) {
    let (next, failed) = (AtomicU64::new(seeds.start), Mutex::new(Vec::new()));
    let take_seed = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|seed| seeds.contains(seed));
    let work = || {
        for seed in std::iter::from_fn(take_seed) {
            if catch_unwind(|| drive(seed, LONG_SESSION)).is_err() {
                eprintln!("seed {seed} has failed");
                failed.lock().unwrap().push(seed);
            }
        }
    };
    thread::scope(|scope| (0..SESSIONS_AT_ONCE).for_each(|_| drop(scope.spawn(work))));
    assert_eq!(*failed.lock().unwrap(), [0; 0], "these of the seeds {seeds:?} have failed");
}

fn drive(seed: u64, length: usize) {
    let plan = Plan::of(seed);
    println!("seed {seed}: {plan:?}");
    let program = session::program_for(plan.gpu.as_ref());
    let (mut session, mut done) = (Session::open(plan, &program), 0);
    while done < length {
        done += session.take_step();
    }
    session.end();
}
