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

use crate::command::explain::SAMPLING_MILLISECONDS;

const SAMPLING: Duration = Duration::from_millis(SAMPLING_MILLISECONDS);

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

    /// Adds the stopped processes, and returns the least time that any that was sampled has run.
    pub fn examine(&mut self, engine: &Engine, examination: Examination) -> Result<Duration> {
        let mut processes = engine.call(ListProcesses {})?;
        if let Examination::Fault(focus) = examination {
            processes.retain(|process| process.id == focus.process);
        }
        let mut added: Vec<_> = processes.iter().map(|it| self.describe(engine, it, examination)).collect();
        let mut ran = Vec::new();
        if let Examination::Progress(limit) = examination {
            let milliseconds = limit.map_or(SAMPLING, |limit| limit.min(SAMPLING)).as_millis() as u64;
            for (process, report) in processes.iter().zip(&mut added) {
                // Of a launcher and its shells, the stacks say enough.
                if processes.len() == 1 || !report.waves.is_empty() {
                    report.hang = self.ask(engine, process.id, ExplainHang { milliseconds });
                    ran.extend(report.hang.as_ref().map(|hang| hang.milliseconds));
                }
            }
        }
        if ran.len() > 1 {
            self.note(Event::Notice("Each process was sampled while the others were paused.".into()));
        }
        self.processes.extend(added);
        Ok(Duration::from_millis(ran.into_iter().min().unwrap_or(0)))
    }

    fn describe(
        &mut self,
        engine: &Engine,
        process: &ProcessInfo,
        examination: Examination,
    ) -> ProcessReport {
        let id = process.id;
        let focus = if let Examination::Fault(focus) = examination { Some(focus) } else { None };
        for component in self.ask(engine, id, ListVersions {}).unwrap_or_default() {
            if !self.versions.contains(&component) {
                self.versions.push(component);
            }
        }
        let details = self.ask(engine, id, DescribeProcess { process: id });
        ProcessReport {
            pid: process.pid,
            program: process.program.clone(),
            command_line: details.map(|details| details.command_line).unwrap_or_default(),
            fault: self
                .ask(engine, id, ExplainFault { focus: focus.filter(|it| it.task.is_wave()) })
                .flatten(),
            hang: None,
            waves: self.ask(engine, id, SummariseWaves {}).unwrap_or_default(),
            stacks: self.ask(engine, id, MergeStacks {}).unwrap_or_default(),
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
