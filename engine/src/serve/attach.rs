//! Taking up a process that somebody else has started.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use wavebreak_api::request::{Attach, Serve};
use wavebreak_api::{LaneMask, Opened, Origin};
use wavebreak_symbols::Module;

use crate::debugger::Debugger;
use crate::gpu::Gpu;
use crate::host::attach::{attachable, refusal};
use crate::process::Process;
use crate::run::Run;
use crate::shared::{FIRST_PROCESS, Shared};

const INHERITED_WAVES: &str = "A debugger has died while it had waves of this process stopped. They may not be \
                               where they should go on from, so do not trust the results of their dispatch.";

impl Serve<Attach> for Debugger {
    fn serve(&mut self, Attach { pid }: Attach) -> Result<Opened> {
        self.shared.announce_attach();
        self.ensure_no_process()?;
        let pid = attachable(pid)?;
        let mut process = Process::new(FIRST_PROCESS, pid, false, &self.shared).map_err(|_| refusal(pid))?;
        process.origin = Origin::Attached;
        let own = process.read_ahead(&mut self.shared)?;
        let module = self.choose_program(&process, own);
        let program = self.adopt_program(process.memory.target.program(), module)?;

        self.shared.statistics = Default::default();
        let since = Instant::now();
        let paused = pause(&mut process, &mut self.shared);
        self.shared.files.read_ahead.clear();
        if let Err(error) = paused {
            process.dismiss(&mut self.shared);
            self.relocate_breakpoints();
            return Err(error);
        }
        if process.gpu.as_ref().is_some_and(Gpu::has_waves_stopped_by_debugger) {
            self.shared.warn(INHERITED_WAVES);
        }
        self.shared.emit(process.started());
        let focus = process.focus_on(process.tasks()[0], LaneMask::default(), None);
        self.process = Some(process);
        self.start(Run::as_found(focus, None));
        Ok(Opened { process: focus.process, program, paused_for: since.elapsed() })
    }
}

impl Debugger {
    /// The user's file serves if it is the same build, since it may have the debug information.
    fn choose_program(&mut self, process: &Process, own: Arc<Module>) -> Arc<Module> {
        let Some(named) = self.program_modules.program().map(|loaded| Arc::clone(&loaded.module)) else {
            return own;
        };
        let is_same_build = named.build_id().is_some() && named.build_id() == own.build_id();
        if is_same_build && named.has_debug_info() && !own.has_debug_info() {
            self.shared.files.substitute(&own, Arc::clone(&named));
            return named;
        }
        if !is_same_build && named.bytes() != own.bytes() {
            let (pid, named) = (process.pid(), named.name());
            self.shared
                .warn(format!("{named} is not the build that process {pid} runs; using the process's own."));
        }
        own
    }
}

fn pause(process: &mut Process, shared: &mut Shared) -> Result<()> {
    process.threads.seize_all()?;
    ensure!(process.threads.iter().next().is_some(), "Process {} is ending.", process.pid());
    process.activate(shared)?;
    match process.take_in_waves(shared) {
        Err(error) if !process.threads.are_dying() => {
            shared.warn(format!("{error:#}"));
            process.give_up_gpu(shared);
            Ok(())
        }
        outcome => outcome,
    }
}
