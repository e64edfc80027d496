//! Attaching to a job, and leaving it unharmed in every way that there is to leave.

use std::fs::{self, File};
use std::io::Write;

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, mkfifo};
use serde_json::{Value, json};

use super::{Job, is_traced, program, tracer_of};
use crate::support::debugger::{Debugger, WAVEBREAK, assert_in_order};
use crate::support::gpu::Gpu;
use crate::support::node::{Node, eventually};
use crate::support::program::Program;
use crate::support::terminal::{CTRL_C, Terminal};

const ADVICE: &str = "start the job with HSA_ENABLE_DEBUG=1";

#[test]
fn a_kernel_that_hangs_on_two_gpus_is_seen_and_goes_on() {
    let mut job = Job::start(&Gpu::kind("gfx90a").with(&["--gpus", "2"]), "hang");
    let output = job.attach("info dispatches; waves; thread apply all -q -s bt; detach").success();
    assert_eq!(output.matches("in hang (").count(), 8, "{output}");
    assert!(output.contains("AMDGPU Dispatch 1:") && output.contains("AMDGPU Dispatch 2:"), "{output}");
    assert!(!output.contains(ADVICE), "{output}");

    // As in gdb, the pid may follow the program; and leaving detaches.
    let pid = job.pid();
    let again = job.wavebreak(&["./job", &pid, "--batch", "-ex", "print answer"]).success();
    assert!(again.contains("$1 = 42") && !again.contains("warning"), "{again}");
    job.finish();
}

#[test]
fn waves_without_coordinates_group_and_unwind_and_one_line_says_what_to_set() {
    let gpu = Gpu::kind("gfx90a").with(&["--unkind"]);
    let mut job = Job::start(&gpu, "hang");
    let output = job.attach("info threads; waves; thread apply all -q -s bt").success();
    assert_in_order(&output, &["4 waves  stopped in await_release", &job.place("hang")]);
    assert_eq!(output.matches(ADVICE).count(), 1, "{output}");
    assert_eq!(output.matches("(?,?,?)/? ").count(), 4, "{output}");
    assert_eq!(output.matches("in hang (").count(), 4, "{output}");
    job.finish();

    let mut advised = Job::start_with(&gpu, &["HSA_ENABLE_DEBUG=1"], "hang");
    let output = advised.attach("info threads").success();
    assert!(output.contains("(1,0,0)/1") && !output.contains(ADVICE), "{output}");
    advised.finish();
}

#[test]
fn a_debug_library_that_crashes_during_the_attach_leaves_the_host_to_debug() {
    let mut job = Job::start(&Gpu::kind("gfx90a"), "rounds");
    let go_between = Program::build("gcc", "faulty_library.c", &["-shared", "-fPIC"]);
    let (preload, pid) = (format!("LD_PRELOAD={}", go_between.path.display()), job.pid());
    for function in ["event_processed", "wave_list", "code_object_list"] {
        let function = format!("FAIL_FUNCTION={function}");
        let failing = ["env", &preload, &function, "FAIL_AT=1", "FAIL_BY=fault", WAVEBREAK];
        let session = ["--batch", "-p", &pid, "-ex", "print answer"];
        let output = job.node.start([&failing[..], &session].concat()).success();
        assert_in_order(&output, &["it crashed with SIGSEGV", "host debugging goes on", "$1 = 42"]);
    }
    job.finish();
}

#[test]
fn a_job_that_was_rebuilt_meanwhile_is_debugged_by_its_own_code() {
    let mut job = Job::start(&Gpu::any(), "rounds");
    fs::remove_file(job.node.directory().join("job")).unwrap();
    fs::copy("/bin/true", job.node.directory().join("job")).unwrap();
    let (add, poll) = (job.place("add"), job.place("poll"));
    let commands = format!("break {poll}; continue; break {add}; continue; next; watch answer; detach");
    assert_in_order(
        &job.attach(&commands).success(),
        &["Breakpoint 1, may_end", "Breakpoint 2", &add, "detached]"],
    );
    job.finish();
}

#[test]
fn the_job_outlives_every_end_of_the_debugger_with_breakpoints_planted() {
    type Ending = fn(Pid, Signal) -> nix::Result<()>;
    let (alone, with_its_group): (Ending, Ending) = (kill, killpg);
    let mut job = Job::start(&Gpu::any(), "rounds");
    let (add, poll) = (job.place("add"), job.place("poll"));
    let running = format!("break {add} if item < 0; dprintf {poll},\"polled\\n\"; continue");
    let stopped = format!("break {poll}; continue; break {add}; continue; shell echo polled && read _ <fifo");
    let _keeps_the_shell_waiting = open_pipe(&job, "fifo");

    for (commands, end, signal) in [
        (&running, alone, Signal::SIGKILL),
        (&running, with_its_group, Signal::SIGKILL),
        (&stopped, alone, Signal::SIGKILL),
        (&running, alone, Signal::SIGHUP),
        (&stopped, alone, Signal::SIGTERM),
    ] {
        let debugger = job.attach(commands);
        debugger.wait_for("polled");
        end(debugger.pid, signal).unwrap();
        assert_eq!(debugger.status(), 128 + signal as i32);
        assert!(eventually(|| !is_traced(job.process.pid)), "{signal}: {}", debugger.output());
    }
    job.finish();
}

#[test]
fn a_job_that_waits_for_the_user_outlives_sigkill_of_the_tracer_itself() {
    let (program, mut node) = (Program::build("g++", "churn.cpp", &["-g", "-O0"]), Node::with(&Gpu::any()));
    let job = node.start([program.path.to_str().unwrap()]);
    assert!(eventually(|| node.directory().join("pid").exists()));
    for (commands, sign) in [
        ("break checksum; continue", "Breakpoint 1, checksum"),
        ("tbreak checksum; continue; stepi; print (int) getpid() > 0; stepi", "$1 = true"),
        ("watch rounds; continue; shell sleep 0.1; continue; echo twice\\n", "twice"),
    ] {
        let commands = commands.split("; ").chain(["shell echo waiting && sleep 3600"]);
        let (pid, commands) = (job.pid.to_string(), commands.flat_map(|command| ["-ex", command]));
        let debugger = node.start([WAVEBREAK, "--batch", "-p", &pid].into_iter().chain(commands));
        debugger.wait_for("waiting");
        debugger.wait_for(sign);

        kill(sleeping_tracer_of(job.pid), Signal::SIGKILL).unwrap();
        assert_eq!(debugger.status(), 128 + Signal::SIGKILL as i32);
    }
    fs::write(node.directory().join("go"), "").unwrap();
    job.success();
    assert_ne!(fs::read_to_string(node.directory().join("result")).unwrap(), "0\n");
}

#[test]
fn a_running_job_outlives_sigkill_of_the_tracer_itself() {
    let mut job = Job::start(&Gpu::any(), "rounds");
    let traps = format!("break {}; watch answer", job.place("result"));
    let commands = format!("set track-objects off; {traps}; echo going\\n; continue");
    let debugger = job.attach(&commands);
    debugger.wait_for("going");
    let is_moving =
        || !fs::read_to_string(format!("/proc/{}/stat", job.process.pid)).unwrap().contains(") t ");
    assert!(eventually(is_moving));
    kill(sleeping_tracer_of(job.process.pid), Signal::SIGKILL).unwrap();
    assert_eq!(debugger.status(), 128 + Signal::SIGKILL as i32);
    job.finish();
}

#[test]
fn waves_that_a_killed_tracer_has_left_stopped_come_with_a_warning() {
    const WARNING: &str = "do not trust the results of their dispatch";
    let mut job = Job::start(&Gpu::any(), "rounds");
    let stop = format!("break {}; continue; stepi", job.place("add"));
    job.attach(&stop).success();
    let killed = job.attach(&format!("{stop}; shell echo waiting && sleep 3600"));
    killed.wait_for("waiting");
    assert!(!killed.output().contains(WARNING), "{}", killed.output());
    kill(sleeping_tracer_of(job.process.pid), Signal::SIGKILL).unwrap();
    assert_eq!(killed.status(), 128 + Signal::SIGKILL as i32);
    assert_in_order(&job.attach("print answer; kill").success(), &[WARNING, "= 42"]);
}

fn sleeping_tracer_of(job: Pid) -> Pid {
    let tracer = tracer_of(job).unwrap();
    let is_idle_engine = |thread: fs::DirEntry| {
        let read = |name| fs::read_to_string(thread.path().join(name)).unwrap_or_default();
        read("comm") == "engine\n" && read("syscall").starts_with(&format!("{} ", nix::libc::SYS_ppoll))
    };
    let threads = || fs::read_dir(format!("/proc/{tracer}/task")).unwrap().flatten();
    assert!(eventually(|| threads().any(is_idle_engine)));
    Pid::from_raw(tracer.parse().unwrap())
}

#[test]
fn the_job_outlives_sigkill_of_an_editors_debugger() {
    let mut job = Job::start(&Gpu::any(), "rounds");
    let (pid, add, poll) = (job.pid(), job.place("add"), job.place("poll"));
    let mi = format!("-target-attach {pid}\n-break-insert {poll}\n-break-insert {add}\n-exec-continue\n");
    let requests = [
        ("initialize", json!({ "adapterID": "wavebreak" })),
        ("attach", json!({ "pid": pid })),
        ("setFunctionBreakpoints", json!({ "breakpoints": [{ "name": "may_end" }, { "name": "add" }] })),
        ("configurationDone", json!({})),
    ];
    let frame = |(number, (command, arguments)): (u32, (&str, Value))| {
        let body = json!({ "seq": number, "type": "request", "command": command, "arguments": arguments })
            .to_string();
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    };
    let dap: Vec<String> = (1..).zip(requests).map(frame).collect();
    let mi = vec![(mi, "breakpoint-hit")];
    let dap = vec![(dap[..2].concat(), "\"initialized\""), (dap[2..].concat(), "\"stopped\"")];

    for (protocol, exchanges) in [("mi", mi), ("dap", dap)] {
        let mut pipe = open_pipe(&job, protocol);
        let debugger = job.node.start(["sh", "-c", "exec \"$0\" -i $1 <$1", WAVEBREAK, protocol]);
        for (input, sign) in exchanges {
            pipe.write_all(input.as_bytes()).unwrap();
            debugger.wait_for(sign);
        }
        killpg(debugger.pid, Signal::SIGKILL).unwrap();
        assert!(eventually(|| !is_traced(job.process.pid)), "{}", debugger.output());
    }
    job.finish();
}

/// Whoever reads the pipe of this name waits for more until this is dropped.
fn open_pipe(job: &Job, name: &str) -> File {
    let path = job.node.directory().join(name);
    mkfifo(&path, Mode::S_IRWXU).unwrap();
    File::options().read(true).write(true).open(path).unwrap()
}

#[test]
fn on_a_terminal_job_control_works_and_sigkill_leaves_it_sane() {
    let (gpu, directory) = (Gpu::any(), tempfile::tempdir().unwrap());
    let program = program(&gpu);
    let mut shell = gpu.command("dash");
    let terminal =
        Terminal::start(shell.arg("-i").current_dir(directory.path()).env("PS1", "shell> "), 120, 40);
    terminal.enter(&format!("{} rounds & echo $! >pid; echo noted $?", program.path.display()));
    terminal.wait_for("ready");
    terminal.wait_for("noted 0");
    let job =
        Pid::from_raw(fs::read_to_string(directory.path().join("pid")).unwrap().trim().parse().unwrap());

    terminal.enter(&format!("sh -c 'echo $$ >pid; exec {WAVEBREAK} --no-tui'"));
    terminal.wait_for("(wavebreak)");
    terminal.enter(&format!("attach {job}"));
    terminal.enter(&format!("dprintf job.hip:{},\"at %d\\n\", answer", program.line("poll")));
    terminal.enter("continue");
    terminal.wait_for("at 42");
    terminal.send(CTRL_C);
    terminal.wait_for("received signal SIGINT");
    terminal.enter("print 6 * 8");
    terminal.wait_for("= 48");
    terminal.send("\x1a");
    terminal.wait_for("Stopped");
    terminal.enter("fg");
    terminal.enter("print 6 * 9");
    terminal.wait_for("= 54");

    let kill_debugger = || {
        let tracer = format!("/proc/{}", tracer_of(job).unwrap());
        let debugger = fs::read_to_string(directory.path().join("pid")).unwrap();
        kill(Pid::from_raw(debugger.trim().parse().unwrap()), Signal::SIGKILL).unwrap();
        assert!(eventually(|| !is_traced(job) && !fs::exists(&tracer).unwrap()));
        assert!(eventually(|| terminal.is_cooked()));
    };
    kill_debugger();
    terminal
        .enter(&format!("sh -c 'echo $$ >pid; exec {WAVEBREAK} -p {job} -ex \"break add\" -ex continue'"));
    terminal.wait_until("the panes", |screen| {
        screen.alternate_screen() && screen.contents().contains("breakpoint 1")
    });
    terminal.enter("print 6 * 11");
    terminal.wait_for("= 66");
    kill_debugger();
    terminal.wait_until("the shell's screen", |screen| !screen.alternate_screen());
    terminal.enter("touch go; wait");
    terminal.wait_for("0 wrong");
}

#[test]
fn a_process_that_cannot_be_had_gets_one_clear_error() {
    let refusal = |command: &str| Debugger::without_program().run(command).output;
    assert_eq!(refusal("attach 4194305"), "There is no process 4194305.\n");
    assert_eq!(refusal("attach job"), "Illegal process-id: job.\n");

    let mut job = Job::start(&Gpu::any(), "rounds");
    let first = job.attach("echo attached\\n; continue");
    first.wait_for("attached");
    let second = job.attach("echo");
    second.status();
    assert!(second.output().contains("(wavebreak) traces it, and must detach first."), "{}", second.output());
    job.finish();
    assert!(first.success().contains("exited normally]"));
}
