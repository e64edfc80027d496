//! A process as its core files have it, which looks like any stopped one; and recording a live one so.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use wavebreak_api::{CodeAddress, Event, Mapping, Origin, ProcessId, Progress, Task, WrittenCore};
use wavebreak_dbgapi::CoreState;
use wavebreak_symbols::{FileAddress, LoadedModule, Module};

use super::Process;
use super::modules::RUNTIME_NAME;
use crate::core_file::{self, Core, Notes};
use crate::gpu::Gpu;
use crate::host::PAGE;
use crate::host::live::DELETED;
use crate::host::loader::{Library, Loader, auxiliary_value, read_vdso};
use crate::host::threads::Threads;
use crate::memory::Memory;
use crate::shared::Shared;
use crate::target::Target;
use crate::task::TaskNumbers;

/// How far before a wave's pc its code object may begin.
const LARGEST_CODE: u64 = 256 << 20;
const MOST_WARNINGS: usize = 3;
const PROGRESS_STEP: u64 = 64 << 20;

impl Process {
    /// `program` stands in for the host's modules if there is only a GPU core.
    pub fn open_core(
        id: ProcessId,
        core: Core,
        program: Option<&LoadedModule>,
        shared: &mut Shared,
    ) -> Result<Process> {
        let numbers = TaskNumbers::default();
        let threads =
            Threads::recorded(core.notes.pid, &core.notes.name, &core.notes.threads, numbers.clone());
        let memory = Memory::of(Target::Core(Box::new(core)));
        let mut process =
            Process { origin: Origin::Core, ..Process::of(id, threads, memory, numbers, shared) };
        let memory = Rc::clone(&process.memory);
        let core = memory.target.core().context("There is no core file.")?;
        let state = core.notes.gpu_state.as_deref().map(CoreState::parse);
        let list = state.iter().flatten().map(|state| state.code_object_list).find(|&list| list != 0);
        let has_host = !core.notes.threads.is_empty();
        let is_mapped = |address| memory.target.mapping_at(address).is_some();
        ensure!(
            !has_host || list.is_none_or(is_mapped),
            "The host's core and the GPU's are of different processes."
        );

        core.warnings.iter().for_each(|warning| shared.warn(warning));
        if has_host {
            process.load_mapped_files(core, shared);
        } else {
            shared
                .warn("A GPU core has neither host threads nor host memory; name the kernel's core as well.");
            program.into_iter().for_each(|program| process.modules.insert(program.clone()));
        }
        match state {
            Some(state) => process.load_waves(core, state, shared),
            None if core.notes.files.iter().any(|file| file.file.contains(RUNTIME_NAME)) => {
                let pid = core.notes.pid;
                shared.warn(format!(
                    "This core has no waves; if the runtime wrote gpucore.{pid} or a .gpu file, name that as well."
                ));
            }
            None => {}
        }
        ensure!(!process.tasks().is_empty(), "There is no thread or wave in this core to look at.");
        Ok(process)
    }

    /// Goes by the kernel's list of mapped files, which outlasts a damaged heap and a file cut short.
    fn load_mapped_files(&mut self, core: &Core, shared: &mut Shared) {
        let files = &core.notes.files;
        // What is loaded as code is mapped in several pieces, and what is only read in one.
        let is_start = |pair: &&[Mapping]| {
            pair[0].offset == 0 && pair[0].file == pair[1].file && pair[0].range.end == pair[1].range.start
        };
        let mut starts: Vec<_> = files.windows(2).filter(is_start).map(|pair| &pair[0]).collect();
        let entry = auxiliary_value(&core.notes.auxiliary_vector, libc::AT_ENTRY);
        let program = entry.and_then(|entry| core.file_at(entry)).map(|mapping| &mapping.file);
        starts.sort_by_key(|start| Some(&start.file) != program);
        let (mut loaded, mut lacking) = (Vec::<LoadedModule>::new(), Vec::new());
        for start in starts.into_iter().filter(|start| core.may_be_elf(start)) {
            if !loaded.iter().any(|known| known.contains(CodeAddress(start.range.start))) {
                match open_mapped(core, start, shared) {
                    Ok(module) => loaded.extend(module),
                    Err(error) => lacking.push(format!("{}: {error:#}", start.file)),
                }
            }
        }
        warn_of_lacking(&lacking, shared);
        // The loader's own list, if it has survived, has the names that the user knows.
        let listed = loaded.iter().find_map(|loaded| Loader::find(loaded)?.libraries(&self.memory).ok()?);
        for mut module in loaded {
            let is_its = |library: &&Library| module.contains(library.dynamic) && library.name.is_absolute();
            if let Some(library) = listed.iter().flatten().find(is_its) {
                module.name = library.name.display().to_string();
            }
            self.modules.insert(module);
        }
        let vdso = auxiliary_value(&core.notes.auxiliary_vector, libc::AT_SYSINFO_EHDR);
        vdso.and_then(|start| read_vdso(&self.memory, start))
            .into_iter()
            .for_each(|vdso| self.modules.insert(vdso));
    }

    /// A failure costs the waves, and leaves the host to look at.
    fn load_waves(&mut self, core: &Core, state: Option<CoreState>, shared: &mut Shared) {
        let load = || {
            let mut state = state.context("the GPU's note is damaged, or of a later ROCm")?;
            let lost = state.drop_queues_without(|range| core.holds(range));
            if lost > 0 {
                shared.warn(format!(
                    "The waves of {lost} of the queues are missing: their memory is not in the core."
                ));
            }
            self.gpu = Some(Gpu::open_core(&shared.library, state, &self.memory, self.numbers.clone())?);
            self.take_in_waves(shared)?;
            self.find_unlisted_code()
        };
        if let Err(error) = load() {
            shared.warn(format!("No waves: {error:#}"));
            self.gpu = None;
        }
    }

    /// Without the runtime's list, a wave's code is known by being the same as some that the program carries.
    fn find_unlisted_code(&mut self) -> Result<()> {
        let gpu = self.gpu()?;
        let pcs = gpu.waves().map(|wave| gpu.pc(wave.number)).collect::<Result<BTreeSet<_>>>()?;
        let mut searched = BTreeSet::new();
        for pc in pcs {
            let Some(start) = self.modules.at(pc).is_none().then(|| self.start_of_image(pc)).flatten() else {
                continue;
            };
            let carried = || self.modules.iter().flat_map(|host| host.module.embedded_code_objects());
            let found =
                searched.insert(start).then(|| carried().find(|object| self.is_loaded_at(object, start)));
            if let Some(module) = found.flatten().map(Arc::clone) {
                let name = format!("file://{}", module.name());
                self.modules.insert(LoadedModule { module, bias: start, name });
            }
        }
        Ok(())
    }

    fn start_of_image(&self, pc: CodeAddress) -> Option<u64> {
        let pages = (pc.0.saturating_sub(LARGEST_CODE) / PAGE..=pc.0 / PAGE).rev().map(|page| page * PAGE);
        let mut words = pages.map_while(|page| Some((page, self.memory.read_u64(page).ok()?)));
        words.find(|(_, word)| word.to_le_bytes().starts_with(&object::elf::ELFMAG)).map(|(page, _)| page)
    }

    fn is_loaded_at(&self, object: &Module, start: u64) -> bool {
        let is_same = |address: FileAddress, length: u64| {
            let [mut ours, mut loaded] = [(); 2].map(|()| vec![0; length.min(LARGEST_CODE) as usize]);
            object.read(address, &mut ours);
            self.memory.read_fresh(start.wrapping_add(address.0), &mut loaded);
            ours == loaded
        };
        let (header, text) = (size_of::<libc::Elf64_Ehdr>() as u64, object.text_range());
        is_same(FileAddress(0), header) && is_same(text.start, text.end.0.saturating_sub(text.start.0))
    }

    /// The core opens at `first` if that is a thread.
    pub fn write_core(&mut self, path: &Path, first: Task, shared: &Shared) -> Result<WrittenCore> {
        let live = self.memory.target.live()?;
        let mut threads: Vec<_> = self.threads.iter().collect();
        threads.sort_by_key(|thread| (Task::Thread(thread.number) != first, thread.number));
        let notes = Notes {
            pid: self.pid(),
            name: self
                .threads
                .iter()
                .min_by_key(|thread| thread.number)
                .map(|it| it.name())
                .unwrap_or_default(),
            command_line: live.command_line(),
            threads: threads.iter().map(|thread| thread.record().map(Rc::new)).collect::<Result<_>>()?,
            auxiliary_vector: live.auxiliary_vector()?,
            files: live.mappings().into_iter().filter(|mapping| mapping.file.starts_with('/')).collect(),
            gpu_state: None,
        };
        let mut reported = 0;
        let on_progress = |done: u64, total| {
            if done >= reported + PROGRESS_STEP {
                reported = done;
                shared.emit(Event::Progress(Some(Progress { work: "Writing the core".into(), done, total })));
            }
            shared.check_cancelled()
        };
        let write =
            |gpu_state| core_file::write(path, &Notes { gpu_state, ..notes }, &self.memory, on_progress);
        let written = match &mut self.gpu {
            Some(gpu) => gpu.frozen(write),
            None => write(None),
        };
        shared.emit(Event::Progress(None));
        written
    }
}

/// The module whose first piece `start` maps, unless that is all of the file.
fn open_mapped(core: &Core, start: &Mapping, shared: &mut Shared) -> Result<Option<LoadedModule>> {
    let name = start.file.trim_end_matches(DELETED);
    let module = shared.files.open_library(&core.locate(name.as_ref())?)?;
    let bias = start.range.start.wrapping_sub(module.extent().start.0 / PAGE * PAGE);
    let is_loaded = start.range.end.wrapping_sub(bias) < module.extent().end.0;
    Ok(is_loaded.then(|| LoadedModule { module, bias, name: name.into() }))
}

/// On another machine, that may be every library.
fn warn_of_lacking(lacking: &[String], shared: &Shared) {
    let (named, rest) = lacking.split_at(lacking.len().min(MOST_WARNINGS));
    named.iter().for_each(|problem| shared.warn(format!("No symbols for {problem}.")));
    if !rest.is_empty() {
        shared.warn(format!(
            "No symbols for {} more; copy them here, and use \"set sysroot\" or \"set solib-search-path\".",
            rest.len()
        ));
    }
}
