//! Commands that arrange the full-screen interface.

use super::UiCommand;
use super::entry::{Area, Command};

pub const AREA: Area =
    Area { name: "tui", title: "The full-screen interface", commands: COMMANDS, settings: &[] };

const COMMANDS: &[Command] = &[
    Command::new("layout", "NAME", |interpreter, name| interpreter.ui(UiCommand::Layout(name.into())))
        .aliases(&["la"])
        .help("Choose the panes on the screen."),
    Command::new("focus", "PANE", |interpreter, pane| interpreter.ui(UiCommand::Focus(pane.into())))
        .aliases(&["fs"])
        .help("Give a pane the keyboard."),
    Command::new("winheight", "PANE [+|-]LINES", |interpreter, change| {
        interpreter.ui(UiCommand::WinHeight(change.into()))
    })
    .aliases(&["wh"])
    .help("Change a pane's height."),
    Command::new("tui reg", "GROUP", |interpreter, group| interpreter.ui(UiCommand::TuiReg(group.into())))
        .help("Choose the registers in the register pane."),
    Command::new("refresh", "", |interpreter, _| interpreter.ui(UiCommand::Refresh))
        .help("Redraw the screen."),
];
