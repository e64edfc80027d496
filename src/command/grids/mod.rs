//! Multi-watches, captures, views of arrays and their differences.

pub(super) mod syntax;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::grid::{Source, State, View};
use wavebreak_api::request::ReadView;
use wavebreak_api::{BreakpointId, BreakpointSpec, Trigger};

use super::arguments::{parse_path, required, split_first};
use super::describe::Table;
use super::entry::{Area, Command, Completion};
use super::{Interpreter, UiCommand};
use crate::counting::plainly_counted;
use crate::grid::save::Format;
use crate::grid::{report, wording};
use crate::text::{Role, Text};

pub const AREA: Area =
    Area { name: "views", title: "A whole dispatch or array", commands: COMMANDS, settings: &[] };

const COMMANDS: &[Command] = &[
    Command::new("multi-watch", "[-at X[,Y[,Z]]] [EXPRESSION]", multi_watch).aliases(&["mw"]).completes(Completion::Expression).help(
        "Show an expression in every work-item of the selected dispatch.\n\
         Its statistics and outliers are printed, and the cells around `-at`, the first outlier or the selected \
         work-item. On the full screen it opens in the grid pane, which follows each stop. Without an expression, \
         show the last again.",
    ),
    Command::new("capture", "PLACE EXPRESSION [launch N] [if CONDITION]", capture).completes(Completion::Place).help(
        "Record an expression in each work-item that passes a place, without stopping.\n\
         It is numbered, listed and deleted as a breakpoint is. It keeps the latest launch, and in a loop the last \
         turn; `launch` and `if` choose another. `view capture N` shows it, also after the program has ended.",
    ),
    Command::new("view", "[-at X[,Y[,Z]]] [ARRAY [WIDTH[xHEIGHT[xDEPTH]]]|capture N|FILE.npy|N]", view)
        .completes(Completion::Expression)
        .help(
            "Show an array of the host or a GPU as `multi-watch` shows a dispatch.\n\
             A pointer needs a shape, fastest dimension first: `view in 640x480`, or `view *in@width@height`. There \
             may be 16,777,216 elements. Without arguments, show the last view again.",
        ),
    Command::new("diff", "[-tolerance ABSOLUTE] [-relative FRACTION] [A B]", diff)
        .completes(Completion::Expression)
        .repeats_without_arguments()
        .help(
            "Compare two arrays, and list where they differ.\n\
             Each is what `view` takes, or `multi-watch EXPRESSION`; a bare pointer gets the other's shape. They \
             agree where |A - B| <= ABSOLUTE + FRACTION * |B|, or both are NaN. `$_differences` is set to the count. \
             Without arguments, list the next differences.",
        ),
    Command::new("info views", "", list).help("List the multi-watches, views and differences that are open."),
    Command::new("delete view", "[N...]", delete).help("Close some multi-watches, views and differences, or all."),
    Command::new("save capture", "N FILE", save_capture).completes(Completion::Path).help(
        "Write what a capture has recorded to a .csv, .npy or .png file.\n\
         The .csv has a row `x,y,z,value` for each work-item that passed, by global id.",
    ),
    Command::new("save multi-watch", "[N|EXPRESSION] FILE", save_multi_watch)
        .completes(Completion::Path)
        .help("Write a multi-watch, or else the last, as `save capture` does."),
    Command::new("save view", "[N|ARRAY] FILE", save_view)
        .completes(Completion::Path)
        .help("Write an array or a difference, or else the last view, as `save capture` does."),
];

/// Multi-watches, views and differences share one sequence of numbers.
#[derive(Default)]
pub struct Views {
    open: BTreeMap<u32, Source>,
    created: u32,
    /// The numbers in the order in which they were last shown.
    recent: Vec<u32>,
    /// How many differences of the last `diff` have been listed.
    listed: usize,
}

impl Views {
    fn add(&mut self, source: &Source) -> u32 {
        let known = self.open.iter().find(|(_, open)| *open == source).map(|(&number, _)| number);
        let number = known.unwrap_or(self.created + 1);
        self.created = self.created.max(number);
        self.open.insert(number, source.clone());
        self.recent.retain(|&other| other != number);
        self.recent.push(number);
        number
    }

    fn numbered(&self, number: u32) -> Result<Source> {
        let source = self.open.get(&number).cloned();
        source.with_context(|| format!("No view number {number}; \"info views\" lists them."))
    }

    /// The last that `command` showed; for `view`, the last of any kind.
    fn last(&self, command: &str) -> Result<Source> {
        let mut sources = self.recent.iter().rev().filter_map(|number| self.open.get(number));
        let source = sources.find(|source| command == "view" || wording::kind(source) == command);
        source.cloned().with_context(|| format!("There is no {command} yet; see \"help {command}\"."))
    }
}

impl Interpreter {
    fn read_view(&mut self, source: &Source) -> Result<View> {
        self.call(ReadView { focus: self.selection.focus(), source: source.clone() })
    }

    fn show_view(&mut self, source: Source, at: Option<[i64; 3]>) -> Result<View> {
        let view = self.read_view(&source)?;
        let outside = |at| {
            format!("{} is outside this view ({}).", wording::place(&view.grid, at), wording::subject(&view))
        };
        let chosen = at.map(|at| view.grid.cell_at(at).with_context(|| outside(at))).transpose()?;
        let number = self.views.add(&source);
        let (initial, rest) = wording::kind(&source).split_at(1);
        let title =
            Text::from(format!("{}{rest} {number}: ", initial.to_uppercase())).with(Role::Variable, &source);
        self.say(title.plain(format!(" ({})", wording::subject(&view))));
        if self.console.has_panes() {
            self.console.ui(UiCommand::OpenView { number, source, cell: chosen })?;
            return Ok(view);
        }
        let first_value = || view.grid.states().iter().position(|&state| state == State::Value);
        let centre = chosen
            .or(report::most_remarkable(&view))
            .or_else(|| self.selected_cell(&view))
            .or_else(first_value);
        self.say_lines(report::lines(&view, &source, centre.unwrap_or(0)));
        Ok(view)
    }

    fn selected_cell(&mut self, view: &View) -> Option<usize> {
        view.grid.cell_of(&self.selected_wave()?, self.selection.focus()?.lane?)
    }

    /// Takes `-at X,Y,Z` off the front.
    fn take_place(&mut self, text: &mut &str) -> Result<Option<[i64; 3]>> {
        let ("-at", rest) = split_first(text) else { return Ok(None) };
        let (place, rest) = split_first(required(rest, "X[,Y[,Z]]")?);
        let mut coordinates = [0; 3];
        ensure!(place.split(',').count() <= coordinates.len(), "A place is X[,Y[,Z]].");
        for (coordinate, part) in coordinates.iter_mut().zip(place.split(',')) {
            *coordinate = self.integer(part)?;
        }
        *text = rest;
        Ok(Some(coordinates))
    }
}

fn multi_watch(interpreter: &mut Interpreter, mut text: &str) -> Result<()> {
    let at = interpreter.take_place(&mut text)?;
    let source = match text {
        "" => interpreter.views.last("multi-watch")?,
        _ => Source::MultiWatch { expression: text.into() },
    };
    interpreter.show_view(source, at).map(drop)
}

fn view(interpreter: &mut Interpreter, mut text: &str) -> Result<()> {
    let at = interpreter.take_place(&mut text)?;
    let source = match text.parse() {
        Ok(number) => interpreter.views.numbered(number)?,
        _ if text.is_empty() => interpreter.views.last("view")?,
        _ => syntax::source(text)?,
    };
    interpreter.show_view(source, at).map(drop)
}

fn diff(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    if !text.is_empty() {
        let view = interpreter.show_view(syntax::difference(text)?, None)?;
        let count = view.comparison.map_or(0, |comparison| comparison.differences.len());
        interpreter.set_convenience("_differences", count);
        interpreter.views.listed =
            if interpreter.console.has_panes() { 0 } else { report::DIFFERENCES_AT_ONCE };
        return Ok(());
    }
    let source = interpreter.views.last("diff")?;
    let lines = report::differences(&interpreter.read_view(&source)?, &source, interpreter.views.listed);
    interpreter.views.listed += report::DIFFERENCES_AT_ONCE;
    if lines.is_empty() {
        interpreter.say("No more differences.");
    }
    interpreter.say_lines(lines);
    Ok(())
}

fn capture(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let mut capture = None;
    let spec = interpreter.breakpoint_spec(text, |interpreter, text| {
        let (place, expression) = syntax::split_word(text);
        if expression.is_empty() {
            bail!("Give a place and an expression, as in \"capture blur.hip:23 sum\".");
        }
        capture = Some(expression.to_owned());
        interpreter.place(place.trim_end_matches(',')).map(Trigger::At)
    })?;
    interpreter.add_breakpoint(BreakpointSpec { capture, ..spec })
}

fn list(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let open = interpreter.views.open.clone();
    interpreter.record("views", &open);
    let mut table = Table::new(&["Num ", "Type ", "What"]);
    for (number, source) in &open {
        table.row([number.to_string(), wording::kind(source).into(), source.to_string()]);
    }
    interpreter.say_table(table, "No views.");
    Ok(())
}

fn delete(interpreter: &mut Interpreter, list: &str) -> Result<()> {
    let ids = interpreter.ids(list)?;
    ids.0.iter().try_for_each(|range| interpreter.views.numbered(*range.start()).map(drop))?;
    let closed: Vec<_> = interpreter.views.open.extract_if(.., |&number, _| ids.contains(number)).collect();
    closed.into_iter().try_for_each(|(number, _)| interpreter.console.ui(UiCommand::CloseView(number)))
}

fn save_capture(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (number, file) = split_first(required(text, "a capture's number, and a file")?);
    let source = Source::Capture(BreakpointId(interpreter.id(number)?));
    save(interpreter, &source, file)
}

fn save_multi_watch(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    save_chosen(interpreter, text, "multi-watch", |text| Ok(Source::MultiWatch { expression: text.into() }))
}

fn save_view(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    save_chosen(interpreter, text, "view", syntax::source)
}

fn save_chosen(
    interpreter: &mut Interpreter,
    text: &str,
    command: &str,
    parse: fn(&str) -> Result<Source>,
) -> Result<()> {
    let (what, file) = syntax::split_last_word(text);
    let source = match what.parse() {
        Ok(number) => interpreter.views.numbered(number)?,
        _ if what.is_empty() => interpreter.views.last(command)?,
        _ => parse(what)?,
    };
    save(interpreter, &source, file)
}

fn save(interpreter: &mut Interpreter, source: &Source, file: &str) -> Result<()> {
    let path = parse_path(file)?;
    let format = Format::of(&path)?;
    let view =
        interpreter.engine.call(ReadView { focus: interpreter.selection.focus(), source: source.clone() })?;
    format.save(&view, &path)?;
    interpreter.record("summary", &view.summary);
    let values = view.summary.count(State::Value);
    let gaps = match view.grid.states().len() - values {
        0 => String::new(),
        missing => format!("; the other {missing} are {}", format.for_missing),
    };
    interpreter.say(format!("Saved {} to {}{gaps}.", plainly_counted(values, "value"), path.display()));
    Ok(())
}
