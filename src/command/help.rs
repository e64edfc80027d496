//! `help`, `apropos` and the reference, all made from the table.

use anyhow::{Result, ensure};

use super::arguments::{parse_regex, required};
use super::entry::{Action, Command};
use super::{AREAS, Interpreter, gdb_only, table};
use crate::text::{Role, Text};

const WIDTH: usize = 79;

pub fn help(interpreter: &mut Interpreter, topic: &str) -> Result<()> {
    let areas: Vec<_> = AREAS.iter().filter(|area| area.name == topic || topic == "all").collect();
    if topic.is_empty() {
        overview(interpreter);
    } else if let Some(help) = interpreter.definitions.help(topic) {
        interpreter.say(help);
    } else if areas.is_empty() {
        match table::find(topic) {
            Ok((command, _)) => explain(interpreter, command),
            Err(_) if gdb_only::knows(topic) => gdb_only::answer(interpreter, topic)?,
            Err(error) => return Err(error),
        }
    }
    for area in areas {
        interpreter.say(Text::styled(Role::Heading, format!("{}:", area.title)));
        table::in_area(area).for_each(|command| interpreter.say(summary(command)));
    }
    Ok(())
}

fn overview(interpreter: &mut Interpreter) {
    interpreter.say("The commands are gdb's, and may be abbreviated.  The areas:\n");
    for area in AREAS {
        interpreter.say(Text::styled(Role::Heading, area.name).plain(" -- ").plain(area.title));
    }
    interpreter.say("\nType \"help AREA\", \"help COMMAND\" or \"help all\"; \"apropos WORD\" searches.");
}

fn explain(interpreter: &mut Interpreter, command: &Command) {
    interpreter.say(Text::styled(Role::Heading, format!("{} {}", command.name, command.usage).trim_end()));
    command.help.lines().for_each(|paragraph| interpreter.say(wrapped(paragraph)));
    if !command.aliases.is_empty() {
        interpreter.say(format!("Also spelled: {}.", other_spellings(command).join(", ")));
    }
    if table::children(command.name).next().is_some() {
        interpreter.say("");
        list_sub_commands(interpreter, command.name);
    }
}

pub fn list_sub_commands(interpreter: &mut Interpreter, parent: &str) {
    interpreter.say(format!("List of {parent} subcommands:"));
    let descendants = documented().filter(|command| command.name.starts_with(&format!("{parent} ")));
    descendants.for_each(|command| interpreter.say(summary(command)));
}

pub fn apropos(interpreter: &mut Interpreter, pattern: &str) -> Result<()> {
    parse_regex(required(pattern, "a regular expression")?)?;
    let regex = parse_regex(&format!("(?i){pattern}"))?;
    // Each `show` has a `set` with the same help.
    let commands = documented().filter(|command| !matches!(command.action, Action::Show(_)));
    let found: Vec<_> =
        commands.filter(|command| regex.is_match(command.name) || regex.is_match(command.help)).collect();
    ensure!(!found.is_empty(), "No command's name or help matches \"{pattern}\".");
    found.into_iter().for_each(|command| interpreter.say(summary(command)));
    Ok(())
}

fn documented() -> impl Iterator<Item = &'static Command> {
    table::all().filter(|command| !command.help.is_empty())
}

fn summary(command: &Command) -> Text {
    Text::styled(Role::Heading, command.name).plain(" -- ").plain(command.summary())
}

fn other_spellings(command: &Command) -> Vec<String> {
    command.aliases.iter().map(|alias| format!("{} {alias}", command.split_name().0).trim().into()).collect()
}

fn wrapped(paragraph: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in paragraph.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use expect_test::expect_file;

    use super::*;

    const INTRODUCTION: &str = "\
# Commands

<!-- Generated from the table in src/command by `UPDATE_EXPECT=1 cargo test --lib reference`. -->

Each word of a command may be cut to any unique prefix. Enter on an empty line repeats the commands marked ↵.
Each `set` of a setting has a matching `show`. [The command line](reference/command-line.md) covers flags, scripts and JSON.
";

    fn reference_row(command: &Command) -> String {
        let code = |text: &str| format!("`{}`", text.trim());
        let spellings: Vec<_> = other_spellings(command).iter().map(|spelling| code(spelling)).collect();
        let repeats = if command.repeat == crate::command::entry::Repeat::Nothing { "" } else { " ↵" };
        let synopsis = code(&format!("{} {}", command.name, command.usage)) + repeats;
        let cells = [synopsis, spellings.join(", "), command.help.replace('\n', " ")];
        format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
    }

    #[test]
    fn the_reference_is_current() {
        let chapters = AREAS.iter().map(|area| {
            let rows: String = table::in_area(area).map(reference_row).collect();
            format!("\n## {}\n\n| Command | Also | What it does |\n|---|---|---|\n{rows}", area.title)
        });
        let reference = INTRODUCTION.to_string() + &chapters.collect::<String>();
        expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md")].assert_eq(&reference);
    }

    #[test]
    fn every_command_has_help_and_spellings_of_its_own() {
        let mut spellings = HashSet::new();
        for command in AREAS.iter().flat_map(table::in_area) {
            assert!(command.summary().ends_with('.'), "{} needs a summary", command.name);
            for spelling in other_spellings(command).into_iter().chain([command.name.into()]) {
                assert!(spellings.insert(spelling.clone()), "{spelling} is in the table twice");
            }
        }
    }
}
