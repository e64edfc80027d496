//! GDB/MI: beside gdb's own, on a GPU, under bad input, and with real front ends.

mod beside_gdb;
mod front_ends;
mod gpu;
mod new_ui;
mod session;

use std::io::BufRead;
use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;

use crate::command::host_program;
use crate::support::debugger::Debugger;
use crate::support::peer::Peer;

fn read_line(output: &mut dyn BufRead) -> Option<String> {
    output.lines().next()?.ok()
}

struct Client {
    peer: Peer,
}

impl Client {
    fn start(debugger: &mut Debugger) -> Client {
        Client::of(debugger.command().args(["-q", "-i=mi"]))
    }

    fn of(command: &mut Command) -> Client {
        Client { peer: Peer::start(command, read_line) }
    }

    /// The lines up to and with the first that begins with `opening`. Each must be a record.
    #[track_caller]
    fn until(&mut self, opening: &str) -> Vec<String> {
        static RECORD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"^(\(gdb\) |[~@&]"([ !#-\[\]-~]|\\.)*"|\d*[\^*=][a-z-]+(,[ -~]*)?)$"#).unwrap()
        });
        let mut lines: Vec<String> = Vec::new();
        while !lines.last().is_some_and(|line| line.starts_with(opening)) {
            let line = self.peer.receive();
            assert!(RECORD.is_match(&line), "no record: {line:?} in\n{}", self.peer.history);
            lines.push(line);
        }
        lines
    }

    fn send(&mut self, line: &str) {
        self.peer.send(format!("{line}\n").as_bytes());
    }

    /// All that comes of a command: up to its result or, if that is `^running`, up to the stop.
    #[track_caller]
    fn exchange(&mut self, command: &str) -> Vec<String> {
        self.send(command);
        let mut lines = self.until("^");
        if lines.last().unwrap() == "^running" {
            lines.extend(self.until("*stopped"));
        }
        lines
    }

    /// The last line of that.
    #[track_caller]
    fn ask(&mut self, command: &str) -> String {
        self.exchange(command).pop().unwrap()
    }

    /// Each command, then its last line.
    #[track_caller]
    fn transcript(&mut self, commands: &str) -> String {
        let commands = commands.lines().map(str::trim).filter(|command| !command.is_empty());
        commands.map(|command| format!("{command}\n{}\n", self.ask(command))).collect()
    }
}

/// The value of the first field of that name.
#[track_caller]
fn field(record: &str, name: &str) -> String {
    let pattern = Regex::new(&format!(r#"[,{{]{name}="((?:[^"\\]|\\.)*)""#)).unwrap();
    pattern.captures(record).unwrap_or_else(|| panic!("no {name} in {record}"))[1].into()
}

fn replace(text: &str, pattern: &str, replacement: &str) -> String {
    Regex::new(pattern).unwrap().replace_all(text, replacement).into()
}
