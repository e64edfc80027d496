//! Fortran as a language, from gfortran and from flang.

use crate::expressions::against_gdb::differences;
use crate::support::program::Program;

const COMPILERS: [&str; 2] = ["gfortran", "flang"];

fn values(compiler: &str) -> Program {
    Program::build(compiler, "fortran/values.f90", &["-g", "-O0"])
}

#[test]
fn host_values_agree_with_gdbs() {
    let of = |compiler| differences(&values(compiler), include_str!("values.commands"), compiler);
    let differences = COMPILERS.map(of).concat();
    assert!(differences.is_empty(), "{differences}");
}
