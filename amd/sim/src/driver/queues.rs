//! The ioctls that make and unmake queues, and the driver's part in keeping them going.

use std::time::Duration;

use nix::errno::Errno;

use super::call::{Call, Outcome};
use super::exceptions::Source;
use super::process::Process;
use crate::abi::{self, CreateQueue, UpdateQueue, exception};
use crate::procfs;
use crate::queue::{Conditions, Queue, Turn};

/// A queue's id is also that of its doorbell, and a page holds this many.
pub const MAX_QUEUES: u32 = 1024;
const SMALLEST_RING: u32 = 1024;

impl Process {
    pub fn queues(&self) -> impl Iterator<Item = &Queue> {
        self.queues.values()
    }

    pub fn queues_mut(&mut self) -> impl Iterator<Item = &mut Queue> {
        self.queues.values_mut()
    }

    pub fn create_queue(&mut self, request: CreateQueue) -> Outcome<CreateQueue> {
        if request.kind != abi::AQL_QUEUE {
            // The runtime asks for a copy engine's queue before it falls back on a kernel.
            if request.kind == abi::PM4_QUEUE {
                procfs::tell(self.pid, "only AQL queues are simulated, not PM4 queues");
            }
            return Err(Errno::EINVAL.into());
        }
        if !request.ring_size.is_power_of_two() || request.ring_size < SMALLEST_RING {
            return Err(Errno::EINVAL.into());
        }
        let index = self.gpu_with_id(request.gpu_id)?;
        let gpu = &self.gpus[index];
        let id = (0..MAX_QUEUES).find(|id| !self.queues.contains_key(id)).ok_or(Errno::ENOMEM)?;
        let request =
            CreateQueue { id, doorbell_offset: gpu.doorbells.offset + 8 * u64::from(id), ..request };
        let queue = Queue::new(self.hardware, index, gpu.space.clone(), gpu.doorbells.clone(), request);
        self.queues.insert(id, queue.map_err(|_| Errno::EINVAL)?);
        self.tell_debugger(Source::Queue(id), exception::QUEUE_NEW);
        Ok(request)
    }

    pub fn update_queue(&mut self, request: UpdateQueue) -> Outcome {
        self.queues.get_mut(&request.id).ok_or(Errno::EFAULT)?.active = request.percentage > 0;
        Ok(())
    }

    pub fn destroy_queue(&mut self, call: &Call, id: u32) -> Outcome {
        let queue = self.queues.get(&id).ok_or(Errno::EINVAL)?;
        // The debugger may be reading its save area.
        if queue.is_suspended() && !self.is_debugged_by(self.pid) {
            return call.wait(Duration::MAX);
        }
        let gpu = queue.gpu;
        self.queues.remove(&id);
        self.forget_exceptions_of_queue(id);
        self.tell_debugger(Source::Gpu(gpu), exception::QUEUE_DELETED);
        Ok(())
    }

    pub fn needs_polling(&self) -> bool {
        !self.queues.is_empty()
            || self.debugging.as_ref().is_some_and(|debugging| debugging.notifier.is_due_later())
    }

    /// Processes packets and delivers interrupts. Tells whether a packet was started or finished.
    pub fn advance(&mut self) -> bool {
        let mut progressed = false;
        // One queue may have been waiting for another.
        while self.queues_mut().fold(false, |any, queue| queue.advance() | any) {
            progressed = true;
        }
        self.deliver_interrupts();
        if let Some(debugging) = &mut self.debugging {
            debugging.notifier.wake_if_due();
        }
        progressed
    }

    pub fn take_turn(&mut self, id: u32, now: u64) -> Option<Turn> {
        let (queue, conditions) = self.queue_with_conditions(id)?;
        queue.last_turn = now;
        queue.take_turn(conditions)
    }

    /// Work-groups are launched lazily, but hardware would have launched all that fit. Call this before changing
    /// how waves start.
    pub fn fill_gpus(&mut self) {
        for id in self.queues.keys().copied().collect::<Vec<_>>() {
            if let Some((queue, conditions)) = self.queue_with_conditions(id) {
                queue.fill(&conditions);
            }
        }
    }

    pub fn queue_with_conditions(&mut self, id: u32) -> Option<(&mut Queue, Conditions)> {
        let queue = self.queues.get_mut(&id)?;
        let debug = self.debugging.as_ref().map(|debugging| debugging.settings[queue.gpu]);
        let conditions = Conditions {
            trap_handler: self.gpus[queue.gpu].trap_handler,
            debugged: debug.is_some(),
            records_coordinates: !self.hardware.unkind
                || debug.is_some()
                || self.runtime.wants_coordinates != 0,
            debug: debug.unwrap_or_default(),
        };
        Some((queue, conditions))
    }
}
