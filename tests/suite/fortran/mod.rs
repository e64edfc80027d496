//! Fortran as a language, from gfortran and from flang.

mod device;
mod host;
mod scopes;

use expect_test::Expect;
use regex::Regex;

use crate::support::debugger::Debugger;

const COMPILERS: [&str; 2] = ["gfortran", "flang"];

/// The transcript of `commands` after `setup`, with the compilers' two ways of naming types made one.
#[track_caller]
fn answers(debugger: &mut Debugger, setup: &str, commands: &str) -> String {
    let transcript = debugger.transcript(&format!("{setup}; echo; {commands}"));
    let (_, answers) =
        transcript.split_once("+echo\n").unwrap_or_else(|| panic!("no answers in\n{transcript}"));
    Regex::new(r"\$\d+ = |\(kind=4\)").unwrap().replace_all(answers, "").into()
}

#[track_caller]
fn check_both(answers: impl Fn(&str) -> String, expected: Expect) {
    let [gfortran, flang] = COMPILERS.map(answers);
    expected.assert_eq(&gfortran);
    assert!(flang == gfortran, "flang's differ:\n{flang}");
}
