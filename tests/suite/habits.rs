//! A gdb user's smaller habits on the host: searching, naming, rebuilding, and code without symbols.

use std::fs;

use expect_test::{Expect, expect};

use crate::support::debugger::Debugger;
use crate::support::program::Program;

fn build(flags: &[&str]) -> Program {
    Program::build("gcc", "habits.c", &[&["-pthread"], flags].concat())
}

#[track_caller]
fn check(flags: &[&str], commands: &str, expected: Expect) {
    Debugger::on(&build(flags)).flags(["-iex", "set print thread-events off"]).check(commands, expected);
}

#[test]
fn a_display_keeps_to_its_block() {
    check(
        &["-g"],
        "thbreak @call; run; display count; display *word; step; info display; finish",
        expect![[r#"
            +thbreak habits.c:32
            Temporary breakpoint 1 at 0xADDRESS: file habits.c, line 32.
            +run

            Temporary breakpoint 1, main (words=1, word_list=0xADDRESS) at habits.c:32
            32	    inner(text); // @call
            +display count
            1: count = 40
            +display *word
            2: *word = 111 'o'
            +step
            inner (name=0xADDRESS <text> "one, two, one") at habits.c:15
            15	    int count = ANSWER;
            2: *word = 111 'o'
            +info display
            Auto-display expressions now in effect:
            Num Enb Expression
            1:   y  count (cannot be evaluated in the current context)
            2:   y  *word
            +finish
            main (words=1, word_list=0xADDRESS) at habits.c:33
            33	    if (fgets(line, sizeof line, stdin))
            Value returned is $1 = 112
            1: count = 40
            2: *word = 111 'o'
        "#]],
    );
}

#[test]
fn memory_is_searched() {
    check(
        &["-g"],
        "start; find text, +sizeof text, 'o', 'n'; find /1 text, +14, ','; find text, +14, \"one\"
         find /h numbers, &numbers[3], 7, 300; print $numfound; find numbers, +8, 7; find 0, +8, 1; find text, +4",
        expect![[r#"
            +start
            Temporary breakpoint 1 at 0xADDRESS: file habits.c, line 25.

            Temporary breakpoint 1, main (words=1, word_list=0xADDRESS) at habits.c:25
            25	    int count = 40;
            +find text, +sizeof text, 'o', 'n'
            0xADDRESS <text>
            0xADDRESS <text+10>
            2 patterns found.
            +find /1 text, +14, ','
            0xADDRESS <text+3>
            1 pattern found.
            +find text, +14, "one"
            0xADDRESS <text+10>
            1 pattern found.
            +find /h numbers, &numbers[3], 7, 300
            0xADDRESS <numbers>
            1 pattern found.
            +print $numfound
            $1 = 1
            +find numbers, +8, 7
            Pattern not found.
            +find 0, +8, 1
            warning: Unable to access target memory at 0x0, halting search.
            Pattern not found.
            +find text, +4
            Missing search pattern.
        "#]],
    );
}

#[test]
fn symbols_frames_and_threads_are_described() {
    check(
        &["-g"],
        "hbreak @inner; run; info address main; info address text; info address count; info frame
         thread name first; thread find first; thread name; thread find first; info proc
         set print address off; backtrace 1; print word; print &numbers; up",
        expect![[r#"
            +hbreak habits.c:16
            Breakpoint 1 at 0xADDRESS: file habits.c, line 16.
            +run

            Breakpoint 1, inner (name=0xADDRESS <text> "one, two, one") at habits.c:16
            16	    return count + name[0]; // @inner
            +info address main
            Symbol "main" is a function at address 0xADDRESS.
            +info address text
            Symbol "text" is static storage at address 0xADDRESS.
            +info address count
            Symbol "count" is a variable at address 0xADDRESS.
            +info frame
            Stack level 0, frame at 0xADDRESS:
             rip = 0xADDRESS in inner (habits.c:16); saved rip = 0xADDRESS
             called by frame at 0xADDRESS
             argument name = 0xADDRESS <text> "one, two, one", at 0xADDRESS
             Saved registers:
              rbp at 0xADDRESS, rip at 0xADDRESS
            +thread name first
            +thread find first
            Thread 1 has target name 'first'
            +thread name
            +thread find first
            No threads match 'first'
            +info proc
            process PID
            cmdline = 'BUILD/habits'
            cwd = 'HERE'
            exe = 'BUILD/habits'
            +set print address off
            +backtrace 1
            #0  inner (name=<text> "one, two, one") at habits.c:16
            +print word
            $1 = <text+10> "one"
            +print &numbers
            $2 = (short (*)[4]) <numbers>
            +up
            #1  main (words=1, word_list=) at habits.c:32
            32	    inner(text); // @call
        "#]],
    );
}

#[test]
fn the_mappings_include_the_programs_code() {
    let program = build(&["-g"]);
    let output = Debugger::on(&program).run("start; info proc mappings").success();
    let is_code = |line: &str| line.contains(" r-xp ") && line.ends_with(program.path.to_str().unwrap());
    assert!(output.lines().any(is_code), "{output}");
}

#[test]
fn a_rebuilt_program_keeps_its_breakpoints_and_its_redirections() {
    let mut debugger = Debugger::without_program();
    let [first, second] = [build(&["-g"]), build(&["-g", "-DANSWER=2", "-fstack-protector-all"])];
    fs::copy(&first.path, debugger.directory().join("program")).unwrap();
    fs::copy(&second.path, debugger.directory().join("rebuilt")).unwrap();
    fs::write(debugger.directory().join("in"), "a line\n").unwrap();
    let commands = format!(
        "file program; break habits.c:{}; run < in >> out; print count; continue; shell mv rebuilt program
         run; print count; continue; shell cat out",
        first.line("inner")
    );
    let transcript = debugger.transcript(&commands);
    let is_result = |line: &&str| ["$", "read", "`"].iter().any(|start| line.starts_with(start));
    assert_eq!(
        transcript.lines().filter(is_result).collect::<Vec<_>>(),
        ["$1 = 1", "`HERE/program' has changed; re-reading symbols.", "$2 = 2", "read a line", "read a line"],
        "{transcript}"
    );
}

#[test]
fn a_step_without_lines_leaves_the_function() {
    check(
        &[],
        "break inner; run; step",
        expect![[r#"
        +break inner
        Breakpoint 1 at 0xADDRESS
        +run

        Breakpoint 1, 0xADDRESS in inner ()
        +step
        Single stepping until exit from function inner,
        which has no line number information.
        0xADDRESS in main ()
    "#]],
    );
}

#[test]
fn a_stripped_program_stops_in_what_it_imports_and_steps_without_bounds() {
    let transcript = Debugger::on(&build(&["-s"])).transcript("break fgets; run; finish; next");
    for part in ["Breakpoint 1, ", " in ?? ()", "Single stepping until exit from function at 0x"] {
        assert!(transcript.contains(part), "no {part:?} in:\n{transcript}");
    }
}

#[test]
fn a_thread_that_is_not_the_first_executes_a_program() {
    check(
        &["-g"],
        "break @inner; run again; backtrace; continue",
        expect![[r#"
        +break habits.c:16
        Breakpoint 1 at 0xADDRESS: file habits.c, line 16.
        +run again
        process PID is executing new program: BUILD/habits
        [Switching to Thread 0xADDRESS (LWP PID)]

        Thread 3 "habits" hit Breakpoint 1, inner (name=0xADDRESS <text> "one, two, one") at habits.c:16
        16	    return count + name[0]; // @inner
        +backtrace
        #0  inner (name=0xADDRESS <text> "one, two, one") at habits.c:16
        #1  0xADDRESS in main (words=1, word_list=0xADDRESS) at habits.c:32
        +continue
        [Inferior 1 (process PID) exited normally]
    "#]],
    );
}

/// The debugger must have hold of a process before that runs, however the two are scheduled.
#[test]
fn no_launch_runs_past_its_breakpoint() {
    const LAUNCHES: usize = 20;
    let output =
        Debugger::on(&build(&["-g"])).run(&format!("break main{}", "; run".repeat(LAUNCHES))).success();
    assert_eq!(output.matches("Breakpoint 1, main").count(), LAUNCHES, "{output}");
}

#[test]
fn a_name_of_the_programs_own_passes_over_a_bare_librarys_methods() {
    let program = Program::build("g++", "stepping.cpp", &["-g", "-O0"]);
    let commands = "start; break depth; break recursive_directory_iterator::depth";
    let transcript = Debugger::on(&program).transcript(commands);
    let own = "Breakpoint 2 at 0xADDRESS: file stepping.cpp";
    assert!(transcript.contains(own) && transcript.contains("Breakpoint 3 at "), "{transcript}");
}
