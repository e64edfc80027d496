//! Follows forks and executions of other programs, as gdb's settings say.

use anyhow::Result;
use nix::sys::ptrace::detach;
use nix::unistd::Pid;
use wavebreak_api::{Event, Focus, Task};

use super::Runner;
use super::stepper::Awaiting;
use crate::host::thread::Fork;
use crate::memory::Memory;
use crate::process::Process;

impl Runner<'_> {
    pub(super) fn follow_fork(&mut self, parent: Pid, fork: Fork) -> Result<()> {
        let settings = &self.shared.settings;
        let follows_both = settings.follow_children;
        if settings.follow_fork_child && !follows_both {
            return self.switch_to_child(parent, fork);
        }
        // The parent of a vfork cannot go on while its child is held.
        let holds_child = settings.hold_forks && !fork.shares_memory;
        if fork.shares_memory {
            // The traps stay out until the child has done, so no other thread may run meanwhile.
            self.run.vforking.push(parent);
            self.process.threads.stop_all()?;
        }
        if let Ok(copy) = Memory::open(fork.child) {
            self.process.memory.clear_host_traps(&copy);
        }
        if follows_both && fork.shares_memory {
            self.process.threads.children.lend_memory_to(fork.child)?;
        } else if follows_both {
            self.process.threads.children.ready.push(fork.child);
        } else if holds_child {
            let child = self.adopt(fork.child)?;
            self.shared.held.push(child);
        } else {
            self.notice(format!("[Detaching after {} from child process {}]", fork.kind(), fork.child));
            // It may have been killed.
            let _ = detach(fork.child, None);
        }
        Ok(())
    }

    pub(super) fn end_vfork(&mut self, parent: Pid) {
        if self.run.vforking == [parent] {
            self.process.memory.restore_host_traps();
        }
        self.run.vforking.retain(|&other| other != parent);
    }

    /// Before a stop, which must find the traps back: only a parent that runs is told of its child's end.
    pub(super) fn resume_vforking_threads(&mut self) -> Result<()> {
        let pace = self.process.threads.usual_pace;
        let parents =
            self.process.threads.iter_mut().filter(|thread| self.run.vforking.contains(&thread.tid));
        parents
            .filter(|parent| !parent.is_running() && parent.halt.is_none())
            .try_for_each(|parent| parent.resume(pace))
    }

    fn switch_to_child(&mut self, forker: Pid, fork: Fork) -> Result<()> {
        let parent_pid = self.process.pid();
        let forker = Task::Thread(self.process.threads.get(forker)?.number);
        self.notice(format!(
            "[Attaching after process {parent_pid} {} to child process {}]",
            fork.kind(),
            fork.child
        ));
        self.process.hold(self.shared, Some(fork))?;

        let child = self.adopt(fork.child)?;
        let parent = std::mem::replace(self.process, child);
        self.shared.emit(self.process.started());
        if fork.shares_memory {
            self.process.vfork_parent = Some(Box::new(parent));
        } else {
            parent.leave_behind(self.shared)?;
        }
        self.process.activate(self.shared)?;

        let focus = Focus { process: self.process.id, task: self.process.tasks()[0], ..self.run.origin };
        self.run.origin = Focus { lane: None, ..focus };
        self.run.stepper.take_if(|stepper| stepper.focus.task != forker);
        if let Some(stepper) = &mut self.run.stepper {
            (stepper.focus.process, stepper.focus.task, stepper.awaiting) =
                (focus.process, focus.task, Awaiting::Decision);
        }
        Ok(())
    }

    fn adopt(&mut self, child: Pid) -> Result<Process> {
        let id = self.shared.next_process_id();
        self.notice(format!("[New inferior {id} (process {child})]"));
        let mut process = Process::new(id, child, self.process.shares_terminal, self.shared)?;
        process.origin = self.process.origin;
        Ok(process)
    }

    /// Returns the new program's path.
    pub(super) fn follow_exec(&mut self) -> Result<String> {
        (self.run.stepper, self.run.errand) = (None, None);
        self.run.vforking.clear();
        self.process.leave_memory(self.shared)?;
        self.process.drop_scoped_watchpoints(self.shared);
        if self.shared.settings.new_inferior_on_exec && !self.shared.settings.follow_children {
            self.process.id = self.shared.next_process_id();
            self.run.origin.process = self.process.id;
            self.notice(format!("[New inferior {}]", self.process.id));
            self.shared.emit(self.process.started());
        }
        self.process.load_image(self.shared)?;
        let program = self.process.program_name();
        if !self.shared.is_visiting {
            self.notice(format!("process {} is executing new program: {program}", self.process.pid()));
        }
        Ok(program)
    }

    pub(super) fn notice(&self, text: String) {
        self.shared.emit(Event::Notice(text));
    }
}
