//! Follows the engine's events, and tells the user why the program stopped.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result};
use wavebreak_api::request::Interrupt;
use wavebreak_api::{
    Event, Exit, Focus, HitDetail, ModuleEvent, Origin, ProcessId, Signal, Stop, StopReason, Task,
    TaskDetail, TaskNumber,
};
use wavebreak_engine::Unread;

use super::{Interpreter, Selected, describe, disassembly, watchpoints};
use crate::counting::plainly_counted;
use crate::text::{Role, Text, one_line};

const FIRST_THREAD: Task = Task::Thread(TaskNumber::FIRST_THREAD);

impl Interpreter {
    /// Reports what has happened, without waiting.
    pub(super) fn take_events(&mut self) {
        while let Ok(Unread { event, .. }) = self.events.try_recv() {
            self.follow(event);
        }
        self.console.progress(None);
    }

    /// After a request that set the program going: waits until it stops or ends, and says why.
    pub(super) fn await_stop(&mut self) -> Result<()> {
        self.scripts.note_resumption();
        self.selection.update(|selected| selected.running = true);
        self.console.program_resumed();
        if self.check_interrupt().is_err() {
            // Ctrl-C came while there was still nothing to stop.
            self.engine.call(Interrupt {})?;
        }
        loop {
            let prompt = wavebreak_engine::linger::briefly(|| self.events.try_recv().ok());
            let event = prompt.or_else(|| self.events.recv().ok()).context("The engine has ended.")?.event;
            let is_last = matches!(event, Event::Stopped(_) | Event::Exited { .. });
            // Ctrl-C is spent on stopping the program, so `-ex run -ex bt` goes on; a loop ends.
            if matches!(&event, Event::Stopped(stop) if is_interruption(&stop.reason))
                && !self.scripts.is_repeating()
            {
                self.interrupted.store(false, Ordering::SeqCst);
            }
            self.follow(event);
            if is_last {
                return Ok(());
            }
        }
    }

    fn follow(&mut self, event: Event) {
        self.record_event(&event);
        let announces_threads = self.preferences.thread_events;
        match event {
            Event::Started { process, pid } => self.started(process, pid),
            Event::RanksSelected(ranks) => self.selection.update(|selected| selected.ranks = Some(ranks)),
            Event::Stopped(stop) => self.stopped(Arc::from(stop)),
            Event::Exited { process, pid, exit } => self.exited(process, pid, exit),
            Event::ProcessEnded { process: ProcessId(1), pid, .. } => {
                self.say(format!("[Inferior 1 (process {pid}) has ended; what it started runs on]"));
            }
            Event::ProcessEnded { process, pid, exit } => {
                self.say(format!("[Inferior {process} (process {pid}) {}]", exit.text()));
            }
            Event::ThreadStarted { number, thread } if announces_threads && number.0 > 1 => {
                self.say(Text::styled(Role::Note, format!("[New {}]", thread.target_id())));
            }
            Event::ThreadExited { thread, .. } if announces_threads => {
                self.say(Text::styled(Role::Note, format!("[{} exited]", thread.target_id())));
            }
            Event::WavesLost { host } => {
                if let Err(error) = self.leave_lost_wave(host) {
                    self.warn(format!("{error:#}"));
                }
            }
            Event::Printed(text) => self.print(text.into()),
            Event::Notice(notice) => self.say(notice),
            Event::Warning(warning) => self.warn(warning),
            Event::Progress(progress) => self.console.progress(progress.as_ref()),
            _ => {}
        }
    }

    fn started(&mut self, process: ProcessId, pid: u32) {
        self.selection.update(|selected| {
            (selected.process, selected.exit) = (Some((process, pid)), None);
            selected.agents.clear();
        });
        self.lanes.clear();
    }

    fn leave_lost_wave(&mut self, host: Focus) -> Result<()> {
        let Selected { running, focus, .. } = self.selection.get();
        if running || !focus.is_some_and(|focus| focus.task.is_wave()) {
            return Ok(());
        }
        let thread = self.task(&host.task.number().to_string())?;
        self.switch_to(&thread, host)
    }

    fn stopped(&mut self, stop: Arc<Stop>) {
        let previous = self.selection.update(|selected| {
            (selected.running, selected.stop) = (false, Some(stop.clone()));
            selected.focus.replace(stop.focus)
        });
        self.remember_lane(&stop.task, stop.focus);
        self.point_at(stop.frame.source.clone().or_else(|| self.line_of_api_call(&stop)).as_ref());
        self.console.program_stopped();
        if let Err(error) = self.run_hook("hook-stop") {
            self.complain(format!("Error while running hook-stop: {error:#}"));
        }
        if let StopReason::Breakpoint { commands, .. } = &stop.reason {
            self.scripts.stop_commands = commands.clone();
            if commands.first().is_some_and(|command| command == "silent") {
                return;
            }
        }
        if !(self.steps_quietly && matches!(stop.reason, StopReason::Stepped { .. })) {
            self.report(&stop, previous);
        }
        if self.selection.get().ranks.is_some() && (!stop.reason.is_arrival() || self.steps_all_ranks()) {
            self.summarise_ranks();
        }
        if self.preferences.disassemble_next_line
            && let Err(error) = disassembly::show_rest_of_line(self, &stop.frame)
        {
            self.complain(format!("{error:#}"));
        }
        self.show_displays();
    }

    fn report(&mut self, stop: &Stop, previous: Option<Focus>) {
        let task_of = |focus: Focus| (focus.process, focus.task);
        let switched = task_of(stop.focus) != previous.map_or((ProcessId(1), FIRST_THREAD), task_of);
        if !switched && matches!(stop.reason, StopReason::Stepped { .. }) {
            return self.report_findings(stop);
        }
        self.print(self.opening(stop, switched).into());
        self.report_findings(stop);
    }

    fn switch_text(&self, stop: &Stop) -> String {
        match &stop.task.detail {
            TaskDetail::Thread(thread) => format!("[Switching to {}]\n", thread.target_id()),
            TaskDetail::Wave(_) => {
                format!("[Switching to thread {}]\n", self.naming().focus(&stop.task, stop.focus))
            }
        }
    }

    /// `Thread 2 "worker"`, unless the program has only the one.
    fn name_among_several(&self, stop: &Stop) -> Option<String> {
        let (naming, rank) = (self.naming(), self.selection.get().ranks.map(|ranks| ranks.rank));
        let thread = rank.map_or("Thread".into(), |rank| format!("Rank {rank}, thread"));
        (stop.several_tasks || naming.is_qualified || rank.is_some())
            .then(|| format!("{thread} {} \"{}\"", naming.id(stop.focus), one_line(&stop.task.name)))
    }

    /// What a stop's report says before the frame.
    fn opening(&self, stop: &Stop, switched: bool) -> String {
        let switch = if switched { self.switch_text(stop) } else { String::new() };
        let name = self.name_among_several(stop);
        let who = name.as_deref().unwrap_or("Program");

        let is_core = self.selection.get().origin == Origin::Core;
        let received = |signal: Signal| match is_core {
            true => format!("Program terminated with signal {}.\n{switch}", signal.full_text()),
            false => format!("\n{who} received signal {}.\n{switch}", signal.full_text()),
        };
        let hit = if name.is_some() { format!("{who} hit ") } else { String::new() };
        match &stop.reason {
            StopReason::Breakpoint { id, temporary, detail: Some(detail), .. } => {
                let hit = if *detail == HitDetail::ScopeEnded { "" } else { &hit };
                format!("{switch}\n{hit}{}", watchpoints::hit_text(*id, *temporary, detail))
            }
            StopReason::Breakpoint { id, location, temporary, lanes, .. } => {
                let kind = if *temporary { "Temporary breakpoint" } else { "Breakpoint" };
                let location = location.map(|index| format!(".{}", index + 1)).unwrap_or_default();
                let lanes =
                    lanes.map(|lanes| format!("with {}, ", describe::lanes(lanes))).unwrap_or_default();
                format!("{switch}\n{hit}{kind} {id}{location}, {lanes}")
            }
            StopReason::Signal(signal) => received(*signal),
            StopReason::Interrupted => received(Signal::SIGINT),
            StopReason::ModulesChanged { loaded, unloaded } => {
                format!(
                    "{switch}Stopped due to shared library event:\n{}{}",
                    watchpoints::module_lines(ModuleEvent::Unload, unloaded),
                    watchpoints::module_lines(ModuleEvent::Load, loaded)
                )
            }
            StopReason::Entry => format!("\n{who} stopped.\n"),
            StopReason::Abandoned => format!("\n{who} stopped.\n{switch}"),
            StopReason::WaveEnded { task } => {
                let (number, wave) = (task.focus.task.number(), task.target_id());
                format!("[Thread {number} ({wave}) has reached the end of its kernel]\n{switch}")
            }
            StopReason::Attached | StopReason::Stepped { .. } | StopReason::Returned { .. } => switch,
        }
    }

    fn report_findings(&mut self, stop: &Stop) {
        self.report_position(stop);
        if let StopReason::Returned { value: Some(value) } = &stop.reason {
            self.say(Text::from("Value returned is ").then(describe::numbered_value(value)));
        }
        if let Some(company) = other_waves(stop) {
            self.say(Text::styled(Role::Note, format!("[{company}]")));
        }
        self.explain_stop(stop);
    }

    fn report_position(&mut self, stop: &Stop) {
        let frame = &stop.frame;
        if stop.reason != (StopReason::Stepped { frame_changed: false }) || frame.source.is_none() {
            self.say(describe::frame(frame));
        } else if !frame.at_line_start {
            self.print(describe::padded_address(frame.pc).plain("\t"));
        }
        if let Some(source) = &frame.source {
            self.show_source_line(source);
        }
    }

    fn exited(&mut self, process: ProcessId, pid: u32, exit: Exit) {
        if self.selection.get().origin == Origin::Core {
            self.forget_process();
            return self.say("No core file now.");
        }
        self.selection.update(|selected| selected.exit = Some(exit));
        self.forget_process();
        if let Exit::Signal(signal) = exit {
            self.say(format!("\nProgram {}.\nThe program no longer exists.", exit.text()));
            self.set_convenience("_exitsignal", signal.0);
        } else {
            self.say(format!("[Inferior {process} (process {pid}) {}]", exit.text()));
        }
        if let Exit::Code(code) = exit {
            self.set_convenience("_exitcode", code);
        }
    }

    pub(super) fn forget_process(&mut self) {
        self.selection.update(|selected| {
            (selected.process, selected.running, selected.stop, selected.focus) = (None, false, None, None);
            selected.agents.clear();
            selected.ranks = None;
            selected.origin = Default::default();
        });
        self.lanes.clear();
        self.console.program_stopped();
    }
}

fn is_interruption(reason: &StopReason) -> bool {
    matches!(reason, StopReason::Interrupted | StopReason::Signal(Signal::SIGINT))
}

/// `4 waves at breakpoint 1; 1 wave with SIGSEGV`, unless the focused task stopped alone.
fn other_waves(stop: &Stop) -> Option<String> {
    if stop.waves <= 1 && stop.also.is_empty() {
        return None;
    }
    let groups =
        [(&stop.reason, stop.waves)].into_iter().chain(stop.also.iter().map(|(why, waves)| (why, *waves)));
    let groups = groups.filter(|&(_, waves)| waves > 0);
    let groups =
        groups.map(|(why, waves)| format!("{} stopped {}", plainly_counted(waves, "wave"), why.cause()));
    Some(groups.collect::<Vec<_>>().join("; "))
}
