//! `wavebreak --generate`: the man page in mandoc, and the completions in the real shells.

use std::fs;
use std::process::Command;

use regex::Regex;

use super::search_path;
use crate::support::debugger::WAVEBREAK;
use crate::support::process::run;
use crate::support::terminal::{TAB, Terminal, text_of};

/// What is typed before Tab, and the line that it becomes. `program` is a file.
const COMPLETIONS: [(&str, &str); 9] = [
    ("wavebreak doc", "wavebreak doctor"),
    ("wavebreak progr", "wavebreak program"),
    ("wavebreak --no-t", "wavebreak --no-tui"),
    ("wavebreak --sim progr", "wavebreak --sim program"),
    ("wavebreak program --bat", "wavebreak program --batch"),
    ("wavebreak --generate ma", "wavebreak --generate man"),
    ("wavebreak demo fau", "wavebreak demo fault"),
    ("wavebreak sim --arch gfx1", "wavebreak sim --arch gfx1100"),
    ("wavebreak report --keep", "wavebreak report --keep-running"),
];

fn output_of(arguments: &[&str]) -> String {
    run(Command::new(WAVEBREAK).args(arguments)).success()
}

#[test]
fn the_man_page_is_well_formed_and_has_every_option() {
    let page = tempfile::NamedTempFile::new().unwrap();
    fs::write(&page, output_of(&["--generate", "man"])).unwrap();
    assert_eq!(
        run(Command::new("mandoc").args(["-T", "lint", "-W", "warning"]).arg(page.path())).success(),
        ""
    );

    let formatted = run(Command::new("mandoc").args(["-T", "ascii"]).arg(page.path())).success();
    let text = Regex::new(".\x08").unwrap().replace_all(&formatted, "");
    let option = Regex::new("--[a-z][a-z-]+").unwrap();
    let subcommands =
        ["demo", "doctor", "report", "sim", "with-rocm"].map(|name| output_of(&[name, "--help"]));
    for help in subcommands.into_iter().chain([output_of(&["--help"])]) {
        for name in option.find_iter(&help) {
            assert!(text.contains(name.as_str()), "no {} in\n{text}", name.as_str());
        }
    }
}

/// `set_up` loads the completions from the directory, where they are called `file`.
fn check_completions(shell: &[&str], file: &str, set_up: &str) {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join(file), output_of(&["--generate", shell[0]])).unwrap();
    fs::write(directory.path().join("program"), "").unwrap();
    let mut command = Command::new(shell[0]);
    command.args(&shell[1..]).env("PATH", search_path()).env("HOME", directory.path());
    let terminal = Terminal::start(command.current_dir(directory.path()), 200, 50);
    terminal.enter(&format!("{set_up}; echo loaded | tr l L"));
    terminal
        .wait_until("the next prompt", |screen| text_of(screen).contains("Loaded") && !terminal.is_cooked());
    for (index, (typed, completed)) in COMPLETIONS.into_iter().enumerate() {
        // The mark after the Tab shows that the shell has answered it.
        let mark = format!("@{index}@");
        terminal.send(&format!("\x15{typed}{TAB}{mark}"));
        let screen = text_of(&terminal.wait_until(&mark, |screen| text_of(screen).contains(&mark)));
        assert!(screen.contains(&format!("{completed} {mark}")), "{typed:?} became\n{screen}");
    }
}

#[test]
fn bash_completes() {
    check_completions(&["bash", "--norc"], "completions", "source ./completions");
}

#[test]
fn zsh_completes() {
    check_completions(
        &["zsh", "--no-rcs"],
        "_wavebreak",
        "bindkey -e; fpath+=$PWD; autoload compinit; compinit -u -D",
    );
}

#[test]
fn fish_completes() {
    check_completions(&["fish", "--no-config"], "completions", "source ./completions");
}
