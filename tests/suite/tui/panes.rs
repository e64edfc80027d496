//! Each pane, on a host program.

use std::fs;

use super::*;
use crate::support::terminal::{ENTER, TAB};

#[test]
fn source_is_coloured_searched_and_scrolled() {
    let program = host_program();
    let session = Session::stopped_at(&program, "call", "src");
    let row = session.wait_for_row(&["●", "▶", "int total = add("]);
    let screen = session.wait_until("the source", |_| true);
    let colour = |column| screen.cell(row, column).unwrap().fgcolor();
    assert_ne!(colour(11), colour(15), "a type and a name look alike");

    session.go_to("src");
    session.send(&format!("/struct point{ENTER}"));
    session.wait_for("struct Point {");
    session.send(&format!("/no such text{ENTER}"));
    session.wait_for("Not found: no such text");
    session.send(&format!("a29{ENTER}{}", "\x1b[C".repeat(8)));
    session.wait_for("ZXZpbA==");
    session.send(&format!("{}.", "\x1b[D".repeat(8)));
    session.wait_for_row(&["▶", "int total = add("]);
}

#[test]
fn assembly_has_its_source_and_follows_branches() {
    let program = host_program();
    let session = Session::stopped_at(&program, "call", "asm");
    session.wait_for_row(&[&format!("screen.cpp:{}", program.line("call")), "int total = add("]);
    session.wait_for_row(&["●▶", "mov"]);
    session.go_to("asm");
    session.send(&format!("/→ add{ENTER}{ENTER}"));
    session.wait_for("Assembly  add");
    session.send("jjb");
    session.wait_for("(wavebreak) break *0x");
    session.send(F5);
    session.wait_for_row(&["●▶", "+4"]);
    session.send("i");
    session.wait_for_row(&[" ▶", "+7"]);
    session.send("o");
    session.wait_for_row(&[" ▶", "+10"]);

    session.send(&format!("aprintf{ENTER}"));
    session.wait_for_row(&["Assembly", "printf"]);
    // Far beyond the instructions that are held at one time, and back.
    let address = |screen: &vt100::Screen| {
        let text = text_of(screen);
        u64::from_str_radix(text.lines().skip(2).find_map(|line| line.split_once("0x7")?.1.get(..11))?, 16)
            .ok()
    };
    let start = address(&session.wait_until("an address", |screen| address(screen).is_some())).unwrap();
    for (key, direction) in [(PAGE_DOWN, 1), (PAGE_UP, -1)] {
        let distance =
            |screen: &vt100::Screen| address(screen).map(|now| direction * (now as i64 - start as i64));
        let mut screen = session.wait_until("an address", |screen| distance(screen).is_some());
        while distance(&screen) < Some(2000) {
            session.send(key);
            screen = session.wait_until("the code to scroll", |now| text_of(now) != text_of(&screen));
        }
    }
}

#[test]
fn locals_open_change_and_are_watched() {
    let program = host_program();
    let session = Session::stopped_at(&program, "wide", "locals");
    session.wait_for_row(&["total", " 7"]);
    session.go_to("locals");
    session.send(&format!("/point{ENTER}{ENTER}"));
    session.wait_for_row(&["    y ", " 4"]);
    session.send(&format!("jje{CLEAR_LINE}44{ENTER}n"));
    session.wait_for_row(&["total", "*107"]);
    session.wait_for_row(&["    y ", "44"]);
    session.send(&format!("atotal * 2{ENTER}"));
    session.wait_for_row(&["total * 2", "214", "watch"]);
    session.send("x");
    session.wait_for_row(&["total * 2", "0xd6"]);
    session.send(&format!("x{HOME}D"));
    session.wait_until_gone("total * 2");

    session.send(&format!("/squares{ENTER}{ENTER}"));
    session.wait_for_row(&["[2]", " 4"]);
    session.send(&format!("/150 more{ENTER}{ENTER}"));
    session.wait_for_row(&["[101]", "10201"]);
    session.send("c");
    session.wait_for("total=107 y=44");
}

#[test]
fn memory_is_shown_in_several_ways_and_changed() {
    let program = host_program();
    let session = Session::stopped_at(&program, "modes", "locals");
    session.wait_for("\"breakers");
    session.go_to("locals");
    session.send(&format!("/word{ENTER}M"));
    session.wait_for_row(&["62 72 65 61", "brea"]);
    session.send(&format!("e{CLEAR_LINE}63 72 6f{ENTER}"));
    session.wait_for_row(&["63 72 6f 61", "croa"]);
    session.send(&format!("xa&squares[12]{ENTER}"));
    session.wait_for_row(&[" 7f", " 144", " 169"]);
    session.send(&format!("a16{ENTER}"));
    session.wait_for("cannot be read");
    session.send("c");
    session.wait_for("croakers: 波 total=107");
}

#[test]
fn the_stack_is_unwound_as_far_as_it_is_scrolled() {
    let program = host_program();
    let session = Session::open(Debugger::on(&program), &program, 100, 24);
    session.run("layout stack; break @bottom if depth == 0; run deep");
    session.wait_for_row(&["▶#0", "descend", "depth=0"]);
    session.go_to("stack");
    session.send("u");
    session.wait_for("▶#1 ");
    session.send("d");
    session.wait_for("▶#0 ");
    for last in (31..200).step_by(32) {
        session.send(END);
        session.wait_for(&format!("#{last} "));
        session.wait_until("more frames", |screen| text_of(screen).contains(&format!("#{} ", last + 1)));
    }
    session.send(END);
    session.wait_for_row(&["#201", "main"]);
    session.send(ENTER);
    session.wait_for_row(&["▶", "\"deep\""]);
}

#[test]
fn breakpoints_are_listed_and_changed() {
    let program = host_program();
    let session = Session::stopped_at(&program, "call", "breakpoints");
    session.resize(120, 24);
    session.run("break add");
    session.wait_for_row(&["● 1", "main", "1 hit"]);
    session.go_to("breakpoints");
    session.send("j ");
    session.wait_for_row(&["○ 2", "add", "disabled"]);
    session.send(&format!("eleft > 2{ENTER}"));
    session.wait_for_row(&["○ 2", "if left > 2"]);
    session.send(&format!("k{ENTER}"));
    session.wait_at("call");
    session.send("D");
    session.wait_until_gone("● 1");
}

#[test]
fn host_registers_are_decoded_marked_and_changed() {
    let program = host_program();
    let session = Session::stopped_at(&program, "add", "regs");
    session.wait_for_row(&[" rdi ", "0x3"]);
    session.go_to("regs");
    session.send("n");
    session.wait_for_row(&[" rax ", "*0x7"]);
    session.send(&format!("e{CLEAR_LINE}99{ENTER}"));
    session.wait_for_row(&[" rax ", "0x63", "99"]);
    session.send(&format!("/eflags{ENTER}"));
    session.wait_for_row(&["eflags", "IF"]);
}

#[test]
fn the_console_grows_for_a_long_reply_and_scrolls_back() {
    let program = host_program();
    let session = Session::stopped_at(&program, "call", "src");
    session.run("echo needle\\n; list 1,15");
    // While there is work, Escape cancels that.
    session.wait_until("the whole reply", |screen| {
        let text = text_of(screen);
        text.contains("(wavebreak) list 1,15") && text.contains("15      }") && !text.contains("Working")
    });
    session.send(ESCAPE);
    session.wait_until_gone("(wavebreak) list 1,15");
    session.send(&PAGE_UP.repeat(20));
    session.wait_for("a debugger for AMD GPUs");
    session.send(&format!("{TAB}{TAB}/needle{ENTER}"));
    session.wait_for("needle");
    session.send(".");
    session.wait_until_gone("needle");
}

#[test]
fn the_finder_goes_to_a_function() {
    let program = host_program();
    let session = Session::open(Debugger::on(&program), &program, 80, 24);
    session.send("\x14rnatedg");
    session.wait_for_row(&["run_at_edge", "screen.cpp:"]);
    session.send(ENTER);
    session.wait_for("void run_at_edge() {");
}

#[test]
fn a_pane_is_copied_to_the_clipboard_or_a_file() {
    let program = host_program();
    let session = Session::stopped_at(&program, "add", "locals");
    session.run("tui copy src source.txt");
    session.wait_for("lines of Source to source.txt");
    let text = fs::read_to_string(session.debugger.directory().join("source.txt")).unwrap();
    assert_eq!(text.lines().count(), fs::read_to_string(&program.source).unwrap().lines().count());
    assert!(text.contains("▶     int sum = left + right;"), "{text}");

    session.go_to("locals");
    session.send("y");
    // "  left   3\n" and on, in base 64.
    session.wait_for_output("\x1b]52;c;ICBsZWZ0ICAgMw");
}
