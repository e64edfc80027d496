//! Decoded instructions, by address.

use rustc_hash::FxHashMap;

use crate::WaveSize;
use crate::instruction::Instruction;

/// An address and, in its unused lowest bit, the size of the waves that the code there was decoded for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key(u64);

impl Key {
    #[inline(always)]
    pub fn new(pc: u64, size: WaveSize) -> Key {
        Key(pc & !1 | size as u64)
    }
}

/// Serves one address space on one architecture, and one thread at a time.
#[derive(Default)]
pub struct CodeCache {
    /// In the order in which they first ran, so that the next to run is usually the next here.
    instructions: Vec<(Key, Instruction)>,
    indices: FxHashMap<Key, usize>,
}

impl CodeCache {
    /// Forgets everything. Call it whenever code may have changed: a load, an unload, a debugger's resume.
    pub fn flush(&mut self) {
        self.instructions.clear();
        self.indices.clear();
    }

    /// The instruction at `index`, if it is the one wanted.
    #[inline(always)]
    pub(crate) fn at(&self, index: usize, key: Key) -> Option<&Instruction> {
        self.instructions.get(index).filter(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    #[inline(always)]
    pub(crate) fn index_of(&self, key: Key) -> Option<usize> {
        self.indices.get(&key).copied()
    }

    pub(crate) fn insert(&mut self, key: Key, instruction: Instruction) {
        self.indices.insert(key, self.instructions.len());
        self.instructions.push((key, instruction));
    }
}
