//! Turns a closure over one lane's values into a loop over a wave.

use std::marker::PhantomData;
use std::sync::Arc;

use super::value::{Function, MAX_SOURCES, Outcome, Type};
use crate::host::Wide;
use crate::lanes::{Lanes, MASK_BITS, MAX_LANES, all_or_none};

#[derive(Clone, Copy)]
pub struct Signature {
    pub sources: &'static [Type],
    pub result: Option<Type>,
    pub has_flag: bool,
}

impl Signature {
    fn of<Arguments, F: Function<Arguments>>() -> Signature {
        Signature { sources: F::SOURCES, result: F::Output::VALUE, has_flag: F::Output::HAS_FLAG }
    }
}

type ScalarFunction = dyn Fn(u64, u64, u64) -> (u64, bool) + Send + Sync;

pub struct ScalarOperation {
    pub signature: Signature,
    pub function: Box<ScalarFunction>,
}

pub fn uniform<Arguments, F: Function<Arguments>>(function: F) -> ScalarOperation {
    ScalarOperation {
        signature: Signature::of::<Arguments, F>(),
        function: Box::new(move |a, b, c| function.apply([a, b, c, 0])),
    }
}

/// The low and high dwords of each source.
pub type Inputs<'a> = [[&'a Lanes; 2]; MAX_SOURCES];

pub struct Outputs {
    pub dwords: [Lanes; 2],
    pub flags: u64,
}

impl Outputs {
    pub const ZERO: Outputs = Outputs { dwords: [Lanes::ZERO; 2], flags: 0 };
}

/// How an operation relates to MODE's floating-point controls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// Not at all.
    Bitwise,
    /// It obeys the denormal mode.
    Exact,
    /// It obeys the denormal and rounding modes, and raises exceptions.
    Rounded,
    /// The reciprocal that starts an integer division, which has an exception of its own.
    IntegerReciprocal,
}

#[derive(Clone)]
pub struct LaneOperation {
    pub signature: Signature,
    pub nature: Nature,
    pub kernel: Arc<dyn Kernel>,
}

pub trait Kernel: Send + Sync {
    fn one_lane(&self, sources: [u64; MAX_SOURCES]) -> (u64, bool);
    /// Computes the first 32 or 64 lanes.
    fn whole_wave(&self, wide: Wide, inputs: &Inputs, outputs: &mut Outputs, lanes: usize);
}

struct Typed<F, Arguments>(F, PhantomData<fn(Arguments)>);

impl<Arguments, F: Function<Arguments>> Kernel for Typed<F, Arguments> {
    fn one_lane(&self, sources: [u64; MAX_SOURCES]) -> (u64, bool) {
        self.0.apply(sources)
    }

    fn whole_wave(&self, wide: Wide, inputs: &Inputs, outputs: &mut Outputs, lanes: usize) {
        wide.run(
            outputs,
            #[inline(always)]
            move |outputs| {
                // Told this much, the compiler needs neither bounds checks nor a loop for the remainder.
                let lanes = (lanes & !31).min(MAX_LANES);
                let [a, b, c, d] = *inputs;
                let (mut low_flags, mut high_flags) = (0, 0);
                for lane in 0..lanes {
                    let sources = [join(a, lane), join(b, lane), join(c, lane), join(d, lane)];
                    let (value, flag) = self.0.apply(sources);
                    if let Some(ty) = F::Output::VALUE {
                        outputs.dwords[0].0[lane] = value as u32;
                        if ty.dwords() == 2 {
                            outputs.dwords[1].0[lane] = (value >> 32) as u32;
                        }
                    }
                    if F::Output::HAS_FLAG {
                        low_flags |= MASK_BITS[0].0[lane] & all_or_none(flag);
                        high_flags |= MASK_BITS[1].0[lane] & all_or_none(flag);
                    }
                }
                outputs.flags = u64::from(low_flags) | u64::from(high_flags) << 32;
            },
        );
    }
}

#[inline(always)]
pub fn join([low, high]: [&Lanes; 2], lane: usize) -> u64 {
    low.0[lane] as u64 | (high.0[lane] as u64) << 32
}

pub fn bitwise<Arguments: 'static, F: Function<Arguments>>(function: F) -> LaneOperation {
    LaneOperation {
        signature: Signature::of::<Arguments, F>(),
        nature: Nature::Bitwise,
        kernel: Arc::new(Typed(function, PhantomData)),
    }
}

pub fn exact<Arguments: 'static>(function: impl Function<Arguments>) -> LaneOperation {
    LaneOperation { nature: Nature::Exact, ..bitwise(function) }
}

pub fn rounded<Arguments: 'static>(function: impl Function<Arguments>) -> LaneOperation {
    LaneOperation { nature: Nature::Rounded, ..bitwise(function) }
}
