//! Keys, layouts and the mouse.

use super::*;
use crate::support::terminal::{CTRL_C, DOWN, ENTER, TAB, UP};

#[test]
fn function_keys_and_their_twins_run_the_program() {
    let program = host_program();
    let function_keys = ["", F9, F5, F11, SHIFT_F11, F10, F4];
    for [mode, toggle, go, step, out, next, to_cursor] in
        [function_keys, [SINGLE_KEYS, "b", "c", "s", "f", "n", "U"]]
    {
        let session = Session::open(Debugger::on(&program), &program, 80, 24);
        session.run(&format!("layout src; list {}; focus src", program.line("call")));
        session.wait_for("Focus set to src");
        session.send(&format!("{mode}{toggle}"));
        session.wait_for_row(&["●", "int total = add("]);
        session.send(go);
        session.wait_at("call");
        session.send(toggle);
        session.wait_until_gone("●");
        session.send(step);
        session.wait_at("add");
        session.send(out);
        session.wait_for("Value returned is $1 = 7");
        session.send(next);
        session.wait_at("wide");
        session.send(&format!("{DOWN}{DOWN}{to_cursor}"));
        session.wait_for_row(&["▶", "run_at_edge();"]);
    }
}

#[test]
fn a_running_program_is_halted() {
    let program = host_program();
    let session = Session::open(Debugger::on(&program), &program, 80, 24);
    session.run("set args spin");
    session.send(&format!("{SINGLE_KEYS}r"));
    session.wait_for("spinning");
    for key in [CTRL_C, F6, "h"] {
        session.wait_until_running();
        session.send(key);
        session.wait_for(" halted ");
        session.wait_at("spin");
        session.send("c");
    }
    session.wait_until_running();
    session.send("b");
    session.wait_for(" breakpoint 1 ");
}

#[test]
fn the_command_line_edits_completes_recalls_and_asks() {
    let program = host_program();
    let session = Session::stopped_at(&program, "wide", "src");
    session.send(&format!("tui {TAB}"));
    session.wait_for("new-layout");
    session.send(&format!("{CLEAR_LINE}print tot{TAB}"));
    session.wait_for("(wavebreak) print total");
    session.send(ENTER);
    session.wait_for("$1 = 7");
    session.send(&format!("{UP}+ 1{ENTER}"));
    session.wait_for("$2 = 8");
    session.send(&format!("abandoned{CTRL_C}\x12+ 1{ENTER}0{ENTER}"));
    session.wait_for("$3 = 17");
    session.send("\x1b[200~print total ? 5 : 6\nprint 9\n\x1b[201~");
    session.wait_for("$5 = 9");
    session.send(&format!("{SINGLE_KEYS}v"));
    session.wait_for("total = 7");
    session.send("w");
    session.wait_for("#0  main");
    session.send("q\x04");
    session.wait_for("(y or n)");
    session.enter("y");
    assert!(session.wait_for_exit().success() && session.is_cooked());
}

#[test]
fn layouts_are_chosen_resized_and_zoomed() {
    let program = host_program();
    let session = Session::stopped_at(&program, "call", "split");
    session.run("winheight src 5");
    session.wait_until("the assembly to move up", |screen| {
        text_of(screen).lines().nth(6).is_some_and(|row| row.contains("Assembly"))
    });
    session.run("tui new-layout mine {-horizontal stack 1 threads 1} 1 status 0 cmd 1; layout mine; winwidth stack 20; info win");
    session.wait_for_row(&["stack ", " 11 ", " 20"]);
    session.wait_for_row(&["▶1.1", "screen", "main"]);
    session.run("layout sideways");
    session.wait_for("No layout \"sideways\"");

    session.send(&format!("{TAB}+>:info win\r"));
    session.wait_for_row(&["stack ", " 12 ", " 22", "has focus"]);
    session.send("-<:info win\r");
    session.wait_for_row(&["stack ", " 11 ", " 20", "has focus"]);
    session.send(&format!("{TAB}z"));
    assert!(session.wait_for("zoomed").contains("━ Threads"));
    session.wait_until_gone("Console");
    session.send("z\x1b[Z");
    session.wait_for("━ Stack");
    session.send("L");
    session.wait_for("layout src");
    session.send("?");
    session.wait_for_row(&["F10 n", "step over"]);
    session.send(" ");
    session.wait_for("zoom the pane");
    session.send(ESCAPE);
    session.wait_until_gone("zoom the pane");
    session.send(ESCAPE);
    session.wait_for("F10 next");
    session.send(ESCAPE);
    session.wait_for("n next");
}

#[test]
fn chords_work_from_the_command_line() {
    let program = host_program();
    let session = Session::stopped_at(&program, "call", "asm");
    session.run("layout regs");
    session.wait_for_row(&["Assembly", "Registers"]);
    session.send("\x18");
    session.wait_for("a plain");
    session.send("2");
    session.wait_for("─ Wavefronts");
    session.send(F7);
    session.wait_for("No kernel is on a GPU");
    session.send(&format!("{CTRL_C}\x1bOP"));
    session.wait_for("step over");
    session.send("q\x18o\x181G");
    session.wait_for("zoomed");
    session.wait_for("return squares[0];");
    session.send(&format!("/strcmp{ENTER}NN"));
    session.wait_for_row(&["\"deep\"", "◂"]);
    session.send("\x18y");
    session.wait_for("lines of Source to the terminal's clipboard");
}

#[test]
fn start_up_commands_that_quit_leave_their_output() {
    let program = host_program();
    let mut debugger = Debugger::on(&program).flags(["-ex", "run", "-ex", "print 6 * 7", "-ex", "quit"]);
    let terminal = Terminal::start(debugger.command(), 80, 24);
    assert!(terminal.wait_for_exit().success());
    let screen = terminal.wait_until("the transcript", |screen| {
        !screen.alternate_screen() && text_of(screen).contains("$1 = 42")
    });
    assert!(text_of(&screen).contains("total=107"));
}

#[test]
fn the_panes_are_turned_off_and_on() {
    let program = host_program();
    let session = Session::stopped_at(&program, "print", "src");
    session.send("\x18a");
    session.wait_until("the ordinary screen", |screen| !screen.alternate_screen());
    session.run("print total; next");
    session.wait_for("$1 = 107\n(wavebreak) next\nbreakers: 波 total=107 y=4\n");
    session.send("\x18\x01");
    session.wait_for_row(&["▶", "return squares[0];"]);
}

#[test]
fn the_mouse_sets_breakpoints_scrolls_and_drags() {
    let program = host_program();
    let session = Session::stopped_at(&program, "call", "regs");
    let row = session.wait_at("call");
    session.mouse(0, 1, row + 1);
    session.wait_for_row(&["●", "total += 100"]);
    (0..20).for_each(|_| session.mouse(64, 10, row));
    session.wait_for("#include <stdio.h>");

    session.wait_for(" rbx ");
    session.mouse(0, 60, 3);
    session.wait_for_row(&[" rbx ", "◂"]);

    let console = session.wait_for_row(&["─ Console"]);
    session.mouse(0, 20, console);
    session.mouse(32, 20, console - 5);
    session.mouse(0, 40, 3);
    session.mouse(32, 50, 3);
    session.run("info win");
    session.wait_for_row(&["src ", &format!(" {} ", console - 6), " 50"]);
}
