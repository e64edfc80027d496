//! The plain prompt, and batch mode's Ctrl-C, on a real terminal.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nix::sys::signal::{Signal, kill};

use crate::command::host_program;
use crate::support::debugger::Debugger;
use crate::support::node::eventually;
use crate::support::terminal::{CTRL_C, ENTER, TAB, Terminal, UP, text_of};

const CTRL_D: &str = "\x04";
const CTRL_R: &str = "\x12";

fn open(debugger: &mut Debugger) -> Terminal {
    Terminal::start(debugger.command(), 200, 60)
}

/// Waits until the screen ends in `text`.
#[track_caller]
fn wait_at(terminal: &Terminal, text: &str) {
    terminal.wait_until(text, |screen| text_of(screen).trim_end().ends_with(text));
}

#[track_caller]
fn ask(terminal: &Terminal, keys: &str, answer: &str) {
    terminal.enter(keys);
    wait_at(terminal, &format!("{answer}\n(wavebreak)"));
}

/// The program can print before the keyboard is passed on to it.
fn await_relay(terminal: &Terminal) {
    assert!(eventually(|| !terminal.is_cooked()));
}

/// Runs the program until it spins, and returns its directory in /proc.
fn spinning(terminal: &Terminal) -> String {
    let pid = |text: &str| Some(text.split_once("spinning as ")?.1.split_once('\n')?.0.to_string());
    terminal.wait_until("the program's pid", |screen| {
        screen.cursor_position().1 == 0 && pid(&text_of(screen)).is_some()
    });
    format!("/proc/{}", pid(&terminal.wait_for("spinning")).unwrap())
}

#[test]
fn a_session_completes_repeats_asks_and_gives_the_program_the_keyboard() {
    let program = host_program();
    let mut debugger = Debugger::on(&program).flags(["--no-tui"]);
    let terminal = open(&mut debugger);
    wait_at(&terminal, "(wavebreak)");
    ask(&terminal, &format!("tbr{TAB} sum_of{TAB}"), &format!("line {}.", program.line("total")));

    terminal.enter("run greet");
    wait_at(&terminal, "name?");
    await_relay(&terminal);
    terminal.enter("Adx\x7fa");
    wait_at(&terminal, "// @total\n(wavebreak)");
    terminal.wait_for("name? Ada\nhello, Ada\n");

    ask(&terminal, "next", "i++) {");
    ask(&terminal, "", "// @add");
    ask(&terminal, &format!("print curs{TAB}->y"), "$1 = 4");
    ask(&terminal, "output 6 * 7", "\n42");
    terminal.send("half a line");
    wait_at(&terminal, "half a line");
    terminal.send(CTRL_C);
    wait_at(&terminal, "Quit\n(wavebreak)");

    terminal.enter("kill");
    wait_at(&terminal, "Kill the program being debugged? (y or n)");
    ask(&terminal, "n", "Not confirmed.");
    terminal.send(CTRL_D);
    wait_at(&terminal, "Quit anyway? (y or n)");
    terminal.enter("y");
    assert!(terminal.wait_for_exit().success());
    assert!(terminal.is_cooked());
}

#[test]
fn ctrl_c_stops_the_program_and_what_it_left_unread_is_a_command() {
    let program = host_program();
    let mut debugger = Debugger::on(&program).flags(["--no-tui", "-ex", "run spin"]);
    let terminal = open(&mut debugger);
    spinning(&terminal);
    await_relay(&terminal);
    terminal.send("print 6 * 7\rprint 4");
    wait_at(&terminal, "print 4");
    terminal.send(CTRL_C);
    terminal.wait_for("Program received signal SIGINT, Interrupt.");
    wait_at(&terminal, "$1 = 42\n(wavebreak) print 4");
    ask(&terminal, "3", "$2 = 43");

    terminal.send("while 1\rset $busy = 1\recho looping\\n\rend\r");
    terminal.wait_for("looping\nlooping");
    terminal.send(CTRL_C);
    wait_at(&terminal, "Quit\n(wavebreak)");
}

#[test]
fn ctrl_c_ends_a_command_that_is_applied_many_times() {
    let program = host_program();
    let commands = ["--batch", "-ex", "break spin", "-ex", "run spin", "-ex", "frame apply all continue"];
    let mut debugger = Debugger::on(&program).flags(commands);
    let terminal = open(&mut debugger);
    spinning(&terminal);
    terminal.send(CTRL_C);
    terminal.wait_for("Quit");
}

#[test]
fn ctrl_c_in_batch_mode_goes_on_to_the_next_command() {
    let program = host_program();
    let mut debugger = Debugger::on(&program).flags(["--batch", "-ex", "run spin", "-ex", "backtrace"]);
    let terminal = open(&mut debugger);
    spinning(&terminal);
    terminal.send(CTRL_C);
    terminal.wait_for("in main (argc=2");
    assert!(terminal.wait_for_exit().success());
}

#[test]
fn a_fatal_signal_ends_the_program_and_restores_the_terminal() {
    let program = host_program();
    for signal in [Signal::SIGTERM, Signal::SIGHUP] {
        let mut debugger = Debugger::on(&program).flags(["--no-tui", "-ex", "run spin"]);
        let terminal = open(&mut debugger);
        let process = spinning(&terminal);
        kill(terminal.pid(), signal).unwrap();
        assert_eq!(terminal.wait_for_exit().code(), Some(128 + signal as i32));
        assert!(terminal.is_cooked());
        assert!(!Path::new(&process).exists());
    }
}

#[test]
fn the_history_is_private_and_outlives_the_session() {
    let mut debugger = Debugger::without_program().flags(["--no-tui"]);
    let terminal = open(&mut debugger);
    wait_at(&terminal, "(wavebreak)");
    terminal.send("echo first\\n\r echo secret\\n\recho last\\n\r set history save off\recho unsaved\\n\r");
    wait_at(&terminal, "unsaved\n(wavebreak)");
    let history = debugger.directory().join("wavebreak/history");
    assert_eq!(fs::read_to_string(&history).unwrap(), "echo first\\n\necho last\\n\n");
    assert_eq!(fs::metadata(&history).unwrap().permissions().mode() & 0o777, 0o600);

    let terminal = open(&mut debugger);
    wait_at(&terminal, "(wavebreak)");
    ask(&terminal, UP, "\nlast");
    ask(&terminal, &format!("{CTRL_R}fir"), "\nfirst");
}

#[test]
fn the_working_directorys_init_file_needs_consent_until_it_changes() {
    let mut debugger = Debugger::without_program().flags(["--no-tui", "-q"]);
    let init_file = debugger.directory().join(".wavebreakinit");
    let mut answer = |answer: &str, screen_end: &str| {
        let terminal = open(&mut debugger);
        if !answer.is_empty() {
            wait_at(&terminal, "until it changes? (y or n)");
            terminal.send(&format!("{answer}{ENTER}"));
        }
        wait_at(&terminal, &format!("{screen_end}\n(wavebreak)"));
    };
    fs::write(&init_file, "echo one\\n").unwrap();
    answer("n", "(y or n) n");
    answer("y", "one");
    answer("", "one");
    fs::write(&init_file, "echo two\\n").unwrap();
    answer("n", "(y or n) n");
}
