//! Follows the libraries and code objects of a process, and keeps the breakpoints in step with them.

use std::rc::Rc;

use anyhow::{Result, ensure};
use nix::unistd::Pid;
use wavebreak_api::{BreakpointId, CodeAddress, Event, PlaceSpec};
use wavebreak_dbgapi as dbgapi;
use wavebreak_inspect::{Context, Session};
use wavebreak_symbols::{LoadedModule, ModuleMap};

use super::Process;
use crate::breakpoint::Entry;
use crate::gpu::{CodeObject, DebugLibrary, Gpu, kernels_reaching};
use crate::host::loader::{Image, Library, ListEnd};
use crate::memory::{Memory, Owner, Trap};
use crate::shared::Shared;
use crate::taskless::Taskless;

/// What ROCm's runtime, and no other library, defines.
const RUNTIME_SYMBOL: &str = "_amdgpu_r_debug";
pub(super) const RUNTIME_NAME: &str = "libhsa-runtime64";
const HIP_NAME: &str = "libamdhip64";
const UNKNOWN_COORDINATES: &str = "Waves that began with no debugger have unknown coordinates; \
                                   to have them next time, start the job with HSA_ENABLE_DEBUG=1.";

impl Process {
    /// Starts afresh with the program that the process has just executed.
    pub fn load_image(&mut self, shared: &mut Shared) -> Result<()> {
        self.forget();
        self.end_calls(shared);
        // Sites and GPU state went with the old program.
        self.memory.abandon_sites(|_| true);
        self.detours.abandon(|_| true);
        (self.gpu, self.tried_gpu, self.code_object_list) = (None, false, None);
        self.memory = Rc::new(Memory::open(self.threads.pid)?);
        self.libraries.clear();
        self.explorer.start_afresh();
        self.modules = ModuleMap::default();

        let image = Image::read(&self.memory, &mut shared.files)?;
        image.modules.into_iter().for_each(|module| self.modules.insert(module));
        self.loader = image.loader;
        if let Some(loader) = &self.loader {
            self.memory.plant(loader.hook, &Trap::Host, Owner::Loader)?;
        }
        if self.modules.iter().any(|loaded| loaded.module.symbol_named(RUNTIME_SYMBOL).is_some()) {
            self.attach_gpu(shared);
        }
        self.modules_changed(shared);
        Ok(())
    }

    /// A thread is at the dynamic loader's hook.
    pub fn update_libraries(&mut self, shared: &mut Shared) -> Result<()> {
        let listed = self.loader.as_ref().map(|loader| loader.libraries(&self.memory)).transpose()?;
        self.expects_runtime = listed == Some(None) && self.libraries.is_empty() && self.links_runtime();
        let Some(libraries) = listed.flatten().filter(|libraries| *libraries != self.libraries) else {
            return Ok(());
        };
        for gone in std::mem::take(&mut self.libraries).iter().filter(|old| !libraries.contains(old)) {
            self.unload(&gone.name.display().to_string(), gone.bias);
            self.code_object_list = None;
        }
        for library in &libraries {
            // The program, the loader and the vdso are on the list too.
            if self.modules.on_host().any(|loaded| loaded.bias == library.bias) {
                continue;
            }
            match library.open(&self.memory, &mut shared.files) {
                Ok(loaded) => self.modules.insert(loaded),
                Err(error) => {
                    shared.warn_once(format!("No symbols for {}: {error:#}", library.name.display()))
                }
            }
        }
        self.libraries = libraries;
        if self.modules.iter().any(|loaded| loaded.name.contains(RUNTIME_NAME)) {
            self.attach_gpu(shared);
        }
        self.modules_changed(shared);
        Ok(())
    }

    fn links_runtime(&self) -> bool {
        let needed = self.modules.program().into_iter().flat_map(|program| program.module.needed_libraries());
        needed.into_iter().any(|name| name.starts_with(HIP_NAME) || name.starts_with(RUNTIME_NAME))
    }

    /// Call when the process runs: the debug library takes about as long to load as the program's libraries do.
    pub fn prepare_for_runtime(&mut self, shared: &Shared) {
        if std::mem::take(&mut self.expects_runtime) {
            // A failure is told of at the attach.
            let _ = shared.library.get();
        }
    }

    /// In time, since the runtime is loaded but has not started.
    fn attach_gpu(&mut self, shared: &mut Shared) {
        // The driver knows a process by its memory, and so takes a vfork's child for its parent.
        if std::mem::replace(&mut self.tried_gpu, true) || self.vfork_parent.is_some() {
            return;
        }
        match Gpu::attach(&shared.library, self.threads.pid, &self.memory, self.numbers.clone()) {
            Ok(gpu) => self.gpu = Some(gpu),
            Err(error) if shared.library.get().is_err() => shared.warn_once(error.to_string()),
            Err(error) => shared.warn(format!("No GPU debugging: {error}.")),
        }
    }

    /// For a runtime that started before we came: finds its code and its waves, and stops those.
    pub fn take_in_waves(&mut self, shared: &mut Shared) -> Result<()> {
        let Some(gpu) = &mut self.gpu else { return Ok(()) };
        gpu.request_stop(|_| true)?;
        self.collect_gpu_news(shared)?;
        self.gpu()?.note_unannounced_stops()?;
        self.update_code_objects(shared)?;
        if self.gpu()?.waves().any(|wave| wave.info.position.is_none()) {
            shared.emit(Event::Notice(UNKNOWN_COORDINATES.into()));
        }
        Ok(())
    }

    /// Lets the waves go, after the debug library has failed. The host can still be debugged.
    pub fn give_up_gpu(&mut self, shared: &mut Shared) {
        shared.warn("GPU debugging has ended for this run; host debugging goes on.");
        self.forget();
        if let Some(gpu) = self.gpu.take() {
            gpu.abandon();
        }
        self.modules.retain(|loaded| !loaded.module.is_gpu_code());
        self.modules_changed(shared);
    }

    /// A thread is at the hook of the runtime's list of code objects.
    ///
    /// The debug library reads all of the list when told, and compares each entry with every other. So it is
    /// not told of a mere addition, which is read from the list's end instead.
    pub fn follow_code_objects(
        &mut self,
        shared: &mut Shared,
        hook: dbgapi::BreakpointId,
        tid: Pid,
    ) -> Result<()> {
        if self.code_object_list.is_none() {
            self.code_object_list = runtime_list(&self.modules).map(ListEnd::of);
        }
        self.memory.forget();
        if let Some(added) = self.code_object_list.as_mut().and_then(|list| list.additions(&self.memory)) {
            let object = |it: Library| CodeObject { uri: it.name.to_string_lossy().into(), bias: it.bias };
            return self.change_code_objects(shared, Vec::new(), added.into_iter().map(object).collect());
        }
        self.gpu()?.report_hit(hook, tid)?;
        self.collect_gpu_news(shared)?;
        // The library makes no event for the unloading of what it never knew.
        if self.code_object_list.as_ref().is_some_and(|list| list.is_settled(&self.memory)) {
            self.update_code_objects(shared)?;
        }
        Ok(())
    }

    pub(super) fn update_code_objects(&mut self, shared: &mut Shared) -> Result<()> {
        let changes = self.gpu()?.code_object_changes()?;
        self.change_code_objects(shared, changes.unloaded, changes.loaded)
    }

    fn change_code_objects(
        &mut self,
        shared: &mut Shared,
        unloaded: Vec<CodeObject>,
        loaded: Vec<CodeObject>,
    ) -> Result<()> {
        if unloaded.is_empty() && loaded.is_empty() {
            return Ok(());
        }
        unloaded.iter().for_each(|object| self.unload(&object.uri, object.bias));
        for object in loaded {
            match self.gpu()?.open(object, &mut shared.files.read_ahead) {
                Ok(loaded) => {
                    shared.run_time_sources.adopt(&loaded.module);
                    self.modules.insert(loaded);
                }
                Err(error) => shared.warn(format!("{error:#}")),
            }
        }
        self.bind_breakpoints(shared);
        Ok(())
    }

    fn unload(&mut self, name: &str, bias: u64) {
        self.modules.retain(|loaded| {
            let stays = loaded.bias != bias || loaded.name != name;
            if !stays {
                self.memory.abandon_sites(|address| loaded.contains(address));
                self.detours.abandon(|address| loaded.contains(address));
                self.gpu.iter_mut().for_each(|gpu| gpu.detours.abandon(|address| loaded.contains(address)));
            }
            stays
        });
    }

    pub fn modules_changed(&mut self, shared: &mut Shared) {
        // An address that cannot be armed may be that of code which is loaded later.
        self.bind_to_modules(shared);
    }

    /// Returns the breakpoints that could not be armed everywhere, each with why.
    pub(super) fn bind_to_modules(&mut self, shared: &mut Shared) -> Vec<(BreakpointId, anyhow::Error)> {
        let unarmed = self.bind_breakpoints(shared);
        self.escapes = None;
        self.arm_calls();
        self.watch_launches(shared);
        unarmed
    }

    /// All that a change of code objects alone calls for.
    fn bind_breakpoints(&mut self, shared: &mut Shared) -> Vec<(BreakpointId, anyhow::Error)> {
        self.forget();
        relocate_breakpoints(shared, &self.modules, Some(&self.memory));
        let breakpoints = shared.breakpoints.iter();
        let unarmed = breakpoints
            .filter_map(|(id, entry)| Some((id, self.arm(id, entry, &shared.library).err()?)))
            .collect();
        self.rebind_watchpoints(shared);
        shared.emit(Event::ModulesChanged);
        unarmed
    }

    /// Gives the breakpoint a site at each enabled location, and at no other.
    pub fn arm(&self, id: BreakpointId, entry: &Entry, library: &DebugLibrary) -> Result<()> {
        let mut addresses: rustc_hash::FxHashSet<_> = entry.sites().collect();
        if entry.spec.launch.is_some() {
            // Launches count whether or not they come to the breakpoint.
            let spots = entry.locations.iter().map(|location| location.spot.address);
            addresses.extend(spots.flat_map(|address| kernels_reaching(&self.modules, address)));
        }
        self.memory.lift_unless(Owner::User(id), |address| addresses.contains(&address));
        let plant = |&address: &CodeAddress| {
            self.memory.plant(address, &self.trap_at(address, library)?, Owner::User(id))
        };
        addresses.iter().map(plant).fold(Ok(()), Result::and)
    }

    /// Refuses an address where a breakpoint instruction would damage data.
    pub fn trap_at(&self, address: CodeAddress, library: &DebugLibrary) -> Result<Trap> {
        let loaded = self.modules.at(address);
        let in_text =
            loaded.is_some_and(|loaded| loaded.module.text_range().contains(&loaded.to_file(address)));
        if let Some(gpu) = loaded.map(|loaded| library.architecture_of(&loaded.module)).transpose()?.flatten()
        {
            let is_aligned = address.0.is_multiple_of(gpu.facts.instruction_alignment);
            ensure!(in_text && is_aligned, "There is no instruction at address {address}");
            return Ok(gpu.trap.clone());
        }
        if !in_text {
            let mapping = self.memory.target.mapping_at(address.0);
            ensure!(mapping.is_some(), "Cannot access memory at address {address}");
            ensure!(
                mapping.is_some_and(|mapping| mapping.is_executable()),
                "There is no instruction at address {address}"
            );
        }
        Ok(Trap::Host)
    }
}

/// The `r_debug` in which the runtime lists code objects, just as the dynamic loader lists libraries.
pub(super) fn runtime_list(modules: &ModuleMap) -> Option<u64> {
    // Looking in every library would read all their symbols.
    let mut runtimes = modules.iter().filter(|loaded| loaded.name.contains(RUNTIME_NAME));
    let list_in = |loaded: &LoadedModule| Some(loaded.address_of(RUNTIME_SYMBOL)?.0);
    runtimes.find_map(list_in).or_else(|| list_in(modules.program()?))
}

/// Finds every breakpoint's locations anew, and reports those that have changed.
pub fn relocate_breakpoints(shared: &mut Shared, modules: &ModuleMap, memory: Option<&Rc<Memory>>) {
    let mut changed = Vec::new();
    for (id, entry) in shared.breakpoints.iter_mut() {
        if let Some(locator) = &mut entry.locator
            && let PlaceSpec::Address { expression } = &locator.place
        {
            // `*main+4` moves with the program; `*$pc` cannot be worked out again, and stays.
            let machine = Taskless { modules: modules.clone(), memory: memory.cloned() };
            let session = &mut Session::default();
            let mut context = Context { machine: &machine, modules, frame: None, focus: None, session };
            if let Some(Ok(address)) =
                (!expression.contains('$')).then(|| context.evaluate_address(expression))
            {
                locator.address = Some(CodeAddress(address.offset));
            }
        }
        if entry.relocate(modules) {
            changed.push(entry.describe(id, modules));
        }
    }
    changed.into_iter().for_each(|breakpoint| shared.emit(Event::BreakpointChanged(Box::new(breakpoint))));
}
