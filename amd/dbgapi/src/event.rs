//! What the library reports, and the host breakpoints by which it learns of code objects.

use crate::abi::Answer;
use crate::abi::query::event;
use crate::error::none_if;
use crate::{BreakpointId, Error, EventId, Process, QueueId, Result, WaveId};

enumeration! {
    pub(crate) enum RawEventKind = "EVENT_KIND" {
        None = 0,
        WaveStop = 1,
        WaveCommandTerminated = 2,
        CodeObjectListUpdated = 3,
        BreakpointResume = 4,
        Runtime = 5,
        QueueError = 6,
    }
}

enumeration! {
    pub enum RuntimeState = "RUNTIME_STATE" {
        LoadedSuccess = 1,
        Unloaded = 2,
        /// The runtime is loaded but cannot be debugged; the log says why.
        LoadedErrorRestriction = 3,
    }
}

enumeration! {
    pub enum BreakpointAction = "BREAKPOINT_ACTION" {
        Resume = 1,
        /// Keep the thread stopped until [`EventKind::BreakpointResume`] names it.
        Halt = 2,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "every event must be passed to `Process::event_processed`"]
pub struct Event {
    pub id: EventId,
    pub kind: EventKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// The wave cannot be resumed until this event is processed.
    WaveStop(WaveId),
    /// The wave ended while it was being stepped or stopped.
    WaveCommandTerminated(WaveId),
    /// Nothing runs from a new code object until this event is processed.
    CodeObjectListUpdated,
    BreakpointResume {
        breakpoint: BreakpointId,
        thread: i32,
    },
    /// The runtime waits until this event is processed.
    Runtime(RuntimeState),
    /// The library may be unable to say which queue.
    QueueError(Option<QueueId>),
}

impl Process {
    pub fn next_event(&self) -> Result<Option<Event>> {
        let library = &self.library;
        let (mut id, mut kind) = Default::default();
        library.call(|api| (api.process_next_pending_event)(self.id, &mut id, &mut kind))?;
        let kind = match RawEventKind::from_raw(kind)? {
            RawEventKind::None => return Ok(None),
            RawEventKind::WaveStop => EventKind::WaveStop(library.get(id, event::WAVE)?),
            RawEventKind::WaveCommandTerminated => {
                EventKind::WaveCommandTerminated(library.get(id, event::WAVE)?)
            }
            RawEventKind::CodeObjectListUpdated => EventKind::CodeObjectListUpdated,
            RawEventKind::BreakpointResume => EventKind::BreakpointResume {
                breakpoint: library.get(id, event::BREAKPOINT)?,
                thread: library.get(id, event::CLIENT_THREAD)? as i32,
            },
            RawEventKind::Runtime => EventKind::Runtime(library.get(id, event::RUNTIME_STATE)?),
            RawEventKind::QueueError => {
                EventKind::QueueError(none_if(Error::NotImplemented, library.get(id, event::QUEUE))?)
            }
        };
        Ok(Some(Event { id, kind }))
    }

    pub fn event_processed(&self, event: EventId) -> Result<()> {
        self.library.call(|api| (api.event_processed)(event))
    }

    /// Says that the host thread `thread` stopped at a breakpoint that the library asked for.
    pub fn report_breakpoint_hit(&self, breakpoint: BreakpointId, thread: i32) -> Result<BreakpointAction> {
        self.library.answer(|api, action| (api.report_breakpoint_hit)(breakpoint, thread as usize, action))
    }
}
