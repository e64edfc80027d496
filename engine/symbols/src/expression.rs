//! DWARF expressions as raw bytes, with everything in their unit that they can refer to.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gimli::{AttributeValue, DebugAddrIndex, DebugInfoOffset, DwAt, UnitOffset};

use crate::bytes::Reader;
use crate::dwarf::{Die, UnitHandle};
use crate::location::amdgpu;
use crate::{FileAddress, Language, Producer, Type, Variable};

#[derive(Clone)]
pub struct Expression {
    bytes: Reader,
    unit: UnitHandle,
}

/// How an operation names an entry of the debug information.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DieOffset {
    InUnit(u64),
    InSection(u64),
}

impl Expression {
    pub(crate) fn of(die: &Die, attribute: DwAt) -> Option<Expression> {
        Some(Expression::new(die, die.value(attribute)?.exprloc_value()?))
    }

    pub(crate) fn new(owner: &Die, expression: gimli::Expression<Reader>) -> Expression {
        Expression { bytes: expression.0, unit: owner.unit.handle() }
    }

    pub(crate) fn address(owner: &Die, address: FileAddress) -> Expression {
        let operation = [&[gimli::DW_OP_addr.0][..], &address.0.to_le_bytes()].concat();
        Expression::new(owner, gimli::Expression(crate::bytes::own(operation)))
    }

    /// If it is nothing but `DW_OP_fbreg`.
    pub(crate) fn frame_offset(&self) -> Option<i64> {
        let operand = self.bytes().strip_prefix(&[gimli::DW_OP_fbreg.0])?;
        let mut operand = gimli::EndianSlice::new(operand, gimli::LittleEndian);
        gimli::leb128::read::signed(&mut operand).ok().filter(|_| operand.is_empty())
    }

    /// Another slot of the same frame.
    pub(crate) fn at_frame_offset(&self, offset: i64) -> Expression {
        const MORE: u8 = 0x80;
        // A number in LEB128 may have more bytes than it needs.
        let low = (0..8).map(|group| (offset >> (7 * group)) as u8 | MORE);
        let operation = [gimli::DW_OP_fbreg.0].into_iter().chain(low).chain([(offset >> 56) as u8 & !MORE]);
        Expression { bytes: crate::bytes::own(operation.collect()), unit: self.unit.clone() }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.bytes()
    }

    pub fn encoding(&self) -> gimli::Encoding {
        self.unit.get().encoding()
    }

    pub fn producer(&self) -> &Producer {
        self.unit.get().producer()
    }

    pub fn language(&self) -> Language {
        self.unit.get().language()
    }

    /// An entry of `.debug_addr`, for `DW_OP_addrx` and `DW_OP_constx`.
    pub fn indexed_address(&self, index: u64) -> Option<u64> {
        self.unit.get().gimli().address(DebugAddrIndex(index as usize)).ok()
    }

    /// The type that `DW_OP_convert` and its like name by an offset in the unit.
    pub fn base_type(&self, offset: u64) -> Option<Type> {
        Some(Type::of(&self.die(DieOffset::InUnit(offset))?))
    }

    /// What `DW_OP_call*`, `DW_OP_implicit_pointer` and `DW_OP_GNU_variable_value` name.
    pub fn variable(&self, offset: DieOffset) -> Option<Variable> {
        Some(Variable::read(&self.die(offset)?))
    }

    fn die(&self, offset: DieOffset) -> Option<Die<'_>> {
        self.unit.get().follow(match offset {
            DieOffset::InUnit(offset) => AttributeValue::UnitRef(UnitOffset(offset as usize)),
            DieOffset::InSection(offset) => AttributeValue::DebugInfoRef(DebugInfoOffset(offset as usize)),
        })
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Expression({:02x?})", self.bytes())
    }
}

/// Where something is, which may depend on the pc.
#[derive(Clone, Debug, Default)]
pub enum LocationList {
    /// The compiler gave none.
    #[default]
    Absent,
    Everywhere(Expression),
    Ranges(Arc<[(Range<FileAddress>, Expression)]>),
}

impl LocationList {
    pub(crate) fn of(die: &Die, attribute: DwAt) -> LocationList {
        let Some(value) = die.value(attribute) else { return LocationList::Absent };
        if let Some(expression) = value.exprloc_value() {
            return LocationList::Everywhere(Expression::new(die, expression));
        }
        let entries = die.unit.location_list(value).into_iter().map(|entry| {
            (FileAddress(entry.range.begin)..FileAddress(entry.range.end), Expression::new(die, entry.data))
        });
        LocationList::Ranges(entries.collect())
    }

    /// Unoptimised GPU code keeps a value in one slot of its frame for good, but LLVM's range ends with the block.
    pub fn spill_slot_before(&self, pc: FileAddress) -> Option<&Expression> {
        const FROM_FRAME_POINTER: [u8; 2] = [gimli::DW_OP_bregx.0, amdgpu::FRAME_POINTER as u8];
        let LocationList::Ranges(entries) = self else { return None };
        let [(range, slot)] = &entries[..] else { return None };
        (range.start <= pc && slot.bytes().starts_with(&FROM_FRAME_POINTER)).then_some(slot)
    }

    /// For offloaded code GCC names one register for a whole function, although it reuses that for other things.
    pub fn is_untracked_register(&self) -> bool {
        let LocationList::Everywhere(place) = self else { return false };
        let names_register = |&operation: &u8| {
            [gimli::DW_OP_regx.0, gimli::DW_OP_bregx.0].contains(&operation)
                || (gimli::DW_OP_reg0.0..=gimli::DW_OP_breg31.0).contains(&operation)
        };
        place.producer().is_gcc_at_link_time() && place.bytes().first().is_some_and(names_register)
    }

    /// `None` where it is optimised out.
    pub fn at(&self, pc: FileAddress) -> Option<&Expression> {
        let expression = match self {
            LocationList::Absent => return None,
            LocationList::Everywhere(expression) => expression,
            LocationList::Ranges(entries) => &entries.iter().find(|(range, _)| range.contains(&pc))?.1,
        };
        Some(expression).filter(|expression| !expression.bytes().is_empty())
    }
}
