//! Events, by which the GPU wakes the threads of a process.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;

use super::call::{Arguments, Call, Outcome};
use crate::abi::{CreateEvent, PageFault, WaitEntry, WaitEvents};
use crate::memory::Allocation;

const SIGNAL: u32 = 0;
const DEBUG: u32 = 5;
const MEMORY: u32 = 8;

/// The id of a signal event is its slot in the event page.
const SLOTS: u32 = 4096;
const FIRST_OTHER_ID: u32 = 1 << 30;
const EMPTY_SLOT: u64 = u64::MAX;

const COMPLETE: u32 = 0;
const TIMED_OUT: u32 = 1;
const FOR_EVER: u32 = u32::MAX;

/// The runtime's handler thread can keep asking with an old event age, in a tight loop that takes a core
/// from the waves. After so many answers with no event between them, each wait lasts this long at least.
const ANSWERS_BEFORE_PAUSING: u32 = 32;
const PAUSE: Duration = Duration::from_millis(2);

struct Event {
    kind: u32,
    auto_reset: bool,
    is_set: bool,
    /// Counts the times it was set, from 1, so that a waiter can tell that it missed one.
    age: u64,
}

#[derive(Default)]
pub struct Events {
    by_id: BTreeMap<u32, Event>,
    /// The GPU marks an event's slot here before it raises an interrupt.
    page: Option<Arc<Allocation>>,
    page_fault: PageFault,
    answers_since_event: u32,
    /// A waiter may be able to go on.
    pub changed: bool,
}

impl Events {
    pub fn use_page(&mut self, page: Arc<Allocation>) -> Outcome {
        page.write(page.address, bytemuck::cast_slice(&[EMPTY_SLOT; SLOTS as usize]))
            .map_err(|_| Errno::EINVAL)?;
        self.page = Some(page);
        Ok(())
    }

    pub fn create(&mut self, request: CreateEvent) -> Outcome<CreateEvent> {
        let has_slot = matches!(request.kind, SIGNAL | DEBUG);
        let mut ids = if has_slot { 1..SLOTS } else { FIRST_OTHER_ID..FIRST_OTHER_ID + SLOTS };
        let id = ids.find(|id| !self.by_id.contains_key(id)).ok_or(Errno::ENOSPC)?;
        self.by_id.insert(
            id,
            Event { kind: request.kind, auto_reset: request.auto_reset != 0, is_set: false, age: 1 },
        );
        // The runtime has the page already, and only looks whether this offset is zero.
        Ok(CreateEvent { page: u64::from(has_slot) << 16, trigger_data: id, id, slot: id, ..request })
    }

    pub fn destroy(&mut self, id: u32) -> Outcome {
        self.by_id.remove(&id).ok_or(Errno::EINVAL)?;
        self.changed = true;
        Ok(())
    }

    pub fn set(&mut self, id: u32) -> Outcome {
        let event = self.by_id.get_mut(&id).ok_or(Errno::EINVAL)?;
        event.is_set = true;
        event.age += 1;
        self.answers_since_event = 0;
        self.changed = true;
        Ok(())
    }

    pub fn reset(&mut self, id: u32) -> Outcome {
        self.by_id.get_mut(&id).ok_or(Errno::EINVAL)?.is_set = false;
        Ok(())
    }

    /// An interrupt may carry only part of an id, so if that slot is not marked, all are looked at.
    pub fn interrupt(&mut self, id: u32) {
        if !self.set_if_marked(id) {
            let ids: Vec<u32> = self.by_id.range(..SLOTS).map(|(&id, _)| id).collect();
            for id in ids {
                self.set_if_marked(id);
            }
        }
    }

    fn set_if_marked(&mut self, id: u32) -> bool {
        let Some(page) = &self.page else { return false };
        let slot = page.address + 8 * u64::from(id);
        let was_marked = page.load(slot).is_ok_and(|mark| mark != EMPTY_SLOT);
        was_marked && page.update(slot, |_| EMPTY_SLOT).is_ok() && self.set(id).is_ok()
    }

    pub fn report_page_fault(&mut self, fault: PageFault) {
        self.page_fault = fault;
        for event in self.by_id.values_mut().filter(|event| event.kind == MEMORY) {
            event.is_set = true;
        }
        self.changed = true;
    }

    pub fn wait(&mut self, call: &Call, arguments: Arguments) -> Outcome {
        if self.answers_since_event > ANSWERS_BEFORE_PAUSING && call.waited < PAUSE && !call.interrupted {
            return call.wait(PAUSE - call.waited);
        }
        self.answer_wait(call, arguments)?;
        self.answers_since_event = self.answers_since_event.saturating_add(1);
        Ok(())
    }

    fn answer_wait(&mut self, call: &Call, arguments: Arguments) -> Outcome {
        let request: WaitEvents = arguments.get()?;
        let mut entries: Vec<WaitEntry> =
            arguments.memory.read_array(request.entries, request.count, 2 * SLOTS)?;
        let ready: Vec<bool> = entries.iter().map(|entry| self.is_ready(entry)).collect::<Result<_, _>>()?;
        if if request.for_all != 0 { !ready.contains(&false) } else { ready.contains(&true) } {
            for (entry, _) in entries.iter_mut().zip(ready).filter(|&(_, ready)| ready) {
                self.deliver(entry);
            }
            arguments.memory.write_array(request.entries, &entries)?;
            return arguments.put(WaitEvents { result: COMPLETE, ..request });
        }
        if request.timeout_milliseconds == FOR_EVER {
            return call.wait(Duration::MAX);
        }
        let left = Duration::from_millis(request.timeout_milliseconds.into()).saturating_sub(call.waited);
        if left.is_zero() {
            return arguments.put(WaitEvents { result: TIMED_OUT, ..request });
        }
        if call.interrupted {
            arguments.put(WaitEvents {
                timeout_milliseconds: left.as_micros().div_ceil(1000) as u32,
                ..request
            })?;
        }
        call.wait(left)
    }

    fn is_ready(&self, entry: &WaitEntry) -> Result<bool, Errno> {
        let event = self.by_id.get(&entry.id).ok_or(Errno::EINVAL)?;
        let known_age = entry.data[0];
        Ok(event.is_set || (event.kind == SIGNAL && known_age != 0 && known_age != event.age))
    }

    fn deliver(&mut self, entry: &mut WaitEntry) {
        let Some(event) = self.by_id.get_mut(&entry.id) else { return };
        event.is_set &= !event.auto_reset;
        match event.kind {
            SIGNAL if entry.data[0] != 0 => entry.data[0] = event.age,
            MEMORY => entry.data = bytemuck::cast(self.page_fault),
            _ => {}
        }
    }
}
