//! Calls of OpenCL, OpenGL and HIP: catching their errors, counting them, and frames.

use anyhow::{Result, ensure};
use wavebreak_api::request::{Backtrace, GetApiStatistics, ResetApiStatistics, SearchSymbols};
use wavebreak_api::{
    Api, ApiError, ApiStatistics, Catch, FrameTerminators, Motion, SourceLine, Stop, SymbolKind, Window,
};
use wavebreak_calls::{FRAME_FAMILIES, FunctionId};

use super::Interpreter;
use super::arguments::{on_off, parse_path, parse_switch, required, split_first};
use super::describe::{self, Table};
use super::entry::{Area, Command, Completion, Setting};
use super::watchpoints::catch_plain;
use crate::api_statistics::{self as rows, Listing};
use crate::text::{Role, Text};

pub const AREA: Area =
    Area { name: "api-calls", title: "OpenCL, OpenGL and HIP calls", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("catch hiperr", "[if CONDITION]", |interpreter, text| catch_plain(interpreter, text, Catch::ApiError(Api::Hip)))
        .help("Stop when a HIP call has failed.\n`$_hiperr` holds the error, as in `if $_hiperr == hipErrorOutOfMemory`."),
    Command::new("catch clerr", "[if CONDITION]", |interpreter, text| catch_plain(interpreter, text, Catch::ApiError(Api::OpenCl)))
        .help("Stop when an OpenCL call has failed.\n`$_clerr` holds the error, even if the program did not ask for it."),
    Command::new("catch glerr", "[if CONDITION]", |interpreter, text| catch_plain(interpreter, text, Catch::ApiError(Api::OpenGl)))
        .help("Stop when an OpenGL call has failed.\n`$_glerr` holds the error, and the program's own `glGetError` still gets it."),
    Command::new("finish frame", "", finish_frame).repeats().help(
        "Run to the call that ends the frame, in any thread.\n\
         At an API call, `finish` alone does this too, and `next` runs to the thread's next API call.",
    ),
    Command::new("info api", "", list_contexts).help("List the contexts in which API calls have been counted."),
    Command::new("info api calls", "[CONTEXT]", |interpreter, context| list(interpreter, Listing::Calls, context))
        .help("Show how often each API function was called.\nCONTEXT is a number from `info api`; without one, all count."),
    Command::new("info api types", "[CONTEXT]", |interpreter, context| list(interpreter, Listing::Types, context))
        .help("Show the share of each type of API call.\nA function may have several types, so the shares may add up to more than all."),
    Command::new("info api batches", "[CONTEXT]", |interpreter, context| list(interpreter, Listing::Batches, context))
        .help("Show the batches of vertices that were drawn, by style and size."),
    Command::new("reset api-stats", "", |interpreter, _| interpreter.call(ResetApiStatistics {}))
        .help("Count API calls and frames from zero again, as each `run` does."),
    Command::new("save api-stats", "[CONTEXT] FILE", save)
        .completes(Completion::Path)
        .help("Write the calls, types and batches to a `.csv` or `.json` file."),
];

const SETTINGS: &[Setting] = &[
    Setting {
        name: "api-stats",
        usage: "on|off",
        help: "Count the program's calls of OpenCL, OpenGL and HIP.\nThe counts stay after the program has ended.",
        set: |interpreter, value| {
            let is_on = parse_switch(value)?;
            interpreter.change_settings(|settings| settings.api_statistics = is_on)
        },
        show: |interpreter| {
            Ok(format!("Counting API calls is {}.", on_off(interpreter.settings()?.api_statistics)))
        },
    },
    Setting {
        name: "frame-terminators",
        usage: "swap|flush|finish|clear|wait|FUNCTION...",
        help: "The calls that end a frame.\n\
               `swap`, at first: the buffer swaps of GLX and EGL. `flush`: `glFlush` and `clFlush`. `finish`: `glFinish` \
               and `clFinish`. `clear`: `glClear`. `wait`: `clWaitForEvents`, `hipDeviceSynchronize` and \
               `hipStreamSynchronize`. A FUNCTION is an API's or the program's own.",
        set: set_terminators,
        show: |interpreter| {
            let FrameTerminators(words) = interpreter.settings()?.frame_terminators;
            Ok(format!("A frame ends at: {}.", words.join(", ")))
        },
    },
];

impl Interpreter {
    /// A stop at an API call has no line of its own, so `list` and the source pane show the caller's.
    pub(super) fn line_of_api_call(&self, stop: &Stop) -> Option<SourceLine> {
        FunctionId::named(stop.frame.function.as_deref()?)?;
        let caller =
            Backtrace { focus: stop.focus, window: Window { first: 1, limit: 1 }, with_arguments: false };
        self.engine.call(caller).ok()?.frames.pop()?.source
    }
}

/// Completes "Catchpoint 1 (...)".
pub fn failure_text(ApiError { function, arguments, source, code, name, api }: &ApiError) -> String {
    let arguments: Vec<_> = arguments.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let code = if *api == Api::OpenGl { format!("{code:#x}") } else { code.to_string() };
    let place =
        source.as_ref().map(|source| format!(" at {}", describe::source_line(source))).unwrap_or_default();
    format!(
        "{}, {code}, from {function} ({}){place}",
        name.as_deref().unwrap_or("error"),
        arguments.join(", ")
    )
}

fn finish_frame(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    ensure!(text.is_empty(), "Junk at end of arguments.");
    interpreter.resume(Motion::FinishFrame)
}

fn set_terminators(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let words = required(text, "swap, flush, finish, clear, wait or a function")?.split([' ', ',']);
    let words: Vec<String> = words.filter(|word| !word.is_empty()).map(String::from).collect();
    for word in words.iter().filter(|word| FunctionId::terminators(word).is_empty()) {
        let pattern = format!(r"^{}(\(|$)", regex::escape(word));
        let found =
            interpreter.engine.call(SearchSymbols { kind: SymbolKind::Function, pattern, limit: 1 })?;
        let families = FRAME_FAMILIES.map(|(family, _)| family).join(", ");
        ensure!(!found.is_empty(), "\"{word}\" is neither a function nor one of {families}.");
    }
    interpreter.change_settings(|settings| settings.frame_terminators = FrameTerminators(words))
}

fn statistics(interpreter: &mut Interpreter, context: &str) -> Result<ApiStatistics> {
    let context = (!matches!(context, "" | "all")).then(|| interpreter.id(context)).transpose()?;
    interpreter.call(GetApiStatistics { context })
}

fn list_contexts(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    ensure!(text.is_empty(), "\"info api\" takes calls, types or batches, or nothing.");
    let statistics = statistics(interpreter, "")?;
    let mut table = Table::new(&["Num", "Calls", "Context"]);
    for counted in &statistics.contexts {
        table.row([counted.number.to_string(), counted.calls.to_string(), counted.context.to_string()]);
    }
    let elsewhere =
        statistics.all_calls.total - statistics.contexts.iter().map(|counted| counted.calls).sum::<u64>();
    if elsewhere > 0 {
        table.row([String::new(), elsewhere.to_string(), "none, or one from before counting began".into()]);
    }
    show(interpreter, &statistics, table);
    Ok(())
}

fn list(interpreter: &mut Interpreter, listing: Listing, context: &str) -> Result<()> {
    let statistics = statistics(interpreter, context)?;
    let (name, measures) = listing.headings();
    let measures = measures.iter().flat_map(|measure| rows::cell_headings(measure, &statistics));
    let types = (listing == Listing::Calls).then_some("Types");
    let mut table = Table::new(&[name].into_iter().chain(measures).chain(types).collect::<Vec<_>>());
    for line in listing.lines(&statistics) {
        let name =
            Text::styled(if listing == Listing::Calls { Role::Function } else { Role::Plain }, line.name);
        let rest = line.counts.iter().flat_map(rows::cells).chain(types.map(|_| line.types));
        table.row([name].into_iter().chain(rest.map(Text::from)));
    }
    show(interpreter, &statistics, table);
    Ok(())
}

fn show(interpreter: &mut Interpreter, statistics: &ApiStatistics, table: Table) {
    if table.is_empty() {
        interpreter.say(rows::absence(statistics));
    } else {
        interpreter.say(rows::summary(statistics) + ".");
        interpreter.say(table);
    }
    statistics.notes.iter().for_each(|note| interpreter.say(Text::styled(Role::Note, note)));
}

fn save(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (context, file) = match split_first(text) {
        (context, file) if !file.is_empty() && (context == "all" || context.parse::<u32>().is_ok()) => {
            (context, file)
        }
        _ => ("", text),
    };
    let path = parse_path(file)?;
    rows::save(&statistics(interpreter, context)?, &path)?;
    interpreter.say_saved(&path);
    Ok(())
}
