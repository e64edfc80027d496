//! Expressions and values: beside gdb, where gdb is no guide, and on a GPU.

pub mod against_gdb;
mod containers;
mod device;
mod host;
mod linkage;
mod scopes;

use expect_test::Expect;

use crate::support::debugger::Debugger;
use crate::support::program::Program;

/// The transcript of `commands`, without that of the `setup` before them or the numbers of the history.
#[track_caller]
fn transcript_after(debugger: &mut Debugger, setup: &str, commands: &str) -> String {
    const START: &str = "+echo\n";
    let transcript = debugger.transcript(&format!("{setup}; echo; {commands}"));
    let (_, rest) =
        transcript.split_once(START).unwrap_or_else(|| panic!("the session ended early:\n{transcript}"));
    regex::Regex::new(r"\$\d+ = ").unwrap().replace_all(rest, "").into()
}

/// Several sessions, which must all give the same transcript.
#[track_caller]
fn check_all(transcripts: impl IntoIterator<Item = String>, expected: Expect) {
    let transcripts: Vec<_> = transcripts.into_iter().collect();
    expected.assert_eq(&transcripts[0]);
    for (index, transcript) in transcripts.iter().enumerate() {
        assert!(*transcript == transcripts[0], "session {index} differs from the first:\n{transcript}");
    }
}

/// At `mark` in a C++ program, g++'s and clang++'s builds must give the same answers.
#[track_caller]
fn check_with_both_compilers(source: &str, mark: &str, commands: &str, expected: Expect) {
    let session = |compiler| {
        let program = Program::build(compiler, source, &["-g", "-O0"]);
        transcript_after(&mut Debugger::on(&program), &format!("break @{mark}; run"), commands)
    };
    check_all(["g++", "clang++"].map(session), expected);
}
