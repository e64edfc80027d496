//! Output that comes faster than it is read.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{assert_says, capped};
use crate::support::program::Program;

#[test]
fn dprintf_holds_the_program_up_while_nothing_reads_its_lines() {
    let program = Program::build("gcc", "tracing.c", &["-g", "-pthread"]);
    let mut stalled =
        capped().flags([&program.path]).flags(["--batch", "-ex", r#"dprintf tick,"%999d\n",ticks"#]);
    let command = stalled.command().args(["-ex", "run spin"]).stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut ticks = lines.filter_map(|line| line.unwrap().trim().parse::<u32>().ok());
    assert_eq!(ticks.next(), Some(0));

    // Another session shows how far the first could have come meanwhile.
    let free = capped().flags([&program.path]).run("break tick if ticks == 10000; run spin");
    assert_says(&free, "Breakpoint 1, tick");
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    let rest: Vec<u32> = ticks.collect();
    assert!(rest.len() < 5000 && rest.iter().copied().eq(1..=rest.len() as u32), "{rest:?}");
    assert!(child.wait().unwrap().success());
}
