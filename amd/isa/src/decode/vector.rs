//! Gives a vector instruction's [`Fields`] their meaning, from the signature of its operation.

use std::fmt::{self, Display};

use super::operands::{EXEC, LITERAL, VCC, VECTOR};
use super::permutation::total;
use super::vector_formats::{Encoding, Fields};
use super::{Decoder, Result, bit};
use crate::WaveSize;
use crate::instruction::{
    Action, Alu, CrossLane, Destination, Field, INDEXED_DESTINATION, Part, Place, ScalarTarget, Source,
    VectorRegister,
};
use crate::semantics::{self, LaneOperation, Type};

/// In gfx11's short formats, this bit of a register's number picks its high half.
const HIGH_HALF: u32 = 0x80;
const DESTINATION_BIT: u32 = 3;

impl Decoder<'_> {
    pub fn vector(&mut self, fields: Fields) -> Result<Action> {
        let moving = |name| Fields { name, ..fields.clone() };
        Ok(match fields.name {
            "nop" | "pipeflush" => Action::Nothing,
            "readfirstlane_b32" | "readlane_b32" | "writelane_b32" => {
                Action::CrossLane(self.one_lane(&fields)?)
            }
            "permlane16_b32" | "permlanex16_b32" => Action::CrossLane(self.permute_rows(fields)?),
            "permlane64_b32" => {
                let mut permutation = total(|lane| lane ^ 32);
                permutation.reads_inactive = true;
                let alu = self.alu(Fields { permutation: Some(permutation), ..moving("mov_b32") })?;
                if self.size == WaveSize::Wave64 { Action::Vector(alu) } else { Action::Nothing }
            }
            "movrels_b32" => Action::Vector(Alu { indexed: 1, ..self.alu(moving("mov_b32"))? }),
            "movreld_b32" => {
                Action::Vector(Alu { indexed: INDEXED_DESTINATION, ..self.alu(moving("mov_b32"))? })
            }
            "movrelsd_b32" => {
                Action::Vector(Alu { indexed: 1 | INDEXED_DESTINATION, ..self.alu(moving("mov_b32"))? })
            }
            "swap_b32" => self.swap(moving("mov_b32"))?,
            "swap_b16" => self.swap(moving("mov_b16"))?,
            "accvgpr_mov_b32" => self.accumulator_move(&fields, true, true)?,
            "pk_fmac_f16" => self.packed_accumulate(fields)?,
            _ => Action::Vector(self.alu(fields)?),
        })
    }

    pub fn alu(&mut self, mut fields: Fields) -> Result<Alu> {
        let (name, writes_exec) = match fields.name.strip_prefix("cmpx_") {
            Some(relation) => (&*format!("cmp_{relation}"), true),
            None => (fields.name, false),
        };
        let mut alu = self.operation(name, &fields)?;
        let signature = alu.operation.signature;
        if signature.has_flag && signature.result.is_some() && self.is_long(&fields) {
            (fields.absolute, fields.high_halves) = (0, 0);
        }
        if writes_exec {
            alu.exec = self.target(EXEC, self.mask_type())?;
        }
        if let Some(ty) = signature.result {
            alu.destination = Some(self.destination(&fields, ty));
        }
        if signature.has_flag && (self.is_gfx9() || !writes_exec) {
            let target =
                if signature.result.is_some() { fields.carry_target } else { fields.comparison_target };
            alu.flags = self.listed_target(target, self.mask_type())?;
        }
        alu.sources = self.sources(&mut fields, signature.sources, alu.destination)?;
        if fields.high_halves != 0 {
            let count = alu.sources.len();
            let has_destination = alu.destination.is_some() || alu.flags != ScalarTarget::Nowhere;
            let listed =
                fields.high_halves & !(u32::MAX << count) | (fields.high_halves >> DESTINATION_BIT) << count;
            self.list_bits("op_sel", listed, count + usize::from(has_destination), 0);
        }
        Ok(Alu { permutation: fields.permutation, ..alu })
    }

    /// The operation with its output modifiers, and no operands yet.
    pub fn operation(&mut self, name: &str, fields: &Fields) -> Result<Alu> {
        let operation = self.supported(semantics::vector(name))?;
        let is_float = operation.signature.result.is_some_and(Type::is_float);
        let operation =
            if fields.clamp && !is_float { self.supported(semantics::saturating(name))? } else { operation };
        self.require(is_float || fields.output_modifier == 0)?;
        let (scale, modifier) =
            [(0, ""), (1, "mul:2"), (2, "mul:4"), (-1, "div:2")][fields.output_modifier as usize];
        self.list_modifier(fields.clamp, "clamp");
        self.list_modifier(scale != 0, modifier);
        Ok(Alu { scale, clamp: fields.clamp && is_float, ..bare(operation) })
    }

    fn is_long(&self, fields: &Fields) -> bool {
        matches!(fields.encoding, Encoding::Promoted | Encoding::Long)
    }

    /// Which register, and whether its high half, the vector register `number` means as operand `position`.
    fn half(&self, fields: &Fields, number: u32, position: u32) -> (u32, bool) {
        if self.is_gfx9() || self.is_long(fields) {
            (number, bit(fields.high_halves, position))
        } else {
            (number & !HIGH_HALF, number & HIGH_HALF != 0)
        }
    }

    fn half_suffix(&self, is_high: bool) -> &'static str {
        if self.is_gfx9() { "" } else { [".l", ".h"][usize::from(is_high)] }
    }

    fn destination(&mut self, fields: &Fields, ty: Type) -> Destination {
        if !ty.is_16_bit() || fields.part.is_some() {
            let register = self.listed_vector(fields.destination, false, ty.dwords());
            return Destination { register, part: fields.part.unwrap_or(Part::Dwords(ty.dwords() as u8)) };
        }
        let (number, is_high) = self.half(fields, fields.destination, DESTINATION_BIT);
        self.list(format_args!("v{number}{}", self.half_suffix(is_high)));
        // On gfx9, the instructions inherited from gfx8 clear the other half, except for the multiply-adds.
        let is_inherited = fields.encoding != Encoding::Long || fields.name.contains("legacy");
        let clears =
            self.is_gfx9() && is_inherited && !matches!(fields.name, "mac_f16" | "madmk_f16" | "madak_f16");
        let field = Field::half(is_high);
        let part = if clears { Part::Padding(field) } else { Part::Preserving(field) };
        Destination { register: VectorRegister::general(number), part }
    }

    fn sources(
        &mut self,
        fields: &mut Fields,
        types: &[Type],
        destination: Option<Destination>,
    ) -> Result<Vec<Source>> {
        let [first, second, _] = fields.sources;
        let stem = fields.name.split('_').next();
        match stem {
            Some("fmamk" | "madmk") => fields.sources = [first, LITERAL, second],
            Some("fmaak" | "madak") => fields.sources = [first, second, LITERAL],
            _ => {}
        }
        let accumulates = matches!(stem, Some("fmac" | "mac" | "dot2c" | "dot4c" | "dot8c" | "dot2acc"));
        let source = |(position, &ty): (usize, &Type)| match (ty, destination) {
            (Type::LowerLanes, _) => Ok(Source::new(Place::LowerLanes, ty)),
            (Type::Flag, _) => {
                let mask = match fields.sources.get(position) {
                    Some(&code) if fields.encoding != Encoding::Dual => {
                        self.listed_value(code, self.mask_type())
                    }
                    _ => self.value(VCC, self.mask_type()),
                };
                Ok(Source::new(Place::Mask(mask?), ty))
            }
            (_, Some(destination)) if accumulates && position == 2 => Ok(read_back(destination, ty)),
            _ => self.source(fields, position, ty),
        };
        types.iter().enumerate().map(source).collect()
    }

    fn source(&mut self, fields: &Fields, position: usize, ty: Type) -> Result<Source> {
        let mut code = fields.sources[position];
        let (mut is_high, mut suffix) = (ty.is_16_bit() && bit(fields.high_halves, position as u32), "");
        if ty.is_16_bit() && code >= VECTOR {
            let (number, high) = self.half(fields, code - VECTOR, position as u32);
            (code, is_high, suffix) = (VECTOR + number, high, self.half_suffix(high));
        }
        let selection = fields.selections.get(position).copied().flatten();
        self.require(selection.is_none() || ty.dwords() == 1)?;
        let mut source = Source::new(self.place(code, ty)?, ty);
        source.field = selection.or(is_high.then_some(Field::half(true)));
        let signs = [fields.negated, fields.absolute].map(|bits| bit(bits, position as u32));
        [source.flip, source.clear] = signs.map(|is_set| if is_set { ty.sign() } else { 0 });
        let (open, close) =
            if selection.is_some_and(|field| field.signed) { ("sext(", ")") } else { ("", suffix) };
        match self.literal {
            Some(literal) if code == LITERAL && ty.is_16_bit() && !is_high => {
                self.list(signed(format_args!("{:#x}", literal as u16), signs));
            }
            _ => self.list(signed(format_args!("{open}{}{close}", self.spell(code, ty.dwords())), signs)),
        }
        Ok(source)
    }

    fn one_lane(&mut self, fields: &Fields) -> Result<CrossLane> {
        let [first, second, _] = fields.sources;
        if fields.name == "writelane_b32" {
            return Ok(CrossLane::Write {
                destination: self.listed_vector(fields.destination, false, 1),
                value: self.listed_value(first, Type::Bits32)?,
                lane: self.listed_value(second, Type::Bits32)?,
            });
        }
        let target = self.listed_target(fields.destination, Type::Bits32)?;
        let source = self.listed_vector(self.supported(first.checked_sub(VECTOR))?, false, 1);
        let lane =
            (fields.name == "readlane_b32").then(|| self.listed_value(second, Type::Bits32)).transpose()?;
        Ok(CrossLane::Read { source, lane, target })
    }

    fn permute_rows(&mut self, fields: Fields) -> Result<CrossLane> {
        let mut permutation = total(|lane| lane);
        permutation.reads_inactive = bit(fields.high_halves, 0);
        permutation.zero_fills = bit(fields.high_halves, 1);
        let ([_, low, high], crosses) = (fields.sources, fields.name == "permlanex16_b32");
        let alu = self.alu(Fields { name: "mov_b32", permutation: Some(permutation), ..fields })?;
        let selectors = [self.listed_value(low, Type::Bits32)?, self.listed_value(high, Type::Bits32)?];
        Ok(CrossLane::PermuteRows { alu, selectors, crosses })
    }

    fn swap(&mut self, fields: Fields) -> Result<Action> {
        let forth = self.alu(fields)?;
        let (Source { place: Place::Vector(register), ty, field, .. }, Some(destination)) =
            (forth.sources[0], forth.destination)
        else {
            return Err(self.unsupported());
        };
        let part =
            if ty.is_16_bit() { Part::Preserving(Field::half(field.is_some())) } else { Part::Dwords(1) };
        let (sources, destination) = (vec![read_back(destination, ty)], Some(Destination { register, part }));
        Ok(Action::VectorPair(Box::new([Alu { sources, destination, ..forth.clone() }, forth])))
    }

    pub fn accumulator_move(&mut self, fields: &Fields, from: bool, to: bool) -> Result<Action> {
        let destination = self.listed_vector(fields.destination, to, 1);
        let source = match fields.sources[0] {
            code @ VECTOR.. => Place::Vector(self.listed_vector(code - VECTOR, from, 1)),
            code => Place::Scalar(self.listed_value(code, Type::Bits32)?),
        };
        self.dword_move(destination, source).map(Action::Vector)
    }

    pub fn dword_move(&self, register: VectorRegister, source: Place) -> Result<Alu> {
        Ok(Alu {
            sources: vec![Source::new(source, Type::Bits32)],
            destination: Some(Destination { register, part: Part::Dwords(1) }),
            ..bare(self.supported(semantics::vector("mov_b32"))?)
        })
    }
}

/// An operation without operands or modifiers.
pub fn bare(operation: LaneOperation) -> Alu {
    Alu {
        operation,
        sources: Vec::new(),
        destination: None,
        flags: ScalarTarget::Nowhere,
        exec: ScalarTarget::Nowhere,
        scale: 0,
        clamp: false,
        permutation: None,
        indexed: 0,
        is_plain: false,
    }
}

/// The old value of a destination.
fn read_back(destination: Destination, ty: Type) -> Source {
    let field = match destination.part {
        Part::Preserving(field) if ty.is_16_bit() && field.shift != 0 => Some(field),
        _ => None,
    };
    Source { field, ..Source::new(Place::Vector(destination.register), ty) }
}

pub fn signed(operand: impl Display, [negated, absolute]: [bool; 2]) -> impl Display {
    let (sign, bar) = (if negated { "-" } else { "" }, if absolute { "|" } else { "" });
    fmt::from_fn(move |formatter| write!(formatter, "{sign}{bar}{operand}{bar}"))
}
