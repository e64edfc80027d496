//! Host stacks against gdb's, and where gdb guesses, against the truth.

use expect_test::expect;

use crate::support::debugger::{Debugger, normalise};
use crate::support::process::{run, with_rocm};
use crate::support::program::Program;

fn build(compiler: &str, flags: &[&str]) -> Program {
    Program::build(compiler, "host_stacks.c", flags)
}

/// The frames, and the values of `print`.
fn essentials(output: &str) -> Vec<String> {
    normalise(output)
        .lines()
        .filter(|line| line.starts_with(['#', '$']) || line.starts_with("Backtrace"))
        .map(Into::into)
        .collect()
}

#[track_caller]
fn agrees_with_gdb(program: &Program, commands: &str) {
    let mut gdb = with_rocm("gdb");
    gdb.args([
        "-q",
        "-nx",
        "--batch",
        "-iex",
        "set debuginfod enabled off",
        "-ex",
        "set print entry-values no",
    ]);
    gdb.args(commands.split("; ").flat_map(|command| ["-ex", command])).arg(&program.path);
    let theirs = essentials(&run(&mut gdb).success());
    assert!(theirs.len() > 2, "{theirs:?}");
    assert_eq!(essentials(&Debugger::on(program).run(commands).success()), theirs, "{commands}");
}

#[test]
fn signal_handlers_null_calls_threads_and_the_vdso_are_unwound_as_by_gdb() {
    let commands = "break reached; run signal; continue; backtrace; run signal-stack; continue; backtrace; \
                    run null; backtrace; run vdso; backtrace; run thread; backtrace; print own_number; \
                    thread 1; print own_number";
    for (compiler, flags) in [
        ("gcc", &["-g", "-O0"][..]),
        ("gcc", &["-g", "-O2", "-fno-asynchronous-unwind-tables"]),
        ("clang", &["-gdwarf-4", "-O0"]),
        ("clang", &["-O2"]),
    ] {
        let commands =
            if flags.len() > 1 { commands.to_owned() } else { commands.replace("print ", "print (int) ") };
        agrees_with_gdb(&build(compiler, flags), &commands);
    }
}

#[test]
fn tail_calls_entry_values_and_implicit_pointers_are_as_in_gdb() {
    let commands = "break reached; run optimised; backtrace; up; print *pointer; \
                    up; print passed; print local; up 2; print value";
    agrees_with_gdb(&build("gcc", &["-g", "-O2"]), commands);
}

#[test]
fn code_without_frame_information_is_followed_or_ends_the_backtrace() {
    Debugger::on(&build("gcc", &["-g", "-O0"])).check(
        "break reached; run assembly; backtrace; run hidden; backtrace",
        expect![[r#"
            +break reached
            Breakpoint 1 at 0xADDRESS: file host_stacks.c, line 14.
            +run assembly

            Breakpoint 1, reached () at host_stacks.c:14
            14	    sink++;
            +backtrace
            #0  reached () at host_stacks.c:14
            #1  0xADDRESS in without_frame_pointer () at host_stacks.c:38
            #2  0xADDRESS in with_frame_pointer () at host_stacks.c:38
            #3  0xADDRESS in call_pointer (function=0xADDRESS <with_frame_pointer>) at host_stacks.c:36
            #4  0xADDRESS in main (count=2, arguments=0xADDRESS) at host_stacks.c:86
            +run hidden

            Breakpoint 1, reached () at host_stacks.c:14
            14	    sink++;
            +backtrace
            #0  reached () at host_stacks.c:14
            #1  0xADDRESS in beyond_following () at host_stacks.c:38
            Backtrace stopped: the code has neither call frame information nor a frame pointer
        "#]],
    );
}

#[test]
fn code_without_frame_information_is_unwound_at_every_instruction() {
    let program = build("gcc", &["-g", "-O0"]);
    let output = Debugger::on(&program)
        .run(&format!("break *with_frame_pointer; run assembly{}", "; backtrace; stepi".repeat(22)))
        .success();
    let count =
        |part: &str| output.lines().filter(|line| line.starts_with('#') && line.contains(part)).count();
    assert_eq!([" with_frame_pointer ()", " call_pointer (", " main ("].map(count), [22; 3], "{output}");
}

#[test]
fn a_caller_has_only_the_registers_that_callees_keep() {
    Debugger::on(&build("gcc", &["-g", "-O0"])).check(
        "break reached; run assembly; print $rbx; up 2; print $rax; set var $rbx = 77; down 2; print $rbx
         finish; finish; print $rbx",
        expect![[r#"
            +break reached
            Breakpoint 1 at 0xADDRESS: file host_stacks.c, line 14.
            +run assembly

            Breakpoint 1, reached () at host_stacks.c:14
            14	    sink++;
            +print $rbx
            $1 = 0
            +up 2
            #2  0xADDRESS in with_frame_pointer () at host_stacks.c:38
            38	}
            +print $rax
            $2 = <not saved>
            +set var $rbx = 77
            +down 2
            #0  reached () at host_stacks.c:14
            14	    sink++;
            +print $rbx
            $3 = 0
            +finish
            0xADDRESS in without_frame_pointer () at host_stacks.c:38
            38	}
            +finish
            0xADDRESS in with_frame_pointer () at host_stacks.c:38
            38	}
            +print $rbx
            $4 = 77
        "#]],
    );
}

#[test]
fn a_hundred_thousand_frames_are_unwound() {
    Debugger::on(&build("gcc", &["-g", "-O2"])).check(
        "break reached; run deep; backtrace -3; frame 50001; print depth",
        expect![[r#"
            +break reached
            Breakpoint 1 at 0xADDRESS: file host_stacks.c, line 14.
            +run deep

            Breakpoint 1, reached () at host_stacks.c:14
            14	    sink++;
            +backtrace -3
            #100000 0xADDRESS in recurse (depth=99999) at host_stacks.c:49
            #100001 0xADDRESS in recurse (depth=100000) at host_stacks.c:49
            #100002 0xADDRESS in main (count=<optimized out>, arguments=<optimized out>) at host_stacks.c:88
            +frame 50001
            #50001 0xADDRESS in recurse (depth=50000) at host_stacks.c:49
            49	    else sink = recurse(depth - 1);
            +print depth
            $1 = 50000
        "#]],
    );
}
