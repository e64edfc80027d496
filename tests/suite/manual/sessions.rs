//! Types the `console` blocks of a page into one shell on a terminal, and checks the output that they show.
//!
//! What follows a prompt is typed, and `^C` is pressed. Other lines must appear in their order, with any
//! others between them; `...` stands for any text.

use std::fs;
use std::path::Path;

use regex::Regex;

use super::{ROOT, search_path};
use crate::support::process::with_rocm;
use crate::support::terminal::{CTRL_C, Terminal};

const PROMPTS: [&str; 2] = ["$ ", "(wavebreak) "];
const QUESTION: &str = "(y or n) ";
/// Enough that nothing wraps or scrolls.
const COLUMNS: u16 = 250;
const ROWS: u16 = 500;

struct Step<'a> {
    /// The prompt or question that it answers, or none for Ctrl-C.
    prompt: Option<&'a str>,
    typed: &'a str,
    shown: Vec<&'a str>,
}

fn steps(page: &str) -> Vec<Step<'_>> {
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let mut steps: Vec<Step> = Vec::new();
    for line in blocks.flat_map(str::lines) {
        let prompt = PROMPTS.into_iter().find(|prompt| line.starts_with(prompt));
        let prompt = prompt.or_else(|| Some(&line[..line.find(QUESTION)? + QUESTION.len()]));
        if let Some(prompt) = prompt {
            steps.push(Step {
                prompt: Some(prompt),
                typed: line.split_once(prompt).unwrap().1,
                shown: vec![],
            });
        } else if line == "^C" {
            steps.push(Step { prompt: None, typed: CTRL_C, shown: vec![] });
        } else if !["", "..."].contains(&line.trim()) {
            steps.last_mut().expect("a page's first block begins with a prompt").shown.push(line);
        }
    }
    steps
}

/// The first of `shown` that `output` lacks.
fn missing<'a>(shown: &[&'a str], output: &str) -> Option<&'a str> {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut lines = output.lines().map(words);
    shown.iter().copied().find(|line| {
        let pattern = regex::escape(&words(line)).replace(r"\.\.\.", ".*");
        let pattern = Regex::new(&format!("^{pattern}$")).unwrap();
        !lines.any(|line| pattern.is_match(&line))
    })
}

/// All from row `first` up to the cursor.
fn output_from(screen: &vt100::Screen, first: u16) -> String {
    let (row, column) = screen.cursor_position();
    screen.contents_between(first, 0, row, column)
}

/// The prompt or question that the cursor stands behind.
fn prompt_on(screen: &vt100::Screen) -> Option<String> {
    let line = output_from(screen, screen.cursor_position().0);
    (PROMPTS.contains(&&*line) || line.ends_with(QUESTION)).then_some(line)
}

fn shell(directory: &Path) -> Terminal {
    let mut shell = with_rocm("env");
    // The pages share their built demos. This is set inside, where it no longer says where ROCm is.
    shell.arg(concat!("XDG_CACHE_HOME=", env!("CARGO_TARGET_TMPDIR"), "/manual"));
    shell.args(["PS1=$ ", "HISTFILE=/dev/null", "bash", "--norc"]);
    Terminal::start(shell.env("PATH", search_path()).current_dir(directory), COLUMNS, ROWS)
}

fn follow(name: &str) {
    let page = fs::read_to_string(Path::new(ROOT).join("docs").join(name)).unwrap();
    let steps = steps(&page);
    assert!(!steps.is_empty(), "{name} has nothing to type");
    let directory = tempfile::tempdir().unwrap();
    let terminal = shell(directory.path());
    let mut screen = terminal.wait_until("the shell's prompt", |screen| prompt_on(screen).is_some());
    for (index, Step { prompt, typed, shown }) in steps.iter().enumerate() {
        let offered = prompt_on(&screen).unwrap_or_default();
        assert_eq!(missing(prompt.as_slice(), &offered), None, "{name}: {typed:?} is typed at {offered:?}");
        match prompt {
            Some(_) => terminal.enter(typed),
            None => terminal.send(typed),
        }
        let first = screen.cursor_position().0 + u16::from(prompt.is_some());
        let is_interrupted = steps.get(index + 1).is_some_and(|next| next.prompt.is_none());
        screen = terminal.wait_until(&format!("the answer to {typed:?}"), |screen| {
            let is_all_shown = || missing(shown, &output_from(screen, first)).is_none();
            screen.cursor_position().0 >= first
                && (prompt_on(screen).is_some() || is_interrupted && is_all_shown())
        });
        let output = output_from(&screen, first);
        assert_eq!(
            missing(shown, &output),
            None,
            "{name} shows a line that {typed:?} did not print:\n{output}"
        );
    }
    assert_eq!(prompt_on(&screen).as_deref(), Some("$ "), "{name} does not come back to the shell");
}

#[test]
fn the_tutorial_can_be_followed() {
    follow("tutorial.md");
}

#[test]
fn the_guide_to_a_fault_can_be_followed() {
    follow("fault.md");
}

#[test]
fn the_guide_to_a_hang_can_be_followed() {
    follow("hang.md");
}

#[test]
fn the_guide_to_wrong_numbers_can_be_followed() {
    follow("wrong-numbers.md");
}

#[test]
fn the_guide_for_users_of_rocgdb_can_be_followed() {
    follow("from-rocgdb.md");
}
