//! Stepping, as pure state machines that serve threads and waves alike.
//!
//! A plan looks at its stopped task through a [`View`] and says how it should move next. It runs
//! to temporary breakpoints wherever it can, so a long loop on one line goes at full speed.

mod line;
mod region;
#[cfg(test)]
mod tests;
mod view;

use wavebreak_api::{CodeAddress, StepUnit};

pub use region::RegionSites;
pub use view::{CodeKind, InlinedCall, Position, Return, View};

use crate::instruction::Flow;
use line::LineStep;

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Execute one instruction.
    Step,
    /// Run until one of these addresses is reached, in whichever frame.
    RunTo(Vec<CodeAddress>),
    Done(Arrival),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrival {
    /// So many inlined calls begin here and count as not yet entered.
    pub hidden_calls: usize,
}

pub struct Plan {
    goal: Goal,
    /// A call to get out of before the goal is looked at again.
    detour: Option<Return>,
}

enum Goal {
    Steps {
        unit: StepUnit,
        left: u32,
        current: Step,
    },
    /// Reached when the detour is.
    Returned,
    OutOfInlinedCall {
        depth: usize,
        step: Option<LineStep>,
    },
    Place {
        addresses: Vec<CodeAddress>,
        in_callees: bool,
        bound: Option<Return>,
        started: bool,
    },
}

enum Step {
    Fresh { hidden_calls: usize },
    Instruction,
    Line(LineStep),
}

/// What a goal wants: an action, or to get out of a call first.
enum Wish {
    Act(Action),
    Detour(Return),
}

impl Plan {
    pub fn steps(unit: StepUnit, count: u32, hidden_calls: usize) -> Plan {
        Plan { goal: Goal::Steps { unit, left: count, current: Step::Fresh { hidden_calls } }, detour: None }
    }

    /// The same, once a call has returned.
    pub fn after(self, to: Return) -> Plan {
        Plan { detour: Some(to), ..self }
    }

    pub fn finish(to: Return) -> Plan {
        Plan { goal: Goal::Returned, detour: Some(to) }
    }

    /// Leaves the inlined call at `depth` (1 is the outermost) of the frame that `first` returns to,
    /// or else of the innermost one.
    pub fn finish_inlined(depth: usize, first: Option<Return>) -> Plan {
        Plan { goal: Goal::OutOfInlinedCall { depth, step: None }, detour: first }
    }

    /// `until` and, with `in_callees`, `advance`. Either ends when the frame returns to `bound`.
    pub fn reach(addresses: Vec<CodeAddress>, in_callees: bool, bound: Option<Return>) -> Plan {
        Plan { goal: Goal::Place { addresses, in_callees, bound, started: false }, detour: None }
    }

    /// The task has left some frames without returning from them. Returns whether the plan must act on that.
    pub fn on_escape(&mut self, view: &dyn View) -> bool {
        let is_outside = |to: Return| !view.frame().is_inner_to(to.frame);
        if let Goal::Place { bound, .. } = self.goal {
            let has_ended = bound.is_some_and(is_outside);
            if has_ended {
                self.goal = Goal::Returned;
            }
            return has_ended;
        }
        self.detour.take_if(|detour| is_outside(*detour));
        self.detour.is_none()
    }

    /// The next action, if that is the same wherever the task is: in the midst of `stepi N`.
    pub fn blind_action(&mut self) -> Option<Action> {
        let (
            Goal::Steps { unit: StepUnit::InstructionInto, left: left @ 2.., current: Step::Instruction },
            None,
        ) = (&mut self.goal, self.detour)
        else {
            return None;
        };
        *left -= 1;
        Some(Action::Step)
    }

    /// Call at the start, and each time that the last action has been carried out.
    pub fn on_stop(&mut self, view: &dyn View) -> Action {
        if let Some(detour) = self.detour.filter(|detour| !detour.has_happened(view)) {
            return Action::RunTo(vec![detour.address]);
        }
        self.detour = None;
        match self.goal.on_stop(view) {
            Wish::Act(action) => action,
            Wish::Detour(detour) => {
                self.detour = Some(detour);
                Action::RunTo(vec![detour.address])
            }
        }
    }
}

impl Goal {
    fn on_stop(&mut self, view: &dyn View) -> Wish {
        match self {
            Goal::Steps { unit, left, current } => loop {
                let wish = current.on_stop(*unit, view);
                let Wish::Act(Action::Done(Arrival { hidden_calls })) = wish else { return wish };
                *left = left.saturating_sub(1);
                if *left == 0 {
                    return wish;
                }
                *current = Step::Fresh { hidden_calls };
            },
            Goal::Returned => arrive(view),
            Goal::OutOfInlinedCall { depth, step } => {
                step.get_or_insert_with(|| LineStep::out_of_inlined_call(view, *depth)).on_stop(view)
            }
            Goal::Place { addresses, in_callees, bound, started } => {
                let in_scope = *in_callees || bound.is_none_or(|bound| !bound.is_beyond_callee(view));
                let reached = addresses.contains(&view.pc()) && in_scope && view.is_active();
                if std::mem::replace(started, true)
                    && (reached || bound.is_some_and(|to| to.has_happened(view)))
                {
                    return arrive(view);
                }
                let addresses = addresses.iter().copied().chain(bound.map(|bound| bound.address));
                Wish::Act(Action::RunTo(addresses.collect()))
            }
        }
    }
}

impl Step {
    fn on_stop(&mut self, unit: StepUnit, view: &dyn View) -> Wish {
        match (&mut *self, unit) {
            (Step::Line(step), _) => step.on_stop(view),
            (Step::Instruction, _) => arrive(view),
            (Step::Fresh { .. }, StepUnit::InstructionInto | StepUnit::InstructionOver) => {
                *self = Step::Instruction;
                match view.instruction(view.pc()) {
                    Some((size, Flow::Call(_))) if unit == StepUnit::InstructionOver => {
                        Wish::Detour(Return {
                            address: view.pc().plus(size),
                            frame: view.frame(),
                            from: None,
                        })
                    }
                    _ => Wish::Act(Action::Step),
                }
            }
            (&mut Step::Fresh { hidden_calls }, _) => {
                let (step, wish) = LineStep::begin(view, unit, hidden_calls);
                *self = Step::Line(step);
                wish
            }
        }
    }
}

fn arrive(view: &dyn View) -> Wish {
    Wish::Act(Action::Done(Arrival { hidden_calls: view.position(view.pc()).calls_beginning() }))
}
