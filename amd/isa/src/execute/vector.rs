//! The vector unit: stages the sources, runs one loop over the wave, and merges the result under EXEC.

use super::scalar::{self, INDEX, INDEXED_OPERANDS, Surroundings};
use super::{Machine, careful};
use crate::Wave;
use crate::host::vectorised;
use crate::instruction::{Alu, Destination, INDEXED_DESTINATION, Part, Permutation, Place, Source};
use crate::lanes::{Lanes, all_or_none, contains, lanes_of};
use crate::semantics::{Inputs, MAX_SOURCES, Outputs};
use crate::wave::{mode, sgpr};

pub struct Buffers {
    staged: [[Lanes; 2]; MAX_SOURCES],
    permuted: [Lanes; 2],
    outputs: [Outputs; 2],
}

impl Buffers {
    pub const ZERO: Buffers =
        Buffers { staged: [[Lanes::ZERO; 2]; _], permuted: [Lanes::ZERO; 2], outputs: [Outputs::ZERO; 2] };
}

impl Machine<'_> {
    /// Runs one or two operations, all of which read before any writes.
    #[inline(always)]
    pub(super) fn vector_alus(&mut self, alus: &[Alu], wave: &mut Wave) {
        if wave.mode & mode::INDEXING != 0 || alus[0].indexed != 0 {
            self.run_alus(&indexed(alus, wave), wave);
        } else {
            self.run_alus(alus, wave);
        }
    }

    #[inline(never)]
    fn run_alus(&mut self, alus: &[Alu], wave: &mut Wave) {
        let (scalars, wide, exceptions) = (&self.scalars, self.wide, &mut self.arithmetic_exceptions);
        vectorised(
            wide,
            &mut self.alu_buffers,
            #[inline(always)]
            |buffers| {
                let mut written = [wave.exec(); 2];
                for ((alu, outputs), lanes) in alus.iter().zip(&mut buffers.outputs).zip(&mut written) {
                    let mut inputs: Inputs = [[&Lanes::ZERO; 2]; _];
                    // A permutation may read any lane.
                    let read = if alu.permutation.is_some() { wave.size.all_lanes() } else { *lanes };
                    for ((input, source), staged) in
                        inputs.iter_mut().zip(&alu.sources).zip(&mut buffers.staged)
                    {
                        *input = stage(source, staged, read, wave, scalars);
                    }
                    if let Some(permutation) = &alu.permutation {
                        *lanes = permute(permutation, inputs[0], &mut buffers.permuted, *lanes);
                        inputs[0] = buffers.permuted.each_ref();
                    }
                    match wide {
                        Some(wide) if !careful::is_needed(alu, wave.mode) => {
                            alu.operation.kernel.whole_wave(wide, &inputs, outputs, *lanes);
                        }
                        _ => *exceptions |= careful::run(alu, &inputs, outputs, *lanes, wave.mode),
                    }
                }
                for ((alu, outputs), lanes) in alus.iter().zip(&buffers.outputs).zip(written) {
                    if let Some(destination) = alu.destination {
                        commit(destination, &outputs.dwords, lanes, wave);
                    }
                    if alu.operation.signature.has_flag {
                        let flags = outputs.flags.matching(lanes, |flag| flag != 0);
                        scalar::write(alu.flags, flags, wave);
                        scalar::write(alu.exec, flags, wave);
                    }
                }
            },
        );
    }
}

/// The low and high dwords of a source: the registers themselves if possible, or else `staged`.
#[inline(always)]
pub fn stage<'a>(
    source: &Source,
    staged: &'a mut [Lanes; 2],
    lanes: u64,
    wave: &'a Wave,
    scalars: &Surroundings,
) -> [&'a Lanes; 2] {
    let [low, high] = staged;
    let Source { field, clear, flip, .. } = *source;
    let is_wide = source.ty.dwords() == 2;
    match source.place {
        Place::Vector(register) => {
            let registers = [wave.vector(register), wave.vector(register.plus(1))];
            if let Some(field) = field {
                low.compute(lanes, |lane| field.extract(registers[0].0[lane]) & !clear ^ flip);
            } else if clear | flip == 0 {
                return registers;
            } else {
                high.compute(lanes, |lane| registers[is_wide as usize].0[lane] & !clear ^ flip);
                return [if is_wide { registers[0] } else { high }, high];
            }
        }
        Place::Scalar(scalar) => {
            let value = scalars.read(scalar, wave);
            let mut bottom = field.map_or(value as u32, |field| field.extract(value as u32));
            if is_wide {
                high.compute(lanes, |_| (value >> 32) as u32 & !clear ^ flip);
            } else {
                bottom = bottom & !clear ^ flip;
            }
            low.compute(lanes, |_| bottom);
        }
        Place::Mask(scalar) => {
            let mask = scalars.read(scalar, wave);
            low.compute(lanes, |lane| all_or_none(contains(mask, lane)));
        }
        Place::LowerLanes => {
            low.compute(lanes, |lane| !(u64::MAX << lane) as u32);
            high.compute(lanes, |lane| (!(u64::MAX << lane) >> 32) as u32);
        }
    }
    [low, high]
}

#[inline(always)]
pub fn commit(destination: Destination, dwords: &[Lanes], lanes: u64, wave: &mut Wave) {
    if let Part::Dwords(count) = destination.part {
        for (index, values) in dwords[..count.into()].iter().enumerate() {
            if let Some(register) = wave.vector_mut(destination.register.plus(index)) {
                register.merge(lanes, values);
            }
        }
    } else if let Some(register) = wave.vector_mut(destination.register) {
        commit_field(destination.part, &dwords[0], lanes, register);
    }
}

#[inline(always)]
fn commit_field(part: Part, values: &Lanes, lanes: u64, register: &mut Lanes) {
    match part {
        Part::Preserving(field) => register.update(lanes, |lane, old| field.insert(old, values.0[lane])),
        Part::Padding(field) => {
            register.update(lanes, |lane, _| field.extract(values.0[lane] << field.shift) << field.shift);
        }
        Part::Dwords(_) => register.merge(lanes, values),
    }
}

/// Returns the lanes that write a result.
#[inline(never)]
fn permute(permutation: &Permutation, from: [&Lanes; 2], to: &mut [Lanes; 2], exec: u64) -> u64 {
    let readable = if permutation.reads_inactive { u64::MAX } else { exec };
    let mut written = exec & permutation.enabled;
    for lane in lanes_of(written) {
        let source = permutation.sources[lane].map(usize::from).filter(|&source| contains(readable, source));
        [to[0][lane], to[1][lane]] = source.map_or([0; 2], |source| [from[0][source], from[1][source]]);
        if source.is_none() && !permutation.zero_fills {
            written ^= 1 << lane;
        }
    }
    written
}

/// The operations with m0 added to the register numbers that the instruction or the mode asks for.
#[cold]
fn indexed(alus: &[Alu], wave: &Wave) -> Vec<Alu> {
    let m0 = wave.sgprs[sgpr::M0];
    let (index, operands) = if wave.architecture.is_gfx9() {
        (INDEX.extract(m0), INDEXED_OPERANDS.extract(m0) as u8)
    } else {
        (m0.min(u16::MAX.into()), alus[0].indexed)
    };
    let mut alus = alus.to_vec();
    for alu in &mut alus {
        for (position, source) in alu.sources.iter_mut().take(3).enumerate() {
            if let Place::Vector(register) = &mut source.place
                && operands >> position & 1 != 0
            {
                *register = register.plus(index as usize);
            }
        }
        if let Some(destination) = &mut alu.destination
            && operands & INDEXED_DESTINATION != 0
        {
            destination.register = destination.register.plus(index as usize);
        }
    }
    alus
}
