//! Damaged files and outsized input, through the real binary under caps on its memory and processor time.

mod corruption;
mod damage;
mod elf_file;
mod rates;
mod sizes;

use std::process::Command;

use crate::support::debugger::Debugger;
use crate::support::process::Finished;

const TIME_CAP: &str = "--cpu=30";
const MEMORY_CAP: &str = "--data=1073741824";

fn capped<'a>() -> Debugger<'a> {
    let mut prlimit = Command::new("prlimit");
    // Each thread's stack counts, so their number must not depend on the machine.
    prlimit.args([TIME_CAP, MEMORY_CAP, "--core=0"]).env("RAYON_NUM_THREADS", "2");
    Debugger::under(prlimit)
}

/// It met no cap, and had no panic, not even a contained one.
fn ended_well(Finished { status, output }: &Finished) -> bool {
    matches!(status.code(), Some(0 | 1)) && !output.contains("Internal error") && !output.contains("panicked")
}

#[track_caller]
fn assert_says(finished: &Finished, message: &str) {
    let Finished { status, output } = finished;
    assert!(ended_well(finished) && output.contains(message), "no {message:?}; {status}:\n{output:.2000}");
}
