//! Rewrites what each compiler says about a wave's variables into what it means.
//!
//! Upstream clang names neither address spaces nor lanes, and from version 22 ends each location
//! with a load that is only a marker. AMD's compiler is explicit, but for lane masks.

use gimli::UnitOffset;
use wavebreak_api::Space;

use super::amdgpu::{FRAME_POINTER, STACK_POINTER, WORD_BITS, WORD_BYTES, WaveShape};
use super::operation::{Operation, Standard, Step};
use crate::{Compiler, Expression, Language};

/// What an expression describes, as far as that changes its meaning on a wave.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject {
    pub is_frame_base: bool,
    /// In bytes.
    pub size: Option<u64>,
    /// Its function is a kernel with no stack, in which s32 and s33 are ordinary registers.
    pub without_stack: bool,
}

pub(super) fn normalise<'a>(
    steps: Vec<Step<'a>>,
    expression: &Expression,
    wave: WaveShape,
    subject: Subject,
) -> Vec<Step<'a>> {
    let operations: Vec<_> = steps.iter().map(|step| step.operation).collect();
    // AMD's back end can follow any front end, so its operations say more than the producer does.
    let is_explicit = operations.iter().any(|operation| !matches!(operation, Operation::Standard(_)));
    let rewriter = Rewriter { wave, subject, language: expression.language() };
    let rewrite = match expression.producer().compiler {
        Compiler::Gcc => Rewriter::gcc,
        _ if is_explicit => Rewriter::explicit,
        Compiler::AmdLlvm if !subject.is_frame_base && !operations.iter().any(is_implicit_about_memory) => {
            Rewriter::explicit
        }
        _ => Rewriter::upstream,
    };
    let mut normalised = Vec::with_capacity(steps.len());
    let mut index = 0;
    while let Some(&step) = steps.get(index) {
        let (taken, replacement) =
            rewrite(&rewriter, &operations[index..]).unwrap_or_else(|| (1, vec![step.operation]));
        normalised.extend(replacement.into_iter().map(|operation| Step { operation, ..step }));
        index += taken;
    }
    normalised
}

fn is_implicit_about_memory(operation: &Operation) -> bool {
    matches!(operation, Operation::Standard(Standard::RegisterOffset { .. } | Standard::FrameOffset { .. }))
}

struct Rewriter {
    wave: WaveShape,
    subject: Subject,
    language: Language,
}

/// How many operations to take out, and what to put in their place.
type Rewrite<'a> = Option<(usize, Vec<Operation<'a>>)>;

impl Rewriter {
    /// GCC names only the first of the two registers that hold an address.
    fn gcc<'a>(&self, operations: &[Operation<'a>]) -> Rewrite<'a> {
        let &Operation::Standard(Standard::RegisterOffset { register, offset, .. }) = operations.first()?
        else {
            return None;
        };
        let is_value = matches!(operations.get(1), Some(Operation::Standard(Standard::StackValue)));
        let low = [Operation::Word(register.0.into()), load(4)];
        let high = [
            Operation::Word(u64::from(register.0) + 1),
            load(4),
            constant(WORD_BITS),
            standard(Standard::Shl),
            standard(Standard::Or),
        ];
        let fits_one = is_value && self.subject.size.is_some_and(|size| size <= WORD_BYTES);
        Some((1, [&low[..], if fits_one { &[] } else { &high }, &[plus(offset)]].concat()))
    }

    fn explicit<'a>(&self, operations: &[Operation<'a>]) -> Rewrite<'a> {
        let in_lane = [Operation::PushLane, constant(WORD_BYTES), standard(Standard::Mul), Operation::Offset];
        let (register, rest) = (register_of(operations.first()?)?, &operations[1..]);
        if self.wave.is_per_lane(register) {
            return rest.starts_with(&in_lane).then(|| (1 + in_lane.len(), vec![Operation::Word(register)]));
        }
        if !self.wave.is_sgpr(register) {
            return None;
        }
        self.lane_mask(operations).or_else(|| Some((1, vec![Operation::Word(register)])))
    }

    /// A condition kept in SGPRs has a bit for each lane, but is described as if it were bit 0.
    fn lane_mask<'a>(&self, operations: &[Operation<'a>]) -> Rewrite<'a> {
        let length = match operations {
            _ if self.wave.lanes == 32 => 1,
            [_, _, _, _, Operation::PieceEnd, ..] => 5,
            _ => return None,
        };
        let bit_zero = [load(1), constant(1), standard(Standard::And)];
        let own_bit = [load(self.wave.lanes as u8 / 8), Operation::PushLane, standard(Standard::Shr)];
        let (mask, rest) = operations.split_at(length);
        rest.starts_with(&bit_zero).then(|| (length + 1, [mask, &own_bit].concat()))
    }

    fn upstream<'a>(&self, operations: &[Operation<'a>]) -> Rewrite<'a> {
        if starts_with_marker(operations) {
            return Some((MARKER_LENGTH, Vec::new()));
        }
        let (Operation::Standard(first), rest) = operations.split_first()? else { return None };
        let replacement = match *first {
            Standard::Register { register } if self.subject.is_frame_base => {
                self.on_stack(register.0.into(), 0)
            }
            Standard::Register { register } => vec![Operation::Word(register.0.into())],
            Standard::RegisterOffset { register, offset, .. } => {
                self.register_offset(register.0.into(), offset, rest)
            }
            // C++ keeps a 32-bit pointer to a class that is passed or returned on the caller's stack.
            Standard::Deref { .. } if rest.is_empty() && self.language == Language::Cpp => {
                [&[load(4)][..], &private_address()].concat()
            }
            _ => return None,
        };
        Some((1, replacement))
    }

    fn register_offset<'a>(&self, register: u64, offset: i64, rest: &[Operation]) -> Vec<Operation<'a>> {
        if [STACK_POINTER, FRAME_POINTER].contains(&register) && !self.subject.without_stack {
            return self.on_stack(register, offset);
        }
        let marked = starts_with_marker(rest);
        let next = rest.get(if marked { MARKER_LENGTH } else { 0 });
        let in_piece = matches!(next, Some(Operation::Standard(Standard::Piece { .. })));
        let fits = in_piece || self.subject.size.is_some_and(|size| size <= WORD_BYTES);
        let value = [Operation::Word(register), load(4), plus(offset)];
        match next {
            Some(_) if !in_piece => value.to_vec(),
            // The marker needs a value to act on, so `regx` was turned into `bregx`.
            _ if marked && offset == 0 && fits => vec![Operation::Word(register)],
            // A pointer that fits one register, to an argument or a result on a caller's stack.
            _ => [&value[..], &private_address()].concat(),
        }
    }

    fn on_stack<'a>(&self, register: u64, offset: i64) -> Vec<Operation<'a>> {
        let unscaled = [constant(self.wave.stack_scale), standard(Standard::Div), plus(offset)];
        [&[Operation::Word(register), load(4)][..], &unscaled, &private_address()].concat()
    }
}

const MARKER_LENGTH: usize = 3;

/// `litN, swap, xderef`. N is of no use: it changed between versions, and HIP always has "generic".
fn starts_with_marker(operations: &[Operation]) -> bool {
    use Operation::Standard as Is;
    matches!(
        operations,
        [
            Is(Standard::UnsignedConstant { .. }),
            Is(Standard::Swap),
            Is(Standard::Deref { space: true, .. }),
            ..
        ]
    )
}

fn register_of(operation: &Operation) -> Option<u64> {
    match operation {
        Operation::Standard(Standard::Register { register }) => Some(register.0.into()),
        _ => None,
    }
}

fn standard(operation: Standard) -> Operation {
    Operation::Standard(operation)
}

fn constant<'a>(value: u64) -> Operation<'a> {
    standard(Standard::UnsignedConstant { value })
}

fn plus<'a>(offset: i64) -> Operation<'a> {
    standard(Standard::PlusConstant { value: offset as u64 })
}

fn load<'a>(size: u8) -> Operation<'a> {
    standard(Standard::Deref { base_type: UnitOffset(0), size, space: false })
}

fn private_address<'a>() -> [Operation<'a>; 2] {
    [constant(Space::PrivateLane.dwarf_number()), Operation::FormAddress]
}
