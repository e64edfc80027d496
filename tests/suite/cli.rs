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
        expect![[""]],
    );
}
