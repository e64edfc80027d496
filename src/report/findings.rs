//! What a report holds, gathered from the engine's replies while the job is stopped.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use wavebreak_api::request::*;
use wavebreak_api::{
    Component, DispatchWaves, Event, FaultExplanation, Focus, Frame, HangReport, Motion, ProcessId,
    ProcessInfo, Query, Signal, StackNode, Stop, StopReason,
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

    /// Adds the process that has faulted.
    pub fn examine_fault(&mut self, engine: &Engine, stop: &Stop) -> Result<()> {
        let processes = engine.call(ListProcesses {})?;
        for process in processes.iter().filter(|process| process.id == stop.focus.process) {
            self.add(engine, process, Some(stop.focus).filter(|focus| focus.task.is_wave()));
        }
        Ok(())
    }

    /// Adds every process, and then samples them for no longer than `limit` each, which may leave them
    /// running. Returns for how long each has run meanwhile, at the least.
    pub fn examine_progress(
        &mut self,
        engine: &Engine,
        stop: &Stop,
        limit: Option<Duration>,
    ) -> Result<Duration> {
        let processes = engine.call(ListProcesses {})?;
        let first = self.processes.len();
        processes.iter().for_each(|process| self.add(engine, process, None));
        // Of a launcher and its shells, the stacks say enough.
        let mut sampled: Vec<_> = (first..).zip(&processes).collect();
        let newest = sampled.last().copied();
        sampled.retain(|(index, _)| !self.processes[*index].waves.is_empty());
        sampled.extend(newest.filter(|_| sampled.is_empty()));
        if processes.len() > 1 {
            // They are sampled in turn, and must not be found waiting for one that we hold.
            engine.call(Resume { focus: stop.focus, motion: Motion::Continue })?;
        }

        let milliseconds = limit.map_or(SAMPLING, |limit| limit.min(SAMPLING)).as_millis() as u64;
        let (start, mut longest_pause) = (Instant::now(), Duration::ZERO);
        for (index, process) in sampled {
            let (asked, hang) = (Instant::now(), self.ask(engine, process.id, ExplainHang { milliseconds }));
            let ran = Duration::from_millis(hang.as_ref().map_or(0, |hang| hang.milliseconds));
            longest_pause = longest_pause.max(asked.elapsed().saturating_sub(ran));
            self.processes[index].hang = hang;
        }
        Ok(start.elapsed().saturating_sub(longest_pause))
    }

    fn add(&mut self, engine: &Engine, process: &ProcessInfo, faulted_wave: Option<Focus>) {
        let id = process.id;
        for component in self.ask(engine, id, ListVersions {}).unwrap_or_default() {
            if !self.versions.contains(&component) {
                self.versions.push(component);
            }
        }
        let details = self.ask(engine, id, DescribeProcess { process: id });
        let report = ProcessReport {
            pid: process.pid,
            program: process.program.clone(),
            command_line: details.map(|details| details.command_line).unwrap_or_default(),
            fault: self.ask(engine, id, ExplainFault { focus: faulted_wave }).flatten(),
            hang: None,
            waves: self.ask(engine, id, SummariseWaves {}).unwrap_or_default(),
            stacks: self.ask(engine, id, MergeStacks {}).unwrap_or_default(),
        };
        self.processes.push(report);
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
