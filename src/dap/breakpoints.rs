//! Breakpoints of every kind. An editor sends all of one set each time, and we change only what differs.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use wavebreak_api::request::{DeleteBreakpoint, SetBreakpoint};
use wavebreak_api::{
    Access, Api, Breakpoint, BreakpointId, BreakpointSpec, Catch, ExceptionEvent, Focus, PlaceSpec, Purpose,
    Trigger, WatchSpec,
};

use super::adapter::Adapter;
use super::handles::Content;
use super::memory::Location;
use super::sources::Source;
use crate::command::parse_place;
use crate::protocol::printf_string;

/// What an editor offers as exception breakpoints: an id, a label and the event.
pub const EVENT_FILTERS: &[(&str, &str, Catch)] = &[
    ("launch", "Kernel launches", Catch::Launch(None)),
    ("nan", "A kernel makes a NaN", Catch::Nan(None)),
    ("hiperr", "A HIP call fails", Catch::ApiError(Api::Hip)),
    ("clerr", "An OpenCL call fails", Catch::ApiError(Api::OpenCl)),
    ("glerr", "An OpenGL call fails", Catch::ApiError(Api::OpenGl)),
    ("throw", "C++: on throw", Catch::Exception(ExceptionEvent::Throw)),
    ("catch", "C++: on catch", Catch::Exception(ExceptionEvent::Catch)),
];

#[derive(Clone, PartialEq, Eq, Hash)]
enum Set {
    Lines(String),
    Functions,
    Instructions,
    Data,
    Events,
}

/// One breakpoint, as an editor has asked for it.
#[derive(Clone, PartialEq)]
struct Wish {
    focus: Option<Focus>,
    spec: BreakpointSpec,
}

struct Owned {
    wish: Wish,
    id: BreakpointId,
    /// What the editor last heard of it.
    description: Json,
}

/// Those of the editor. It does not hear of the console's.
#[derive(Default)]
pub struct Breakpoints {
    sets: HashMap<Set, Vec<Owned>>,
    /// What can be watched, by its `dataId`.
    data: Vec<(Option<Focus>, WatchSpec)>,
}

impl Breakpoints {
    pub fn stop_reason(&self, id: BreakpointId) -> &'static str {
        match self.sets.iter().find(|(_, owned)| owned.iter().any(|owned| owned.id == id)) {
            Some((Set::Functions, _)) => "function breakpoint",
            Some((Set::Instructions, _)) => "instruction breakpoint",
            _ => "breakpoint",
        }
    }
}

impl Adapter {
    pub fn announce_breakpoint(&mut self, breakpoint: &Breakpoint) {
        let description = self.describe_breakpoint(breakpoint);
        let owned = self.breakpoints.sets.values_mut().flatten().find(|owned| owned.id == breakpoint.id);
        if let Some(owned) = owned.filter(|owned| owned.description != description) {
            self.writer.event("breakpoint", json!({ "reason": "changed", "breakpoint": description }));
            owned.description = description;
        }
    }

    pub fn announce_deletion(&mut self, id: BreakpointId) {
        for _ in self.breakpoints.sets.values_mut().flat_map(|set| set.extract_if(.., |owned| owned.id == id))
        {
            self.writer.event(
                "breakpoint",
                json!({ "reason": "removed", "breakpoint": { "id": id, "verified": false } }),
            );
        }
    }

    fn describe_breakpoint(&mut self, breakpoint: &Breakpoint) -> Json {
        let (first, awaited) = (breakpoint.locations.first(), breakpoint.awaits_device_code.as_ref());
        let source = first
            .and_then(|first| first.place.source.as_ref())
            .or(awaited.and_then(|code| code.source.as_ref()));
        let is_pending =
            matches!(breakpoint.spec.trigger, Trigger::At(_)) && first.is_none() && awaited.is_none();
        // An editor would move one of its own lines to our name for the file.
        let is_on_line = matches!(breakpoint.spec.trigger, Trigger::At(PlaceSpec::Line { .. }));
        json!({
            "id": breakpoint.id,
            "verified": !is_pending,
            "reason": is_pending.then_some("pending"),
            "message": is_pending.then_some("No code that is loaded matches. Was it compiled with -g?"),
            "source": source.filter(|_| !is_on_line).map(|source| self.source(&source.file)),
            "line": source.map(|source| self.client.its_line(source.line)),
            "instructionReference": first.map(|first| first.place.address.to_string()),
        })
    }

    /// One that cannot be set says why, and does not keep the others from it.
    fn replace(&mut self, set: Set, wishes: Vec<Result<Wish>>) -> Result<Json> {
        let mut before = self.breakpoints.sets.remove(&set).unwrap_or_default();
        let mut keep =
            |wish: &Wish| Some(before.remove(before.iter().position(|owned| owned.wish == *wish)?));
        let kept: Vec<_> = wishes.iter().map(|wish| wish.as_ref().ok().and_then(&mut keep)).collect();
        // The hardware has few watchpoints, so the old ones go first.
        before.iter().try_for_each(|owned| self.session.engine.call(DeleteBreakpoint { id: owned.id }))?;

        let grant = |(wish, kept): (Result<Wish>, Option<Owned>)| kept.map_or_else(|| self.grant(wish?), Ok);
        let after: Vec<_> = wishes.into_iter().zip(kept).map(grant).collect();
        let describe = |owned: &Result<Owned>| match owned {
            Ok(owned) => owned.description.clone(),
            Err(error) => json!({ "verified": false, "reason": "failed", "message": format!("{error:#}") }),
        };
        let body = json!({ "breakpoints": after.iter().map(describe).collect::<Json>() });
        self.breakpoints.sets.insert(set, after.into_iter().flatten().collect());
        Ok(body)
    }

    fn grant(&mut self, wish: Wish) -> Result<Owned> {
        ensure!(!self.only_runs, "The program is run without debugging.");
        let request = SetBreakpoint { focus: wish.focus, spec: wish.spec.clone(), allow_pending: true };
        let breakpoint = self.session.engine.call(request)?;
        Ok(Owned { wish, id: breakpoint.id, description: self.describe_breakpoint(&breakpoint) })
    }
}

/// What every kind has, around what it is `on`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wanted<On> {
    #[serde(flatten)]
    on: On,
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

impl<On> Wanted<On> {
    fn wish(&self, trigger: Trigger) -> Result<Wish> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let (ignore_count, stops_left) =
            given(&self.hit_condition).map_or(Ok((0, None)), |text| parse_hits(&text))?;
        let (condition, message) =
            (given(&self.condition), given(&self.log_message).map(|text| as_printf(&text)));
        let spec =
            BreakpointSpec { condition, ignore_count, stops_left, message, ..BreakpointSpec::new(trigger) };
        Ok(Wish { focus: None, spec })
    }
}

/// How many hits pass, and how many stop after those.
fn parse_hits(text: &str) -> Result<(u32, Option<u32>)> {
    let (relation, count) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    match (relation.trim(), count.trim().parse::<u32>()) {
        ("" | ">=", Ok(count)) => Ok((count.saturating_sub(1), None)),
        (">", Ok(count)) => Ok((count, None)),
        ("=" | "==", Ok(count @ 1..)) => Ok((count - 1, Some(1))),
        _ => bail!("A hit count is \"N\", \">= N\", \"> N\" or \"== N\"."),
    }
}

/// `printf`'s arguments for a message with expressions in braces.
fn as_printf(message: &str) -> String {
    let literal = |text: &str| text.replace('%', "%%");
    let (mut format, mut arguments, mut rest) = (String::new(), String::new(), message);
    while let Some((before, (expression, after))) =
        rest.split_once('{').and_then(|(before, open)| Some((before, open.split_once('}')?)))
    {
        format += &(literal(before) + "%V");
        arguments += &format!(", ({expression})");
        rest = after;
    }
    printf_string(&format!("{format}{}\n", literal(rest))) + &arguments
}

#[derive(Deserialize)]
pub struct Listed<On> {
    breakpoints: Vec<Wanted<On>>,
}

#[derive(Deserialize)]
pub struct Lines {
    source: Source,
    breakpoints: Option<Vec<Wanted<Line>>>,
    /// For editors that predate `breakpoints`.
    lines: Option<Vec<u32>>,
}

#[derive(Default, Deserialize)]
pub struct Line {
    line: u32,
}

pub fn set_on_lines(adapter: &mut Adapter, Lines { source, breakpoints, lines }: Lines) -> Result<Json> {
    let file = adapter.compiled_file(&source)?.path.to_string_lossy().into_owned();
    let plain = |line| Wanted { on: Line { line }, ..Wanted::default() };
    let breakpoints = breakpoints.unwrap_or_else(|| lines.into_iter().flatten().map(plain).collect());
    let wish = |wanted: &Wanted<Line>| {
        wanted.wish(Trigger::At(PlaceSpec::Line {
            file: file.clone(),
            line: adapter.client.our_line(wanted.on.line),
        }))
    };
    let wishes = breakpoints.iter().map(wish).collect();
    // The program's name for the file may change as libraries load; the editor's does not.
    adapter.replace(Set::Lines(source.path.unwrap_or(file)), wishes)
}

#[derive(Deserialize)]
pub struct Function {
    name: String,
}

pub fn set_on_functions(adapter: &mut Adapter, Listed { breakpoints }: Listed<Function>) -> Result<Json> {
    let wish = |wanted: &Wanted<Function>| {
        wanted.wish(Trigger::At(parse_place(&wanted.on.name, || bail!("A line needs its file."))?))
    };
    adapter.replace(Set::Functions, breakpoints.iter().map(wish).collect())
}

pub fn set_on_instructions(adapter: &mut Adapter, Listed { breakpoints }: Listed<Location>) -> Result<Json> {
    let wish = |wanted: &Wanted<Location>| {
        wanted.wish(Trigger::At(PlaceSpec::Address { expression: wanted.on.address()?.to_string() }))
    };
    adapter.replace(Set::Instructions, breakpoints.iter().map(wish).collect())
}

#[derive(Deserialize)]
pub struct Filters {
    filters: Option<Vec<String>>,
}

pub fn set_on_events(adapter: &mut Adapter, Filters { filters }: Filters) -> Result<Json> {
    let wish = |filter: &String| {
        let known = EVENT_FILTERS.iter().find(|(id, ..)| id == filter);
        let (.., event) = known.with_context(|| format!("There is no filter \"{filter}\"."))?;
        Ok(Wish { focus: None, spec: BreakpointSpec::new(Trigger::Catch(event.clone())) })
    };
    adapter.replace(Set::Events, filters.iter().flatten().map(wish).collect())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataQuery {
    name: String,
    variables_reference: Option<usize>,
    frame_id: Option<usize>,
}

pub fn describe_data(
    adapter: &mut Adapter,
    DataQuery { name, variables_reference, frame_id }: DataQuery,
) -> Result<Json> {
    let container = variables_reference.filter(|&reference| reference > 0);
    let viewpoint = adapter.viewpoint_of(container.or(frame_id), None)?;
    let expression =
        container.map_or(Ok(name.clone()), |reference| adapter.expression_of(reference, &name))?;
    if viewpoint.evaluate(&expression, Purpose::Observe)?.address.is_none() {
        let description = format!("{expression} is not in memory, so it cannot be watched.");
        return Ok(json!({ "dataId": null, "description": description }));
    }
    // A variable is watched until its frame ends; what it leads to outlives that.
    let is_variable = |reference| {
        adapter.handles.get(reference).is_ok_and(|node| matches!(node.content, Content::Variables(_)))
    };
    let spec = WatchSpec {
        expression: expression.clone(),
        access: Access::Write,
        by_location: !container.is_some_and(is_variable),
    };
    adapter.breakpoints.data.push((viewpoint.focus, spec));
    let on_gpu = viewpoint.focus.is_some_and(|focus| focus.task.is_wave());
    Ok(json!({
        "dataId": (adapter.breakpoints.data.len() - 1).to_string(),
        "description": expression,
        "accessTypes": if on_gpu { &["write"][..] } else { &["write", "read", "readWrite"] },
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Data {
    data_id: String,
    access_type: Option<String>,
}

pub fn set_on_data(adapter: &mut Adapter, Listed { breakpoints }: Listed<Data>) -> Result<Json> {
    let wish = |wanted: &Wanted<Data>| {
        let known =
            wanted.on.data_id.parse().ok().and_then(|index: usize| adapter.breakpoints.data.get(index));
        let (focus, spec) = known.context("The data belongs to another session.")?;
        let access = match wanted.on.access_type.as_deref() {
            Some("read") => Access::Read,
            Some("readWrite") => Access::Any,
            _ => Access::Write,
        };
        Ok(Wish { focus: *focus, ..wanted.wish(Trigger::Watch(WatchSpec { access, ..spec.clone() }))? })
    };
    let wishes = breakpoints.iter().map(wish).collect();
    adapter.replace(Set::Data, wishes)
}
