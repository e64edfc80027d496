//! One run of a process, from a request to resume until the stop that answers it.
//!
//! Nothing here waits for the program. [`Runner::advance`] is called whenever something may have
//! happened: it judges each task that has halted, lets the plan of a step act, and then either
//! resumes all that may run or stops everything and makes one report.

mod barrier;
mod hits;
mod judge;
mod offspring;
mod release;
mod start;
mod stepper;
mod stop;
mod unwinding;
mod watch;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::unistd::Pid;
use wavebreak_api::{BreakpointId, Focus, HitDetail, LaneMask, Signal, Stop, Task, TaskInfo, TaskNumber};

use crate::plan::Arrival;
use crate::process::Process;
use crate::shared::Shared;
use stepper::Stepper;
pub use stepper::{physical_frame, return_of};
pub use unwinding::Escape;

/// How long steps may follow each other before requests get their turn.
const SLICE: Duration = Duration::from_millis(10);

pub struct Run {
    /// The focus that the run was asked for with.
    origin: Focus,
    scope: Scope,
    stepper: Option<Stepper>,
    /// The reasons to stop that have turned up so far.
    findings: BTreeMap<Task, Cause>,
    gathering: Option<stop::Gathering>,
    interrupted: bool,
    /// There is more to do without waiting for anything.
    busy: bool,
    /// The only thread that may run, while its child borrows the process's memory.
    vforking: Option<Pid>,
    told_of_barrier: bool,
    failures: u32,
}

/// What may move.
enum Scope {
    Everything,
    /// The stepped wave, and those released to meet it at a barrier.
    Waves(Vec<TaskNumber>),
}

#[derive(Clone, Debug)]
enum Cause {
    Signal(Signal),
    Breakpoints(Vec<Hit>),
    Arrived(Arrival),
    WaveEnded(Box<TaskInfo>),
    Interrupted,
    Entry,
}

#[derive(Clone, Debug)]
struct Hit {
    id: BreakpointId,
    location: usize,
    lanes: Option<LaneMask>,
    detail: Option<HitDetail>,
}

impl Scope {
    fn includes(&self, task: Task) -> bool {
        match self {
            Scope::Everything => true,
            Scope::Waves(waves) => waves.contains(&task.number()),
        }
    }
}

impl Run {
    fn new(origin: Focus) -> Run {
        Run {
            origin,
            scope: Scope::Everything,
            stepper: None,
            findings: BTreeMap::new(),
            gathering: None,
            interrupted: false,
            busy: true,
            vforking: None,
            told_of_barrier: false,
            failures: 0,
        }
    }

    pub fn interrupt(&mut self) {
        (self.interrupted, self.busy) = (true, true);
    }

    /// The breakpoint was deleted while waves were being gathered at it.
    pub fn forget_breakpoint(&mut self, id: BreakpointId) {
        self.findings.retain(|_, cause| {
            let Cause::Breakpoints(hits) = cause else { return true };
            hits.retain(|hit| hit.id != id);
            !hits.is_empty()
        });
        self.gathering = None;
    }

    /// Gives up whatever the run was for, and asks for a stop. Returns how often that has happened.
    pub fn abandon(&mut self) -> u32 {
        self.interrupt();
        self.stepper = None;
        self.findings.clear();
        self.failures += 1;
        self.failures
    }

    pub fn deadline(&self) -> Option<Instant> {
        if self.busy {
            return Some(Instant::now());
        }
        let gathering = self.gathering.as_ref().map(stop::Gathering::deadline);
        gathering.or_else(|| Some(self.stepper.as_ref()?.probe?.due))
    }
}

pub struct Runner<'a> {
    pub process: &'a mut Process,
    pub shared: &'a mut Shared,
    pub run: &'a mut Run,
}

impl Runner<'_> {
    /// Returns the stop, once there is one.
    pub fn advance(&mut self) -> Result<Option<Stop>> {
        let slice_end = Instant::now() + SLICE;
        self.run.busy = false;
        self.process.collect(self.shared)?;
        while self.process.threads.exit.is_none() {
            self.process.forget();
            self.judge_threads()?;
            self.probe_stepped_wave()?;
            self.judge_waves()?;
            self.notice_stepper_gone();
            if self.run.interrupted || !self.run.findings.is_empty() {
                return self.gather_and_stop();
            }
            if !self.drive_stepper()? && !self.release()? {
                break;
            }
            if Instant::now() > slice_end {
                self.run.busy = true;
                break;
            }
        }
        Ok(None)
    }
}
