//! Threads, of which waves are one kind, and the lanes of a wave.

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::{ListAgents, ListTasks, NameThread};
use wavebreak_api::{Focus, FrameIndex, Lane, TaskDetail, TaskFilter, TaskInfo, WaveInfo, Window};

use super::Interpreter;
use super::apply::ApplyFlags;
use super::arguments::{parse_regex, required, split_first, split_ids, take_flag};
use super::describe::{self, Table};
use super::entry::{Area, Command};
use super::thread_ids::{Chosen, task_request};
use crate::text::{Role, Text, one_line};

pub const AREA: Area =
    Area { name: "threads", title: "Threads, waves and lanes", commands: COMMANDS, settings: &[] };

const COMMANDS: &[Command] = &[
    Command::new("info threads", "[N...]", list_threads)
        .repeats()
        .help("List the host's threads and the waves that are on a GPU now."),
    Command::new("thread", "[N [LANE]]", thread).aliases(&["t"]).help("Select a thread or wave, or name the selected one.\n`1.-1` is the first GPU, and stands for the work-item that was last selected there."),
    Command::new("thread apply", "all [-ascending]|N... [-q|-c|-s] COMMAND", apply_to_threads).help(
        "Run a command in several threads or waves.\n\
         `-q` leaves out the headings, `-c` carries on after an error, and `-s` leaves out whatever fails or \
         prints nothing.",
    ),
    Command::new("taas", "COMMAND", |interpreter, command| apply_to_threads(interpreter, &format!("all -s {command}")))
        .help("Short for `thread apply all -s`."),
    Command::new("thread name", "[NAME]", name_thread).help("Name the selected host thread, or give it back its own name."),
    Command::new("thread find", "REGEX", find).help("Find threads, waves and lanes by name or target id."),
    Command::new("info lanes", "[-all|-active|-inactive] [N...]", list_lanes).repeats().help(
        "List the lanes of the selected wave.\n\
         A lane is active (A), inactive (I), or unused (U) because its work-group is too small; `-all` shows those too.",
    ),
    Command::new("lane", "[N]", lane).help("Select a lane of the selected wave, or name the selected one."),
    Command::new("lane apply", "all|N... [-all|-active|-inactive] [-q|-c|-s] COMMAND", apply_to_lanes)
        .help("Run a command in several lanes of the selected wave.\nThe last flags are those of `thread apply`."),
];

const NO_THREAD: &str = "No thread selected.";

impl Interpreter {
    /// A task's innermost frame, in the lane that was last selected in it.
    pub fn focus_on(&self, task: &TaskInfo) -> Focus {
        if task.focus.process != self.current_process() {
            return task.focus;
        }
        let current = self.selection.focus().filter(|focus| focus.task == task.focus.task);
        let remembered =
            current.and_then(|focus| focus.lane).or(self.lanes.get(&task.focus.task.number()).copied());
        Focus { lane: remembered.or(task.focus.lane), ..task.focus }
    }

    /// Selects a focus in `task`, and announces it as `thread` does.
    pub(super) fn switch_to(&mut self, task: &TaskInfo, focus: Focus) -> Result<()> {
        if let (TaskDetail::Wave(wave), Some(lane)) = (&task.detail, focus.lane) {
            ensure!(u32::from(lane.0) < wave.size, "Lane {lane} does not exist on this thread.");
            if !wave.active.contains(lane) {
                self.warn(format!(
                    "Current lane is {}.",
                    if wave.used().contains(lane) { "inactive" } else { "unused" }
                ));
            }
        }
        let frame = self.select(focus)?;
        self.remember_lane(task, focus);
        self.say(format!("[Switching to thread {}]", self.naming().focus(task, focus)));
        self.show_frame(&frame);
        Ok(())
    }

    /// Each wave keeps its lane, and each GPU its work-item, while the focus is elsewhere.
    pub(super) fn remember_lane(&mut self, task: &TaskInfo, focus: Focus) {
        if let (TaskDetail::Wave(wave), Some(lane)) = (&task.detail, focus.lane) {
            self.lanes.insert(focus.task.number(), lane);
            self.selection.update(|selected| selected.agents.insert(wave.agent, focus));
        }
    }

    /// The wave that was last selected on the GPU that `-N` stands for, or else that GPU's first.
    pub(super) fn task_of_agent(&mut self, word: &str, ordinal: usize) -> Result<TaskInfo> {
        let agents = self.engine.call(ListAgents {})?;
        let agent = ordinal.checked_sub(1).and_then(|index| agents.get(index));
        let agent = agent.with_context(|| format!("Unknown thread {word}."))?.id;
        if let Some(task) = self.selection.get().agents.get(&agent).and_then(|&last| self.task_at(last).ok())
        {
            return Ok(task);
        }
        let waves = self.engine.call(ListTasks {
            filter: TaskFilter::Waves,
            window: Window::ALL,
            with_frames: false,
        })?;
        let is_on_agent =
            |task: &TaskInfo| matches!(&task.detail, TaskDetail::Wave(wave) if wave.agent == agent);
        waves.tasks.into_iter().find(is_on_agent).with_context(|| format!("GPU {word} has no waves now."))
    }

    /// The selected wave, for a command about its lanes.
    fn wave_with_lanes(&mut self) -> Result<(Focus, TaskInfo, WaveInfo)> {
        let focus = self.focus_or(NO_THREAD)?;
        let number = focus.task.number();
        let task = self.call(task_request(number))?.tasks.pop().context(NO_THREAD)?;
        match task.detail.clone() {
            TaskDetail::Wave(wave) => Ok((focus, task, wave)),
            TaskDetail::Thread(_) => {
                bail!("Thread {number} is a host thread, which has no lanes; select a wave.")
            }
        }
    }
}

fn name_thread(interpreter: &mut Interpreter, name: &str) -> Result<()> {
    let task = interpreter.focus_or(NO_THREAD)?.task;
    interpreter.call(NameThread { task, name: (!name.is_empty()).then(|| name.into()) })
}

fn named_target_id(task: &TaskInfo) -> String {
    let name = one_line(&task.name);
    if name.is_empty() { task.target_id() } else { format!("{} \"{name}\"", task.target_id()) }
}

fn list_threads(interpreter: &mut Interpreter, list: &str) -> Result<()> {
    let naming = interpreter.naming();
    let mut table = Table::new(&[" ", "Id  ", "Target Id        ", "Frame"]);
    for task in interpreter.chosen_tasks(list, true)?.into_iter().flat_map(|chosen| chosen.tasks) {
        let is_current =
            interpreter.selection.focus().is_some_and(|focus| naming.id(focus) == naming.id(task.focus));
        let focus = interpreter.focus_on(&task);
        let frame = match &task.frame {
            Some(_) if focus != task.focus => describe::frame(&interpreter.frame_at(focus)?),
            Some(frame) => describe::frame(frame),
            None => "(running)".into(),
        };
        table.row([
            describe::current_mark(is_current).into(),
            naming.id(focus).into(),
            named_target_id(&task).into(),
            frame,
        ]);
    }
    let when_empty =
        if list.is_empty() { "No threads.".into() } else { format!("No threads match '{list}'.") };
    interpreter.say_table(table, when_empty);
    Ok(())
}

fn thread(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    if text.is_empty() {
        let focus = interpreter.focus_or(NO_THREAD)?;
        let task = interpreter.task_at(focus)?;
        interpreter.say(format!("[Current thread is {}]", interpreter.naming().focus(&task, focus)));
        return Ok(());
    }
    let (number, lane) = split_first(text);
    let (process, _) = interpreter.split_thread_id(number);
    let before = interpreter.selection.focus();
    interpreter.enter_process(process)?;
    let task = interpreter.task(number).inspect_err(|_| interpreter.return_to(before))?;
    let mut focus = interpreter.focus_on(&task);
    if !lane.is_empty() {
        ensure!(focus.task.is_wave(), "Thread {number} is a host thread, which has no lanes.");
        focus.lane = Some(parse_lane(interpreter, lane)?);
    }
    interpreter.switch_to(&task, focus)
}

fn apply_to_threads(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (list, mut rest) = split_targets(text, "thread")?;
    let descending = list.is_empty() && !take_flag(&mut rest, "-ascending");
    let (flags, command) = ApplyFlags::split(rest)?;
    let mut tasks = Vec::new();
    for Chosen { ids, tasks: mut found } in interpreter.chosen_tasks(list, false)? {
        for range in &ids.0 {
            if !found.iter().any(|task| range.contains(&task.focus.task.number().0)) {
                interpreter.warn(format!("Unknown thread {}", range.start()));
            }
        }
        found.sort_by_key(|task| ids.0.iter().position(|range| range.contains(&task.focus.task.number().0)));
        tasks.append(&mut found);
    }
    if descending {
        tasks.reverse();
    }
    let naming = interpreter.naming();
    let heading =
        |task: &TaskInfo| format!("\nThread {} ({}):", naming.id(task.focus), named_target_id(task));
    let targets: Vec<_> =
        tasks.iter().map(|task| (interpreter.focus_on(task), heading(task).into())).collect();
    interpreter.apply(targets, flags, command)
}

/// Splits `all REST` or `IDS REST`. The list is empty for `all`.
fn split_targets<'a>(text: &'a str, noun: &str) -> Result<(&'a str, &'a str)> {
    match (split_first(text), split_ids(text)) {
        (("all", rest), _) => Ok(("", rest)),
        (_, ("", _)) => bail!("Please specify a {noun} ID list, or \"all\"."),
        (_, split) => Ok(split),
    }
}

fn find(interpreter: &mut Interpreter, pattern: &str) -> Result<()> {
    let regex = parse_regex(required(pattern, "a regular expression")?)?;
    let mut found = Vec::new();
    let naming = interpreter.naming();
    for task in interpreter.chosen_tasks("", false)?.into_iter().flat_map(|chosen| chosen.tasks) {
        interpreter.check_interrupt()?;
        let number = naming.id(task.focus);
        let mut candidates = vec![
            (String::new(), "target name", task.name.clone()),
            (String::new(), "target id", task.target_id()),
        ];
        if let TaskDetail::Wave(wave) = &task.detail {
            let lanes = wave.used().lanes();
            candidates
                .extend(lanes.map(|lane| (format!(", lane {lane}"), "target id", wave.lane_target_id(lane))));
        }
        let matching = candidates.into_iter().filter(|(_, _, text)| regex.is_match(text));
        found.extend(
            matching
                .map(|(lane, what, text)| format!("Thread {number}{lane} has {what} '{}'", one_line(&text))),
        );
    }
    interpreter.say(if found.is_empty() {
        format!("No threads match '{pattern}'")
    } else {
        found.join("\n")
    });
    Ok(())
}

fn parse_lane(interpreter: &mut Interpreter, text: &str) -> Result<Lane> {
    let number: i64 = interpreter.integer(text)?;
    u8::try_from(number)
        .map(Lane)
        .ok()
        .with_context(|| format!("Lane {number} does not exist on this thread."))
}

fn lane(interpreter: &mut Interpreter, number: &str) -> Result<()> {
    let (focus, task, wave) = interpreter.wave_with_lanes()?;
    if let ("", Some(lane)) = (number, focus.lane) {
        let (thread, target) = (focus.task.number(), wave.lane_target_id(lane));
        interpreter.say(format!("[Current lane is {lane}, thread {thread} ({target})]"));
        return Ok(());
    }
    let lane = Some(parse_lane(interpreter, number)?);
    interpreter.switch_to(&task, Focus { lane, frame: FrameIndex(0), ..focus })
}

/// The lanes that pass the flag at the front of `text`; without one, the used lanes.
fn take_lane_filter(text: &mut &str, wave: &WaveInfo) -> Vec<Lane> {
    let (used, active) = (wave.used(), wave.active);
    if take_flag(text, "-all") {
        (0..wave.size as u8).map(Lane).collect()
    } else if take_flag(text, "-active") {
        used.lanes().filter(|&lane| active.contains(lane)).collect()
    } else if take_flag(text, "-inactive") {
        used.lanes().filter(|&lane| !active.contains(lane)).collect()
    } else {
        used.lanes().collect()
    }
}

fn list_lanes(interpreter: &mut Interpreter, mut list: &str) -> Result<()> {
    let (focus, _, wave) = interpreter.wave_with_lanes()?;
    let lanes = take_lane_filter(&mut list, &wave);
    let ids = interpreter.ids(list)?;
    let mut table = Table::new(&[" ", "Id  ", "State", "Target Id", "Frame"]);
    for lane in lanes.into_iter().filter(|lane| ids.contains(lane.0)) {
        let innermost = Focus { lane: Some(lane), frame: FrameIndex(0), ..focus };
        let (state, frame) = match (wave.used().contains(lane), wave.active.contains(lane)) {
            (false, _) => ("U", Text::styled(Role::Note, "(unused)")),
            (true, false) => ("I", Text::styled(Role::Note, "(inactive)")),
            (true, true) => ("A", describe::frame(&interpreter.frame_at(innermost)?)),
        };
        let mark = describe::current_mark(focus.lane == Some(lane));
        table.row([
            mark.into(),
            lane.to_string().into(),
            state.into(),
            wave.lane_target_id(lane).into(),
            frame,
        ]);
    }
    interpreter.say_table(table, "No lanes match.");
    Ok(())
}

fn apply_to_lanes(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (focus, _, wave) = interpreter.wave_with_lanes()?;
    let (list, mut rest) = split_targets(text, "lane")?;
    let lanes = take_lane_filter(&mut rest, &wave);
    let (flags, command) = ApplyFlags::split(rest)?;
    let ids = interpreter.ids(list)?;
    if let Some(range) = ids.0.iter().find(|range| *range.start() >= wave.size) {
        bail!("Lane {} does not exist on this thread.", range.start());
    }
    let targets = lanes.into_iter().filter(|lane| ids.contains(lane.0)).map(|lane| {
        (
            Focus { lane: Some(lane), ..focus },
            format!("\nLane {lane} ({}):", wave.lane_target_id(lane)).into(),
        )
    });
    interpreter.apply(targets, flags, command)
}
