//! Vector registers and lane masks, in loops that the compiler vectorises.

use std::ops::{Deref, DerefMut};

pub const MAX_LANES: usize = 64;
const HALF: usize = MAX_LANES / 2;

/// One vector register. A wave of 32 lanes uses the first half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(32))]
pub struct Lanes(pub [u32; MAX_LANES]);

/// Each lane's bit in the low and in the high dword of a mask.
pub const MASK_BITS: [Lanes; 2] = {
    let mut bits = [Lanes::ZERO; 2];
    let mut lane = 0;
    while lane < MAX_LANES {
        bits[lane / HALF].0[lane] = 1 << (lane % HALF);
        lane += 1;
    }
    bits
};
const BITS: &[u32] = MASK_BITS[0].0.split_at(HALF).0;

/// Repeats code for each half of a mask that is not empty, with the half's first lane and its bits.
/// The compiler does not always unroll a loop to the same effect, and then fails to vectorise its body.
macro_rules! each_half {
    ($mask:expr, |$first:ident, $bits:pat_param| $body:block) => {
        if $mask as u32 != 0 {
            let ($first, $bits) = (0, $mask as u32);
            $body
        }
        if $mask >> HALF != 0 {
            let ($first, $bits) = (HALF, ($mask >> HALF) as u32);
            $body
        }
    };
}

impl Lanes {
    pub const ZERO: Lanes = Lanes([0; MAX_LANES]);

    /// Sets the lanes in `mask` to `value(lane, old value)`. It may be called for other lanes too.
    #[inline(always)]
    pub(crate) fn update(&mut self, mask: u64, value: impl Fn(usize, u32) -> u32) {
        each_half!(mask, |first, bits| {
            if bits == u32::MAX {
                for lane in first..first + HALF {
                    self.0[lane] = value(lane, self.0[lane]);
                }
            } else {
                for lane in first..first + HALF {
                    let old = self.0[lane];
                    let chosen = all_or_none(bits & BITS[lane - first] != 0);
                    self.0[lane] = value(lane, old) & chosen | old & !chosen;
                }
            }
        });
    }

    #[inline(always)]
    pub(crate) fn merge(&mut self, mask: u64, values: &Lanes) {
        self.update(mask, |lane, _| values.0[lane]);
    }

    /// Sets at least the lanes in `mask` to `value(lane)`.
    #[inline(always)]
    pub(crate) fn compute(&mut self, mask: u64, value: impl Fn(usize) -> u32) {
        each_half!(mask, |first, _| {
            for lane in first..first + HALF {
                self.0[lane] = value(lane);
            }
        });
    }

    /// The lanes of `mask` whose value passes `test`.
    #[inline(always)]
    pub(crate) fn matching(&self, mask: u64, test: impl Fn(u32) -> bool) -> u64 {
        let mut matches = 0;
        each_half!(mask, |first, _| {
            let mut bits = 0;
            for (bit, &value) in BITS.iter().zip(&self.0[first..]) {
                bits |= bit & all_or_none(test(value));
            }
            matches |= (bits as u64) << first;
        });
        matches & mask
    }

    /// The bits that `bits(lane, value)` has for any lane in a half of the wave that `mask` touches.
    #[inline(always)]
    pub(crate) fn any_bits(&self, mask: u64, bits: impl Fn(usize, u32) -> u32) -> u32 {
        let mut found = 0;
        each_half!(mask, |first, _| {
            for lane in first..first + HALF {
                found |= bits(lane, self.0[lane]);
            }
        });
        found
    }
}

impl Deref for Lanes {
    type Target = [u32; MAX_LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Lanes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

#[inline(always)]
pub fn all_or_none(condition: bool) -> u32 {
    if condition { u32::MAX } else { 0 }
}

#[inline(always)]
pub fn contains(mask: u64, lane: usize) -> bool {
    (mask >> (lane & HALF)) as u32 & BITS[lane % HALF] != 0
}

/// How many lanes, in whole halves of a wave, reach the highest of a mask.
#[inline(always)]
pub fn extent(mask: u64) -> usize {
    if mask >> HALF == 0 { HALF } else { MAX_LANES }
}

/// The lowest lane of a mask, or lane 0 of an empty one.
#[inline(always)]
pub fn first_lane(mask: u64) -> usize {
    mask.trailing_zeros() as usize % MAX_LANES
}

/// The lanes of a mask, in order.
#[inline(always)]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(first_lane(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}
