//! Breakpoints as text: the announcement of a new one, the list, and a script that sets them again.

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::ListBreakpoints;
use wavebreak_api::{AwaitedCode, Breakpoint, BreakpointLocation, PlaceSpec, SourceLine, Trigger};
use wavebreak_engine::private_file;

use super::arguments::parse_path;
use super::describe::{self, Table};
use super::{Interpreter, script, typed_place, watchpoints};
use crate::counting::plainly_counted;
use crate::text::{Role, Text};

const WAITING: &str = "waiting for device code";

pub fn announcement(breakpoint: &Breakpoint) -> Text {
    let place = match &breakpoint.spec.trigger {
        Trigger::At(place) => place,
        Trigger::Watch(spec) => return watchpoints::watch_announcement(breakpoint.id, spec).into(),
        Trigger::Catch(catch) => return watchpoints::catch_announcement(breakpoint.id, catch).into(),
    };
    let kind = match &breakpoint.spec {
        spec if spec.message.is_some() => "Dprintf",
        spec if spec.capture.is_some() => "Capture",
        spec if spec.temporary => "Temporary breakpoint",
        _ => "Breakpoint",
    };
    let text = Text::from(format!("{kind} {}", breakpoint.id));
    let awaited = breakpoint.awaits_device_code.as_ref();
    let Some(first) = breakpoint.locations.first() else {
        return match awaited {
            Some(code) => {
                text.plain(format!(" ({place}) {WAITING}")).then(file_and_line(code.source.as_ref()))
            }
            None => text.plain(format!(" ({place}) pending.")),
        };
    };
    let text = text.plain(" at ").with(Role::Address, first.place.address);
    let text = match breakpoint.locations.len() {
        1 => text.then(file_and_line(first.place.source.as_ref())),
        count => text.plain(format!(": {place}. ({count} locations)")),
    };
    if awaited.is_some() { text.with(Role::Note, format!(" (also {WAITING})")) } else { text }
}

fn file_and_line(source: Option<&SourceLine>) -> Text {
    source.map_or_else(Text::default, |source| {
        Text::from(": file ").with(Role::File, &source.file.name).plain(format!(", line {}.", source.line))
    })
}

pub fn list(interpreter: &mut Interpreter, list: &str) -> Result<()> {
    let ids = interpreter.ids(list)?;
    let when_none = match list {
        "" => "No breakpoints or watchpoints.".into(),
        _ => format!("No breakpoint or watchpoint matching '{list}'."),
    };
    list_chosen(interpreter, |breakpoint| ids.contains(breakpoint.id.0), &when_none)
}

pub fn list_watchpoints(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    list_chosen(
        interpreter,
        |breakpoint| matches!(breakpoint.spec.trigger, Trigger::Watch(_)),
        "No watchpoints.",
    )
}

fn list_chosen(
    interpreter: &mut Interpreter,
    chosen: impl Fn(&Breakpoint) -> bool,
    when_none: &str,
) -> Result<()> {
    let mut table = Table::new(&["Num    ", "Type          ", "Disp", "Enb", "Address           ", "What"]);
    for breakpoint in interpreter.call(ListBreakpoints {})?.iter().filter(|listed| chosen(listed)) {
        add_rows(&mut table, breakpoint);
    }
    interpreter.say_table(table, when_none);
    Ok(())
}

fn add_rows(table: &mut Table, breakpoint: &Breakpoint) {
    let Breakpoint { id, spec, locations, awaits_device_code, .. } = breakpoint;
    let (kind, arguments) = match &spec.trigger {
        Trigger::At(place) if spec.capture.is_some() => ("capture", place.to_string()),
        Trigger::At(place) => {
            (if spec.message.is_some() { "dprintf" } else { "breakpoint" }, place.to_string())
        }
        Trigger::Watch(watch) => (watchpoints::watch_names(watch).1, watchpoints::watch_arguments(watch)),
        Trigger::Catch(catch) => ("catchpoint", watchpoints::catch_subject(catch)),
    };
    let yes_no = |enabled| Text::from(if enabled { "y" } else { "n" });
    let (address, what, is_split) = match (&locations[..], awaits_device_code) {
        _ if !matches!(spec.trigger, Trigger::At(_)) => (Text::default(), arguments.into(), false),
        ([], None) => ("<PENDING>".into(), arguments.into(), false),
        ([], Some(code)) => ("<PENDING>".into(), awaited_text(code), false),
        ([only], None) if only.enabled => {
            (describe::padded_address(only.place.address), location_text(only), false)
        }
        _ => ("<MULTIPLE>".into(), Text::default(), true),
    };
    table.row([
        id.to_string().into(),
        kind.into(),
        spec.disposition().into(),
        yes_no(spec.enabled),
        address,
        what,
    ]);
    remarks(breakpoint).into_iter().for_each(|remark| table.row([remark]));
    if !is_split {
        return;
    }
    let mut sub_row = |number: String, enabled, address, what| {
        table.row([number.into(), Text::default(), Text::default(), yes_no(enabled), address, what]);
    };
    for (location, number) in locations.iter().zip(1..) {
        let address = describe::padded_address(location.place.address);
        sub_row(format!("{id}.{number}"), location.enabled, address, location_text(location));
    }
    if let Some(code) = awaits_device_code {
        sub_row(String::new(), spec.enabled, "<PENDING>".into(), awaited_text(code));
    }
}

fn remarks(Breakpoint { spec, hits, .. }: &Breakpoint) -> Vec<String> {
    let remarks = [
        spec.condition.as_ref().map(|condition| format!("\tstop only if {condition}")),
        spec.task.map(|task| format!("\tstop only in thread {task}")),
        spec.work_item.map(|item| format!("\tstop only in work-item {item}")),
        spec.launch.map(|launch| format!("\tstop only in launch {launch}")),
        (*hits > 0).then(|| format!("\tbreakpoint already hit {}", plainly_counted(*hits, "time"))),
        (spec.ignore_count > 0).then(|| format!("\tignore next {} hits", spec.ignore_count)),
        spec.message.as_ref().map(|message| format!("        printf {message}")),
        spec.capture.as_ref().map(|expression| format!("        capture {expression}")),
    ];
    remarks.into_iter().flatten().chain(script::indented(&spec.commands, 8)).collect()
}

fn location_text(location: &BreakpointLocation) -> Text {
    match (&location.place.source, &location.place.symbol) {
        (None, Some(symbol)) => Text::from(describe::symbol(Some(symbol)).to_string().trim()),
        (source, _) => function_and_line(location.function.as_deref(), source.as_ref()),
    }
}

fn awaited_text(code: &AwaitedCode) -> Text {
    function_and_line(code.function.as_deref(), code.source.as_ref())
        .with(Role::Note, format!(" ({WAITING})"))
}

fn function_and_line(function: Option<&str>, source: Option<&SourceLine>) -> Text {
    let function = function.map(|function| Text::from("in ").with(Role::Function, function));
    match (function, source.map(describe::source_line)) {
        (Some(function), Some(line)) => function.plain(" at ").then(line),
        (function, line) => function.or(line).unwrap_or_default(),
    }
}

pub fn save(interpreter: &mut Interpreter, file: &str) -> Result<()> {
    let path = parse_path(file)?;
    let breakpoints = interpreter.call(ListBreakpoints {})?;
    ensure!(!breakpoints.is_empty(), "Nothing to save.");
    // A name from the program's files must not be able to add a command of its own.
    let script: String = breakpoints
        .iter()
        .flat_map(setting_commands)
        .map(|line| line.replace(['\n', '\r'], " ") + "\n")
        .collect();
    private_file::write(&path, script).with_context(|| format!("Cannot write {}", path.display()))?;
    interpreter.say_saved(&path);
    Ok(())
}

/// A capture's place is one word.
fn typed_capture_place(place: &PlaceSpec) -> String {
    match place {
        PlaceSpec::Address { expression } if expression.contains(' ') => format!("*({expression})"),
        _ => typed_place(place),
    }
}

fn setting_commands(Breakpoint { spec, locations, .. }: &Breakpoint) -> Vec<String> {
    let once = if spec.temporary { "t" } else { "" };
    let command = match (&spec.trigger, &spec.message) {
        (Trigger::At(place), Some(message)) => format!("dprintf {},{message}", typed_place(place)),
        (Trigger::At(place), _) if let Some(expression) = &spec.capture => {
            format!("capture {} {expression}", typed_capture_place(place))
        }
        (Trigger::At(place), None) => format!("{once}break {}", typed_place(place)),
        (Trigger::Watch(watch), _) => watchpoints::watch_command(watch),
        (Trigger::Catch(catch), _) => format!("{once}catch {}", watchpoints::catch_arguments(catch)),
    };
    let limits = [
        spec.task.map(|task| format!(" thread {task}")),
        spec.work_item.map(|item| format!(" work-item {item}")),
        spec.launch.map(|launch| format!(" launch {launch}")),
    ];
    let mut lines = vec![command + &limits.into_iter().flatten().collect::<String>()];
    lines.extend(spec.condition.iter().map(|condition| format!("  condition $bpnum {condition}")));
    if spec.ignore_count > 0 {
        lines.push(format!("  ignore $bpnum {}", spec.ignore_count));
    }
    if !spec.commands.is_empty() {
        lines.push("  commands".into());
        lines.extend(script::indented(&spec.commands, 4));
        lines.push("  end".into());
    }
    if !spec.enabled {
        lines.push("disable $bpnum".into());
    }
    let disabled = locations.iter().zip(1..).filter(|(location, _)| !location.enabled);
    lines.extend(disabled.map(|(_, number)| format!("disable $bpnum.{number}")));
    lines
}
