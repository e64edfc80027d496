//! One run of a process, from a request to resume until the stop that answers it.
//!
//! Nothing here waits for the program. [`Runner::advance`] is called whenever something may have
//! happened: it judges each task that has halted, lets the plan of a step act, and then either
//! resumes all that may run or stops everything and makes one report.

mod api_calls;
mod barrier;
mod capture;
mod dispatch;
mod errand;
mod hits;
mod in_place;
mod into_kernel;
mod judge;
mod lanes;
mod loading;
mod lockstep;
mod nan;
mod offspring;
mod probe;
mod regions;
mod release;
mod scope;
mod start;
mod stepper;
mod stop;
mod unwinding;
mod watch;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::unistd::Pid;
use wavebreak_api::{BreakpointId, Focus, HitDetail, Lane, LaneMask, Signal, Stop, Task, TaskInfo};

use crate::plan::Arrival;
use crate::process::Process;
use crate::shared::Shared;
use errand::Errand;
use scope::Scope;
use stepper::Stepper;
pub use stepper::{physical_frame, return_of};

/// How long steps may follow each other before requests get their turn.
const SLICE: Duration = Duration::from_millis(10);

pub struct Run {
    /// The focus that the run was asked for with.
    origin: Focus,
    scope: Scope,
    stepper: Option<Stepper>,
    errand: Option<Errand>,
    call_step: Option<api_calls::CallStep>,
    /// The reasons to stop that have turned up so far.
    findings: BTreeMap<Task, Cause>,
    gathering: Option<stop::Gathering>,
    interrupted: bool,
    /// There is more to do without waiting for anything.
    busy: bool,
    /// The threads whose children borrow the process's memory. While there are any, no other may run.
    vforking: Vec<Pid>,
    told_of_barrier: bool,
    /// Other waves have been let go while the stepped one is still on its way.
    waves_run_ahead: bool,
    failures: u32,
}

#[derive(Clone, Debug)]
enum Cause {
    Signal(Signal),
    Breakpoints(Vec<Hit>),
    Arrived(Arrival),
    WaveEnded(Box<TaskInfo>),
    /// An awaited work-item is at the first line of its kernel.
    Began(Lane),
    DispatchEnded,
    /// The thread is at the API call that the run was for.
    ApiCall,
    ModulesChanged {
        loaded: Vec<String>,
        unloaded: Vec<String>,
    },
    Interrupted,
    Abandoned,
    Entry,
    Attached,
}

#[derive(Clone, Debug)]
struct Hit {
    id: BreakpointId,
    location: usize,
    lanes: Option<LaneMask>,
    detail: Option<HitDetail>,
}

impl Run {
    fn new(origin: Focus) -> Run {
        Run {
            origin,
            scope: Scope::everything(),
            stepper: None,
            errand: None,
            call_step: None,
            findings: BTreeMap::new(),
            gathering: None,
            interrupted: false,
            busy: true,
            vforking: Vec::new(),
            told_of_barrier: false,
            waves_run_ahead: false,
            failures: 0,
        }
    }

    pub fn interrupt(&mut self) {
        (self.interrupted, self.busy) = (true, true);
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted
    }

    /// Asks to be advanced again at once.
    pub fn carry_on(&mut self) {
        self.busy = true;
    }

    pub fn steps_a_wave(&self) -> bool {
        self.stepper.is_some() && self.origin.task.is_wave()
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
        (self.stepper, self.errand) = (None, None);
        self.findings.clear();
        self.failures += 1;
        self.failures
    }

    pub fn deadline(&self) -> Option<Instant> {
        if self.busy {
            return Some(Instant::now());
        }
        let gathering = self.gathering.as_ref().map(stop::Gathering::deadline);
        let probe = self.stepper.as_ref().and_then(|stepper| Some(stepper.probe?.due));
        gathering.or(probe).or_else(|| self.errand.as_ref()?.deadline())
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
            self.tend_calls()?;
            self.probe_stepped_wave()?;
            self.judge_waves()?;
            self.notice_stepper_gone();
            self.tend_errand()?;
            if self.run.interrupted || !self.run.findings.is_empty() {
                return self.gather_and_stop();
            }
            if !self.drive_stepper()? && !self.release()? {
                self.process.prepare_for_runtime(self.shared);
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
