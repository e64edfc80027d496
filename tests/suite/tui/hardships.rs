//! What breaks full-screen programs.

use std::fs;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::*;
use crate::support::debugger::WAVEBREAK;
use crate::support::node::eventually;
use crate::support::process::with_rocm;
use crate::support::terminal::{CTRL_C, ENTER};

#[test]
fn two_hundred_resizes() {
    let program = host_program();
    let session = Session::stopped_at(&program, "print", "host");
    session.run("next; tui memory &point; tui new-layout all {-horizontal {src asm regs} {locals memory stack} {threads waves breakpoints}} 4 program cmd; layout all");
    session.wait_for("─ Wavefronts");
    let mut random = fastrand::Rng::with_seed(1);
    let extremes = [(1, 1), (300, 100), (1, 100), (300, 1), (2, 2), (3, 6), (5, 7)];
    for turn in 0..200 {
        let (columns, rows) =
            extremes.get(turn % 50).copied().unwrap_or_else(|| (random.u16(1..=300), random.u16(1..=100)));
        let written = session.bytes_written();
        session.resize(columns, rows);
        // The second half has a dialog on top. Ctrl-L asks for a frame even if the size is the same.
        session.send(if turn == 100 {
            "\x14"
        } else if turn < 100 {
            "\x0c"
        } else {
            ""
        });
        session.wait_for_output_beyond(written, "\x1b[2J");
    }
    session.resize(80, 24);
    session.send(CTRL_C);
    session.run("layout src; print total");
    session.wait_for("$1 = 107");
    session.wait_for("breakers: 波 total=107");
}

#[test]
fn keys_that_come_in_a_burst_or_with_a_resize_need_no_further_key() {
    let program = host_program();
    let session = Session::open(Debugger::on(&program), &program, 80, 24);
    // More than crossterm reads at once.
    session.enter(&format!("print 1000 +{}1", " ".repeat(2000)));
    session.wait_for("$1 = 1001");
    for number in 2..20 {
        session.resize(80 - number % 2, 24);
        session.enter("print $ + 1");
        session.wait_for(&format!("${number} = {}", 1000 + number));
    }
}

#[test]
fn a_flood_of_escapes_stays_in_its_pane() {
    let program = host_program();
    let session = Session::open(Debugger::on(&program), &program, 80, 24);
    session.run("layout src; run flood");
    let count = |screen: &vt100::Screen| {
        text_of(screen).lines().filter_map(|row| row.get(..40)?.parse::<u64>().ok()).max()
    };
    session.wait_until("10 MB of output", |screen| count(screen) > Some(110_000));
    session.send(CTRL_C);
    session.wait_for(" halted ");
    let screen = session.wait_until("the prompt", |screen| text_of(screen).contains("F5 continue"));
    assert!(screen.alternate_screen() && screen.title().is_empty());
    let output = session.wait_for_output("");
    assert!(!output.contains("\x1b]") && !output.contains("\x1b[6n") && output.len() < 1 << 20);
}

#[test]
fn a_layout_may_have_no_pane_to_move_to() {
    let terminal = Terminal::start(&Command::new(WAVEBREAK), 80, 24);
    terminal.wait_for("No program.");
    ["tui new-layout mine program 1", "layout mine", "focus next", "tui disable", "print 6 * 7"]
        .into_iter()
        .for_each(|command| terminal.enter(command));
    terminal.wait_for("= 42");
}

#[test]
fn a_program_reads_its_input() {
    let program = host_program();
    let session = Session::open(Debugger::on(&program), &program, 80, 24);
    session.run("run ask");
    session.wait_for("Your name?");
    session.send("\x18iAdz\x7fa");
    session.wait_for("Your name? Ada");
    session.send(ENTER);
    session.wait_for("Ada: 波 total=107");
    session.wait_for(" exited ");
    session.run("print 1");
    session.wait_for("$1 = 1");
}

#[test]
fn a_name_of_thousands_of_characters_is_shortened() {
    let program = host_program();
    let session = Session::open(Debugger::on(&program), &program, 80, 24);
    session.run("break @verbose; run verbose");
    session.wait_at("verbose");
    session.wait_for_row(&["▶#0", "verbose<…>"]);
    session.wait_for_row(&[" breakpoint 1 ", "verbose<…>"]);
    session.run("tui copy cmd console.txt");
    session.wait_for("Wrote");
    assert!(fs::read_to_string(session.debugger.directory().join("console.txt")).unwrap().len() > 2000);
}

#[test]
fn double_width_text_keeps_the_columns_straight() {
    let program = host_program();
    let session = Session::stopped_at(&program, "wide", "regs");
    session.wait_for("/* 波面");
    for width in [30, 31, 32] {
        session.run(&format!("winwidth src {width}"));
        session.wait_until("a straight divider", |screen| {
            (2..14).all(|row| screen.cell(row, width).unwrap().contents() == "│")
        });
    }
}

#[test]
fn a_missing_source_file_says_what_to_do() {
    let program = Program::build("g++", "screen.cpp", &["-g", "-fdebug-prefix-map=/=/gone/"]);
    let session = Session::stopped_at(&program, "call", "src");
    session.wait_for(&format!("No source for screen.cpp:{}", program.line("call")));
    session.run(&format!("directory {}", program.source.parent().unwrap().display()));
    session.wait_at("call");
}

#[test]
fn assembly_ends_at_the_edge_of_a_mapping() {
    let program = host_program();
    let session = Session::open(Debugger::on(&program), &program, 80, 24);
    session.run("layout asm; run edge");
    let current = session.wait_for_row(&["▶", "ffe", "clc"]);
    assert_eq!(session.wait_for_row(&["no more code can be read here"]), current + 2);
    session.go_to("asm");
    session.send(&format!("a$pc - 4090{ENTER}{PAGE_UP}"));
    session.wait_for_row(&["000 nop"]);
    session.send(HOME);
    session.wait_until("the edge at the top", |screen| {
        text_of(screen).lines().nth(2).is_some_and(|row| row.contains("no more code can be read here"))
    });
}

#[test]
fn a_key_writes_only_what_changes() {
    let program = host_program();
    let session = Session::stopped_at(&program, "call", "src");
    session.run("print 1");
    session.wait_for("$1 = 1");
    // This dialog opens only once every pane has its data, after which none is drawn anew.
    session.send(F7);
    session.wait_for("No kernel is on a GPU");
    session.send(&format!("{CTRL_C}x"));
    session.wait_for("(wavebreak) x");
    let before = session.bytes_written();
    // A focus event and an unbound key each make a frame, which must write nothing.
    session.send("\x1b[I\x1b[24~Q");
    let written = session.wait_for_output_beyond(before, "Q");
    assert!(written.len() < 200, "{written:?}");
}

#[test]
fn suspend_gives_the_terminal_back_until_fg() {
    let program = host_program();
    let mut shell = with_rocm("bash");
    shell.args(["--norc", "-i"]).env("HISTFILE", "/dev/null");
    let terminal = Terminal::start(&shell, 80, 24);
    terminal.enter("PS1='shell> '");
    for flags in ["", "--sim"] {
        terminal.enter(&format!("clear; {WAVEBREAK} {flags} -nx {} -ex start", program.path.display()));
        terminal.wait_for(&format!("{} ▶", program.line("main")));
        terminal.send("\x1a");
        assert!(
            !terminal
                .wait_until("the shell", |screen| text_of(screen).contains("Stopped"))
                .alternate_screen()
        );
        terminal.enter("fg");
        terminal.wait_for(&format!("{} ▶", program.line("main")));
        terminal.enter("next");
        terminal.wait_for(&format!("{} ▶", program.line("main") + 1));
        terminal.send("quit\ry\r");
        terminal.wait_until("the shell", |screen| {
            !screen.alternate_screen() && text_of(screen).trim_end().ends_with("shell>")
        });
    }
}

/// Unlike bash, dash leaves the terminal as it finds it.
#[test]
fn a_stop_from_outside_gives_the_terminal_back_too() {
    for flag in ["-nx", "--no-tui"] {
        let directory = tempfile::tempdir().unwrap();
        let terminal = Terminal::start(Command::new("dash").arg("-i").current_dir(directory.path()), 80, 24);
        terminal.enter(&format!("sh -c 'echo $$ >pid; exec {WAVEBREAK} {flag}'"));
        terminal.wait_for("(wavebreak)");
        let debugger = fs::read_to_string(directory.path().join("pid")).unwrap();
        kill(Pid::from_raw(debugger.trim().parse().unwrap()), Signal::SIGTSTP).unwrap();
        terminal.wait_for("Stopped");
        terminal.wait_until_restored();
        terminal.enter("fg; echo ended $?");
        assert!(eventually(|| !terminal.is_cooked()));
        terminal.enter("print 6 * 7");
        terminal.wait_for("= 42");
        // The kernel would lose a Ctrl-D that came before the next prompt had made the terminal raw.
        terminal.enter("quit");
        terminal.wait_for("ended 0");
        terminal.wait_until_restored();
    }
}

#[test]
fn a_signal_restores_the_terminal() {
    for signal in [Signal::SIGTERM, Signal::SIGHUP] {
        let terminal = Terminal::start(&Command::new(WAVEBREAK), 80, 24);
        terminal.wait_for("No program.");
        assert!(!terminal.is_cooked());
        kill(terminal.pid(), signal).unwrap();
        assert_eq!(terminal.wait_for_exit().code(), Some(128 + signal as i32));
        terminal.wait_until_restored();
    }
}

#[test]
fn escape_cancels_long_work() {
    let program = host_program();
    let session = Session::open(Debugger::on(&program), &program, 80, 24);
    session.run("while 1; set $turns = 1; end");
    // Before that, Esc would cancel whichever line was slow to be taken.
    session.wait_for(">end");
    session.wait_for("Working… Esc cancels");
    session.send(ESCAPE);
    session.wait_for("Quit");
}
