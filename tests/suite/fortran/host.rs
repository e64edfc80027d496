//! Values on the host: against gdb where it has an answer, and against the language where it has none.

use expect_test::{Expect, expect};

use super::{COMPILERS, answers, check_both};
use crate::expressions::against_gdb::differences;
use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::program::Program;

fn values(compiler: &str) -> Program {
    Program::build(compiler, "fortran/values.f90", &["-g", "-O0"])
}

#[track_caller]
fn check_when_ready(commands: &str, expected: Expect) {
    check_both(
        |compiler| answers(&mut Debugger::on(&values(compiler)), "break @ready; run", commands),
        expected,
    );
}

#[test]
fn values_agree_with_gdbs() {
    let of = |compiler| differences(&values(compiler), include_str!("values.commands"), compiler);
    let differences = COMPILERS.map(of).concat();
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn expressions_that_gdb_lacks_mean_what_the_language_says() {
    check_when_ready(
        r#"print corners%x; print dot%x; print z%im; print boxed + to_lone; print -2**2; print 1.5_4 + 2_8; print 1.eq.1
           print greeting == "it's here"; print trim(words(1) // ' ') // grown(1:3); print len_trim(greeting)
           print u(:,1) * 2 + [1, 2, 3, 4]; print any(heap > 30); print count(u > 20); print maxval(abs(-field))
           print sum(window); print size(u, dim=2); print u(i-4::2, 1); print associated(backwards, many(5:1:-2))
           print allocated(never) .and. never(1) > 0; print window; print $(2,2); print *(int *)&u + i % 2
           printf "%d %s|\n", u(0,2), words(2)
           print u(3,1); print u(0:1:0,1); print u + heap; print size(u,3); print corners%z; print i(1); print u(1,"#,
        expect![[r#"
            +print corners%x
            (1, 3, 5)
            +print dot%x
            1
            +print z%im
            -2
            +print boxed + to_lone
            107
            +print -2**2
            -4
            +print 1.5_4 + 2_8
            3.5
            +print 1.eq.1
            .TRUE.
            +print greeting == "it's here"
            .TRUE.
            +print trim(words(1) // ' ') // grown(1:3)
            'onestr'
            +print len_trim(greeting)
            9
            +print u(:,1) * 2 + [1, 2, 3, 4]
            (19, 22, 25, 28)
            +print any(heap > 30)
            .TRUE.
            +print count(u > 20)
            6
            +print maxval(abs(-field))
            6.5
            +print sum(window)
            100
            +print size(u, dim=2)
            3
            +print u(i-4::2, 1)
            (9, 11)
            +print associated(backwards, many(5:1:-2))
            .TRUE.
            +print allocated(never) .and. never(1) > 0
            .FALSE.
            +print window
            ((19, 21) (29, 31))
            +print $(2,2)
            31
            +print *(int *)&u + i % 2
            10
            +printf "%d %s|\n", u(0,2), words(2)
            20 two|
            +print u(3,1)
            no such vector element: 3 is outside -1:2
            +print u(0:1:0,1)
            stride must not be 0
            +print u + heap
            The arrays differ in shape.
            +print size(u,3)
            The dimension must be from 1 to 2.
            +print corners%z
            There is no member named z.
            +print i(1)
            Only an array or a string has subscripts, and this is of type `integer'.
            +print u(1,
            A syntax error in expression, near `'.
        "#]],
    );
}

#[test]
fn assignments_follow_the_language_and_reach_the_program() {
    check_when_ready(
        "set var window = 0; set var u(:,1) = [4, 3, 2, 1]; print u; set var corners%y = -1; print corners
         set var boxed = 5; print *boxed; set var never = 1; set var u = [1, 2]; set var greeting = 3
         set var greeting = 'changed'; set var U(0,2) = 7; set var yes = i > j; set var MixedCase = 1; delete; continue",
        expect![[r#"
            +set var window = 0
            +set var u(:,1) = [4, 3, 2, 1]
            +print u
            ((4, 3, 2, 1) (0, 20, 0, 22) (0, 30, 0, 32))
            +set var corners%y = -1
            +print corners
            (( x = 1, y = -1 ), ( x = 3, y = -1 ), ( x = 5, y = -1 ))
            +set var boxed = 5
            +print *boxed
            5
            +set var never = 1
            value is not available: not allocated
            +set var u = [1, 2]
            Too few array elements: `integer (-1:2,3)' has 12.
            +set var greeting = 3
            Only a string can be assigned to a string.
            +set var greeting = 'changed'
            +set var U(0,2) = 7
            +set var yes = i > j
            +set var MixedCase = 1
            +delete
            +continue
            1 7 1.62 changed      F
            [Inferior 1 (process PID) exited normally]
        "#]],
    );
}

#[test]
fn conditions_and_watchpoints_take_fortran() {
    for compiler in COMPILERS {
        let commands = "start; break @loop if I .eq. 0 .and. j**2 > 3; continue; print u(-1,j); delete
                        watch u(2,3); continue";
        assert_in_order(
            &Debugger::on(&values(compiler)).run(commands).success(),
            &[
                "Temporary breakpoint 1, values ()",
                "Breakpoint 2, values ()",
                "$1 = 19\n",
                "New value = 32\n",
            ],
        );
    }
}

#[test]
fn procedures_are_found_in_any_case_and_show_their_arguments() {
    for compiler in COMPILERS {
        let commands = "break PHYSICS::Relax; break Explicit; break values::INNER; break Twice; run; continue
                        until @explicit; print present(maybe); print maybe; continue; finish; continue; backtrace
                        info modules";
        assert_in_order(
            &Debugger::on(&values(compiler)).run(commands).success(),
            &[
                "Breakpoint 1, physics::relax (grid=..., factor=2",
                "Breakpoint 2, explicit (n=2, m=2, a=",
                "$1 = .FALSE.\n$2 = <not present>\n",
                "Breakpoint 4, physics::twice (n=42)",
                "Value returned is $3 = 84\n",
                "#0  values::inner (depth=84)",
                "in values () at values.f90:",
                "All defined modules:",
                "\tother\n",
                "\tphysics\n",
            ],
        );
    }
}

#[test]
fn a_used_name_is_the_modules_or_is_not_guessed() {
    let commands = "print gravity; print moon; print cells; print hidden";
    let answers = COMPILERS.map(|it| answers(&mut Debugger::on(&values(it)), "break @ready; run", commands));
    expect![[r#"
        +print gravity
        9.8100000000000005
        +print moon
        1.6200000000000001
        +print cells
        12
        +print hidden
        No symbol "hidden" in current context.

        +print gravity
        The debug information does not say which is meant here; write other::gravity or physics::gravity.
        +print moon
        warning: flang 21 describes no named constants, renamed variables or character(len=*) arguments, and loses assumed-shape arguments with a lower bound; copy what you want to see into a local variable, or build with gfortran.
        No symbol "moon" in current context.
        +print cells
        No symbol "cells" in current context.
        +print hidden
        77
    "#]].assert_eq(&answers.join("\n"));
}

#[test]
fn a_length_that_the_debug_information_lacks_is_taken_from_the_program() {
    let commands = "print book%title // '!'; print len(book%title); print pages";
    let answers = COMPILERS.map(|it| answers(&mut Debugger::on(&values(it)), "break @ready; run", commands));
    expect![[r#"
        +print book%title // '!'
        'Waves!'
        +print len(book%title)
        5
        +print pages
        <incomplete type>

        +print book%title // '!'
        'Waves!'
        +print len(book%title)
        5
        +print pages
        ('ab', 'cd')
    "#]]
    .assert_eq(&answers.join("\n"));
}

#[test]
fn the_language_is_the_frames_unless_it_is_set() {
    check_when_ready(
        "complete print first%position%; set language c; show language; print u; print dot; print yes; print greeting
         set language auto; print yes; set language pascal",
        expect![[r#"
            +complete print first%position%
            print first%position%x
            print first%position%y
            +set language c
            +show language
            The current source language is "c".
            +print u
            {{9, 10, 11, 12}, {19, 20, 21, 22}, {29, 30, 31, 32}}
            +print dot
            {point = {x = 1, y = 2}, colour = 3}
            +print yes
            true
            +print greeting
            "it's here   "
            +set language auto
            +print yes
            .TRUE.
            +set language pascal
            Undefined item: "pascal". The languages are auto, c, c++, hip and fortran.
        "#]],
    );
    let program = Program::build("gcc", "values.c", &["-g", "-O0"]);
    let commands = "show language; set language fortran; print NUMBER .eq. 42; print primes(1)";
    expect![[r#"
        +show language
        The current source language is "auto; currently c".
        +set language fortran
        +print NUMBER .eq. 42
        .TRUE.
        +print primes(1)
        3
    "#]]
    .assert_eq(&answers(&mut Debugger::on(&program), "break inspect; run", commands));
}
