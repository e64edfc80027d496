//! The frames of one thread or lane, unwound as far as they are asked for.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavebreak_api::{CodeAddress, FrameIndex, Lane, StackEnd};
use wavebreak_symbols::ModuleMap;

use super::activation::Activation;
use super::code::Code;
use super::folding::is_folded;
use super::{LaneView, StackFrame};
use crate::Machine;

/// Four times what the usual 8 MiB of stack can hold.
const MOST_FRAMES: usize = 1 << 21;

/// Holds for as long as the thread or wave neither runs nor is changed.
pub struct CallStack {
    lane: Option<Lane>,
    hidden_inline_frames: usize,
    frames: Vec<Rc<StackFrame>>,
    /// The outermost so far, which may have been folded away.
    last: Option<Rc<Activation>>,
    unwound: usize,
    end: Option<StackEnd>,
    /// A deep stack is the same few calls over and over.
    code: FxHashMap<(CodeAddress, bool), Rc<Code>>,
}

impl CallStack {
    /// Leaves out that many of the innermost inlined calls, as gdb does with those that begin at the pc.
    pub fn new(lane: Option<Lane>, hidden_inline_frames: usize) -> CallStack {
        CallStack {
            lane,
            hidden_inline_frames,
            frames: Vec::new(),
            last: None,
            unwound: 0,
            end: None,
            code: FxHashMap::default(),
        }
    }

    /// Starts afresh as another lane of the wave, with what has been learnt of the code.
    pub fn turn_to(&mut self, lane: Lane) {
        let code = std::mem::take(&mut self.code);
        *self = CallStack { code, ..CallStack::new(Some(lane), self.hidden_inline_frames) };
    }

    pub fn frame(
        &mut self,
        machine: &dyn Machine,
        modules: &ModuleMap,
        index: FrameIndex,
    ) -> Option<Rc<StackFrame>> {
        let index = index.0 as usize;
        while self.frames.len() <= index && self.end.is_none() {
            match self.next_activation(machine, modules) {
                Ok(activation) => self.push(&activation),
                Err(end) => self.end = Some(end),
            }
        }
        self.frames.get(index).cloned()
    }

    /// Why there are no more frames, once one too many has been asked for.
    pub fn end(&self) -> Option<StackEnd> {
        self.end.clone()
    }

    fn next_activation(
        &mut self,
        machine: &dyn Machine,
        modules: &ModuleMap,
    ) -> Result<Rc<Activation>, StackEnd> {
        let view = LaneView { machine, lane: self.lane };
        let mut code_at = |pc, is_calling| {
            let look_up = || Rc::new(Code::at(machine, modules, pc, is_calling));
            self.code.entry((pc, is_calling)).or_insert_with(look_up).clone()
        };
        match &self.last {
            None => {
                let pc = machine.pc().map_err(|error| StackEnd::Stopped(error.to_string()))?;
                Ok(Activation::new(view, pc, false, code_at(pc, false), None))
            }
            Some(callee) if callee.code.is_main || callee.code.is_kernel_body => Err(StackEnd::Outermost),
            Some(_) if self.unwound >= MOST_FRAMES => {
                Err(StackEnd::Stopped(format!("more than {MOST_FRAMES} frames (corrupt stack?)")))
            }
            Some(callee) => callee.logical_caller(view, modules, &mut code_at),
        }
    }

    fn push(&mut self, activation: &Rc<Activation>) {
        let inlined = activation.code.inlined.len();
        let hidden = if self.frames.is_empty() { self.hidden_inline_frames.min(inlined) } else { 0 };
        for inline_level in hidden..=inlined {
            let index = FrameIndex(self.frames.len() as u32);
            let frame = StackFrame::new(activation.clone(), index, self.lane, inline_level);
            if !self.frames.last().is_some_and(|callee| is_folded(&frame, callee)) {
                self.frames.push(Rc::new(frame));
            }
        }
        self.last = Some(activation.clone());
        self.unwound += 1;
    }
}
