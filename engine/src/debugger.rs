//! Everything that the engine's thread owns, and the life of a process within it.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Result, ensure};
use wavebreak_api::{Event, Exit, Failure, Focus, Origin, Stop};
use wavebreak_inspect::{Context, Machine};
use wavebreak_symbols::ModuleMap;

use crate::code::Code;
use crate::family::Family;
use crate::host::mailbox;
use crate::host::threads::MANY_THREADS;
use crate::process::Process;
use crate::run::{Run, Runner};
use crate::shared::Shared;
use crate::taskless::Taskless;

pub struct Debugger {
    pub shared: Shared,
    pub program: Option<PathBuf>,
    /// The program at its file's own addresses, for use while there is no process.
    pub program_modules: ModuleMap,
    pub process: Option<Process>,
    /// Present from `Event::Running` until the stop or the exit.
    pub run: Option<Run>,
    pub family: Family,
}

impl Debugger {
    pub fn new(shared: Shared) -> Debugger {
        Debugger {
            shared,
            program: None,
            program_modules: ModuleMap::default(),
            process: None,
            run: None,
            family: Family::default(),
        }
    }

    pub fn modules(&self) -> &ModuleMap {
        self.process.as_ref().map_or(&self.program_modules, |process| &process.modules)
    }

    /// The process, if there is one and it is stopped.
    pub fn stopped(&mut self) -> Result<(&mut Process, &mut Shared)> {
        ensure!(self.run.is_none(), Failure::Running);
        Ok((self.process.as_mut().ok_or(Failure::NoProcess)?, &mut self.shared))
    }

    pub fn ensure_no_process(&self) -> Result<()> {
        ensure!(
            self.process.is_none(),
            "A program is being debugged already; \"detach\" or \"kill\" it first."
        );
        Ok(())
    }

    /// Whether it is cheap to ask the kernel for news of any thread.
    pub fn has_few_threads(&self) -> bool {
        self.family_processes().map(|process| process.threads.count()).sum::<usize>() <= MANY_THREADS
    }

    /// When `advance` must be called even if nothing happens.
    pub fn deadline(&self) -> Option<Instant> {
        let mail = mailbox::take_new_mail().then(Instant::now);
        [self.run.as_ref().and_then(Run::deadline), self.family.deadline(), mail].into_iter().flatten().min()
    }

    /// Deals with whatever the processes have done, and moves their runs on.
    pub fn advance(&mut self) -> Result<()> {
        self.use_fetched_debug_info();
        let own = self.advance_process()?;
        if let Some(stop) = self.advance_family(own) {
            self.report_warnings();
            self.diagnose_stop(&stop);
            self.shared.emit(Event::Stopped(Box::new(stop)));
        }
        Ok(())
    }

    pub fn advance_process(&mut self) -> Result<Option<Stop>> {
        let Some(process) = &mut self.process else { return Ok(None) };
        let outcome = match &mut self.run {
            Some(run) => Runner { process, shared: &mut self.shared, run }.advance(),
            None => process.collect(&mut self.shared).map(|()| None),
        };
        if process.threads.exit.is_some() {
            self.bury();
            return Ok(None);
        }
        self.adopt_children();
        let stop = outcome?.inspect(|_| self.run = None);
        self.heed_library_failure();
        Ok(stop)
    }

    /// After a fatal error the debug library is good for nothing but letting go. Returns whether that was done.
    pub fn heed_library_failure(&mut self) -> bool {
        let Some((failure, process)) = self.shared.library.take_failure().zip(self.process.as_mut()) else {
            return false;
        };
        // What can still be read of a core file does no harm.
        if process.gpu.is_none() || process.origin == Origin::Core || process.threads.are_dying() {
            return false;
        }
        self.shared.warn(failure.to_string());
        self.run.as_mut().map(Run::abandon);
        process.give_up_gpu(&mut self.shared);
        if self.run.is_none() {
            let own = process.host_frame().map(|own| own.focus);
            let first = || Some(process.focus_on(*process.tasks().first()?, Default::default(), None));
            own.or_else(first).into_iter().for_each(|host| self.shared.emit(Event::WavesLost { host }));
        }
        true
    }

    /// After a failure in mid-run, the user still gets a stop or an exit, and with it the prompt.
    pub fn recover(&mut self, error: &anyhow::Error) {
        if self.heed_library_failure() {
            return;
        }
        let Some(process) = &mut self.process else { return };
        // Most failures of ptrace and the debug library mean that the process is being killed.
        if process.threads.are_dying() {
            if process.threads.await_successor() {
                return self.run.iter_mut().for_each(Run::carry_on);
            }
            return self.bury();
        }
        self.shared.warn(format!("{error:#}"));
        let failures = self.run.as_mut().map(Run::abandon);
        if failures != Some(1) && process.gpu.is_some() {
            process.give_up_gpu(&mut self.shared);
        } else if failures.is_some_and(|failures| failures > 3) {
            self.shared.warn("The program cannot be stopped, and so is given up.");
            self.dismiss();
        }
    }

    /// Kills the process, and the children that are followed.
    pub fn kill(&mut self) {
        let _ = self.part_with_relatives(|relative| {
            relative.kill_process();
            Ok(())
        });
        self.kill_process();
        mailbox::kill_unclaimed();
    }

    fn kill_process(&mut self) {
        if let Some(process) = &mut self.process {
            process.threads.kill();
            self.bury();
        }
    }

    /// Ends the processes that we started, held ones too, and lets the others go.
    pub fn dismiss_all(&mut self) {
        self.dismiss();
        std::mem::take(&mut self.shared.held)
            .into_iter()
            .for_each(|process| process.dismiss(&mut self.shared));
    }

    /// As [`Process::dismiss`], for the current process and its relatives, and tells the front end.
    fn dismiss(&mut self) {
        if self.process.as_ref().is_none_or(Process::is_ours_to_end) {
            self.kill();
        } else if let Err(error) = self.detach() {
            self.shared.warn(format!("{error:#}"));
        }
    }

    /// Lets the process go, and the children that are followed.
    pub fn detach(&mut self) -> Result<()> {
        self.adopt_last_children();
        self.part_with_relatives(Debugger::detach_process).and(self.detach_process())
    }

    fn adopt_last_children(&mut self) {
        self.process.iter_mut().for_each(|process| process.threads.children.await_borrowers());
        self.adopt_children();
    }

    fn detach_process(&mut self) -> Result<()> {
        if self.process.as_mut().is_some_and(|process| process.threads.stop_or_end()) {
            self.bury();
            return Ok(());
        }
        self.adopt_last_children();
        let process = self.process.take().ok_or(Failure::NoProcess)?;
        self.run = None;
        let (id, pid) = (process.id, process.pid());
        let outcome = process.detach(&mut self.shared);
        self.announce_end(id, pid, Exit::Detached);
        outcome
    }

    fn bury(&mut self) {
        self.adopt_last_children();
        self.run = None;
        let Some(mut process) = self.process.take() else { return };
        process.report_thread_changes(&self.shared);
        process.end_calls(&mut self.shared);
        process.drop_scoped_watchpoints(&mut self.shared);
        if let Err(error) = process.leave_memory(&mut self.shared) {
            self.shared.warn(format!("{error:#}"));
        }
        let (id, pid, exit) = (process.id, process.pid(), process.threads.exit.unwrap_or(Exit::Killed));
        drop(process);
        // The library complains of detaching from a process that is gone.
        self.shared.library.take_warnings();
        self.announce_end(id, pid, exit);
    }

    /// For when the modules have changed without a process.
    pub fn relocate_breakpoints(&mut self) {
        crate::process::relocate_breakpoints(&mut self.shared, &self.program_modules, None);
        self.shared.emit(Event::ModulesChanged);
    }

    /// Debug information that came from debuginfod while the program ran waits for its next stop.
    fn use_fetched_debug_info(&mut self) {
        if self.run.is_none() && self.shared.files.background.take_fetched() {
            let locators = self.shared.breakpoints.iter_mut().filter_map(|(_, entry)| entry.locator.as_mut());
            locators.for_each(|locator| locator.forget_searches());
            self.process.iter_mut().for_each(|process| process.modules_changed(&mut self.shared));
        }
    }

    pub fn report_warnings(&self) {
        let of_symbols = self.modules().iter().flat_map(|loaded| loaded.module.take_warnings());
        of_symbols.chain(self.shared.library.take_warnings()).for_each(|warning| self.shared.warn(warning));
    }

    /// The focused task or, with no focus, whatever memory there is.
    pub fn machine(&mut self, focus: Option<Focus>) -> Result<Rc<dyn Machine>> {
        if let Some(focus) = focus {
            return self.stopped()?.0.machine(focus.task);
        }
        let memory = self.process.as_ref().map(|process| Rc::clone(&process.memory));
        if let Some(memory) = memory.as_ref().filter(|_| self.run.is_some()) {
            memory.forget();
        }
        Ok(Rc::new(Taskless { modules: self.modules().clone(), memory }))
    }

    /// Runs `work` in the scope of the focused frame.
    pub fn inspect<T>(
        &mut self,
        focus: Option<Focus>,
        work: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        let outcome = match focus {
            Some(focus) => {
                let (process, shared) = self.stopped()?;
                process.inspect(focus, &mut shared.session, work)
            }
            None => {
                let machine = self.machine(None)?;
                let modules = self.process.as_ref().map_or(&self.program_modules, |process| &process.modules);
                work(&mut Context {
                    machine: &*machine,
                    modules,
                    frame: None,
                    focus,
                    session: &mut self.shared.session,
                })
            }
        };
        self.report_modification();
        outcome
    }

    pub fn with_code<T>(
        &mut self,
        focus: Option<Focus>,
        work: impl FnOnce(&Code, &Shared) -> Result<T>,
    ) -> Result<T> {
        let machine = self.machine(None)?;
        let task = self.process.as_ref().zip(focus);
        let usual_architecture = task.and_then(|(process, focus)| process.architecture(focus.task));
        work(
            &Code { modules: self.modules(), machine, library: &self.shared.library, usual_architecture },
            &self.shared,
        )
    }

    /// Call after anything that may have written to the program.
    pub fn report_modification(&mut self) {
        if let Some(process) = self.process.as_mut().filter(|process| process.memory.take_changed()) {
            process.forget();
            let epoch = self.shared.next_epoch();
            self.shared.emit(Event::Modified { epoch });
        }
    }
}

impl Drop for Debugger {
    /// However the engine's thread ends, an attached job must not be left with our traps in it.
    fn drop(&mut self) {
        self.dismiss_all();
    }
}
