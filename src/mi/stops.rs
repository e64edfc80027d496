//! `*stopped`, and the reasons that it gives.

use wavebreak_api::{
    Access, BreakpointId, Caught, Exit, HitDetail, ModuleEvent, ProcessId, Signal, Stop, StopReason,
};

use super::breakpoint_records::watchpoint;
use super::groups::in_octal;
use super::thread_ids::thread_id;
use super::{Fields, Server};
use crate::command::watchpoints::syscall_name;
use crate::protocol::Halt;

impl Server {
    pub fn announce_halt(&mut self, halt: Halt) {
        match halt {
            Halt::Stopped(stop) => self.announce_stop(&stop),
            Halt::Exited { process, exit } => self.announce_exit(process, exit),
        }
        self.announce_deletions();
    }

    pub fn announce_stop(&mut self, stop: &Stop) {
        self.catch_up_on_groups();
        self.catch_up_on_tasks();
        self.announce_task(stop.focus.task);
        self.announced.selection = self.announced.selection.and(Some(stop.focus));

        let frame = self.called_frame(&stop.frame, &self.architecture(&stop.task));
        let mut fields = self.reason(&stop.reason).tuple("frame", frame);
        if let StopReason::Returned { value: Some(value) } = &stop.reason {
            let variable = value.history.map(|number| format!("${number}"));
            fields = fields.maybe("gdb-result-var", variable).text("return-value", &value.text);
        }
        fields = fields.text("thread-id", thread_id(stop.focus)).maybe("lane-id", stop.focus.lane);
        self.send("*stopped", fields.text("stopped-threads", "all"));
    }

    fn reason(&self, reason: &StopReason) -> Fields {
        match reason {
            StopReason::Breakpoint { id, location, temporary, lanes, detail, .. } => {
                let hit =
                    Fields::new().text("disp", if *temporary { "del" } else { "keep" }).text("bkptno", id);
                let hit = hit.maybe("locno", location.map(|index| index + 1));
                let lanes = lanes.map(|mask| mask.lanes().map(|lane| lane.to_string()).collect::<Vec<_>>());
                breakpoint_reason(*id, hit, detail.as_ref())
                    .maybe("hit-lanes", lanes.map(|lanes| lanes.join(" ")))
            }
            StopReason::Stepped { .. } if self.announced.heads_for_place => because("location-reached"),
            StopReason::Stepped { .. } | StopReason::WaveEnded { .. } => because("end-stepping-range"),
            StopReason::Returned { .. } => because("function-finished"),
            StopReason::Signal(signal) => because("signal-received").and(signal_names(*signal)),
            StopReason::Interrupted => because("signal-received").and(signal_names(Signal::SIGINT)),
            // As gdb tells of a stop that has no signal.
            StopReason::Abandoned => {
                because("signal-received").text("signal-name", "0").text("signal-meaning", "Signal 0")
            }
            StopReason::ModulesChanged { loaded, unloaded } => because("solib-event")
                .and(libraries(ModuleEvent::Unload, unloaded))
                .and(libraries(ModuleEvent::Load, loaded)),
            _ => Fields::new(),
        }
    }

    fn announce_exit(&mut self, process: ProcessId, exit: Exit) {
        self.announce_all_ended();
        self.announce_group_end(process, exit);
        // The last of a family ends in the name of the first.
        self.announce_group_end(self.announced.process, Exit::Detached);
        self.catch_up_on_groups();
        let stop = match exit {
            Exit::Code(0) => because("exited-normally"),
            Exit::Code(code) => because("exited").text("exit-code", in_octal(code)),
            Exit::Signal(signal) => because("exited-signalled").and(signal_names(signal)),
            _ => return,
        };
        self.send("*stopped", stop);
    }
}

fn because(reason: &str) -> Fields {
    Fields::new().text("reason", reason)
}

fn signal_names(signal: Signal) -> Fields {
    Fields::new().text("signal-name", signal.name()).text("signal-meaning", signal.description())
}

fn libraries(event: ModuleEvent, names: &[String]) -> Fields {
    let list = names.iter().map(|name| Fields::new().text("library", name));
    match event {
        _ if names.is_empty() => Fields::new(),
        ModuleEvent::Load => Fields::new().field_list("added", list),
        ModuleEvent::Unload => Fields::new().field_list("removed", list),
    }
}

/// `hit` names the breakpoint.
fn breakpoint_reason(id: BreakpointId, hit: Fields, detail: Option<&HitDetail>) -> Fields {
    match detail {
        Some(HitDetail::Watch { spec, old, new }) => {
            let (reason, name) = match spec.access {
                Access::Write => ("watchpoint-trigger", "new"),
                Access::Read => ("read-watchpoint-trigger", "value"),
                Access::Any => ("access-watchpoint-trigger", "new"),
            };
            let value = Fields::new().maybe("old", old.as_ref()).text(name, new);
            because(reason).and(watchpoint(id, spec)).tuple("value", value)
        }
        Some(HitDetail::ScopeEnded) => because("watchpoint-scope").text("wpnum", id),
        Some(HitDetail::Caught(Caught::Syscall { number, returned })) => {
            let reason = if *returned { "syscall-return" } else { "syscall-entry" };
            because(reason)
                .and(hit)
                .text("syscall-number", number)
                .text("syscall-name", syscall_name(*number))
        }
        Some(HitDetail::Caught(Caught::Fork { child })) => because("fork").and(hit).text("newpid", child),
        Some(HitDetail::Caught(Caught::Vfork { child })) => because("vfork").and(hit).text("newpid", child),
        Some(HitDetail::Caught(Caught::Exec { program })) => {
            because("exec").and(hit).text("new-exec", program)
        }
        Some(HitDetail::Caught(Caught::Modules(event, names))) => {
            because("solib-event").and(hit).and(libraries(*event, names))
        }
        Some(HitDetail::Caught(Caught::ApiError(error))) => {
            let field = |what| format!("{}-{what}", error.api.error_word());
            let fields = because("breakpoint-hit").and(hit).text(&field("code"), error.code);
            fields.maybe(&field("name"), error.name.as_ref())
        }
        _ => because("breakpoint-hit").and(hit),
    }
}
