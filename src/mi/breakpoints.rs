//! `-break-`, `-dprintf-insert` and `-catch-`.

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::{ChangeBreakpoint, DeleteBreakpoint, ListBreakpoints, SetBreakpoint};
use wavebreak_api::{
    Access, Api, Breakpoint, BreakpointChange, BreakpointId, BreakpointSpec, Catch, ExceptionEvent,
    PlaceSpec, TaskNumber, Trigger, WatchSpec,
};

use super::Handler::Answers;
use super::breakpoint_records::{describe, watchpoint};
use super::call::number;
use super::{Call, Commands, Fields, Server, Version};
use crate::command::parse_place;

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
    ("catch-rethrow", Answers(|server, call| catch(server, call, Catch::Exception(ExceptionEvent::Rethrow)))),
    ("catch-throw", Answers(|server, call| catch(server, call, Catch::Exception(ExceptionEvent::Throw)))),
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
        Ok(breakpoint)
    }

    fn change(&mut self, id: &str, change: BreakpointChange) -> Result<Fields> {
        let id = parse_id(id)?;
        self.announced.breakpoints.insert(id, self.session.engine.call(ChangeBreakpoint { id, change })?);
        Ok(Fields::new())
    }

    /// Those that the operands name or, without any, all.
    fn breakpoint_numbers(&self, call: &Call) -> Vec<String> {
        match call.operands() {
            none if none.is_empty() => {
                self.announced.breakpoints.keys().map(BreakpointId::to_string).collect()
            }
            operands => operands.into_iter().map(String::from).collect(),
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
fn take_spec(call: &mut Call, trigger: impl FnOnce(&mut Call) -> Result<Trigger>) -> Result<BreakpointSpec> {
    Ok(BreakpointSpec {
        condition: call.take_value("-c")?,
        ignore_count: call.take_number("-i")?.unwrap_or(0),
        // Eclipse writes "any thread" as 0.
        task: call.take_number("-p")?.filter(|&thread| thread > 0).map(TaskNumber),
        temporary: call.take_flag("-t"),
        enabled: !call.take_flag("-d"),
        ..BreakpointSpec::new(trigger(call)?)
    })
}

/// `--source`, `--function` and `--line`, or else the first operand.
fn take_place(server: &Server, call: &mut Call) -> Result<Trigger> {
    let file = call.take_value("--source")?;
    let (function, line) = (call.take_value("--function")?, call.take_value("--line")?);
    for without_effect in ["-h", "--qualified", "--force-condition", "--"] {
        call.words.retain(|word| word != without_effect);
    }
    let text = match (file, line.or(function)) {
        (Some(file), Some(target)) => format!("'{file}':{target}"),
        (None, Some(target)) => target,
        (_, None) if call.words.is_empty() => String::new(),
        (_, None) => call.words.remove(0),
    };
    server.place(call, &text).map(Trigger::At)
}

fn insert(server: &mut Server, mut call: Call) -> Result<Fields> {
    let allow_pending = call.take_flag("-f");
    let spec = take_spec(&mut call, |call| take_place(server, call))?;
    call.exactly::<0>("[-t] [-f] [-d] [-c CONDITION] [-i COUNT] [-p THREAD] [PLACE]")?;
    let breakpoint = server.add(&call, spec, allow_pending)?;
    Ok(describe(server, &breakpoint))
}

fn insert_printing(server: &mut Server, mut call: Call) -> Result<Fields> {
    let allow_pending = call.take_flag("-f");
    let spec = take_spec(&mut call, |call| take_place(server, call))?;
    let [format, arguments @ ..] = &call.words[..] else {
        return call.misused("PLACE FORMAT [EXPRESSION...]");
    };
    let format = format.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let message =
        arguments.iter().fold(format!("\"{format}\""), |message, argument| message + "," + argument);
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
    let spec = take_spec(&mut call, |_| Ok(Trigger::Catch(event)))?;
    call.exactly::<0>("[-t] [-c CONDITION]")?;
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
    for word in server.breakpoint_numbers(&call) {
        let id = parse_id(&word)?;
        server.session.engine.call(DeleteBreakpoint { id })?;
        server.announced.breakpoints.remove(&id);
    }
    Ok(Fields::new())
}

fn set_enabled(server: &mut Server, call: &Call, enabled: bool) -> Result<Fields> {
    for word in server.breakpoint_numbers(call) {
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
