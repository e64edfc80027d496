//! Moves each lane's bytes between registers and one window of memory.

use std::arch::x86_64::__m128i;

use bytemuck::Pod;

use super::pages::Window;
use crate::instruction::Movement;
use crate::lanes::{Lanes, MAX_LANES, lanes_of};
use crate::semantics::AtomicUpdate;

/// The lanes are looked at in groups of this many, for addresses that are all the same or adjacent.
const GROUP: usize = 8;
type Group = [u32; GROUP];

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

    /// Carries it out, with `data` holding a register for each dword. Returns the lanes out of bounds.
    #[inline(always)]
    pub fn within(self, window: Window, data: &mut [Lanes]) -> u64 {
        match (self.movement, self.bytes) {
            (Movement::Load, 1) => self.load::<u8, 1>(window, data),
            (Movement::Load, 2) => self.load::<u16, 1>(window, data),
            (Movement::Load, 4) => self.load::<u32, 1>(window, data),
            (Movement::Load, 8) => self.load::<u64, 2>(window, data),
            (Movement::Load, 12) => self.load::<[u32; 3], 3>(window, data),
            (Movement::Load, _) => self.load::<__m128i, 4>(window, data),
            (Movement::Store, 1) => self.store::<u8, 1>(window, data),
            (Movement::Store, 2) => self.store::<u16, 1>(window, data),
            (Movement::Store, 4) => self.store::<u32, 1>(window, data),
            (Movement::Store, 8) => self.store::<u64, 2>(window, data),
            (Movement::Store, 12) => self.store::<[u32; 3], 3>(window, data),
            (Movement::Store, _) => self.store::<__m128i, 4>(window, data),
            (Movement::Atomic(update), _) => self.update(window, data, update),
        }
    }

    #[inline(always)]
    fn load<T: Pod, const DWORDS: usize>(self, window: Window, data: &mut [Lanes]) -> u64 {
        let data = &mut data[..DWORDS];
        let mut singly = self.lanes;
        for (first, offsets) in self.full_groups() {
            if spaced_by(offsets, 0)
                && let Some(value) = window.get::<T>(self.address(first))
            {
                for (register, dword) in data.iter_mut().zip(split::<T, DWORDS>(value)) {
                    register[first..first + GROUP].fill(dword);
                }
            } else if size_of::<T>() == 4
                && spaced_by(offsets, 4)
                && let Some(block) = window.get_block::<Group>(self.address(first))
            {
                data[0][first..first + GROUP].copy_from_slice(&block);
            } else {
                continue;
            }
            singly &= !group_mask(first);
        }

        let mut missed = 0;
        for lane in lanes_of(singly) {
            let Some(value) = window.get::<T>(self.address(lane)) else {
                missed |= 1 << lane;
                continue;
            };
            for (register, dword) in data.iter_mut().zip(split::<T, DWORDS>(value)) {
                register[lane] = dword;
            }
        }
        missed
    }

    #[inline(always)]
    fn store<T: Pod, const DWORDS: usize>(self, window: Window, data: &[Lanes]) -> u64 {
        let data = &data[..DWORDS];
        let mut singly = self.lanes;
        if size_of::<T>() == 4 {
            for (first, offsets) in self.full_groups() {
                let block = data[0].as_chunks::<GROUP>().0[first / GROUP];
                if spaced_by(offsets, 4) && window.put_block(self.address(first), block).is_some() {
                    singly &= !group_mask(first);
                }
            }
        }

        let mut missed = 0;
        for lane in lanes_of(singly) {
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

    /// The first lane and the offsets of each group whose lanes all take part.
    #[inline(always)]
    fn full_groups(&self) -> impl Iterator<Item = (usize, &Group)> {
        let groups = (0..MAX_LANES).step_by(GROUP).zip(self.offsets.as_chunks().0);
        groups.filter(|&(first, _)| self.lanes & group_mask(first) == group_mask(first))
    }
}

#[inline(always)]
fn group_mask(first: usize) -> u64 {
    ((1 << GROUP) - 1) << first
}

#[inline(always)]
fn spaced_by(offsets: &Group, stride: u32) -> bool {
    let mut differences = 0;
    for (index, offset) in offsets.iter().enumerate() {
        differences |= offset ^ offsets[0].wrapping_add(stride * index as u32);
    }
    differences == 0 && offsets[0] <= offsets[GROUP - 1]
}

#[inline(always)]
fn split<T: Pod, const DWORDS: usize>(value: T) -> [u32; DWORDS] {
    let mut dwords = [0; DWORDS];
    bytemuck::cast_slice_mut(&mut dwords)[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    dwords
}
