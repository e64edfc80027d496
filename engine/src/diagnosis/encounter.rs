//! Gives a finding in one line, and once, at the moment when the user runs into what it is about.

use std::borrow::Cow;

use anyhow::Result;
use wavebreak_api::{
    Address, Check, CodeAddress, Finding, Focus, Motion, Severity, Space, StepUnit, Stop, Value, VariableKind,
};
use wavebreak_inspect::Launch;
use wavebreak_symbols::{Module, ModuleMap};

use super::code::{self, Quality};
use super::program::Program;
use super::{driver, gpus};
use crate::debugger::Debugger;
use crate::shared::Shared;

/// How many code objects, and how many kernels of each, are looked at while the user waits.
const GLANCE: usize = 4;

impl Shared {
    /// When a program is named.
    pub fn diagnose_program(&mut self, module: &Module) {
        self.advise(Program::new(module).for_nvidia());
    }

    /// When it is about to run.
    pub fn diagnose_launch(&mut self, module: &Module) {
        if module.embedded_code_objects().is_empty() {
            return;
        }
        let blockers = driver::refusal(&gpus()).into_iter().chain(Program::new(module).architectures());
        self.advise(blockers.filter(|finding| finding.severity == Severity::Blocker));
    }

    /// When a source line or file is not found.
    pub fn diagnose_missing_source(&mut self, modules: &ModuleMap) {
        let Some(module) = modules.program().map(|program| &*program.module) else { return };
        let program = Program::new(module);
        let mut findings = program.device_code(GLANCE);
        if findings.is_empty() && !module.has_debug_info() {
            findings.push(Quality::NoLines.finding(Check::HostCode, "the host code", program.rebuilding()));
        }
        self.advise(findings.into_iter().filter(|finding| finding.severity == Severity::Blocker));
    }

    /// When the code at `pc` has let the user down, and is no better than `at_best`.
    fn diagnose_code(&mut self, modules: &ModuleMap, pc: CodeAddress, at_best: Quality) {
        let Some((loaded, program)) = modules.at(pc).zip(modules.program()) else { return };
        let (module, program) = (&*loaded.module, &*program.module);
        let compilation = module.compilation_at(loaded.to_file(pc));
        let check = if module.is_gpu_code() { Check::DeviceCode } else { Check::HostCode };
        // The system's libraries and the runtime's device functions are not the user's to rebuild.
        let is_foreign = match check {
            Check::HostCode => !std::ptr::eq(module, program),
            _ => compilation.is_none() && code::kernels(module).take(GLANCE).any(|kernel| kernel.is_some()),
        };
        let is_built_apart = check == Check::DeviceCode && program.embedded_code_objects().is_empty();
        let fix = || {
            if is_built_apart { "build it with `-g -O0`".into() } else { Program::new(program).rebuilding() }
        };
        self.advise(match Quality::of(compilation.as_ref()) {
            quality if is_foreign || quality > at_best => None,
            Quality::Complete => compilation.and_then(|it| code::known_gap(check, &it.producer)),
            quality => Some(quality.finding(check, &format!("the {}", check.title()), fix())),
        });
    }

    fn advise(&mut self, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.warn_once(format!("{finding}.")));
    }
}

impl Debugger {
    /// When a wave has stopped, perhaps where there is no source to show.
    pub fn diagnose_stop(&mut self, stop: &Stop) {
        if self.shared.settings.is_attended && stop.focus.task.is_wave() && stop.frame.source.is_none() {
            self.diagnose_frame(stop.focus, Quality::NoLines);
        }
    }

    /// When a wave is to go on by lines, which it may not have.
    pub fn diagnose_motion(&mut self, focus: Focus, motion: &Motion) {
        let by_line = |unit| !matches!(unit, StepUnit::InstructionInto | StepUnit::InstructionOver);
        if focus.task.is_wave() && matches!(motion, Motion::Step { unit, .. } if by_line(*unit)) {
            self.diagnose_frame(focus, Quality::NoLines);
        }
    }

    /// When a frame lists no variables. In a script, the host's answer stays gdb's.
    pub fn diagnose_empty_frame(&mut self, focus: Focus, kind: VariableKind) {
        if self.shared.settings.is_attended || focus.task.is_wave() && kind == VariableKind::Locals {
            self.diagnose_frame(focus, Quality::NoVariables);
        }
    }

    /// When a value has been asked for, and a variable in it may be unknown or have no place.
    pub fn diagnose_value(&mut self, focus: Option<Focus>, value: &Result<Value>) {
        let text: Cow<str> =
            value.as_ref().map_or_else(|error| error.to_string().into(), |value| value.text.as_str().into());
        let is_unknown = text.ends_with("in current context.");
        if let Some(focus) = focus.filter(|_| is_unknown && value.is_err()) {
            self.diagnose_unknown_name(focus);
        }
        let is_missing = is_unknown || text.contains("optimized out");
        match focus {
            Some(focus) if is_missing => self.diagnose_frame(focus, Quality::Complete),
            None if is_missing && self.shared.settings.is_attended => {
                self.shared.diagnose_missing_source(&self.program_modules)
            }
            _ => {}
        }
    }

    fn diagnose_unknown_name(&mut self, focus: Focus) {
        let Ok((process, shared)) = self.stopped() else { return };
        let Ok(machine) = process.machine(focus.task) else { return };
        let total = machine.wave().and_then(|wave| Some(wave.dispatch.as_ref()?.shared_bytes));
        // In OpenCL, that memory has the name of an argument.
        let launch = Launch::of(&*machine, &process.modules).ok().filter(|launch| !launch.kernel.is_opencl);
        if let Some((start, total)) = launch.map(|launch| launch.kernel.local_size).zip(total)
            && start < total
        {
            let (size, start) = (total - start, Address { space: Space::Local, offset: start });
            shared.warn_once(format!(
                "The debug information names no `extern __shared__` array; \
                 this dispatch's {size} bytes of it are at {start}, as in `print *(float *) {start}@4`."
            ));
        }
    }

    fn diagnose_frame(&mut self, focus: Focus, at_best: Quality) {
        let Ok((process, shared)) = self.stopped() else { return };
        if let Ok(frame) = process.frame(focus) {
            shared.diagnose_code(&process.modules, frame.lookup_pc(), at_best);
        }
    }
}
