//! Selecting a work-item by its coordinates, catching launches, and when and how exactly waves stop.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use wavebreak_api::request::{FindWorkItem, GetPrecision, ListDispatches};
use wavebreak_api::{Catch, Dim3, DispatchInfo, KernelBuilds, Motion, Precision, Whereabouts, WorkItem};

use super::Interpreter;
use super::arguments::{name_of_choice, on_off, parse_choice, parse_switch, split_first};
use super::entry::{Area, Command, Completion, Setting};
use super::watchpoints::catch;

pub const AREA: Area =
    Area { name: "work-items", title: "Work-items and launches", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("work-item", "[-run] [X[,Y[,Z]] | (GX,GY,GZ)[IX,IY,IZ]]", work_item).help(
        "Select a work-item by its global id, or by its work-group and its position in that.\n\
         It is looked for in the selected wave's dispatch, or else in the newest. With `-run`, one that is not on \
         the GPU yet is run to, past every breakpoint. Without coordinates, name the selected one.",
    ),
    Command::new("catch launch", "[KERNEL] [work-item COORDINATES] [launch N]", catch_launch)
        .completes(Completion::Place)
        .help("Stop once in each launch of a kernel, or of any, at its first line."),
];

const SETTINGS: &[Setting] = &[
    Setting {
        name: "stop-on-solib-events",
        usage: "0|1",
        help: "Whether to stop when a library or a GPU code object is loaded or unloaded.",
        set: |interpreter, value| {
            let on = parse_switch(value)?;
            interpreter.change_settings(|settings| settings.stop_at_module_changes = on)
        },
        show: |interpreter| {
            let on = interpreter.settings()?.stop_at_module_changes;
            Ok(format!("Stopping for shared library events is {}.", u8::from(on)))
        },
    },
    Setting {
        name: "amdgpu precise-memory",
        usage: "on|off",
        help: "Whether a fault or watchpoint stops a wave at its instruction or the next.\n\
               It slows kernels down, and takes effect only if every GPU can do it.",
        set: |interpreter, value| set_precision(interpreter, value, |precision| &mut precision.memory),
        show: |interpreter| show_precision(interpreter, "memory violation", |precision| precision.memory),
    },
    Setting {
        name: "amdgpu precise-alu-exceptions",
        usage: "on|off",
        help: "The same for arithmetic exceptions.\nIt does not enable them: bits of each wave's `$mode` do.",
        set: |interpreter, value| set_precision(interpreter, value, |precision| &mut precision.arithmetic),
        show: |interpreter| show_precision(interpreter, "ALU exceptions", |precision| precision.arithmetic),
    },
    Setting {
        name: "displaced-stepping",
        usage: "auto|on|off",
        help: "Whether a wave passes a breakpoint by running a copy of its instruction.\n\
               When off, and wherever that cannot be done, all other waves stop while it is stepped in place.",
        set: |interpreter, value| {
            let on = value == "auto" || parse_switch(value)?;
            interpreter.change_settings(|settings| settings.step_in_place = !on)
        },
        show: |interpreter| {
            let on = !interpreter.settings()?.step_in_place;
            Ok(format!("Displaced stepping of waves is {}.", on_off(on)))
        },
    },
    Setting {
        name: "kernel-builds",
        usage: "auto|unoptimized|optimized|off",
        help: "How the kernels that OpenCL and hiprtc build at run time are built, from the next `run` on.\n\
               `optimized` adds debug information, `unoptimized` adds -O0 too, and `off` leaves the options alone. \
               `auto` is `unoptimized` if the run begins with a breakpoint, and else `optimized`.",
        set: |interpreter, value| {
            let builds = parse_choice(value, &KERNEL_BUILDS)?;
            interpreter.change_settings(|settings| settings.kernel_builds = builds)
        },
        show: |interpreter| {
            let builds = interpreter.settings()?.kernel_builds;
            let name = name_of_choice(builds, &KERNEL_BUILDS);
            Ok(format!("Building kernels for debugging is \"{name}\"."))
        },
    },
];

const KERNEL_BUILDS: [(&str, KernelBuilds); 4] = [
    ("auto", KernelBuilds::Auto),
    ("unoptimized", KernelBuilds::Unoptimized),
    ("optimized", KernelBuilds::Optimized),
    ("off", KernelBuilds::Untouched),
];

impl Interpreter {
    /// `X[,Y[,Z]]`, or `(GX,GY,GZ)[IX,IY,IZ]`. Coordinates that are left out are 0.
    pub(super) fn work_item(&mut self, text: &str) -> Result<WorkItem> {
        static IN_GROUP: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^\(([^()]*)\)\s*(?:\[(.*)\])?$").unwrap());
        let Some(found) = IN_GROUP.captures(text) else {
            return self.coordinates(text).map(WorkItem::Global);
        };
        let item = found.get(2).map_or("0", |item| item.as_str());
        Ok(WorkItem::InGroup { group: self.coordinates(&found[1])?, item: self.coordinates(item)? })
    }

    fn coordinates(&mut self, text: &str) -> Result<Dim3> {
        let parts: Vec<_> = text.split(',').map(str::trim).collect();
        ensure!(
            parts.len() <= 3 && !parts.contains(&""),
            "A work-item is X[,Y[,Z]], or (GX,GY,GZ)[IX,IY,IZ] for a position in a work-group."
        );
        let mut coordinates = [0; 3];
        for (coordinate, part) in coordinates.iter_mut().zip(parts) {
            *coordinate = self.integer(part)?;
        }
        Ok(coordinates)
    }

    /// The selected wave's, or else that of the wave last selected on a GPU, or else the newest.
    fn current_dispatch(&mut self) -> Result<DispatchInfo> {
        let selected = self.selection.get();
        let mut dispatches = self.engine.call(ListDispatches {})?;
        let mut foci = selected.focus.iter().chain(selected.agents.values());
        let position = foci.find_map(|focus| self.wave_at(*focus)?.position);
        dispatches.retain(|dispatch| position.is_none_or(|position| position.dispatch == dispatch.id));
        dispatches.pop().context("No kernel is running; stop in one first, as \"catch launch\" does.")
    }
}

fn work_item(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (runs, text) = match split_first(text) {
        ("-run", rest) => (true, rest),
        ("", _) => return name_selected(interpreter),
        _ => (false, text),
    };
    let item = interpreter.work_item(text)?;
    let dispatch = interpreter.current_dispatch()?.id;
    let overtaken = match interpreter.call(FindWorkItem { dispatch, item })? {
        Whereabouts::Resident(task) => return interpreter.switch_to(&task, task.focus),
        Whereabouts::Finished => bail!("Work-item {item} has finished."),
        Whereabouts::Absent { overtaken } => overtaken,
    };
    if !runs {
        let guess = if overtaken { "it has probably finished" } else { "it has probably not begun" };
        let absence = format!("Work-item {item} is not on the GPU now: {guess}.");
        let asks = interpreter.is_typed() && !overtaken;
        match asks.then(|| interpreter.console.confirm(&format!("{absence} Run until it is?"))).flatten() {
            Some(true) => {}
            Some(false) => return Ok(()),
            None => bail!("{absence}  \"work-item -run {item}\" runs until it is."),
        }
    }
    interpreter.resume(Motion::ToWorkItem { dispatch, item })
}

fn catch_launch(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    catch(interpreter, text, |kernel| Ok(Catch::Launch(Some(kernel.into()).filter(|_| !kernel.is_empty()))))
}

fn name_selected(interpreter: &mut Interpreter) -> Result<()> {
    let lane = interpreter.selection.focus().and_then(|focus| focus.lane);
    let (wave, lane) = interpreter.selected_wave().zip(lane).context("No work-item is selected.")?;
    let (position, item) = (wave.position.zip(wave.work_item(lane)))
        .context("This wave began before the debugger attached, so its coordinates are unknown.")?;
    ensure!(wave.used().contains(lane), "Lane {lane} is unused, and holds no work-item.");
    let size = interpreter.current_dispatch()?.group_size;
    let global = WorkItem::Global(std::array::from_fn(|axis| {
        position.group[axis].saturating_mul(size[axis]).saturating_add(item[axis])
    }));
    let in_group = WorkItem::InGroup { group: position.group, item };
    interpreter.say(format!("[Current work-item is {global}: {in_group} of dispatch {}]", position.dispatch));
    Ok(())
}

fn set_precision(
    interpreter: &mut Interpreter,
    value: &str,
    kind: fn(&mut Precision) -> &mut bool,
) -> Result<()> {
    let on = parse_switch(value)?;
    interpreter.change_settings(|settings| *kind(&mut settings.precision) = on)
}

fn show_precision(interpreter: &mut Interpreter, what: &str, kind: fn(Precision) -> bool) -> Result<String> {
    let wanted = on_off(kind(interpreter.settings()?.precision));
    let effect = if kind(interpreter.call(GetPrecision {})?) { "enabled" } else { "disabled" };
    Ok(format!("AMDGPU precise {what} reporting is {wanted} (currently {effect})."))
}
