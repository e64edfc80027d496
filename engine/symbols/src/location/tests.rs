//! The evaluator against gimli's on what both can do, and against hand-worked results on AMD's extensions.

use std::cell::RefCell;

use anyhow::{Context as _, Result};
use gimli::{EvaluationResult, LittleEndian, Value};
use proptest::prelude::*;
use wavebreak_api::{Address, Lane, Space};

use super::amdgpu::WaveShape;
use super::evaluate::RULE_ENCODING;
use super::*;

const REGISTER_BYTES: usize = 256;

/// Every byte of memory and of the registers has a value that follows from where it is.
#[derive(Default)]
struct Pattern {
    wave: Option<WaveShape>,
    written: RefCell<Vec<(Storage, u8)>>,
}

impl Pattern {
    fn wave64() -> Pattern {
        Pattern { wave: Some(WaveShape::new("gfx90a", 64)), ..Pattern::default() }
    }

    fn byte(&self, address: Address) -> u8 {
        let written = self.written.borrow();
        let latest = written.iter().rfind(|(place, _)| *place == Storage::Memory(address));
        latest.map_or((address.offset.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8, |(_, byte)| *byte)
    }

    fn number(&self, location: Location, size: usize) -> u64 {
        location.read_unsigned(self, size).unwrap()
    }
}

fn register_file(register: RegisterId, offset: usize) -> Address {
    Address { space: Space::Generic, offset: (register.0 * REGISTER_BYTES).wrapping_add(offset) as u64 }
}

impl Contents for Pattern {
    fn read_memory(&self, address: Address, bytes: &mut [u8]) -> Result<()> {
        (0..).zip(bytes).for_each(|(index, byte)| *byte = self.byte(address.plus(index)));
        Ok(())
    }

    fn write_memory(&self, address: Address, bytes: &[u8]) -> Result<()> {
        let places = (0..).map(|index| Storage::Memory(address.plus(index)));
        self.written.borrow_mut().extend(places.zip(bytes.iter().copied()));
        Ok(())
    }

    fn read_register(&self, register: RegisterId, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.read_memory(register_file(register, offset), bytes)
    }

    fn write_register(&self, register: RegisterId, offset: usize, bytes: &[u8]) -> Result<()> {
        self.write_memory(register_file(register, offset), bytes)
    }
}

impl Frame for Pattern {
    fn contents(&self) -> &dyn Contents {
        self
    }

    fn wave(&self) -> Option<WaveShape> {
        self.wave
    }

    fn lane(&self) -> Option<Lane> {
        Some(Lane(5))
    }

    fn register(&self, number: u64) -> Location {
        Location::register(RegisterId(number as u16 as usize))
    }

    fn register_on_entry(&self, _: u64) -> Location {
        Location::implicit(&0b0110u64.to_le_bytes())
    }

    fn bias(&self) -> u64 {
        0
    }
}

fn by_gimli(bytes: &[u8], frame: &Pattern) -> Result<u64> {
    let mut evaluation = gimli::Expression(Bytes::new(bytes, LittleEndian)).evaluation(RULE_ENCODING);
    let mut progress = evaluation.evaluate()?;
    loop {
        progress = match progress {
            EvaluationResult::RequiresMemory { address, size, .. } => {
                let value = frame.number(Location::memory(Address::global(address)), size.into());
                evaluation.resume_with_memory(Value::Generic(value))?
            }
            EvaluationResult::RequiresRegister { register, .. } => evaluation
                .resume_with_register(Value::Generic(frame.number(frame.register(register.0.into()), 8)))?,
            _ => return Ok(evaluation.value_result().context("no value")?.to_u64(u64::MAX)?),
        }
    }
}

fn any_operation() -> impl Strategy<Value = Vec<u8>> {
    let without_operand = (0x12..=0x2eu8)
        .prop_filter("has an operand or a space", |opcode| ![0x15, 0x18, 0x23, 0x28].contains(opcode));
    prop_oneof![
        8 => without_operand.prop_map(|opcode| vec![opcode]),
        3 => (0x30..=0x4fu8).prop_map(|literal| vec![literal]),
        2 => any::<[u8; 8]>().prop_map(|bits| [&[gimli::DW_OP_const8s.0][..], &bits].concat()),
        2 => (0x70..=0x7fu8, 0..128u8).prop_map(|(register, offset)| vec![register, offset]),
        1 => (0..4u8).prop_map(|index| vec![gimli::DW_OP_pick.0, index]),
        1 => (0..128u8).prop_map(|addend| vec![gimli::DW_OP_plus_uconst.0, addend]),
        1 => (1..=8u8).prop_map(|size| vec![gimli::DW_OP_deref_size.0, size]),
        1 => Just(vec![gimli::DW_OP_bra.0, 1, 0, gimli::DW_OP_not.0]),
    ]
}

fn any_part() -> impl Strategy<Value = (u64, u64)> {
    (0..16u64, 1..40u64)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn computes_what_gimli_does(operations in prop::collection::vec(any_operation(), 1..14)) {
        let four_registers = [0x70, 0, 0x71, 0, 0x72, 0, 0x73, 0];
        let (bytes, frame) = ([&four_registers[..], &operations.concat()].concat(), Pattern::default());
        let ours = evaluate_rule(&bytes, &frame, None).ok().and_then(|location| location.address());
        prop_assert_eq!(ours.map(|address| address.offset), by_gimli(&bytes, &frame).ok());
    }

    #[test]
    fn any_bytes_give_a_readable_location_or_an_error(
        bytes in prop::collection::vec(prop_oneof![any::<u8>(), Just(0xe9), 0..13u8, 0x30..0x60u8], 0..24),
    ) {
        let frame = Pattern::wave64();
        if let Ok(location) = evaluate_rule(&bytes, &frame, Some(Address::global(0))) {
            prop_assert_eq!(location.parts(128).iter().map(|part| part.bits).sum::<u64>(), 128);
            let _ = location.read(&frame, &mut [0; 16]);
        }
    }

    #[test]
    fn a_write_changes_its_own_bits_only(parts in prop::collection::vec(any_part(), 3..6), value: u128) {
        let frame = Pattern::default();
        let register = |index| Location::register(RegisterId(index));
        let part = |(index, &(offset, bits))| Part { location: register(index).plus_bits(offset), bits };
        let composite = Location::composite(parts.iter().enumerate().map(part));
        let bits = parts.iter().map(|(_, bits)| bits).sum::<u64>().min(127);
        let outside = || -> Vec<u64> {
            let masked = |(index, &(offset, bits)): (usize, &(u64, u64))| {
                frame.number(register(index), 8) & !(((1 << bits) - 1) << offset)
            };
            parts.iter().enumerate().map(masked).collect()
        };
        let before = outside();
        composite.write_bits(&frame, bits, &value.to_le_bytes()).unwrap();
        let mut read = [0; 16];
        composite.read_bits(&frame, bits, &mut read).unwrap();
        prop_assert_eq!(u128::from_le_bytes(read), value & ((1 << bits) - 1));
        prop_assert_eq!(outside(), before);
    }
}

#[test]
fn an_endless_loop_is_an_error() {
    let error = evaluate_rule(&[gimli::DW_OP_skip.0, 0xfd, 0xff], &Pattern::default(), None).unwrap_err();
    assert_eq!(error.to_string(), "A DWARF expression does not end.");
}

#[test]
fn a_piece_that_cannot_be_computed_spares_the_others() {
    // lit1 lit0 div stack_value piece 4; lit7 stack_value piece 4
    let bytes = [0x31, 0x30, 0x1b, 0x9f, 0x93, 4, 0x37, 0x9f, 0x93, 4];
    let frame = Pattern::default();
    let location = evaluate_rule(&bytes, &frame, None).unwrap();
    assert_eq!(location.unavailable(32), Some(Unavailable::because("division by zero")));
    assert_eq!(frame.number(location.plus(4), 4), 7);
}

#[test]
fn a_saved_vgpr_is_in_memory_only_for_the_lanes_that_were_active() {
    // regx v40, swap, offset_uconst 256, call_frame_entry_reg exec, deref_size 8, select_bit_piece 32 64
    let bytes = [0x90, 0xa8, 0x14, 0x16, 0xe9, 5, 0x80, 2, 0xe9, 7, 17, 0x94, 8, 0xe9, 12, 32, 64];
    let stack = |offset| Address { space: Space::PrivateWave, offset };
    let location = evaluate_rule(&bytes, &Pattern::wave64(), Some(stack(0x1000))).unwrap();
    let lane = |lane: u64| location.plus(lane * 4).narrowed(32);
    assert_eq!([lane(1), lane(2)], [stack(0x1104), stack(0x1108)].map(Location::memory));
    assert_eq!([lane(0), lane(63)], [0, 252].map(|offset| Location::register(RegisterId(2600)).plus(offset)));
}
