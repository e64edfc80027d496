//! VOP3P: packed maths, mixed precision and dot products.
//!
//! A packed instruction becomes a pair of ordinary ones, one for each half.

use super::operands::VECTOR;
use super::vector::{bare, signed};
use super::vector_formats::Fields;
use super::{Decoder, Result, bit, bits};
use crate::instruction::{Action, Alu, Destination, Field, Part, Place, Scalar, Source, VectorRegister};
use crate::semantics::{self, Type};

/// For the low and the high half of the result: a bit for each source.
#[derive(Clone, Copy)]
struct Halves {
    reads_high: [u32; 2],
    negated: [u32; 2],
}

impl Decoder<'_> {
    pub fn packed(&mut self, dword: u32) -> Result<Action> {
        let name = self.opcode("VOP3P", bits(dword, 22, 16))?;
        let fields = self.long_fields(name, dword)?;
        let halves = Halves {
            reads_high: [fields.high_halves & 7, fields.output_modifier | fields.high_halves >> 3 << 2],
            negated: [fields.negated, fields.absolute],
        };
        let fields = Fields { output_modifier: 0, ..fields };
        match name {
            "accvgpr_read_b32" => self.accumulator_move(&fields, true, false),
            "accvgpr_write_b32" => self.accumulator_move(&fields, false, true),
            "pk_mov_b32" => self.packed_move(&fields, halves),
            _ if name.starts_with("fma_mix") => self.mixed(fields, halves).map(Action::Vector),
            _ if name.starts_with("dot") => self.dot(fields, halves).map(Action::Vector),
            _ => self.pairwise(self.supported(name.strip_prefix("pk_"))?, &fields, halves),
        }
    }

    /// `v_pk_fmac_f16`, the one packed instruction in a short format.
    pub fn packed_accumulate(&mut self, mut fields: Fields) -> Result<Action> {
        self.require(fields.negated | fields.absolute == 0 && fields.part.is_none())?;
        fields.sources[2] = VECTOR + fields.destination;
        self.pairwise("fmac_f16", &fields, Halves { reads_high: [0, 7], negated: [0, 0] })
    }

    fn pairwise(&mut self, name: &str, fields: &Fields, halves: Halves) -> Result<Action> {
        let alu = Alu { permutation: fields.permutation.clone(), ..self.operation(name, fields)? };
        let types = alu.operation.signature.sources;
        let whole = match types[0] {
            Type::Single => Type::SinglePair,
            Type::Half => Type::HalfPair,
            _ => Type::Bits32,
        };
        let register = self.listed_vector(fields.destination, false, whole.dwords());
        let mut pair = [alu.clone(), alu];
        for (position, (&ty, &code)) in (0..).zip(types.iter().zip(&fields.sources)) {
            let place = self.place(code, whole)?;
            if name != "fmac_f16" || position != 2 {
                self.list(self.spell(code, whole.dwords()));
            }
            for (half, alu) in pair.iter_mut().enumerate() {
                let flip = if bit(halves.negated[half], position) { ty.sign() } else { 0 };
                alu.sources
                    .push(Source { flip, ..element(place, ty, bit(halves.reads_high[half], position)) });
            }
        }
        for (half, alu) in pair.iter_mut().enumerate() {
            alu.destination = Some(element_destination(register, types[0], half == 1));
        }
        self.list_halves(halves, types.len());
        Ok(Action::VectorPair(Box::new(pair)))
    }

    /// Each half of the result comes from a source of its own.
    fn packed_move(&mut self, fields: &Fields, halves: Halves) -> Result<Action> {
        self.require(halves.negated == [0, 0])?;
        let register = self.listed_vector(fields.destination, false, 2);
        self.list_halves(halves, 2);
        let mut half = |position: usize| {
            let place = self.place(fields.sources[position], Type::SinglePair)?;
            self.list(self.spell(fields.sources[position], 2));
            let source = element(place, Type::Single, bit(halves.reads_high[0], position as u32));
            self.dword_move(register.plus(position), source.place)
        };
        Ok(Action::VectorPair(Box::new([half(0)?, half(1)?])))
    }

    /// The second selector tells whether a source is a half, and the second negation is its absolute value.
    fn mixed(&mut self, fields: Fields, halves: Halves) -> Result<Alu> {
        let is_half = [0, 1, 2].map(|position| bit(halves.reads_high[1], position));
        let result = if fields.name == "fma_mix_f32" { Type::Single } else { Type::Half };
        let mut alu = bare(semantics::mixed_fma(is_half, result == Type::Half));
        let register = self.listed_vector(fields.destination, false, 1);
        alu.destination = Some(element_destination(register, result, fields.name == "fma_mixhi_f16"));
        for (position, (code, is_half)) in (0..).zip(fields.sources.into_iter().zip(is_half)) {
            let ty = if is_half { Type::Half } else { Type::Single };
            let mut source =
                element(self.place(code, ty)?, ty, is_half && bit(halves.reads_high[0], position));
            let signs = halves.negated.map(|bits| bit(bits, position));
            [source.flip, source.clear] = signs.map(|is_set| if is_set { ty.sign() } else { 0 });
            self.list(signed(self.spell(code, 1), signs));
            alu.sources.push(source);
        }
        self.list_bits("op_sel", halves.reads_high[0], 3, 0);
        self.list_bits("op_sel_hi", halves.reads_high[1], 3, 0);
        self.list_modifier(fields.clamp, "clamp");
        Ok(Alu { clamp: fields.clamp, permutation: fields.permutation, ..alu })
    }

    fn dot(&mut self, fields: Fields, halves: Halves) -> Result<Alu> {
        self.require(halves.reads_high[0] == 0 && halves.reads_high[1] & 3 == 3)?;
        let mut negated = halves.negated;
        let mut alu = match fields.name {
            // Here the negation bits tell which sources are signed.
            name @ ("dot4_i32_iu8" | "dot8_i32_iu4") => {
                let signed = [0, 1].map(|position| bit(negated[0], position));
                negated = [0, 0];
                self.list_modifier(fields.clamp, "clamp");
                bare(semantics::mixed_sign_dot(
                    if name == "dot4_i32_iu8" { 8 } else { 4 },
                    signed,
                    fields.clamp,
                ))
            }
            // Hardware ignores the clamp bit of a floating-point dot product.
            name => Alu { clamp: false, ..self.operation(name, &fields)? },
        };
        let register = self.listed_vector(fields.destination, false, 1);
        alu.destination = Some(Destination { register, part: Part::Dwords(1) });
        for (position, (&ty, code)) in (0..).zip(alu.operation.signature.sources.iter().zip(fields.sources)) {
            let [low, high] = negated.map(|bits| bits >> position & 1);
            let flip = if ty == Type::Single { low << 31 } else { low << 15 | high << 31 };
            alu.sources.push(Source { flip, ..Source::new(self.place(code, ty)?, ty) });
            self.list(self.spell(code, 1));
        }
        self.list_halves(halves, 3);
        Ok(Alu { permutation: fields.permutation, ..alu })
    }

    fn list_halves(&mut self, halves: Halves, sources: usize) {
        self.list_bits("op_sel", halves.reads_high[0], sources, 0);
        self.list_bits("op_sel_hi", halves.reads_high[1], sources, u32::MAX);
        self.list_bits("neg_lo", halves.negated[0], sources, 0);
        self.list_bits("neg_hi", halves.negated[1], sources, 0);
    }
}

/// One of the two values of type `ty` at `place`. A 32-bit constant serves as both.
fn element(place: Place, ty: Type, is_high: bool) -> Source {
    match place {
        _ if !is_high => Source::new(place, ty),
        _ if ty.is_16_bit() => Source { field: Some(Field::half(true)), ..Source::new(place, ty) },
        Place::Vector(register) => Source::new(Place::Vector(register.plus(1)), ty),
        Place::Scalar(Scalar::Pair(first)) => Source::new(Place::Scalar(Scalar::Register(first + 1)), ty),
        _ => Source::new(place, ty),
    }
}

fn element_destination(register: VectorRegister, ty: Type, is_high: bool) -> Destination {
    if ty.is_16_bit() {
        Destination { register, part: Part::Preserving(Field::half(is_high)) }
    } else {
        Destination { register: register.plus(is_high.into()), part: Part::Dwords(1) }
    }
}
