//! A wave's registers, as they are or as they were.

use rustc_hash::FxHashMap;
use wavebreak_api::{Lane, LaneMask};
use wavebreak_inspect::Machine;
use wavebreak_symbols::assembly::{Cell, EXEC, FIRST_AGPR, FIRST_VGPR, Operand, OperandKind, SCC, VCC};

/// A value for each lane, where it is known. A scalar is the same in all.
pub type Lanes = [Option<u64>; 64];

pub const UNKNOWN: Lanes = [None; 64];

#[derive(Clone)]
pub struct Registers<'a> {
    pub machine: &'a dyn Machine,
    /// Those that were not what they are now.
    earlier: FxHashMap<Cell, Lanes>,
}

impl<'a> Registers<'a> {
    pub fn now(machine: &'a dyn Machine) -> Registers<'a> {
        Registers { machine, earlier: FxHashMap::default() }
    }

    pub fn wave_size(&self) -> u32 {
        self.machine.wave().map_or(64, |wave| wave.info.size)
    }

    pub fn set(&mut self, cell: Cell, values: Lanes) {
        self.earlier.insert(cell, values);
    }

    /// From here on it has not been written again.
    pub fn settle(&mut self, cell: Cell) {
        self.earlier.remove(&cell);
    }

    /// Whether it still has the value, which so is read rather than worked out.
    pub fn is_intact(&self, operand: &Operand) -> bool {
        operand.cells().all(|cell| !self.earlier.contains_key(&cell))
    }

    pub fn is_exec_intact(&self) -> bool {
        !self.earlier.contains_key(&EXEC)
    }

    pub fn cell(&self, cell: Cell) -> Lanes {
        self.earlier.get(&cell).copied().or_else(|| self.read(cell)).unwrap_or(UNKNOWN)
    }

    /// Its first 64 bits.
    pub fn values(&self, operand: &Operand) -> Lanes {
        match &operand.kind {
            OperandKind::Cells(cells) if cells.len() == 1 => self.cell(cells.start),
            OperandKind::Cells(cells) => self.pair(cells.start),
            OperandKind::Integer(number) => [Some(*number as u64); 64],
            OperandKind::Absent => [Some(0); 64],
            OperandKind::Float(_) | OperandKind::Other => UNKNOWN,
        }
    }

    pub fn pair(&self, first: Cell) -> Lanes {
        let (low, high) = (self.cell(first), self.cell(first + 1));
        std::array::from_fn(|lane| Some(low[lane]? | high[lane]? << 32))
    }

    /// A bit for each lane, in one register or two.
    pub fn mask(&self, first: Cell) -> Option<LaneMask> {
        if self.wave_size() == 32 { self.cell(first)[0] } else { self.pair(first)[0] }.map(LaneMask)
    }

    pub fn exec(&self) -> Option<LaneMask> {
        self.mask(EXEC)
    }

    /// The lanes that execute or, where that is not known, all that may.
    pub fn lanes(&self) -> impl Iterator<Item = Lane> + use<> {
        let used = self.machine.wave().map(|wave| wave.info.used()).unwrap_or_default();
        LaneMask(self.exec().unwrap_or(used).0 & used.0).lanes()
    }

    fn read(&self, cell: Cell) -> Option<Lanes> {
        let (name, offset) = match cell {
            FIRST_AGPR.. => (format!("a{}", cell - FIRST_AGPR), 0),
            FIRST_VGPR.. => (format!("v{}", cell - FIRST_VGPR), 0),
            SCC => return None,
            EXEC.. => ("exec".into(), cell - EXEC),
            VCC.. => ("vcc".into(), cell - VCC),
            _ => (format!("s{cell}"), 0),
        };
        let count = if cell >= FIRST_VGPR { self.wave_size() as usize } else { 1 };
        let mut bytes = vec![0; 4 * count];
        self.machine
            .read_register(self.machine.register_named(&name)?, 4 * usize::from(offset), &mut bytes)
            .ok()?;
        let words = bytes.as_chunks().0;
        Some(std::array::from_fn(|lane| Some(u32::from_le_bytes(words[lane % count]).into())))
    }
}
