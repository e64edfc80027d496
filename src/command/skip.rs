//! The functions and files that `step` passes over.

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::GetSettings;
use wavebreak_api::{Skip, SkipPattern};

use super::Interpreter;
use super::describe::Table;
use super::entry::{Area, Command, Completion};

pub const AREA: Area =
    Area { name: "skipping", title: "Skipping functions", commands: COMMANDS, settings: &[] };

const COMMANDS: &[Command] = &[
    Command::new("skip", "[FUNCTION] | [-function NAME | -rfunction REGEX] [-file NAME | -gfile GLOB]", skip)
        .completes(Completion::Place)
        .help("Keep `step` out of functions; without arguments, out of this one.\nHIP's own headers are always skipped."),
    Command::new("skip function", "[NAME]", skip_function).completes(Completion::Place).help("Keep `step` out of a function."),
    Command::new("skip file", "[NAME]", skip_file).completes(Completion::Place).help("Keep `step` out of a file's functions."),
    Command::new("skip delete", "[N...]", |interpreter, list| change(interpreter, list, |_| None)).help("Delete skips, or all."),
    Command::new("skip enable", "[N...]", |interpreter, list| change(interpreter, list, |skip| Some(Skip { enabled: true, ..skip })))
        .help("Enable skips, or all."),
    Command::new("skip disable", "[N...]", |interpreter, list| change(interpreter, list, |skip| Some(Skip { enabled: false, ..skip })))
        .help("Disable skips, or all."),
    Command::new("info skip", "", list).help("List what `step` passes over."),
];

fn skip(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    if !text.starts_with('-') {
        return skip_function(interpreter, text);
    }
    let (mut function, mut file) = (None, None);
    let mut words = text.split_whitespace();
    while let Some(option) = words.next() {
        let value = words.next().with_context(|| format!("Missing value for {option} option."))?;
        let value = super::arguments::unquote(value).to_string();
        match option {
            "-fu" | "-function" => function = Some(SkipPattern::Exact(value)),
            "-rfu" | "-rfunction" => function = Some(SkipPattern::Matching(value)),
            "-fi" | "-file" => file = Some(SkipPattern::Exact(value)),
            "-gfi" | "-gfile" => file = Some(SkipPattern::Matching(value)),
            _ => bail!("Invalid skip option: {option}"),
        }
    }
    add(interpreter, function, file)
}

fn skip_function(interpreter: &mut Interpreter, name: &str) -> Result<()> {
    let name = if name.is_empty() {
        interpreter.selected_frame().ok().and_then(|frame| frame.function)
    } else {
        Some(name.into())
    };
    add(interpreter, Some(SkipPattern::Exact(name.context("No default function now.")?)), None)
}

fn skip_file(interpreter: &mut Interpreter, name: &str) -> Result<()> {
    let name = if name.is_empty() { interpreter.default_line()?.file.name } else { name.into() };
    add(interpreter, None, Some(SkipPattern::Exact(name)))
}

fn add(
    interpreter: &mut Interpreter,
    function: Option<SkipPattern>,
    file: Option<SkipPattern>,
) -> Result<()> {
    let named = |kind, pattern: &Option<SkipPattern>| match pattern.as_ref()? {
        SkipPattern::Exact(name) => Some(format!("{kind} {name}")),
        SkipPattern::Matching(pattern) => Some(format!("{kind}(s) {pattern}")),
    };
    let what: Vec<_> = named("Function", &function).into_iter().chain(named("File", &file)).collect();
    interpreter.change_settings(|settings| {
        let number = settings.skips.last().map_or(1, |last| last.number + 1);
        settings.skips.push(Skip { number, enabled: true, function, file });
    })?;
    interpreter
        .say(format!("{} will be skipped when stepping.", what.join(" in ").replace(" in File", " in file")));
    Ok(())
}

fn change(interpreter: &mut Interpreter, list: &str, change: impl Fn(Skip) -> Option<Skip>) -> Result<()> {
    let ids = interpreter.ids(list)?;
    let skips = interpreter.settings()?.skips;
    ensure!(
        list.is_empty() || skips.iter().any(|skip| ids.contains(skip.number)),
        "No skiplist entries found with number {list}."
    );
    let skips = skips
        .into_iter()
        .filter_map(|skip| if ids.contains(skip.number) { change(skip) } else { Some(skip) });
    interpreter.change_settings(|settings| settings.skips = skips.collect())
}

fn list(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let mut table = Table::new(&["Num  ", "Enb", "Glob", "File                ", "RE", "Function"]);
    let columns = |pattern| match pattern {
        None => ["n".to_string(), "<none>".into()],
        Some(SkipPattern::Exact(name)) => ["n".into(), name],
        Some(SkipPattern::Matching(pattern)) => ["y".into(), pattern],
    };
    for skip in interpreter.call(GetSettings {})?.skips {
        let heading = [skip.number.to_string(), if skip.enabled { "y" } else { "n" }.into()];
        table.row([heading, columns(skip.file), columns(skip.function)].concat());
    }
    interpreter.say_table(table, "Not skipping any files or functions.");
    Ok(())
}
