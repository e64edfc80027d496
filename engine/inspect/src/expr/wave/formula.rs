//! Everyday C arithmetic, done for all lanes of a wave at once.
//!
//! It is only a short cut. Types come from the evaluator, and whatever is out of the ordinary, such as a
//! division by zero in one lane, is left to the evaluator too.

use std::array::from_fn;

use wavebreak_api::grid::Element;
use wavebreak_api::{Address, Lane, LaneMask, Space};
use wavebreak_symbols::location::amdgpu::END_OF_USER_MEMORY;

use super::MOST_LANES;
use super::gather::Gather;
use crate::Machine;
use crate::expr::tree::{BinaryOperator, UnaryOperator};

/// Addresses that are this close together are read at once.
const LONGEST_SPAN: usize = 1024;

/// An integer extended to 64 bits, or the bits of a double, for each lane.
pub type Lanes = [u64; MOST_LANES];

pub struct Formula {
    pub element: Element,
    pub operation: Operation,
}

pub enum Operation {
    Variable(Gather),
    Constant(u64),
    /// These two are along an axis.
    ThreadIndex(usize),
    BlockIndex(usize),
    /// From the address that the operand gives.
    Load(Space, Box<Formula>),
    Convert(Box<Formula>),
    Unary(UnaryOperator, Box<Formula>),
    /// But for a shift, the operands are of one type.
    Binary(BinaryOperator, Box<[Formula; 2]>),
    /// The second operand where the first is not zero, and else the third.
    Choose(Box<[Formula; 3]>),
}

impl Formula {
    /// `None` unless each of `lanes` has a value. What the others get means nothing.
    pub fn evaluate(&self, machine: &dyn Machine, lanes: LaneMask) -> Option<Lanes> {
        let element = self.element;
        Some(match &self.operation {
            _ if lanes.is_empty() => [0; _],
            Operation::Variable(gather) => {
                let mut bytes = [0; size_of::<Lanes>()];
                gather.read(machine, &mut bytes).ok()?;
                from_fn(|lane| widened(element, &bytes[lane * element.size()..]))
            }
            Operation::Constant(bits) => [*bits; _],
            Operation::ThreadIndex(axis) => {
                let wave = machine.wave().map(|wave| &wave.info).filter(|wave| wave.position.is_some())?;
                from_fn(|lane| wave.work_item(Lane(lane as u8)).map_or(0, |item| item[*axis].into()))
            }
            Operation::BlockIndex(axis) => [machine.wave()?.info.position?.group[*axis].into(); _],
            Operation::Load(space, address) => {
                load(machine, *space, &address.evaluate(machine, lanes)?, lanes, element)?
            }
            Operation::Convert(operand) => {
                operand.evaluate(machine, lanes)?.map(|bits| converted(bits, operand.element, element))
            }
            Operation::Unary(operator, operand) => {
                operand.evaluate(machine, lanes)?.map(|bits| match operator {
                    UnaryOperator::Negate if element.is_float() => (-f64::from_bits(bits)).to_bits(),
                    UnaryOperator::Negate => wrapped(bits.wrapping_neg(), element),
                    _ => wrapped(!bits, element),
                })
            }
            Operation::Binary(operator, operands) => {
                let [left, right] = &**operands;
                let (mut results, others) = (left.evaluate(machine, lanes)?, right.evaluate(machine, lanes)?);
                for lane in lanes.lanes().map(|lane| usize::from(lane.0)) {
                    results[lane] = binary(*operator, results[lane], others[lane], left.element)?;
                }
                results
            }
            Operation::Choose(operands) => {
                let [condition, then, otherwise] = &**operands;
                let chosen = condition.lanes_where(machine, lanes)?;
                let results = [
                    then.evaluate(machine, chosen)?,
                    otherwise.evaluate(machine, LaneMask(lanes.0 & !chosen.0))?,
                ];
                from_fn(|lane| results[usize::from(!chosen.contains(Lane(lane as u8)))][lane])
            }
        })
    }

    pub fn lanes_where(&self, machine: &dyn Machine, lanes: LaneMask) -> Option<LaneMask> {
        let values = self.evaluate(machine, lanes)?;
        Some(
            lanes
                .lanes()
                .filter(|lane| converted(values[usize::from(lane.0)], self.element, Element::Bool) == 1)
                .collect(),
        )
    }

    /// Fills `bytes` with one element after another.
    pub fn read(&self, machine: &dyn Machine, lanes: LaneMask, bytes: &mut [u8]) -> Option<()> {
        if let Operation::Variable(gather) = &self.operation {
            return gather.read(machine, bytes).ok();
        }
        let size = self.element.size();
        for (bits, own) in self.evaluate(machine, lanes)?.into_iter().zip(bytes.chunks_exact_mut(size)) {
            let bits = if self.element == Element::F32 {
                (f64::from_bits(bits) as f32).to_bits().into()
            } else {
                bits
            };
            own.copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        Some(())
    }
}

fn is_signed(element: Element) -> bool {
    matches!(element, Element::I8 | Element::I16 | Element::I32 | Element::I64)
}

/// The element that `bytes` begins with.
pub fn widened(element: Element, bytes: &[u8]) -> u64 {
    let number = element.decode(bytes);
    number.integer().map_or_else(|| number.real().to_bits(), |integer| integer as u64)
}

fn wrapped(bits: u64, element: Element) -> u64 {
    let unused = 64 - 8 * element.size() as u32;
    if is_signed(element) { ((bits << unused) as i64 >> unused) as u64 } else { bits << unused >> unused }
}

fn rounded(real: f64, element: Element) -> u64 {
    if element == Element::F32 { f64::from(real as f32) } else { real }.to_bits()
}

fn converted(bits: u64, from: Element, to: Element) -> u64 {
    let real = f64::from_bits(bits);
    match (from.is_float(), to.is_float()) {
        (true, _) if to == Element::Bool => (real != 0.0).into(),
        (false, _) if to == Element::Bool => (bits != 0).into(),
        (true, true) => rounded(real, to),
        (true, false) => wrapped(real as i128 as u64, to),
        (false, true) => rounded(if is_signed(from) { bits as i64 as f64 } else { bits as f64 }, to),
        (false, false) => wrapped(bits, to),
    }
}

fn binary(operator: BinaryOperator, left: u64, right: u64, element: Element) -> Option<u64> {
    use BinaryOperator::*;
    if element.is_float() {
        let (left, right) = (f64::from_bits(left), f64::from_bits(right));
        let result = match operator {
            Compare(comparison) => return Some(comparison.holds(left.partial_cmp(&right)).into()),
            Add => left + right,
            Subtract => left - right,
            Multiply => left * right,
            Divide => left / right,
            _ => return None,
        };
        return Some(rounded(result, element));
    }
    let (signed, first, second) = (is_signed(element), left as i64, right as i64);
    let result = match operator {
        Compare(comparison) => {
            comparison.holds(Some(if signed { first.cmp(&second) } else { left.cmp(&right) })).into()
        }
        Add => left.wrapping_add(right),
        Subtract => left.wrapping_sub(right),
        Multiply => left.wrapping_mul(right),
        BitAnd => left & right,
        BitOr => left | right,
        BitXor => left ^ right,
        Divide if signed => first.checked_div(second)? as u64,
        Remainder if signed => first.checked_rem(second)? as u64,
        Divide => left.checked_div(right)?,
        Remainder => left.checked_rem(right)?,
        ShiftLeft | ShiftRight if right >= 8 * element.size() as u64 => return None,
        ShiftLeft => left << right,
        ShiftRight if signed => (first >> right) as u64,
        ShiftRight => left >> right,
    };
    Some(wrapped(result, element))
}

fn load(
    machine: &dyn Machine,
    space: Space,
    addresses: &Lanes,
    lanes: LaneMask,
    element: Element,
) -> Option<Lanes> {
    let (size, wanted) = (element.size(), || lanes.lanes().map(|lane| usize::from(lane.0)));
    let (first, last) =
        (wanted().map(|lane| addresses[lane]).min()?, wanted().map(|lane| addresses[lane]).max()?);
    let read = |offset, bytes: &mut [u8]| {
        (machine.read_some(Address { space, offset }, None, bytes) == bytes.len()).then_some(())
    };
    let (mut span, mut values) = ([0; LONGEST_SPAN], [0; _]);
    if last >= END_OF_USER_MEMORY {
        return None;
    }
    let is_read = span.get_mut(..(last - first) as usize + size).and_then(|span| read(first, span)).is_some();
    for lane in wanted() {
        let start = if is_read {
            (addresses[lane] - first) as usize
        } else {
            read(addresses[lane], &mut span[..size]).map(|()| 0)?
        };
        values[lane] = widened(element, &span[start..]);
    }
    Some(values)
}
