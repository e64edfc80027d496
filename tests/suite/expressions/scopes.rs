//! Names that templates, base classes, `using` and the function around a lambda bring into scope.

use expect_test::{Expect, expect};

use super::check_with_both_compilers;
use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::gpu::Gpu;

#[track_caller]
fn check(mark: &str, commands: &str, expected: Expect) {
    check_with_both_compilers("scopes.cpp", mark, commands, expected);
}

#[test]
fn template_parameters_hide_globals() {
    check(
        "method",
        "print N; print side; print offset; print (T) 70000; whatis U; print sizeof (Tile); print ::N; print N = 1",
        expect![[r#"
            +print N
            4
            +print side
            Side::right
            +print offset
            -2
            +print (T) 70000
            4464
            +whatis U
            type = double
            +print sizeof (Tile)
            8
            +print ::N
            1000
            +print N = 1
            Left operand of assignment is not a modifiable lvalue.
        "#]],
    );
    check(
        "inlined",
        "print N; up-silently; print N",
        expect![[r#"
        +print N
        7
        +up-silently
        +print N
        6
    "#]],
    );
}

#[test]
fn a_lambda_sees_what_its_function_sees() {
    check(
        "lambda",
        "print N; print sizeof (U); print scale; print calls; print half; print later; print sizeof (Local)",
        expect![[r#"
            +print N
            4
            +print sizeof (U)
            8
            +print scale
            3
            +print calls
            5
            +print half
            <optimized out>
            +print later
            1000
            +print sizeof (Local)
            8
        "#]],
    );
}

#[test]
fn a_static_method_sees_its_bases() {
    check(
        "static_method",
        "print limit; print +width; print sizeof (real); print Leaf::limit; print sizeof (Root::real)",
        expect![[r#"
            +print limit
            77
            +print +width
            8
            +print sizeof (real)
            8
            +print Leaf::limit
            77
            +print sizeof (Root::real)
            8
        "#]],
    );
}

#[test]
fn using_aliases_and_inline_namespaces_are_followed() {
    check(
        "method",
        "print opened; print depth; print alias::depth; print second_alias::depth; print lib::version",
        expect![[r#"
            +print opened
            12
            +print depth
            9
            +print alias::depth
            9
            +print second_alias::depth
            9
            +print lib::version
            2
        "#]],
    );
    check(
        "static_method",
        "print shared",
        expect![[r#"
        +print shared
        11
    "#]],
    );
}

#[test]
fn a_kernels_template_parameters_work_in_conditions_and_lambdas() {
    let gpu = Gpu::any();
    let commands = "tbreak @fill if item == 2 * TILE + 1; run; print item; print sizeof (T)
                    tbreak @row; continue; print TILE";
    let seen = Debugger::on_gpu(&gpu, &gpu.build("tiles.hip", "-O0")).transcript(commands);
    assert_in_order(&seen, &["$1 = 17\n", "$2 = 8\n", "$3 = 8\n"]);
}
