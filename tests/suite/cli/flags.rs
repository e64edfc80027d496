//! The flags, the exit status, init files and bad input.

use std::fs;

use expect_test::expect;

use crate::command::host_program;
use crate::support::debugger::{Debugger, WAVEBREAK};
use crate::support::process::{run, with_rocm};

fn status(commands: &str) -> Option<i32> {
    Debugger::without_program().run(commands).status.code()
}

#[test]
fn the_last_command_decides_the_exit_status() {
    assert_eq!(status("nonsense; echo"), Some(0));
    assert_eq!(status("echo; nonsense"), Some(1));
    assert_eq!(status("quit 7; nonsense"), Some(7));
}

#[test]
fn commands_and_files_run_in_the_order_given() {
    let mut debugger =
        Debugger::without_program().flags(["-ex", "echo 2", "-x", "three", "--ex=echo 4", "-iex", "echo 1"]);
    fs::write(debugger.directory().join("three"), "echo 3\n").unwrap();
    assert_eq!(debugger.run("echo 5").success(), "12345");
}

#[test]
fn a_wrong_command_gets_one_line() {
    Debugger::without_program().check(
        "brak main; info thraeds; st; record full; i auxv; run &; set pagination off; show pagination; set non-stop on; set radix 16
         set nonsense on; set print pretty maybe; kill 3; run; next; bt; info registers; thread find (; source missing",
        expect![[r#"
            +brak main
            Undefined command: "brak".  Try "help".  Did you mean "break"?
            +info thraeds
            Undefined info command: "thraeds".  Try "help info".  Did you mean "info threads"?
            +st
            Ambiguous command "st": stacks, start, starti, step, stepi.
            +record full
            gdb's "record" is not in wavebreak.  The nearest command is "run".
            +i auxv
            gdb's "info auxv" is not in wavebreak.  The nearest command is "shell".
            +run &
            Commands cannot run in the background; leave out the "&", and stop with Ctrl-C.
            +set pagination off
            +show pagination
            "pagination" is off, and has no effect in wavebreak.
            +set non-stop on
            wavebreak cannot set non-stop to "on"; it is always off.
            +set radix 16
            wavebreak cannot set radix to "16"; it is always 10.  For output alone there is "set output-radix".
            +set nonsense on
            Undefined set command: "nonsense".  Try "help set".
            +set print pretty maybe
            "on" or "off" expected.
            +kill 3
            "kill" takes no arguments.
            +run
            No executable file specified.  Use the "file" command.
            +next
            The program is not being run.
            +bt
            No stack.
            +info registers
            The program has no registers now.
            +thread find (
            Invalid regular expression "(": unclosed group.
            +source missing
            missing: No such file or directory.
        "#]],
    );
}

#[test]
fn what_is_not_a_program_gets_one_line_and_the_session_goes_on() {
    let mut debugger = Debugger::without_program();
    fs::create_dir(debugger.directory().join("folder")).unwrap();
    fs::write(debugger.directory().join("script"), "#!/bin/sh\necho\n").unwrap();
    fs::write(debugger.directory().join("notes"), "Only words, though enough of them to fill a header.\n")
        .unwrap();
    debugger.check(
        "file missing; file folder; file script; file notes; list; source /dev/zero",
        expect![[r#"
            +file missing
            missing: No such file or directory.
            +file folder
            folder: is a directory, not a program.
            +file script
            script: is a script, not a program. Debug its interpreter with --args /bin/sh SCRIPT, or what it starts with --follow-children.
            +file notes
            notes: not in executable format: it is not an ELF file.
            +list
            No symbol table is loaded.  Use the "file" command.
            +source /dev/zero
            /dev/zero: This is not a text file of commands.
        "#]],
    );
    assert_eq!(Debugger::without_program().flags(["missing"]).run("").status.code(), Some(1));
}

#[test]
fn arguments_after_args_reach_the_program_as_they_are() {
    let program = host_program();
    let mut command = with_rocm(WAVEBREAK);
    command.args(["-nx", "-batch", "-ex", "run", "--args"]).arg(&program.path).args([
        "describe",
        "two words",
        "-ex",
        "$HOME;'",
        "",
    ]);
    let output = run(&mut command).success();
    assert!(output.contains("[two words][-ex][$HOME;'][]"), "{output}");
}

#[test]
fn only_the_users_own_init_file_is_read_unasked() {
    let with_init_files = |flags: &[&str]| {
        let mut debugger = Debugger::without_program().flags(flags);
        fs::create_dir(debugger.directory().join("wavebreak")).unwrap();
        fs::write(debugger.directory().join("wavebreak/init"), "echo own\\n").unwrap();
        fs::write(debugger.directory().join(".wavebreakinit"), "echo local\\n").unwrap();
        debugger.run("").success()
    };
    expect![[r#"
        own
        warning: .wavebreakinit needs your consent, and was not read; use -x .wavebreakinit.
    "#]]
    .assert_eq(&with_init_files(&[]));
    assert_eq!(with_init_files(&["-nx"]), "");
}

#[test]
fn a_closed_output_ends_nothing() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut debugger = Debugger::without_program().flags(["-batch", "-ex", "help all", "-ex", "quit 5"]);
    assert_eq!(debugger.command().stdout(writer).status().unwrap().code(), Some(5));
}

#[test]
fn output_that_a_full_disk_loses_is_a_failure() {
    for flags in [&["-batch"][..], &["-batch", "-json"]] {
        let mut debugger = Debugger::without_program().flags(flags).flags(["-ex", "print 1"]);
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        let output = debugger.command().stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_eq!(
            String::from_utf8_lossy(&output.stderr),
            "wavebreak: some of the output is lost: No space left on device (os error 28)\n"
        );
    }
}

#[test]
fn a_report_takes_sim_before_or_after_its_name() {
    for start in [["--sim=gfx942", "report"], ["report", "--sim=gfx942"]] {
        let mut debugger = Debugger::without_program().flags(start);
        let output = run(debugger.command().args(["--", "printenv", "WAVEBREAK_SIMULATED_GPU"])).success();
        assert_eq!(output, "gfx942\n");
    }
}

#[test]
fn commands_may_be_piped_in() {
    let mut debugger = Debugger::without_program().flags(["-q"]);
    let input = debugger.directory().join("input");
    fs::write(&input, "define hello\necho hello $arg0\\n\nend\nhello there\n\nkill\n").unwrap();
    let output = debugger.command().stdin(fs::File::open(input).unwrap()).output().unwrap();
    assert!(output.status.success());
    expect![[r#"
        (wavebreak) Type commands for definition of "hello".
        End with a line saying just "end".
        >>(wavebreak) hello there
        (wavebreak) hello there
        (wavebreak) (wavebreak) quit
    "#]]
    .assert_eq(&String::from_utf8_lossy(&output.stdout));
    assert_eq!(output.stderr, b"The program is not being run.\n");
}

#[test]
fn the_banner_says_when_the_gpu_is_simulated() {
    let banner = |flags: &[&str]| run(Debugger::without_program().flags(flags).command()).success();
    assert!(banner(&["--sim=gfx942"]).contains("The GPU is simulated"));
    assert!(!banner(&[]).contains("simulated"));
    assert_eq!(banner(&["--sim", "--batch"]), "");
}

#[test]
fn the_programs_status_can_be_ours() {
    let program = host_program();
    let status =
        |commands| Debugger::on(&program).flags(["-return-child-result"]).run(commands).status.code();
    assert_eq!(status("run fail; backtrace"), Some(10));
    assert_eq!(status("run signal; continue"), Some(138));
    assert_eq!(status("run; start"), Some(255));
}

#[test]
fn a_wrong_flag_is_named_whole() {
    let first_line = |flags: &[&str]| {
        let output = run(Debugger::without_program().flags(flags).command()).output;
        output.lines().next().unwrap().to_string()
    };
    assert_eq!(first_line(&["-version"]), concat!("wavebreak ", env!("CARGO_PKG_VERSION")));
    assert_eq!(first_line(&["-nonsense"]), "error: unexpected argument '--nonsense' found");
    expect!["error: unexpected 'input.txt'; to give the program arguments, put --args before it"]
        .assert_eq(&first_line(&["program", "input.txt"]));
    expect!["error: 'gfx942' is not a program; to simulate that GPU, write --sim=gfx942"]
        .assert_eq(&first_line(&["--sim", "gfx942", "program"]));
}
