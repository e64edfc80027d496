//! `wavebreak sim` as a shell sees it: statuses, signals, job control, clearing up, and its limits.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};

use expect_test::expect;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::{start, wait_until};
use crate::support::debugger::WAVEBREAK;
use crate::support::gpu::{ARCHITECTURES, Gpu};
use crate::support::process::{run, with_rocm};
use crate::support::program::Program;
use crate::support::terminal::{CTRL_C, Terminal};

fn shell(script: &str) -> Command {
    let mut command = Gpu::kind("gfx90a").command("sh");
    command.args(["-c", script]);
    command
}

#[test]
fn rocminfo_lists_the_gpus() {
    for architecture in ARCHITECTURES {
        let gpu = Gpu::kind(architecture).with(&["--gpus", "2", "--cus", "304"]);
        let output = run(&mut gpu.command("rocminfo")).success();
        let count = |wanted: &str| {
            output.lines().filter(|line| line.split_whitespace().eq(wanted.split(' '))).count()
        };
        let lanes = if architecture == "gfx1100" { "32(0x20)" } else { "64(0x40)" };
        assert_eq!(count(&format!("Name: {architecture}")), 2, "{output}");
        assert_eq!(count(&format!("Wavefront Size: {lanes}")), 2, "{output}");
        assert_eq!(count("Compute Unit: 304"), 2, "{output}");
    }
}

#[test]
fn the_commands_ending_is_passed_on() {
    let finished = run(&mut shell("echo $WAVEBREAK_SIMULATED_GPU; exit 7"));
    assert_eq!((finished.status.code(), &*finished.output), (Some(7), "gfx90a\n"));
    let real_time = 40;
    for signal in [Signal::SIGINT as i32, Signal::SIGKILL as i32, Signal::SIGPIPE as i32, real_time] {
        assert_eq!(run(&mut shell(&format!("kill -{signal} $$"))).status.signal(), Some(signal));
    }
}

#[test]
fn the_command_starts_with_the_callers_signal_state() {
    let state = |mut command: Command| run(command.args(["^Sig[BI]", "/proc/self/status"])).success();
    assert_eq!(state(Gpu::kind("gfx90a").command("grep")), state(with_rocm("grep")));
}

/// `end` gets the supervisor and its server, whose command has started a daemon.
fn check_nothing_is_left(end: impl FnOnce(&mut Child, Pid)) -> std::process::ExitStatus {
    let temporary = tempfile::tempdir().unwrap();
    let mut command = shell("setsid sleep 1000 & echo $PPID $$ $!; read line");
    let (mut supervisor, line) = start(command.env("TMPDIR", temporary.path()));
    let pids: Vec<Pid> = line.split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap())).collect();
    assert_eq!((pids.len(), fs::read_dir(&temporary).unwrap().count()), (3, 1));

    end(&mut supervisor, pids[0]);
    let is_alive =
        |pid: &Pid| fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    wait_until("every process has ended", || !pids.iter().any(is_alive));
    let status = supervisor.wait().unwrap();
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
    status
}

#[test]
fn nothing_is_left_behind_however_it_ends() {
    let pid = |supervisor: &Child| Pid::from_raw(supervisor.id() as i32);
    let status = check_nothing_is_left(|supervisor, _| drop(supervisor.stdin.take()));
    assert_eq!(status.code(), Some(1));
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGKILL] {
        for send in [kill::<Signal>, killpg::<Signal>] {
            let status = check_nothing_is_left(|supervisor, _| send(pid(supervisor), signal).unwrap());
            assert_eq!(status.signal(), Some(signal as i32));
        }
    }
    let status = check_nothing_is_left(|_, server| kill(server, Signal::SIGKILL).unwrap());
    assert_eq!(status.code(), Some(1));
}

#[test]
fn it_follows_the_command_through_job_control() {
    let mut bash = with_rocm("bash");
    bash.args(["--norc", "-i"]).env("PS1", "prompt> ").env("W", WAVEBREAK).env("HISTFILE", "");
    bash.env(
        "SCRIPT",
        "trap 'echo interrupted' INT; trap 'echo continued' CONT; echo started; \
         until read word; do :; done; echo got $word; exit 3",
    );
    let terminal = Terminal::start(&bash, 100, 30);
    terminal.enter(r#""$W" sim -- sh -c "$SCRIPT""#);
    terminal.wait_for("started");
    terminal.send(CTRL_C);
    terminal.wait_for("interrupted");
    terminal.send("\x1a");
    terminal.wait_for("Stopped");
    terminal.enter("fg; echo status $?; exit");
    terminal.wait_for("continued");
    terminal.enter("this");
    let screen = terminal.wait_for("status 3");
    assert!(screen.contains("got this"), "{screen}");
    assert_eq!(screen.matches("interrupted").count(), 1, "{screen}");
}

#[test]
fn each_limit_gets_one_clear_line() {
    let old_kernel = Program::build("gcc", "sim/old_kernel.c", &[]);
    let refusal = |program: &str, arguments: &[&str]| {
        let finished = run(with_rocm(program).args(arguments));
        assert_eq!(finished.status.code(), Some(1), "{}", finished.output);
        finished.output
    };
    let refusals = [
        refusal(old_kernel.path.to_str().unwrap(), &[WAVEBREAK, "sim", "true"]),
        refusal(WAVEBREAK, &["sim", WAVEBREAK, "--sim"]),
        refusal(WAVEBREAK, &["sim", "env", "-u", "WAVEBREAK_SIMULATED_GPU", WAVEBREAK, "sim", "true"]),
        refusal(WAVEBREAK, &["--sim=gfx803"]),
        refusal(WAVEBREAK, &["sim", "--gpus", "0", "true"]),
        refusal(WAVEBREAK, &["sim", "--cus", "321", "true"]),
        refusal(WAVEBREAK, &["sim", "--cus", "101", "true"]),
        refusal(WAVEBREAK, &["sim", "--arch", "gfx1100", "--cus", "1", "true"]),
        refusal(WAVEBREAK, &["sim", "/no/such/program"]),
        refusal("env", &["TMPDIR=/no/such/directory", WAVEBREAK, "sim", "true"]),
    ];
    expect![[r#"
        wavebreak: this kernel is too old for the simulator's seccomp filter; it needs Linux 5.19 or later
        wavebreak: already on a simulated gfx90a, and simulators do not nest; leave out `sim` or --sim
        wavebreak: another simulator or a sandbox already answers system calls here through seccomp, and the kernel allows only one; run outside it
        wavebreak: cannot simulate "gfx803"; choose one of gfx90a, gfx942, gfx1100
        wavebreak: --gpus takes 1 to 8, not 0
        wavebreak: --cus takes 1 to 320, not 321
        wavebreak: 101 compute units do not make equal dies; give --cus a multiple of 8
        wavebreak: the compute units of a gfx1100 come in pairs; give --cus an even number
        wavebreak: cannot run "/no/such/program": No such file or directory (os error 2)
        wavebreak: cannot create the simulated GPU's files; set TMPDIR to a directory that can be written: No such file or directory (os error 2)
    "#]].assert_eq(&regex::Regex::new(" at path .*").unwrap().replace(&refusals.concat(), ""));
}

#[test]
fn a_program_for_another_architecture_is_told_the_flag() {
    let program = Program::hip("saxpy.hip", "gfx1100", "-O0");
    let finished = run(&mut Gpu::kind("gfx90a").command(&program.path));
    expect!["wavebreak sim: this program is built for gfx1100, but the simulated GPU is a gfx90a; use `sim --arch gfx1100` or --sim=gfx1100, or build it with --offload-arch=gfx90a"].assert_eq(finished.output.lines().next().unwrap());
}
