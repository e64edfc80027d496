//! The vector unit: stages the sources, runs one loop over the wave, and merges the result under EXEC.

use super::scalar::{self, INDEX, INDEXED_OPERANDS, Surroundings};
use super::{Machine, Stop, careful};
use crate::Wave;
use crate::host::{Wide, vectorised};
use crate::instruction::{Alu, Destination, INDEXED_DESTINATION, Part, Permutation, Place, Scalar, Source};
use crate::lanes::{Lanes, all_or_none, contains, extent, lanes_of};
use crate::semantics::{Inputs, MAX_SOURCES, Outputs, Type};
use crate::wave::{mode, sgpr};

/// While any of these bits of MODE is not as usual, no operation is plain.
const UNUSUAL_MODES: u32 = careful::FLOAT_CONTROLS | mode::INDEXING;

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
    #[inline(always)]
    pub(super) fn vector(&mut self, alu: &Alu, wave: &mut Wave) -> Result<(), Stop> {
        match self.wide {
            Some(wide) if alu.is_plain && has_usual_modes(wave) => {
                let lanes = wave.exec();
                self.compute_plainly(wide, alu, 0, lanes, wave);
                write_results(alu, &self.alu_buffers.outputs[0], lanes, wave);
                Ok(())
            }
            _ => self.vector_in_general(std::slice::from_ref(alu), wave),
        }
    }

    #[inline(always)]
    pub(super) fn vector_pair(&mut self, pair: &[Alu; 2], wave: &mut Wave) -> Result<(), Stop> {
        let is_plain = pair[0].is_plain & pair[1].is_plain;
        match self.wide {
            Some(wide) if is_plain && has_usual_modes(wave) => {
                let lanes = wave.exec();
                self.compute_plainly(wide, &pair[0], 0, lanes, wave);
                self.compute_plainly(wide, &pair[1], 1, lanes, wave);
                write_results(&pair[0], &self.alu_buffers.outputs[0], lanes, wave);
                write_results(&pair[1], &self.alu_buffers.outputs[1], lanes, wave);
                Ok(())
            }
            _ => self.vector_in_general(pair, wave),
        }
    }

    #[inline(always)]
    fn compute_plainly(&mut self, wide: Wide, alu: &Alu, output: usize, lanes: u64, wave: &Wave) {
        let Buffers { staged: [a, b, c, _], outputs, .. } = &mut self.alu_buffers;
        let inputs = [
            stage_plainly(alu.sources.first(), a, lanes, wave),
            stage_plainly(alu.sources.get(1), b, lanes, wave),
            stage_plainly(alu.sources.get(2), c, lanes, wave),
            [&Lanes::ZERO; 2],
        ];
        alu.operation.kernel.whole_wave(wide, &inputs, &mut outputs[output], extent(lanes));
    }

    /// Runs one or two operations, all of which read before any writes.
    #[inline(never)]
    pub(super) fn vector_in_general(&mut self, alus: &[Alu], wave: &mut Wave) -> Result<(), Stop> {
        let is_indexed = wave.mode & mode::INDEXING != 0 || alus[0].indexed != 0;
        let alus = if is_indexed { &indexed(alus, wave) } else { alus };
        vectorised(
            self.wide,
            self,
            #[inline(always)]
            |machine| {
                let mut written = [0; 2];
                for (output, alu) in alus.iter().enumerate() {
                    written[output] = machine.compute(alu, output, wave);
                }
                for (output, alu) in alus.iter().enumerate() {
                    write_results(alu, &machine.alu_buffers.outputs[output], written[output], wave);
                }
            },
        );
        self.report_exceptions()
    }

    /// Returns the lanes that write a result.
    #[inline(always)]
    fn compute(&mut self, alu: &Alu, output: usize, wave: &Wave) -> u64 {
        let Buffers { staged, permuted, outputs } = &mut self.alu_buffers;
        let mut lanes = wave.exec();
        let mut inputs: Inputs = [[&Lanes::ZERO; 2]; _];
        // A permutation may read any lane.
        let read = if alu.permutation.is_some() { wave.size.all_lanes() } else { lanes };
        for ((input, source), staged) in inputs.iter_mut().zip(&alu.sources).zip(staged) {
            *input = stage(source, staged, read, wave, &self.scalars);
        }
        if let Some(permutation) = &alu.permutation {
            lanes = permute(permutation, inputs[0], permuted, lanes);
            inputs[0] = permuted.each_ref();
        }
        let outputs = &mut outputs[output];
        match self.wide {
            Some(wide) if !careful::is_needed(alu, wave.mode) => {
                alu.operation.kernel.whole_wave(wide, &inputs, outputs, extent(lanes));
            }
            _ => self.arithmetic_exceptions |= careful::run(alu, &inputs, outputs, lanes, wave.mode),
        }
        lanes
    }
}

#[inline(always)]
fn has_usual_modes(wave: &Wave) -> bool {
    wave.mode & UNUSUAL_MODES == careful::USUAL_FLOAT_MODES
}

#[inline(always)]
fn write_results(alu: &Alu, outputs: &Outputs, lanes: u64, wave: &mut Wave) {
    if let Some(destination) = &alu.destination {
        commit(destination, &outputs.dwords, lanes, wave);
    }
    if alu.operation.signature.has_flag {
        let flags = outputs.flags & lanes;
        scalar::write(alu.flags, flags, wave);
        scalar::write(alu.exec, flags, wave);
    }
}

/// [`stage`], for the sources of a plain operation.
#[inline(always)]
fn stage_plainly<'a>(
    source: Option<&Source>,
    staged: &'a mut [Lanes; 2],
    lanes: u64,
    wave: &'a Wave,
) -> [&'a Lanes; 2] {
    let [low, high] = staged;
    let Some(source) = source else { return [low, high] };
    if let Place::Vector(register) = source.place {
        let number = usize::from(register.number);
        return [wave.vgpr(number), wave.vgpr(number + 1)];
    }
    let (Place::Scalar(scalar) | Place::Mask(scalar)) = source.place else { return [low, high] };
    let value = match scalar {
        Scalar::Constant(value) => value,
        Scalar::Register(number) => wave.sgprs[usize::from(number) % sgpr::COUNT].into(),
        Scalar::Pair(first) => wave.sgpr_pair(first.into()),
        Scalar::Scc | Scalar::Special(_) => 0,
    };
    if source.ty == Type::Flag {
        low.compute(lanes, |lane| all_or_none(contains(value, lane)));
    } else {
        low.compute(lanes, |_| value as u32);
        if source.ty.dwords() == 2 {
            high.compute(lanes, |_| (value >> 32) as u32);
        }
    }
    [low, high]
}

/// The low and high dwords of a source: the registers themselves if possible, or else `staged`.
#[inline(always)]
fn stage<'a>(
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
pub fn commit(destination: &Destination, dwords: &[Lanes], lanes: u64, wave: &mut Wave) {
    let first = destination.register.index(wave.first_agpr);
    // Hardware drops writes to registers that the wave does not have.
    let Some(registers @ [_, ..]) = wave.vgprs.get_mut(first..) else { return };
    match destination.part {
        Part::Dwords(1) => registers[0].merge(lanes, &dwords[0]),
        Part::Dwords(count) => {
            for (register, values) in registers.iter_mut().zip(&dwords[..count.into()]) {
                register.merge(lanes, values);
            }
        }
        Part::Preserving(field) => {
            registers[0].update(lanes, |lane, old| field.insert(old, dwords[0].0[lane]))
        }
        Part::Padding(field) => {
            registers[0]
                .update(lanes, |lane, _| field.extract(dwords[0].0[lane] << field.shift) << field.shift);
        }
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
