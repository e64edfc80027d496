//! Finds the host frame that waits for a Fortran offloaded region, which knows what the GPU's code does not say.

use std::rc::Rc;

use wavebreak_api::{CodeAddress, SourceLine, TaskNumber};
use wavebreak_inspect::Launcher;
use wavebreak_symbols::Language;

use super::Process;

impl Process {
    /// Once for each dispatch. It stops the threads, which a run that is under way resumes by itself.
    pub(super) fn consult_launcher(&mut self, number: TaskNumber) -> Option<()> {
        let wave = self.gpu.as_ref()?.wave(number).ok()?;
        let (entry, launcher) = (wave.kernel_entry()?, wave.launcher()?);
        if launcher.get().is_some() {
            return None;
        }
        let found =
            self.fortran_directive_of(entry).and_then(|directive| self.read_launcher(number, &directive));
        self.gpu.as_ref()?.wave(number).ok()?.launcher()?.set(found.map(Rc::new)).ok()
    }

    fn fortran_directive_of(&self, kernel: CodeAddress) -> Option<SourceLine> {
        let loaded = self.modules.at(kernel)?;
        let region = loaded.region_at(kernel)?;
        (loaded.module.function_at(region.entry)?.language == Language::Fortran)
            .then(|| region.directive.clone())
    }

    fn read_launcher(&mut self, wave: TaskNumber, directive: &SourceLine) -> Option<Launcher> {
        self.threads.stop_all().ok()?;
        let mut waiting: Vec<_> =
            self.host_threads().into_iter().filter_map(|thread| self.own_frame(thread)).collect();
        waiting.retain(|own| {
            own.calls_runtime
                && self.frame(own.focus).is_ok_and(|frame| frame.source().as_ref() == Some(directive))
        });
        // With several, each may have launched it with other arrays.
        let [only] = waiting[..] else { return None };
        let (thread, frame) = (self.machine(only.focus.task).ok()?, self.frame(only.focus).ok()?);
        let wave = self.gpu.as_ref()?.machine(wave, &self.modules).ok()?;
        Some(Launcher::read(&*thread, &frame, &wave, &self.modules))
    }
}
