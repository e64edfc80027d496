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
        expect![[r#""#]],
    );
}

#[test]
fn assignments_follow_the_language_and_reach_the_program() {
    check_when_ready(
        "set var window = 0; set var u(:,1) = [4, 3, 2, 1]; print u; set var corners%y = -1; print corners
         set var boxed = 5; print *boxed; set var never = 1; set var u = [1, 2]; set var greeting = 3
         set var greeting = 'changed'; set var U(0,2) = 7; set var yes = i > j; set var MixedCase = 1; delete; continue",
        expect![[r#""#]],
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
                "in values () at values.f90:127\nAll defined modules:",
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
    expect![[r#""#]].assert_eq(&answers.join("\n"));
}

#[test]
fn the_language_is_the_frames_unless_it_is_set() {
    check_when_ready(
        "complete print first%position%; set language c; show language; print u; print dot; print yes; print greeting
         set language auto; print yes; set language pascal",
        expect![[r#""#]],
    );
    let program = Program::build("gcc", "values.c", &["-g", "-O0"]);
    let commands = "show language; set language fortran; print NUMBER .eq. 42; print primes(1)";
    expect![[r#""#]].assert_eq(&answers(&mut Debugger::on(&program), "break inspect; run", commands));
}
