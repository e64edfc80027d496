//! The same commands go to gdb and to us, and the same records must come back, values and all.

use std::fs;

use super::{Client, host_program, replace};
use crate::support::debugger::WAVEBREAK;
use crate::support::node::eventually;
use crate::support::peer::Peer;
use crate::support::process::with_rocm;
use crate::support::program::Program;

/// What is no matter of shape, or is left out on purpose.
const DIFFERENCES: [(&str, &str); 10] = [
    // Which processor a thread last ran on, and what `start` adds.
    (r#",cores?=(\[[^\]]*\]|"\d+")|,cond="\$_inferior == 1""#, ""),
    (r"0x(0000)?7ff[0-9a-f]{9}", "0xSTACK"),
    // The C library has two names for one function, and gdb another for a file in another mount namespace.
    ("_Exit", "_exit"),
    ("target:/", "/"),
    // After a run, gdb goes on showing where the program was loaded.
    (r#"(=breakpoint-created.*addr=")0x[0-9a-f]{13}"#, "$1"),
    (r#"(pid="|LWP )\d+"#, "${1}PID"),
    // Each has its own way with parentheses, spaces and words.
    (r#"\b(path_expr|msg|original-location)="([^"\\]|\\.)*""#, "$1"),
    (r#"(inst="\w{3})[^"]*""#, "$1"),
    (r#"width="\d+""#, "width"),
    (r#"line="\d+"(,file="[^"]*",fullname="[^"]*",macro-info)"#, "line$1"),
];

/// For each command: results, stops, and the notices about breakpoints, threads and the selection.
fn records(debugger: &str, version: &str, program: &Program, commands: &str) -> Vec<String> {
    let mut command = with_rocm(debugger);
    let mut client = Client::of(command.args(["-nx", "-q", "--interpreter", version]).arg(&program.path));
    let compared = ["^", "*stopped", "=breakpoint-created", "=thread-", "=cmd-param"];
    let exchange = |command: &str| {
        let lines = client.exchange(command).into_iter();
        let lines = lines.filter(|line| compared.iter().any(|opening| line.starts_with(opening)));
        let plain = |line| DIFFERENCES.iter().fold(line, |line: String, (from, to)| replace(&line, from, to));
        lines.map(plain).collect::<Vec<_>>().join("\n      ")
    };
    commands.lines().map(exchange).collect()
}

#[track_caller]
fn compare(version: &str, program: &Program, commands: &str) {
    let [ours, gdbs] = [WAVEBREAK, "gdb"].map(|debugger| records(debugger, version, program, commands));
    let differing = commands.lines().zip(ours.iter().zip(&gdbs)).filter(|(_, (ours, gdbs))| ours != gdbs);
    let report: String =
        differing.map(|(command, (ours, gdbs))| format!("{command}\n  we: {ours}\n gdb: {gdbs}\n")).collect();
    assert!(report.is_empty(), "{report}");
}

#[test]
fn a_whole_session_gives_gdbs_records() {
    compare("mi3", &host_program(), include_str!("host.commands"));
}

#[test]
fn each_version_writes_breakpoints_in_its_own_way() {
    let program = Program::build("g++", "symbols.cpp", &["-g", "-O0"]);
    let commands = "-break-insert twice\n-break-commands 1 silent next\n-break-disable 1.1\n-break-info 1";
    for version in ["mi2", "mi3", "mi"] {
        compare(version, &program, commands);
    }
}

#[test]
fn the_less_usual_options_do_as_in_gdb() {
    compare("mi3", &host_program(), include_str!("options.commands"));
}

#[test]
fn libraries_are_caught_as_they_come_and_go() {
    let program = Program::build("g++", "control.cpp", &["-g", "-pthread"]);
    let commands = "-exec-arguments libraries\n-catch-load -t resolv\n-catch-unload resolv\n-catch-load -d .\n\
                    -exec-run\n-exec-continue";
    // gdb stops at a probe of the loader's, and we in its hook. It also has three fields the other way round.
    let [ours, gdbs] = [WAVEBREAK, "gdb"].map(|debugger| {
        let records = replace(&records(debugger, "mi3", &program, commands).join("\n"), r",frame=\{.*\}", "");
        replace(&records, r"(bkptno=[^,]*),(disp=[^,]*),(reason=[^,]*)", "$3,$2,$1")
    });
    assert_eq!(ours, gdbs);
}

#[test]
fn a_job_is_attached_to_and_its_core_opened() {
    let (program, directory) = (host_program(), tempfile::tempdir().unwrap());
    let mut job = Peer::start(with_rocm(&program.path).arg("greet"), |output| {
        output.read_exact(&mut [0; "name? ".len()]).ok().map(|()| String::new())
    });
    job.receive();
    assert!(eventually(|| fs::read_to_string(format!("/proc/{}/stat", job.pid())).unwrap().contains(") S ")));
    let (pid, core) = (job.pid(), directory.path().join("core").display().to_string());
    let commands = format!(
        "-target-attach {pid}\n-thread-list-ids\ngcore {core}\n-target-detach\n-target-select core {core}\n-data-evaluate-expression corner"
    );
    compare("mi3", &program, &commands);
    job.send(b"again\n");
    assert!(job.hang_up().success());
}

#[test]
fn symbols_are_listed_as_gdb_lists_them() {
    let commands = "-symbol-info-functions --name square
                    -symbol-info-functions --name ^[gs][rq] --type ^void
                    -symbol-info-variables --name ^[cps][ourt][ria]
                    -symbol-info-variables --name ^_IO_stdin_used$ --include-nondebug
                    -symbol-info-types --name ^point$
                    -symbol-info-functions --name no_such";
    let program = host_program();
    compare("mi3", &program, &replace(commands, "\n +", "\n"));
    // gdb also lists where the code ends, as line 0.
    let [ours, gdbs] =
        [WAVEBREAK, "gdb"].map(|it| records(it, "mi3", &program, "-symbol-list-lines commands.c"));
    assert_eq!(ours[0], replace(&gdbs[0], r#",\{pc="\w+",line="0"\}"#, ""));
}
