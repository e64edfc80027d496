//! The panes. To add one, give it a file with a `KIND`, and list that in [`KINDS`].
//!
//! A pane is a list of rows. It says how many it has, and is then asked only for those in view; its
//! [`Window`](super::window::Window) does the scrolling, searching and copying.

mod assembly;
mod breakpoints;
mod changes;
mod console;
mod explanations;
mod explorer;
mod grid;
mod lanes;
mod locals;
mod memory;
mod program;
mod ranks;
mod registers;
mod source;
mod stack;
mod statistics;
mod threads;
mod wavefronts;

use anyhow::{Result, bail};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};

pub use grid::OpenView;

use super::action::Action;
use super::context::Context;
use super::data::Missing;
use super::effect::Effect;
use super::row::Row;
use super::scroll::Scroll;

pub const SOURCE: &str = "src";
pub const ASSEMBLY: &str = "asm";
pub const REGISTERS: &str = "regs";
pub const MEMORY: &str = "memory";
pub const LOCALS: &str = "locals";
pub const GRID: &str = "grid";
pub const PROGRAM: &str = "program";
pub const CONSOLE: &str = "cmd";

pub const KINDS: &[Kind] = &[
    source::KIND,
    assembly::KIND,
    threads::KIND,
    wavefronts::KIND,
    registers::KIND,
    stack::KIND,
    locals::KIND,
    memory::KIND,
    breakpoints::KIND,
    program::KIND,
    console::KIND,
    grid::KIND,
    explanations::STACKS,
    explanations::FAULT,
    explanations::HANG,
    explanations::LAUNCH,
    statistics::KIND,
    ranks::KIND,
    explorer::KIND,
];

pub struct Kind {
    /// What `focus` and layouts call it.
    pub name: &'static str,
    pub title: &'static str,
    /// Besides its title.
    pub aliases: &'static [&'static str],
    pub create: fn() -> Box<dyn Pane>,
    /// For the hint bar, the most useful first.
    pub hints: &'static [(Action, &'static str)],
    /// Actions of the screen whose keys mean something else while it has the focus.
    pub claims: &'static [Action],
    /// It is dimmed while the program runs, and while what it shows is out of date.
    pub shows_values: bool,
    /// It has no cursor, and follows its last row.
    pub is_log: bool,
    /// Its `answer` takes the search text, to leave rows out.
    pub filters: bool,
}

impl Kind {
    const fn new<P: Pane + Default + 'static>(name: &'static str, title: &'static str) -> Kind {
        let create = || Box::new(P::default()) as Box<dyn Pane>;
        Kind {
            name,
            title,
            aliases: &[],
            create,
            hints: &[],
            claims: &[],
            shows_values: true,
            is_log: false,
            filters: false,
        }
    }
}

#[derive(Default)]
pub struct Outline {
    pub rows: usize,
    /// Follows the title.
    pub detail: String,
    /// Stays above the rows.
    pub header: Vec<Row>,
    /// The columns on the left that do not scroll sideways, and take a click for a breakpoint.
    pub margin: usize,
    /// Too few rows to fill the pane are at its bottom.
    pub sinks: bool,
    /// The column and row that typed text goes to.
    pub caret: Option<(u16, usize)>,
}

/// What the mouse does over a pane.
#[derive(Clone, Copy, PartialEq)]
pub enum Gesture {
    Hover,
    Press,
    Drag,
    /// By so many rows down.
    Wheel(isize),
}

pub trait Pane {
    /// Called on every frame, before `row`. It may move the cursor.
    fn outline(&mut self, context: &Context, size: Size, scroll: &mut Scroll) -> Result<Outline, Missing>;

    fn row(&self, index: usize, context: &Context) -> Row;

    /// `None` leaves the action to the window. The cursor may be past the last row.
    fn act(&mut self, _action: Action, _cursor: usize, _context: &Context) -> Option<Effect> {
        None
    }

    /// Takes the text for an [`Effect::Ask`] or [`Effect::Tell`].
    fn answer(&mut self, _action: Action, _text: &str, _cursor: usize, _context: &Context) -> Result<Effect> {
        Ok(Effect::Nothing)
    }

    fn click_header(&self, _line: usize, _column: usize, _context: &Context) -> Option<Effect> {
        None
    }

    /// For a pane that is no list: it has no rows, and draws in the place of them.
    fn paint(&mut self, _area: Rect, _context: &Context, _buffer: &mut Buffer) {}

    /// What stands for its painting when it is copied.
    fn text(&self) -> Vec<String> {
        Vec::new()
    }

    /// `false` leaves the gesture to the window.
    fn point(&mut self, _gesture: Gesture, _at: Position) -> bool {
        false
    }

    /// Until then its neighbours have its room, unless it has the focus.
    fn is_wanted(&self, _context: &Context) -> bool {
        true
    }
}

/// The pane that `typed` names, or the first whose name it begins: a new pane takes no abbreviation away.
pub fn find(typed: &str) -> Result<&'static Kind> {
    let typed = typed.to_lowercase();
    let spellings = |kind: &Kind| {
        [kind.name, kind.title].into_iter().chain(kind.aliases.iter().copied()).map(str::to_lowercase)
    };
    let exact = KINDS.iter().find(|kind| spellings(kind).any(|spelling| spelling == typed));
    let begun: Vec<_> =
        KINDS.iter().filter(|kind| spellings(kind).any(|spelling| spelling.starts_with(&typed))).collect();
    match (exact, &begun[..]) {
        (Some(kind), _) | (_, &[kind, ..]) => Ok(kind),
        _ => {
            let names: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
            bail!("No pane \"{typed}\". There are {}.", names.join(", "))
        }
    }
}

/// Stores `now` in `last`, and says whether that changed it.
fn has_changed<T: PartialEq>(last: &mut Option<T>, now: T) -> bool {
    let has_changed = last.as_ref() != Some(&now);
    *last = Some(now);
    has_changed
}
