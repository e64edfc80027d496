//! The stacks of many threads and waves. One that would come out as an earlier wave's did is not worked out again.

use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::{CodeAddress, DispatchId, Focus, FrameIndex, Lane, Stack, StackEnd};
use wavebreak_inspect::{CallStack, Context, Machine, Premises, Recorder, Session};

use super::Process;

/// The latest stack of each outset, with all that was read of its wave to describe it.
#[derive(Default)]
pub struct KnownStacks(FxHashMap<Outset, (Premises, Arc<Stack>)>);

/// What else a wave's stack depends on.
#[derive(PartialEq, Eq, Hash)]
struct Outset {
    pc: CodeAddress,
    dispatch: Option<DispatchId>,
    lane: Option<Lane>,
    hidden_calls: usize,
}

impl Process {
    /// The innermost `limit` frames, with their arguments.
    pub fn stack(
        &mut self,
        focus: Focus,
        limit: usize,
        known: &mut KnownStacks,
        session: &mut Session,
    ) -> Result<Arc<Stack>> {
        let (machine, hidden_calls) = (self.machine_in_lane(focus)?, self.hidden_calls(focus.task)?);
        let mut describe = |machine: &dyn Machine| {
            self.describe_stack(machine, focus, CallStack::new(focus.lane, hidden_calls), limit, session)
                .map(Arc::new)
        };
        let Some(wave) = machine.wave() else { return describe(&*machine) };
        let dispatch = wave.info.position.map(|position| position.dispatch);
        let outset = Outset { pc: machine.pc()?, dispatch, lane: focus.lane, hidden_calls };
        if let Some((_, stack)) = known.0.get(&outset).filter(|(premises, _)| premises.hold(&*machine)) {
            return Ok(Arc::clone(stack));
        }
        let recorder = Recorder::new(&*machine);
        let stack = describe(&recorder)?;
        known.0.insert(outset, (recorder.take(), Arc::clone(&stack)));
        Ok(stack)
    }

    fn describe_stack(
        &self,
        machine: &dyn Machine,
        focus: Focus,
        mut calls: CallStack,
        limit: usize,
        session: &mut Session,
    ) -> Result<Stack> {
        let (modules, mut frames) = (&self.modules, Vec::new());
        loop {
            let index = FrameIndex(frames.len() as u32);
            let Some(frame) = calls.frame(machine, modules, index) else {
                return Ok(Stack { frames, end: calls.end().unwrap_or(StackEnd::Outermost) });
            };
            if frames.len() == limit {
                return Ok(Stack { frames, end: StackEnd::More });
            }
            let focus = Some(Focus { frame: index, ..focus });
            frames.push(Context { machine, modules, frame: Some(&frame), focus, session }.describe_frame()?);
        }
    }
}
