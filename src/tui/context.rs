//! All that a pane or dialog may look at, and the questions that several of them ask.

use std::collections::BTreeMap;
use std::sync::Arc;

use wavebreak_api::request::{Backtrace, GroupWaves, ListAgents, ListTasks, ReadSource};
use wavebreak_api::{
    AgentId, Breakpoint, BreakpointId, Focus, Frame, FrameIndex, PlaceSpec, SourceFile, SourceLine,
    TaskDetail, TaskFilter, TaskNumber, Trigger, WaveGroup, WaveInfo, Window,
};

use super::data::{Data, Missing};
use super::highlight::Listing;
use super::panes::OpenView;
use super::program_screen::ProgramScreen;
use super::settings::{Keymap, Theme};
use super::transcript::Transcript;
use crate::command::{Selected, lines_of};

pub struct Context {
    pub data: Data,
    pub theme: Theme,
    pub is_ascii: bool,
    pub keymap: Keymap,
    pub selected: Selected,
    /// How many stops there have been.
    pub stops: u64,
    pub breakpoints: BTreeMap<BreakpointId, Breakpoint>,
    pub watches: Vec<String>,
    pub views: BTreeMap<u32, OpenView>,
    pub transcript: Transcript,
    pub program: ProgramScreen,
}

pub struct Source {
    pub listing: Listing,
    pub is_newer_than_program: bool,
}

impl Context {
    pub fn focus(&self) -> Result<Focus, Missing> {
        self.selected.focus.ok_or(if self.selected.running { "Running." } else { "No process." }.into())
    }

    pub fn is_on_gpu(&self) -> bool {
        self.selected.focus.is_some_and(|focus| focus.task.is_wave())
    }

    /// The focus in its innermost frame, for what does not depend on the frame.
    pub fn innermost(&self) -> Result<Focus, Missing> {
        Ok(Focus { frame: FrameIndex(0), ..self.focus()? })
    }

    pub fn frame(&self) -> Result<Frame, Missing> {
        let focus = self.focus()?;
        let window = Window { first: focus.frame.0 as usize, limit: 1 };
        let stack = self.data.ask(Backtrace { focus, window, with_arguments: false })?;
        stack.frames.first().cloned().ok_or("No stack.".into())
    }

    /// The focused wave.
    pub fn wave(&self) -> Result<WaveInfo, Missing> {
        let focus =
            self.selected.focus.filter(|focus| focus.task.is_wave()).ok_or("The focus is not on a wave.")?;
        let filter = TaskFilter::Numbers(vec![(focus.task.number(), focus.task.number())]);
        let list = self.data.ask(ListTasks { filter, window: Window::ALL, with_frames: false })?;
        match list.tasks.first().map(|task| &task.detail) {
            Some(TaskDetail::Wave(wave)) => Ok(wave.clone()),
            _ => Err("The wave has ended.".into()),
        }
    }

    pub fn wave_groups(&self) -> Result<Arc<Vec<WaveGroup>>, Missing> {
        self.focus()?;
        self.data.ask(GroupWaves {})
    }

    pub fn is_focus(&self, task: TaskNumber) -> bool {
        self.selected.focus.is_some_and(|focus| focus.task.number() == task)
    }

    /// An agent's id as a thread, such as `1.-1`, and its architecture.
    pub fn agent_names(&self, id: AgentId) -> Result<(String, String), Missing> {
        let agents = self.data.ask(ListAgents {})?;
        let index = agents.iter().position(|agent| agent.id == id).ok_or("The GPU has gone.")?;
        Ok((format!("{}.-{}", self.focus()?.process, index + 1), agents[index].architecture.clone()))
    }

    pub fn source(&self, file: &SourceFile) -> Result<Arc<Source>, Missing> {
        let file = file.clone();
        self.data.compute(format!("listing {file:?}"), move |engine| {
            let text = engine.call(ReadSource { file: file.clone() })?;
            Ok(Source {
                listing: Listing::new(&file.path, text.lines),
                is_newer_than_program: text.newer_than_program,
            })
        })
    }

    pub fn breakpoints_at(&self, line: &SourceLine) -> impl Iterator<Item = &Breakpoint> {
        self.breakpoints.values().filter(move |breakpoint| {
            lines_of(breakpoint).any(|other| is_same_line(other, line)) || is_pending_at(breakpoint, line)
        })
    }
}

/// A kernel's source can be shown before it is built.
fn is_pending_at(breakpoint: &Breakpoint, at: &SourceLine) -> bool {
    let Trigger::At(PlaceSpec::Line { file, line }) = &breakpoint.spec.trigger else { return false };
    *line == at.line && at.file.path.ends_with(file) && lines_of(breakpoint).next().is_none()
}

/// Host and device code may give one file two names.
pub fn is_same_line(one: &SourceLine, other: &SourceLine) -> bool {
    one.line == other.line && one.file.path == other.file.path
}
