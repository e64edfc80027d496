//! Vector loads, stores and atomics: sorts the lanes by address space, and moves their data.

use super::scalar::Surroundings;
use super::vector::commit;
use super::{Machine, Stop};
use crate::instruction::{Addressing, Field, Movement, Transfer, VectorRegister};
use crate::lanes::{Lanes, first_lane, lanes_of};
use crate::memory::{Memory, Request, Window, access_of};
use crate::{Fault, FaultKind, Wave};

/// The most dwords that a lane moves, which is also room for the operands of any atomic.
const MAX_DWORDS: usize = 4;
/// No lane has this much private memory, and beyond it interleaved offsets would overflow.
const PRIVATE_LIMIT: u32 = 1 << 25;

pub struct Buffers {
    offsets: Lanes,
    data: [Lanes; MAX_DWORDS],
}

impl Buffers {
    pub const ZERO: Buffers = Buffers { offsets: Lanes::ZERO, data: [Lanes::ZERO; _] };
}

/// What the offsets of some lanes are relative to.
#[derive(Clone, Copy)]
enum Space {
    Global(u64),
    /// A wave's private memory, in which the lanes' dwords are interleaved.
    Private(u64),
    /// Out of bounds, LDS instructions read zero and drop writes, while flat ones fault.
    Local {
        faults: bool,
    },
    /// Beyond the end of a buffer: reads give zero, and writes are dropped.
    Void,
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn transfer(
        &mut self,
        transfer: &Transfer,
        wave: &mut Wave,
        lds: &mut [u8],
    ) -> Result<(), Stop> {
        let exec = wave.exec();
        stage_data(transfer, &mut self.transfer_buffers.data, exec, wave);
        for (place, &displacement) in transfer.displacements.iter().enumerate() {
            let mut remaining = exec;
            while remaining != 0 {
                let offsets = &mut self.transfer_buffers.offsets;
                let (space, lanes) = locate(transfer, displacement, remaining, offsets, wave, &self.scalars)?;
                self.reach(space, transfer, place, lanes, wave, lds)?;
                remaining &= !lanes;
            }
        }
        if let Some(destination) = &transfer.destination {
            let data = &mut self.transfer_buffers.data;
            if transfer.bytes < 4 {
                let field = Field { shift: 0, bits: 8 * transfer.bytes, signed: transfer.sign_extends };
                data[0].update(exec, |_, value| field.extract(value));
            }
            commit(destination, data, exec, wave);
        }
        self.report_exceptions()
    }

    /// Moves the data of `lanes`, whose offsets into `space` are ready.
    #[inline(always)]
    fn reach(
        &mut self,
        space: Space,
        transfer: &Transfer,
        place: usize,
        lanes: u64,
        wave: &Wave,
        lds: &mut [u8],
    ) -> Result<(), Fault> {
        let (Buffers { offsets, data }, bytes) = (&mut self.transfer_buffers, usize::from(transfer.bytes));
        let data = &mut data[place * bytes.div_ceil(4)..];
        let mut request = Request { movement: transfer.movement, bytes, base: 0, offsets, lanes };
        match space {
            Space::Global(base) => self.memory.transfer(&Request { base, ..request }, data)?,
            Space::Private(base) => {
                private(&mut self.memory, Request { base, ..request }, data, wave, &self.scalars)?
            }
            Space::Local { faults } => {
                request.lanes = self.memory.within(Window::over(lds), &request, data);
                if request.lanes != 0 && faults {
                    return Err(address_error(Request {
                        base: self.scalars.environment.shared_aperture,
                        ..request
                    }));
                }
                clear(data, bytes, request.lanes);
            }
            Space::Void => clear(data, bytes, lanes),
        }
        Ok(())
    }
}

#[inline(always)]
fn stage_data(transfer: &Transfer, data: &mut [Lanes], lanes: u64, wave: &Wave) {
    for (staged, &register) in data.iter_mut().zip(&transfer.data) {
        let (values, shift) = (wave.vector(register), transfer.data_shift);
        staged.compute(lanes, |lane| values.0[lane] >> shift);
    }
}

#[inline(always)]
fn clear(data: &mut [Lanes], bytes: usize, lanes: u64) {
    for lane in lanes_of(lanes) {
        data[..bytes.div_ceil(4)].iter_mut().for_each(|register| register[lane] = 0);
    }
}

/// Finds the space of the first of `lanes`, and the lanes that share it, and fills in their `offsets`.
#[inline(always)]
fn locate(
    transfer: &Transfer,
    displacement: i32,
    mut lanes: u64,
    offsets: &mut Lanes,
    wave: &Wave,
    scalars: &Surroundings,
) -> Result<(Space, u64), Stop> {
    let displaced = |base: u64| Space::Global(base.wrapping_add_signed(displacement.into()));
    let (space, register, added) = match transfer.addressing {
        Addressing::Flat(address) | Addressing::Global(address) => {
            let highs = wave.vector(address.plus(1));
            let high = highs.0[first_lane(lanes)];
            if highs.any_bits(lanes, |_, other| other ^ high) != 0 {
                lanes = highs.matching(lanes, |other| other == high);
            }
            let (base, is_flat) = ((high as u64) << 32, matches!(transfer.addressing, Addressing::Flat(_)));
            if is_flat && base == scalars.environment.shared_aperture {
                (Space::Local { faults: true }, Some(address), displacement)
            } else if is_flat && base == scalars.environment.private_aperture {
                (Space::Private(wave.flat_scratch()), Some(address), displacement)
            } else {
                (displaced(base), Some(address), 0)
            }
        }
        Addressing::GlobalOffset { base, offset } => (displaced(scalars.read(base, wave)), Some(offset), 0),
        Addressing::Private { base, offset } => {
            let added = displacement.wrapping_add(scalars.read(base, wave) as i32);
            (Space::Private(wave.flat_scratch()), offset, added)
        }
        Addressing::Local(address) => (Space::Local { faults: false }, Some(address), displacement),
        Addressing::Buffer { resource, base, offset } => {
            add(offsets, offset, displacement, lanes, wave);
            let buffer = Buffer::at(resource.into(), wave);
            let base = scalars.read(base, wave) as u32;
            return buffer.locate(base, transfer.bytes.into(), lanes, offsets, wave);
        }
    };
    add(offsets, register, added, lanes, wave);
    Ok((space, lanes))
}

#[inline(always)]
fn add(offsets: &mut Lanes, register: Option<VectorRegister>, added: i32, lanes: u64, wave: &Wave) {
    let values = register.map_or(&Lanes::ZERO, |register| wave.vector(register));
    offsets.compute(lanes, |lane| values.0[lane].wrapping_add_signed(added));
}

/// A buffer resource: four scalar registers.
struct Buffer {
    address: u64,
    stride: u32,
    records: u32,
    is_swizzled: bool,
    adds_lane: bool,
    interleaved_lanes: usize,
}

impl Buffer {
    #[inline(always)]
    fn at(first: usize, wave: &Wave) -> Buffer {
        let (low, flags) = (wave.sgpr_pair(first), wave.sgprs[first + 3]);
        Buffer {
            address: low & ((1 << 48) - 1),
            stride: (low >> 48) as u32 & 0x3fff,
            is_swizzled: low >> if wave.architecture.is_gfx9() { 63 } else { 62 } != 0,
            records: wave.sgprs[first + 2],
            interleaved_lanes: 8 << (flags >> 21 & 3),
            adds_lane: flags >> 23 & 1 != 0,
        }
    }

    /// Knows the two kinds that compute kernels use: the stack, and a range of bytes.
    #[inline(always)]
    fn locate(
        &self,
        base: u32,
        bytes: u32,
        lanes: u64,
        offsets: &Lanes,
        wave: &Wave,
    ) -> Result<(Space, u64), Stop> {
        let address = self.address + u64::from(base);
        if self.stride != 0 || self.is_swizzled != self.adds_lane {
            return Err(Stop::Unsupported);
        }
        if self.is_swizzled {
            let is_stack = self.interleaved_lanes == wave.size.lanes();
            return if is_stack { Ok((Space::Private(address), lanes)) } else { Err(Stop::Unsupported) };
        }
        let inside = offsets.matching(lanes, |offset| offset.saturating_add(bytes) <= self.records);
        if inside != 0 {
            Ok((Space::Global(address), inside))
        } else if offsets.matching(lanes, |offset| offset < self.records) == 0 {
            Ok((Space::Void, lanes))
        } else {
            Err(Stop::Unsupported)
        }
    }
}

#[inline(always)]
fn private(
    memory: &mut Memory,
    request: Request,
    data: &mut [Lanes],
    wave: &Wave,
    scalars: &Surroundings,
) -> Result<(), Fault> {
    let wild = request.offsets.matching(request.lanes, |offset| offset >= PRIVATE_LIMIT);
    if wild != 0 || matches!(request.movement, Movement::Atomic(_)) {
        let lanes = if wild == 0 { request.lanes } else { wild };
        return Err(address_error(Request { base: scalars.environment.private_aperture, lanes, ..request }));
    }
    let width = wave.size.lanes() as u32;
    let interleave =
        |offset: u32, lane: usize| (offset & !3).wrapping_mul(width) | 4 * lane as u32 | offset & 3;

    let bytes = request.bytes.min(4);
    let straddling = request.offsets.matching(request.lanes, |offset| offset % 4 + bytes as u32 > 4);
    for lane in lanes_of(straddling) {
        let offset_of = |byte: usize| interleave(request.offsets[lane] + byte as u32, lane);
        memory.bytewise(request, lane, data, &|byte| request.base.wrapping_add(offset_of(byte).into()))?;
    }

    let mut offsets = Lanes::ZERO;
    offsets.compute(request.lanes, |lane| interleave(request.offsets.0[lane], lane));
    for dword in 0..request.bytes.div_ceil(4) {
        let base = request.base.wrapping_add(4 * u64::from(width) * dword as u64);
        let part = Request { bytes, base, offsets: &offsets, lanes: request.lanes & !straddling, ..request };
        memory.transfer(&part, &mut data[dword..])?;
    }
    Ok(())
}

fn address_error(request: Request) -> Fault {
    let address = request.address(first_lane(request.lanes));
    Fault { address, access: access_of(request.movement), kind: FaultKind::Address }
}
