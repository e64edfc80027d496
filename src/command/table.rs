//! The table of all commands, and finding the one that a line names.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};

use super::AREAS;
use super::entry::{Action, Area, Command, Completion, Setting};

static TABLE: LazyLock<BTreeMap<&str, Command>> = LazyLock::new(|| {
    let commands = AREAS.iter().flat_map(|area| area.commands).copied();
    let settings = AREAS.iter().flat_map(|area| area.settings).flat_map(set_and_show);
    let mut table: BTreeMap<_, _> = commands.chain(settings).map(|command| (command.name, command)).collect();
    for name in table.keys().copied().collect::<Vec<_>>() {
        for (end, _) in name.match_indices(' ') {
            table.entry(&name[..end]).or_insert(Command::prefix(&name[..end]));
        }
    }
    table
});

fn set_and_show(setting: &'static Setting) -> [Command; 2] {
    let named = |verb: &str| &*format!("{verb} {}", setting.name).leak();
    let words = setting.usage.split('|').filter(|word| word.chars().all(|c| c.is_lowercase() || c == '-'));
    let completion = Completion::Words(words.collect::<Vec<_>>().leak());
    [
        Command::new(named("set"), setting.usage, setting.set).help(setting.help).completes(completion),
        Command { action: Action::Show(setting), ..Command::prefix(named("show")).help(setting.help) },
    ]
}

/// Every command, by name.
pub fn all() -> impl Iterator<Item = &'static Command> {
    TABLE.values()
}

/// The `set` commands of an area's settings stand for their `show` too.
pub fn in_area(area: &Area) -> impl Iterator<Item = &'static Command> {
    let commands = area.commands.iter().map(|command| command.name.to_string());
    let settings = area.settings.iter().map(|setting| format!("set {}", setting.name));
    commands.chain(settings).map(|name| &TABLE[name.as_str()])
}

/// The sub-commands of `parent`; the top-level commands for `""`.
pub fn children(parent: &str) -> impl Iterator<Item = &'static Command> {
    all().filter(move |command| command.split_name().0 == parent)
}

/// The command that `line` begins with, and its arguments.
pub fn find(line: &str) -> Result<(&'static Command, &str)> {
    let (word, mut rest) = split_word(line);
    let mut command = match matches("", word)[..] {
        [command] => command,
        ref candidates => return Err(no_single_match("", line, candidates)),
    };
    loop {
        let (word, after) = split_word(rest);
        let candidates = matches(command.name, word);
        let is_prefix = matches!(command.action, Action::Prefix);
        match candidates[..] {
            _ if rest.is_empty() => return Ok((command, rest)),
            // `set s = 1` and `set p->x = 1` assign, whatever settings there are.
            _ if !is_prefix && reads_as_expression(&rest[word.len()..], word, &candidates) => {
                return Ok((command, rest));
            }
            [child] => (command, rest) = (child, after),
            [] if !is_prefix => return Ok((command, rest)),
            _ => return Err(no_single_match(command.name, rest, &candidates)),
        }
    }
}

fn reads_as_expression(after: &str, word: &str, candidates: &[&Command]) -> bool {
    let spelled_out = candidates.iter().any(|command| command.split_name().1 == word);
    let joined = after.starts_with(|c: char| !c.is_whitespace());
    joined || !spelled_out && after.trim_start().starts_with('=')
}

/// A line's first command word, and the trimmed rest.
pub fn split_word(line: &str) -> (&str, &str) {
    let line = line.trim();
    let end = match line.starts_with(['!', '|']) {
        true => 1,
        false => line.find(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_')).unwrap_or(line.len()),
    };
    (&line[..end], line[end..].trim_start())
}

/// The one child of `parent` spelled `word`, or else all that it abbreviates.
pub fn matches(parent: &str, word: &str) -> Vec<&'static Command> {
    if word.is_empty() {
        return Vec::new();
    }
    let spellings = |command: &Command| command.aliases.iter().copied().chain([command.split_name().1]);
    match children(parent).find(|command| spellings(command).any(|spelling| spelling == word)) {
        Some(exact) => vec![exact],
        None => children(parent).filter(|command| spellings(command).any(|s| s.starts_with(word))).collect(),
    }
}

fn no_single_match(parent: &'static str, typed: &str, candidates: &[&Command]) -> anyhow::Error {
    if candidates.is_empty() {
        let word = typed.split_whitespace().next().unwrap_or_default();
        return Undefined { parent, word: word.into() }.into();
    }
    let kind = format!("{parent} command");
    let names: Vec<_> = candidates.iter().map(|command| command.split_name().1).collect();
    anyhow!("Ambiguous {} \"{typed}\": {}.", kind.trim(), names.join(", "))
}

/// No sub-command of `parent` begins with `word`.
#[derive(Debug)]
pub struct Undefined {
    parent: &'static str,
    word: String,
}

impl fmt::Display for Undefined {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Undefined { parent, word } = self;
        let (kind, help) = (format!("{parent} command"), format!("help {parent}"));
        write!(formatter, "Undefined {}: \"{word}\".  Try \"{}\".", kind.trim(), help.trim())?;
        let distances =
            children(parent).map(|child| (strsim::osa_distance(word, child.split_name().1), child.name));
        match distances.min() {
            Some((distance, name)) if distance <= word.len().div_ceil(4) && word.len() > 2 => {
                write!(formatter, "  Did you mean \"{name}\"?")
            }
            _ => Ok(()),
        }
    }
}

impl std::error::Error for Undefined {}
