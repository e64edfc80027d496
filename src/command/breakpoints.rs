//! Setting, changing and deleting breakpoints.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use wavebreak_api::request::{
    ChangeBreakpoint, DeleteBreakpoint, FindSource, ListBreakpoints, SearchSymbols, SetBreakpoint,
};
use wavebreak_api::{
    Breakpoint, BreakpointChange, BreakpointId, BreakpointSpec, Failure, PlaceSpec, SourceLine, SymbolKind,
    Trigger,
};

use super::arguments::{on_off, parse_regex, parse_switch, required, split_first};
use super::entry::{Area, Command, Completion, Setting};
use super::{Interpreter, breakpoint_list, place};
use crate::counting::plainly_counted;

pub const AREA: Area =
    Area { name: "breakpoints", title: "Breakpoints", commands: COMMANDS, settings: SETTINGS };

const BREAK_USAGE: &str = "[PLACE] [thread N] [work-item COORDINATES] [launch N] [if CONDITION]";

const COMMANDS: &[Command] = &[
    Command::new("break", BREAK_USAGE, set_lasting).aliases(&["b"]).completes(Completion::Place).help(
        "Set a breakpoint.\n\
         A place is `FUNCTION`, `LINE`, `FILE:LINE`, `FILE:FUNCTION`, `+N`, `-N` or `*ADDRESS`; without one it is \
         the selected frame's pc. A breakpoint in a kernel waits for the device code to be loaded. On a wave \
         the condition is tried in each active lane. `launch` counts the launches of each kernel from 1, \
         from the start of the run or else from now.",
    ),
    Command::new("tbreak", BREAK_USAGE, set_temporary)
        .completes(Completion::Place)
        .help("Set a breakpoint that is deleted when it is hit."),
    Command::new("hbreak", BREAK_USAGE, set_lasting).completes(Completion::Place).help("The same as `break`."),
    Command::new("thbreak", BREAK_USAGE, set_temporary).completes(Completion::Place).help("The same as `tbreak`."),
    Command::new("rbreak", "[FILE:]REGEX", set_on_matching).help("Set a breakpoint on every function that matches."),
    Command::new("dprintf", "PLACE,FORMAT[,EXPRESSION...]", set_printing)
        .completes(Completion::Place)
        .help("Print as `printf` does whenever a place is reached, and go on.\nA wave prints for each active lane."),
    Command::new("delete", "[N...]", delete)
        .aliases(&["d", "del"])
        .help("Delete breakpoints, or all of them.\nA list may hold ranges: `delete 1 3-5`."),
    Command::new("delete breakpoints", "[N...]", delete).help("The same as `delete`."),
    Command::new("clear", "[PLACE]", clear)
        .aliases(&["cl"])
        .completes(Completion::Place)
        .help("Delete the breakpoints at a place, or at the current line."),
    Command::new("enable", "[N...]", |interpreter, list| set_enabled(interpreter, list, true))
        .aliases(&["en"])
        .help("Enable breakpoints, or all of them.\n`2.1` is the first location of breakpoint 2."),
    Command::new("enable breakpoints", "[N...]", |interpreter, list| set_enabled(interpreter, list, true))
        .help("The same as `enable`."),
    Command::new("enable delete", "N...", |interpreter, list| {
        change_each(interpreter, required(list, "one or more breakpoint numbers")?, BreakpointChange::Temporary(true))?;
        set_enabled(interpreter, list, true)
    })
    .help("Enable breakpoints, and delete each when it is hit."),
    Command::new("enable once", "N...", |interpreter, list| enable_for(interpreter, list, 1))
        .help("Enable breakpoints, and disable each when it is hit."),
    Command::new("enable count", "COUNT N...", |interpreter, text| {
        let (count, list) = split_first(required(text, "hit count")?);
        let count = interpreter.integer(count)?;
        enable_for(interpreter, list, count)
    })
    .help("Enable breakpoints, and disable each after COUNT stops."),
    Command::new("disable", "[N...]", |interpreter, list| set_enabled(interpreter, list, false))
        .aliases(&["dis", "disa"])
        .help("Disable breakpoints, or all of them."),
    Command::new("disable breakpoints", "[N...]", |interpreter, list| set_enabled(interpreter, list, false))
        .help("The same as `disable`."),
    Command::new("condition", "N [CONDITION]", condition)
        .completes(Completion::Expression)
        .help("Stop at a breakpoint only when a condition holds; without one, always."),
    Command::new("ignore", "N COUNT", ignore).help("Pass a breakpoint the next COUNT times."),
    Command::new("commands", "[N...]", commands).opens_block().help(
        "Give breakpoints, or the last one, commands to run when hit, up to `end`.\n\
         If the first is `silent`, the stop is not announced. One that resumes the program ends the list.",
    ),
    Command::new("silent", "", |_, _| Ok(())).help("As a breakpoint's first command, keep its stops unannounced."),
    Command::new("info breakpoints", "[N...]", breakpoint_list::list).aliases(&["b"]).help("List the breakpoints."),
    Command::new("save breakpoints", "FILE", breakpoint_list::save)
        .completes(Completion::Path)
        .help("Write the commands that set the breakpoints again, for `source`."),
];

const SETTINGS: &[Setting] = &[Setting {
    name: "breakpoint pending",
    usage: "on|off|auto",
    help: "Whether a breakpoint that matches nothing waits for a library to be loaded.\n\
           `auto`, at first, asks. Device code that the program holds needs none of this.",
    set: |interpreter, value| {
        interpreter.preferences.pending_breakpoints =
            if value == "auto" { None } else { Some(parse_switch(value)?) };
        Ok(())
    },
    show: |interpreter| {
        let mode = interpreter.preferences.pending_breakpoints.map_or("auto", on_off);
        Ok(format!("Debugger's behavior regarding pending breakpoints is {mode}."))
    },
}];

/// More would be a slip of the pattern, and take minutes.
const MOST_MATCHING_FUNCTIONS: usize = 2000;

impl Interpreter {
    /// Reads `if CONDITION`, and limits such as `thread N`, off the end of `text`; `trigger` makes sense of the rest.
    pub(super) fn breakpoint_spec(
        &mut self,
        text: &str,
        trigger: impl FnOnce(&mut Interpreter, &str) -> Result<Trigger>,
    ) -> Result<BreakpointSpec> {
        static CONDITION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(^|\s)if($|[\s(])").unwrap());
        static LIMIT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(.*\s|)(thread|work-item|launch)\s+([-$(\d].*)$").unwrap());

        let quoted = place::quoted_length(text);
        let (mut text, condition) =
            text.split_at(CONDITION.find_at(text, quoted).map_or(text.len(), |found| found.start()));
        let condition = condition.trim().strip_prefix("if").map(str::trim);
        let condition = condition.map(|condition| required(condition, "boolean expression")).transpose()?;
        let (mut task, mut work_item, mut launch) = (None, None, None);
        while let Some((_, [before, limit, value])) = LIMIT.captures(text.trim()).map(|found| found.extract())
            && before.len() >= quoted
        {
            match limit {
                "thread" => task = Some(self.task(value)?.focus.task.number()),
                "work-item" => work_item = Some(self.work_item(value)?),
                _ => launch = Some(self.integer(value)?),
            }
            text = before;
        }
        ensure!(launch != Some(0), "Launches are counted from 1.");
        Ok(BreakpointSpec {
            condition: condition.map(String::from),
            task,
            work_item,
            launch,
            ..BreakpointSpec::new(trigger(self, text.trim())?)
        })
    }

    /// Sets and announces a breakpoint. One that matches nothing is left pending if the user wants.
    pub(super) fn add_breakpoint(&mut self, spec: BreakpointSpec) -> Result<()> {
        let (focus, pending) = (self.selection.focus(), self.preferences.pending_breakpoints);
        let request = |allow_pending| SetBreakpoint { focus, spec: spec.clone(), allow_pending };
        let breakpoint = match self.call(request(pending == Some(true))) {
            Err(error)
                if pending.is_none() && matches!(error.downcast_ref(), Some(Failure::UnknownPlace(_))) =>
            {
                if !self.wants_pending(error.to_string()) {
                    return Ok(());
                }
                self.call(request(true))?
            }
            result => result?,
        };
        self.set_convenience("bpnum", breakpoint.id);
        self.say(breakpoint_list::announcement(&breakpoint));
        if let (None, Some(line)) = (focus, lines_of(&breakpoint).next()) {
            self.selection.update(|selected| selected.line = Some(line.clone()));
        }
        Ok(())
    }

    fn wants_pending(&mut self, cause: String) -> bool {
        let question = format!("{cause} Make breakpoint pending on future shared library load?");
        let answer = if self.is_typed() { self.console.confirm(&question) } else { None };
        if answer.is_none() {
            self.complain(format!("{cause}  To wait for a library, \"set breakpoint pending on\"."));
        }
        answer == Some(true)
    }

    /// The breakpoints in a list, or all. A single number that names none is complained about.
    pub(super) fn breakpoints(&mut self, list: &str) -> Result<Vec<Breakpoint>> {
        let ids = self.ids(list)?;
        let mut breakpoints = self.engine.call(ListBreakpoints {})?;
        breakpoints.retain(|breakpoint| ids.contains(breakpoint.id.0));
        for range in ids.0 {
            if !breakpoints.iter().any(|breakpoint| range.contains(&breakpoint.id.0)) {
                self.complain(format!("No breakpoint number {}.", range.start()));
            }
        }
        Ok(breakpoints)
    }
}

fn set_lasting(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let spec = interpreter.breakpoint_spec(text, at_place)?;
    interpreter.add_breakpoint(spec)
}

pub fn set_temporary(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let spec = interpreter.breakpoint_spec(text, at_place)?;
    interpreter.add_breakpoint(BreakpointSpec { temporary: true, ..spec })
}

fn set_printing(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let quoted = if text.starts_with('\'') { place::quoted_length(text) } else { 0 };
    let (place, message) =
        text.split_at(quoted + text[quoted..].find('"').context("Format string required")?);
    let trigger = at_place(interpreter, place.trim().trim_end_matches(',').trim())?;
    interpreter
        .add_breakpoint(BreakpointSpec { message: Some(message.into()), ..BreakpointSpec::new(trigger) })
}

fn enable_for(interpreter: &mut Interpreter, list: &str, stops: u32) -> Result<()> {
    change_each(
        interpreter,
        required(list, "one or more breakpoint numbers")?,
        BreakpointChange::StopsLeft(Some(stops)),
    )?;
    set_enabled(interpreter, list, true)
}

fn at_place(interpreter: &mut Interpreter, place: &str) -> Result<Trigger> {
    interpreter.place(place).map(Trigger::At)
}

fn set_on_matching(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let with_file = text.split_once(':').filter(|(_, pattern)| !pattern.starts_with(':'));
    let (file, pattern) =
        with_file.map_or((None, text), |(file, pattern)| (Some(file.trim()), pattern.trim()));
    parse_regex(required(pattern, "a regular expression")?)?;
    let limit = if file.is_some() { usize::MAX } else { MOST_MATCHING_FUNCTIONS + 1 };
    let mut names = Vec::new();
    for kind in [SymbolKind::Function, SymbolKind::Kernel] {
        let found = interpreter.engine.call(SearchSymbols { kind, pattern: pattern.into(), limit })?;
        let is_in_file = |source: &SourceLine, file| source.file.path.ends_with(file);
        let found = found.into_iter().filter(|function| {
            file.is_none_or(|file| function.source.as_ref().is_some_and(|source| is_in_file(source, file)))
        });
        names.extend(found.map(|function| function.name));
    }
    names.sort();
    names.dedup();
    ensure!(!names.is_empty(), "No function matches \"{text}\".");
    ensure!(
        names.len() <= MOST_MATCHING_FUNCTIONS,
        "Over {MOST_MATCHING_FUNCTIONS} functions match; narrow the pattern."
    );
    let earlier = interpreter.breakpoints("")?.len();
    for name in names {
        interpreter.check_interrupt()?;
        let place = PlaceSpec::Function { name, file: file.map(String::from) };
        interpreter.add_breakpoint(BreakpointSpec::new(Trigger::At(place)))?;
    }
    interpreter.set_together = interpreter.breakpoints("")?.iter().skip(earlier).map(|new| new.id).collect();
    Ok(())
}

fn delete(interpreter: &mut Interpreter, list: &str) -> Result<()> {
    let breakpoints = interpreter.breakpoints(list)?;
    if list.is_empty() && !breakpoints.is_empty() {
        interpreter.confirm("Delete all breakpoints?")?;
    }
    breakpoints.iter().try_for_each(|breakpoint| interpreter.call(DeleteBreakpoint { id: breakpoint.id }))
}

fn clear(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let place = interpreter.place(if text.is_empty() { "+0" } else { text })?;
    let focus = interpreter.selection.focus();
    let line = interpreter.engine.call(FindSource { focus, place: place.clone() }).ok();
    let address = match &place {
        PlaceSpec::Address { expression } => Some(interpreter.address_of(expression)?.offset),
        _ => None,
    };
    let is_there = |breakpoint: &Breakpoint| match &place {
        _ if breakpoint.spec.trigger == Trigger::At(place.clone()) => true,
        PlaceSpec::Address { .. } => {
            breakpoint.locations.iter().any(|at| Some(at.place.address.0) == address)
        }
        PlaceSpec::Line { .. } => lines_of(breakpoint).any(|at| Some(at) == line.as_ref()),
        PlaceSpec::Function { .. } => false,
    };
    let ids: Vec<_> =
        interpreter.breakpoints("")?.into_iter().filter(is_there).map(|found| found.id).collect();
    ensure!(!ids.is_empty(), "No breakpoint at {}.", if text.is_empty() { "this line" } else { text });
    ids.iter().try_for_each(|&id| interpreter.call(DeleteBreakpoint { id }))?;
    let numbers: Vec<_> = ids.iter().map(BreakpointId::to_string).collect();
    if interpreter.is_typed() || ids.len() > 1 {
        interpreter.say(format!(
            "Deleted breakpoint{} {}",
            if ids.len() > 1 { "s" } else { "" },
            numbers.join(" ")
        ));
    }
    Ok(())
}

/// The lines that a breakpoint is on, or will be on when device code is loaded.
pub fn lines_of(breakpoint: &Breakpoint) -> impl Iterator<Item = &SourceLine> {
    let awaited = breakpoint.awaits_device_code.iter().filter_map(|code| code.source.as_ref());
    breakpoint.locations.iter().filter_map(|location| location.place.source.as_ref()).chain(awaited)
}

fn change_each(interpreter: &mut Interpreter, list: &str, change: BreakpointChange) -> Result<()> {
    for breakpoint in interpreter.breakpoints(list)? {
        interpreter.call(ChangeBreakpoint { id: breakpoint.id, change: change.clone() })?;
    }
    Ok(())
}

fn set_enabled(interpreter: &mut Interpreter, list: &str, enabled: bool) -> Result<()> {
    if list.is_empty() {
        return change_each(interpreter, list, BreakpointChange::Enabled(enabled));
    }
    for word in list.split_whitespace() {
        let Some((number, locations)) = word.split_once('.') else {
            change_each(interpreter, word, BreakpointChange::Enabled(enabled))?;
            continue;
        };
        let id = BreakpointId(interpreter.id(number)?);
        for location in interpreter.ids(required(locations, "a location number")?)?.0.into_iter().flatten() {
            let index = (location as usize).checked_sub(1).context("Locations are numbered from 1.")?;
            interpreter.call(ChangeBreakpoint {
                id,
                change: BreakpointChange::LocationEnabled { index, enabled },
            })?;
        }
    }
    Ok(())
}

fn condition(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (number, condition) = split_first(required(text, "breakpoint number")?);
    let id = BreakpointId(interpreter.id(number)?);
    let change = BreakpointChange::Condition(Some(condition.to_string()).filter(|text| !text.is_empty()));
    interpreter.call(ChangeBreakpoint { id, change })?;
    if condition.is_empty() && interpreter.is_typed() {
        interpreter.say(format!("Breakpoint {id} now unconditional."));
    }
    Ok(())
}

fn ignore(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (number, count) = split_first(required(text, "a breakpoint number")?);
    let id = BreakpointId(interpreter.id(number)?);
    ensure!(!count.is_empty(), "Second argument (specified ignore-count) is missing.");
    let count = interpreter.integer(count)?;
    interpreter.call(ChangeBreakpoint { id, change: BreakpointChange::IgnoreCount(count) })?;
    if interpreter.is_typed() {
        interpreter.say(ignoring_text(id, count));
    }
    Ok(())
}

pub fn ignoring_text(id: BreakpointId, count: u32) -> String {
    match count {
        0 => format!("Will stop next time breakpoint {id} is reached."),
        1 => format!("Will ignore next crossing of breakpoint {id}."),
        _ => format!("Will ignore next {} of breakpoint {id}.", plainly_counted(count, "crossing")),
    }
}

fn commands(interpreter: &mut Interpreter, list: &str) -> Result<()> {
    let list = if list.is_empty() { newest(interpreter)? } else { list.into() };
    let lines = interpreter.read_block(&format!("Type commands for breakpoint(s) {list}, one per line."))?;
    change_each(interpreter, &list, BreakpointChange::Commands(lines))
}

/// The last breakpoint, or all that the same `rbreak` set, as a list.
fn newest(interpreter: &mut Interpreter) -> Result<String> {
    let last = interpreter.breakpoints("")?.pop().context("No breakpoints specified.")?.id;
    Ok(match &interpreter.set_together[..] {
        [first, .., end] if *end == last => format!("{first}-{last}"),
        _ => last.to_string(),
    })
}
