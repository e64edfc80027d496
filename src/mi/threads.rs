//! `-thread-` and `-lane-info`.

use std::collections::HashMap;

use anyhow::Result;
use wavebreak_api::request::ListTasks;
use wavebreak_api::{Focus, FrameIndex, Lane, TaskDetail, TaskFilter, TaskInfo, Window};

use super::Handler::Answers;
use super::call::number;
use super::thread_ids::thread_id;
use super::{Call, Commands, Fields, Server};
use crate::protocol::{task_numbered, tasks};

pub const COMMANDS: Commands = &[
    ("lane-info", Answers(list_lanes)),
    ("thread-info", Answers(list_threads)),
    ("thread-list-ids", Answers(list_ids)),
    ("thread-select", Answers(select)),
];

impl Server {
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
        let fields = Fields::new().text("id", thread_id(task.focus)).text("target-id", task.target_id());
        let fields = fields.maybe("name", Some(&task.name).filter(|name| !name.is_empty()));
        let frame = match (&task.frame, self.session.focus_on(task)) {
            (None, _) => return Ok(fields.text("state", "running")),
            (Some(frame), focus) if focus == task.focus => frame.clone(),
            (Some(_), in_another_lane) => self.session.viewpoint(Some(in_another_lane)).frame()?,
        };
        Ok(fields.tuple("frame", self.whole_frame(&frame, architecture)).text("state", "stopped"))
    }

    fn current_thread(&self) -> Option<u64> {
        self.session.selection.focus().map(thread_id)
    }
}

/// Selects `focus`, and describes it with its thread's id under `name`.
pub fn selected(server: &mut Server, name: &str, focus: Focus) -> Result<Fields> {
    let frame = server.select(focus)?;
    Ok(Fields::new().text(name, thread_id(focus)).maybe("lane-id", focus.lane).tuple("frame", frame))
}

fn select(server: &mut Server, mut call: Call) -> Result<Fields> {
    let lane = call.take_number("-l")?;
    let id = number(call.exactly::<1>("[-l LANE] THREAD")?[0], "a thread's number")?;
    let mut focus = server.session.focus_on(&server.task_of(id)?);
    if let Some(lane) = lane {
        focus = server.in_lane(Some(focus), Lane(lane))?;
    }
    selected(server, "new-thread-id", focus)
}

fn list_threads(server: &mut Server, call: Call) -> Result<Fields> {
    let Some(thread) = call.at_most_one("[THREAD]")? else {
        return Ok(server.threads(TaskFilter::All)?.maybe("current-thread-id", server.current_thread()));
    };
    let wanted = server.number_of(number(thread, "a thread's number")?).map(|number| (number, number));
    server.threads(TaskFilter::Numbers(wanted.into_iter().collect()))
}

fn list_ids(server: &mut Server, _: Call) -> Result<Fields> {
    let all = tasks(&server.session.engine, TaskFilter::All)?;
    let ids = all.iter().fold(Fields::new(), |ids, task| ids.text("thread-id", thread_id(task.focus)));
    let fields = Fields::new().tuple("thread-ids", ids).maybe("current-thread-id", server.current_thread());
    Ok(fields.text("number-of-threads", all.len()))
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
