//! An expression's frame in each lane of a wave, and where its variables are there.

use std::rc::Rc;

use anyhow::{Context as _, Result};
use wavebreak_api::{Focus, FrameIndex, Lane, Purpose};

use super::compile::compile;
use super::formula::Formula;
use crate::expr::context::Context;
use crate::expr::evaluate::Evaluator;
use crate::expr::scope::Symbol;
use crate::expr::tree::Expression;
use crate::{CallStack, Machine, Premises, Recorder, StackFrame};

pub struct Plan {
    /// What the frames rest on.
    unwinding: Premises,
    /// `None` if it is out of scope.
    expression: Option<Expression>,
    frames: Vec<Rc<StackFrame>>,
    /// What the next two rest on.
    locating: Premises,
    /// For each lane, the expression with places instead of its variables.
    located: Vec<Expression>,
    pub formula: Option<Formula>,
}

impl Plan {
    pub fn new(
        wave: &mut Context,
        hidden_calls: usize,
        find: impl FnOnce(&mut Context) -> Option<(FrameIndex, Expression)>,
    ) -> Plan {
        let recorder = Recorder::new(wave.machine);
        let (modules, focus) = (wave.modules, wave.focus);
        let mut wave = Context { machine: &recorder, modules, frame: None, focus, session: wave.session };
        let found = find(&mut wave);
        let frames = found
            .as_ref()
            .and_then(|(index, _)| frames_of_lanes(&wave, hidden_calls, *index))
            .unwrap_or_default();
        let expression = found.map(|(_, expression)| expression).filter(|_| !frames.is_empty());
        let unwinding = recorder.take();

        let in_lanes = frames.iter().zip(expression.iter().cycle());
        let locate = |(frame, expression): (&Rc<StackFrame>, &Expression)| {
            in_frame(&mut wave, frame, Purpose::Observe, |evaluator| with_places(expression, evaluator))
        };
        let located: Vec<_> = in_lanes.map(locate).collect();
        let locating = recorder.take();
        let formula =
            expression.as_ref().and_then(|expression| compile(expression, &mut wave, &recorder, &frames));
        Plan { unwinding, expression, frames, locating, located, formula }
    }

    pub fn is_in_scope(&self) -> bool {
        self.expression.is_some()
    }

    /// A caller's frame remembers where its registers were found, so it is no use without its locations.
    pub fn serves(&self, machine: &dyn Machine) -> bool {
        let is_caller = self.frames.first().is_some_and(|frame| frame.lookup_pc() != frame.pc);
        self.unwinding.hold(machine) && (!is_caller || self.locations_hold(machine))
    }

    /// They do not where the compiler describes a variable by a computation.
    pub fn locations_hold(&self, machine: &dyn Machine) -> bool {
        self.locating.hold(machine)
    }

    pub fn in_lane<T>(
        &self,
        wave: &mut Context,
        lane: Lane,
        locations_hold: bool,
        purpose: Purpose,
        work: impl FnOnce(&mut Evaluator, &Expression) -> Result<T>,
    ) -> Result<T> {
        let lane = usize::from(lane.0);
        let expression = if locations_hold { self.located.get(lane) } else { self.expression.as_ref() };
        let (frame, expression) = self.frames.get(lane).zip(expression).context("No frame selected.")?;
        in_frame(wave, frame, purpose, |evaluator| work(evaluator, expression))
    }
}

fn frames_of_lanes(wave: &Context, hidden_calls: usize, index: FrameIndex) -> Option<Vec<Rc<StackFrame>>> {
    let mut stack = CallStack::new(None, hidden_calls);
    let frame = |lane| {
        stack.turn_to(Lane(lane as u8));
        stack.frame(wave.machine, wave.modules, index)
    };
    (0..wave.machine.wave()?.info.size).map(frame).collect()
}

pub fn in_frame<T>(
    wave: &mut Context,
    frame: &StackFrame,
    purpose: Purpose,
    work: impl FnOnce(&mut Evaluator) -> T,
) -> T {
    let focus = wave.focus.map(|focus| Focus { lane: frame.lane, ..focus });
    let Context { machine, modules, .. } = *wave;
    let mut context = Context { machine, modules, frame: Some(frame), focus, session: wave.session };
    work(&mut context.evaluator(purpose, false))
}

pub fn with_places(expression: &Expression, evaluator: &mut Evaluator) -> Expression {
    use Expression::*;
    let mut root = expression.clone();
    let mut pending = vec![&mut root];
    while let Some(node) = pending.pop() {
        if let Symbol(symbol @ self::Symbol::Variable(..)) = node
            && let Ok(place) = evaluator.place_of(symbol)
        {
            *node = Constant(place);
        }
        match node {
            Unary(_, one)
            | Member(one, _)
            | Component(one, _)
            | Section(one, _)
            | Cast(_, _, one)
            | At(_, one)
            | InSpace(_, one) => pending.push(one),
            Binary(_, one, other) | And(one, other) | Or(one, other) | Index(one, other) => {
                pending.extend([&mut **one, other])
            }
            Conditional { condition, then, otherwise } => pending.extend([&mut **condition, then, otherwise]),
            Call(_, arguments) | Intrinsic(_, arguments) => pending.extend(arguments),
            _ => {}
        }
    }
    root
}
