//! `evaluate`: watches and hovers, and the debug console, which takes every command.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use wavebreak_api::request::ListNames;
use wavebreak_api::{Focus, NameKind, Purpose, Value};

use super::adapter::{Adapter, Answer, Errand};
use super::variables::Format;
use crate::protocol::task_numbered;

/// The editor and the console each have a selected frame. Each follows when the other moves.
#[derive(Default)]
pub struct DebugConsole {
    /// What the editor last heard or said; absent while the program runs.
    pub announced_focus: Option<Focus>,
    /// The editor's, at its last command.
    frame: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluate {
    expression: String,
    frame_id: Option<usize>,
    context: Option<String>,
    format: Option<Format>,
}

pub fn evaluate(
    adapter: &mut Adapter,
    Evaluate { expression, frame_id, context, format }: Evaluate,
) -> Result<Answer> {
    if context.as_deref() != Some("repl") {
        let viewpoint = adapter.viewpoint_of(frame_id, format)?;
        let value = viewpoint.evaluate(&expression, Purpose::Observe)?;
        return Ok(adapter.describe(&viewpoint, &value, "result").into());
    }
    adapter.follow_editor(frame_id)?;
    if adapter.is_command(expression.trim())? {
        let errand = Errand::Command(expression.clone());
        return Ok(Answer::Later(errand, Box::new(move |interpreter| interpreter.run_typed(&expression))));
    }
    let viewpoint = adapter.viewpoint_of(None, format)?;
    let value = viewpoint.evaluate(&expression, Purpose::Print)?;
    // Unfolding it must not repeat a call or an assignment.
    let expression = value.history.map_or(expression, |number| format!("${number}"));
    Ok(adapter.describe(&viewpoint, &Value { expression, ..value }, "result").into())
}

impl Adapter {
    fn follow_editor(&mut self, frame: Option<usize>) -> Result<()> {
        self.session.ensure_idle()?;
        if frame.is_some()
            && frame != self.console.frame
            && let Some(focus) = self.frame_focus(frame)?
        {
            let task = task_numbered(&self.session.engine, focus.task.number())?;
            self.session.interpreter()?.select_in(&task, focus)?;
            self.console = DebugConsole { announced_focus: Some(focus), frame };
        }
        Ok(())
    }

    /// A local such as `n` or `x[3]` is meant before the command that it abbreviates.
    fn is_command(&mut self, line: &str) -> Result<bool> {
        let (word, rest) =
            line.split_at(line.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len()));
        let could_be_local = rest.is_empty()
            || ["[", ".", "->", " = ", " + ", " * ", " / "].iter().any(|next| rest.starts_with(next));
        let locals = || {
            self.session
                .engine
                .call(ListNames { focus: self.session.selection.focus(), kind: NameKind::Local })
        };
        let is_local =
            could_be_local && locals().is_ok_and(|locals| locals.iter().any(|local| local == word));
        Ok(line.is_empty() || !is_local && self.session.interpreter()?.is_command(line))
    }

    /// After a command such as `work-item`. Only a stop makes an editor turn to another thread.
    pub fn announce_new_focus(&mut self) {
        let Some((before, now)) = self.console.announced_focus.zip(self.session.selection.focus()) else {
            return;
        };
        if (before.process, before.task, before.lane) != (now.process, now.task, now.lane) {
            self.console.announced_focus = Some(now);
            let stop = json!({ "reason": "focus", "threadId": now.task.number(), "allThreadsStopped": true });
            self.writer.event("stopped", stop);
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Completions {
    frame_id: Option<usize>,
    text: String,
    line: Option<u32>,
    /// In UTF-16 code units.
    column: usize,
}

pub fn complete(adapter: &mut Adapter, request: Completions) -> Result<Json> {
    let Completions { frame_id, text, line, column } = request;
    if !adapter.session.is_busy() {
        adapter.follow_editor(frame_id)?;
    }
    let lines_before = line.map_or(0, |line| adapter.client.our_line(line).saturating_sub(1));
    let text = text.lines().nth(lines_before as usize).unwrap_or_default();
    let cursor = column.saturating_sub(adapter.client.first_column());
    let before = String::from_utf16_lossy(&text.encode_utf16().take(cursor).collect::<Vec<_>>());
    let found = adapter.session.completer.complete(&before);
    let [kept, length] = [&before[..found.start], &before[found.start..]].map(|it| it.encode_utf16().count());
    let start = adapter.client.first_column() + kept;
    let targets =
        found.candidates.iter().map(|label| json!({ "label": label, "start": start, "length": length }));
    Ok(json!({ "targets": targets.collect::<Json>() }))
}
