//! The user's breakpoints. Each has locations, one for each copy of its code, and each enabled
//! location has a site in the process's memory.

mod binding;
mod locate;
mod watch;

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result};
use wavebreak_api::{
    AwaitedCode, Breakpoint, BreakpointChange, BreakpointId, BreakpointLocation, BreakpointSpec, Catch,
    CodeAddress, ExceptionEvent, Place, PlaceSpec, Trigger,
};
use wavebreak_inspect::Condition;
use wavebreak_symbols::ModuleMap;

pub use binding::Bindings;
pub use locate::{Locator, RUNTIME_KERNEL_PREFIX, Spot, embedded, unknown_place};
pub use watch::{Watch, WatchScope};

#[derive(Default)]
pub struct Breakpoints {
    entries: BTreeMap<BreakpointId, Entry>,
    last_id: u32,
}

pub struct Entry {
    pub spec: BreakpointSpec,
    /// Absent for what is not at a place in the code.
    pub locator: Option<Locator>,
    pub watch: Option<Watch>,
    pub capture: crate::grid::Capture,
    pub locations: Vec<Location>,
    /// In a code object that is not loaded yet, with that object alone as the modules.
    awaited: Option<(Spot, ModuleMap)>,
    pub hits: u64,
}

pub struct Location {
    pub spot: Spot,
    pub enabled: bool,
    /// Bound to this location's scope, or why it cannot be.
    pub condition: Option<Result<Rc<Condition>, String>>,
}

impl Breakpoints {
    pub fn add(&mut self, entry: Entry) -> BreakpointId {
        self.last_id += 1;
        self.entries.insert(BreakpointId(self.last_id), entry);
        BreakpointId(self.last_id)
    }

    pub fn get(&mut self, id: BreakpointId) -> Result<&mut Entry> {
        self.entries.get_mut(&id).with_context(|| format!("No breakpoint number {id}."))
    }

    pub fn remove(&mut self, id: BreakpointId) -> Result<Entry> {
        self.entries.remove(&id).with_context(|| format!("No breakpoint number {id}."))
    }

    pub fn iter(&self) -> impl Iterator<Item = (BreakpointId, &Entry)> {
        self.entries.iter().map(|(&id, entry)| (id, entry))
    }

    pub fn enabled(&self) -> impl Iterator<Item = (BreakpointId, &Entry)> {
        self.iter().filter(|(_, entry)| entry.spec.enabled)
    }

    /// Has the next one numbered `id`, unless that is past. Returns the number that it will have.
    pub fn skip_to(&mut self, id: BreakpointId) -> BreakpointId {
        self.last_id = self.last_id.max(id.0.saturating_sub(1));
        BreakpointId(self.last_id + 1)
    }

    /// Takes back the last `add`, number and all.
    pub fn retract(&mut self) {
        self.entries.remove(&BreakpointId(self.last_id));
        self.last_id -= 1;
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (BreakpointId, &mut Entry)> {
        self.entries.iter_mut().map(|(&id, entry)| (id, entry))
    }
}

impl Entry {
    pub fn new(spec: BreakpointSpec) -> Entry {
        let locator = match &spec.trigger {
            Trigger::At(place) => Some(Locator::new(place.clone())),
            Trigger::Catch(Catch::Launch(kernel) | Catch::Nan(kernel)) => {
                Some(Locator::of_kernels(kernel.as_deref()))
            }
            Trigger::Catch(Catch::Exception(event)) => {
                let name = match event {
                    ExceptionEvent::Throw => "__cxa_throw",
                    ExceptionEvent::Rethrow => "__cxa_rethrow",
                    ExceptionEvent::Catch => "__cxa_begin_catch",
                };
                Some(Locator::new(PlaceSpec::Function { name: name.into(), file: None }))
            }
            Trigger::Watch(_) | Trigger::Catch(_) => None,
        };
        Entry {
            locator,
            spec,
            watch: None,
            capture: Default::default(),
            locations: Vec::new(),
            awaited: None,
            hits: 0,
        }
    }

    /// Whether it is on a function of OpenCL, OpenGL or HIP, by that function's name.
    pub fn is_on_api(&self) -> bool {
        self.locator.as_ref().is_some_and(|locator| locator.api_function.is_some())
    }

    pub fn is_pending(&self) -> bool {
        self.locations.is_empty() && self.awaited.is_none()
    }

    /// Brings the locations up to date with `modules`. Returns whether they have changed.
    pub fn relocate(&mut self, modules: &ModuleMap) -> bool {
        let Some(locator) = &mut self.locator else { return false };
        let (spots, awaited) = locator.find(modules);
        let changed = !spots.iter().eq(self.locations.iter().map(|location| &location.spot))
            || awaited.is_some() != self.awaited.is_some();
        self.awaited = awaited;
        if changed {
            let was_disabled =
                |spot: &Spot| self.locations.iter().any(|old| !old.enabled && old.spot.is_same_code(spot));
            let locations = spots.into_iter().map(|spot| Location {
                enabled: !was_disabled(&spot),
                spot,
                condition: None,
            });
            self.locations = locations.collect();
        }
        // A name in the condition may belong to a module that has come or gone.
        self.bind_condition(modules);
        changed
    }

    fn bind_condition(&mut self, modules: &ModuleMap) {
        for location in &mut self.locations {
            let compile = |text| Condition::compile(text, modules, location.spot.address);
            location.condition = self
                .spec
                .condition
                .as_deref()
                .map(|text| compile(text).map(Rc::new).map_err(|error| error.to_string()));
        }
    }

    /// As in gdb, a condition has to make sense at one location at least.
    pub fn check_condition(&self, text: &str, modules: &ModuleMap) -> Result<()> {
        let loaded = self.locations.iter().map(|location| (&location.spot, modules));
        let mut first_error = None;
        for (spot, modules) in loaded.chain(self.awaited.iter().map(|(spot, modules)| (spot, modules))) {
            match Condition::compile(text, modules, spot.address) {
                Ok(_) => return Ok(()),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(()), Err)
    }

    pub fn check_capture(&self, modules: &ModuleMap) -> Result<()> {
        let Some(expression) = &self.spec.capture else { return Ok(()) };
        let is_on_gpu = |location: &Location| {
            modules.at(location.spot.address).is_some_and(|loaded| loaded.module.is_gpu_code())
        };
        anyhow::ensure!(
            self.locations.is_empty() || self.awaited.is_some() || self.locations.iter().any(is_on_gpu),
            "That is host code, which no work-item passes; \"dprintf\" prints a value there."
        );
        self.check_condition(expression, modules)
    }

    pub fn change(&mut self, change: BreakpointChange, modules: &ModuleMap) -> Result<()> {
        match change {
            BreakpointChange::Enabled(enabled) => self.spec.enabled = enabled,
            BreakpointChange::LocationEnabled { index, enabled } => {
                let location = self.locations.get_mut(index);
                location
                    .with_context(|| format!("Bad breakpoint location number '{}'", index + 1))?
                    .enabled = enabled;
            }
            BreakpointChange::Temporary(temporary) => self.spec.temporary = temporary,
            BreakpointChange::StopsLeft(count) => self.spec.stops_left = count,
            BreakpointChange::Condition(condition) => {
                condition.as_deref().map_or(Ok(()), |text| self.check_condition(text, modules))?;
                self.spec.condition = condition;
                self.bind_condition(modules);
            }
            BreakpointChange::IgnoreCount(count) => self.spec.ignore_count = count,
            BreakpointChange::Commands(commands) => self.spec.commands = commands,
        }
        Ok(())
    }

    /// Where it needs sites.
    pub fn sites(&self) -> impl Iterator<Item = CodeAddress> {
        let armed = self.locations.iter().filter(|location| self.spec.enabled && location.enabled);
        let scope_end = self.watch.as_ref().and_then(|watch| watch.scope?.end);
        armed.map(|location| location.spot.address).chain(scope_end.map(|end| end.address))
    }

    pub fn describe(&self, id: BreakpointId, modules: &ModuleMap) -> Breakpoint {
        let location = |location: &Location| BreakpointLocation {
            place: Place { source: location.spot.source.clone(), ..modules.place(location.spot.address) },
            function: location.spot.function.clone(),
            enabled: location.enabled,
        };
        let awaited = |(spot, _): &(Spot, _)| AwaitedCode {
            function: spot.function.clone(),
            source: spot.source.clone(),
        };
        Breakpoint {
            id,
            spec: self.spec.clone(),
            locations: self.locations.iter().map(location).collect(),
            awaits_device_code: self.awaited.as_ref().map(awaited),
            hits: self.hits,
        }
    }
}
