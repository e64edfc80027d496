//! A thread's stack, and the frames that an editor's ids stand for.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use wavebreak_api::{Focus, Frame, FrameKind, StackEnd, Value, VariableKind, Window};

use super::adapter::Adapter;
use super::handles::Node;
use super::variables::Format;

/// For an editor that asks for all of a stack at once.
const MOST_FRAMES: usize = 10_000;

/// What a frame's name tells besides its function.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FrameFormat {
    #[serde(flatten)]
    of_values: Format,
    parameters: bool,
    parameter_types: bool,
    parameter_names: Option<bool>,
    parameter_values: Option<bool>,
    line: bool,
    module: bool,
}

impl FrameFormat {
    /// `int count = 4`, or the parts of it that are wanted.
    fn parameter(&self, value: &Value) -> String {
        let type_name = self.parameter_types.then_some(value.type_name.as_str());
        let name = self.parameter_names.unwrap_or(true).then_some(value.name.as_str());
        let declaration = type_name.into_iter().chain(name).collect::<Vec<_>>().join(" ");
        match self.parameter_values.unwrap_or(true) {
            true if declaration.is_empty() => value.text.clone(),
            true => format!("{declaration} = {}", value.text),
            false => declaration,
        }
    }
}

impl Adapter {
    fn frame(&mut self, focus: Focus, frame: &Frame, format: &FrameFormat) -> Json {
        let id = self.handles.frame(Focus { frame: frame.index, ..focus });
        json!({
            "id": id,
            "name": self.frame_name(id, frame, format),
            "source": frame.source.as_ref().map(|source| self.source(&source.file)),
            "line": frame.source.as_ref().map_or(0, |source| self.client.its_line(source.line)),
            "column": frame.source.as_ref().map_or(0, |_| self.client.first_column()),
            "instructionPointerReference": frame.pc.to_string(),
            "presentationHint": frame.source.is_none().then_some("subtle"),
        })
    }

    /// The frame that an id stands for or, without one, the selected frame.
    pub fn frame_focus(&self, id: Option<usize>) -> Result<Option<Focus>> {
        match id.map(|id| self.handles.get(id)).transpose()? {
            Some(Node { focus, .. }) => Ok(*focus),
            None => Ok(self.session.selection.focus()),
        }
    }

    fn frame_name(&self, id: usize, frame: &Frame, format: &FrameFormat) -> String {
        let mut name = match (&frame.function, frame.kind) {
            (_, FrameKind::Signal) => return "<signal handler called>".into(),
            (Some(function), _) => function.clone(),
            (None, _) => frame.pc.to_string(),
        };
        if format.parameters {
            let viewpoint = self.viewpoint_of(Some(id), Some(format.of_values));
            let values = viewpoint.and_then(|viewpoint| viewpoint.variables(VariableKind::Arguments));
            let parameters = values.iter().flatten().map(|value| format.parameter(value));
            name +=
                &format!("({})", parameters.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(", "));
        }
        if let Some(source) = frame.source.as_ref().filter(|_| format.line) {
            name += &format!(" at line {}", source.line);
        }
        if let Some(module) = format.module.then(|| self.module_of(frame)).flatten() {
            name += &format!(" in {}", module.rsplit('/').next().unwrap_or_default());
        }
        name
    }

    fn module_of(&self, frame: &Frame) -> Option<String> {
        frame
            .module
            .clone()
            .or_else(|| Some(self.session.selection.get().program?.path.display().to_string()))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StackTrace {
    thread_id: u32,
    start_frame: Option<usize>,
    levels: Option<usize>,
    format: Option<FrameFormat>,
}

pub fn list(adapter: &mut Adapter, request: StackTrace) -> Result<Json> {
    let focus = adapter.thread_focus(request.thread_id)?;
    let limit =
        request.levels.filter(|&levels| levels > 0).map_or(MOST_FRAMES, |levels| levels.min(MOST_FRAMES));
    let stack = adapter
        .session
        .viewpoint(Some(focus))
        .stack(Window { first: request.start_frame.unwrap_or(0), limit })?;
    let total = stack.frames.last().filter(|_| stack.end != StackEnd::More).map(|frame| frame.index.0 + 1);
    let format = request.format.unwrap_or_default();
    let frames: Json = stack.frames.iter().map(|frame| adapter.frame(focus, frame, &format)).collect();
    Ok(json!({ "stackFrames": frames, "totalFrames": total }))
}
