//! Source text: listing it, searching it, and where it is looked for.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use wavebreak_api::request::{FindSource, ReadSource};
use wavebreak_api::{Failure, PlaceSpec, SourceFile, SourceLine};

use super::arguments::{limit_text, parse_absolute_path, parse_choice, parse_limit, parse_path, parse_regex};
use super::disassembly::{self, split_at_comma};
use super::entry::{Area, Command, Completion, Setting, switch};
use super::{Interpreter, place};
use crate::text::{Role, Text, one_line};

pub const AREA: Area =
    Area { name: "code", title: "Source and machine code", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("list", "[PLACE|FIRST,LAST|-|.]", list)
        .aliases(&["l"])
        .completes(Completion::Place)
        .repeats_without_arguments()
        .help(
            "Print the source around a place, or the next lines.\n\
             `-` prints the lines before the last ones, and `.` those around the selected frame. FIRST or LAST \
             may be left out.",
        ),
    Command::new("forward-search", "[REGEX]", |interpreter, pattern| search(interpreter, pattern, Direction::Forward))
        .aliases(&["search", "fo"])
        .repeats_without_arguments()
        .help("Print the next source line that matches."),
    Command::new("reverse-search", "[REGEX]", |interpreter, pattern| search(interpreter, pattern, Direction::Backward))
        .aliases(&["rev"])
        .repeats_without_arguments()
        .help("Print the previous source line that matches."),
    Command::new("disassemble", "[/s] [/r] [ADDRESS|START,END|START,+LENGTH]", disassembly::disassemble)
        .completes(Completion::Expression)
        .help("Print a function's instructions, or those in a range.\n`/s` adds the source lines and `/r` the bytes."),
    Command::new("directory", "[DIRECTORY...]", add_directories)
        .completes(Completion::Path)
        .help("Look for source files in these directories first; with none, forget them all."),
    Command::new("unset substitute-path", "[FROM]", unset_substitution).help("Forget a path substitution, or all."),
];

const SETTINGS: &[Setting] = &[
    Setting {
        name: "listsize",
        usage: "N|unlimited",
        help: "How many lines `list` prints; 10 at first.",
        set: |interpreter, size| parse_limit(size).map(|size| interpreter.preferences.list_size = size),
        show: |interpreter| {
            Ok(format!(
                "Number of source lines to list by default is {}.",
                limit_text(interpreter.preferences.list_size)
            ))
        },
    },
    Setting {
        name: "directories",
        usage: "[DIRECTORY...]",
        help: "All the directories in which source files are looked for first.",
        set: |interpreter, list| {
            let directories = parse_directories(list)?;
            interpreter.change_settings(|settings| settings.source_directories = directories)
        },
        show: directories_text,
    },
    Setting {
        name: "substitute-path",
        usage: "FROM TO",
        help: "Look for source files that were compiled under FROM under TO.",
        set: set_substitution,
        show: |interpreter| {
            let rules = interpreter.settings()?.source_substitutions;
            let rules =
                rules.iter().map(|(from, to)| format!("\n  `{}' -> `{}'.", from.display(), to.display()));
            Ok(format!("List of all source path substitution rules:{}", rules.collect::<String>()))
        },
    },
    switch!(
        "disassemble-next-line",
        preferences.disassemble_next_line,
        "Disassembly of the next line",
        "Whether each stop also shows the instructions that are left of its line."
    ),
    Setting {
        name: "disassembly-flavor",
        usage: "att|intel",
        help: "The syntax of the host's instructions.",
        set: |interpreter, flavor| {
            let intel = parse_choice(flavor, &[("att", false), ("intel", true)])?;
            interpreter.change_settings(|settings| settings.intel_syntax = intel)
        },
        show: |interpreter| {
            let intel = interpreter.settings()?.intel_syntax;
            Ok(format!("The disassembly flavor is \"{}\".", if intel { "intel" } else { "att" }))
        },
    },
];

const SOURCE_FRESHNESS: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Listing {
    /// What a bare `list` is centred on, and a bare line number's file.
    centre: Option<SourceLine>,
    /// The lines printed since then.
    printed: Option<RangeInclusive<u32>>,
    last_search: Option<Regex>,
    reported_as_newer: HashSet<SourceFile>,
    /// The file that the last stop was in, and when it was read. Steps in quick succession share it.
    pub stepped_through: Option<(SourceFile, Vec<String>, Instant)>,
}

impl Interpreter {
    /// Makes `line` the one that `list` and the source pane show next.
    pub(super) fn point_at(&mut self, line: Option<&SourceLine>) {
        if let Some(line) = line {
            (self.listing.centre, self.listing.printed) = (Some(line.clone()), None);
            self.selection.update(|selected| selected.line = Some(line.clone()));
        }
    }

    pub(super) fn default_line(&self) -> Result<SourceLine> {
        let main = || self.engine.call(main_request()).ok();
        self.listing.centre.clone().or_else(main).context(match self.selection.get().program {
            Some(_) => "No line information is loaded.  Was the program compiled with -g?",
            None => "No symbol table is loaded.  Use the \"file\" command.",
        })
    }

    /// Prints `12<tab>text`, or why the text cannot be had.
    pub(super) fn show_source_line(&mut self, source: &SourceLine) {
        let index = (source.line as usize).wrapping_sub(1);
        let known = self.listing.stepped_through.take();
        let known = known.filter(|(file, _, read)| *file == source.file && read.elapsed() < SOURCE_FRESHNESS);
        let read = || {
            Ok::<_, anyhow::Error>((source.file.clone(), self.source_lines(&source.file)?, Instant::now()))
        };
        let text = match known.map_or_else(read, Ok).map(|file| self.listing.stepped_through.insert(file)) {
            Ok((_, lines, _)) => lines
                .get(index)
                .map_or_else(|| note(out_of_range(source, lines)), |line| line.as_str().into()),
            Err(error) => note(format!("{error:#}")),
        };
        self.say(Text::from(format!("{}\t", source.line)).then(text));
    }

    /// As `list` does for a line.
    pub(super) fn list_around(&mut self, line: SourceLine) -> Result<()> {
        self.point_at(Some(&line));
        list(self, &line.line.to_string())
    }

    pub(super) fn source_lines(&mut self, file: &SourceFile) -> Result<Vec<String>> {
        let text = self.engine.call(ReadSource { file: file.clone() }).map_err(|failure| match failure {
            Failure::Other(message) => Failure::Other(one_line(&message).into()),
            failure => failure,
        })?;
        if text.newer_than_program && self.listing.reported_as_newer.insert(file.clone()) {
            self.warn("Source file is more recent than executable.");
        }
        Ok(text.lines)
    }
}

/// Loading does not wait for large debug information, so it may not have found `main`.
pub fn main_request() -> FindSource {
    FindSource { focus: None, place: PlaceSpec::Function { name: "::main".into(), file: None } }
}

fn note(text: String) -> Text {
    Text::styled(Role::Note, text)
}

fn out_of_range(source: &SourceLine, lines: &[String]) -> String {
    let name = one_line(&source.file.name);
    format!("Line number {} out of range; {name} has {} lines.", source.line, lines.len())
}

fn list(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let size = interpreter.preferences.list_size.map_or(u32::MAX, |size| size.try_into().unwrap_or(u32::MAX));
    let from = |first: u32| first..=first.saturating_add(size - 1);
    let up_to = |last: u32| last.saturating_sub(size - 1).max(1)..=last;
    let around = |line: u32| from(line.saturating_sub(size / 2).max(1));

    if text == "." {
        let main = interpreter.selection.get().program.and_then(|program| program.main.clone());
        let line = interpreter.selected_frame().map_or(main, |frame| frame.source);
        interpreter.point_at(line.as_ref());
    }
    let (centre, range) = match (text, split_at_comma(text)) {
        ("" | "+" | "." | "-", _) => {
            let centre = interpreter.default_line()?;
            let range = match (interpreter.listing.printed.clone(), text) {
                (None, "-") => up_to(around(centre.line).start() - 1),
                (None, _) => around(centre.line),
                (Some(printed), "-") => up_to(printed.start() - 1),
                (Some(printed), _) => from(printed.end().saturating_add(1)),
            };
            ensure!(!range.is_empty(), "Already at the start of {}.", centre.file.name);
            (centre, range)
        }
        (_, Some((first, last))) if first.trim().is_empty() => {
            find_line(interpreter, last, None).map(|last| (last.clone(), up_to(last.line)))?
        }
        (_, Some((first, last))) => {
            let first = find_line(interpreter, first, None)?;
            let range = match last.trim() {
                "" => from(first.line),
                last => first.line..=find_line(interpreter, last, Some(&first))?.line,
            };
            (first, range)
        }
        (_, None) => find_line(interpreter, text, None).map(|line| (line.clone(), around(line.line)))?,
    };
    print_lines(interpreter, centre, range)
}

/// A bare number is in the file of `base`, or else in the one last shown.
fn find_line(interpreter: &mut Interpreter, text: &str, base: Option<&SourceLine>) -> Result<SourceLine> {
    let base = base.cloned().map_or_else(|| interpreter.default_line(), Ok);
    let known_file = base.as_ref().ok().map(|base| base.file.clone());
    match (place::parse(text.trim(), || base)?, known_file) {
        (PlaceSpec::Line { file, line }, Some(known)) if file == known.name => {
            Ok(SourceLine { file: known, line })
        }
        (place, _) => interpreter.call(FindSource { focus: interpreter.selection.focus(), place }),
    }
}

fn print_lines(interpreter: &mut Interpreter, centre: SourceLine, range: RangeInclusive<u32>) -> Result<()> {
    let lines = interpreter.source_lines(&centre.file)?;
    let first = SourceLine { line: *range.start(), ..centre.clone() };
    ensure!(first.line as usize <= lines.len(), out_of_range(&first, &lines));
    for (text, number) in lines.iter().zip(1..).filter(|(_, number)| range.contains(number)) {
        interpreter.say(format!("{number}\t{text}"));
    }
    let last = (*range.end()).min(lines.len() as u32);
    let shown = SourceLine {
        line: if range.contains(&centre.line) { centre.line } else { first.line.midpoint(last) },
        ..centre
    };
    interpreter.point_at(Some(&shown));
    interpreter.listing.printed = Some(first.line..=last);
    Ok(())
}

enum Direction {
    Forward,
    Backward,
}

fn search(interpreter: &mut Interpreter, pattern: &str, direction: Direction) -> Result<()> {
    if !pattern.is_empty() {
        interpreter.listing.last_search = Some(parse_regex(pattern)?);
    }
    let regex =
        interpreter.listing.last_search.clone().context("Argument required (a regular expression).")?;
    let centre = interpreter.default_line()?;
    let start = interpreter.listing.printed.as_ref().map_or(centre.line, |printed| *printed.end());
    let lines = interpreter.source_lines(&centre.file)?;
    let mut matching =
        lines.iter().zip(1..).filter(|(text, _)| regex.is_match(text)).map(|(_, number)| number);
    let found = match direction {
        Direction::Forward => matching.find(|&number| number > start),
        Direction::Backward => matching.take_while(|&number| number < start).last(),
    };
    let line = found.context("Expression not found")?;
    print_lines(interpreter, SourceLine { line, ..centre }, line..=line)
}

fn parse_directories(list: &str) -> Result<Vec<PathBuf>> {
    // One directory with spaces in its name need not be quoted.
    let is_one = parse_path(list).is_ok_and(|path| path.is_dir());
    let words = if is_one { vec![list.into()] } else { shell_words::split(list)? };
    let names =
        words.iter().flat_map(|word| word.split(':')).filter(|name| !matches!(*name, "" | "$cdir" | "$cwd"));
    names.map(parse_absolute_path).collect()
}

fn add_directories(interpreter: &mut Interpreter, list: &str) -> Result<()> {
    let added = parse_directories(list)?;
    for missing in added.iter().filter(|directory| !directory.is_dir()) {
        interpreter.warn(format!("{} is not a directory.", missing.display()));
    }
    interpreter.change_settings(|settings| {
        settings.source_directories.retain(|directory| !added.is_empty() && !added.contains(directory));
        settings.source_directories.splice(..0, added);
    })?;
    if interpreter.is_typed() {
        directories_text(interpreter).map(|text| interpreter.say(text))?;
    }
    Ok(())
}

fn directories_text(interpreter: &mut Interpreter) -> Result<String> {
    let directories = interpreter.settings()?.source_directories;
    let list: String = directories.iter().map(|directory| format!("{}:", directory.display())).collect();
    Ok(format!("Source directories searched: {list}$cdir:$cwd"))
}

fn set_substitution(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let words: Option<[String; 2]> = shell_words::split(text)?.try_into().ok();
    let [from, to] = words.context("Usage: set substitute-path FROM TO")?;
    let (from, to) = (PathBuf::from(from), parse_path(&to).unwrap_or_default());
    interpreter.change_settings(|settings| {
        settings.source_substitutions.retain(|(known, _)| *known != from);
        settings.source_substitutions.push((from, to));
    })
}

fn unset_substitution(interpreter: &mut Interpreter, from: &str) -> Result<()> {
    let from = parse_path(from).ok();
    interpreter.change_settings(|settings| {
        settings.source_substitutions.retain(|(known, _)| from.as_ref().is_some_and(|from| from != known));
    })
}
