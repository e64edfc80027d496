//! One queue: its ring of packets, and the dispatch at the head of it.

mod conditions;
mod dispatch;
mod launch;
mod packet;
mod save_area;
mod scratch;
mod signal;
mod turn;
mod work_group;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use wavebreak_isa::{Access, CodeCache, Fault, FaultKind};

use crate::abi::CreateQueue;
use crate::hardware::{self, Hardware};
use crate::memory::{AddressSpace, Pages, Unmapped};
pub use conditions::{Conditions, DebugSettings, LaunchMode, TrapHandler};
use dispatch::Dispatch;
use launch::{Kernel, Launch};
use packet::{DispatchPacket, Packet, Work};
use save_area::SaveArea;
use scratch::{Descriptor, Scratch};
use signal::Signal;
pub use turn::Turn;

/// What a queue tells the driver.
#[derive(Clone, Debug, PartialEq)]
pub enum Interrupt {
    Event(u32),
    Exceptions(u64),
    PageFault(Fault),
    /// All queues of the GPU are to read their instructions afresh.
    FlushCaches,
    /// A line for the user, about something that the simulator cannot do.
    Complaint(String),
}

impl From<Unmapped> for Interrupt {
    fn from(Unmapped(address): Unmapped) -> Interrupt {
        Interrupt::PageFault(Fault { address, access: Access::Read, kind: FaultKind::Unmapped })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    /// Waiting for its turns to come back.
    BeingSuspended,
    /// All its waves are in the save area.
    Suspended,
}

/// A doorbell holds the index of the last packet written, so it starts at -1.
const NEVER_RUNG: u64 = u64::MAX;

pub struct Queue {
    pub id: u32,
    pub gpu: usize,
    pub request: CreateQueue,
    /// The runtime can park a queue.
    pub active: bool,
    pub last_turn: u64,
    hardware: Hardware,
    space: Arc<AddressSpace>,
    doorbells: Arc<Pages>,
    state: State,
    failed: bool,
    read_index: u64,
    /// Several threads may ring out of order, so this is the highest count seen.
    submitted: u64,
    dispatch: Option<Dispatch>,
    interrupts: Vec<Interrupt>,
    /// Decoded instructions, as many sets as workers have been here at once.
    code: Vec<CodeCache>,
    code_version: u64,
}

impl Queue {
    pub fn new(
        hardware: Hardware,
        gpu: usize,
        space: Arc<AddressSpace>,
        doorbells: Arc<Pages>,
        request: CreateQueue,
    ) -> Result<Queue, Unmapped> {
        doorbells.write(8 * u64::from(request.id), &NEVER_RUNG.to_ne_bytes());
        Ok(Queue {
            id: request.id,
            gpu,
            request,
            active: request.percentage > 0,
            last_turn: 0,
            hardware,
            read_index: space.load(request.read_index)?,
            space,
            doorbells,
            state: State::Running,
            failed: false,
            submitted: 0,
            dispatch: None,
            interrupts: Vec::new(),
            code: Vec::new(),
            code_version: 0,
        })
    }

    fn may_run(&self) -> bool {
        self.active && !self.failed && self.state == State::Running
    }

    /// Starts or finishes one packet, and tells whether it could.
    pub fn advance(&mut self) -> bool {
        self.may_run() && self.try_to_advance().unwrap_or_else(|failure| self.fail_with(failure))
    }

    fn try_to_advance(&mut self) -> Result<bool, Interrupt> {
        if self.dispatch.is_some() {
            return self.finish_dispatch();
        }
        let Some(packet) = self.next_packet()? else { return Ok(false) };
        match packet.work(&self.space)? {
            Work::Waiting => return Ok(false),
            Work::Dispatch(packet) => return self.start_dispatch(packet),
            Work::FlushCaches => self.interrupts.push(Interrupt::FlushCaches),
            Work::Done => {}
        }
        self.retire(packet.completion_signal(), hardware::gpu_clock()).map(|()| true)
    }

    fn next_packet(&mut self) -> Result<Option<Packet>, Unmapped> {
        let doorbell = self.doorbells.word(8 * u64::from(self.id));
        let last_written = doorbell.map_or(NEVER_RUNG, |doorbell| doorbell.load(Ordering::Acquire));
        self.submitted = self.submitted.max(last_written.wrapping_add(1));
        if self.read_index >= self.submitted {
            return Ok(None);
        }
        Packet::read(&self.space, self.packet_address())
    }

    fn place_in_ring(&self) -> u64 {
        self.read_index % (u64::from(self.request.ring_size) / packet::BYTES)
    }

    fn packet_address(&self) -> u64 {
        self.request.ring.wrapping_add(self.place_in_ring() * packet::BYTES)
    }

    fn start_dispatch(&mut self, packet: DispatchPacket) -> Result<bool, Interrupt> {
        let kernel = Kernel::read(&self.space, self.hardware.architecture, packet)?;
        let descriptor = Descriptor::read(&self.space, self.request.read_index)?;
        let scratch = match packet.private_bytes {
            0 => Scratch::default(),
            bytes => match descriptor.scratch(&self.hardware, bytes, kernel.wave_size) {
                Some(scratch) => scratch,
                None => {
                    self.interrupts.extend(descriptor.ask_for_scratch(&self.space, kernel.wave_size)?);
                    return Ok(false);
                }
            },
        };
        let origin = launch::Origin {
            queue: descriptor.address,
            doorbell_id: self.id,
            packet: self.packet_address(),
            index: self.read_index,
            place_in_ring: self.place_in_ring() as u32,
        };
        self.dispatch =
            Some(Dispatch::new(Launch::new(self.hardware, self.space.clone(), kernel, scratch, origin)));
        // On hardware, code stays cached from one dispatch to the next.
        if !self.hardware.unkind {
            self.forget_code();
        }
        Ok(true)
    }

    fn finish_dispatch(&mut self) -> Result<bool, Interrupt> {
        let Some(mut dispatch) = self.dispatch.take_if(|dispatch| dispatch.is_finished()) else {
            return Ok(false);
        };
        self.interrupts.extend(dispatch.release_interrupts());
        let packet = dispatch.launch.kernel.packet;
        if packet.private_bytes > 0 {
            let descriptor = Descriptor::read(&self.space, self.request.read_index)?;
            self.interrupts.extend(descriptor.give_back_borrowed_scratch(&self.space)?);
        }
        self.retire(packet.completion_signal, dispatch.started)?;
        Ok(true)
    }

    /// The debug library insists that the read index stays at a dispatch for as long as it has waves.
    fn retire(&mut self, completion_signal: u64, started: u64) -> Result<(), Interrupt> {
        Packet::invalidate(&self.space, self.packet_address())?;
        self.read_index += 1;
        self.space.store(self.request.read_index, self.read_index)?;
        if let Some(signal) = Signal::at(&self.space, completion_signal) {
            self.interrupts.extend(signal.complete(started)?);
        }
        Ok(())
    }

    /// Nothing more runs, but a debugger can still look at the waves.
    pub fn fail(&mut self) {
        self.failed = true;
    }

    fn fail_with(&mut self, failure: Interrupt) -> bool {
        self.fail();
        self.interrupts.push(failure);
        false
    }

    pub fn take_interrupts(&mut self) -> Vec<Interrupt> {
        let may_run = self.may_run();
        if let Some(dispatch) = self.dispatch.as_mut().filter(|dispatch| !may_run || dispatch.has_settled()) {
            self.interrupts.extend(dispatch.release_interrupts());
        }
        std::mem::take(&mut self.interrupts)
    }

    /// Leaves exceptions where the runtime looks for them, and returns the event that it waits on.
    pub fn post_error(&self, exceptions: u64) -> Result<u32, Unmapped> {
        let header: save_area::Header = self.space.get(self.request.save_area)?;
        self.space.store(header.error_address, exceptions)?;
        Ok(header.error_event)
    }

    pub fn has_work(&self) -> bool {
        self.may_run() && self.dispatch.as_ref().is_some_and(Dispatch::has_work)
    }

    pub fn take_turn(&mut self, conditions: Conditions) -> Option<Turn> {
        let dispatch = self.dispatch.as_mut()?;
        let (group, random) = dispatch.take_group(&conditions)?;
        let code = self.code.pop().unwrap_or_default();
        Some(Turn::new(dispatch.launch.clone(), group, conditions, random, code, self.code_version))
    }

    pub fn gave(&self, turn: &Turn) -> bool {
        self.dispatch.as_ref().is_some_and(|dispatch| Arc::ptr_eq(&dispatch.launch, &turn.launch))
    }

    pub fn finish_turn(&mut self, mut turn: Turn) {
        if turn.code_version != self.code_version {
            turn.code.flush();
        }
        self.code.push(turn.code);
        let Some(dispatch) = &mut self.dispatch else { return };
        dispatch.return_group(turn.group);
        for interrupt in turn.interrupts {
            match interrupt {
                Interrupt::Event(_) => self.interrupts.push(interrupt),
                _ => dispatch.hold_interrupt(interrupt),
            }
        }
    }

    pub fn forget_code(&mut self) {
        self.code_version += 1;
        self.code.iter_mut().for_each(CodeCache::flush);
    }

    /// Launches every work-group that fits.
    pub fn fill(&mut self, conditions: &Conditions) {
        if self.may_run() {
            self.dispatch.iter_mut().for_each(|dispatch| dispatch.fill(conditions));
        }
    }

    /// Tells whether the waves have been saved. If not, call it again when the turns are back.
    pub fn suspend(&mut self, conditions: &Conditions) -> bool {
        if self.state == State::Suspended {
            return true;
        }
        self.fill(conditions);
        self.state = State::BeingSuspended;
        if self.dispatch.as_ref().is_some_and(|dispatch| !dispatch.recall_turns()) {
            return false;
        }
        self.state = State::Suspended;
        let saved = SaveArea::of(self).and_then(|area| area.save(self.dispatch.as_mut()));
        if let Err(unmapped) = saved {
            self.fail_with(unmapped.into());
        }
        true
    }

    pub fn resume(&mut self) {
        if std::mem::replace(&mut self.state, State::Running) == State::Running {
            return;
        }
        self.forget_code();
        let area = SaveArea::of(self);
        let Some(dispatch) = &mut self.dispatch else { return };
        if let Err(unmapped) = area.and_then(|area| dispatch.resume(&area)) {
            self.fail_with(unmapped.into());
        }
    }

    pub fn is_suspended(&self) -> bool {
        self.state != State::Running
    }

    pub fn is_being_suspended(&self) -> bool {
        self.state == State::BeingSuspended
    }
}
