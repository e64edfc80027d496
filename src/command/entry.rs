//! Commands and settings as data. Each area's file lists its own in an [`Area`].

use anyhow::Result;
use wavebreak_api::Focus;

use super::Interpreter;
use crate::text::Text;

/// Carries out a command, given the trimmed text after its name.
pub type Handler = fn(&mut Interpreter, &str) -> Result<()>;

/// Gives what a command prints without arguments at each focus of one process, sooner than running it at each
/// would. Where it gives `None`, the command is run as usual.
pub type AtOnce = fn(&mut Interpreter, &[Focus]) -> Vec<Option<Text>>;

/// A chapter of `help` and of the reference.
pub struct Area {
    /// The word after `help`.
    pub name: &'static str,
    pub title: &'static str,
    pub commands: &'static [Command],
    pub settings: &'static [Setting],
}

#[derive(Clone, Copy)]
pub struct Command {
    /// In full, such as `info breakpoints`. Each word may be typed as any unique prefix.
    pub name: &'static str,
    /// Other spellings of the last word. They win over prefixes: `s` is `step`.
    pub aliases: &'static [&'static str],
    /// The arguments, such as `[PLACE] [if CONDITION]`.
    pub usage: &'static str,
    /// The first line is a summary that stands alone.
    pub help: &'static str,
    pub completion: Completion,
    pub repeat: Repeat,
    /// The lines after it, up to `end`, belong to it.
    pub opens_block: bool,
    pub action: Action,
    /// For `thread apply` and its like.
    pub at_once: Option<AtOnce>,
}

#[derive(Clone, Copy)]
pub enum Action {
    Run(Handler),
    /// Only leads to its sub-commands.
    Prefix,
    Show(&'static Setting),
}

/// What a command's arguments are completed from.
#[derive(Clone, Copy)]
pub enum Completion {
    Nothing,
    Command,
    Expression,
    Place,
    Path,
    Words(&'static [&'static str]),
}

/// What an empty line does after the command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    Nothing,
    Same,
    /// Carries on from where it ended, as `list` and `x` do.
    WithoutArguments,
}

impl Command {
    pub const fn new(name: &'static str, usage: &'static str, handler: Handler) -> Command {
        Command { usage, action: Action::Run(handler), ..Command::prefix(name) }
    }

    /// A prefix needs an entry only to have aliases or help of its own.
    pub const fn prefix(name: &'static str) -> Command {
        Command {
            name,
            aliases: &[],
            usage: "",
            help: "",
            completion: Completion::Nothing,
            repeat: Repeat::Nothing,
            opens_block: false,
            action: Action::Prefix,
            at_once: None,
        }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Command {
        Command { aliases, ..self }
    }

    pub const fn help(self, help: &'static str) -> Command {
        Command { help, ..self }
    }

    pub const fn completes(self, completion: Completion) -> Command {
        Command { completion, ..self }
    }

    pub const fn repeats(self) -> Command {
        Command { repeat: Repeat::Same, ..self }
    }

    pub const fn repeats_without_arguments(self) -> Command {
        Command { repeat: Repeat::WithoutArguments, ..self }
    }

    pub const fn opens_block(self) -> Command {
        Command { opens_block: true, ..self }
    }

    pub const fn at_once(self, at_once: AtOnce) -> Command {
        Command { at_once: Some(at_once), ..self }
    }

    /// The name without its last word, and that word.
    pub fn split_name(&self) -> (&'static str, &'static str) {
        self.name.rsplit_once(' ').unwrap_or(("", self.name))
    }

    pub fn summary(&self) -> &'static str {
        self.help.lines().next().unwrap_or_default()
    }
}

/// Gives both `set NAME` and `show NAME`.
pub struct Setting {
    pub name: &'static str,
    /// The values that it takes. Plain words between `|`, as in `on|off`, are also its completions.
    pub usage: &'static str,
    pub help: &'static str,
    pub set: Handler,
    /// The sentence that `show` prints.
    pub show: fn(&mut Interpreter) -> Result<String>,
}

/// A [`Setting`] that is on or off, and is kept in a field of the interpreter. `$subject` is what `show` calls it.
macro_rules! switch {
    ($name:literal, $($field:ident).+, $subject:literal, $help:literal) => {
        $crate::command::entry::Setting {
            name: $name,
            usage: "on|off",
            help: $help,
            set: |interpreter, value| {
                $crate::command::arguments::parse_switch(value).map(|on| interpreter.$($field).+ = on)
            },
            show: |interpreter| {
                Ok(format!("{} is {}.", $subject, $crate::command::arguments::on_off(interpreter.$($field).+)))
            },
        }
    };
}

/// As [`switch`], for a count that may be unlimited.
macro_rules! limit {
    ($name:literal, $($field:ident).+, $subject:literal, $help:literal) => {
        $crate::command::entry::Setting {
            name: $name,
            usage: "N|unlimited",
            help: $help,
            set: |interpreter, value| {
                $crate::command::arguments::parse_limit(value).map(|limit| interpreter.$($field).+ = limit)
            },
            show: |interpreter| {
                let limit = $crate::command::arguments::limit_text(interpreter.$($field).+);
                Ok(format!("{} is {limit}.", $subject))
            },
        }
    };
}

pub(super) use {limit, switch};
