//! `-break-`, `-dprintf-insert` and `-catch-`.

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::{ChangeBreakpoint, DeleteBreakpoint, ListBreakpoints, SetBreakpoint};
use wavebreak_api::{
    Access, Api, Breakpoint, BreakpointChange, BreakpointId, BreakpointSpec, Catch, ExceptionEvent,
    ModuleEvent, PlaceSpec, Purpose, TaskNumber, Trigger, WatchSpec,
};

use super::Handler::Answers;
use super::breakpoint_records::{describe, watchpoint};
use super::call::number;
use super::{Call, Commands, Fields, Server, Version};
use crate::command::{parse_place, quoted_name};
use crate::protocol::printf_string;

pub const COMMANDS: Commands = &[
    ("break-after", Answers(ignore)),
    ("break-commands", Answers(set_commands)),
    ("break-condition", Answers(set_condition)),
    ("break-delete", Answers(delete)),
    ("break-disable", Answers(|server, call| set_enabled(server, &call, false))),
    ("break-enable", Answers(|server, call| set_enabled(server, &call, true))),
    ("break-info", Answers(list)),
    ("break-insert", Answers(insert)),
    ("break-list", Answers(list)),
    ("break-watch", Answers(watch)),
    ("catch-catch", Answers(|server, call| catch(server, call, Catch::Exception(ExceptionEvent::Catch)))),
    ("catch-clerr", Answers(|server, call| catch(server, call, Catch::ApiError(Api::OpenCl)))),
    ("catch-glerr", Answers(|server, call| catch(server, call, Catch::ApiError(Api::OpenGl)))),
    ("catch-hiperr", Answers(|server, call| catch(server, call, Catch::ApiError(Api::Hip)))),
    ("catch-load", Answers(|server, call| catch_modules(server, call, ModuleEvent::Load))),
    ("catch-rethrow", Answers(|server, call| catch(server, call, Catch::Exception(ExceptionEvent::Rethrow)))),
    ("catch-throw", Answers(|server, call| catch(server, call, Catch::Exception(ExceptionEvent::Throw)))),
    ("catch-unload", Answers(|server, call| catch_modules(server, call, ModuleEvent::Unload))),
    ("dprintf-insert", Answers(insert_printing)),
    ("fix-breakpoint-script-output", Answers(|server, _| upgrade(server, Version::Four))),
    ("fix-multi-location-breakpoint-output", Answers(|server, _| upgrade(server, Version::Three))),
];

/// Each column's width, field and heading.
const COLUMNS: [(u8, &str, &str); 6] = [
    (7, "number", "Num"),
    (14, "type", "Type"),
    (4, "disp", "Disp"),
    (3, "enabled", "Enb"),
    (18, "addr", "Address"),
    (40, "what", "What"),
];

impl Server {
    /// No text means the frame's pc.
    pub fn place(&self, call: &Call, text: &str) -> Result<PlaceSpec> {
        if text.is_empty() {
            let frame =
                self.session.viewpoint(call.focus).frame().context("No default breakpoint location")?;
            return Ok(PlaceSpec::Address { expression: frame.pc.to_string() });
        }
        parse_place(text, || self.session.selection.get().line.context("No line is selected; name the file."))
    }

    /// A front end is not notified of what it has asked for itself.
    fn add(&mut self, call: &Call, spec: BreakpointSpec, allow_pending: bool) -> Result<Breakpoint> {
        // An address needs no frame, and a running program has none.
        let focus =
            call.focus.filter(|_| !self.session.is_running() || matches!(spec.trigger, Trigger::Watch(_)));
        let breakpoint = self.session.engine.call(SetBreakpoint { focus, spec, allow_pending })?;
        self.announced.breakpoints.insert(breakpoint.id, breakpoint.clone());
        // For the console's commands, which wait for a stop anyway.
        let _ =
            self.session.viewpoint(None).evaluate(&format!("$bpnum = {}", breakpoint.id), Purpose::Execute);
        Ok(breakpoint)
    }

    fn change(&mut self, id: &str, change: BreakpointChange) -> Result<Fields> {
        let id = parse_id(id)?;
        self.announced.breakpoints.insert(id, self.session.engine.call(ChangeBreakpoint { id, change })?);
        Ok(Fields::new())
    }

    /// Those that the operands name, singly or as `2-5`; without any, all.
    fn breakpoint_numbers(&self, call: &Call) -> Result<Vec<String>> {
        let known = || self.announced.breakpoints.keys();
        let mut numbers = Vec::new();
        for word in call.operands() {
            let Some((first, last)) = word.split_once('-') else {
                numbers.push(word.into());
                continue;
            };
            let range = parse_id(first)?..=parse_id(last)?;
            numbers.extend(known().filter(|id| range.contains(id)).map(BreakpointId::to_string));
        }
        Ok(if call.operands().is_empty() { known().map(BreakpointId::to_string).collect() } else { numbers })
    }

    /// That of `-p`. Before the program runs, it is taken on trust.
    fn limiting_thread(&self, id: u64) -> Result<TaskNumber> {
        match self.session.selection.get().process {
            Some(_) => Ok(self.task_of(id)?.focus.task.number()),
            None => self.number_of(id),
        }
    }
}

fn parse_id(word: &str) -> Result<BreakpointId> {
    number(word, "a breakpoint's number").map(BreakpointId)
}

fn upgrade(server: &mut Server, version: Version) -> Result<Fields> {
    server.version = server.version.max(version);
    Ok(Fields::new())
}

/// Takes the options that all kinds share; `trigger` makes sense of the rest.
fn take_spec(
    server: &Server,
    call: &mut Call,
    trigger: impl FnOnce(&mut Call) -> Result<Trigger>,
) -> Result<BreakpointSpec> {
    Ok(BreakpointSpec {
        condition: call.take_value("-c")?,
        ignore_count: call.take_number("-i")?.unwrap_or(0),
        // Eclipse writes "any thread" as 0.
        task: call
            .take_number("-p")?
            .filter(|&id| id > 0)
            .map(|id| server.limiting_thread(id))
            .transpose()?,
        temporary: call.take_flag("-t"),
        enabled: !call.take_flag("-d"),
        ..BreakpointSpec::new(trigger(call)?)
    })
}

/// Of one that is at a place. Also tells whether it may be left pending.
fn take_placed_spec(server: &Server, call: &mut Call) -> Result<(BreakpointSpec, bool)> {
    let mut allow_pending = false;
    let spec = take_spec(server, call, |call| {
        allow_pending = call.take_flag("-f");
        take_place(server, call).map(Trigger::At)
    })?;
    Ok((spec, allow_pending))
}

/// `--source`, `--function` and `--line`, or else the first operand.
fn take_place(server: &Server, call: &mut Call) -> Result<PlaceSpec> {
    call.refuse("-a", "it has no tracepoints; -dprintf-insert prints without stopping")?;
    call.refuse("-g", "a breakpoint is for every process; leave it out")?;
    call.refuse("--label", "it knows no labels; give the line")?;
    let file = call.take_value("--source")?;
    let (function, line) = (call.take_value("--function")?, call.take_value("--line")?);
    for without_effect in ["-h", "--qualified", "--force-condition", "--"] {
        call.words.retain(|word| word != without_effect);
    }
    let text = match (file, function.or(line)) {
        (Some(file), Some(target)) => format!("{}:{target}", quoted_name(&file)),
        (Some(_), None) => bail!("--source needs --function or --line."),
        (None, Some(target)) => target,
        (None, None) if call.words.is_empty() => String::new(),
        (None, None) => call.words.remove(0),
    };
    server.place(call, &text)
}

fn insert(server: &mut Server, mut call: Call) -> Result<Fields> {
    let (spec, allow_pending) = take_placed_spec(server, &mut call)?;
    call.exactly::<0>("[-t] [-f] [-d] [-c CONDITION] [-i COUNT] [-p THREAD] [PLACE]")?;
    let breakpoint = server.add(&call, spec, allow_pending)?;
    Ok(describe(server, &breakpoint))
}

fn insert_printing(server: &mut Server, mut call: Call) -> Result<Fields> {
    let (spec, allow_pending) = take_placed_spec(server, &mut call)?;
    let [format, arguments @ ..] = &call.words[..] else {
        return call.misused("PLACE FORMAT [EXPRESSION...]");
    };
    let message = arguments.iter().fold(printf_string(format), |message, argument| message + "," + argument);
    let breakpoint = server.add(&call, BreakpointSpec { message: Some(message), ..spec }, allow_pending)?;
    Ok(describe(server, &breakpoint))
}

fn watch(server: &mut Server, mut call: Call) -> Result<Fields> {
    let access = match (call.take_flag("-a"), call.take_flag("-r")) {
        (true, _) => Access::Any,
        (false, true) => Access::Read,
        (false, false) => Access::Write,
    };
    let [expression] = call.exactly("[-a|-r] EXPRESSION")?;
    let spec = WatchSpec { expression: expression.into(), access, by_location: false };
    let breakpoint = server.add(&call, BreakpointSpec::new(Trigger::Watch(spec.clone())), false)?;
    Ok(watchpoint(breakpoint.id, &spec))
}

fn catch(server: &mut Server, mut call: Call, event: Catch) -> Result<Fields> {
    let spec = take_spec(server, &mut call, |_| Ok(Trigger::Catch(event)))?;
    call.refuse("-r", "it does not tell exceptions apart by their type")?;
    call.exactly::<0>("[-t] [-c CONDITION]")?;
    let breakpoint = server.add(&call, spec, true)?;
    Ok(describe(server, &breakpoint))
}

fn catch_modules(server: &mut Server, mut call: Call, event: ModuleEvent) -> Result<Fields> {
    let spec = take_spec(server, &mut call, |call| {
        let pattern = call.at_most_one("[-t] [-d] [REGEX]")?.filter(|pattern| !pattern.is_empty());
        Ok(Trigger::Catch(Catch::Module(event, pattern.map(String::from))))
    })?;
    let breakpoint = server.add(&call, spec, true)?;
    Ok(describe(server, &breakpoint))
}

fn ignore(server: &mut Server, call: Call) -> Result<Fields> {
    let [id, count] = call.exactly("NUMBER COUNT")?;
    server.change(id, BreakpointChange::IgnoreCount(number(count, "the count")?))
}

fn set_commands(server: &mut Server, call: Call) -> Result<Fields> {
    let [id, commands @ ..] = &call.words[..] else { return call.misused("NUMBER [COMMAND...]") };
    server.change(id, BreakpointChange::Commands(commands.to_vec()))
}

fn set_condition(server: &mut Server, mut call: Call) -> Result<Fields> {
    call.take_flag("--force");
    let [id, words @ ..] = &call.words[..] else { return call.misused("NUMBER [CONDITION]") };
    // Several words are an expression as it stands, whose strings need their quotes.
    let condition = match words {
        [] => "",
        [only] => only,
        _ => call.text.split_once(id.as_str()).map_or("", |(_, rest)| rest.trim()),
    };
    server.change(id, BreakpointChange::Condition((!condition.is_empty()).then(|| condition.into())))
}

fn delete(server: &mut Server, call: Call) -> Result<Fields> {
    for word in server.breakpoint_numbers(&call)? {
        let id = parse_id(&word)?;
        server.session.engine.call(DeleteBreakpoint { id })?;
        server.announced.breakpoints.remove(&id);
    }
    Ok(Fields::new())
}

fn set_enabled(server: &mut Server, call: &Call, enabled: bool) -> Result<Fields> {
    for word in server.breakpoint_numbers(call)? {
        let Some((id, location)) = word.split_once('.') else {
            server.change(&word, BreakpointChange::Enabled(enabled))?;
            continue;
        };
        let location: usize = number(location, "a location's number")?;
        ensure!(location > 0, "Locations are numbered from 1.");
        server.change(id, BreakpointChange::LocationEnabled { index: location - 1, enabled })?;
    }
    Ok(Fields::new())
}

fn list(server: &mut Server, call: Call) -> Result<Fields> {
    let wanted = call.at_most_one("[NUMBER]")?.map(parse_id).transpose()?;
    let mut breakpoints = server.session.engine.call(ListBreakpoints {})?;
    breakpoints.retain(|breakpoint| wanted.is_none_or(|id| id == breakpoint.id));
    let heading = |(width, field, heading)| {
        let alignment = if field == "what" { 2 } else { -1 };
        Fields::new()
            .text("width", width)
            .text("alignment", alignment)
            .text("col_name", field)
            .text("colhdr", heading)
    };
    let table = Fields::new()
        .text("nr_rows", breakpoints.len())
        .text("nr_cols", COLUMNS.len())
        .tuples("hdr", COLUMNS.map(heading))
        .field_list("body", breakpoints.iter().map(|breakpoint| describe(server, breakpoint)));
    Ok(Fields::new().tuple("BreakpointTable", table))
}
