//! Several processes, and changing the course of one by force.

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::*;
use wavebreak_api::{
    Event, Failure, Focus, FrameIndex, FrameKind, MemberKind, ProcessDetails, ProcessInfo, RegisterGroup,
    Reply, Survey, TaskInfo,
};
use wavebreak_inspect::RegisterId;

use crate::debugger::Debugger;
use crate::process::Process;

impl Serve<ListProcesses> for Debugger {
    fn serve(&mut self, _: ListProcesses) -> Result<Vec<ProcessInfo>> {
        let describe = |process: &Process| ProcessInfo {
            id: process.id,
            pid: process.pid(),
            program: process.memory.target.program(),
        };
        let mut processes: Vec<_> = self.family_processes().chain(&self.shared.held).map(describe).collect();
        processes.sort_by_key(|process| process.id);
        Ok(processes)
    }
}

impl Serve<DescribeProcess> for Debugger {
    fn serve(&mut self, DescribeProcess { process: id }: DescribeProcess) -> Result<ProcessDetails> {
        let process = self.family_processes().chain(&self.shared.held).find(|process| process.id == id);
        Ok(process.ok_or(Failure::NoProcess)?.memory.target.details())
    }
}

impl Serve<SelectProcess> for Debugger {
    fn serve(&mut self, SelectProcess { process: id }: SelectProcess) -> Result<TaskInfo> {
        ensure!(self.run.is_none(), Failure::Running);
        if self.process.as_ref().is_none_or(|current| current.id != id) && !self.turn_to(id) {
            let index = self.shared.held.iter().position(|held| held.id == id);
            let index = index.with_context(|| format!("Inferior ID {id} not known."))?;
            self.process.as_mut().map_or(Ok(()), |current| current.hold(&mut self.shared, None))?;
            let chosen = self.shared.held.remove(index);
            self.shared.emit(Event::Started { process: id, pid: chosen.pid() });
            self.shared.held.extend(self.process.replace(chosen));
        }
        let (process, shared) = self.stopped()?;
        process.activate(shared)?;
        let task = *process.tasks().first().context("That process has ended.")?;
        let info = process.describe_task(task, false)?;
        Ok(TaskInfo { frame: Some(process.describe_frame(info.focus, &mut shared.session)?), ..info })
    }
}

impl Serve<AskEach> for Debugger {
    fn serve(&mut self, AskEach { request }: AskEach) -> Result<Survey<Reply>> {
        let mut ids: Vec<_> = self.family_processes().map(|process| process.id).collect();
        ensure!(!ids.is_empty(), Failure::NoProcess);
        ids.sort();
        let answers = ids.into_iter().filter_map(|id| {
            let answer = self.visit(id, |debugger| request.clone().dispatch(debugger))?;
            Some((id.0, answer.map_err(Failure::from)))
        });
        Ok(Survey { kind: MemberKind::Inferior, answers: answers.collect() })
    }
}

impl Serve<AskProcess> for Debugger {
    fn serve(&mut self, AskProcess { process, request }: AskProcess) -> Result<Reply> {
        let answer = self.visit(process, |debugger| request.dispatch(debugger));
        answer.with_context(|| format!("Inferior ID {process} not known."))?
    }
}

impl Serve<Detach> for Debugger {
    fn serve(&mut self, Detach { process: id }: Detach) -> Result<()> {
        ensure!(self.process.as_ref().is_some_and(|own| own.id == id), Failure::NoProcess);
        self.detach()
    }
}

impl Serve<ForceReturn> for Debugger {
    fn serve(&mut self, ForceReturn { focus, value }: ForceReturn) -> Result<()> {
        ensure!(
            !focus.task.is_wave(),
            "A wave cannot be made to return, since its other lanes would have to as well."
        );
        let (process, _) = self.stopped()?;
        ensure!(
            process.frame(focus)?.kind != FrameKind::Inlined,
            "Can not force return from an inlined function."
        );
        let caller = process.frame(Focus { frame: FrameIndex(focus.frame.0 + 1), ..focus });
        let caller = caller.ok().context("The outermost frame has nowhere to return to.")?;
        self.inspect(Some(focus), |context| {
            // Everything is worked out before anything is changed.
            let mut writes = Vec::new();
            let machine = context.machine;
            for (index, register) in machine.registers().iter().enumerate() {
                let mut bytes = vec![0; register.size];
                let location = caller.register_location(machine, RegisterId(index));
                if register.group == RegisterGroup::General
                    && location.read(&caller.view(machine), &mut bytes).is_ok()
                {
                    writes.push((RegisterId(index), bytes));
                }
            }
            writes
                .extend(value.map(|text| context.return_registers(&text)).transpose()?.into_iter().flatten());
            writes.iter().try_for_each(|(register, bytes)| machine.write_register(*register, 0, bytes))
        })
    }
}
