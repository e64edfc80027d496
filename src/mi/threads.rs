//! `-thread-` and `-lane-info`, and what `--thread`, `--lane` and `--frame` select.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::ListTasks;
use wavebreak_api::{
    Focus, FrameIndex, Lane, TaskDetail, TaskFilter, TaskInfo, TaskNumber, WaveInfo, Window,
};

use super::Handler::Answers;
use super::call::number;
use super::{Call, Commands, Fields, Server};
use crate::protocol::task_numbered;

pub const COMMANDS: Commands = &[
    ("lane-info", Answers(list_lanes)),
    ("thread-info", Answers(list_threads)),
    ("thread-list-ids", Answers(list_ids)),
    ("thread-select", Answers(select)),
];

pub const FIRST_THREAD: TaskNumber = TaskNumber(1);

impl Server {
    /// Works out the call's focus. The selection stays as it is.
    pub fn in_context(&self, call: Call) -> Result<Call> {
        // Before its first stop a program has no selection, but it does have a thread to be refused about.
        let first = || task_numbered(&self.session.engine, FIRST_THREAD).ok().map(|task| task.focus);
        let selected = self.session.selection.focus().or_else(|| self.session.is_running().then(first)?);
        let mut focus = match call.thread.map(TaskNumber) {
            Some(number) if selected.is_none_or(|focus| focus.task.number() != number) => {
                Some(self.session.focus_on(&task_numbered(&self.session.engine, number)?))
            }
            _ => selected,
        };
        if let Some(lane) = call.lane {
            focus = Some(self.in_lane(focus, Lane(lane))?);
        }
        if let Some(frame) = call.frame {
            focus = Some(Focus { frame: FrameIndex(frame), ..focus.context("No stack.")? });
        }
        Ok(Call { focus, ..call })
    }

    /// `None` for a host thread.
    pub fn wave(&self, focus: Option<Focus>) -> Option<WaveInfo> {
        match task_numbered(&self.session.engine, focus?.task.number()).ok()?.detail {
            TaskDetail::Wave(wave) => Some(wave),
            TaskDetail::Thread(_) => None,
        }
    }

    fn in_lane(&self, focus: Option<Focus>, lane: Lane) -> Result<Focus> {
        let (Some(focus), Some(wave)) = (focus, self.wave(focus)) else { bail!("Only a wave has lanes.") };
        ensure!(u32::from(lane.0) < wave.size, "Lane {lane} does not exist on this thread.");
        Ok(Focus { lane: Some(lane), frame: FrameIndex(0), ..focus })
    }

    pub fn threads(&self, filter: TaskFilter) -> Result<Fields> {
        let tasks =
            self.session.engine.call(ListTasks { filter, window: Window::ALL, with_frames: true })?.tasks;
        // Thousands of waves share a few agents.
        let mut architectures = HashMap::new();
        let describe = |task: &TaskInfo| {
            let agent = if let TaskDetail::Wave(wave) = &task.detail { Some(wave.agent) } else { None };
            self.thread(task, architectures.entry(agent).or_insert_with(|| self.architecture(task)))
        };
        Ok(Fields::new().tuples("threads", tasks.iter().map(describe).collect::<Result<Vec<_>>>()?))
    }

    fn thread(&self, task: &TaskInfo, architecture: &str) -> Result<Fields> {
        let fields = Fields::new().text("id", task.focus.task.number()).text("target-id", task.target_id());
        let fields = fields.maybe("name", Some(&task.name).filter(|name| !name.is_empty()));
        let frame = match (&task.frame, self.session.focus_on(task)) {
            (None, _) => return Ok(fields.text("state", "running")),
            (Some(frame), focus) if focus == task.focus => frame.clone(),
            (Some(_), in_another_lane) => self.session.viewpoint(Some(in_another_lane)).frame()?,
        };
        Ok(fields.tuple("frame", self.whole_frame(&frame, architecture)).text("state", "stopped"))
    }

    fn current_thread(&self) -> Option<TaskNumber> {
        self.session.selection.focus().map(|focus| focus.task.number())
    }
}

/// Selects `focus`, and describes it with its thread's number under `name`.
pub fn selected(server: &mut Server, name: &str, focus: Focus) -> Result<Fields> {
    let frame = server.select(focus)?;
    Ok(Fields::new().text(name, focus.task.number()).maybe("lane-id", focus.lane).tuple("frame", frame))
}

fn select(server: &mut Server, mut call: Call) -> Result<Fields> {
    let lane = call.take_number("-l")?;
    let thread = TaskNumber(number(call.exactly::<1>("[-l LANE] THREAD")?[0], "a thread's number")?);
    let mut focus = server.session.focus_on(&task_numbered(&server.session.engine, thread)?);
    if let Some(lane) = lane {
        focus = server.in_lane(Some(focus), Lane(lane))?;
    }
    selected(server, "new-thread-id", focus)
}

fn list_threads(server: &mut Server, call: Call) -> Result<Fields> {
    let Some(thread) = call.at_most_one("[THREAD]")? else {
        return Ok(server.threads(TaskFilter::All)?.maybe("current-thread-id", server.current_thread()));
    };
    let thread = TaskNumber(number(thread, "a thread's number")?);
    server.threads(TaskFilter::Numbers(vec![(thread, thread)]))
}

fn list_ids(server: &mut Server, _: Call) -> Result<Fields> {
    let request = ListTasks { filter: TaskFilter::All, window: Window::ALL, with_frames: false };
    let list = server.session.engine.call(request)?;
    let ids =
        list.tasks.iter().fold(Fields::new(), |ids, task| ids.text("thread-id", task.focus.task.number()));
    let fields = Fields::new().tuple("thread-ids", ids).maybe("current-thread-id", server.current_thread());
    Ok(fields.text("number-of-threads", list.total))
}

fn list_lanes(server: &mut Server, call: Call) -> Result<Fields> {
    let (Some(focus), Some(wave)) = (call.focus, server.wave(call.focus)) else {
        return Ok(Fields::new().tuples("lanes", []));
    };
    let architecture = server.architecture(&task_numbered(&server.session.engine, focus.task.number())?);
    let range = |word: &str| {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        Ok(number::<u8>(first, "a lane's number")?..=number(last, "a lane's number")?)
    };
    let wanted =
        call.words.iter().flat_map(|list| list.split_whitespace()).map(range).collect::<Result<Vec<_>>>()?;
    let describe = |lane: Lane| {
        let is_active = wave.active.contains(lane);
        let fields = Fields::new().text("id", lane).text("state", if is_active { 'A' } else { 'I' });
        let fields = fields.text("target-id", wave.lane_target_id(lane));
        if !is_active {
            return Ok(fields);
        }
        let frame = server
            .session
            .viewpoint(Some(Focus { lane: Some(lane), frame: FrameIndex(0), ..focus }))
            .frame()?;
        Ok(fields.tuple("frame", server.whole_frame(&frame, &architecture)))
    };
    let lanes = wave
        .used()
        .lanes()
        .filter(|lane| wanted.is_empty() || wanted.iter().any(|range| range.contains(&lane.0)));
    Ok(Fields::new().tuples("lanes", lanes.map(describe).collect::<Result<Vec<_>>>()?))
}
