//! What happens when the program gets a signal.

use anyhow::{Result, bail, ensure};
use wavebreak_api::request::GetSettings;
use wavebreak_api::{Handling, Signal};

use super::Interpreter;
use super::arguments::required;
use super::entry::{Area, Command};
use super::running::parse_signal;

pub const AREA: Area = Area { name: "signals", title: "Signals", commands: COMMANDS, settings: &[] };

const COMMANDS: &[Command] = &[
    Command::new("handle", "SIGNAL... [ACTION...]", handle).help(
        "Say what a signal to a host thread does.\n\
         The actions are `stop`, `print` and `pass`, each also with `no` before it. `all` stands for every \
         signal but SIGINT and SIGTRAP.",
    ),
    Command::new("info signals", "[SIGNAL]", list).aliases(&["handle"]).help("List what each signal does."),
];

type Action = fn(&mut Handling);

/// Each with the length of its shortest abbreviation. To stop is to print too.
const ACTIONS: [(&str, usize, Action); 8] = [
    ("stop", 1, |handling| (handling.stop, handling.print) = (true, true)),
    ("nostop", 3, |handling| handling.stop = false),
    ("print", 2, |handling| handling.print = true),
    ("noprint", 4, |handling| (handling.stop, handling.print) = (false, false)),
    ("pass", 2, |handling| handling.pass = true),
    ("nopass", 4, |handling| handling.pass = false),
    ("ignore", 1, |handling| handling.pass = false),
    ("noignore", 3, |handling| handling.pass = true),
];

fn handle(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (mut signals, mut actions) = (Vec::new(), Vec::new());
    for word in required(text, "signal to handle")?.split_whitespace() {
        let action =
            ACTIONS.iter().find(|(name, shortest, _)| word.len() >= *shortest && name.starts_with(word));
        match (action, parse_signal(word)) {
            (Some((_, _, action)), _) => actions.push(action),
            (_, Ok(signal)) => signals.push(signal),
            _ if word == "all" => signals.extend(Signal::all().filter(|signal| !signal.is_for_debugger())),
            _ => bail!("Unrecognized flag word: \"{word}\"."),
        }
    }
    ensure!(!signals.is_empty(), "Argument required (signal to handle).");
    interpreter.change_settings(|settings| {
        for &signal in &signals {
            let mut handling = settings.handling(signal);
            actions.iter().for_each(|action| action(&mut handling));
            settings.signals.insert(signal, handling);
        }
    })?;
    if interpreter.is_typed() { show(interpreter, signals) } else { Ok(()) }
}

fn list(interpreter: &mut Interpreter, name: &str) -> Result<()> {
    show(interpreter, if name.is_empty() { Signal::all().collect() } else { vec![parse_signal(name)?] })
}

fn show(interpreter: &mut Interpreter, signals: Vec<Signal>) -> Result<()> {
    let settings = interpreter.call(GetSettings {})?;
    interpreter.say("Signal        Stop\tPrint\tPass to program\tDescription");
    for signal in signals {
        let Handling { stop, print, pass } = settings.handling(signal);
        let [stop, print, pass] = [stop, print, pass].map(|on| if on { "Yes" } else { "No" });
        interpreter.say(format!("{:14}{stop}\t{print}\t{pass}\t\t{}", signal.name(), signal.description()));
    }
    Ok(())
}
