//! Commands that arrange the full-screen interface.

use super::entry::{Area, Command, Completion};

/// A command for the full-screen interface, with its arguments as typed.
#[derive(Clone, Debug, PartialEq)]
pub enum UiCommand {
    Layout(String),
    NewLayout(String),
    Focus(String),
    WinHeight(String),
    WinWidth(String),
    Zoom(String),
    ListPanes,
    TuiReg(String),
    Memory(String),
    Watch(String),
    Copy(String),
    Theme(String),
    /// Shows a multi-watch, an array or a difference in the grid pane, with `cell` selected.
    OpenView {
        number: u32,
        source: wavebreak_api::grid::Source,
        cell: Option<usize>,
    },
    CloseView(u32),
    Refresh,
    Enable,
    Disable,
}

pub const AREA: Area =
    Area { name: "tui", title: "The full-screen interface", commands: COMMANDS, settings: &[] };

const LAYOUTS: Completion = Completion::Words(&[
    "asm", "gpu", "host", "isa", "job", "machine", "next", "prev", "regs", "split", "src",
]);
const PANES: Completion = Completion::Words(&[
    "asm",
    "breakpoints",
    "stats",
    "cmd",
    "explorer",
    "grid",
    "locals",
    "memory",
    "program",
    "ranks",
    "regs",
    "src",
    "stack",
    "threads",
    "waves",
]);
const GROUPS: Completion = Completion::Words(&[
    "accumulator",
    "all",
    "float",
    "general",
    "next",
    "prev",
    "scalar",
    "special",
    "system",
    "vector",
]);
const THEMES: Completion = Completion::Words(&["16-colour", "colour-blind", "dark", "light", "none"]);

macro_rules! with_text {
    ($command:ident) => {
        |interpreter, text| interpreter.ui(UiCommand::$command(text.into()))
    };
}

const COMMANDS: &[Command] = &[
    Command::new("layout", "[NAME]", with_text!(Layout)).aliases(&["la"]).completes(LAYOUTS).help(
        "Choose the panes on the screen.\n\
         NAME is src, asm, split, regs, machine, gpu, host, isa, job, next, prev, one of your own, or a pane's.",
    ),
    Command::new("tui layout", "[NAME]", with_text!(Layout)).completes(LAYOUTS).help("The same as `layout`."),
    Command::new("tui new-layout", "NAME PANE WEIGHT...", with_text!(NewLayout)).help(
        "Define a layout.\n\
         Panes are stacked, but in `{-horizontal ...}` side by side: `mine {-horizontal src 1 asm 1} 2 cmd 1`.",
    ),
    Command::new("focus", "PANE|next|prev", with_text!(Focus))
        .aliases(&["fs"])
        .completes(PANES)
        .help("Give a pane the arrow keys."),
    Command::new("tui focus", "PANE|next|prev", with_text!(Focus)).completes(PANES).help("The same as `focus`."),
    Command::new("winheight", "PANE [+|-]LINES", with_text!(WinHeight))
        .aliases(&["wh"])
        .completes(PANES)
        .help("Change a pane's height."),
    Command::new("winwidth", "PANE [+|-]COLUMNS", with_text!(WinWidth)).completes(PANES).help("Change a pane's width."),
    Command::new("tui zoom", "[PANE]", with_text!(Zoom))
        .completes(PANES)
        .help("Give one pane the whole screen, or the others their room back."),
    Command::new("info win", "", |interpreter, _| interpreter.ui(UiCommand::ListPanes))
        .help("List the panes on the screen."),
    Command::new("tui reg", "GROUP", with_text!(TuiReg))
        .completes(GROUPS)
        .help("Choose the registers in the registers pane."),
    Command::new("tui memory", "ADDRESS", with_text!(Memory))
        .completes(Completion::Expression)
        .help("Show memory in the memory pane."),
    Command::new("tui watch", "EXPRESSION", with_text!(Watch))
        .completes(Completion::Expression)
        .help("Keep an expression's value in the locals pane."),
    Command::new("tui copy", "[PANE [FILE]]", with_text!(Copy))
        .completes(PANES)
        .help("Copy a pane as text, to the terminal's clipboard or to a file."),
    Command::new("tui theme", "NAME", with_text!(Theme)).completes(THEMES).help("Change the colours for this session."),
    Command::new("tui enable", "", |interpreter, _| interpreter.ui(UiCommand::Enable)).help("Turn the panes on."),
    Command::new("tui disable", "", |interpreter, _| interpreter.ui(UiCommand::Disable))
        .help("Turn the panes off, and go on at a plain prompt."),
    Command::new("refresh", "", |interpreter, _| interpreter.ui(UiCommand::Refresh))
        .help("Redraw the screen."),
];
