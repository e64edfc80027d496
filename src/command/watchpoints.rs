//! Watchpoints and catchpoints: setting them, and how they and their hits are worded.

use anyhow::{Context, Result};
use syscalls::x86_64::Sysno;
use wavebreak_api::{
    Access, BreakpointId, BreakpointSpec, Catch, Caught, ExceptionEvent, HitDetail, ModuleEvent, Signal,
    Trigger, WatchSpec,
};

use super::arguments::{required, take_flag};
use super::entry::{Area, Command, Completion};
use super::running::parse_signal;
use super::{Interpreter, breakpoint_list};
use crate::text::one_line;

pub const AREA: Area =
    Area { name: "watchpoints", title: "Watchpoints and catchpoints", commands: COMMANDS, settings: &[] };

const WATCH_USAGE: &str = "[-l] EXPRESSION [thread N] [if CONDITION]";
const EVENT_USAGE: &str = "[if CONDITION]";
const MODULE_USAGE: &str = "[REGEX] [if CONDITION]";

const COMMANDS: &[Command] = &[
    Command::new("watch", WATCH_USAGE, |interpreter, text| watch(interpreter, text, Access::Write))
        .completes(Completion::Expression)
        .help(
            "Stop when the host or a GPU changes a value.\n\
             With `-l`, watch the memory where the value is now. One that names a local ends with its frame, \
             and stays with its lane. The hardware can watch 32 bytes on the host, and neither registers nor LDS.",
        ),
    Command::new("rwatch", WATCH_USAGE, |interpreter, text| watch(interpreter, text, Access::Read))
        .completes(Completion::Expression)
        .help("Stop when the host reads a value."),
    Command::new("awatch", WATCH_USAGE, |interpreter, text| watch(interpreter, text, Access::Any))
        .completes(Completion::Expression)
        .help("Stop when the host reads or writes a value."),
    Command::new("info watchpoints", "", breakpoint_list::list_watchpoints).help("List the watchpoints."),
    Command::new("catch throw", EVENT_USAGE, |interpreter, text| catch_plain(interpreter, text, Catch::Exception(ExceptionEvent::Throw)))
        .help("Stop when a C++ exception is thrown."),
    Command::new("catch rethrow", EVENT_USAGE, |interpreter, text| catch_plain(interpreter, text, Catch::Exception(ExceptionEvent::Rethrow)))
        .help("Stop when a C++ exception is thrown again."),
    Command::new("catch catch", EVENT_USAGE, |interpreter, text| catch_plain(interpreter, text, Catch::Exception(ExceptionEvent::Catch)))
        .help("Stop when a C++ exception is caught."),
    Command::new("catch fork", EVENT_USAGE, |interpreter, text| catch_plain(interpreter, text, Catch::Fork)).help("Stop at a fork."),
    Command::new("catch vfork", EVENT_USAGE, |interpreter, text| catch_plain(interpreter, text, Catch::Vfork)).help("Stop at a vfork."),
    Command::new("catch exec", EVENT_USAGE, |interpreter, text| catch_plain(interpreter, text, Catch::Exec))
        .help("Stop when the process has executed another program."),
    Command::new("catch load", MODULE_USAGE, |interpreter, text| catch_modules(interpreter, text, ModuleEvent::Load))
        .help("Stop when a library or a GPU code object is loaded whose name matches, or any."),
    Command::new("catch unload", MODULE_USAGE, |interpreter, text| catch_modules(interpreter, text, ModuleEvent::Unload))
        .help("Stop when a library or a GPU code object is unloaded whose name matches, or any."),
    Command::new("catch syscall", "[NAME|NUMBER]...", catch_syscalls).help("Stop before and after these system calls, or all."),
    Command::new("catch signal", "[SIGNAL]...|all", catch_signals)
        .help("Stop when a host thread gets one of these signals, or any but SIGINT and SIGTRAP."),
    Command::new("tcatch", "EVENT", catch_once).help("Set a catchpoint that is deleted when it is hit."),
];

fn watch(interpreter: &mut Interpreter, mut text: &str, access: Access) -> Result<()> {
    let by_location = take_flag(&mut text, "-location") || take_flag(&mut text, "-l");
    let spec = interpreter.breakpoint_spec(text, |_, expression| {
        let expression = required(expression, "expression to compute")?.into();
        Ok(Trigger::Watch(WatchSpec { expression, access, by_location }))
    })?;
    interpreter.add_breakpoint(spec)
}

pub fn catch(
    interpreter: &mut Interpreter,
    text: &str,
    parse: impl FnOnce(&str) -> Result<Catch>,
) -> Result<()> {
    let spec = interpreter.breakpoint_spec(text, |_, rest| parse(rest).map(Trigger::Catch))?;
    let temporary = std::mem::take(&mut interpreter.catches_once);
    interpreter.add_breakpoint(BreakpointSpec { temporary, ..spec })
}

fn catch_once(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    interpreter.catches_once = true;
    let outcome = required(text, "an event").and_then(|text| interpreter.run(&format!("catch {text}")));
    interpreter.catches_once = false;
    outcome
}

pub fn catch_plain(interpreter: &mut Interpreter, text: &str, event: Catch) -> Result<()> {
    catch(interpreter, text, |rest| rest.is_empty().then_some(event).context("Junk at end of arguments."))
}

fn catch_modules(interpreter: &mut Interpreter, text: &str, event: ModuleEvent) -> Result<()> {
    catch(interpreter, text, |pattern| {
        Ok(Catch::Module(event, (!pattern.is_empty()).then(|| pattern.into())))
    })
}

fn catch_syscalls(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let number = |word: &str| {
        let named = || word.parse::<Sysno>().ok().map(|call| call.id() as u32);
        word.parse().ok().or_else(named).with_context(|| format!("Unknown syscall name '{word}'."))
    };
    catch(interpreter, text, |list| {
        list.split_whitespace().map(number).collect::<Result<_>>().map(Catch::Syscall)
    })
}

fn catch_signals(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    catch(interpreter, text, |list| match list {
        "all" => Ok(Catch::Signal(Signal::all().collect())),
        _ => list.split_whitespace().map(parse_signal).collect::<Result<_>>().map(Catch::Signal),
    })
}

pub fn syscall_name(number: u32) -> String {
    Sysno::new(number as usize).map_or_else(|| number.to_string(), |call| call.name().into())
}

/// What follows `catch` in the command that sets it.
pub fn catch_arguments(catch: &Catch) -> String {
    let listed = |kind: &str, names: Vec<String>| [vec![kind.to_string()], names].concat().join(" ");
    match catch {
        Catch::Exception(ExceptionEvent::Throw) => "throw".into(),
        Catch::Exception(ExceptionEvent::Rethrow) => "rethrow".into(),
        Catch::Exception(ExceptionEvent::Catch) => "catch".into(),
        Catch::Syscall(numbers) => listed("syscall", numbers.iter().copied().map(syscall_name).collect()),
        Catch::Signal(signals) if signals.iter().copied().eq(Signal::all()) => "signal all".into(),
        Catch::Signal(signals) => listed("signal", signals.iter().map(|signal| signal.name()).collect()),
        Catch::ApiError(api) => api.error_word().into(),
        Catch::Fork => "fork".into(),
        Catch::Vfork => "vfork".into(),
        Catch::Exec => "exec".into(),
        Catch::Module(event, pattern) => listed(event.name(), pattern.iter().cloned().collect()),
        Catch::Nan(kernel) => listed("nan", kernel.iter().cloned().collect()),
        Catch::Launch(kernel) => listed("launch", kernel.iter().cloned().collect()),
    }
}

/// What a list of breakpoints says that it waits for.
pub fn catch_subject(catch: &Catch) -> String {
    match catch {
        Catch::Module(event, None) => format!("{} of library", event.name()),
        Catch::Module(event, Some(pattern)) => format!("{} of library matching {pattern}", event.name()),
        _ => catch_arguments(catch),
    }
}

pub fn catch_announcement(id: BreakpointId, catch: &Catch) -> String {
    let what = match catch {
        Catch::Syscall(numbers) if numbers.is_empty() => "any syscall".into(),
        Catch::Syscall(numbers) => {
            let calls = numbers.iter().map(|&number| format!(" '{}' [{number}]", syscall_name(number)));
            format!("syscall{}{}", if numbers.len() > 1 { "s" } else { "" }, calls.collect::<String>())
        }
        Catch::Signal(signals) if signals.is_empty() => "standard signals".into(),
        Catch::Module(event, _) => event.name().into(),
        _ => catch_arguments(catch),
    };
    format!("Catchpoint {id} ({what})")
}

/// The command that sets it, and its type in the list of breakpoints.
pub fn watch_names(spec: &WatchSpec) -> (&'static str, &'static str) {
    match spec.access {
        Access::Write => ("watch", "hw watchpoint"),
        Access::Read => ("rwatch", "read watchpoint"),
        Access::Any => ("awatch", "acc watchpoint"),
    }
}

pub fn watch_arguments(spec: &WatchSpec) -> String {
    format!("{}{}", if spec.by_location { "-location " } else { "" }, spec.expression)
}

pub fn watch_command(spec: &WatchSpec) -> String {
    format!("{} {}", watch_names(spec).0, watch_arguments(spec))
}

pub fn watch_announcement(id: BreakpointId, spec: &WatchSpec) -> String {
    let kind = match spec.access {
        Access::Write => "",
        Access::Read => "read ",
        Access::Any => "access (read/write) ",
    };
    format!("Hardware {kind}watchpoint {id}: {}", watch_arguments(spec))
}

/// The start of a stop's report, which the frame follows.
pub fn hit_text(id: BreakpointId, temporary: bool, detail: &HitDetail) -> String {
    match detail {
        HitDetail::Watch { spec, old: Some(old), new } => {
            format!("{}\n\nOld value = {old}\nNew value = {new}\n", watch_announcement(id, spec))
        }
        HitDetail::Watch { spec, old: None, new } => {
            format!("{}\n\nValue = {new}\n", watch_announcement(id, spec))
        }
        HitDetail::ScopeEnded => {
            format!(
                "Watchpoint {id} deleted because the program has left the block in\nwhich its expression is valid.\n"
            )
        }
        HitDetail::Caught(caught) => {
            let kind = if temporary { "Temporary catchpoint" } else { "Catchpoint" };
            format!("{kind} {id}{}", caught_text(caught))
        }
    }
}

pub fn module_lines(event: ModuleEvent, names: &[String]) -> String {
    names.iter().map(|name| format!("  Inferior {}ed {}\n", event.name(), one_line(name))).collect()
}

fn caught_text(caught: &Caught) -> String {
    let what: String = match caught {
        Caught::Exception(ExceptionEvent::Throw) => "exception thrown".into(),
        Caught::Exception(ExceptionEvent::Rethrow) => "exception rethrown".into(),
        Caught::Exception(ExceptionEvent::Catch) => "exception caught".into(),
        Caught::Syscall { number, returned: false } => format!("call to syscall {}", syscall_name(*number)),
        Caught::Syscall { number, returned: true } => {
            format!("returned from syscall {}", syscall_name(*number))
        }
        Caught::Signal(signal) => format!("signal {}", signal.name()),
        Caught::Fork { child } => format!("forked process {child}"),
        Caught::Vfork { child } => format!("vforked process {child}"),
        Caught::Exec { program } => format!("exec'd {program}"),
        Caught::Modules(event, names) => return format!("\n{}", module_lines(*event, names)),
        Caught::Nan(_) => "NaN".into(),
        Caught::ApiError(error) => super::api_calls::failure_text(error),
        Caught::Launch => "launch".into(),
    };
    format!(" ({what}), ")
}
