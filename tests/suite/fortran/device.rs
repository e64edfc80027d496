//! Fortran values in a procedure that runs on the GPU, and the tools that show many of them at once.

use expect_test::expect;
use wavebreak_engine::diagnosis::{Model, Recipe};

use super::{COMPILERS, answers, check_both};
use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::gpu::Gpu;
use crate::support::program::Program;

/// Flang puts the descriptor that a region passes on a stack that grows as the kernel runs.
const SETUP: &str = "set environment LIBOMPTARGET_STACK_SIZE 8192
                     tbreak @update if Own%Id .eq. 22 .and. .not. is_edge; run";

fn session(compiler: &str, commands: &str) -> String {
    let gpu = Gpu::any();
    let flags = Recipe::find(compiler, Model::OpenMp).unwrap().flags(&gpu.architecture);
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    let program = Program::build(compiler, "fortran/device.f90", &flags);
    answers(&mut Debugger::on_gpu(&gpu, &program), SETUP, commands)
}

#[test]
fn a_condition_finds_the_work_item_and_its_locals_read_as_fortran() {
    check_both(
        |compiler| {
            session(compiler, "show language; info locals; print PAIR(-1)**3; whatis pair; print z * z")
        },
        expect![[r#"
            +show language
            The current source language is "auto; currently fortran".
            +info locals
            is_edge = .FALSE.
            own = ( id = 22, weight = 0.5 )
            pair = (2, 2)
            z = (2,2)
            +print PAIR(-1)**3
            8
            +whatis pair
            type = integer (-1:0)
            +print z * z
            (0,8)
        "#]],
    );
}

#[test]
fn many_values_at_once_take_fortran() {
    for compiler in COMPILERS {
        let commands = "multi-watch own%id + pair(0); set var own%weight = 2; tbreak @end; continue
                        view u(1:3:2,:); diff u before; view abs(u - before)";
        assert_in_order(
            &session(compiler, commands),
            &[
                "8 with a value",
                "min 11 at (0,0,0), max 25",
                "min -11.5 at (2,2), max -5.5 at (1,1)",
                "8 of 8 differ, within (0,1) to (3,2); the largest difference is -51 at (2,2).",
                "max 51",
            ],
        );
    }
}

#[test]
fn an_assumed_shape_argument_has_its_bounds_or_the_compiler_is_blamed() {
    let commands = "print grid(i,j); print grid(1:3:2,:); print lbound(grid)";
    expect![[r#"
        +print grid(i,j)
        7
        +print grid(1:3:2,:)
        ((2, 4) (6, 8))
        +print lbound(grid)
        (0, 1)

        +print grid(i,j)
        <optimized out>
        warning: flang 21 gives the arguments of a device procedure no place; copy what you want to see into a local variable, or build with gfortran.
        +print grid(1:3:2,:)
        <optimized out>
        +print lbound(grid)
        value has been optimized out
    "#]].assert_eq(&COMPILERS.map(|compiler| session(compiler, commands)).join("\n"));
}
