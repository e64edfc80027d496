//! Loading, starting, resuming and ending the program.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::*;
use wavebreak_api::{Event, Failure, LaneMask, Origin, ProcessId, ProgramInfo, Settings};
use wavebreak_symbols::{LoadedModule, Module, ModuleMap};

use crate::debugger::Debugger;
use crate::host::launch::launch;
use crate::process::Process;
use crate::run::Run;
use crate::run_time_builds::arrange_debug_information;
use crate::shared::FIRST_PROCESS;
use crate::skip::Skips;

/// This much compressed debug information would hold up the prompt for a tenth of a second.
const SLOW_TO_UNPACK: u64 = 8 << 20;

impl Serve<LoadProgram> for Debugger {
    fn serve(&mut self, LoadProgram { path }: LoadProgram) -> Result<ProgramInfo> {
        ensure!(self.process.is_none(), "A program is being debugged already; \"kill\" it first.");
        let path = find_program(path);
        let module = self.open_program(&path)?;
        self.adopt_program(std::path::absolute(path)?, module)
    }
}

/// As gdb does, looks for a bare name in `PATH` if it is not here.
pub fn find_program(path: PathBuf) -> PathBuf {
    if path.exists() || path.components().count() != 1 {
        return path;
    }
    let search = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&search)
        .map(|directory| directory.join(&path))
        .find(|found| found.is_file())
        .unwrap_or(path)
}

/// What a script's first line names.
fn interpreter_of(path: &Path) -> Option<PathBuf> {
    /// The kernel reads no further.
    const LONGEST_LINE: u64 = 256;

    let mut start = Vec::new();
    File::open(path.is_file().then_some(path)?).ok()?.take(LONGEST_LINE).read_to_end(&mut start).ok()?;
    let name = start.strip_prefix(b"#!")?.trim_ascii_start().split(u8::is_ascii_whitespace).next()?;
    Some(OsStr::from_bytes(name).into())
}

impl Debugger {
    pub(super) fn adopt_program(&mut self, path: PathBuf, module: Arc<Module>) -> Result<ProgramInfo> {
        if self.shared.files.could_fetch(&module) {
            self.shared.files.background.fetch_now(&module, || self.shared.check_cancelled())?;
        }
        self.take_program(&path, Arc::clone(&module));

        let objects = module.embedded_code_objects().iter();
        let mut gpu_architectures: Vec<String> =
            objects.filter_map(|object| Some(object.gpu_architecture()?.into())).collect();
        gpu_architectures.sort();
        gpu_architectures.dedup();
        let (size, is_packed) = module.debug_info_size();
        let main = (!is_packed || size < SLOW_TO_UNPACK).then(|| module.main_line()).flatten();
        let fortran_main = module.fortran_main().map(|symbol| symbol.linkage_name);
        Ok(ProgramInfo {
            path,
            has_debug_info: module.has_debug_info(),
            main,
            fortran_main,
            gpu_architectures,
        })
    }

    /// For a script whose children are followed, that is its interpreter.
    fn open_program(&mut self, path: &Path) -> Result<Arc<Module>> {
        let interpreter = self.shared.settings.follow_children.then(|| interpreter_of(path)).flatten();
        self.shared.files.open(interpreter.as_deref().unwrap_or(path))
    }

    fn take_program(&mut self, path: &Path, module: Arc<Module>) {
        self.program = Some(path.into());
        self.shared.files.background.index(&module);
        self.shared.diagnose_program(&module);
        self.program_modules = ModuleMap::default();
        self.program_modules.insert(LoadedModule { module, bias: 0, name: path.display().to_string() });
        self.relocate_breakpoints();
    }

    pub(super) fn start(&mut self, run: Run) {
        self.family.may_run = run.frees_host();
        self.run = Some(run);
        self.process.iter().for_each(|process| self.shared.emit(Event::Running { process: process.id }));
    }
}

impl Serve<Launch> for Debugger {
    fn serve(&mut self, Launch { mut spec }: Launch) -> Result<ProcessId> {
        let path = self
            .program
            .clone()
            .context("No executable file specified.\nUse the \"file\" or \"exec-file\" command.")?;
        let module = self.open_program(&path)?;
        ensure!(
            !module.is_gpu_code(),
            "{} is a GPU code object; run the program that loads it.",
            path.display()
        );
        self.dismiss_all();
        if !self.program_modules.iter().any(|loaded| Arc::ptr_eq(&loaded.module, &module)) {
            self.shared.emit(Event::Notice(format!("`{}' has changed; re-reading symbols.", path.display())));
            self.take_program(&path, module);
        }
        if let Some(problem) = self.shared.library.evident_problem() {
            self.shared.warn_once(problem.to_string());
        }
        self.program_modules
            .program()
            .into_iter()
            .for_each(|program| self.shared.diagnose_launch(&program.module));
        self.shared.breakpoints.iter_mut().for_each(|(_, entry)| entry.hits = 0);
        let has_breakpoints = self.shared.breakpoints.iter().any(|(_, entry)| entry.spec.enabled);
        self.shared.statistics = Default::default();
        self.shared.run_time_sources =
            arrange_debug_information(&mut spec, self.shared.settings.kernel_builds, has_breakpoints);

        let pid = launch(&path, &spec, || self.shared.check_cancelled())?;
        let process =
            self.process.insert(Process::new(FIRST_PROCESS, pid, spec.terminal.is_none(), &self.shared)?);
        if spec.job.is_some() {
            (process.origin, process.shares_terminal) = (Origin::Attached, false);
        }
        self.shared.emit(process.started());
        if let Err(error) = process.activate(&mut self.shared) {
            self.kill();
            return Err(error);
        }
        let focus = process.focus_on(process.tasks()[0], LaneMask::default(), None);
        self.start(Run::from_entry(focus, spec.stop_at_entry));
        Ok(FIRST_PROCESS)
    }
}

impl Serve<Resume> for Debugger {
    fn serve(&mut self, Resume { focus, motion }: Resume) -> Result<()> {
        self.diagnose_motion(focus, &motion);
        let (process, shared) = self.stopped()?;
        let run = Run::begin(process, shared, focus, motion)?;
        self.start(run);
        Ok(())
    }
}

impl Serve<Interrupt> for Debugger {
    fn serve(&mut self, _: Interrupt) -> Result<()> {
        self.run.iter_mut().for_each(Run::interrupt);
        Ok(())
    }
}

impl Serve<Kill> for Debugger {
    fn serve(&mut self, Kill { process }: Kill) -> Result<()> {
        ensure!(self.process.as_ref().is_some_and(|own| own.id == process), Failure::NoProcess);
        self.process.iter().try_for_each(|own| own.memory.target.live().map(drop))?;
        self.kill();
        Ok(())
    }
}

impl Serve<GetSettings> for Debugger {
    fn serve(&mut self, _: GetSettings) -> Result<Settings> {
        Ok(self.shared.settings.clone())
    }
}

impl Serve<SetSettings> for Debugger {
    fn serve(&mut self, SetSettings { settings }: SetSettings) -> Result<()> {
        self.shared.skips = Skips::compile(&settings.skips)?;
        self.shared.session.hides_addresses = settings.hide_addresses;
        self.shared.session.language = settings.language;
        let earlier = std::mem::replace(&mut self.shared.settings, settings);
        if earlier.debug_files != self.shared.settings.debug_files {
            self.shared.files.search_in(&self.shared.settings.debug_files);
            if let Some(path) = self.program.clone().filter(|_| self.process.is_none()) {
                let module = self.open_program(&path)?;
                self.take_program(&path, module);
            }
        }
        self.process.iter().for_each(|process| process.watch_launches(&mut self.shared));
        if let Ok((process, shared)) = self.stopped() {
            process.tend_calls(shared, None)?;
        }
        match &mut self.process {
            Some(process) if earlier.precision != self.shared.settings.precision => {
                process.apply_precision(&mut self.shared)
            }
            _ => Ok(()),
        }
    }
}
