//! Setting, changing, deleting and listing breakpoints.

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::*;
use wavebreak_api::{
    Breakpoint, BreakpointId, Catch, CodeAddress, Event, Failure, Focus, PlaceSpec, Space, Trigger, WatchSpec,
};
use wavebreak_symbols::ModuleMap;

use crate::breakpoint::{Entry, Watch, unknown_place};
use crate::debugger::Debugger;
use crate::memory::Owner;
use crate::run::{physical_frame, return_of};
use crate::run_time_builds::{builds_kernels, may_be_built};

impl Serve<SetBreakpoint> for Debugger {
    fn serve(&mut self, SetBreakpoint { focus, spec, allow_pending }: SetBreakpoint) -> Result<Breakpoint> {
        // A launcher knows nothing of the code of the programs that it starts.
        let allow_pending = allow_pending || self.shared.settings.follow_children;
        let mut entry = Entry::new(spec);
        if let Trigger::Watch(spec) = &entry.spec.trigger {
            entry.watch = Some(self.new_watch(focus, spec)?);
        }
        if let Some(locator) = &mut entry.locator
            && let PlaceSpec::Address { expression } = &locator.place
        {
            locator.address = Some(self.instruction_at(focus, expression)?);
        }
        entry.relocate(self.modules());
        if entry.is_pending() && matches!(entry.spec.trigger, Trigger::At(PlaceSpec::Line { .. })) {
            self.shared.diagnose_missing_source(&self.program_modules);
        }
        let modules = self.modules();
        if entry.is_pending() && !allow_pending {
            check_may_come(&entry, modules)?;
        }
        if let Trigger::Catch(Catch::Module(_, Some(pattern))) = &entry.spec.trigger {
            ensure!(regex::Regex::new(pattern).is_ok(), "Invalid regular expression: {pattern}");
        }
        entry.check_capture(modules)?;
        if let Some(condition) = &entry.spec.condition {
            entry.check_condition(condition, modules)?;
        }
        let id = self.shared.breakpoints.add(entry);
        if let Err(error) = self.arm_hardware() {
            self.shared.breakpoints.retract();
            return self.arm_hardware().and(Err(error));
        }
        self.arm_and_announce(id)
    }
}

impl Serve<ChangeBreakpoint> for Debugger {
    fn serve(&mut self, ChangeBreakpoint { id, change }: ChangeBreakpoint) -> Result<Breakpoint> {
        let modules = self.modules().clone();
        let entry = self.shared.breakpoints.get(id)?;
        let was_enabled = entry.spec.enabled;
        entry.change(change, &modules)?;
        if entry.spec.enabled && !was_enabled {
            self.resample(id)?;
        }
        if let Err(error) = self.arm_hardware() {
            self.shared.breakpoints.get(id)?.spec.enabled = was_enabled;
            return self.arm_hardware().and(Err(error));
        }
        self.arm_and_announce(id)
    }
}

impl Serve<DeleteBreakpoint> for Debugger {
    fn serve(&mut self, DeleteBreakpoint { id }: DeleteBreakpoint) -> Result<()> {
        self.shared.breakpoints.remove(id)?;
        if let Some(process) = &self.process {
            process.memory.lift(Owner::User(id));
        }
        if let Some(run) = &mut self.run {
            run.forget_breakpoint(id);
        }
        self.shared.emit(Event::BreakpointDeleted(id));
        self.arm_hardware()
    }
}

impl Serve<ListBreakpoints> for Debugger {
    fn serve(&mut self, _: ListBreakpoints) -> Result<Vec<Breakpoint>> {
        let modules = self.modules().clone();
        Ok(self.shared.breakpoints.iter_mut().map(|(id, entry)| entry.describe(id, &modules)).collect())
    }
}

impl Debugger {
    fn instruction_at(&mut self, focus: Option<Focus>, expression: &str) -> Result<CodeAddress> {
        let address = self.inspect(focus, |context| context.evaluate_address(expression))?;
        ensure!(
            matches!(address.space, Space::Global | Space::Generic),
            "There is no instruction at address {address}"
        );
        let address = CodeAddress(address.offset);
        if let Some(process) = &self.process {
            process.trap_at(address, &self.shared.library)?;
        }
        Ok(address)
    }

    fn new_watch(&mut self, focus: Option<Focus>, spec: &WatchSpec) -> Result<Watch> {
        let mut watch = self.inspect(focus, |context| Watch::new(spec, context))?;
        let is_on_host = watch.is_on_host();
        ensure!(is_on_host || watch.is_on_gpu(), "Only writes can be watched on a GPU.");
        if let Some(process) = &mut self.process {
            if !watch.is_on_gpu() && process.gpu.is_some() {
                self.shared.warn("Only the host's accesses are seen; on a GPU, only \"watch\" works.");
            }
            if let Some(scope) = watch.scope.as_mut().filter(|scope| scope.frame.is_some()) {
                let holder = physical_frame(process, scope.focus)
                    .map(|frame| Focus { frame: frame.index, ..scope.focus });
                scope.end = holder.and_then(|holder| return_of(process, holder));
            }
        }
        Ok(watch)
    }

    /// A watchpoint has missed what happened while it was disabled.
    fn resample(&mut self, id: BreakpointId) -> Result<()> {
        let Some(mut watch) = self.shared.breakpoints.get(id)?.watch.take() else { return Ok(()) };
        let focus =
            watch.scope.zip(self.process.as_mut()).and_then(|(scope, process)| process.find_scope(scope));
        let sample = self.inspect(focus, |context| watch.expression.sample(context));
        watch.last = sample.unwrap_or(watch.last);
        self.shared.breakpoints.get(id)?.watch = Some(watch);
        Ok(())
    }

    fn arm_hardware(&mut self) -> Result<()> {
        self.process.as_mut().map_or(Ok(()), |process| process.arm_hardware(&mut self.shared))
    }

    fn arm_and_announce(&mut self, id: BreakpointId) -> Result<Breakpoint> {
        let modules = self.modules().clone();
        let entry = self.shared.breakpoints.get(id)?;
        let breakpoint = entry.describe(id, &modules);
        let armed =
            self.process.as_ref().map_or(Ok(()), |process| process.arm(id, entry, &self.shared.library));
        self.shared.emit(Event::BreakpointChanged(Box::new(breakpoint.clone())));
        armed.with_context(|| format!("Cannot insert breakpoint {id}"))?;
        Ok(breakpoint)
    }
}

/// Refuses a breakpoint without a location, unless code that is still to be loaded or built may give it one.
fn check_may_come(entry: &Entry, modules: &ModuleMap) -> Result<()> {
    match &entry.spec.trigger {
        Trigger::At(place) => {
            // What the program calls is sure to come with its libraries.
            let is_imported = || {
                matches!(place, PlaceSpec::Function { name, file: None }
                    if modules.program().is_some_and(|program| program.module.imports(name)))
            };
            ensure!(
                entry.is_on_api() || is_imported() || may_be_built(place, modules),
                unknown_place(place, modules)
            );
        }
        Trigger::Catch(Catch::Launch(Some(kernel)) | Catch::Nan(Some(kernel))) => {
            ensure!(builds_kernels(modules), Failure::UnknownPlace(format!("No kernel named \"{kernel}\".")));
        }
        _ => {}
    }
    Ok(())
}
