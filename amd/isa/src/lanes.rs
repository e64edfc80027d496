//! Vector registers and lane masks, in loops that the compiler vectorises.

use std::ops::{Deref, DerefMut};

pub const MAX_LANES: usize = 64;
const HALF: usize = MAX_LANES / 2;

/// One vector register. A wave of 32 lanes uses the first half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(32))]
pub struct Lanes(pub [u32; MAX_LANES]);

/// Each lane's bit in its half of a mask.
const BITS: [u32; HALF] = {
    let mut bits = [0; HALF];
    let mut lane = 0;
    while lane < HALF {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

impl Lanes {
    pub const ZERO: Lanes = Lanes([0; MAX_LANES]);

    /// Sets the lanes in `mask` to `value(lane, old value)`. It may be called for other lanes too.
    #[inline(always)]
    pub(crate) fn update(&mut self, mask: u64, value: impl Fn(usize, u32) -> u32) {
        for first in [0, HALF] {
            let bits = (mask >> first) as u32;
            if bits == u32::MAX {
                for lane in first..first + HALF {
                    self.0[lane] = value(lane, self.0[lane]);
                }
            } else if bits != 0 {
                for lane in first..first + HALF {
                    let old = self.0[lane];
                    let chosen = all_or_none(bits & BITS[lane - first] != 0);
                    self.0[lane] = value(lane, old) & chosen | old & !chosen;
                }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn merge(&mut self, mask: u64, values: &Lanes) {
        self.update(mask, |lane, _| values.0[lane]);
    }

    /// Sets at least the lanes in `mask` to `value(lane)`.
    #[inline(always)]
    pub(crate) fn compute(&mut self, mask: u64, value: impl Fn(usize) -> u32) {
        for first in [0, HALF] {
            if (mask >> first) as u32 != 0 {
                for lane in first..first + HALF {
                    self.0[lane] = value(lane);
                }
            }
        }
    }

    /// The lanes of `mask` whose value passes `test`.
    #[inline(always)]
    pub(crate) fn matching(&self, mask: u64, test: impl Fn(u32) -> bool) -> u64 {
        let mut matches = 0;
        for first in [0, HALF] {
            if (mask >> first) as u32 != 0 {
                let mut bits = 0;
                for (lane, bit) in BITS.iter().enumerate() {
                    bits |= bit & all_or_none(test(self.0[first + lane]));
                }
                matches |= (bits as u64) << first;
            }
        }
        matches & mask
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
