//! Running a host program: steps, signals, forks, threads, libraries and calls.

use std::fs::File;
use std::time::{Duration, SystemTime};

use expect_test::{Expect, expect};

use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::process::{run, with_rocm};
use crate::support::program::Program;

pub fn control() -> Program {
    Program::build("g++", "control.cpp", &["-g", "-pthread"])
}

#[track_caller]
fn check(commands: &str, expected: Expect) {
    Debugger::on(&control()).flags(["-iex", "set print thread-events off"]).check(commands, expected);
}

#[test]
fn jump_and_return_change_the_course_of_the_program() {
    check(
        "break @first_write; run change; tbreak @second_write; jump @second_write; jump square; step; \
         return 40; continue",
        expect![[r#"
            +break control.cpp:35
            Breakpoint 1 at 0xADDRESS: file control.cpp, line 35.
            +run change

            Breakpoint 1, change () at control.cpp:35
            35	    total = 1; // @first_write
            +tbreak control.cpp:37
            Temporary breakpoint 2 at 0xADDRESS: file control.cpp, line 37.
            +jump control.cpp:37

            Temporary breakpoint 2, change () at control.cpp:37
            37	    total += square(2); // @second_write
            +jump square
            square is not in this function; to go there all the same, jump to its *address.
            +step
            square (x=2) at control.cpp:20
            20	    int product = x * x; // @product
            +return 40
            +continue
            total=40
            [Inferior 1 (process PID) exited normally]
        "#]],
    );
}

#[test]
fn step_passes_over_what_is_skipped() {
    check(
        "skip square; skip -rfunction ^count_; skip -rfunction (; info skip; break @second_write; run change; step; \
         skip disable 1; run; step; skip delete; info skip",
        expect![[r#"
            +skip square
            Function square will be skipped when stepping.
            +skip -rfunction ^count_
            Function(s) ^count_ will be skipped when stepping.
            +skip -rfunction (
            Invalid regular expression: (
            +info skip
            Num   Enb Glob File                 RE Function
            1     y   n    <none>               n  square
            2     y   n    <none>               y  ^count_
            +break control.cpp:37
            Breakpoint 1 at 0xADDRESS: file control.cpp, line 37.
            +run change

            Breakpoint 1, change () at control.cpp:37
            37	    total += square(2); // @second_write
            +step
            38	    *cursor = 5;
            +skip disable 1
            +run

            Breakpoint 1, change () at control.cpp:37
            37	    total += square(2); // @second_write
            +step
            square (x=2) at control.cpp:20
            20	    int product = x * x; // @product
            +skip delete
            +info skip
            Not skipping any files or functions.
        "#]],
    );
}

#[test]
fn next_runs_a_long_loop_on_one_line_without_stepping_it() {
    check(
        "break long_line; run long_line; next; print total",
        expect![[r#"
        +break long_line
        Breakpoint 1 at 0xADDRESS: file control.cpp, line 121.
        +run long_line

        Breakpoint 1, long_line () at control.cpp:121
        121	    for (int i = 0; i < 100000000; i++) total++; // @long_line
        +next
        122	}
        +print total
        $1 = 100000000
    "#]],
    );
}

#[test]
fn next_follows_an_exception_and_a_longjmp() {
    check(
        "break @throw; break @jump; run escapes; next; continue; next; next; print total",
        expect![[r#"
        +break control.cpp:87
        Breakpoint 1 at 0xADDRESS: file control.cpp, line 87.
        +break control.cpp:92
        Breakpoint 2 at 0xADDRESS: file control.cpp, line 92.
        +run escapes

        Breakpoint 1, escapes () at control.cpp:87
        87	        thrower(); // @throw
        +next
        88	    } catch (int number) { // @catch
        +continue

        Breakpoint 2, escapes () at control.cpp:92
        92	        jumper(); // @jump
        +next
        93	    total++; // @landed
        +next
        94	}
        +print total
        $1 = 8
    "#]],
    );
}

#[test]
fn handle_decides_whether_a_signal_stops_prints_and_passes() {
    check(
        // The program does not wait for the notice, so its own output is kept apart.
        "handle SIGUSR1 nostop; run signals >output; shell cat output; handle SIGUSR1 noprint nopass; run signals; \
         info signals SIGUSR1; handle SIGUSR1 sideways",
        expect![[r#"
            +handle SIGUSR1 nostop
            +run signals >output
            Program received signal SIGUSR1, User defined signal 1.
            [Inferior 1 (process PID) exited normally]
            +shell cat output
            handled=1
            +handle SIGUSR1 noprint nopass
            +run signals
            handled=0
            [Inferior 1 (process PID) exited normally]
            +info signals SIGUSR1
            Signal        Stop	Print	Pass to program	Description
            SIGUSR1       No	No	No		User defined signal 1
            +handle SIGUSR1 sideways
            Unrecognized flag word: "sideways".
        "#]],
    );
}

#[test]
fn a_signal_that_stopped_the_program_is_passed_or_withheld_as_asked_afterwards() {
    for (command, handled) in [("continue", 1), ("signal 0", 0), ("handle SIGUSR1 nopass; continue", 0)] {
        let output = Debugger::on(&control()).transcript(&format!("run signals; {command}"));
        assert!(output.contains("Program received signal SIGUSR1, User defined signal 1."), "{output}");
        assert!(output.contains(&format!("handled={handled}\n")), "{output}");
    }
}

#[test]
fn a_fast_timer_neither_repeats_a_hit_nor_takes_a_step_into_its_handler() {
    check(
        "break @product; ignore 1 290; run timer; finish; next; next; info breakpoints; delete; continue",
        expect![[r#"
            +break control.cpp:20
            Breakpoint 1 at 0xADDRESS: file control.cpp, line 20.
            +ignore 1 290
            +run timer

            Breakpoint 1, square (x=1) at control.cpp:20
            20	    int product = x * x; // @product
            +finish
            0xADDRESS in timer () at control.cpp:60
            60	        total += square(1); // @ticking
            Value returned is $1 = 1
            +next
            59	    for (int i = 0; i < 300; i++)
            +next
            60	        total += square(1); // @ticking
            +info breakpoints
            Num     Type           Disp Enb Address            What
            1       breakpoint     keep y   0xADDRESS in square(int) at control.cpp:20
            	breakpoint already hit 291 times
            +delete
            +continue
            total=300
            [Inferior 1 (process PID) exited normally]
        "#]],
    );
}

#[test]
fn no_hit_is_lost_or_doubled_while_threads_come_and_go() {
    check(
        "break @product; ignore 1 5000; break @joined; run threads; info breakpoints; continue",
        expect![[r#"
            +break control.cpp:20
            Breakpoint 1 at 0xADDRESS: file control.cpp, line 20.
            +ignore 1 5000
            +break control.cpp:108
            Breakpoint 2 at 0xADDRESS: file control.cpp, line 108.
            +run threads

            Thread 1 "control" hit Breakpoint 2, threads () at control.cpp:108
            108	    printf("total=%d\n", total); // @joined
            +info breakpoints
            Num     Type           Disp Enb Address            What
            1       breakpoint     keep y   0xADDRESS in square(int) at control.cpp:20
            	breakpoint already hit 1200 times
            	ignore next 3800 hits
            2       breakpoint     keep y   0xADDRESS in threads() at control.cpp:108
            	breakpoint already hit 1 time
            +continue
            total=1200
            [Inferior 1 (process PID) exited normally]
        "#]],
    );
}

#[test]
fn a_breakpoint_follows_its_library_in_and_out() {
    check(
        "set breakpoint pending on; break ns_get16; ignore 1 9; run libraries; info breakpoints",
        expect![[r#"
            +set breakpoint pending on
            +break ns_get16
            Breakpoint 1 (ns_get16) pending.
            +ignore 1 9
            +run libraries
            [Inferior 1 (process PID) exited normally]
            +info breakpoints
            Num     Type           Disp Enb Address            What
            1       breakpoint     keep y   <PENDING>          ns_get16
            	breakpoint already hit 2 times
            	ignore next 7 hits
        "#]],
    );
}

#[test]
fn a_breakpoint_at_a_bad_address_is_warned_of_once() {
    let output = Debugger::on(&control()).transcript("break *0x10; run change");
    let warning =
        "Breakpoint 1 waits for code to be loaded at its address. Cannot access memory at address 0x10\n";
    assert!(output.matches(warning).count() == 1 && output.contains("total=5"), "{output}");
}

#[test]
fn a_child_that_is_not_followed_runs_without_the_breakpoints() {
    for mode in ["fork", "vfork"] {
        let output = Debugger::on(&control()).transcript(&format!("break square; run {mode}; continue"));
        assert!(output.contains(&format!("[Detaching after {mode} from child process PID]")), "{output}");
        // Zero is the child's exit status.
        assert!(output.contains("total=5\n") && output.contains("Breakpoint 1, square (x=0)"), "{output}");
    }
}

#[test]
fn a_child_is_followed_through_exec_and_its_parent_is_unharmed() {
    for mode in ["fork", "vfork"] {
        let commands = format!("set follow-fork-mode child; break square; run {mode}; continue; continue");
        let output = Debugger::on(&control()).transcript(&commands);
        let expected = [
            "Breakpoint 1, square (x=3)",
            "[Inferior 1 (process PID) detached]",
            "is executing new program: BUILD/control",
            "Breakpoint 1, square (x=2)",
            "[Inferior 2 (process PID) exited normally]",
        ];
        assert!(expected.iter().all(|line| output.contains(line)), "{output}");
    }
}

#[test]
fn a_held_child_runs_once_it_is_selected() {
    let output = Debugger::on(&control()).transcript(
        "set detach-on-fork off; break square; tbreak @fork; run fork; next; inferior 2; continue; \
         delete; continue; break square; inferior 1; continue",
    );
    let expected = [
        "[New inferior 2",
        "square (x=3)",
        "total=5",
        "[Inferior 2 (process PID) exited normally]",
        "square (x=0)",
    ];
    assert_in_order(&output, &expected);
}

#[test]
fn a_detached_program_runs_on_without_breakpoints_or_watchpoints() {
    let wait = "shell until grep -q total out\ndo sleep 0.1\ndone".replace('\n', " ;");
    let commands = format!(
        "break @first_write; break square; run change >out; watch total; detach; {wait}; shell cat out"
    );
    let output = Debugger::on(&control()).transcript(&commands);
    assert!(
        output.contains("[Inferior 1 (process PID) detached]") && output.ends_with("total=5\n"),
        "{output}"
    );
}

#[test]
fn a_call_leaves_the_thread_as_it_was_even_if_it_faults() {
    check(
        "break square; break @second_write; run change; print square(9) + half(3); print fault(0); \
         print (int) strlen(\"four\"); delete; continue",
        expect![[r#"
            +break square
            Breakpoint 1 at 0xADDRESS: file control.cpp, line 20.
            +break control.cpp:37
            Breakpoint 2 at 0xADDRESS: file control.cpp, line 37.
            +run change

            Breakpoint 2, change () at control.cpp:37
            37	    total += square(2); // @second_write
            +print square(9) + half(3)
            $1 = 82.5
            +print fault(0)
            The function was stopped by SIGSEGV, Segmentation fault; the thread is back where it was before the call.
            +print (int) strlen("four")
            $2 = 4
            +delete
            +continue
            total=5
            [Inferior 1 (process PID) exited normally]
        "#]],
    );
}

#[test]
fn dprintf_prints_and_enable_once_stops_once() {
    check(
        "dprintf square,\"x is %d\\n\", x; break @counting; enable once 2; run change; continue; info breakpoints",
        expect![[r#"
            +dprintf square,"x is %d\n", x
            Dprintf 1 at 0xADDRESS: file control.cpp, line 20.
            +break control.cpp:29
            Breakpoint 2 at 0xADDRESS: file control.cpp, line 29.
            +enable once 2
            +run change
            x is 2

            Breakpoint 2, count_to (limit=2) at control.cpp:29
            29	    while (count < limit) // @counting
            +continue
            total=5
            [Inferior 1 (process PID) exited normally]
            +info breakpoints
            Num     Type           Disp Enb Address            What
            1       dprintf        keep y   0xADDRESS in square(int) at control.cpp:20
            	breakpoint already hit 1 time
                    printf "x is %d\n", x
            2       breakpoint     keep n   0xADDRESS in count_to(int) at control.cpp:29
            	breakpoint already hit 1 time
        "#]],
    );
}

#[test]
fn a_source_that_is_newer_than_its_program_is_warned_of() {
    let directory = tempfile::tempdir().unwrap();
    let (source, path) = (directory.path().join("late.c"), directory.path().join("late"));
    std::fs::write(&source, "int main(void) { return 0; }\n").unwrap();
    run(with_rocm("cc").arg("-g").arg(&source).arg("-o").arg(&path)).success();
    let program = Program { path, source };
    let warns = || Debugger::on(&program).transcript("list main").contains("Source file is more recent");
    assert!(!warns());

    let later = SystemTime::now() + Duration::from_secs(60);
    File::options().append(true).open(&program.source).unwrap().set_modified(later).unwrap();
    assert!(warns());
}
