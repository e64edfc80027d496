//! What a front end asks about the debugger itself.

use anyhow::Result;

use super::Handler::Answers;
use super::record::Stream;
use super::{Call, Commands, Fields, Server, find_command};

pub const COMMANDS: Commands = &[
    ("complete", Answers(complete)),
    // Containers are always shown as their contents, and there are no filters to enable.
    ("enable-frame-filters", Answers(|_, _| Ok(Fields::new()))),
    ("enable-pretty-printing", Answers(|_, _| Ok(Fields::new()))),
    ("gdb-exit", Answers(exit)),
    ("gdb-version", Answers(version)),
    ("info-gdb-mi-command", Answers(describe_command)),
    ("list-features", Answers(|_, _| Ok(Fields::new().texts("features", FEATURES)))),
    ("list-target-features", Answers(list_target_features)),
];

const FEATURES: [&str; 11] = [
    "frozen-varobjs",
    "pending-breakpoints",
    "thread-info",
    "data-read-memory-bytes",
    "breakpoint-notifications",
    "language-option",
    "info-gdb-mi-command",
    "undefined-command-error-code",
    "exec-run-start-option",
    "data-disassemble-a-option",
    "simple-values-ref-types",
];

/// How those of gdb's commands begin that we lack on purpose, and what a user should know.
const LACKING: &[(&[&str], &str)] = &[
    (
        &["add-inferior", "remove-inferior"],
        "wavebreak debugs one program; \"set follow-children on\" takes in those that it starts",
    ),
    (&["trace-", "break-passcount"], "wavebreak has no tracepoints; -dprintf-insert prints without stopping"),
    (
        &["target-disconnect", "target-download", "target-file-", "target-flash-"],
        "wavebreak debugs no remote stubs",
    ),
    (
        &["ada-", "info-ada-", "catch-assert", "catch-exception", "catch-handlers"],
        "wavebreak does not know Ada",
    ),
    (
        &["var-set-visualizer"],
        "wavebreak has no Python; \"set print raw-values on\" shows a container's members",
    ),
];

/// The error for a command that is in no table.
pub fn undefined(name: &str) -> String {
    let lacking =
        LACKING.iter().find(|(openings, _)| openings.iter().any(|opening| name.starts_with(opening)));
    let reason = lacking.map(|(_, reason)| format!(" ({reason})")).unwrap_or_default();
    format!("Undefined MI command: {name}{reason}")
}

fn exit(server: &mut Server, _: Call) -> Result<Fields> {
    server.exit_status = Some(0);
    Ok(Fields::new())
}

fn version(server: &mut Server, _: Call) -> Result<Fields> {
    let version = server.session.interpreter()?.output_of("show version")?;
    server.print(Stream::Console, &version);
    Ok(Fields::new())
}

/// As with gdb, there is no target until there is a process. Emacs takes `async` before that for non-stop mode.
fn list_target_features(server: &mut Server, call: Call) -> Result<Fields> {
    Ok(Fields::new().texts("features", (server.is_async && call.focus.is_some()).then_some("async")))
}

fn describe_command(_: &mut Server, call: Call) -> Result<Fields> {
    let exists = find_command(call.exactly::<1>("COMMAND")?[0].trim_start_matches('-')).is_some();
    Ok(Fields::new().tuple("command", Fields::new().text("exists", exists)))
}

fn complete(server: &mut Server, call: Call) -> Result<Fields> {
    let [line] = call.exactly("COMMAND")?;
    let found = server.session.completer.complete(line);
    let matches: Vec<_> =
        found.candidates.iter().map(|rest| format!("{}{rest}", &line[..found.start])).collect();
    // They are in order, so all share what the first and the last do.
    let shared = matches.first().zip(matches.last()).map(|(first, last)| {
        first
            .chars()
            .zip(last.chars())
            .map_while(|(one, other)| (one == other).then_some(one))
            .collect::<String>()
    });
    Ok(Fields::new()
        .maybe("completion", shared)
        .texts("matches", &matches)
        .text("max_completions_reached", u8::from(found.may_be_incomplete())))
}
