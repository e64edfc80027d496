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

static CHILDREN: LazyLock<BTreeMap<&str, Vec<&Command>>> = LazyLock::new(|| {
    let mut children = BTreeMap::<_, Vec<_>>::new();
    all().for_each(|command| children.entry(command.split_name().0).or_default().push(command));
    children
});

/// The commands that each release added, oldest first, with a blank line between releases.
const RELEASED: &str = include_str!("released.txt");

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
    CHILDREN.get(parent).into_iter().flatten().copied()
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
        None => {
            let all: Vec<_> =
                children(parent).filter(|command| spellings(command).any(|s| s.starts_with(word))).collect();
            oldest(&all).map_or(all, |command| vec![command])
        }
    }
}

/// An abbreviation keeps its meaning when a later command begins the same way: `wa` stays `watch`.
fn oldest(candidates: &[&'static Command]) -> Option<&'static Command> {
    let of_release = |names: &str| {
        let is_in = |command: &&Command| names.lines().any(|name| name == command.name);
        Some(candidates.iter().copied().filter(is_in).collect::<Vec<_>>()).filter(|found| !found.is_empty())
    };
    match candidates {
        [_, _, ..] => {
            RELEASED.split("\n\n").find_map(of_release).filter(|found| found.len() == 1).map(|found| found[0])
        }
        _ => None,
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
        // A word twice as long as a name is no slip of the finger, and slow to compare.
        let comparable = children(parent).filter(|child| word.len() <= 2 * child.split_name().1.len());
        let distances =
            comparable.map(|child| (strsim::osa_distance(word, child.split_name().1), child.name));
        match distances.min() {
            Some((distance, name)) if distance <= word.len().div_ceil(4) && word.len() > 2 => {
                write!(formatter, "  Did you mean \"{name}\"?")
            }
            _ => Ok(()),
        }
    }
}

impl std::error::Error for Undefined {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_released_command_keeps_its_name_and_its_abbreviations() {
        let mut released = Vec::new();
        for release in RELEASED.split("\n\n") {
            released.extend(release.lines().map(|name| &TABLE[name]));
            assert_abbreviations_hold(&released);
        }
    }

    fn assert_abbreviations_hold(released: &[&Command]) {
        for command in released {
            let (parent, word) = command.split_name();
            for prefix in (1..=word.len()).map(|length| &word[..length]) {
                let is_rival = |other: &&&Command| {
                    let mut spellings = other.aliases.iter().copied().chain([other.split_name().1]);
                    other.split_name().0 == parent && spellings.any(|spelling| spelling.starts_with(prefix))
                };
                if released.iter().filter(is_rival).count() == 1 {
                    let found: Vec<_> = matches(parent, prefix).iter().map(|found| found.name).collect();
                    assert_eq!(found, [command.name], "for {prefix:?}");
                }
            }
        }
    }
}
