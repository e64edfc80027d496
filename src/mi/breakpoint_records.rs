//! How a breakpoint is written, in results and in notices.

use wavebreak_api::{
    Access, Breakpoint, BreakpointId, BreakpointLocation, BreakpointSpec, Catch, PlaceSpec, Trigger,
    WatchSpec,
};

use super::record::padded;
use super::{Fields, Server, Version};
use crate::command::watchpoints;

/// `wpt={...}`, or the name for another kind of access.
pub fn watchpoint(id: BreakpointId, spec: &WatchSpec) -> Fields {
    let name = match spec.access {
        Access::Write => "wpt",
        Access::Read => "hw-rwpt",
        Access::Any => "hw-awpt",
    };
    Fields::new()
        .tuple(name, Fields::new().text("number", id).text("exp", watchpoints::watch_arguments(spec)))
}

/// `bkpt={...}`
pub fn describe(server: &Server, breakpoint: &Breakpoint) -> Fields {
    let Breakpoint { id, spec, hits, .. } = breakpoint;
    let (kind, whereabouts, original) = match &spec.trigger {
        Trigger::At(place) => {
            let kind = if spec.message.is_some() { "dprintf" } else { "breakpoint" };
            (kind, whereabouts(server, breakpoint, place), Some(place.to_string()))
        }
        Trigger::Watch(watch) => {
            let what = watchpoints::watch_arguments(watch);
            let fields = Fields::new().text("what", &what).texts("thread-groups", [server.group_id()]);
            (watchpoints::watch_names(watch).1, fields, Some(what))
        }
        Trigger::Catch(catch) => {
            let event = watchpoints::catch_arguments(catch);
            let (kind, what) = event.split_once(' ').unwrap_or((&event, &event));
            let what = match catch {
                Catch::Exception(_) => format!("exception {kind}"),
                Catch::Module(..) => watchpoints::catch_subject(catch),
                _ => what.into(),
            };
            let fields = Fields::new().text("what", what).text("catch-type", kind);
            ("catchpoint", fields.texts("thread-groups", [server.group_id()]), None)
        }
    };
    let fields = Fields::new()
        .text("number", id)
        .text("type", kind)
        .text("disp", spec.disposition())
        .text("enabled", yes_no(spec.enabled))
        .and(whereabouts)
        .maybe("cond", spec.condition.as_ref())
        .maybe("thread", spec.task.map(|number| server.id_of(number)))
        .maybe("work-item", spec.work_item)
        .text("times", hits)
        .maybe("ignore", Some(spec.ignore_count).filter(|&count| count > 0))
        .maybe("enable", spec.stops_left)
        .and(script(spec, server.version))
        .maybe("original-location", original);
    with_locations(server, breakpoint, fields)
}

fn with_locations(server: &Server, breakpoint: &Breakpoint, fields: Fields) -> Fields {
    let numbered = breakpoint.locations.iter().zip(1..).map(|(place, number)| {
        let fields = Fields::new().text("number", format!("{}.{number}", breakpoint.id));
        fields.text("enabled", yes_no(place.enabled)).and(location(server, place))
    });
    match server.version {
        _ if !is_split(breakpoint) => Fields::new().tuple("bkpt", fields),
        Version::Two => numbered.fold(Fields::new().tuple("bkpt", fields), Fields::nameless),
        _ => Fields::new().tuple("bkpt", fields.tuples("locations", numbered)),
    }
}

fn is_split(Breakpoint { spec, locations, .. }: &Breakpoint) -> bool {
    matches!(spec.trigger, Trigger::At(_))
        && (locations.len() > 1 || locations.iter().any(|only| !only.enabled))
}

fn whereabouts(server: &Server, breakpoint: &Breakpoint, place: &PlaceSpec) -> Fields {
    let pending = Fields::new().text("addr", "<PENDING>").text("pending", place);
    match (breakpoint.locations.first(), &breakpoint.awaits_device_code) {
        _ if is_split(breakpoint) => Fields::new().text("addr", "<MULTIPLE>"),
        (Some(only), _) => location(server, only),
        // With its line, an editor can mark it before the kernel is loaded.
        (None, Some(code)) => {
            pending.maybe("func", code.function.as_ref()).and(server.source(code.source.as_ref()))
        }
        (None, None) => pending,
    }
}

fn location(server: &Server, BreakpointLocation { place, function, .. }: &BreakpointLocation) -> Fields {
    let fields = Fields::new().text("addr", padded(place.address));
    let fields = match (&place.source, &place.symbol) {
        (None, Some(symbol)) => fields.text("at", format!("<{}+{}>", symbol.name, symbol.offset)),
        (source, _) => fields.maybe("func", function.as_ref()).and(server.source(source.as_ref())),
    };
    fields.texts("thread-groups", [server.group_id()])
}

fn script(spec: &BreakpointSpec, version: Version) -> Fields {
    let printing = spec.message.iter().map(|message| format!("printf {message}"));
    let lines: Vec<_> = printing.chain(spec.commands.iter().cloned()).collect();
    match version {
        _ if lines.is_empty() => Fields::new(),
        Version::Four => Fields::new().texts("script", lines),
        _ => Fields::new().braced_texts("script", &lines),
    }
}

fn yes_no(enabled: bool) -> char {
    if enabled { 'y' } else { 'n' }
}
