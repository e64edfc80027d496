//! Random command lines, made from the usages in the debugger's own table.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use fastrand::Rng;

use super::plan::{Conduct, pick};
use crate::support::debugger::Debugger;

/// These reach beyond the test's directory and processes, or end a session. So may any that speaks of a shell.
const NEVER: [&str; 6] = ["make", "attach", "tty", "set inferior-tty", "detach", "quit"];

/// These are meant to change or to end the program. Any other must leave its result alone.
const MEDDLING: [&str; 13] = [
    "core-file",
    "fault",
    "file",
    "handle",
    "jump",
    "kill",
    "return",
    "run",
    "set",
    "set variable",
    "signal",
    "start",
    "starti",
];

/// Drawn more often, so that the others meet many states.
const EVERYDAY: [&str; 20] = [
    "advance",
    "backtrace",
    "continue",
    "continue",
    "down",
    "finish",
    "info locals",
    "info threads",
    "lane",
    "multi-watch",
    "next",
    "next",
    "nexti",
    "print",
    "step",
    "step",
    "stepi",
    "tbreak",
    "thread",
    "up",
];

const OPENS_BLOCK: [&str; 5] = ["commands", "define", "document", "if", "while"];

struct Entry {
    name: String,
    usage: String,
    name_hash: u64,
}

static TABLE: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let listing = Debugger::without_program().run("help all; help show").success();
    let summaries = listing.lines().filter_map(|line| line.split_once(" -- "));
    let allowed =
        summaries.filter(|(name, summary)| !NEVER.contains(name) && !summary.contains("shell command"));
    let names: BTreeSet<_> = allowed.map(|(name, _)| name).collect();
    assert!(names.len() > 300 && !names.contains("shell") && !names.contains("pipe"), "{listing}");

    let questions: Vec<_> = names.iter().map(|name| format!("help {name}")).collect();
    let answers = Debugger::without_program().transcript(&questions.join("\n"));
    let entry = |name: &&str| {
        let (_, usage) = answers.split_once(&format!("+help {name}\n{name}")).expect(name);
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        let usage = usage.lines().next().unwrap().trim().into();
        Entry { name: name.to_string(), usage, name_hash: hasher.finish() }
    };
    names.iter().map(entry).collect()
});

/// The lines of one command. `@mark` stands for a line of the program.
pub fn draw(mut random: Rng, conduct: Conduct) -> Vec<String> {
    let entry = if random.bool() {
        let name = pick(&mut random, &EVERYDAY);
        TABLE.iter().find(|entry| entry.name == name).expect(name)
    } else {
        // Each command draws a lot of its own, so a new one changes few of an old seed's choices.
        let lot = random.u64(..);
        let allowed = |entry: &&Entry| conduct == Conduct::Meddles || !MEDDLING.contains(&&*entry.name);
        TABLE
            .iter()
            .filter(allowed)
            .max_by_key(|entry| Rng::with_seed(lot ^ entry.name_hash).u64(..))
            .unwrap()
    };
    let mut speller = Speller { random, command: &entry.name };
    let mut lines = vec![format!("{} {}", entry.name, speller.sequence(&entry.usage)).trim().to_owned()];
    if OPENS_BLOCK.contains(&&*entry.name) {
        lines.extend([speller.value("COMMAND"), "end"].map(String::from));
    }
    lines
}

/// Spells out a usage such as `[/FORMAT] all|N... [if CONDITION]`.
struct Speller<'a> {
    random: Rng,
    command: &'a str,
}

impl Speller<'_> {
    fn sequence(&mut self, usage: &str) -> String {
        let form = pick(&mut self.random, &split_outside_brackets(usage, " | "));
        let word = |word| {
            let word = pick(&mut self.random, &split_outside_brackets(word, "|"));
            self.word(word)
        };
        split_outside_brackets(form, " ").into_iter().map(word).collect::<Vec<_>>().join(" ")
    }

    fn word(&mut self, word: &str) -> String {
        let Some(first) = word.chars().next() else { return String::new() };
        let (spelled, length) = if first == '[' {
            let inside = split_outside_brackets(&word[1..], "]")[0];
            (if self.random.bool() { self.sequence(inside) } else { String::new() }, inside.len() + 2)
        } else if first.is_ascii_uppercase() {
            let name = word.split(|letter: char| !letter.is_ascii_uppercase()).next().unwrap();
            (self.value(name).into(), name.len())
        } else if word.starts_with("...") {
            (String::new(), "...".len())
        } else {
            (first.into(), first.len_utf8())
        };
        spelled + &self.word(&word[length..])
    }

    /// Mostly one that makes sense. None names a file elsewhere or a shell command, or changes the program.
    fn value(&mut self, placeholder: &str) -> &'static str {
        #[rustfmt::skip]
        let values: &[&str] = match (placeholder, self.command) {
            ("FILE", "source" | "save breakpoints") => &["breakpoints"],
            ("FORMAT", "printf" | "dprintf" | "eval") => &["\"echo %d\\n\"", "\"echo %s %V\\n\""],
            ("NAME", "define" | "document" | "alias" | "show user") => &["mine", "hook-stop", "hookpost-next"],
            ("NAME", "set environment") => &["WORD"],
            ("FILE" | "CORE", _) => &["saved", "saved.csv", "saved.npy", "saved.png", "saved.json"],
            ("DIRECTORY" | "FROM" | "TO", _) => &["."],
            ("PROGRAM", _) => &["churn"],
            ("ARGUMENTS", _) => &[""],
            ("PLACE" | "FIRST" | "LAST", _) => &[
                "@mix", "@descend", "@work", "@add", "@load", "@exchange", "@diverge", "@blended", "@joined",
                "@round", "mix", "blend", "work", "+1", "*$pc",
            ],
            ("EXPRESSION" | "ARRAY" | "VALUE" | "A" | "B", _) => &[
                "item", "value", "total", "cells", "tile", "data[item]", "*task", "task->next->name", "tasks",
                "nudges", "threadIdx", "$pc", "$exec", "$v1", "$_", "mix(1, 2)", "*cells@16", "1/0", "*(int *)8",
            ],
            ("CONDITION", _) => &["item == 5", "rounds % 2", "$_thread > 2", "mix(rounds, 0) & 1", "*(int *)8", "0"],
            ("ADDRESS" | "START" | "END", _) => &["$pc", "$pc+64", "$sp", "&total", "cells", "cells+9", "local#0", "0", "-1"],
            ("ASSIGNMENT", _) => &["total = 7", "value = 0", "$pc = 0", "$sp -= 8", "$exec = 1", "data = 0", "task = 0"],
            ("COMMAND", _) => &["backtrace", "info locals", "print item", "next", "continue", "frame 1", "mine", "delete"],
            ("NAME" | "FUNCTION" | "KERNEL" | "REGEX" | "GLOB", _) => &["blend", "descend", "^mix", "rounds", "gpu", "dark", "("],
            ("TYPE", _) => &["Task", "float", "unsigned *"],
            ("FORMAT", _) => &["x", "d", "c", "f", "s", "i", "t"],
            ("SIZE", _) => &["b", "w", "g"],
            ("SIGNAL", _) => &["SIGALRM", "SIGINT", "SIGSTOP", "SIGTRAP", "SIGSEGV", "0"],
            ("ACTION", _) => &["stop", "nostop", "pass", "nopass"],
            ("SETTING", _) => &["print pretty", "language fortran", "step-width process"],
            ("EVENT", _) => &["throw", "launch", "syscall", "signal"],
            ("GROUP", _) => &["vector", "scalar", "all"],
            ("KIND", _) => &["allocation", "kernel", "stream"],
            ("SECONDS", _) => &["0.01", "0"],
            ("PANE", _) => &["src", "asm", "regs", "waves", "locals", "memory", "grid", "stats", "explorer", "stacks", "cmd"],
            _ if self.random.u8(..8) == 0 => &["-1", "65", "4294967296", "18446744073709551615", "1-3", "1.-1", "波"],
            _ => &["0", "1", "1", "2", "2", "3", "5", "8"],
        };
        pick(&mut self.random, values)
    }
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0);
    for (index, character) in text.char_indices() {
        if depth == 0 && index >= start && text[index..].starts_with(separator) {
            pieces.push(&text[start..index]);
            start = index + separator.len();
        }
        depth += i32::from(character == '[') - i32::from(character == ']');
    }
    pieces.push(&text[start..]);
    pieces
}
