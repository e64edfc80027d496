//! The program, what it is started with, and its process.

use std::env;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use wavebreak_api::request::{Detach, Kill, ListModules, LoadProgram};
use wavebreak_api::{Event, Failure, Origin, ProgramInfo};

use super::Interpreter;
use super::arguments::{parse_path, parse_regex, required};
use super::describe::{self, Table};
use super::entry::{Area, Command, Completion, Setting};
use crate::text::{Role, Text};

pub const AREA: Area =
    Area { name: "files", title: "The program and its process", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("file", "PROGRAM", |interpreter, path| load(interpreter, &parse_path(path)?))
        .completes(Completion::Path)
        .help("Choose the program to debug."),
    Command::new("kill", "", kill).aliases(&["k"]).help("End the program."),
    Command::new("cd", "[DIRECTORY]", change_directory)
        .completes(Completion::Path)
        .help("Change the debugger's working directory, which the program starts in."),
    Command::new("pwd", "", show_directory).help("Print the debugger's working directory."),
    Command::new("set environment", "NAME[=VALUE]", set_environment)
        .help("Give the program an environment variable."),
    Command::new("unset environment", "[NAME]", unset_environment)
        .help("Keep an environment variable, or all of them, from the program."),
    Command::new("show environment", "[NAME]", show_environment)
        .help("Print the environment that the program gets."),
    Command::new("tty", "[TERMINAL]", set_terminal)
        .completes(Completion::Path)
        .help("Short for `set inferior-tty`."),
    Command::new("info program", "", show_process)
        .help("Say whether the program is running, and why it stopped."),
    Command::new("info sharedlibrary", "[REGEX]", list_libraries)
        .aliases(&["dll"])
        .help("List the loaded libraries and GPU code objects."),
];

const SETTINGS: &[Setting] = &[
    Setting {
        name: "args",
        usage: "[ARGUMENTS]",
        help: "The program's arguments, as a shell would read them.",
        set: |interpreter, arguments| {
            interpreter.launch.arguments = arguments.into();
            Ok(())
        },
        show: |interpreter| {
            let arguments = &interpreter.launch.arguments;
            Ok(format!("Argument list to give program being debugged when it is started is \"{arguments}\"."))
        },
    },
    Setting {
        name: "cwd",
        usage: "[DIRECTORY]",
        help: "The directory that the program starts in; the debugger's own at first.",
        set: |interpreter, directory| {
            interpreter.launch.directory = parse_path(directory).ok();
            Ok(())
        },
        show: |interpreter| match &interpreter.launch.directory {
            Some(directory) => Ok(format!("The program starts in \"{}\".", directory.display())),
            None => Ok("The program starts in the debugger's working directory.".into()),
        },
    },
    Setting {
        name: "inferior-tty",
        usage: "[TERMINAL]",
        help: "Another terminal for the program's input and output.",
        set: set_terminal,
        show: |interpreter| {
            let terminal = interpreter.launch.terminal.clone().unwrap_or_default();
            Ok(format!("Terminal for future runs of program being debugged is \"{}\".", terminal.display()))
        },
    },
];

impl Interpreter {
    /// Ends the live process, if there is one and the user agrees, without announcing its end.
    /// One that we did not start is let go instead.
    pub(super) fn discard_process(&mut self, question: &str) -> Result<()> {
        let Some((process, _)) = self.selection.get().process else { return Ok(()) };
        match self.selection.get().origin {
            Origin::Launched => {
                self.confirm(question)?;
                self.engine.call(Kill { process })?;
            }
            Origin::Attached => {
                self.confirm(&format!("Inferior {process} will be detached. Go on?"))?;
                self.engine.call(Detach { process })?;
            }
            Origin::Core => self.engine.call(Detach { process })?,
        }
        while self.events.try_recv().is_ok_and(|unread| !matches!(unread.event, Event::Exited { .. })) {}
        self.forget_process();
        Ok(())
    }

    pub(super) fn use_program(&mut self, program: ProgramInfo) {
        self.listing = Default::default();
        self.point_at(program.main.as_ref());
        self.selection.update(|selected| selected.program = Some(Arc::new(program)));
    }
}

pub fn load(interpreter: &mut Interpreter, path: &Path) -> Result<()> {
    interpreter.discard_process("A program is being debugged already. Kill it and change the file?")?;
    let program = interpreter.call(LoadProgram { path: path.into() })?;
    if interpreter.is_typed() {
        interpreter.say(Text::from("Reading symbols from ").with(Role::File, path.display()).plain("..."));
        if !program.has_debug_info {
            interpreter.say(format!("(No debugging symbols found in {})", path.display()));
        }
    }
    interpreter.use_program(program);
    Ok(())
}

fn kill(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let (process, _) = interpreter.selection.get().process.ok_or(Failure::NoProcess)?;
    interpreter.confirm("Kill the program being debugged?")?;
    Ok(interpreter.engine.call(Kill { process })?)
}

fn change_directory(interpreter: &mut Interpreter, directory: &str) -> Result<()> {
    let directory = parse_path(if directory.is_empty() { "~" } else { directory })?;
    env::set_current_dir(&directory).with_context(|| directory.display().to_string())?;
    if interpreter.is_typed() { show_directory(interpreter, "") } else { Ok(()) }
}

fn show_directory(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let directory = env::current_dir().context("Cannot name the working directory")?;
    interpreter.say(Text::from("Working directory ").with(Role::File, directory.display()).plain("."));
    Ok(())
}

fn set_terminal(interpreter: &mut Interpreter, terminal: &str) -> Result<()> {
    interpreter.launch.terminal = parse_path(terminal).ok();
    Ok(())
}

fn set_environment(interpreter: &mut Interpreter, assignment: &str) -> Result<()> {
    let end = assignment.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(assignment.len());
    let (name, rest) =
        (required(&assignment[..end], "environment variable to set")?, assignment[end..].trim());
    let value = rest.strip_prefix('=').unwrap_or(rest).trim_start();
    change_environment(interpreter, name.into(), Some(value.into()));
    Ok(())
}

fn unset_environment(interpreter: &mut Interpreter, name: &str) -> Result<()> {
    if !name.is_empty() {
        change_environment(interpreter, name.into(), None);
        return Ok(());
    }
    interpreter.confirm("Delete all environment variables?")?;
    interpreter.launch.environment = own_environment().map(|(name, _)| (name, None)).collect();
    Ok(())
}

fn change_environment(interpreter: &mut Interpreter, name: String, value: Option<String>) {
    interpreter.launch.environment.retain(|(changed, _)| *changed != name);
    interpreter.launch.environment.push((name, value));
}

fn own_environment() -> impl Iterator<Item = (String, String)> {
    env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
}

fn show_environment(interpreter: &mut Interpreter, wanted: &str) -> Result<()> {
    let changes = interpreter.launch.environment.clone();
    let kept = own_environment().filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
    let mut variables =
        kept.chain(changes.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))));
    if wanted.is_empty() {
        variables.for_each(|(name, value)| interpreter.say(format!("{name}={value}")));
        return Ok(());
    }
    interpreter.say(match variables.find(|(name, _)| name == wanted) {
        Some((name, value)) => format!("{name} = {value}"),
        None => format!("Environment variable \"{wanted}\" not defined."),
    });
    Ok(())
}

fn show_process(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let Some(stop) = interpreter.selection.get().stop else {
        interpreter.say("The program being debugged is not being run.");
        return Ok(());
    };
    let image = match interpreter.selection.get().origin {
        Origin::Launched => "running image of child",
        Origin::Attached => "running image of attached",
        Origin::Core => "core file of",
    };
    interpreter.say(format!("\tUsing the {image} {}.", stop.task.target_id()));
    interpreter.say(format!("Program stopped at {}.\nIt stopped {}.", stop.frame.pc, stop.reason.cause()));
    Ok(())
}

fn list_libraries(interpreter: &mut Interpreter, pattern: &str) -> Result<()> {
    let regex = parse_regex(pattern)?;
    let mut modules = interpreter.call(ListModules {})?;
    // The first module is the program itself.
    modules = modules.into_iter().skip(1).filter(|module| regex.is_match(&module.name)).collect();
    let mut table =
        Table::new(&["From               ", "To                 ", "Syms Read  ", "Shared Object Library"]);
    for module in &modules {
        table.row([
            describe::padded_address(module.text_start),
            describe::padded_address(module.text_end),
            if module.has_debug_info { "Yes" } else { "Yes (*)" }.into(),
            Text::styled(Role::File, &module.name),
        ]);
    }
    let when_empty = match pattern {
        "" => "No shared libraries loaded at this time.",
        _ => "No shared libraries matched.",
    };
    interpreter.say_table(table, when_empty);
    if modules.iter().any(|module| !module.has_debug_info) {
        interpreter.say("(*): Shared library is missing debugging information.");
    }
    Ok(())
}
