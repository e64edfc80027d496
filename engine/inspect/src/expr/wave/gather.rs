//! Reads a variable in all lanes at once: a register, or a row of private memory, for each of its words.

use anyhow::Result;
use wavebreak_api::grid::Element;
use wavebreak_api::{Address, Space};
use wavebreak_symbols::location::amdgpu::WORD_BYTES;
use wavebreak_symbols::location::{Location, Storage};

use super::MOST_LANES;
use crate::expr::grid::CellType;
use crate::value::Value;
use crate::{LaneView, Machine};

const WORD: usize = WORD_BYTES as usize;

pub struct Gather {
    pub element: Element,
    lanes: usize,
    words: Vec<Word>,
}

/// Up to four bytes of the variable.
enum Word {
    /// All lanes have this one.
    Shared(Location),
    /// Lane 0's is here, and each other's a word further.
    Row(Location),
}

impl Gather {
    /// `None` unless the lanes' `places` lie in one of the usual patterns.
    pub fn of(places: &[Value]) -> Option<Gather> {
        let first = places.first().filter(|place| place.bit_size.is_none())?;
        let element = CellType::of(&first.ty).ok().filter(CellType::is_native)?.element;
        let length = element.size().min(WORD) as u64;
        let word = |offset: usize| {
            let part = |place: &Value| place.location().plus(offset as u64).narrowed(length * 8);
            Word::of(&places.iter().map(part).collect::<Vec<_>>(), length)
        };
        let words = (0..element.size()).step_by(WORD).map(word).collect::<Option<_>>()?;
        Some(Gather { element, lanes: places.len(), words })
    }

    /// Fills `bytes` with one element after another.
    pub fn read(&self, machine: &dyn Machine, bytes: &mut [u8]) -> Result<()> {
        let (view, size) = (LaneView { machine, lane: None }, self.element.size());
        if let ([Word::Row(location)], WORD) = (&self.words[..], size) {
            return location.read(&view, &mut bytes[..self.lanes * WORD]);
        }
        let (mut row, length) = ([0; MOST_LANES * WORD], size.min(WORD));
        for (index, word) in self.words.iter().enumerate() {
            let (location, stride) = match word {
                Word::Shared(location) => (location, 0),
                Word::Row(location) => (location, WORD),
            };
            location.read(&view, &mut row[..(self.lanes - 1) * stride + length])?;
            for (lane, element) in bytes.chunks_exact_mut(size).take(self.lanes).enumerate() {
                element[index * WORD..][..length].copy_from_slice(&row[lane * stride..][..length]);
            }
        }
        Ok(())
    }
}

impl Word {
    fn of(lanes: &[Location], length: u64) -> Option<Word> {
        let first = lanes.first().filter(|first| first.bit_offset.is_multiple_of(8))?;
        let has_stride = |stride| lanes.iter().zip(0..).all(|(own, lane)| *own == first.plus(lane * stride));
        match first.storage {
            Storage::Memory(Address { space: Space::PrivateLane, offset }) => {
                let row = (offset / WORD_BYTES).checked_mul(WORD_BYTES * lanes.len() as u64)?;
                let start = Address { space: Space::PrivateWave, offset: row }.plus(offset % WORD_BYTES);
                let is_in_one_word = offset % WORD_BYTES + length <= WORD_BYTES;
                (is_in_one_word && has_stride(0)).then(|| Word::Row(Location::memory(start)))
            }
            Storage::Memory(Address { space: Space::Generic, .. }) | Storage::Composite(_) => None,
            _ if has_stride(0) => Some(Word::Shared(first.clone())),
            _ => has_stride(WORD_BYTES).then(|| Word::Row(first.clone())),
        }
    }
}
