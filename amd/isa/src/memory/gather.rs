//! Moves each lane's bytes between registers and one window of memory.

use std::arch::x86_64::__m128i;

use bytemuck::Pod;

use super::pages::Window;
use crate::host::{Wide, vectorised};
use crate::instruction::Movement;
use crate::lanes::{Lanes, MAX_LANES, lanes_of};
use crate::semantics::AtomicUpdate;

/// The lanes are looked at in groups of this many, for addresses that are all the same or adjacent.
const GROUP: usize = 8;
const GROUP_MASK: u64 = (1 << GROUP) - 1;
const LOW_HALF: u64 = u32::MAX as u64;

/// An access by some lanes: each reaches `bytes` at `base` plus its own offset.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub movement: Movement,
    pub bytes: usize,
    pub base: u64,
    pub offsets: &'a Lanes,
    pub lanes: u64,
}

impl Request<'_> {
    #[inline(always)]
    pub fn address(&self, lane: usize) -> u64 {
        self.base.wrapping_add(self.offsets.0[lane] as u64)
    }

    /// The commonest case: all of 32 or 64 lanes move adjacent dwords. Does nothing otherwise.
    #[inline(always)]
    pub fn move_whole_register(&self, window: Window, register: &mut Lanes) -> Option<()> {
        let (start, address) = (self.offsets.0[0], self.address(0));
        let strays = |lane: usize, offset| offset ^ start.wrapping_add(4 * lane as u32);
        let is_whole = self.bytes == 4 && matches!(self.lanes, u64::MAX | LOW_HALF);
        // One lane far along settles most other patterns at once.
        if !is_whole || strays(31, self.offsets.0[31]) != 0 || self.offsets.any_bits(self.lanes, strays) != 0
        {
            return None;
        }
        start.checked_add(size_of::<Lanes>() as u32)?;
        let half = register.first_chunk_mut::<{ MAX_LANES / 2 }>()?;
        match (self.movement, self.lanes) {
            (Movement::Load, LOW_HALF) => window.get_block(address, half),
            (Movement::Store, LOW_HALF) => window.put_block(address, half),
            (Movement::Load, _) => window.get_block(address, &mut register.0),
            (Movement::Store, _) => window.put_block(address, &register.0),
            (Movement::Atomic(_), _) => None,
        }
    }

    /// Carries it out, with `data` holding a register for each dword. Returns the lanes out of bounds.
    #[inline(always)]
    pub fn within(&self, wide: Option<Wide>, window: Window, data: &mut [Lanes]) -> u64 {
        match (self.movement, self.bytes) {
            (Movement::Load, 1) => self.load::<u8, 1>(wide, window, data),
            (Movement::Load, 2) => self.load::<u16, 1>(wide, window, data),
            (Movement::Load, 4) => self.load::<u32, 1>(wide, window, data),
            (Movement::Load, 8) => self.load::<u64, 2>(wide, window, data),
            (Movement::Load, 12) => self.load::<[u32; 3], 3>(wide, window, data),
            (Movement::Load, _) => self.load::<__m128i, 4>(wide, window, data),
            (Movement::Store, 1) => self.store::<u8, 1>(window, data),
            (Movement::Store, 2) => self.store::<u16, 1>(window, data),
            (Movement::Store, 4) => self.store::<u32, 1>(window, data),
            (Movement::Store, 8) => self.store::<u64, 2>(window, data),
            (Movement::Store, 12) => self.store::<[u32; 3], 3>(window, data),
            (Movement::Store, _) => self.store::<__m128i, 4>(window, data),
            (Movement::Atomic(update), _) => self.update(window, data, update),
        }
    }

    #[inline(never)]
    fn load<T: Pod, const DWORDS: usize>(
        &self,
        wide: Option<Wide>,
        window: Window,
        data: &mut [Lanes],
    ) -> u64 {
        let Some(data) = data.first_chunk_mut::<DWORDS>() else { return self.lanes };
        let request = *self;
        let singly = vectorised(
            wide,
            data,
            #[inline(always)]
            move |data| request.load_groups::<T, DWORDS>(window, data),
        );
        let mut missed = 0;
        for lane in lanes_of(singly) {
            let Some(value) = window.get::<T>(request.address(lane)) else {
                missed |= 1 << lane;
                continue;
            };
            for (register, dword) in data.iter_mut().zip(split::<T, DWORDS>(value)) {
                register[lane] = dword;
            }
        }
        missed
    }

    /// Serves the groups whose lanes all read the same value, or adjacent dwords. Returns the other lanes.
    #[inline(always)]
    fn load_groups<T: Pod, const DWORDS: usize>(self, window: Window, data: &mut [Lanes; DWORDS]) -> u64 {
        let mut singly = self.lanes;
        for (group, offsets) in self.offsets.as_chunks::<GROUP>().0.iter().enumerate() {
            let (mask, address) = (GROUP_MASK << (group * GROUP), self.address(group * GROUP));
            if self.lanes & mask != mask {
                continue;
            }
            if size_of::<T>() == 4 && spaced_by(offsets, 4) {
                if window.get_block::<GROUP>(address, &mut data[0].as_chunks_mut().0[group]).is_some() {
                    singly ^= mask;
                }
            } else if spaced_by(offsets, 0)
                && let Some(value) = window.get::<T>(address)
            {
                for (register, dword) in data.iter_mut().zip(split::<T, DWORDS>(value)) {
                    register.as_chunks_mut().0[group] = [dword; GROUP];
                }
                singly ^= mask;
            }
        }
        singly
    }

    #[inline(never)]
    fn store<T: Pod, const DWORDS: usize>(self, window: Window, data: &[Lanes]) -> u64 {
        let data = &data[..DWORDS];
        let mut missed = 0;
        for lane in lanes_of(self.lanes) {
            let dwords: [u32; DWORDS] = std::array::from_fn(|index| data[index][lane]);
            let value: T = bytemuck::pod_read_unaligned(&bytemuck::cast_slice(&dwords)[..size_of::<T>()]);
            if window.put(self.address(lane), value).is_none() {
                missed |= 1 << lane;
            }
        }
        missed
    }

    /// The operands follow one another in `data`, and the old value replaces the first.
    #[inline(never)]
    fn update(self, window: Window, data: &mut [Lanes], update: AtomicUpdate) -> u64 {
        let mut missed = 0;
        for lane in lanes_of(self.lanes) {
            let [a, b, c, d] = [0, 1, 2, 3].map(|index| data[index][lane] as u64);
            let old = if self.bytes == 4 {
                window.update_dword(self.address(lane), |old| update(old.into(), a, b) as u32).map(u64::from)
            } else {
                window.update_qword(self.address(lane), |old| update(old, a | b << 32, c | d << 32))
            };
            match old {
                Some(old) => [data[0][lane], data[1][lane]] = [old as u32, (old >> 32) as u32],
                None => missed |= 1 << lane,
            }
        }
        missed
    }
}

/// Compares two offsets at a time, which beats what the compiler makes of a vector comparison.
#[inline(always)]
fn spaced_by(offsets: &[u32; GROUP], stride: u32) -> bool {
    const BOTH: u64 = 1 << 32 | 1;
    let first = (u64::from(offsets[0]) * BOTH).wrapping_add(u64::from(stride) << 32);
    let pairs: [u64; GROUP / 2] = bytemuck::cast(*offsets);
    offsets[0] <= u32::MAX - stride * GROUP as u32
        && (0..).zip(pairs).all(|(index, pair)| pair == first + index * 2 * u64::from(stride) * BOTH)
}

#[inline(always)]
fn split<T: Pod, const DWORDS: usize>(value: T) -> [u32; DWORDS] {
    let mut dwords = [0; DWORDS];
    bytemuck::cast_slice_mut(&mut dwords)[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    dwords
}
