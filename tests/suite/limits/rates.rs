//! Output that comes faster than it is read.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{assert_says, capped};
use crate::support::debugger::Debugger;
use crate::support::process::CLUSTER;
use crate::support::program::Program;

/// The shell's parent is the debugger, whatever has started that.
const TICKING: [&str; 5] = ["--batch", "-ex", "shell echo $PPID", "-ex", r#"dprintf tick,"%999d\n",ticks"#];

#[test]
fn dprintf_holds_the_program_up_while_nothing_reads_its_lines() {
    let program = ticker();
    assert_is_held_up(&program, capped().flags([&program.path]).flags(TICKING).flags(["-ex", "run spin"]));
}

#[test]
fn it_holds_a_rank_up_too() {
    let program = ticker();
    let job = ["-ex", "run", "--mpi", "--", "mpirun", "-n", "1", program.path.to_str().unwrap(), "spin"];
    assert_is_held_up(&program, Debugger::under(Command::new(CLUSTER)).flags(TICKING).flags(job));
}

fn ticker() -> Program {
    Program::build("gcc", "tracing.c", &["-g", "-pthread"])
}

/// It goes on while its lines are read, loses none, and can be interrupted while it waits.
fn assert_is_held_up(program: &Program, mut debugger: Debugger) {
    let command = debugger.command().stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut numbers =
        lines.filter_map(|line| line.unwrap().trim_start_matches("[rank 0]").trim().parse::<i32>().ok());
    let pid = Pid::from_raw(numbers.next().unwrap());
    assert!(numbers.by_ref().take(4000).eq(0..4000));

    // Another session shows how far the first could have come meanwhile.
    let free = capped().flags([&program.path]).run("break tick if ticks == 20000; run spin");
    assert_says(&free, "Breakpoint 1, tick");
    kill(pid, Signal::SIGINT).unwrap();
    let rest: Vec<i32> = numbers.collect();
    assert!(rest.len() < 4000 && rest.iter().copied().eq((4000..).take(rest.len())), "{rest:?}");
    assert!(child.wait().unwrap().success());
}
