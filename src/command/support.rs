//! Help, the shell, and leaving.

use std::io::Write;
use std::process::{self, Stdio};
use std::{env, thread};

use anyhow::{Context, Result};
use wavebreak_api::Origin;

use super::arguments::{on_off, parse_switch, required, split_first, unquote};
use super::entry::{Area, Command, Completion, Setting, switch};
use super::{Interpreter, Selected, help};
use crate::history;
use crate::text::clean;

pub const AREA: Area =
    Area { name: "support", title: "Help, the shell and leaving", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("help", "[COMMAND|AREA|all]", help::help)
        .aliases(&["h"])
        .completes(Completion::Command)
        .help("Explain a command, or list those of an area."),
    Command::new("apropos", "REGEX", help::apropos).help("Search the names and help of all commands."),
    Command::new("complete", "[LINE]", complete).help("List the ways to complete a line, as Tab does."),
    Command::prefix("info").aliases(&["i", "inf"]).help("Print facts about the program."),
    Command::prefix("show").help("Print a setting."),
    Command::new("show version", "", |interpreter, _| {
        interpreter.say(concat!("wavebreak ", env!("CARGO_PKG_VERSION")));
        Ok(())
    })
    .help("Print wavebreak's version."),
    Command::new("shell", "[COMMAND]", |interpreter, line| shell(interpreter, line, None))
        .aliases(&["!"])
        .completes(Completion::Path)
        .help("Run a shell command, or a shell.\nIts exit status is kept in `$_shell_exitcode`."),
    Command::new("make", "[ARGUMENTS]", |interpreter, arguments| {
        shell(interpreter, &format!("make {arguments}"), None)
    })
    .help("Run `make`."),
    Command::new("pipe", "[-d DELIMITER] COMMAND | SHELL-COMMAND", pipe)
        .aliases(&["|"])
        .completes(Completion::Command)
        .help("Send a command's output to a shell command.\n`-d` names a delimiter to use in place of `|`."),
    Command::new("add-auto-load-safe-path", "DIRECTORY", |_, _| Ok(()))
        .help("Accepted for the sake of gdb's init files: no script is ever loaded unasked."),
    Command::new("new-ui", "mi|mi2|mi3|mi4 TERMINAL", |_, _| {
        anyhow::bail!("\"new-ui\" works only at the start, once: wavebreak -ex \"new-ui mi TERMINAL\".")
    })
    .help("Speak GDB/MI on another terminal, and keep a plain prompt on this one.\nIt works only as an argument of `-ex`."),
    Command::new("quit", "[STATUS]", quit)
        .aliases(&["q", "exit"])
        .help("End the program, or detach from an attached one, and leave the debugger."),
];

const SETTINGS: &[Setting] = &[
    switch!(
        "confirm",
        preferences.confirm,
        "Whether to confirm potentially dangerous operations",
        "Ask before killing the program or deleting everything. Scripts are never asked."
    ),
    Setting {
        name: "history save",
        usage: "on|off",
        help: "Keep typed lines for later sessions; on at first.",
        set: |_, value| parse_switch(value).map(history::set_saving),
        show: |_| Ok(format!("Saving of the history record is {}.", on_off(history::is_saving()))),
    },
    Setting {
        name: "prompt",
        usage: "TEXT",
        help: "The prompt, to which a space is added.",
        set: |interpreter, prompt| {
            interpreter.preferences.prompt = format!("{} ", clean(unquote(prompt)).trim_end());
            Ok(())
        },
        show: |interpreter| Ok(format!("The prompt is \"{}\".", interpreter.prompt())),
    },
    switch!(
        "print thread-events",
        preferences.thread_events,
        "Printing of thread events",
        "Announce host threads as they start and end."
    ),
    switch!(
        "trace-commands",
        preferences.trace_commands,
        "Command tracing",
        "Print each command as it is run."
    ),
];

fn complete(interpreter: &mut Interpreter, line: &str) -> Result<()> {
    let completions = interpreter.completer().complete(line);
    for candidate in completions.candidates {
        interpreter.say(format!("{}{candidate}", &line[..completions.start]));
    }
    Ok(())
}

fn quit(interpreter: &mut Interpreter, status: &str) -> Result<()> {
    let status: i64 = interpreter.integer_or(status, 0)?;
    let Selected { process, origin, .. } = interpreter.selection.get();
    if let Some((process, pid)) = process.filter(|_| origin != Origin::Core) {
        let fate = if origin == Origin::Launched { "killed" } else { "detached" };
        interpreter.confirm(&format!("Inferior {process} [process {pid}] will be {fate}. Quit anyway?"))?;
    }
    interpreter.quit = Some(status as u8);
    Ok(())
}

fn pipe(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (delimiter, text) = match split_first(text) {
        ("-d", rest) => split_first(rest),
        _ => ("|", text),
    };
    let (command, line) = text
        .split_once(delimiter)
        .with_context(|| format!("Missing \"{delimiter}\" before the shell command."))?;
    let (command, line) = (required(command.trim(), "a command")?, required(line.trim(), "a shell command")?);
    let (output, result) = interpreter.capture(command);
    result?;
    shell(interpreter, line, Some(output.to_string()))
}

fn shell(interpreter: &mut Interpreter, line: &str, input: Option<String>) -> Result<()> {
    let program = env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh".into());
    let mut command = process::Command::new(&program);
    if !line.is_empty() {
        command.args(["-c", line]);
    }
    if let Some(input) = input {
        let (reader, mut writer) = std::io::pipe()?;
        command.stdin(Stdio::from(reader));
        // The command is free to stop reading.
        thread::Builder::new().spawn(move || writer.write_all(input.as_bytes()))?;
    }
    let output = interpreter.console.run_shell(&mut command);
    let output = output.with_context(|| format!("Cannot run {}", program.display()))?;
    interpreter.print(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).as_ref().into());
    if let Some(code) = output.status.code() {
        interpreter.set_convenience("_shell_exitcode", code);
    }
    Ok(())
}
