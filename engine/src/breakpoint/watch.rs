//! What a watchpoint knows beyond an ordinary breakpoint: its expression, its last value and its scope.

use std::ops::Range;

use anyhow::{Result, bail};
use wavebreak_api::{Access, Focus, WatchSpec};
use wavebreak_inspect::{Context, FrameId, Sample, Watched};

use crate::plan::Return;

pub struct Watch {
    pub access: Access,
    pub expression: Watched,
    pub last: Sample,
    /// Absent when the expression means the same everywhere.
    pub scope: Option<WatchScope>,
}

/// The thread or lane that a watchpoint belongs to, and ends with.
#[derive(Clone, Copy)]
pub struct WatchScope {
    pub focus: Focus,
    /// Present if it also ends with a frame.
    pub frame: Option<FrameId>,
    pub end: Option<Return>,
}

impl Watch {
    /// The caller fills in where the scope ends.
    pub fn new(spec: &WatchSpec, context: &mut Context) -> Result<Watch> {
        let compile = if spec.by_location { Watched::compile_location } else { Watched::compile };
        let expression = compile(&spec.expression, context)?;
        let last = expression.sample(context)?;
        if last.ranges.is_empty() {
            let text = &spec.expression;
            match &last.missing {
                Some(reason) => bail!("Cannot watch `{text}', which has no place: {reason}."),
                None => bail!("Cannot watch constant value `{text}'."),
            }
        }
        let frame = context.frame.filter(|_| expression.needs_frame(context)).map(|frame| frame.id);
        let is_bound = frame.is_some() || expression.is_private(context);
        Ok(Watch {
            access: spec.access,
            scope: context.focus.filter(|_| is_bound).map(|focus| WatchScope { focus, frame, end: None }),
            expression,
            last,
        })
    }

    /// Takes the value as it is now. A name that cannot be found, such as one from a library, stays as it was bound.
    pub fn rebind(&mut self, spec: &WatchSpec, context: &mut Context) {
        if let Some(Ok(expression)) = (!spec.by_location).then(|| Watched::compile(&spec.expression, context))
        {
            self.expression = expression;
        }
        if let Ok(sample) = self.expression.sample(context) {
            self.last = sample;
        }
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.last.ranges.iter().cloned()
    }

    /// The host cannot touch a wave's own memory.
    pub fn is_on_host(&self) -> bool {
        self.scope.is_none_or(|scope| !scope.focus.task.is_wave())
    }

    /// A GPU watches whole cache lines, so only a change of value tells that the right bytes were touched.
    pub fn is_on_gpu(&self) -> bool {
        self.access == Access::Write
    }
}
