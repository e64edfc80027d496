//! `wavebreak report`, as a batch script would use it.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use serde_json::Value;

use super::{Job, program};
use crate::support::debugger::{WAVEBREAK, assert_in_order};
use crate::support::gpu::Gpu;
use crate::support::node::Node;
use crate::support::process::{Finished, run};

/// With no GPU. `$W` is the debugger.
fn in_shell(script: &str) -> Finished {
    let directory = tempfile::tempdir().unwrap();
    run(Command::new("bash").args(["-c", script]).env("W", WAVEBREAK).current_dir(directory.path()))
}

#[test]
fn a_gpu_fault_in_a_script_is_explained_and_the_job_dies_as_it_would_have() {
    let gpu = Gpu::kind("gfx90a");
    let (program, mut node) = (program(&gpu), Node::with(&gpu));
    let job = program.path.to_str().unwrap();
    let script = format!("ulimit -c 8; {job} fault; echo status $?; exit 7");
    let watched = node.start([WAVEBREAK, "report", "-o", "%h.txt", "--", "sh", "-c", &script]);
    assert_eq!(watched.status(), 7);
    assert_in_order(&watched.output(), &["Memory access fault by GPU", "status 134"]);
    let names: Vec<_> = fs::read_dir(node.directory()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(names.iter().any(|name| name.to_str().unwrap().contains("/gpucore.")), "{}", watched.output());

    let report =
        fs::read_to_string(names.iter().find(|name| name.extension().unwrap_or_default() == "txt").unwrap());
    let [fault, host] = ["fault", "await_fault"].map(|mark| format!("job.hip:{}", program.line(mark)));
    let report = report.unwrap();
    assert_in_order(
        &report,
        &[
            "SIGSEGV",
            &fault,
            "was paused for",
            "job fault",
            "work-item 133",
            &host,
            "HIP 6.",
            "amd-dbgapi 0.",
        ],
    );
    assert!(report.lines().count() < 80, "{report}");

    let direct = node.start([WAVEBREAK, "report", "-o", "fault.json", job, "fault"]);
    assert_eq!(direct.status(), 128 + Signal::SIGABRT as i32);
    let report: Value =
        serde_json::from_slice(&fs::read(node.directory().join("fault.json")).unwrap()).unwrap();
    assert_eq!(report["occasion"]["fault"]["signal_name"], "SIGSEGV");
    assert_eq!(report["processes"][0]["fault"]["architecture"], "gfx90a");
    assert!(report["paused_milliseconds"].as_u64().unwrap() > 0);
}

#[test]
fn running_jobs_are_reported_on_at_once_and_go_on() {
    let mut job = Job::start(&Gpu::kind("gfx90a"), "hang");
    let second = job.node.start(["./job", "hang"]);
    second.wait_for("ready");
    let (pid, second_pid, spin) = (job.pid(), second.pid.to_string(), job.place("spin"));

    let report = job.wavebreak(&["report", "-p", &pid, "-p", &second_pid]).success();
    assert_in_order(&report, &["was paused for", &pid, &second_pid, &spin, "Versions: wavebreak"]);

    assert_in_order(&report, &["processes ", " spin in await_release", "8 waves"]);

    let script = "./job hang & ./job hang; wait";
    let timed_out = job.wavebreak(&["report", "--timeout", "3", "--", "sh", "-c", script]);
    assert_eq!(timed_out.status(), 128 + Signal::SIGTERM as i32);
    assert_in_order(
        &timed_out.output(),
        &["still running after 3 s", "processes ", ": ./job hang", "Versions: "],
    );

    let partial = job.wavebreak(&["report", "--json", "-o", "partial", "-p", "4194305", "-p", &pid]);
    assert_eq!(
        (partial.status(), partial.output().as_str()),
        (125, "wavebreak: There is no process 4194305.\n")
    );
    let report: Value =
        serde_json::from_slice(&fs::read(job.node.directory().join("partial")).unwrap()).unwrap();
    assert_eq!(report["processes"][0]["hang"]["dispatches"][0]["verdict"], "stuck", "{report:#}");

    job.finish();
    assert_eq!(second.success(), "ready\n0 wrong\n");
}

#[test]
fn a_timeout_reports_and_ends_the_whole_job_unless_it_is_to_keep_running() {
    // `cat` ends only once the sleeper, which holds the pipe, has.
    let ended =
        in_shell("$W report --timeout 1 -- sh -c 'sleep 1000; echo late' 2>&1 | cat; echo ${PIPESTATUS[0]}");
    assert_in_order(&ended.output, &["still running after 1 s", "Versions: ", "\n143\n"]);
    assert!(!ended.output.contains("late\n143"), "{}", ended.output);

    let script = "until [ -s report ]; do sleep 0.1; done; exit 3";
    let kept = in_shell(&format!("$W report --timeout 100ms --keep-running -o report -- sh -c '{script}'"));
    assert_eq!((kept.status.code(), kept.output.as_str()), (Some(3), ""));
}

#[test]
fn a_job_that_goes_well_cannot_tell_that_it_is_watched() {
    let probe = "cat; printf '[%s]' \"$@\"; greet; grep SigBlk /proc/self/status; trap -p; \
                 cat /proc/self/personality; env | sort | grep -v ^_= | md5sum; echo aside >&2; exit 5";
    let script = |watcher: &str| {
        format!(
            "greet() {{ echo hello; }}; export -f greet; trap '' HUP
             echo input | {watcher} bash -c {} name 'a  b' '$HOME' '' $'\\xff' 2>errors; echo $?; cat errors; ls",
            shell_words::quote(probe).replace("env |", "env | grep -v PWD= |")
        )
    };
    let alone = in_shell(&script("env")).success();
    assert_in_order(&alone, &["input\n[a  b][$HOME][]", "hello", "5\naside\nerrors\n"]);
    assert_eq!(in_shell(&script("$W report -o report --")).success(), alone);
}

#[test]
fn signals_reach_the_job_and_its_end_is_ours() {
    let mut node = Node::with(&Gpu::any());
    let script = "trap 'echo checkpoint' USR1; trap 'exit 9' TERM; echo ready; while :; do sleep 0.1; done";
    let watched = node.start([WAVEBREAK, "report", "sh", "-c", script]);
    watched.wait_for("ready");
    kill(watched.pid, Signal::SIGUSR1).unwrap();
    watched.wait_for("checkpoint");
    kill(watched.pid, Signal::SIGTERM).unwrap();
    assert_eq!((watched.status(), watched.output().as_str()), (9, "ready\ncheckpoint\n"));

    let crashed = in_shell("ulimit -c 0; exec $W report sh -c 'kill -SEGV $$'");
    assert_eq!(crashed.status.signal(), Some(Signal::SIGSEGV as i32));
    assert_in_order(&crashed.output, &["wavebreak report on", "SIGSEGV", "kill"]);

    let handled =
        |ending: &str| in_shell(&format!("$W report sh -c 'trap \"exit {ending}\" SEGV; kill -SEGV $$'"));
    assert_eq!(handled("0").success(), "");
    assert_in_order(&handled("4").output, &["SIGSEGV", "had a handler"]);

    // What the script leaves behind is let go as it was, here suspended, and does not hold the script up.
    let leaves =
        "sleep 1000 & kill -STOP $!; until grep -qi State:.t /proc/$!/status; do :; done; echo $! >pid";
    let left = in_shell(&format!(
        "$W report sh -c '{leaves}'; status=/proc/$(cat pid)/status
         while grep -q State:.[^T] $status; do :; done; grep TracerPid $status; kill -9 $(cat pid)"
    ));
    assert_eq!(left.success(), "TracerPid:\t0\n");
}

#[test]
fn what_cannot_be_run_or_written_fails_before_the_job() {
    let output = in_shell(
        "$W report absent; echo $?; touch plain; $W report ./plain; echo $?; \
         $W report -o /absent/report -- echo ran; echo $?",
    );
    assert_in_order(
        &output.success(),
        &[
            "absent: command not found\n127\n",
            "\n126\n",
            "cannot write /absent/report: No such file or directory\n125\n",
        ],
    );
}
