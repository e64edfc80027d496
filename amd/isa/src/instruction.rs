//! Decoded instructions: what to do, with every trace of architecture and encoding gone.

use crate::lanes::MAX_LANES;
use crate::semantics::{AtomicUpdate, LaneOperation, ScalarOperation, Type};

pub struct Instruction {
    pub pc: u64,
    pub next_pc: u64,
    pub action: Action,
}

#[repr(u8)]
pub enum Action {
    /// Waits and hints: every instruction here ends before the next begins.
    Nothing,
    /// Cache write-backs and invalidations.
    Fence,
    Scalar(ScalarAlu),
    /// `alu` makes a new EXEC; `saved` receives the old one, or else the new.
    WriteExec {
        alu: ScalarAlu,
        saved: ScalarTarget,
        saves_old: bool,
    },
    Branch {
        condition: Condition,
        target: u64,
    },
    Control(Control),
    ScalarLoad(ScalarLoad),
    Vector(Alu),
    /// Both read their sources before either writes: packed maths, dual issue and swaps.
    VectorPair(Box<[Alu; 2]>),
    CrossLane(CrossLane),
    Transfer(Transfer),
}

/// A value that is the same for the whole wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Register(u8),
    Pair(u8),
    Constant(u64),
    Scc,
    Special(Special),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    VccIsZero,
    ExecIsZero,
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    Clock,
    Doorbell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarTarget {
    Nowhere,
    Register(u8),
    Pair(u8),
}

pub struct ScalarAlu {
    pub operation: ScalarOperation,
    /// SCC is the third.
    pub sources: [Scalar; 2],
    pub target: ScalarTarget,
}

#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    Scc(bool),
    AnyVcc(bool),
    AnyExec(bool),
}

pub enum Control {
    End,
    Barrier,
    /// The register holds the number of other waves that take part.
    GridBarrier(VectorRegister),
    Sleep,
    Trap(u8),
    Interrupt,
    SetHalt(bool),
    Jump {
        target: Scalar,
        link: ScalarTarget,
    },
    ReturnFromTrap(Scalar),
    GetHardware {
        register: HardwareRegister,
        field: Field,
        target: ScalarTarget,
    },
    SetHardware {
        register: HardwareRegister,
        field: Field,
        source: Scalar,
    },
    /// Makes later vector instructions add `index` to the operands chosen by `operands`.
    StartIndexing {
        index: Scalar,
        operands: u8,
    },
    /// A move between scalar registers, one of whose numbers has m0 added.
    IndexedMove {
        source: u8,
        target: u8,
        dwords: u8,
        indexes_source: bool,
    },
}

#[derive(Clone, Copy)]
pub enum HardwareRegister {
    Mode,
    Status,
    Trapsts,
    Identity,
    Apertures,
    Cycles,
    FlatScratchLow,
    FlatScratchHigh,
    /// Counts of work in flight and the like, of which there is none.
    Zero,
}

pub struct ScalarLoad {
    pub base: Scalar,
    pub offset: Scalar,
    pub displacement: i32,
    pub first: u8,
    pub dwords: u8,
}

/// Some adjacent bits of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub shift: u8,
    pub bits: u8,
    pub signed: bool,
}

impl Field {
    pub const fn new(shift: u8, bits: u8) -> Field {
        Field { shift, bits, signed: false }
    }

    pub const fn half(high: bool) -> Field {
        Field::new(if high { 16 } else { 0 }, 16)
    }

    #[inline(always)]
    pub fn mask(self) -> u32 {
        (((1u64 << self.bits) - 1) << self.shift) as u32
    }

    #[inline(always)]
    pub fn extract(self, value: u32) -> u32 {
        let spare = 32 - self.bits as u32;
        let top = value >> self.shift << spare;
        if self.signed { (top as i32 >> spare) as u32 } else { top >> spare }
    }

    #[inline(always)]
    pub fn insert(self, into: u32, value: u32) -> u32 {
        into & !self.mask() | value << self.shift & self.mask()
    }
}

/// A VGPR or an AGPR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorRegister {
    pub number: u16,
    pub accumulator: bool,
}

impl VectorRegister {
    pub fn general(number: u32) -> VectorRegister {
        VectorRegister { number: number as u16, accumulator: false }
    }

    #[inline(always)]
    pub fn plus(self, count: usize) -> VectorRegister {
        VectorRegister { number: self.number.saturating_add(count as u16), ..self }
    }

    #[inline(always)]
    pub fn index(self, first_agpr: usize) -> usize {
        self.number as usize + if self.accumulator { first_agpr } else { 0 }
    }
}

/// One operation, done by every active lane.
#[derive(Clone)]
pub struct Alu {
    pub operation: LaneOperation,
    pub sources: Vec<Source>,
    pub destination: Option<Destination>,
    /// The mask that receives comparisons and carries.
    pub flags: ScalarTarget,
    /// EXEC, for the comparisons that also write it.
    pub exec: ScalarTarget,
    /// A float result is multiplied by two to this power.
    pub scale: i8,
    /// A float result is clamped to 0..=1.
    pub clamp: bool,
    /// Which lanes the first source comes from.
    pub permutation: Option<Box<Permutation>>,
    /// The operands to whose register numbers m0 is added: a bit for each source, then [`INDEXED_DESTINATION`].
    pub indexed: u8,
    /// Only registers and constants go in, unmodified, and nothing is done to what comes out.
    pub is_plain: bool,
}

impl Alu {
    /// Call it once the rest is settled.
    pub fn note_if_plain(&mut self) {
        let is_plain = |source: &Source| {
            let is_simple = match source.place {
                Place::Vector(register) => !register.accumulator,
                Place::Scalar(scalar) | Place::Mask(scalar) => {
                    !matches!(scalar, Scalar::Scc | Scalar::Special(_))
                }
                Place::LowerLanes => false,
            };
            is_simple && source.field.is_none() && source.clear | source.flip == 0
        };
        let is_modified = self.clamp || self.scale != 0 || self.permutation.is_some() || self.indexed != 0;
        self.is_plain = !is_modified && self.sources.len() <= 3 && self.sources.iter().all(is_plain);
    }
}

pub const INDEXED_DESTINATION: u8 = 1 << 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Place {
    Vector(VectorRegister),
    Scalar(Scalar),
    /// Each lane takes its own bit.
    Mask(Scalar),
    /// Each lane takes the mask of the lanes below it.
    LowerLanes,
}

#[derive(Clone, Copy)]
pub struct Source {
    pub place: Place,
    pub ty: Type,
    pub field: Option<Field>,
    /// Sign bits to clear, then to flip, in the most significant dword.
    pub clear: u32,
    pub flip: u32,
}

impl Source {
    pub fn new(place: Place, ty: Type) -> Source {
        Source { place, ty, field: None, clear: 0, flip: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Destination {
    pub register: VectorRegister,
    pub part: Part,
}

/// How much of a destination is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Dwords(u8),
    /// The other bits stay.
    Preserving(Field),
    /// The bits below become zero, and those above extend the field.
    Padding(Field),
}

#[derive(Clone)]
pub struct Permutation {
    /// The lane that each lane reads, if there is one.
    pub sources: [Option<u8>; MAX_LANES],
    /// The lanes that may write.
    pub enabled: u64,
    /// A lane without a source reads zero, rather than keep its old result.
    pub zero_fills: bool,
    pub reads_inactive: bool,
}

pub enum CrossLane {
    /// Without a `lane`, the first active one.
    Read {
        source: VectorRegister,
        lane: Option<Scalar>,
        target: ScalarTarget,
    },
    Write {
        value: Scalar,
        lane: Scalar,
        destination: VectorRegister,
    },
    /// A move whose permutation is sixteen 4-bit lane numbers, within a row or its neighbour.
    PermuteRows {
        alu: Alu,
        selectors: [Scalar; 2],
        crosses: bool,
    },
    /// Each lane names, as a byte address, the lane that it reads (or else writes).
    Route {
        address: VectorRegister,
        offset: u16,
        data: VectorRegister,
        destination: VectorRegister,
        pulls: bool,
    },
}

/// A vector access to memory.
pub struct Transfer {
    pub addressing: Addressing,
    /// Added to the address. LDS instructions may reach two places at once.
    pub displacements: Vec<i32>,
    /// For each lane, at each place.
    pub bytes: u8,
    pub movement: Movement,
    /// The dwords that go to memory.
    pub data: Vec<VectorRegister>,
    /// 16, to store from the high half of a register.
    pub data_shift: u8,
    /// Where the dwords from memory go.
    pub destination: Option<Destination>,
    pub sign_extends: bool,
}

#[derive(Clone, Copy)]
pub enum Movement {
    Load,
    Store,
    Atomic(AtomicUpdate),
}

#[derive(Clone, Copy)]
pub enum Addressing {
    /// A 64-bit address, which may lie in an aperture.
    Flat(VectorRegister),
    /// A 64-bit address.
    Global(VectorRegister),
    GlobalOffset {
        base: Scalar,
        offset: VectorRegister,
    },
    Private {
        base: Scalar,
        offset: Option<VectorRegister>,
    },
    Local(VectorRegister),
    Buffer {
        resource: u8,
        base: Scalar,
        offset: Option<VectorRegister>,
    },
}
