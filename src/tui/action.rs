//! Everything that a key can be bound to, with its default keys.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A debugger command.
    Run(&'static str),
    Continue,
    Halt,
    ToggleBreakpoint,
    RunToCursor,
    BreakpointsDialog,
    WorkItemDialog,
    Finder,
    History,
    Help,
    Lane(Direction),
    Wave(Direction),
    Pane(Direction),
    NextLayout,
    Zoom,
    Taller(i32),
    Wider(i32),
    Copy,
    Redraw,
    Suspend,
    TogglePanes,
    ToggleSingleKey,
    OneCommand,
    CommandLine,
    TypeToProgram,
    Back,
    Row(Direction),
    Page(Direction),
    End(Direction),
    Sideways(Direction),
    Search,
    SearchAgain,
    Open,
    Edit,
    Add,
    Delete,
    Toggle,
    Format,
    Group,
    ShowMemory,
    Current,
    MultiWatch,
    ViewArray,
    PreviousOutlier,
    RangeLow(Direction),
    RangeHigh(Direction),
    RangeReset,
}

impl Action {
    /// What it does depends on the row under the cursor, or on where the program is.
    pub fn acts_on_the_screen(self) -> bool {
        use Action::*;
        let uses_the_row = matches!(self, Open | Edit | Delete | Toggle | Format | Group | ShowMemory | Copy);
        uses_the_row
            || matches!(self, MultiWatch | ViewArray | PreviousOutlier)
            || matches!(self, Continue | ToggleBreakpoint | RunToCursor | Lane(_) | Wave(_) | WorkItemDialog)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Previous,
    Next,
}

impl Direction {
    pub fn sign(self) -> isize {
        if self == Direction::Next { 1 } else { -1 }
    }

    /// The index beside `index` in a ring of `count`.
    pub fn around(self, index: usize, count: usize) -> usize {
        (index + count).saturating_add_signed(self.sign()) % count.max(1)
    }

    /// The item beside `current` in a ring, if that holds it.
    pub fn beside<T: Copy + PartialEq>(self, current: T, ring: &[T]) -> Option<T> {
        let index = ring.iter().position(|&item| item == current)?;
        Some(ring[self.around(index, ring.len())])
    }
}

pub struct Definition {
    /// What the config file calls it.
    pub name: &'static str,
    pub action: Action,
    pub keys: &'static [&'static str],
    pub help: &'static str,
}

const fn define(
    name: &'static str,
    action: Action,
    keys: &'static [&'static str],
    help: &'static str,
) -> Definition {
    Definition { name, action, keys, help }
}

pub fn definitions() -> impl Iterator<Item = &'static Definition> {
    CHAPTERS.iter().flat_map(|(_, definitions)| *definitions)
}

#[rustfmt::skip]
pub const CHAPTERS: &[(&str, &[Definition])] = {
    use Action::*;
    use Direction::*;
    &[
        ("Running", &[
            define("continue", Continue, &["F5", "c"], "continue, or start"),
            define("halt", Halt, &["F6", "h"], "halt host and GPU"),
            define("next", Run("next"), &["F10", "n"], "step over"),
            define("step", Run("step"), &["F11", "s"], "step into"),
            define("finish", Run("finish"), &["Shift+F11", "f"], "step out"),
            define("stepi", Run("stepi"), &["i"], "one instruction"),
            define("nexti", Run("nexti"), &["o"], "one, over calls"),
            define("run", Run("run"), &["r"], "run from the start"),
            define("run-to-cursor", RunToCursor, &["F4", "U"], "run to the cursor"),
            define("breakpoint", ToggleBreakpoint, &["F9", "b"], "toggle a breakpoint"),
            define("breakpoints", BreakpointsDialog, &["Alt+Shift+B", "B"], "breakpoints dialog"),
        ]),
        ("Looking", &[
            define("work-item", WorkItemDialog, &["F7", "g"], "go to a work-item"),
            define("previous-lane", Lane(Previous), &["["], "previous lane"),
            define("next-lane", Lane(Next), &["]"], "next lane"),
            define("previous-wave", Wave(Previous), &["{"], "previous wave"),
            define("next-wave", Wave(Next), &["}"], "next wave"),
            define("frame-up", Run("up"), &["u"], "to the caller"),
            define("frame-down", Run("down"), &["d"], "to the callee"),
            define("locals", Run("info locals"), &["v"], "print the locals"),
            define("where", Run("backtrace"), &["w"], "print the stack"),
            define("find", Finder, &["Ctrl+T", "p"], "find file or function"),
            define("history", History, &["Ctrl+R"], "search the history"),
        ]),
        ("The screen", &[
            define("help", Help, &["F1", "?"], "these keys"),
            define("back", Back, &["Esc"], "cancel; panes or prompt"),
            define("single-key", ToggleSingleKey, &["Ctrl+X s"], "single keys on or off"),
            define("command", OneCommand, &[":"], "type one command"),
            define("prompt", CommandLine, &["q"], "back to the prompt"),
            define("next-pane", Pane(Next), &["Tab", "Ctrl+X o"], "next pane"),
            define("previous-pane", Pane(Previous), &["Shift+Tab"], "previous pane"),
            define("next-layout", NextLayout, &["Ctrl+X 2", "L"], "next layout"),
            define("zoom", Zoom, &["Ctrl+X 1", "z"], "zoom the pane"),
            define("taller", Taller(1), &["+"], "taller; grid: zoom in"),
            define("shorter", Taller(-1), &["-"], "shorter; grid: zoom out"),
            define("wider", Wider(2), &[">"], "wider; grid: next z"),
            define("narrower", Wider(-2), &["<"], "narrower; grid: last z"),
            define("copy", Copy, &["Ctrl+X y", "y"], "copy the pane"),
            define("input", TypeToProgram, &["Ctrl+X i"], "type to the program"),
            define("plain", TogglePanes, &["Ctrl+X a"], "panes off or on"),
            define("redraw", Redraw, &["Ctrl+L"], "redraw"),
            define("suspend", Suspend, &["Ctrl+Z"], "suspend"),
        ]),
        ("In a pane", &[
            define("up", Row(Previous), &["Up", "k"], "up"),
            define("down", Row(Next), &["Down", "j"], "down"),
            define("page-up", Page(Previous), &["PageUp"], "a page up"),
            define("page-down", Page(Next), &["PageDown"], "a page down"),
            define("top", End(Previous), &["Home"], "to the top"),
            define("bottom", End(Next), &["End", "G"], "to the bottom"),
            define("left", Sideways(Previous), &["Left"], "scroll left, or close"),
            define("right", Sideways(Next), &["Right"], "scroll right, or open"),
            define("current", Current, &["."], "back to the current"),
            define("search", Search, &["/"], "search, or filter"),
            define("search-again", SearchAgain, &["N"], "next match or outlier"),
            define("open", Open, &["Enter"], "open, or select"),
            define("edit", Edit, &["e"], "edit"),
            define("add", Add, &["a"], "add, or go to"),
            define("delete", Delete, &["D", "Delete"], "delete"),
            define("toggle", Toggle, &["Space"], "enable or disable"),
            define("format", Format, &["x"], "read in another way"),
            define("group", Group, &["t"], "next group or space"),
            define("memory", ShowMemory, &["M"], "show its memory"),
            define("multi-watch", MultiWatch, &["m"], "in every work-item"),
            define("view", ViewArray, &["V"], "view as an array"),
        ]),
        ("In the grid", &[
            define("previous-outlier", PreviousOutlier, &["P"], "previous outlier"),
            define("low-down", RangeLow(Previous), &["1"], "range's low end down"),
            define("low-up", RangeLow(Next), &["2"], "its low end up"),
            define("high-down", RangeHigh(Previous), &["3"], "its high end down"),
            define("high-up", RangeHigh(Next), &["4"], "its high end up"),
            define("usual-range", RangeReset, &["0"], "the usual range"),
        ]),
    ]
};

#[cfg(test)]
mod tests {
    use expect_test::expect_file;

    use super::*;

    const INTRODUCTION: &str = "\
# Keys

<!-- Generated from the tables in src/tui by `UPDATE_EXPECT=1 cargo test --lib reference`. -->

These are the keys of [the full-screen interface](reference/tui.md), where F1 lists them too. Function keys and keys
with Ctrl or Alt always work. The others work in the panes: Esc goes there from the command line, and back. Ctrl+C
always halts the program. [config.toml](reference/configuration.md) binds other keys to the actions' names, and
[the list of panes](reference/tui.md#panes) says what the keys do in each.
";

    #[test]
    fn the_key_reference_is_current() {
        let mut page = INTRODUCTION.to_string();
        for (title, definitions) in CHAPTERS {
            page += &format!("\n## {title}\n\n| Keys | Action | What it does |\n|---|---|---|\n");
            for Definition { name, keys, help, .. } in *definitions {
                page += &format!("| `{}` | `{name}` | {help} |\n", keys.join("`, `"));
            }
        }
        expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md")].assert_eq(&page);
    }
}
