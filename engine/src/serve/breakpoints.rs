//! Setting, changing, deleting and listing breakpoints.

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::*;
use wavebreak_api::{Breakpoint, BreakpointId, CodeAddress, Event, PlaceSpec, Space};

use crate::breakpoint::{Entry, unknown_place};
use crate::debugger::Debugger;
use crate::memory::Owner;

impl Serve<SetBreakpoint> for Debugger {
    fn serve(&mut self, SetBreakpoint { focus, spec, allow_pending }: SetBreakpoint) -> Result<Breakpoint> {
        let mut entry = Entry::new(spec);
        if let PlaceSpec::Address { expression } = &entry.locator.place {
            let address = self.inspect(focus, |context| context.evaluate_address(expression))?;
            ensure!(
                matches!(address.space, Space::Global | Space::Generic),
                "There is no instruction at address {address}"
            );
            let address = CodeAddress(address.offset);
            if let Some(process) = &self.process {
                process.trap_at(address, &self.shared.library)?;
            }
            entry.locator.address = Some(address);
        }
        let modules = self.modules();
        entry.relocate(modules);
        ensure!(allow_pending || !entry.is_pending(), unknown_place(&entry.locator.place, modules));
        if let Some(condition) = &entry.spec.condition {
            entry.check_condition(condition, modules)?;
        }
        let id = self.shared.breakpoints.add(entry);
        self.arm_and_announce(id)
    }
}

impl Serve<ChangeBreakpoint> for Debugger {
    fn serve(&mut self, ChangeBreakpoint { id, change }: ChangeBreakpoint) -> Result<Breakpoint> {
        let modules = self.modules().clone();
        self.shared.breakpoints.get(id)?.change(change, &modules)?;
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
        Ok(())
    }
}

impl Serve<ListBreakpoints> for Debugger {
    fn serve(&mut self, _: ListBreakpoints) -> Result<Vec<Breakpoint>> {
        let modules = self.modules().clone();
        Ok(self.shared.breakpoints.iter_mut().map(|(id, entry)| entry.describe(id, &modules)).collect())
    }
}

impl Debugger {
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
