//! The options that every command takes: `--thread-group`, `--thread`, `--lane`, `--frame` and `--language`.

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::{GetSettings, SetSettings};
use wavebreak_api::{Focus, FrameIndex, Lane, Language, Settings, TaskDetail, TaskNumber, WaveInfo};

use super::thread_ids::thread_id;
use super::{Call, Server};
use crate::protocol::task_numbered;

/// How those commands begin that do the same whichever process they name.
const FOR_ANY_PROCESS: [&str; 6] = ["break-", "catch-", "dprintf-", "exec-interrupt", "gdb-", "list-"];

impl Server {
    /// Works out the call's focus, and takes up its language. The selection stays as it is.
    pub fn in_context(&mut self, call: Call) -> Result<Call> {
        if let Some(group) = &call.group {
            let process = self.group_named(group)?;
            if !FOR_ANY_PROCESS.iter().any(|opening| call.name.starts_with(opening)) {
                self.ensure_current(process)?;
            }
        }
        let focus = self.focus_of(&call)?;
        if let Some(name) = &call.language {
            let language = Language::ALL.into_iter().find(|language| language.name() == name);
            let language = language.context("The --language option takes c, c++, hip or fortran.")?;
            self.displaced_language = Some(self.swap_language(Some(language))?);
        }
        Ok(Call { focus, ..call })
    }

    /// Once a command has its result.
    pub fn restore_language(&mut self) {
        // It fails only when the engine has ended.
        let _ = self.displaced_language.take().map(|language| self.swap_language(language));
    }

    fn swap_language(&self, language: Option<Language>) -> Result<Option<Language>> {
        let settings = self.session.engine.call(GetSettings {})?;
        let before = settings.language;
        self.session.engine.call(SetSettings { settings: Settings { language, ..settings } })?;
        Ok(before)
    }

    fn focus_of(&self, call: &Call) -> Result<Option<Focus>> {
        // Before its first stop a program has no selection, but it does have a thread to be refused about.
        let first =
            || task_numbered(&self.session.engine, TaskNumber::FIRST_THREAD).ok().map(|task| task.focus);
        let selected = self.session.selection.focus().or_else(|| self.session.is_running().then(first)?);
        let mut focus = match call.thread {
            Some(id) if selected.map(thread_id) != Some(id) => {
                Some(self.session.focus_on(&self.task_of(id)?))
            }
            _ => selected,
        };
        if let Some(lane) = call.lane {
            focus = Some(self.in_lane(focus, Lane(lane))?);
        }
        if let Some(frame) = call.frame {
            focus = Some(Focus { frame: FrameIndex(frame), ..focus.context("No stack.")? });
        }
        Ok(focus)
    }

    /// `None` for a host thread.
    pub fn wave(&self, focus: Option<Focus>) -> Option<WaveInfo> {
        match task_numbered(&self.session.engine, focus?.task.number()).ok()?.detail {
            TaskDetail::Wave(wave) => Some(wave),
            TaskDetail::Thread(_) => None,
        }
    }

    pub fn in_lane(&self, focus: Option<Focus>, lane: Lane) -> Result<Focus> {
        let (Some(focus), Some(wave)) = (focus, self.wave(focus)) else { bail!("Only a wave has lanes.") };
        ensure!(u32::from(lane.0) < wave.size, "Lane {lane} does not exist on this thread.");
        Ok(Focus { lane: Some(lane), frame: FrameIndex(0), ..focus })
    }
}
