//! The flags, exit statuses and the command language, where no program is needed.

use std::fs;

use expect_test::expect;

use crate::support::debugger::Debugger;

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
        "brak main; info thraeds; st; record full; set pagination off; show pagination; set non-stop on
         set nonsense on; set print pretty maybe; kill 3; run; next; bt; info registers; thread find (; source missing",
        expect![[r#"
            +brak main
            Undefined command: "brak".  Try "help".  Did you mean "break"?
            +info thraeds
            Undefined info command: "thraeds".  Try "help info".  Did you mean "info threads"?
            +st
            Ambiguous command "st": start, starti, step, stepi.
            +record full
            gdb's "record" is not in wavebreak.  The nearest command is "run".
            +set pagination off
            +show pagination
            "pagination" is off, and has no effect in wavebreak.
            +set non-stop on
            wavebreak cannot set non-stop to "on"; it is always off.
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
            missing: No such file or directory (os error 2)
        "#]],
    );
}
