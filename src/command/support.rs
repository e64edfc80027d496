//! Leaving the debugger.

use super::entry::{Area, Command};

pub const AREA: Area = Area { name: "support", title: "Help and leaving", commands: COMMANDS, settings: &[] };

const COMMANDS: &[Command] = &[Command::new("quit", "", |interpreter, _| {
    interpreter.quit = Some(0);
    Ok(())
})
.aliases(&["q", "exit"])
.help("Leave the debugger.")];
