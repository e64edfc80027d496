//! Resuming and stepping, and the events that tell what the program does.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use wavebreak_api::request::DescribeProcess;
use wavebreak_api::{
    Event, Exit, Failure, Focus, FrameIndex, HitDetail, Motion, ProcessId, StepUnit, Stop, StopReason,
};

use super::adapter::{Adapter, Answer, Errand};
use super::launch::Stage;
use crate::command::watchpoints::hit_text;
use crate::protocol::Halt;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    thread_id: u32,
    granularity: Option<String>,
}

impl Step {
    fn motion(&self, by_line: StepUnit, by_instruction: StepUnit) -> Motion {
        let unit = if self.granularity.as_deref() == Some("instruction") { by_instruction } else { by_line };
        Motion::Step { unit, count: 1 }
    }
}

fn moving(focus: Focus, motion: Motion) -> Answer {
    let focus = Focus { frame: FrameIndex(0), ..focus };
    Answer::Later(Errand::Move, Box::new(move |interpreter| interpreter.move_program(focus, motion)))
}

/// Every thread and wave moves, whichever the editor names.
pub fn resume(adapter: &mut Adapter) -> Result<Answer> {
    Ok(moving(adapter.session.selection.focus().ok_or(Failure::NoProcess)?, Motion::Continue))
}

pub fn step_over(adapter: &mut Adapter, step: Step) -> Result<Answer> {
    Ok(moving(
        adapter.thread_focus(step.thread_id)?,
        step.motion(StepUnit::LineOver, StepUnit::InstructionOver),
    ))
}

pub fn step_in(adapter: &mut Adapter, step: Step) -> Result<Answer> {
    Ok(moving(
        adapter.thread_focus(step.thread_id)?,
        step.motion(StepUnit::LineInto, StepUnit::InstructionInto),
    ))
}

pub fn step_out(adapter: &mut Adapter, step: Step) -> Result<Answer> {
    Ok(moving(adapter.thread_focus(step.thread_id)?, Motion::Finish))
}

pub fn pause(adapter: &mut Adapter) -> Result<()> {
    adapter.session.selection.get().process.ok_or(Failure::NoProcess)?;
    adapter.session.interrupt();
    Ok(())
}

pub fn describe_exception(adapter: &mut Adapter) -> Result<Json> {
    let stop = adapter.session.selection.get().stop.context("The program has not stopped.")?;
    let id = match stop.reason {
        StopReason::Signal(signal) => signal.name(),
        _ => "catchpoint".into(),
    };
    Ok(json!({ "exceptionId": id, "description": cause(&stop), "breakMode": "always" }))
}

fn cause(stop: &Stop) -> String {
    match &stop.reason {
        StopReason::Signal(signal) => signal.full_text(),
        StopReason::Breakpoint { id, temporary, detail: Some(detail), .. } => {
            hit_text(*id, *temporary, detail).trim_end_matches([',', ' ', '\n']).into()
        }
        reason => format!("Stopped {}", reason.cause()),
    }
}

impl Adapter {
    pub fn announce(&mut self, event: &Event) {
        let thread =
            |reason, number| self.writer.event("thread", json!({ "reason": reason, "threadId": number }));
        match event {
            &Event::Started { process, pid } => {
                let name = self.program_of(process).unwrap_or_default();
                self.writer
                    .event("process", json!({ "name": name.to_string_lossy(), "systemProcessId": pid }));
            }
            Event::ThreadStarted { number, .. } => thread("started", number),
            Event::ThreadExited { number, .. } => thread("exited", number),
            Event::Assigned { address, length, .. } if self.client.supports_memory_event => {
                let range = json!({ "memoryReference": address.to_string(), "offset": 0, "count": length });
                self.writer.event("memory", range);
            }
            Event::Modified { .. } if self.client.supports_invalidated_event => {
                // A console command may have changed anything.
                let area = if self.session.is_busy() { "all" } else { "variables" };
                self.writer.event("invalidated", json!({ "areas": [area] }));
            }
            _ => {}
        }
    }

    /// During an attach, the interpreter may not know it yet.
    fn program_of(&self, process: ProcessId) -> Option<PathBuf> {
        let loaded = self.session.selection.get().program.map(|program| program.path.clone());
        loaded.or_else(|| Some(self.session.engine.call(DescribeProcess { process }).ok()?.program))
    }

    pub fn announce_resumption(&mut self, is_expected: bool) {
        self.handles.clear();
        if let Some(focus) = self.console.announced_focus.take().filter(|_| !is_expected) {
            self.writer
                .event("continued", json!({ "threadId": focus.task.number(), "allThreadsContinued": true }));
        }
    }

    pub fn announce_halt(&mut self, halt: Halt) {
        match halt {
            _ if self.stage != Stage::Debugging => {}
            Halt::Stopped(stop) => {
                let body = self.describe_stop(&stop);
                self.writer.event("stopped", body);
            }
            Halt::Exited { exit, .. } => {
                if matches!(exit, Exit::Code(_) | Exit::Signal(_)) {
                    self.writer.event("exited", json!({ "exitCode": exit.shell_status() }));
                }
                self.writer.event("terminated", json!({}));
            }
        }
    }

    /// The body of the `stopped` event.
    pub fn describe_stop(&mut self, stop: &Stop) -> Json {
        // A script may have selected another since.
        let focus = self.session.selection.focus().unwrap_or(stop.focus);
        self.console.announced_focus = Some(focus);
        let hit = if let StopReason::Breakpoint { id, .. } = stop.reason { Some(id) } else { None };
        let reason = match &stop.reason {
            StopReason::Breakpoint { detail: Some(HitDetail::Caught(_)), .. } | StopReason::Signal(_) => {
                "exception"
            }
            StopReason::Breakpoint { detail: Some(_), .. } => "data breakpoint",
            // That of `start`, since an editor's own are never temporary.
            StopReason::Breakpoint { temporary: true, .. }
                if stop.frame.function.as_deref() == Some("main") =>
            {
                "entry"
            }
            StopReason::Breakpoint { id, .. } => self.breakpoints.stop_reason(*id),
            StopReason::Stepped { .. } | StopReason::Returned { .. } | StopReason::WaveEnded { .. } => "step",
            StopReason::Entry | StopReason::Attached => "entry",
            _ => "pause",
        };
        json!({
            "reason": reason,
            "text": cause(stop),
            "threadId": focus.task.number(),
            "allThreadsStopped": true,
            "hitBreakpointIds": hit.map(|id| [id]),
        })
    }
}
