//! One expression in every lane of many waves.
//!
//! Unwinding and locating variables cost far more than reading them, and come out the same in nearly
//! all waves at one pc. So they are done once, as a [`Plan`], which serves every wave that holds the
//! same in the few registers that it was worked out from. Most plans also have a formula, which does all
//! lanes at once; without one the evaluator takes them in turn.

mod compile;
mod formula;
mod gather;
mod plan;

use std::cell::RefCell;

use anyhow::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use wavebreak_api::grid::Element;
use wavebreak_api::{CodeAddress, DispatchId, FrameIndex, LaneMask, Purpose, SourceLine};

use super::context::{Context, explain};
use super::evaluate::Evaluator;
use super::grid::CellType;
use super::tree::Expression;
use super::watch::Watched;
use crate::value::Type;
use crate::{CallStack, StackFrame};
use plan::Plan;

const MOST_LANES: usize = 64;
/// How far up a wave's stack the expression's function is looked for.
const MOST_FRAMES: u32 = 256;
/// Plans at one pc differ by the calls that led there.
const MOST_PLANS_AT_PC: usize = 8;
const MOST_PCS: usize = 1024;

/// An expression that gives a number, as it is meant in one frame.
pub struct WaveExpression {
    pub element: Element,
    pub type_name: String,
    meaning: Meaning,
    plans: Plans,
}

/// What tells the frame of another wave in which the text means the same.
struct Meaning {
    text: String,
    function: Option<String>,
    /// Where each local that it names is declared.
    locals: Vec<Option<SourceLine>>,
    /// How many recursive calls lie within the frame.
    inner_calls: usize,
    /// The pcs and inline levels at which it means nothing, since a missing name has every library searched.
    meaningless: RefCell<FxHashSet<(CodeAddress, usize)>>,
}

/// An expression's values in one wave.
pub struct Column {
    /// Lane after lane, each as long as the element.
    pub bytes: [u8; MOST_LANES * size_of::<u64>()],
    pub known: LaneMask,
    /// Why the first lane that was asked for, and is not known, is not.
    pub error: Option<Error>,
}

impl WaveExpression {
    pub fn bind(text: &str, context: &mut Context) -> Result<WaveExpression> {
        let watched = Watched::compile(text, context)?;
        let ty = result_type(&watched.expression, &mut context.evaluator(Purpose::Observe, false))?;
        let (function, locals) = (context.frame.and_then(StackFrame::name), watched.locals(context));
        let mut meaning =
            Meaning { text: text.into(), function, locals, inner_calls: 0, meaningless: RefCell::default() };
        let own = context.frame.map_or(FrameIndex(0), |frame| frame.index);
        meaning.inner_calls = meaning.frames(context).take_while(|(index, _)| *index < own).count();
        Ok(WaveExpression {
            element: CellType::of(&ty)?.element,
            type_name: context.target().type_name(&ty),
            meaning,
            plans: Plans::default(),
        })
    }

    /// `None` if the wave is in no frame that has its variables. `wave` needs a focus, but no frame.
    pub fn evaluate(&mut self, wave: &mut Context, lanes: LaneMask) -> Result<Option<Column>> {
        if self.plans.dispatch != dispatch_of(wave) {
            // Other code may have been loaded at those pcs.
            self.meaning.meaningless.get_mut().clear();
        }
        let (meaning, element) = (&self.meaning, self.element);
        let plan = self.plans.for_wave(wave, 0, |wave| meaning.find(wave))?;
        let mut column = Column { bytes: [0; _], known: LaneMask::default(), error: None };
        if !plan.is_in_scope() {
            return Ok(None);
        }
        let is_located = plan.locations_hold(wave.machine);
        let formula = plan.formula.as_ref().filter(|formula| is_located && formula.element == element);
        if formula.and_then(|formula| formula.read(wave.machine, lanes, &mut column.bytes)).is_some() {
            return Ok(Some(Column { known: lanes, ..column }));
        }
        for lane in lanes.lanes() {
            match plan.in_lane(wave, lane, is_located, Purpose::Observe, |evaluator, expression| {
                let value = evaluator.operand(expression)?;
                CellType::read(&evaluator.target, &value, element)
            }) {
                Ok(bytes) => {
                    let size = element.size();
                    column.bytes[usize::from(lane.0) * size..][..size].copy_from_slice(&bytes[..size]);
                    column.known.0 |= 1 << lane.0;
                }
                Err(error) => drop(column.error.get_or_insert_with(|| explain(error))),
            }
        }
        Ok(Some(column))
    }
}

fn dispatch_of(wave: &Context) -> Option<DispatchId> {
    Some(wave.machine.wave()?.info.position?.dispatch)
}

fn result_type(expression: &Expression, evaluator: &mut Evaluator) -> Result<Type> {
    match evaluator.operand(expression) {
        Ok(value) => Ok(value.ty),
        Err(error) => evaluator.type_of(expression).map_err(|_| explain(error)),
    }
}

impl Meaning {
    fn find(&self, wave: &mut Context) -> Option<(FrameIndex, Expression)> {
        self.frames(wave).take(self.inner_calls + 1).last()
    }

    /// The wave's frames in which the text names the same locals, innermost first.
    fn frames(&self, wave: &mut Context) -> impl Iterator<Item = (FrameIndex, Expression)> {
        let (machine, modules, focus) = (wave.machine, wave.modules, wave.focus);
        let mut stack = CallStack::new(focus.and_then(|focus| focus.lane), 0);
        let frames =
            (0..MOST_FRAMES).map_while(move |index| stack.frame(machine, modules, FrameIndex(index)));
        frames.filter(|frame| self.locals.is_empty() || frame.name() == self.function).filter_map(
            move |frame| {
                let place = (frame.lookup_pc(), frame.inline_level);
                if self.meaningless.borrow().contains(&place) {
                    return None;
                }
                let mut context =
                    Context { machine, modules, frame: Some(&frame), focus, session: wave.session };
                let Ok(watched) = Watched::compile(&self.text, &mut context) else {
                    self.meaningless.borrow_mut().insert(place);
                    return None;
                };
                (watched.locals(&context) == self.locals).then_some((frame.index, watched.expression))
            },
        )
    }
}

/// The plans of one expression, for the waves of one dispatch at a time.
#[derive(Default)]
pub(super) struct Plans {
    dispatch: Option<DispatchId>,
    at: FxHashMap<CodeAddress, Vec<Plan>>,
}

impl Plans {
    /// `find` gives the expression and its frame, in a stack without its innermost `hidden_calls`.
    fn for_wave(
        &mut self,
        wave: &mut Context,
        hidden_calls: usize,
        find: impl FnOnce(&mut Context) -> Option<(FrameIndex, Expression)>,
    ) -> Result<&Plan> {
        let dispatch = dispatch_of(wave);
        if std::mem::replace(&mut self.dispatch, dispatch) != dispatch || self.at.len() > MOST_PCS {
            self.at.clear();
        }
        let plans = self.at.entry(wave.machine.pc()?).or_default();
        let index = plans.iter().position(|plan| plan.serves(wave.machine)).unwrap_or_else(|| {
            plans.truncate(MOST_PLANS_AT_PC - 1);
            plans.insert(0, Plan::new(wave, hidden_calls, find));
            0
        });
        Ok(&plans[index])
    }

    /// Those of `lanes` in which `expression` is true, in the frame of `context`.
    pub(super) fn lanes_where(
        &mut self,
        expression: &Expression,
        context: &mut Context,
        lanes: LaneMask,
    ) -> Result<LaneMask> {
        let level = context.frame.map_or(0, |frame| frame.inline_level);
        let plan = self.for_wave(context, level, |_| Some((FrameIndex(0), expression.clone())))?;
        let is_located = plan.locations_hold(context.machine);
        let formula = plan.formula.as_ref().filter(|_| is_located);
        if let Some(passing) = formula.and_then(|formula| formula.lanes_where(context.machine, lanes)) {
            return Ok(passing);
        }
        let test = |lane| {
            let holds = plan.in_lane(context, lane, is_located, Purpose::Execute, |evaluator, expression| {
                evaluator.holds(expression)
            });
            holds.map(|holds| holds.then_some(lane)).transpose()
        };
        lanes.lanes().filter_map(test).collect()
    }
}
