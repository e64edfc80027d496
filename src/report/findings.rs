//! What a report holds, gathered from the engine's replies while the job is stopped.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use wavebreak_api::request::*;
use wavebreak_api::{
    Component, DispatchWaves, Event, FaultExplanation, Focus, Frame, HangReport, ProcessId, ProcessInfo,
    Query, Signal, StackNode, Stop, StopReason,
};
use wavebreak_engine::Engine;

/// How long a job runs between the first and the last look at whether it gets anywhere.
const SAMPLING: Duration = Duration::from_millis(500);

#[derive(Serialize)]
pub struct Report {
    pub occasion: Occasion,
    pub host: String,
    /// The longest that any process was kept from running.
    pub paused_milliseconds: u64,
    pub processes: Vec<ProcessReport>,
    pub versions: Vec<Component>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    Fault { signal: Signal, signal_name: String, thread: String, frame: Box<Frame> },
    Timeout { seconds: f64 },
    Request,
}

#[derive(Serialize)]
pub struct ProcessReport {
    pub pid: u32,
    pub program: PathBuf,
    pub command_line: String,
    pub fault: Option<FaultExplanation>,
    pub hang: Option<HangReport>,
    pub waves: Vec<DispatchWaves>,
    pub stacks: Vec<StackNode>,
}

#[derive(Clone, Copy)]
pub enum Examination {
    /// Of the one process that has faulted here.
    Fault(Focus),
    /// Of every process, each of which may be let run for this long at most.
    Progress(Option<Duration>),
}

impl Report {
    pub fn new(occasion: Occasion) -> Report {
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into();
        let own = Component { name: "wavebreak".into(), version: env!("CARGO_PKG_VERSION").into() };
        let simulated = std::env::var(wavebreak_sim::LABEL_VARIABLE).ok();
        let simulated = simulated.map(|version| Component { name: "simulated GPU".into(), version });
        let versions = [own].into_iter().chain(simulated).collect();
        Report {
            occasion,
            host,
            paused_milliseconds: 0,
            processes: Vec::new(),
            versions,
            warnings: Vec::new(),
        }
    }

    /// `None` if the stop is not for a signal.
    pub fn of_fault(stop: &Stop) -> Option<Report> {
        let StopReason::Signal(signal) = stop.reason else { return None };
        let (thread, frame) = (stop.task.target_id(), Box::new(stop.frame.clone()));
        Some(Report::new(Occasion::Fault { signal, signal_name: signal.name(), thread, frame }))
    }

    /// Keeps what the engine says on its own, such as why there are no waves or no coordinates.
    pub fn note(&mut self, event: Event) {
        if let Event::Warning(text) | Event::Notice(text) = event
            && !self.warnings.contains(&text)
        {
            self.warnings.push(text);
        }
    }

    /// Adds the stopped processes, and returns for how long the one that ran least was let run meanwhile.
    pub fn examine(&mut self, engine: &Engine, examination: Examination) -> Result<Duration> {
        let mut processes = engine.call(ListProcesses {})?;
        if let Examination::Fault(focus) = examination {
            processes.retain(|process| process.id == focus.process);
        }
        let added: Vec<_> =
            processes.into_iter().map(|it| self.examine_process(engine, it, examination)).collect();
        let ran = added.iter().map(|process| process.hang.as_ref().map_or(0, |hang| hang.milliseconds)).min();
        self.processes.extend(added);
        Ok(Duration::from_millis(ran.unwrap_or(0)))
    }

    fn examine_process(
        &mut self,
        engine: &Engine,
        process: ProcessInfo,
        examination: Examination,
    ) -> ProcessReport {
        let ProcessInfo { id, pid, program, .. } = process;
        let (focus, sampling) = match examination {
            Examination::Fault(focus) => (Some(focus).filter(|focus| focus.task.is_wave()), None),
            Examination::Progress(limit) => (None, Some(limit.map_or(SAMPLING, |limit| limit.min(SAMPLING)))),
        };
        for component in self.ask(engine, id, ListVersions {}).unwrap_or_default() {
            if !self.versions.contains(&component) {
                self.versions.push(component);
            }
        }
        let details = self.ask(engine, id, DescribeProcess { process: id });
        ProcessReport {
            pid,
            program,
            command_line: details.map(|details| details.command_line).unwrap_or_default(),
            fault: self.ask(engine, id, ExplainFault { focus }).flatten(),
            waves: self.ask(engine, id, SummariseWaves {}).unwrap_or_default(),
            stacks: self.ask(engine, id, MergeStacks {}).unwrap_or_default(),
            // Last, since the process may end once it runs.
            hang: sampling
                .and_then(|time| self.ask(engine, id, ExplainHang { milliseconds: time.as_millis() as u64 })),
        }
    }

    /// A part that fails becomes a warning, and leaves the rest.
    fn ask<Q: Query>(&mut self, engine: &Engine, process: ProcessId, request: Q) -> Option<Q::Answer> {
        engine
            .ask_process(process, request)
            .map_err(|failure| self.note(Event::Warning(failure.to_string())))
            .ok()
    }

    /// Of `held`, the job has run for `ran`.
    pub fn count_pause(&mut self, held: Duration, ran: Duration) {
        let milliseconds = held.saturating_sub(ran).as_micros().div_ceil(1000) as u64;
        self.paused_milliseconds = self.paused_milliseconds.max(milliseconds);
    }
}
