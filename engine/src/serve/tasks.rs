//! Threads, waves and GPUs, with their stacks and registers.

use std::sync::Arc;

use anyhow::{Context, Result};
use wavebreak_api::request::*;
use wavebreak_api::*;
use wavebreak_inspect::{read_registers, saved_registers};

use crate::debugger::Debugger;
use crate::gpu::Gpu;
use crate::process::KnownStacks;

impl Serve<ListTasks> for Debugger {
    fn serve(&mut self, ListTasks { filter, window, with_frames }: ListTasks) -> Result<TaskList> {
        let Some(process) = &mut self.process else { return Ok(TaskList { tasks: Vec::new(), total: 0 }) };
        let running = self.run.is_some();
        if let Some(gpu) = process.gpu.as_mut().filter(|_| running && filter != TaskFilter::Threads) {
            gpu.refresh_waves()?;
        }
        let mut chosen = process.tasks();
        chosen.retain(|task| match &filter {
            TaskFilter::All => true,
            TaskFilter::Threads => !task.is_wave(),
            TaskFilter::Waves => task.is_wave(),
            TaskFilter::Numbers(ranges) => {
                ranges.iter().any(|&(first, last)| (first..=last).contains(&task.number()))
            }
        });
        let mut tasks = Vec::new();
        for &task in window.of(&chosen) {
            self.shared.check_cancelled()?;
            let mut info = process.describe_task(task, running)?;
            if with_frames && !running {
                info.frame = Some(process.describe_frame(info.focus, &mut self.shared.session)?);
            }
            tasks.push(info);
        }
        Ok(TaskList { tasks, total: chosen.len() })
    }
}

impl Debugger {
    fn gpu(&self) -> Option<&Gpu> {
        self.process.as_ref()?.gpu.as_ref()
    }
}

impl Serve<ListAgents> for Debugger {
    fn serve(&mut self, _: ListAgents) -> Result<Vec<AgentInfo>> {
        if let Some(problem) = self.shared.library.evident_problem() {
            self.shared.warn_once(problem.to_string());
        }
        self.gpu().map_or(Ok(Vec::new()), Gpu::agents)
    }
}

impl Serve<ListQueues> for Debugger {
    fn serve(&mut self, _: ListQueues) -> Result<Vec<QueueInfo>> {
        self.gpu().map_or(Ok(Vec::new()), Gpu::queues)
    }
}

impl Serve<ListDispatches> for Debugger {
    fn serve(&mut self, _: ListDispatches) -> Result<Vec<DispatchInfo>> {
        let Some(process) = &mut self.process else { return Ok(Vec::new()) };
        process.gpu.as_mut().map_or(Ok(Vec::new()), |gpu| gpu.dispatches(&process.modules))
    }
}

impl Serve<NameThread> for Debugger {
    fn serve(&mut self, NameThread { task, name }: NameThread) -> Result<()> {
        anyhow::ensure!(
            !task.is_wave(),
            "A wave goes by its kernel's name; only a host thread can be named."
        );
        self.stopped()?.0.threads.numbered(task.number())?.given_name = name;
        Ok(())
    }
}

impl Serve<Backtrace> for Debugger {
    fn serve(&mut self, Backtrace { focus, window, with_arguments }: Backtrace) -> Result<Stack> {
        let (process, shared) = self.stopped()?;
        let mut frames = Vec::new();
        for index in u32::try_from(window.first).unwrap_or(u32::MAX)..=u32::MAX {
            shared.check_cancelled()?;
            let focus = Focus { frame: FrameIndex(index), ..focus };
            frames.push(match process.try_frame(focus)? {
                Err(end) => return Ok(Stack { frames, end }),
                Ok(_) if frames.len() == window.limit => break,
                Ok(_) if with_arguments => process.describe_frame(focus, &mut shared.session)?,
                Ok(frame) => frame.describe(&process.modules),
            });
        }
        Ok(Stack { frames, end: StackEnd::More })
    }
}

impl Serve<Backtraces> for Debugger {
    fn serve(&mut self, Backtraces { focuses, limit }: Backtraces) -> Result<Vec<Option<Arc<Stack>>>> {
        let (process, shared) = self.stopped()?;
        let mut known = KnownStacks::default();
        let stack = |focus| {
            shared.check_cancelled()?;
            Ok(process.stack(focus, limit, &mut known, &mut shared.session).ok())
        };
        focuses.into_iter().map(stack).collect()
    }
}

impl Serve<ReadRegisters> for Debugger {
    fn serve(&mut self, ReadRegisters { focus }: ReadRegisters) -> Result<Vec<Register>> {
        let (process, _) = self.stopped()?;
        let (machine, frame) = (process.machine(focus.task)?, process.frame(focus)?);
        Ok(read_registers(&*machine, &process.modules, &frame))
    }
}

impl Serve<ListSavedRegisters> for Debugger {
    fn serve(&mut self, ListSavedRegisters { focus }: ListSavedRegisters) -> Result<Vec<(String, Address)>> {
        let (process, _) = self.stopped()?;
        let (machine, frame) = (process.machine(focus.task)?, process.frame(focus)?);
        Ok(saved_registers(&*machine, &process.modules, &frame))
    }
}

impl Serve<WriteRegister> for Debugger {
    fn serve(&mut self, WriteRegister { focus, name, offset, bytes }: WriteRegister) -> Result<()> {
        self.inspect(Some(focus), |context| {
            let register = context
                .machine
                .register_named(&name)
                .with_context(|| format!("Invalid register `{name}'"))?;
            let frame = context.frame.context("No frame selected.")?;
            let location = frame.register_location(context.machine, register);
            location.plus(offset as u64).write(&frame.view(context.machine), &bytes)
        })
    }
}
