//! What the loader and the optimiser change behind the debug information's back.

use super::transcript_after;
use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::program::Program;

#[test]
fn a_variable_of_a_library_is_the_copy_that_it_uses() {
    let library = |entry| Program::build("gcc", "interposed.c", &["-g", "-shared", "-fPIC", entry]).path;
    let (linked, opened) = (library("-DENTRY=linked"), library("-DENTRY=opened"));
    let program = Program::build("gcc", "interposed.c", &["-g", linked.to_str().unwrap()]);
    let setup = format!("break main; run {}; break linked; continue; next", opened.display());
    let all = r#"printf "%d %d %d %d %d\n", counter, table[1], mine, quick, untouched"#;
    let commands = format!(
        "{all}; set var counter = 7; set var mine = 8; break opened; continue; next; {all}; continue"
    );
    assert_in_order(
        &transcript_after(&mut Debugger::on(&program), &setup, &commands),
        &["\n1001 3 2001 3001 4\n", "\n110 102 120 130 ", "7 3 8 3001\n"],
    );
}

#[test]
fn a_function_that_the_optimiser_has_reshaped_gives_no_false_result() {
    for compiler in ["gcc", "clang"] {
        let program = Program::build(compiler, "private_convention.c", &["-g", "-O2"]);
        let setup = "break ignored; break kept; run";
        let commands = "print second(1, 2); return 1; finish; continue; finish";
        assert_in_order(
            &transcript_after(&mut Debugger::on(&program), setup, commands),
            &[
                "Cannot call second: the optimiser",
                "Cannot return a value from ignored: the optimiser",
                "Value returned is <cannot be determined: the optimiser",
                "Value returned is 65\n",
            ],
        );
    }
}
