//! Single-steps a wave to learn whether it goes round in circles.
//!
//! What counts is what could lead it elsewhere: the operands that it compares, and the shared memory that it
//! reaches. A loop that repeats those exactly cannot end by itself, even if it counts its turns.

use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use wavebreak_api::{
    AccessKind, Address, CodeAddress, LaneMask, NamedPlace, Space, Task, TaskNumber, WaveState,
};
use wavebreak_dbgapi::{ResumeMode, StopReasons};
use wavebreak_inspect::Machine;
use wavebreak_symbols::assembly::{Cell, Operation};

use crate::explain::assembly::{Access, Registers, Step};
use crate::explain::census::{Resident, Residents};
use crate::explain::wave_stacks::{Standing, Standings};
use crate::process::Process;
use crate::shared::Shared;

/// Enough for each wave of a work-group, and a few more.
const MOST_TRACES: usize = 40;
const MOST_STEPS: usize = 1500;
const LONGEST_TRACING: Duration = Duration::from_secs(20);
/// A wave that has taken a turn unlike the last is followed only this much longer, in case those are a delay.
const PATIENCE: Duration = Duration::from_secs(1);
/// An instruction that takes longer is taken never to end.
const LONGEST_STEP: Duration = Duration::from_secs(2);
/// A wave that is at a breakpoint stays there, for the run to deal with.
const PASSES_SITES: bool = false;

pub struct Trace {
    pub wave: TaskNumber,
    pub course: Course,
}

pub enum Course {
    Circle(Circle),
    /// It has stayed at this pc, within this instruction.
    Blocked(CodeAddress, String),
    /// With the evidence.
    Onward(&'static str),
    /// It has come to a stop or a breakpoint, or there was no time to tell.
    Unknown,
}

pub struct Circle {
    stations: FxHashSet<(CodeAddress, Vec<NamedPlace>)>,
    /// In a loop with a barrier the waves of a work-group have their own parts, and this tells of one.
    only_index: Option<u32>,
    pub place: NamedPlace,
    pub lanes: LaneMask,
    pub reads: Vec<Read>,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Read {
    pub address: Address,
    pub kind: AccessKind,
    pub size: u32,
    pub value: u64,
}

/// A wave just before one instruction.
struct Moment {
    pc: CodeAddress,
    standing: Rc<Standing>,
    lanes: LaneMask,
    /// That of its first lane.
    read: Option<Read>,
    /// Of its pc and of all that could lead it elsewhere.
    signature: u64,
}

impl Trace {
    pub fn covers(&self, wave: &Resident) -> bool {
        match &self.course {
            Course::Circle(circle) => {
                let index = wave.position.map(|position| position.index_in_group);
                circle.only_index.is_none_or(|only| Some(only) == index)
                    && circle.stations.contains(&(wave.pc, wave.standing.stack.clone()))
            }
            Course::Blocked(pc, _) => wave.pc == *pc && !wave.is_at_barrier(),
            Course::Onward(_) | Course::Unknown => false,
        }
    }
}

/// Traces waves until each is in a known circle or waits for one that is, or until one is seen to get on.
pub fn cover(process: &mut Process, shared: &mut Shared, residents: &Residents) -> Result<Vec<Trace>> {
    let (mut traces, deadline) = (Vec::<Trace>::new(), Instant::now() + LONGEST_TRACING);
    let mut left: Vec<_> = residents.waves.iter().collect();
    while traces.len() < MOST_TRACES {
        let free = left.iter().position(|wave| !wave.is_at_barrier());
        let Some(wave) =
            free.or_else(|| at_opening_barrier(&left, residents, &traces)).map(|index| left.remove(index))
        else {
            break;
        };
        let course = Tracer::new(process, shared, wave).follow(deadline);
        process.stop_waves(shared)?;
        let trace = Trace { wave: wave.number, course: course? };
        left.retain(|other| !trace.covers(other));
        let is_last = matches!(trace.course, Course::Onward(_) | Course::Unknown);
        traces.push(trace);
        if is_last {
            break;
        }
    }
    Ok(traces)
}

/// One of `waves`, all at barriers, that does not wait for a wave which never comes to any.
fn at_opening_barrier(waves: &[&Resident], residents: &Residents, traces: &[Trace]) -> Option<usize> {
    let never_comes = |wave: &&Resident| {
        traces.iter().any(|trace| {
            trace.covers(wave)
                && !matches!(&trace.course, Course::Circle(circle) if circle.only_index.is_some())
        })
    };
    let held: FxHashSet<_> = residents.waves.iter().filter(never_comes).map(Resident::work_group).collect();
    waves.iter().position(|wave| !held.contains(&wave.work_group()))
}

struct Tracer<'a> {
    process: &'a mut Process,
    shared: &'a mut Shared,
    wave: &'a Resident,
    standings: Standings,
    moments: Vec<Moment>,
    /// What each carry was made of, which matters if a branch is decided by it.
    carries: FxHashMap<Cell, u64>,
}

impl<'a> Tracer<'a> {
    fn new(process: &'a mut Process, shared: &'a mut Shared, wave: &'a Resident) -> Tracer<'a> {
        Tracer {
            process,
            shared,
            wave,
            standings: Standings::default(),
            moments: Vec::new(),
            carries: FxHashMap::default(),
        }
    }

    fn follow(mut self, mut deadline: Instant) -> Result<Course> {
        let (mut first_visits, mut has_differed) = (FxHashMap::default(), false);
        while self.moments.len() < MOST_STEPS && Instant::now() < deadline {
            self.shared.check_cancelled()?;
            let Some(step) = self.next_step()? else {
                let has_ended = !self.process.has_task(Task::Wave(self.wave.number));
                return Ok(if has_ended { Course::Onward("a wave has ended") } else { Course::Unknown });
            };
            let moment = self.observe(&step)?;
            let is_barrier = moment.standing.state == WaveState::Barrier;
            if *first_visits.entry(moment.pc).or_insert(moment.signature) != moment.signature && !has_differed
            {
                (has_differed, deadline) = (true, deadline.min(Instant::now() + PATIENCE));
            }
            self.moments.push(moment);
            if let Some(turn) = self.repeated_turn() {
                return Ok(Course::Circle(self.circle(turn)));
            }
            if !self.execute(is_barrier)? {
                return self.blocked(&step);
            }
        }
        Ok(match () {
            () if has_differed => Course::Onward("each turn of its loop works on new values"),
            () if self.moments.len() == MOST_STEPS => Course::Onward("its waves move on through their code"),
            () => Course::Unknown,
        })
    }

    /// `None` where the wave may not be stepped: what the program's run has to judge is left for that.
    fn next_step(&mut self) -> Result<Option<Rc<Step>>> {
        let (number, gpu) = (self.wave.number, self.process.gpu()?);
        if !gpu
            .wave(number)
            .is_ok_and(|wave| !wave.is_running() && wave.halt.is_none() && wave.signal().is_none())
        {
            return Ok(None);
        }
        let pc = gpu.pc(number)?;
        let listing =
            self.process.listing_at(Task::Wave(number), pc).filter(|_| !self.process.memory.has_site(pc));
        Ok(listing.and_then(|listing| listing.step_at(pc)))
    }

    fn observe(&mut self, step: &Step) -> Result<Moment> {
        let (pc, machine) = (step.address, self.process.machine(Task::Wave(self.wave.number))?);
        let registers = Registers::now(&*machine);
        let (mut signature, mut read) = (FxHasher::default(), None);
        pc.hash(&mut signature);
        for operation in &step.operations {
            self.note_decision(operation, &registers, &mut signature);
            let reads =
                Access::of(operation).map(|access| shared_accesses(&access, &registers)).unwrap_or_default();
            reads.hash(&mut signature);
            read = reads.into_iter().find(|read| read.kind != AccessKind::Write).or(read);
        }
        let standing = self.standings.of_number(self.process, self.shared, self.wave.number)?;
        let read = read.filter(|_| !standing.stack.first().is_some_and(reads_the_grids_shape));
        Ok(Moment { pc, standing, lanes: registers.lanes().collect(), read, signature: signature.finish() })
    }

    fn note_decision(&mut self, operation: &Operation, registers: &Registers, signature: &mut FxHasher) {
        let is = |parts: &[&str]| parts.iter().any(|part| operation.name.contains(part));
        let inputs = || {
            let mut inputs = FxHasher::default();
            for values in operation.sources.iter().map(|source| registers.values(source)) {
                registers.lanes().for_each(|lane| values[usize::from(lane.0)].hash(&mut inputs));
            }
            inputs.finish()
        };
        if operation.is_comparison() {
            inputs().hash(signature);
        } else if !operation.takes_carry() {
            operation
                .read()
                .filter_map(|cell| self.carries.get(&cell))
                .for_each(|inputs| inputs.hash(signature));
        }
        operation.written().for_each(|cell| _ = self.carries.remove(&cell));
        if is(&["_co_", "s_add", "s_sub"]) {
            let (sum, inputs) =
                (operation.results.first().map(|sum| sum.cells()).unwrap_or_default(), inputs());
            self.carries
                .extend(operation.written().filter(|cell| !sum.contains(cell)).map(|cell| (cell, inputs)));
        }
    }

    /// The last moments, if they repeat those just before them.
    fn repeated_turn(&self) -> Option<&[Moment]> {
        let count = self.moments.len();
        let repeats = |&length: &usize| {
            let (before, turn) = self.moments[count - 2 * length..].split_at(length);
            before.iter().zip(turn).rev().all(|(one, other)| one.signature == other.signature)
        };
        (1..=count / 2).find(repeats).map(|length| &self.moments[count - length..])
    }

    fn circle(&self, turn: &[Moment]) -> Circle {
        let mut reads: Vec<Read> = Vec::new();
        turn.iter()
            .filter_map(|moment| moment.read)
            .for_each(|read| reads.extend(Some(read).filter(|read| !reads.contains(read))));
        let rank =
            |moment: &&Moment| (moment.read.map_or(Space::PrivateWave, |read| read.address.space), moment.pc);
        let telling = turn.iter().min_by_key(rank).unwrap_or(&turn[0]);
        // The loop is in the innermost function that no turn leaves; those within are only called from it.
        let depth = turn.iter().map(|moment| moment.standing.stack.len()).min().unwrap_or_default();
        let stack = &telling.standing.stack;
        let has_barrier = turn.iter().any(|moment| moment.standing.state == WaveState::Barrier);
        Circle {
            stations: turn.iter().map(|moment| (moment.pc, moment.standing.stack.clone())).collect(),
            only_index: self.wave.position.filter(|_| has_barrier).map(|position| position.index_in_group),
            place: stack[stack.len() - depth].clone(),
            lanes: telling.lanes,
            reads,
        }
    }

    /// Returns whether the instruction has ended. For a barrier, the rest of the work-group runs freely.
    fn execute(&mut self, is_barrier: bool) -> Result<bool> {
        let (number, gpu) = (self.wave.number, self.process.gpu()?);
        let stepped = gpu.wave(number)?;
        let company = gpu
            .waves()
            .filter(|other| is_barrier && other.number != number && other.shares_group_with(stepped));
        for other in company
            .filter(|other| !other.is_running() && other.halt.is_none())
            .map(|other| other.number)
            .collect::<Vec<_>>()
        {
            gpu.resume(other, ResumeMode::Normal, PASSES_SITES)?;
        }
        gpu.resume(number, ResumeMode::SingleStep, PASSES_SITES)?;
        gpu.let_go()?;
        let deadline = Instant::now() + LONGEST_STEP;
        loop {
            self.process.collect_gpu_news(self.shared)?;
            self.process.forget();
            let gpu = self.process.gpu()?;
            match gpu.wave_mut(number) {
                Ok(wave) if wave.is_running() => {}
                Ok(wave) => {
                    wave.halt.take_if(|reasons| *reasons == StopReasons::SINGLE_STEP);
                    return Ok(true);
                }
                Err(_) => return Ok(true),
            }
            if !gpu.await_news(deadline) {
                return Ok(false);
            }
        }
    }

    fn blocked(&mut self, step: &Step) -> Result<Course> {
        self.process.stop_waves(self.shared)?;
        let Ok(wave) = self.process.gpu()?.wave_mut(self.wave.number) else {
            return Ok(Course::Onward("a wave has ended"));
        };
        wave.halt.take_if(|reasons| *reasons == StopReasons::SINGLE_STEP);

        // A wave that was found waiting is behind the instruction that it waits in.
        let trails = (self.moments.len() == 1)
            .then(|| self.process.trails_to(Task::Wave(self.wave.number), step.address));
        let trail = trails.into_iter().flatten().next().unwrap_or_default();
        let instruction = trail.iter().rev().nth(1).map_or(&step.text, |earlier| &earlier.text);
        Ok(Course::Blocked(self.process.gpu()?.pc(self.wave.number)?, instruction.clone()))
    }
}

/// Without optimisation, each use of `gridDim` and its like is a call that reads constants.
fn reads_the_grids_shape(place: &NamedPlace) -> bool {
    place.function.as_deref().is_some_and(|name| name.starts_with("__ockl_get_"))
}

/// For each lane. What is written, and a lane's own memory, cannot keep a loop waiting.
fn shared_accesses(access: &Access, registers: &Registers) -> Vec<Read> {
    let addresses = access.addresses(registers).into_iter().flatten().map(|(_, address)| address);
    let describe = |address| {
        let value = if access.kind == AccessKind::Write {
            0
        } else {
            read_value(registers.machine, address, access.size)
        };
        Read { address, kind: access.kind, size: access.size, value }
    };
    addresses.filter(|address| address.space != Space::PrivateLane).map(describe).collect()
}

pub fn read_value(machine: &dyn Machine, address: Address, size: u32) -> u64 {
    let mut bytes = [0; 8];
    machine.read_some(address, None, &mut bytes[..size.min(8) as usize]);
    u64::from_le_bytes(bytes)
}
