//! One step by source line.
//!
//! The step ends at the start of a statement on another line, in the same frame or an outer one,
//! where the focused lane is active. That last clause skips the branches which the lane does not
//! take. Activity is sampled only at statements, since prologues and spills borrow the mask.
//!
//! To get there, it follows the control flow from the pc through all instructions that cannot end
//! the step, and runs to the first ones that can.

use rustc_hash::FxHashSet;
use wavebreak_api::{CodeAddress, SourceLine, StepUnit};
use wavebreak_inspect::FrameId;

use super::{Action, Arrival, CodeKind, InlinedCall, Position, RegionSites, View, Wish, arrive};
use crate::instruction::Flow;

/// Past so many instructions the search stops, and goes on from wherever the task gets to.
const MOST_EXPLORED: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Over,
    Into,
    /// Over, and not to anything before this address.
    Forward(CodeAddress),
    OutOfInlinedCall,
}

pub struct LineStep {
    mode: Mode,
    frame: FrameId,
    function: Option<CodeAddress>,
    /// The inlined calls that the step began within, outermost first.
    calls: Vec<InlinedCall>,
    line: Option<SourceLine>,
    /// The body of a function that has been entered.
    body: Option<CodeAddress>,
    region: Box<RegionSites>,
    /// It has left the part of an offloaded region that it began in.
    is_roaming: bool,
}

#[derive(PartialEq)]
enum Verdict {
    Pass,
    /// The middle of another line, which the step goes on through as if it had begun there.
    Adopt {
        depth: usize,
    },
    Stop {
        depth: usize,
    },
    OtherFunction,
}

impl LineStep {
    pub fn begin(view: &dyn View, unit: StepUnit, hidden_calls: usize) -> (LineStep, Wish) {
        let mode = match unit {
            StepUnit::LineInto => Mode::Into,
            StepUnit::LineForward => Mode::Forward(view.pc()),
            _ => Mode::Over,
        };
        let position = view.position(view.pc());
        let depth = position.calls.len().saturating_sub(hidden_calls);
        let step = LineStep::at(view, &position, mode, depth);
        let wish = if mode == Mode::Into && position.calls.get(depth).is_some_and(|call| !call.skipped) {
            stop_at_depth(&position, depth + 1)
        } else if matches!(position.kind, CodeKind::WithoutLines | CodeKind::Trampoline) {
            leave_function(view)
        } else {
            step.move_on(view)
        };
        (step, wish)
    }

    pub fn out_of_inlined_call(view: &dyn View, depth: usize) -> LineStep {
        let position = view.position(view.pc());
        let mut step = LineStep::at(view, &position, Mode::OutOfInlinedCall, depth.min(position.calls.len()));
        // Returning from a call that ended the inlined one has left it already.
        if depth > position.calls.len() {
            step.body = Some(view.pc());
        }
        step
    }

    fn at(view: &dyn View, position: &Position, mode: Mode, depth: usize) -> LineStep {
        LineStep {
            mode,
            frame: view.frame(),
            function: position.function,
            calls: position.calls[..depth].to_vec(),
            line: position.line_at_depth(depth).cloned(),
            body: None,
            region: match mode {
                Mode::OutOfInlinedCall => Box::default(),
                _ => Box::new(view.region_sites(mode == Mode::Into)),
            },
            is_roaming: false,
        }
    }

    pub fn on_stop(&mut self, view: &dyn View) -> Wish {
        let pc = view.pc();
        if self.body.take() == Some(pc) {
            return arrive(view);
        }
        if self.region.crossings.contains(&pc) && view.is_active() {
            return arrive(view);
        }
        let position = view.position(pc);
        if self.is_roaming || self.region.crossings.contains(&pc) {
            return self.roam(view, &position);
        }
        let frame = view.frame();
        let verdict = self.judge(pc, &position);
        // A tail call leaves the stack as deep as it was.
        let jumped_away = verdict == Verdict::OtherFunction
            && (position.function == Some(pc) || position.kind == CodeKind::Trampoline);
        if frame.is_inner_to(self.frame) || jumped_away {
            return self.in_callee(view, &position);
        }
        if verdict == Verdict::OtherFunction || self.frame.is_inner_to(frame) {
            return match self.region.is_inside() {
                true => self.roam(view, &position),
                false => self.in_caller(view, &position),
            };
        }
        match verdict {
            Verdict::Stop { depth } if view.is_active() => return stop_at_depth(&position, depth),
            Verdict::Adopt { depth } => *self = LineStep::at(view, &position, self.mode, depth),
            _ => {}
        }
        self.move_on(view)
    }

    fn roam(&mut self, view: &dyn View, position: &Position) -> Wish {
        self.is_roaming = true;
        match self.region.exit {
            Some(exit) if exit.has_happened(view) => self.in_caller(view, position),
            _ => self.region.roam(view),
        }
    }

    fn in_callee(&mut self, view: &dyn View, position: &Position) -> Wish {
        let pc = view.pc();
        match position.kind {
            _ if self.mode != Mode::Into || !view.is_active() => leave_function(view),
            CodeKind::Trampoline => match view.instruction(pc) {
                Some((size, Flow::Call(_))) => Wish::Act(Action::RunTo(vec![pc.plus(size)])),
                _ => Wish::Act(Action::Step),
            },
            CodeKind::WithLines if position.function == Some(pc) => {
                let body = view.after_prologue(pc);
                if body == pc {
                    return arrive(view);
                }
                self.body = Some(body);
                // Optimised code may return without passing the end of its prologue.
                Wish::Act(Action::RunTo(
                    [body].into_iter().chain(view.caller().map(|to| to.address)).collect(),
                ))
            }
            _ => leave_function(view),
        }
    }

    fn in_caller(&mut self, view: &dyn View, position: &Position) -> Wish {
        if position.kind == CodeKind::WithoutLines || self.mode == Mode::OutOfInlinedCall {
            return arrive(view);
        }
        let entered = position.calls.len() - position.calls_beginning();
        let depth = position.depth_entered();
        if position.kind == CodeKind::Skipped && view.caller().is_some() {
            return leave_function(view);
        }
        if position.starts_statement && depth == entered && position.line.is_some() && view.is_active() {
            return arrive(view);
        }
        let mode = if let Mode::Forward(_) = self.mode { Mode::Over } else { self.mode };
        *self = LineStep::at(view, position, mode, depth);
        self.move_on(view)
    }

    /// What arriving at an instruction of this frame would mean.
    fn judge(&self, address: CodeAddress, position: &Position) -> Verdict {
        if position.function != self.function {
            return Verdict::OtherFunction;
        }
        let same = |(ours, theirs): &(&InlinedCall, &InlinedCall)| {
            ours.entry == theirs.entry && ours.call_site == theirs.call_site
        };
        let depth = self.calls.iter().zip(&position.calls).take_while(same).count();
        let left_call = depth < self.calls.len();
        let Some(line) = position.line_at_depth(depth) else { return Verdict::Pass };
        let is_new = left_call || self.line.as_ref() != Some(line);
        match (self.mode, position.calls.get(depth)) {
            (Mode::OutOfInlinedCall, _) if left_call => Verdict::Stop { depth },
            (Mode::OutOfInlinedCall, _) => Verdict::Pass,
            (Mode::Forward(start), _) if address < start => Verdict::Pass,
            (_, Some(call)) if is_new && call.begins_here => Verdict::Stop { depth },
            (Mode::Into, Some(call)) if call.begins_here && !call.skipped => {
                Verdict::Stop { depth: depth + 1 }
            }
            // A jump may lead into the middle of an inlined call.
            (Mode::Into, Some(call))
                if !call.skipped && (position.starts_statement || position.on_host && !left_call) =>
            {
                Verdict::Stop { depth: position.depth_entered().max(depth + 1) }
            }
            (_, None) if is_new && position.starts_statement => Verdict::Stop { depth },
            (_, None) if is_new && position.within_statement && position.on_host => Verdict::Adopt { depth },
            _ => Verdict::Pass,
        }
    }

    fn move_on(&self, view: &dyn View) -> Wish {
        let pc = view.pc();
        let Some(mut frontier) = self.successors(view, pc) else { return Wish::Act(Action::Step) };
        let mut seen = FxHashSet::default();
        let mut exits = self.region.crossings.clone();
        while let Some(address) = frontier.pop() {
            if !seen.insert(address) {
                continue;
            }
            let passes =
                seen.len() < MOST_EXPLORED && self.judge(address, &view.position(address)) == Verdict::Pass;
            match passes.then(|| self.successors(view, address)).flatten() {
                Some(successors) => frontier.extend(successors),
                None => exits.push(address),
            }
        }
        exits.sort();
        Wish::Act(Action::RunTo(exits))
    }

    /// `None` for an instruction that has to be single-stepped to see where it leads.
    fn successors(&self, view: &dyn View, address: CodeAddress) -> Option<Vec<CodeAddress>> {
        let (size, flow) = view.instruction(address)?;
        let next = address.plus(size);
        match flow {
            Flow::Next => Some(vec![next]),
            Flow::Jump(target) => Some(vec![target]),
            Flow::Branch(target) => Some(vec![target, next]),
            Flow::Call(_) if self.mode != Mode::Into || view.position(address).carries_out_directive => {
                Some(vec![next])
            }
            Flow::Call(_) | Flow::Unknown => None,
        }
    }
}

fn stop_at_depth(position: &Position, depth: usize) -> Wish {
    Wish::Act(Action::Done(Arrival { hidden_calls: position.calls.len() - depth }))
}

/// With no caller to come back to, the task runs on until something else stops it.
fn leave_function(view: &dyn View) -> Wish {
    view.caller().map_or(Wish::Act(Action::RunTo(Vec::new())), Wish::Detour)
}
