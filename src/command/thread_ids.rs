//! Thread ids as they are typed and shown: `5`, or among several processes `2.5`.

use anyhow::{Context, Result, bail};
use wavebreak_api::request::{ListProcesses, ListTasks, SelectProcess};
use wavebreak_api::{Focus, ProcessId, TaskDetail, TaskFilter, TaskInfo, TaskNumber, Window};

use super::Interpreter;
use super::arguments::IdList;

#[derive(Clone, Copy)]
pub struct Naming {
    /// Ids begin with their process's number.
    pub is_qualified: bool,
}

impl Naming {
    pub fn id(self, focus: Focus) -> String {
        let number = focus.task.number();
        if self.is_qualified { format!("{}.{number}", focus.process) } else { number.to_string() }
    }

    /// `1 (Thread 0x7f.. (LWP 7))`, or `5, lane 0 (AMDGPU Lane ..)`.
    pub fn focus(self, task: &TaskInfo, focus: Focus) -> String {
        match (&task.detail, focus.lane) {
            (TaskDetail::Wave(wave), Some(lane)) => {
                format!("{}, lane {lane} ({})", self.id(focus), wave.lane_target_id(lane))
            }
            _ => format!("{} ({})", self.id(focus), task.target_id()),
        }
    }
}

/// The threads that a list names in one process.
pub struct Chosen {
    pub ids: IdList,
    pub tasks: Vec<TaskInfo>,
}

impl Interpreter {
    pub(super) fn naming(&self) -> Naming {
        Naming { is_qualified: self.settings().is_ok_and(|settings| settings.follow_children) }
    }

    pub(super) fn current_process(&self) -> ProcessId {
        self.selection.get().process.map_or(ProcessId(1), |(process, _)| process)
    }

    /// Splits gdb's `2.5` into inferior 2 and thread 5. A bare number is in the current inferior.
    pub(super) fn split_thread_id<'a>(&self, id: &'a str) -> (ProcessId, &'a str) {
        let qualified =
            id.split_once('.').and_then(|(process, rest)| Some((ProcessId(process.parse().ok()?), rest)));
        qualified.unwrap_or((self.current_process(), id))
    }

    /// Makes `process` the current inferior, unless it is, and selects its first thread.
    pub(super) fn enter_process(&mut self, process: ProcessId) -> Result<()> {
        if process != self.current_process() {
            let focus = self.engine.call(SelectProcess { process })?.focus;
            self.take_events();
            self.selection.update(|selected| selected.focus = Some(focus));
        }
        Ok(())
    }

    /// Goes back to a focus that was selected, which may be in another inferior.
    pub(super) fn return_to(&mut self, focus: Option<Focus>) {
        if focus.is_some_and(|focus| self.enter_process(focus.process).is_ok()) {
            self.selection.update(|selected| selected.focus = focus);
        }
    }

    /// The threads of a list such as `1 3-5 2.* 4.1`, by process. An empty list stands for all.
    pub(super) fn chosen_tasks(&mut self, list: &str, with_frames: bool) -> Result<Vec<Chosen>> {
        let mut words: Vec<_> = list.split_whitespace().map(|word| self.split_thread_id(word)).collect();
        if words.is_empty() && self.naming().is_qualified {
            words = self.engine.call(ListProcesses {})?.iter().map(|process| (process.id, "*")).collect();
        }
        if words.is_empty() {
            words.push((self.current_process(), "*"));
        }
        let of_one_process = |words: &[(ProcessId, &str)]| {
            let numbers: Vec<_> = words.iter().map(|(_, number)| *number).collect();
            let ids = if numbers.contains(&"*") { IdList(Vec::new()) } else { self.ids(&numbers.join(" "))? };
            let request = tasks_request(&ids, with_frames);
            let list = match words[0].0 {
                process if process == self.current_process() => self.call(request)?,
                process => self.engine.ask_process(process, request)?,
            };
            Ok(Chosen { ids, tasks: list.tasks })
        };
        words.chunk_by(|one, next| one.0 == next.0).map(of_one_process).collect()
    }

    /// The thread or wave that `word` numbers in the current inferior.
    pub(super) fn task(&mut self, word: &str) -> Result<TaskInfo> {
        let (process, number) = self.split_thread_id(word);
        if process != self.current_process() {
            bail!("Thread {word} is not in the current inferior; use \"inferior {process}\" first.");
        }
        if let Some(ordinal) = number.strip_prefix('-').and_then(|digits| digits.parse().ok()) {
            return self.task_of_agent(word, ordinal);
        }
        let number = self.id(number).ok().with_context(|| format!("Invalid thread ID: {word}"))?;
        self.task_numbered(TaskNumber(number))?.with_context(|| format!("Unknown thread {word}."))
    }

    /// `None` once it has ended.
    pub(super) fn task_numbered(&self, number: TaskNumber) -> Result<Option<TaskInfo>> {
        Ok(self.engine.call(task_request(number))?.tasks.pop())
    }

    pub(super) fn task_at(&self, focus: Focus) -> Result<TaskInfo> {
        let number = focus.task.number();
        self.task_numbered(number)?.with_context(|| format!("Unknown thread {number}."))
    }
}

pub fn task_request(TaskNumber(number): TaskNumber) -> ListTasks {
    tasks_request(&IdList(vec![number..=number]), false)
}

fn tasks_request(ids: &IdList, with_frames: bool) -> ListTasks {
    let ranges: Vec<_> =
        ids.0.iter().map(|range| (TaskNumber(*range.start()), TaskNumber(*range.end()))).collect();
    let filter = if ranges.is_empty() { TaskFilter::All } else { TaskFilter::Numbers(ranges) };
    ListTasks { filter, window: Window::ALL, with_frames }
}
