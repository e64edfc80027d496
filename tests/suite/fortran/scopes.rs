//! What a name means where modules, blocks and procedures each have one like it.

use super::answers;
use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::program::Program;

#[track_caller]
fn check(compiler: &str, place: &str, commands: &str, expected: &[&str]) {
    let program = Program::build(compiler, "fortran/scopes.f90", &["-g", "-O0"]);
    assert_in_order(
        &answers(&mut Debugger::on(&program), &format!("break {place}; run"), commands),
        expected,
    );
}

#[test]
fn a_renamed_or_private_variable_is_not_taken_for_another() {
    check(
        "gfortran",
        "@outside",
        "print n; print cells; print secret; break @contained; continue; print n; print steps",
        &["n\n21\n", "cells\n11\n", "write mesh::secret or solver::secret.", "n\n21\n", "steps\n11\n"],
    );
}

#[test]
fn a_blocks_variable_is_seen_only_inside_it() {
    let commands = "print x; break @inside; continue; print x; break @contained; continue; print x";
    check("gfortran", "@outside", commands, &["x\n1\n", "x\n2\n", "x\n1\n"]);
    check("flang", "@outside", commands, &["x\n1\n", "x\nThe debug information does not say", "x\n1\n"]);
}

#[test]
fn an_associate_name_is_not_read_before_it_is_set() {
    check("gfortran", "@associated", "continue; print twice", &["twice\n<not set yet"]);
}

#[test]
fn a_polymorphic_array_is_an_array() {
    for compiler in super::COMPILERS {
        let commands = "print list(2)%id; print list%id; print size(list); print allocated(list)";
        check(compiler, "@outside", commands, &["id\n14\n", "(7, 14, 21)\n", "list)\n3\n", ".TRUE."]);
    }
}
