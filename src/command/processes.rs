//! Forks, and the processes that come of them.

use anyhow::{Context, Result};
use wavebreak_api::request::{DescribeProcess, Detach, ListProcesses, SelectProcess};
use wavebreak_api::{Failure, Mapping, ProcessDetails, ProcessId};

use super::Interpreter;
use super::arguments::{on_off, parse_choice, parse_switch, required};
use super::describe::{self, Table};
use super::entry::{Area, Command, Setting};
use crate::text::one_line;

pub const AREA: Area = Area { name: "processes", title: "Processes", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("info inferiors", "", list).help("List the processes."),
    Command::new("info proc", "", summarise)
        .help("Print the process's id, command line, directory and program."),
    Command::new("info proc mappings", "", list_mappings)
        .help("List what the process has mapped into memory."),
    Command::new("inferior", "N", select).help(
        "Debug another process.\nWith `follow-children` all run together; otherwise the others stay stopped.",
    ),
    Command::new("detach", "", detach).help("Let the process run on without the debugger."),
];

const SETTINGS: &[Setting] = &[
    Setting {
        name: "follow-children",
        usage: "on|off",
        help: "Debug every process that the program starts, as for a launcher or a shell script.\n\
               Breakpoints apply to all, and all stop when one does. Only signals that are faults stop them.",
        set: |interpreter, value| {
            let follows = parse_switch(value)?;
            interpreter.change_settings(|settings| settings.follow_children = follows)
        },
        show: |interpreter| {
            Ok(format!("Following children is {}.", on_off(interpreter.naming().is_qualified)))
        },
    },
    Setting {
        name: "follow-fork-mode",
        usage: "parent|child",
        help: "Which process is debugged after a fork.",
        set: |interpreter, mode| {
            let child = parse_choice(mode, &[("parent", false), ("child", true)])?;
            interpreter.change_settings(|settings| settings.follow_fork_child = child)
        },
        show: |interpreter| {
            let mode = if interpreter.settings()?.follow_fork_child { "child" } else { "parent" };
            Ok(format!("Debugger response to a program call of fork or vfork is \"{mode}\"."))
        },
    },
    Setting {
        name: "detach-on-fork",
        usage: "on|off",
        help: "Whether the other process runs free after a fork.\nIf not, it stays stopped until `inferior` selects it.",
        set: |interpreter, value| {
            let detaches = parse_switch(value)?;
            interpreter.change_settings(|settings| settings.hold_forks = !detaches)
        },
        show: |interpreter| {
            let detaches = on_off(!interpreter.settings()?.hold_forks);
            Ok(format!("Whether wavebreak will detach the child of a fork is {detaches}."))
        },
    },
    Setting {
        name: "follow-exec-mode",
        usage: "same|new",
        help: "Whether a process gets a new inferior number when it executes another program.",
        set: |interpreter, mode| {
            let new = parse_choice(mode, &[("same", false), ("new", true)])?;
            interpreter.change_settings(|settings| settings.new_inferior_on_exec = new)
        },
        show: |interpreter| {
            let mode = if interpreter.settings()?.new_inferior_on_exec { "new" } else { "same" };
            Ok(format!("Follow exec mode is \"{mode}\"."))
        },
    },
];

fn list(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let selected = interpreter.selection.get();
    let mut table = Table::new(&[" ", "Num ", "Description      ", "Executable"]);
    for process in interpreter.call(ListProcesses {})? {
        let mark = describe::current_mark(selected.process.is_some_and(|(id, _)| id == process.id));
        table.row([
            mark,
            process.id.to_string(),
            format!("process {}", process.pid),
            one_line(&process.program.to_string_lossy()).into(),
        ]);
    }
    if table.is_empty() {
        let program = selected
            .program
            .map(|program| one_line(&program.path.to_string_lossy()).into())
            .unwrap_or_default();
        table.row([describe::current_mark(true), "1".into(), "<null>".into(), program]);
    }
    interpreter.say(table);
    Ok(())
}

/// Says which process it is, and gives the rest.
fn introduce(interpreter: &mut Interpreter) -> Result<ProcessDetails> {
    let (process, pid) = interpreter.selection.get().process.context("No current process: use \"run\".")?;
    interpreter.say(format!("process {pid}"));
    interpreter.call(DescribeProcess { process })
}

fn summarise(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    anyhow::ensure!(text.is_empty(), "Usage: info proc [mappings]");
    let ProcessDetails { command_line, directory, program, .. } = introduce(interpreter)?;
    let (directory, program) = (directory.to_string_lossy(), program.to_string_lossy());
    for (name, value) in [("cmdline", &*command_line), ("cwd", &directory), ("exe", &program)] {
        interpreter.say(format!("{name} = '{}'", one_line(value)));
    }
    Ok(())
}

fn list_mappings(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let mut table = Table::new(&["Start Addr", "End Addr", "Size", "Offset", "Perms", "File"]);
    for Mapping { range, permissions, offset, file } in introduce(interpreter)?.mappings {
        let numbers =
            [range.start, range.end, range.end - range.start, offset].map(|number| format!("{number:#x}"));
        table.row(numbers.into_iter().chain([permissions, file]));
    }
    interpreter.say("Mapped address spaces:\n");
    interpreter.say(table);
    Ok(())
}

fn select(interpreter: &mut Interpreter, number: &str) -> Result<()> {
    let process = ProcessId(interpreter.id(required(number, "an inferior number")?)?);
    let task = interpreter.call(SelectProcess { process })?;
    interpreter.take_events();
    interpreter.say(format!("[Switching to inferior {process} ({})]", task.target_id()));
    let frame = interpreter.select(task.focus)?;
    interpreter.show_frame(&frame);
    Ok(())
}

fn detach(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let (process, _) = interpreter.selection.get().process.ok_or(Failure::NoProcess)?;
    interpreter.call(Detach { process })?;
    interpreter.take_events();
    Ok(())
}
