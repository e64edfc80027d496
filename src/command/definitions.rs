//! The commands and aliases that the user has defined.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use regex::{Captures, Regex};

use super::arguments::{outermost, required, take_flag};
use super::{Interpreter, script, table};

static PARAMETER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$arg(c|\d+)\b").unwrap());
/// In one call. A command that calls itself may multiply its argument each time.
const MOST_FILLED_IN: usize = 16 << 20;

/// Clones share one set, so that a completer sees new names.
#[derive(Clone, Default)]
pub struct Definitions(Arc<Mutex<Defined>>);

#[derive(Default)]
struct Defined {
    commands: BTreeMap<String, UserCommand>,
    aliases: BTreeMap<String, String>,
    /// A hook does not trigger itself.
    running_hooks: HashSet<String>,
}

#[derive(Clone, Default)]
struct UserCommand {
    body: Vec<String>,
    help: Vec<String>,
}

impl Definitions {
    fn lock(&self) -> MutexGuard<'_, Defined> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn names(&self) -> Vec<String> {
        let defined = self.lock();
        defined.commands.keys().chain(defined.aliases.keys()).cloned().collect()
    }

    pub fn help(&self, name: &str) -> Option<String> {
        let defined = self.lock();
        let documented = |command: &UserCommand| match command.help.is_empty() {
            true => "User-defined.".into(),
            false => command.help.join("\n"),
        };
        let aliased = || defined.aliases.get(name).map(|command| format!("An alias of `{command}`."));
        defined.commands.get(name).map(documented).or_else(aliased)
    }

    pub fn expand_alias(&self, line: &str) -> String {
        let (word, rest) = table::split_word(line);
        self.lock().aliases.get(word).map_or(line.into(), |command| format!("{command} {rest}"))
    }

    /// If `line` calls a user's command, its lines.
    pub fn body_for(&self, line: &str) -> Option<Vec<String>> {
        let (word, _) = table::split_word(line);
        let commands = &self.lock().commands;
        let abbreviated: Vec<_> = commands.iter().filter(|(name, _)| name.starts_with(word)).collect();
        let command = match (commands.get(word), &abbreviated[..]) {
            (Some(command), _) => command,
            (None, &[(_, command)]) if !word.is_empty() && table::find(word).is_err() => command,
            _ => return None,
        };
        Some(command.body.clone())
    }
}

/// Fills the arguments of `call` into the lines of the command that it calls.
pub fn with_arguments(body: &[String], call: &str) -> Result<Vec<String>> {
    let (name, rest) = table::split_word(call);
    let arguments = split_arguments(rest);
    let fill = |parameter: &Captures| argument_for(parameter, &arguments);
    let mut filled = 0;
    for parameter in body.iter().flat_map(|line| PARAMETER.captures_iter(line)) {
        filled += fill(&parameter).len();
        ensure!(
            filled <= MOST_FILLED_IN,
            "The arguments of \"{name}\" fill in over {} MiB.",
            MOST_FILLED_IN >> 20
        );
    }
    Ok(body.iter().map(|line| PARAMETER.replace_all(line, fill).into()).collect())
}

/// Words, of which quoted or bracketed parts may hold spaces. The quotes stay, for C's strings.
fn split_arguments(text: &str) -> Vec<&str> {
    text.split(outermost("()[]", char::is_whitespace)).filter(|word| !word.is_empty()).collect()
}

/// An argument that was not given stays as written: its line may be in a branch that is not taken.
fn argument_for(parameter: &Captures, arguments: &[&str]) -> String {
    match parameter[1].parse::<usize>() {
        Ok(index) => arguments.get(index).unwrap_or(&&parameter[0]).to_string(),
        Err(_) => arguments.len().to_string(),
    }
}

impl Interpreter {
    /// Runs the user's command `name`, if there is one.
    pub(super) fn run_hook(&mut self, name: &str) -> Result<()> {
        let Some(hook) = self.definitions.lock().commands.get(name).cloned() else { return Ok(()) };
        if !self.definitions.lock().running_hooks.insert(name.into()) {
            return Ok(());
        }
        let result = self.run_block_regardless(hook.body);
        self.definitions.lock().running_hooks.remove(name);
        result
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_word = table::split_word(required(name, "a name")?).0 == name && !name.starts_with(['!', '|']);
    ensure!(is_word, "\"{name}\" cannot be a command's name; use letters, digits, - and _.");
    ensure!(table::children("").all(|command| command.name != name), "Command \"{name}\" is built-in.");
    Ok(())
}

pub fn define(interpreter: &mut Interpreter, name: &str) -> Result<()> {
    check_name(name)?;
    if interpreter.definitions.help(name).is_some() {
        interpreter.confirm(&format!("Redefine command \"{name}\"?"))?;
    }
    let body = interpreter.read_block(&format!("Type commands for definition of \"{name}\"."))?;
    let mut defined = interpreter.definitions.lock();
    defined.aliases.remove(name);
    defined.commands.entry(name.into()).or_default().body = body;
    Ok(())
}

pub fn document(interpreter: &mut Interpreter, name: &str) -> Result<()> {
    let known = interpreter.definitions.lock().commands.get(required(name, "a name")?).cloned();
    let command = known.with_context(|| format!("\"{name}\" is not a command that you defined."))?;
    let help = interpreter.read_text_block(&format!("Type documentation for \"{name}\"."))?;
    interpreter.definitions.lock().commands.insert(name.into(), UserCommand { help, ..command });
    Ok(())
}

pub fn show(interpreter: &mut Interpreter, wanted: &str) -> Result<()> {
    let mut commands = interpreter.definitions.lock().commands.clone();
    commands.retain(|name, _| wanted.is_empty() || name == wanted);
    ensure!(wanted.is_empty() || !commands.is_empty(), "\"{wanted}\" is not a command that you defined.");
    for (name, command) in commands {
        let body: String = script::indented(&command.body, 2).map(|line| line + "\n").collect();
        interpreter.say(format!("User command \"{name}\":\n{body}"));
    }
    Ok(())
}

pub fn alias(interpreter: &mut Interpreter, mut text: &str) -> Result<()> {
    take_flag(&mut text, "-a");
    take_flag(&mut text, "--");
    let (name, command) = text.split_once('=').context("Usage: alias NAME = COMMAND [ARGUMENTS]")?;
    let (name, command) = (name.trim(), interpreter.definitions.expand_alias(command.trim()));
    check_name(name)?;
    ensure!(interpreter.definitions.help(name).is_none(), "Alias already exists: {name}");
    let exists = interpreter.definitions.body_for(&command).is_some() || table::find(&command).is_ok();
    ensure!(exists, "Invalid command to alias to: {command}");
    interpreter.definitions.lock().aliases.insert(name.into(), command.trim().into());
    Ok(())
}
