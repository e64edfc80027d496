//! The vector memory formats: FLAT (with global and scratch), MUBUF and DS.

use super::{DecodeError, Decoder, Result, bit, bits, sign_extended};
use crate::Architecture;
use crate::instruction::{
    Action, Addressing, Alu, Control, CrossLane, Destination, Field, Movement, Part, Place, Scalar, Transfer,
    VectorRegister,
};
use crate::semantics::{Type, atomic};

const GFX9_NO_BASE: u32 = 0x7f;

/// What the words of a name, such as `load_d16_hi_u8` or `max_rtn_i32`, say about an access.
struct Shape {
    movement: Movement,
    bytes: usize,
    sign_extends: bool,
    /// For the instructions that use half a register: whether it is the high one.
    half: Option<bool>,
    /// The values that go to memory, for each place.
    operands: usize,
    /// For the LDS instructions that reach two places: the unit of their offsets, in values.
    pair_stride: Option<usize>,
}

impl Shape {
    fn of(name: &str) -> Option<Shape> {
        let words: Vec<_> = name.split('_').collect();
        let (movement, pair_stride) = match words[0] {
            "load" | "read" => (Movement::Load, None),
            "store" | "write" => (Movement::Store, None),
            "read2" => (Movement::Load, Some(1)),
            "write2" => (Movement::Store, Some(1)),
            "read2st64" => (Movement::Load, Some(64)),
            "write2st64" => (Movement::Store, Some(64)),
            _ => return Shape::atomic(name),
        };
        let operands = matches!(movement, Movement::Store).into();
        let mut shape = Shape { movement, bytes: 0, sign_extends: false, half: None, operands, pair_stride };
        for &word in &words[1..] {
            match word {
                "d16" | "hi" => shape.half = Some(word == "hi"),
                "2addr" => shape.pair_stride = Some(1),
                "stride64" => shape.pair_stride = Some(64),
                "sbyte" | "i8" => (shape.bytes, shape.sign_extends) = (1, true),
                "sshort" | "i16" => (shape.bytes, shape.sign_extends) = (2, true),
                "byte" | "ubyte" | "b8" | "u8" => shape.bytes = 1,
                "short" | "ushort" | "b16" | "u16" => shape.bytes = 2,
                "dword" | "b32" => shape.bytes = 4,
                "dwordx2" | "b64" => shape.bytes = 8,
                "dwordx3" | "b96" => shape.bytes = 12,
                "dwordx4" | "b128" => shape.bytes = 16,
                _ => return None,
            }
        }
        Some(shape)
    }

    fn atomic(name: &str) -> Option<Shape> {
        let name = name.trim_start_matches("atomic_").replace("_rtn", "");
        // gfx9 gives an integer's sign in the stem, and its width in an optional suffix.
        let (stem, ty) = match name.rsplit_once('_').unwrap_or((&name, "")) {
            (stem @ ("smin" | "smax"), width) => (&stem[1..], if width == "x2" { "i64" } else { "i32" }),
            (stem, width @ ("" | "x2")) => {
                (stem.trim_start_matches('u'), if width == "x2" { "u64" } else { "u32" })
            }
            typed => typed,
        };
        let atomic::Atomic { update, dwords, operands } = atomic::lookup(stem, ty)?;
        let movement = Movement::Atomic(update);
        Some(Shape {
            movement,
            bytes: 4 * dwords,
            sign_extends: false,
            half: None,
            operands,
            pair_stride: None,
        })
    }

    fn dwords(&self) -> usize {
        self.bytes.div_ceil(4)
    }

    /// `is_asked` is an atomic's bit that asks for the old value.
    fn returns(&self, is_asked: bool) -> bool {
        match self.movement {
            Movement::Load => true,
            Movement::Store => false,
            Movement::Atomic(_) => is_asked,
        }
    }

    fn transfer(
        &self,
        addressing: Addressing,
        displacements: Vec<i32>,
        data: Vec<VectorRegister>,
        destination: Option<VectorRegister>,
    ) -> Action {
        let whole = Part::Dwords((self.dwords() * displacements.len()) as u8);
        let part = self.half.map_or(whole, |is_high| Part::Preserving(Field::half(is_high)));
        Action::Transfer(Transfer {
            addressing,
            displacements,
            bytes: self.bytes as u8,
            movement: self.movement,
            data,
            data_shift: Field::half(self.half == Some(true)).shift,
            destination: destination.map(|register| Destination { register, part }),
            sign_extends: self.sign_extends,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Segment {
    Flat,
    Scratch,
    Global,
}

impl Decoder<'_> {
    pub fn flat(&mut self, dword: u32) -> Result<Action> {
        let second = self.next_dword()?;
        let (segment, shape) = self.flat_opcode(dword)?;
        let returns_bit = if self.is_gfx9() { 16 } else { 14 };
        let base = Some(bits(second, 22, 16))
            .filter(|&code| segment != Segment::Flat && code != GFX9_NO_BASE && !self.is_null(code));
        let has_offset = match self.architecture {
            Architecture::Gfx90a => base.is_none(),
            Architecture::Gfx942 => bit(dword, 13),
            Architecture::Gfx1100 => bit(second, 23),
        };
        // On gfx90a this bit sends a load to LDS.
        self.require(self.architecture != Architecture::Gfx90a || !bit(dword, 13))?;
        let accumulator = self.is_gfx9() && bit(second, 23);

        let destination = shape
            .returns(bit(dword, returns_bit))
            .then(|| self.listed_vector(bits(second, 31, 24), accumulator, shape.dwords()));
        let address = VectorRegister::general(bits(second, 7, 0));
        let address_dwords = if segment == Segment::Scratch || base.is_some() { 1 } else { 2 };
        self.optional_vector(segment != Segment::Scratch || has_offset, bits(second, 7, 0), address_dwords);
        let data = self.data(bits(second, 15, 8), accumulator, shape.operands * shape.dwords());
        if base.is_none() && segment != Segment::Flat {
            self.list("off");
        }
        let addressing = match (segment, base) {
            (Segment::Flat, _) => Addressing::Flat(address),
            (Segment::Global, None) => Addressing::Global(address),
            (Segment::Global, Some(base)) => {
                Addressing::GlobalOffset { base: self.listed_value(base, Type::Bits64)?, offset: address }
            }
            (Segment::Scratch, _) => Addressing::Private {
                base: base.map_or(Ok(Scalar::Constant(0)), |base| self.listed_value(base, Type::Bits32))?,
                offset: has_offset.then_some(address),
            },
        };
        let displacement =
            if segment == Segment::Flat { bits(dword, 11, 0) as i32 } else { sign_extended(dword, 13) };
        self.list_modifier(displacement != 0, format_args!("offset:{displacement}"));
        Ok(shape.transfer(addressing, vec![displacement], data, destination))
    }

    /// Starts the listing.
    fn flat_opcode(&mut self, dword: u32) -> Result<(Segment, Shape)> {
        let (segment, prefix) = match if self.is_gfx9() { bits(dword, 15, 14) } else { bits(dword, 17, 16) } {
            0 => (Segment::Flat, "flat"),
            1 => (Segment::Scratch, "scratch"),
            2 => (Segment::Global, "global"),
            _ => return Err(DecodeError::Unknown(dword)),
        };
        let name = self.look_up("FLAT", bits(dword, 24, 18))?;
        self.begin(format!("{prefix}_{name}"));
        Ok((segment, self.supported(Shape::of(name))?))
    }

    pub fn buffer(&mut self, dword: u32) -> Result<Action> {
        let second = self.next_dword()?;
        let name = self.opcode("MUBUF", bits(dword, 24, 18))?;
        if name.contains("inv") || name == "wbl2" {
            return Ok(Action::Fence);
        }
        let shape = self.supported(Shape::of(name))?;
        let (has_offset, has_index, goes_elsewhere) = if self.is_gfx9() {
            (bit(dword, 12), bit(dword, 13), bit(dword, 16))
        } else {
            (bit(second, 22), bit(second, 23), bit(second, 21))
        };
        self.require(!has_index && !goes_elsewhere)?;

        let accumulator = self.is_gfx9() && bit(second, 23);
        let mut data = self.data(bits(second, 15, 8), accumulator, shape.operands.max(1) * shape.dwords());
        let destination = shape.returns(bit(dword, 14)).then_some(data[0]);
        data.truncate(shape.operands * shape.dwords());
        let addressing = Addressing::Buffer {
            offset: self.optional_vector(has_offset, bits(second, 7, 0), 1),
            resource: self.listed_registers(4 * bits(second, 20, 16), 4)?,
            base: self.listed_value(bits(second, 31, 24), Type::Bits32)?,
        };
        let displacement = bits(dword, 11, 0) as i32;
        self.list_modifier(displacement != 0, format_args!("offset:{displacement}"));
        Ok(shape.transfer(addressing, vec![displacement], data, destination))
    }

    pub fn local(&mut self, dword: u32) -> Result<Action> {
        let [address, first, second, result] = self.next_dword()?.to_le_bytes().map(u32::from);
        let global_bit = if self.is_gfx9() { 16 } else { 17 };
        let name = self.opcode("DS", dword >> (global_bit + 1) & 0xff)?;
        self.require(bit(dword, global_bit) == name.starts_with("gws"))?;
        let (offset, accumulator) = (bits(dword, 15, 0), self.is_gfx9() && bit(dword, 25));
        match name {
            "nop" | "gws_init" => return Ok(Action::Nothing),
            "gws_barrier" => {
                return Ok(Action::Control(Control::GridBarrier(self.listed_vector(
                    address,
                    accumulator,
                    1,
                ))));
            }
            "swizzle_b32" => {
                let destination = self.listed_vector(result, accumulator, 1);
                let source = Place::Vector(self.listed_vector(address, false, 1));
                let permutation = Some(self.swizzle(offset)?);
                return Ok(Action::Vector(Alu { permutation, ..self.dword_move(destination, source)? }));
            }
            "permute_b32" | "bpermute_b32" => {
                self.list_modifier(offset != 0, format_args!("offset:{offset}"));
                return Ok(Action::CrossLane(CrossLane::Route {
                    destination: self.listed_vector(result, accumulator, 1),
                    address: self.listed_vector(address, false, 1),
                    data: self.listed_vector(first, accumulator, 1),
                    offset: offset as u16,
                    pulls: name == "bpermute_b32",
                }));
            }
            _ => {}
        }

        let shape = self.supported(Shape::of(name))?;
        let displacements = self.local_displacements(&shape, offset);
        let destination = shape
            .returns(name.contains("_rtn"))
            .then(|| self.listed_vector(result, accumulator, shape.dwords() * displacements.len()));
        let addressing = Addressing::Local(self.listed_vector(address, false, 1));
        let values = &[first, second][..shape.operands * displacements.len()];
        let data = values.iter().flat_map(|&number| self.data(number, accumulator, shape.dwords())).collect();
        Ok(shape.transfer(addressing, displacements, data, destination))
    }

    fn local_displacements(&mut self, shape: &Shape, offset: u32) -> Vec<i32> {
        let Some(stride) = shape.pair_stride else {
            self.list_modifier(offset != 0, format_args!("offset:{offset}"));
            return vec![offset as i32];
        };
        let offsets = [bits(offset, 7, 0), bits(offset, 15, 8)];
        for (index, offset) in offsets.into_iter().enumerate() {
            self.list_modifier(offset != 0, format_args!("offset{index}:{offset}"));
        }
        offsets.map(|offset| (offset as usize * stride * shape.bytes) as i32).into()
    }

    fn optional_vector(&mut self, is_present: bool, number: u32, dwords: usize) -> Option<VectorRegister> {
        if !is_present {
            self.list("off");
        }
        is_present.then(|| self.listed_vector(number, false, dwords))
    }

    fn data(&mut self, number: u32, accumulator: bool, dwords: usize) -> Vec<VectorRegister> {
        if dwords == 0 {
            return Vec::new();
        }
        let first = self.listed_vector(number, accumulator, dwords);
        (0..dwords).map(|index| first.plus(index)).collect()
    }
}
