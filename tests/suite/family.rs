//! `--follow-children`: launchers and scripts, with all that they start.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::explain::with_lines;
use crate::support::debugger::{Debugger, WAVEBREAK, assert_in_order};
use crate::support::gpu::Gpu;
use crate::support::process::run;
use crate::support::program::Program;

const QUIETLY: [&str; 3] = ["--follow-children", "-iex", "set print thread-events off"];

fn workers() -> Program {
    Program::build("gcc", "workers.c", &["-g"])
}

fn script(directory: &Path, body: &str) -> PathBuf {
    let path = directory.join("job.sh");
    fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn breakpoints_reach_each_kind_of_child_and_signals_pass() {
    let program = workers();
    let output = Debugger::on(&program).flags(QUIETLY).transcript(
        "break @work if worker != 8; run; info inferiors; info threads; next; print result
         thread 1.1; bt; thread 3.7; thread; thread apply 3.* 1.1 print $_inferior
         continue; print worker; delete; continue",
    );
    assert_in_order(
        &output,
        &[
            "Thread 3.1 \"workers\" hit Breakpoint 1, work (worker=1)",
            "  1  process PID",
            "  2  process PID",
            "* 3  process PID",
            "  1.1  ",
            "  2.1  ",
            "* 3.1  ",
            "$1 = 10",
            "[Switching to thread 1.1 ",
            "in status_of (",
            "Unknown thread 3.7.",
            "[Current thread is 1.1 ",
            "Thread 3.1 (",
            "= 3\n",
            "Thread 1.1 (",
            "= 1\n",
            "worker 1 gives 10 after 1 nudge",
            "[Inferior 3 (process PID) exited with code 01]",
            "Thread 4.1 \"workers\" hit Breakpoint 1, work (worker=2)",
            "worker 2 gives 20 after 1 nudge",
            "sum 7, sleeper -15",
            "[Inferior 1 (process PID) exited with code 07]",
        ],
    );
}

#[test]
fn a_script_is_quiet_until_a_worker_crashes_and_its_status_is_the_result() {
    let program = workers();
    let mut debugger = Debugger::without_program().flags(["--follow-children", "--return-child-result"]);
    let worker = program.path.display();
    let body =
        format!("for i in 1 2 3 4 5; do ls / | wc -l >/dev/null; done\n{worker} 9\n{worker} 3 &\nexit 5");
    let job = script(debugger.directory(), &body);
    debugger.command().arg(job);
    let finished = debugger.run("run; print worker; continue");
    assert!(!finished.output.contains("/ls"), "{finished:?}");
    assert_in_order(
        &finished.output,
        &[
            "Thread 2.1 \"workers\" received signal SIGSEGV",
            "$1 = 9",
            "[Inferior 2 (process ",
            "terminated with signal SIGSEGV",
            "worker 3 gives 30",
            "exited with code 05]",
        ],
    );
    assert_eq!(finished.status.code(), Some(5));
}

#[test]
fn kill_ends_every_process_and_detach_lets_all_finish() {
    let program = workers();
    let output = Debugger::on(&program).flags(QUIETLY).run(
        "break @work; run; info inferiors; kill; info inferiors
         run; detach; shell while pgrep -P $PPID -r R,S,D,t workers >/dev/null;do sleep 0.1;done",
    );
    assert_in_order(&output.output, &["killed]", "<null>", "Breakpoint 1, work", "detached]"]);
    assert!(output.output.contains("sum 7, sleeper -15"), "{}", output.output);
    let listed =
        output.output.lines().filter_map(|line| line.get(2..)?.split(" process ").nth(1)?.split(' ').next());
    let pids: Vec<u32> = listed.filter_map(|pid| pid.parse().ok()).collect();
    assert_eq!(pids.len(), 3, "{}", output.output);
    for pid in pids {
        let state = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        assert!(state.is_empty() || state.contains(") Z "), "{state}");
    }
}

#[test]
fn each_worker_of_a_script_stops_in_its_own_kernel() {
    let gpu = Gpu::any();
    let program = gpu.build("saxpy.hip", "-O0");
    let directory = tempfile::tempdir().unwrap();
    let saxpy = program.path.display();
    let job = script(directory.path(), &format!("{saxpy} &\n{saxpy} &\nwait"));
    let mut command = gpu.command(WAVEBREAK);
    command.args(QUIETLY).args(["--batch", "-nx"]).arg(job);
    for line in
        ["break saxpy if blockIdx.x == 0", "run", "print $_inferior", "continue", "delete", "continue"]
    {
        command.args(["-ex", line]);
    }
    let output = run(&mut command).output;
    for inferior in [2, 3] {
        let hit = regex::Regex::new(&format!(r#"Thread {inferior}\.\d+ "saxpy" hit Breakpoint 1"#)).unwrap();
        let has_hit_too = output.contains(&format!("[Inferior {inferior} has also stopped at breakpoint 1]"));
        assert!(hit.is_match(&output) || has_hit_too, "{output}");
    }
    assert_in_order(&output, &["[New inferior", "[Inferior 1 (process ", "exited normally]"]);
}

#[test]
fn a_nan_catchpoint_reaches_the_waves_of_a_process_that_is_not_the_current_one() {
    let gpu = Gpu::any();
    let program = with_lines(&gpu);
    let directory = tempfile::tempdir().unwrap();
    let job = script(directory.path(), &format!("{} nan &\nwait", program.path.display()));
    let mut command = gpu.command(WAVEBREAK);
    command.args(QUIETLY).args(["--batch", "-nx"]).arg(job);
    let stop = format!("tbreak planted.hip:{}", program.line("subtract"));
    for line in [&stop, "run", "catch nan subtract", "inferior 1", "continue"] {
        command.args(["-ex", line]);
    }
    assert_in_order(&run(&mut command).output, &["[Switching to inferior 1", "(NaN)", "work-item 70"]);
}
