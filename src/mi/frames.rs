//! `-stack-`, and how a frame is written wherever it appears.

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::ListAgents;
use wavebreak_api::{
    Focus, Frame, FrameIndex, FrameKind, SourceFile, SourceLine, TaskDetail, TaskInfo, Value, ValueShape,
    VariableKind, Window,
};

use super::Handler::Answers;
use super::call::number;
use super::record::padded;
use super::{Call, Commands, Fields, Server};
use crate::protocol::{source_path, task_numbered};

pub const COMMANDS: Commands = &[
    ("stack-info-depth", Answers(depth)),
    ("stack-info-frame", Answers(describe_selected)),
    ("stack-list-arguments", Answers(list_arguments)),
    ("stack-list-frames", Answers(list_frames)),
    ("stack-list-locals", Answers(list_locals)),
    ("stack-list-variables", Answers(list_variables)),
    ("stack-select-frame", Answers(select)),
];

const HOST_ARCHITECTURE: &str = "i386:x86-64";
/// gdb's words, which front ends look for.
const NO_PROCESS: &str = "No registers.";

/// How much is told of each variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Names,
    Values,
    /// Types, and the values of all but arrays and structures.
    Simple,
}

impl Detail {
    pub fn parse(word: &str) -> Result<Detail> {
        Ok(match word {
            "0" | "--no-values" => Detail::Names,
            "1" | "--all-values" => Detail::Values,
            "2" | "--simple-values" => Detail::Simple,
            _ => bail!("\"{word}\" is none of --no-values (0), --all-values (1) and --simple-values (2)."),
        })
    }

    pub fn includes(self, value: &Value) -> bool {
        self == Detail::Values
            || self == Detail::Simple && matches!(value.shape, ValueShape::Scalar | ValueShape::Pointer)
    }
}

impl Server {
    pub fn architecture(&self, task: &TaskInfo) -> String {
        let TaskDetail::Wave(wave) = &task.detail else { return HOST_ARCHITECTURE.into() };
        let agents = self.session.engine.call(ListAgents {}).unwrap_or_default();
        let agent = agents.into_iter().find(|agent| agent.id == wave.agent);
        agent.map_or("amdgcn".into(), |agent| format!("amdgcn:{}", agent.architecture))
    }

    pub fn file(&self, file: &SourceFile) -> Fields {
        Fields::new().text("file", &file.name).and(self.full_name(file))
    }

    pub fn full_name(&self, file: &SourceFile) -> Fields {
        let path = source_path(&self.session.engine, file).unwrap_or_else(|| file.path.clone());
        Fields::new().text("fullname", path.display())
    }

    pub fn source(&self, source: Option<&SourceLine>) -> Fields {
        source.map_or_else(Fields::new, |source| self.file(&source.file).text("line", source.line))
    }

    /// With its arguments and without its level, as a stop has it.
    pub fn called_frame(&self, frame: &Frame, architecture: &str) -> Fields {
        let argument = |value: &Value| Fields::new().text("name", &value.name).text("value", &value.text);
        let arguments = Fields::new().tuples("args", frame.arguments.iter().map(argument));
        self.frame_around(arguments, frame, architecture)
    }

    /// With both.
    pub fn whole_frame(&self, frame: &Frame, architecture: &str) -> Fields {
        level(frame).and(self.called_frame(frame, architecture))
    }

    /// Makes `focus` the selected one, and gives its whole frame.
    pub fn select(&mut self, focus: Focus) -> Result<Fields> {
        let task = task_numbered(&self.session.engine, focus.task.number())?;
        let frame = self.session.interpreter()?.select_in(&task, focus)?;
        self.announce_task(focus.task);
        Ok(self.whole_frame(&frame, &self.architecture(&task)))
    }

    fn frame_around(&self, arguments: Fields, frame: &Frame, architecture: &str) -> Fields {
        let function = match frame.kind {
            FrameKind::Signal => "<signal handler called>",
            _ => frame.function.as_deref().unwrap_or("??"),
        };
        Fields::new()
            .text("addr", padded(frame.pc))
            .text("func", function)
            .and(arguments)
            .and(self.source(frame.source.as_ref()))
            .maybe("from", frame.module.as_ref().filter(|_| frame.source.is_none()))
            .text("arch", architecture)
    }

    /// `frame={...}` for each frame in the window, without arguments.
    fn listed_frames(&self, focus: Focus, window: Window) -> Result<Vec<Fields>> {
        let architecture = self.architecture(&task_numbered(&self.session.engine, focus.task.number())?);
        let describe = |frame: &Frame| {
            Fields::new()
                .tuple("frame", level(frame).and(self.frame_around(Fields::new(), frame, &architecture)))
        };
        Ok(self.frames(focus, window)?.iter().map(describe).collect())
    }

    fn frames(&self, focus: Focus, window: Window) -> Result<Vec<Frame>> {
        let frames = self.session.viewpoint(Some(focus)).stack(window)?.frames;
        ensure!(!frames.is_empty(), "Not enough frames in stack.");
        Ok(frames)
    }

    fn variable_list(&self, name: &str, focus: Focus, kind: VariableKind, detail: Detail) -> Result<Fields> {
        let variables = self.session.viewpoint(Some(focus)).variables(kind)?;
        let described = variables
            .iter()
            .map(|value| Fields::new().text("name", &value.name).and(contents(value, detail)));
        Ok(match detail {
            Detail::Names => Fields::new().field_list(name, described),
            _ => Fields::new().tuples(name, described),
        })
    }
}

fn level(frame: &Frame) -> Fields {
    Fields::new().text("level", frame.index)
}

fn contents(value: &Value, detail: Detail) -> Fields {
    let fields = Fields::new().maybe("type", (detail == Detail::Simple).then_some(&value.type_name));
    fields.maybe("value", detail.includes(value).then_some(&value.text))
}

/// The operands, without the options that make no difference here.
fn operands(call: &Call) -> Vec<&str> {
    call.operands()
        .into_iter()
        .filter(|word| !["--no-frame-filters", "--skip-unavailable"].contains(word))
        .collect()
}

/// `[LOW HIGH]`, where a negative `HIGH` is no limit.
fn parse_levels(call: &Call, words: &[&str], usage: &str) -> Result<Window> {
    let [low, high] = words else {
        return if words.is_empty() { Ok(Window::ALL) } else { call.misused(usage) };
    };
    let (first, high): (usize, isize) = (number(low, "a frame's level")?, number(high, "a frame's level")?);
    Ok(Window {
        first,
        limit: usize::try_from(high).map_or(usize::MAX, |high| (high + 1).saturating_sub(first)),
    })
}

fn parse_detail(call: &Call) -> Result<Detail> {
    let [detail] = operands(call)[..] else { return call.misused("PRINT-VALUES") };
    Detail::parse(detail)
}

fn depth(server: &mut Server, call: Call) -> Result<Fields> {
    let limit = call.at_most_one("[MOST]")?.map(|most| number::<isize>(most, "the depth")).transpose()?;
    let limit = limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
    let viewpoint = server.session.viewpoint(Some(call.focus.context(NO_PROCESS)?));
    Ok(Fields::new().text("depth", viewpoint.stack(Window { first: 0, limit })?.frames.len()))
}

fn describe_selected(server: &mut Server, call: Call) -> Result<Fields> {
    let focus = call.focus.context(NO_PROCESS)?;
    Ok(server.listed_frames(focus, Window { first: focus.frame.0 as usize, limit: 1 })?.remove(0))
}

fn list_frames(server: &mut Server, call: Call) -> Result<Fields> {
    let window = parse_levels(&call, &operands(&call), "[LOW HIGH]")?;
    Ok(Fields::new().field_list("stack", server.listed_frames(call.focus.context(NO_PROCESS)?, window)?))
}

fn list_arguments(server: &mut Server, call: Call) -> Result<Fields> {
    const USAGE: &str = "PRINT-VALUES [LOW HIGH]";
    let [detail, levels @ ..] = &operands(&call)[..] else { return call.misused(USAGE) };
    let (detail, focus) = (Detail::parse(detail)?, call.focus.context(NO_PROCESS)?);
    let describe = |frame: &Frame| {
        let focus = Focus { frame: frame.index, ..focus };
        let arguments = server.variable_list("args", focus, VariableKind::Arguments, detail)?;
        Ok(Fields::new().tuple("frame", level(frame).and(arguments)))
    };
    let frames = server.frames(focus, parse_levels(&call, levels, USAGE)?)?;
    Ok(Fields::new().field_list("stack-args", frames.iter().map(describe).collect::<Result<Vec<_>>>()?))
}

fn list_locals(server: &mut Server, call: Call) -> Result<Fields> {
    server.variable_list(
        "locals",
        call.focus.context(NO_PROCESS)?,
        VariableKind::Locals,
        parse_detail(&call)?,
    )
}

fn list_variables(server: &mut Server, call: Call) -> Result<Fields> {
    let (viewpoint, detail) = (server.session.viewpoint(call.focus), parse_detail(&call)?);
    let mut variables = Vec::new();
    for (kind, mark) in [(VariableKind::Arguments, Some(1)), (VariableKind::Locals, None)] {
        let describe = |value: Value| {
            Fields::new().text("name", &value.name).maybe("arg", mark).and(contents(&value, detail))
        };
        variables.extend(viewpoint.variables(kind)?.into_iter().map(describe));
    }
    Ok(Fields::new().tuples("variables", variables))
}

fn select(server: &mut Server, call: Call) -> Result<Fields> {
    let frame = FrameIndex(number(call.exactly::<1>("LEVEL")?[0], "a frame's level")?);
    server.select(Focus { frame, ..call.focus.context(NO_PROCESS)? })?;
    Ok(Fields::new())
}
