//! What an editor takes for threads: the host's, the focus work-item, and one for each group of waves.

use anyhow::Result;
use serde_json::{Value as Json, json};
use wavebreak_api::request::SummariseWaves;
use wavebreak_api::{AlikeWaves, DispatchOutline, Focus, TaskDetail, TaskFilter, TaskNumber, WorkItem};

use super::adapter::Adapter;
use crate::command::explain::wording;
use crate::counting::counted;
use crate::protocol::{task_numbered, tasks};

/// A group's id is this and the number of its first wave, which stands for it. The others have their own number.
const GROUP: u32 = 1 << 30;

impl Adapter {
    pub fn thread_focus(&self, id: u32) -> Result<Focus> {
        let task = task_numbered(&self.session.engine, TaskNumber(id & !GROUP))?;
        Ok(if id & GROUP == 0 { self.session.focus_on(&task) } else { task.focus })
    }

    /// Unless the focus is on the host, or its wave has ended.
    fn focus_thread(&self) -> Option<Json> {
        let focus = self.session.selection.focus()?;
        let task = task_numbered(&self.session.engine, focus.task.number()).ok()?;
        let (TaskDetail::Wave(wave), Some(lane)) = (&task.detail, focus.lane) else { return None };
        let name = match wave.position.zip(wave.work_item(lane)) {
            Some((position, item)) => {
                format!("work-item {}", WorkItem::InGroup { group: position.group, item })
            }
            None => format!("wave {} lane {lane}", focus.task.number()),
        };
        Some(json!({ "id": focus.task.number(), "name": format!("{}: {name}", task.name) }))
    }
}

pub fn list(adapter: &mut Adapter) -> Result<Json> {
    let hosts = tasks(&adapter.session.engine, TaskFilter::Threads)?;
    let has_waves_at_rest = !hosts.is_empty() && !adapter.session.is_running();
    let dispatches =
        if has_waves_at_rest { adapter.session.engine.call(SummariseWaves {})? } else { Vec::new() };

    let groups = dispatches
        .iter()
        .flat_map(|waves| waves.groups.iter().filter_map(|group| group_thread(&waves.dispatch, group)));
    let hosts = hosts.iter().map(|task| {
        let number = task.focus.task.number();
        json!({ "id": number, "name": format!("{}: thread {number}", task.name) })
    });
    Ok(json!({ "threads": hosts.chain(adapter.focus_thread()).chain(groups).collect::<Json>() }))
}

fn group_thread(dispatch: &DispatchOutline, group: &AlikeWaves) -> Option<Json> {
    let place = group.stack.first().map(|place| format!(" in {}", wording::place(place))).unwrap_or_default();
    let (count, state) = (counted(group.waves.count, "wave"), wording::state(group.state));
    let name = format!("{}: {count} {state}{place}", dispatch.kernel);
    Some(json!({ "id": GROUP | group.waves.waves().next()?.0, "name": name }))
}
