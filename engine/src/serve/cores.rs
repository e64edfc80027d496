//! Opening and writing core files.

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::{OpenCore, Serve, WriteCore};
use wavebreak_api::{LaneMask, Opened, Origin, ProgramInfo, Task, WrittenCore};

use crate::core_file::Core;
use crate::debugger::Debugger;
use crate::process::Process;
use crate::run::Run;
use crate::shared::FIRST_PROCESS;

impl Serve<OpenCore> for Debugger {
    fn serve(&mut self, OpenCore { paths }: OpenCore) -> Result<Opened> {
        self.ensure_no_process()?;
        let core = Core::open(&paths, self.program.clone(), &self.shared.settings)?;
        let first = core.notes.threads.first().map(|thread| (thread.tid, thread.signal));
        let named = self.program_modules.program().cloned();
        let mut process = Process::open_core(FIRST_PROCESS, core, named.as_ref(), &mut self.shared)?;
        let program = self.program_of_core(&process)?;
        process.modules_changed(&mut self.shared);

        let thread = process.threads.iter().find(|thread| first.is_some_and(|(tid, _)| thread.has_id(tid)));
        let task = thread.map_or(process.tasks()[0], |thread| Task::Thread(thread.number));
        let focus = process.focus_on(task, LaneMask::default(), None);
        // The host only aborts in answer to a wave's fault, which is the thing to show.
        let signal =
            first.and_then(|(_, signal)| signal).filter(|_| !process.gpu.iter().any(|gpu| gpu.has_fault()));
        self.shared.emit(process.started());
        self.process = Some(process);
        self.start(Run::as_found(focus, signal));
        Ok(Opened { process: focus.process, program, paused_for: Default::default() })
    }
}

impl Debugger {
    /// The file that serves as the core's program, or else the one that there was.
    fn program_of_core(&mut self, process: &Process) -> Result<ProgramInfo> {
        let target = &process.memory.target;
        let located = target.locate(&target.program(), None).ok();
        if let Some((own, named)) =
            located.as_ref().zip(self.program.as_ref()).filter(|(own, named)| own != named)
        {
            self.shared.warn(format!(
                "{} is another build than the core's; using {}.",
                named.display(),
                own.display()
            ));
        }
        let Some(path) = located.or(self.program.clone()) else {
            return Ok(ProgramInfo { path: target.program(), ..Default::default() });
        };
        let module = self.shared.files.open(&path)?;
        self.adopt_program(path, module)
    }
}

impl Serve<WriteCore> for Debugger {
    fn serve(&mut self, WriteCore { focus, path }: WriteCore) -> Result<WrittenCore> {
        let (process, shared) = self.stopped()?;
        ensure!(process.origin != Origin::Core, "This is a core file already.");
        process
            .write_core(&path, focus.task, shared)
            .with_context(|| format!("Cannot write {}", path.display()))
    }
}
